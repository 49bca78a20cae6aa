"""A network as a tree of parts. A part is what one box can stand for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby

from cnncalc.diagnostics import Call
from cnncalc.layers.norm import Norm
from cnncalc.layers.resize import Resize
from cnncalc.network import Network, Node
from cnncalc.render.picture.captions import operation

_MINOR_KINDS = frozenset(
    {"activation", "clip", "dropout", "identity", "layerscale", "lrn", "scale"}
)
CONTAINER = "Sequential"  # the frameworks' name for any chain of layers
_FORK_TITLES = {"add": "residual", "multiply": "gate"}
_BRANCHES = "branches"
_LONGEST_FORK = 40  # in parts; a longer one is the network's shape, as in a U-Net, and no block
_LONGEST_CYCLE = 4


class Part:
    """A layer with the minor layers that follow it, or a block, or a run of `copies`.

    Whatever it holds, only its last node's output is used outside it. So the shape under its box
    is the shape on every wire that leaves the box.
    """

    def __init__(self, title: str, label: str | None, nodes: list[Node]) -> None:
        self.title, self.label, self.nodes = title, label, nodes
        self.inputs = Counter(_read_by(nodes[0]))  # the tensors from outside, by their uses
        self.children: Sequence[Part] = ()
        self.copies: Sequence[Part] = (self,)

    @staticmethod
    def block(title: str, label: str | None, children: Sequence[Part]) -> Part:
        part = Part(title, label, [node for child in children for node in child.nodes])
        part.children, part.inputs = children, _inputs_of(children)
        for child in children:
            part.inputs.pop(child.output, None)
        return part

    @property
    def output(self) -> Node:
        return self.nodes[-1]

    @cached_property
    def kinds(self) -> tuple[str, ...]:
        """The kind of each layer in it, with the fused activations."""
        layers = (layer for node in self.nodes for layer in (node.layer, node.layer.activation))
        return tuple([layer.kind for layer in layers if layer])

    @property
    def outline(self) -> tuple[str, ...]:
        """What a block holds, whatever its sizes."""
        return tuple([child.title for child in self.children])


def _read_by(node: Node) -> Sequence[Node]:
    """No values flow from the tensor in `like=label`, so a wire from it would mislead."""
    return node.inputs[:1] if isinstance(node.layer, Resize) else node.inputs


def _inputs_of(parts: Iterable[Part]) -> Counter[Node]:
    return Counter([node for part in parts for node in part.inputs.elements()])


def _is_minor(node: Node) -> bool:
    """Whether the layer only adjusts its input's values, and can share that input's box."""
    layer = node.layer
    return layer.is_activation or isinstance(layer, Norm) or layer.kind in _MINOR_KINDS


class Tree:
    """`parts` are the outermost. A model that names no blocks gets them from its wiring."""

    def __init__(self, network: Network) -> None:
        fault = network.fault
        self.uses = Counter([source for node in network.nodes for source in _read_by(node)])
        self.uses.update(fault.inputs if fault else network.outputs)
        self._unfinished = set(fault.origin.calls if fault else ())
        self._branchings: list[Part] = []
        self.parts = self._parts(network.nodes, 0)
        self._letter_branchings()

    def blocks(self) -> Iterator[Part]:
        """Every block, outer ones first, in the network's order."""
        waiting = self.parts[::-1]
        while waiting:
            if (part := waiting.pop()).children:
                yield part
                waiting += reversed(part.children)

    def feeds_only(self, first: Part, second: Part) -> bool:
        """Whether the two are links of a plain chain."""
        return second.inputs == {first.output: self.uses[first.output]}

    def _parts(self, nodes: Iterable[Node], level: int) -> list[Part]:
        def call_of(node: Node) -> Call | None:
            calls = node.origin.calls
            return calls[level] if len(calls) > level and node.layer.kind != "input" else None

        parts: list[Part] = []
        for call, group in groupby(nodes, call_of):
            if call:
                parts += self._call(call, self._parts(group, level + 1))
            else:
                parts += [Part(operation(node.layer), node.label, [node]) for node in group]
        return self._with_cycles(self._with_forks(self._absorbed(parts)))

    def _call(self, call: Call, children: list[Part]) -> list[Part]:
        """The call as one part, unless it is unfinished or hands out several tensors."""
        if len(children) == 1:
            children[0].label = call.label or children[0].label
            return children
        inside = _inputs_of(children)
        sealed = all(inside[child.output] == self.uses[child.output] for child in children[:-1])
        if sealed and call not in self._unfinished:
            return [Part.block(call.block, call.label, children)]
        return children

    def _absorbed(self, parts: list[Part]) -> list[Part]:
        """Each norm, activation and dropout joins the layer before it, if it is its only reader."""
        kept = []
        hosts: dict[Node, Part] = {}
        for part in parts:
            first = part.nodes[0]
            minor = not part.children and _is_minor(first) and self.uses[first.inputs[0]] == 1
            if minor and (host := hosts.pop(first.inputs[0], None)):
                host.nodes += part.nodes
                host.label = host.label or part.label
            else:
                kept.append(host := part)
            if not host.children and host.inputs:
                hosts[host.output] = host
        return kept

    def _with_forks(self, parts: list[Part]) -> list[Part]:
        """Branches that part and meet again become a block, if the like occurs more than once."""
        found: list[tuple[str, list[Part]]] = []
        end = len(parts)
        while end:
            start = self._fork_start(parts, end)
            title = _FORK_TITLES.get(parts[end - 1].nodes[0].layer.kind, _BRANCHES)
            found.append((title if end - start > 1 else "", parts[start:end]))
            end = start
        occurrences = Counter([title for title, _ in found if title])
        result = []
        for title, members in reversed(found):
            result += [Part.block(title, None, members)] if occurrences[title] > 1 else members
            if title == _BRANCHES and occurrences[title] > 1:
                self._branchings.append(result[-1])
        return result

    def _letter_branchings(self) -> None:
        """Branches can hold anything, so each design gets a name: `branches A`, `branches B`."""
        designs = [tuple(sorted(part.outline)) for part in self._branchings]
        numbers = {design: number for number, design in enumerate(dict.fromkeys(designs))}
        for part, design in zip(self._branchings if len(numbers) > 1 else (), designs):
            number = numbers[design]
            part.title += f" {chr(ord('A') + number) if number < 26 else number + 1}"

    def _fork_start(self, parts: list[Part], end: int) -> int:
        """Walk back from the part before `end` until all its branches come from one tensor."""
        if parts[end - 1].children or len(parts[end - 1].inputs) < 2:
            return end - 1
        needed = parts[end - 1].inputs.copy()
        for start in reversed(range(max(end - _LONGEST_FORK, 0), end - 1)):
            part = parts[start]
            is_own = needed.pop(part.output, None) == self.uses[part.output]
            if not is_own or part.children or part.output.layer.kind == "input":
                break
            needed.update(part.inputs)
            if len(needed) == 1 and needed.total() > 1:
                return start
        return end - 1

    def _with_cycles(self, parts: list[Part]) -> list[Part]:
        """A few layers that recur in turn, three times or more, become a block for each turn."""
        looks = [(part.title, part.kinds, part.output.shape) for part in parts]
        result: list[Part] = []
        start = 0
        while start < len(parts):
            period, turns = self._cycle(parts, looks, start)
            for _ in range(turns):
                members = parts[start : start + period]
                result += [Part.block("sequence", None, members)] if period > 1 else members
                start += period
        return result

    def _cycle(self, parts: list[Part], looks: Sequence[object], start: int) -> tuple[int, int]:
        """The length of the cycle that begins at `start`, and its number of turns."""
        for period in range(1, _LONGEST_CYCLE + 1):
            end = start + period
            while end < len(parts) and looks[end] == looks[end - period]:
                if not all(
                    self.feeds_only(*parts[at - 1 : at + 1]) for at in (end, end - period + 1)
                ):
                    break
                end += 1
            if (turns := (end - start) // period) >= 3:
                return period, turns
        return 1, 1
