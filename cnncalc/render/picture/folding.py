"""Which parts get a box: what is opened, what folds to ×n, and which blocks get an inset."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from cnncalc.render.picture.parts import CONTAINER, Part, Tree

_COMFORTABLE = 20  # boxes that a reader takes in at once
_TOLERABLE = 150  # boxes that are still better than hiding most of the network in one
_INSETS, _INSETS_OF_A_BLOCK, _INSET_BOXES = 8, 2, 30


class Inset(NamedTuple):
    """One call of a folded block, opened under the main figure."""

    block: Part
    parts: list[Part]


def shown_parts(tree: Tree, depth: int | None) -> list[Part]:
    """At depth 1 each outermost block is a box; at 2, those inside it. None picks by size."""
    if depth is None:
        return _best_view(tree)
    parts = tree.parts
    for _ in range(depth - 1):
        if not any(part.children for part in parts):
            break
        parts = [child for part in parts for child in part.children or [part]]
    return _folded(tree, parts, layers_too=depth <= 1)


def _best_view(tree: Tree) -> list[Part]:
    """Open blocks that do not repeat, while the figure stays small or one hides the rest."""
    parts = _folded(tree, tree.parts)
    layers = sum(len(part.nodes) for part in parts)
    while closed := _unrepeated(parts):
        wider = _opened(tree, parts, set(closed))
        if len(wider) > _COMFORTABLE:
            largest = max(closed, key=lambda part: len(part.nodes))
            wider = _opened(tree, parts, {largest})
            if len(largest.nodes) < 0.6 * layers or len(wider) > _TOLERABLE:
                break
        parts = wider
    return parts


def _unrepeated(parts: list[Part]) -> list[Part]:
    """Blocks of a kind that is folded to ×n elsewhere stay closed too, to look alike."""
    repeated = {part.title for part in parts if part.copies[1:]} - {CONTAINER}
    return [p for p in parts if p.children and not p.copies[1:] and p.title not in repeated]


def _opened(tree: Tree, parts: list[Part], chosen: set[Part]) -> list[Part]:
    return _folded(
        tree, [p for part in parts for p in (part.children if part in chosen else part.copies)]
    )


def _folded(tree: Tree, parts: Iterable[Part], layers_too: bool = True) -> list[Part]:
    runs: list[list[Part]] = []
    for part in parts:
        if runs and (part.children or layers_too) and _repeats(tree, runs[-1][-1], part):
            runs[-1].append(part)
        else:
            runs.append([part])
    return [run[0] if len(run) == 1 else _run(run) for run in runs]


def _run(copies: list[Part]) -> Part:
    run = Part.block(copies[0].title, None, copies)
    run.copies, run.children = copies, copies[0].children
    return run


def _repeats(tree: Tree, first: Part, second: Part) -> bool:
    """The same block or layer again, giving the same shape or, as in a DenseNet, growing alike."""
    if first.title != second.title or len(first.inputs) != 1 or not tree.feeds_only(first, second):
        return False
    shape, next_shape = first.output.shape, second.output.shape
    if not (first.children and second.children):
        return shape == next_shape and first.kinds == second.kinds
    if shape == next_shape:
        return True
    shapes = zip(next(iter(first.inputs)).shape, shape, next_shape)
    return first.outline == second.outline and all(b - a == c - b for a, b, c in shapes)


def insets(tree: Tree, parts: Sequence[Part]) -> list[Inset]:
    """A call of each folded block, and another where the block has a second kind of wiring."""
    found: list[Inset] = []
    seen: set[Hashable] = set()
    drawn: Counter[str] = Counter()
    waiting = list(_blocks(parts))
    for block in waiting:  # it grows, so that the blocks in an inset get theirs
        if len(found) == _INSETS:
            break
        if drawn[block.title] == _INSETS_OF_A_BLOCK or (block.title, block.kinds) in seen:
            continue
        inside = _folded(tree, block.children)
        wiring = block.title, _wiring(inside)
        room = _INSET_BOXES // (1 + 2 * drawn[block.title])  # a second view must be a small one
        if wiring not in seen and len(inside) <= room:
            found.append(Inset(block, inside))
            drawn[block.title] += 1
            waiting += _blocks(inside)
        seen |= {wiring, (block.title, block.kinds)}
    return found


def _blocks(parts: Iterable[Part]) -> Iterator[Part]:
    return (copy for part in parts if part.children for copy in part.copies)


def _wiring(parts: list[Part]) -> Hashable:
    places = {part.output: place for place, part in enumerate(parts)}
    return tuple([(part.kinds[0], *map(places.get, part.inputs)) for part in parts])
