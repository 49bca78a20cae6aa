"""The operations that ask for a shape, change it, or join and split tensors.

Each takes the translator, then PyTorch's own arguments under PyTorch's own names.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate
from math import prod
from typing import Any

from cnncalc.frameworks.batch_view import BatchView
from cnncalc.frameworks.torch_ops.translator import Translator
from cnncalc.frameworks.torch_ops.values import Batch, Stored, Tensor
from cnncalc.geometry.windows import ceil_div
from cnncalc.layers import Layer, merge, rearrange, resize
from cnncalc.layers.values import read_integer

_BATCH_MIXED = "this mixes the batch axis with another; cnncalc follows one sample at a time"
_MOST_PARTS = 4096


def spread(values: Sequence[Any]) -> tuple[Any, ...]:
    """`view(1, 2)` and `view((1, 2))` are the same call."""
    is_packed = len(values) == 1 and isinstance(values[0], tuple | list)
    return tuple(values[0] if is_packed else values)


def _axis(t: Translator, x: Tensor, dim: int) -> int:
    axis = range(t.rank(x))[dim]
    if axis == 0:
        raise t.refusal(f"`{t.operation}` works on the batch axis here, which is not supported")
    return axis


def _view_of(t: Translator, layer: Layer, x: Tensor, is_part: bool = False) -> Tensor:
    return t.add(layer, [x]).viewing(x, is_part)


def size(t: Translator, x: Tensor, dim: int | None = None) -> Any:
    if dim == 0:
        return Batch(1)
    return t.sizes(x) if dim is None else t.sizes(x)[dim]


def same(t: Translator, x: Tensor, *args: object, **kwargs: object) -> Tensor:
    """A change of device, number type or memory layout changes no figure."""
    if not isinstance(x, Tensor):
        raise TypeError
    return x


def view(t: Translator, x: Tensor, *sizes: Any, shape: Any = None, size: Any = None) -> Tensor:
    first, *rest = spread(sizes) or shape or size
    if any(isinstance(n, Batch) for n in rest) or (isinstance(first, Batch) and first != 1):
        raise t.refusal(_BATCH_MIXED)
    if any(not isinstance(n, int) for n in (first, *rest)):
        raise t.refusal(f"`{t.operation}` needs whole numbers", "divide with `//`, not `/`")
    if first != -1 and not isinstance(first, Batch):
        t.builder.note(f"`{t.operation}({first}, …)` works only for batches of {first}.")
    kind = BatchView if first == -1 else rearrange.Reshape
    written = t.place.arguments.get(2) if len(sizes) == 2 else None
    source = Tensor(t.node(x)) if x.shown == () else x
    result = t.add(kind(shape=rest or (1,)), [source], spans={"shape": written} if written else {})
    result.shown = None if rest else ()
    return result.viewing(x)


def unflatten(t: Translator, x: Tensor, dim: int, sizes: Sequence[int]) -> Tensor:
    axis, old = _axis(t, x, dim), t.sizes(x)
    return view(t, x, *old[:axis], *sizes, *old[axis + 1 :])


def squeeze(t: Translator, x: Tensor, dim: Any = None) -> Tensor:
    """With no `dim` the batch axis stays, as it does for every batch of two or more."""
    if x.shown == ():
        return x
    sizes, dims = t.sizes(x), range(1, t.rank(x)) if dim is None else spread([dim])
    axes = [axis for d in dims if sizes[axis := _axis(t, x, d)] == 1]
    result = _view_of(t, rearrange.Squeeze(axis=axes), x) if axes else x
    if len(axes) == len(sizes) - 1:
        result.shown = ()
    return result


def unsqueeze(t: Translator, x: Tensor, dim: int) -> Tensor:
    if x.shown == () and dim in (1, -1):
        return Tensor(t.node(x)).viewing(x)
    return _view_of(t, rearrange.Unsqueeze(axis=dim), x)


def permute(t: Translator, x: Tensor, *order: Any, dims: Any = None) -> Tensor:
    axes = [range(t.rank(x))[axis] for axis in spread(order) or dims]
    if axes[0] != 0:
        raise t.refusal(_BATCH_MIXED)
    return _view_of(t, rearrange.Permute(axes=axes[1:]), x)


def transpose(t: Translator, x: Tensor, dim0: int, dim1: int) -> Tensor:
    axes = list(range(t.rank(x)))
    axes[dim0], axes[dim1] = axes[dim1], axes[dim0]
    return permute(t, x, axes)


def movedim(t: Translator, x: Tensor, source: int, destination: int) -> Tensor:
    axes = list(range(t.rank(x)))
    axes.insert(axes[destination], axes.pop(source))
    return permute(t, x, axes)


def expand(t: Translator, x: Tensor, *sizes: Any) -> Tensor:
    """This adds no layer yet: the usual next step, a product, broadcasts by itself."""
    have, asked = t.sizes(x), spread(sizes)
    want = tuple(
        h if n == -1 else read_integer(int(n), 1) for h, n in zip(have, asked, strict=True)
    )
    if (
        want[0] != 1
        or want[1] > _MOST_PARTS * have[1]
        or any(h not in (1, w) for h, w in zip(have, want))
    ):
        raise ValueError
    return x if want == have else Tensor(t.node(x), want[1:]).viewing(x)


def repeat(t: Translator, x: Tensor, *counts: Any) -> Tensor:
    result = Tensor(t.node(x), x.shown)
    for axis, count in zip(range(t.rank(x)), spread(counts), strict=True):
        if not 1 <= count <= _MOST_PARTS:
            raise ValueError
        if count > 1:
            result = t.add(merge.Concat(axis=_axis(t, x, axis)), [result] * count)
    return result


def _joined(t: Translator, layer: Layer, tensors: Sequence[Tensor | Stored]) -> Tensor:
    rank = next(t.rank(x) for x in tensors if isinstance(x, Tensor))
    span = t.place.arguments.get(1) or t.place.arguments.get("dim")
    is_axis_wrong = span and layer.settings["axis"] == 0
    inputs = [t.tensor(x, rank) for x in tensors]
    return t.add(layer, inputs, spans={"axis": span} if span and is_axis_wrong else {})


def cat(t: Translator, tensors: Sequence[Any], dim: int = 0) -> Tensor:
    if len(tensors) == 1:
        return Tensor(t.node(tensors[0]), tensors[0].shown)
    return _joined(t, merge.Concat(axis=dim), tensors)


def stack(t: Translator, tensors: Sequence[Any], dim: int = 0) -> Tensor:
    if len(tensors) == 1:
        return unsqueeze(t, cat(t, tensors), dim)
    return _joined(t, merge.Stack(axis=dim), tensors)


def chunk(t: Translator, x: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    axis = _axis(t, x, dim)
    length = t.sizes(x)[axis]
    count = ceil_div(length, ceil_div(length, read_integer(chunks, 1)))  # may be fewer than asked
    parts = (rearrange.Chunk(parts=chunks, part=n, axis=axis) for n in range(count))
    return tuple(_view_of(t, part, x, is_part=True) for part in parts)


def split(
    t: Translator,
    x: Tensor,
    split_size_or_sections: Any = None,
    dim: int = 0,
    split_size: Any = None,
) -> tuple[Tensor, ...]:
    axis, lengths = _axis(t, x, dim), split_size_or_sections or split_size
    total = t.sizes(x)[axis]
    if isinstance(lengths, int):
        starts = range(0, total, lengths)
        return tuple(narrow(t, x, axis, start, min(lengths, total - start)) for start in starts)
    if sum(lengths) != total:
        raise t.refusal(f"the parts add up to {sum(lengths)}, but axis {axis} has {total}")
    return tuple(narrow(t, x, axis, *part) for part in zip(accumulate([0, *lengths]), lengths))


def narrow(t: Translator, x: Tensor, dim: int, start: int, length: int) -> Tensor:
    part = rearrange.Slice(start=start, stop=(start + length) or None, axis=_axis(t, x, dim))
    return _view_of(t, part, x, is_part=True)


def select(t: Translator, x: Tensor, dim: int, index: int) -> Tensor:
    return squeeze(t, narrow(t, x, dim, index, 1), dim)


def unbind(t: Translator, x: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    return tuple(select(t, x, dim, n) for n in range(t.sizes(x)[_axis(t, x, dim)]))


def getitem(t: Translator, x: Tensor, index: Any) -> Tensor:
    items = list(index) if isinstance(index, tuple) else [index]
    t.operation, axis, whole = "slice", 0, slice(None)
    if Ellipsis in items:
        named = sum(item is not None and item is not Ellipsis for item in items)
        at = items.index(Ellipsis)
        items[at : at + 1] = [whole] * (t.rank(x) - named)
    for item in items:
        if item is None:
            x = unsqueeze(t, x, axis)
        elif type(item) is int:
            x, axis = select(t, x, axis, item), axis - 1
        elif item != whole:
            ends = {"start": item.start, "stop": item.stop, "step": item.step}
            x = _view_of(t, rearrange.Slice(axis=_axis(t, x, axis), **ends), x)
        axis += 1
    return x


def pad(
    t: Translator, x: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None
) -> Tensor:
    """PyTorch lists pairs from the last axis backwards, and crops where they are negative."""
    pairs = list(zip(pad[::2], pad[1::2], strict=True))[::-1]
    batch, channels, *spatial = [(0, 0)] * (t.rank(x) - len(pairs)) + pairs
    if len(pairs) > t.rank(x) or any(batch) or (any(channels) and mode != "constant"):
        raise ValueError
    added = [(max(before, 0), max(after, 0)) for before, after in spatial]
    cut = [(max(-before, 0), max(-after, 0)) for before, after in spatial]
    result = Tensor(t.node(x), x.shown)
    if any(map(any, added)):
        # Padding that must lose every maximum is written as minus infinity.
        filling = max(value or 0.0, -1e18)
        result = t.add(resize.Pad(size=added, mode=mode, value=filling), [result])
    if any(map(any, cut)):
        result = t.add(resize.Crop(size=cut), [result])
    if any(channels):
        rest = t.sizes(result)[2:]
        before, after = ([Stored((1, n, *rest), [value or 0.0])] * bool(n) for n in channels)
        result = cat(t, [*before, result, *after], 1)
    return result


def _filled_like(number: float) -> Callable[..., Stored]:
    return lambda t, x, **options: Stored(t.sizes(x), [number])


UNCHANGED = (
    ["contiguous", "to", "cpu", "cuda", "float", "double", "half", "type", "type_as", "detach", "data", "requires_grad"]
)

OPERATIONS: dict[str, Callable[..., Any]] = {
    **{f.__name__: f for f in (size, view, unflatten, squeeze, unsqueeze, permute, transpose)},
    **{f.__name__: f for f in (movedim, expand, repeat, cat, stack, chunk, split, narrow)},
    **{f.__name__: f for f in (select, unbind, getitem, pad)},
    **dict.fromkeys(UNCHANGED, same),
    **dict.fromkeys(["dim", "ndim", "ndimension"], Translator.rank),
    **dict.fromkeys(["view_as", "reshape_as"], lambda t, x, other: view(t, x, t.sizes(other))),
    **dict.fromkeys(["numel", "nelement"], lambda t, x: prod(t.sizes(x)[1:]) * Batch(1)),
    "shape": size,
    "len": lambda t, x: Batch(1),
    "reshape": view,
    "swapaxes": transpose,
    "mT": lambda t, x: transpose(t, x, -2, -1),
    "concat": cat,
    "concatenate": cat,
    "clone": lambda t, x, **options: cat(t, [x]),
    "expand_as": lambda t, x, other: expand(t, x, t.sizes(other)),
    "zeros_like": _filled_like(0.0),
    "ones_like": _filled_like(1.0),
    "new_zeros": lambda t, x, *sizes, **options: Stored(spread(sizes), [0.0]),
    "new_ones": lambda t, x, *sizes, **options: Stored(spread(sizes), [1.0]),
}
