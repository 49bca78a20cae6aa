"""Rules for the operators that move values about, pick some of them, or ask for sizes."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import prod

from cnncalc import limits
from cnncalc.diagnostics import too_large
from cnncalc.frameworks.onnx_files.constants import Constant
from cnncalc.frameworks.onnx_files.errors import Refusal, Unsupported
from cnncalc.frameworks.onnx_files.operands import lined_up
from cnncalc.frameworks.onnx_files.step import Flow, Step, Value, rule
from cnncalc.geometry.windows import ceil_div
from cnncalc.layers import Shape
from cnncalc.wording import times

# What a node's operands mean is the same for the data and for constants, so folding uses these too.


def flattened(step: Step, shape: Shape) -> Shape:
    axis = step["axis"]
    if abs(axis) > len(shape):
        step.axes([axis], len(shape))
    return prod(shape[:axis]), prod(shape[axis:])


def squeezed(step: Step, shape: Shape) -> Shape:
    axes = step.axes(step["axes"], len(shape)) or [a for a, size in enumerate(shape) if size == 1]
    if any(shape[axis] != 1 for axis in axes):
        raise Refusal(f"it removes an axis of {times(shape)} that is longer than 1")
    return tuple(size for axis, size in enumerate(shape) if axis not in axes)


def unsqueezed(step: Step, shape: Shape) -> Shape:
    rank = len(shape) + len(step["axes"])
    axes, sizes = set(step.axes(step["axes"], rank)), iter(shape)
    if len(axes) < len(step["axes"]):
        raise Refusal("it names an axis twice")
    return tuple(1 if axis in axes else next(sizes) for axis in range(rank))


def target_shape(step: Step, shape: Shape) -> Shape:
    """A Reshape's target, where 0 copies the input's size. It may still hold a -1."""
    sizes = step.required("shape").values()
    return tuple(n if n or step["allowzero"] else shape[axis] for axis, n in enumerate(sizes))


def slices(step: Step, rank: int) -> dict[int, slice]:
    count = len(step["starts"])
    axes, steps = step.axes(step["axes"] or range(count), rank), step["steps"] or (1,) * count
    bounds = zip(axes, step["starts"], step["ends"], steps, strict=True)
    return {axis: slice(start, end, stride) for axis, start, end, stride in bounds}


def parts(step: Step, size: int) -> list[range]:
    """The indices that go to each output of a Split."""
    count = len(step.op.outputs)
    length = ceil_div(size, count)
    return _ranges(step["split"] or [*[length] * (count - 1), size - length * (count - 1)])


def _ranges(lengths: Sequence[int]) -> list[range]:
    return [range(start, stop) for start, stop in pairwise(accumulate(lengths, initial=0))]


@rule
def flatten(step: Step) -> Flow:
    x = step.x
    if x.plain and step["axis"] == 1:
        return step.apply("flatten", x)
    return step.viewed(x, flattened(step, x.shape))


@rule
def squeeze(step: Step) -> Flow:
    return step.viewed(step.x, squeezed(step, step.x.shape))


@rule
def unsqueeze(step: Step) -> Flow:
    return step.viewed(step.x, unsqueezed(step, step.x.shape))


@rule
def reshape(step: Step) -> Flow:
    x = step.x
    first, *rest = target = target_shape(step, x.shape) or (1,)
    if 0 in target or min(target) < -1 or target.count(-1) > 1:
        raise Refusal(f"{times(target)} is not a valid shape")
    have, fixed = prod(x.shape), abs(prod(target))
    if first == -1:
        # `view(-1, n)` of a feature map means one row for each sample, or one for each position.
        is_flatten = x.plain and len(x.shape) > 3 and len(rest) == 1 and rest[0] not in x.shape[1:]
        first = x.batch if is_flatten or have % fixed else have // fixed
    if len(rest) == 1 and first == x.batch and rest == [-1]:
        return step.apply("flatten", x)._replace(plain=True)
    return step.viewed(x, [first, *rest])


@rule
def transpose(step: Step) -> Flow:
    x = step.x
    order = step.axes(step["perm"] or range(len(x.shape))[::-1], len(x.shape))
    if sorted(order) != list(range(len(x.shape))):
        raise Refusal(f"its `perm` does not name each axis of {times(x.shape)} once")
    if order == sorted(order):
        return x
    if order[0]:
        x = step.unbatched(x)
    return step.apply("permute", x, axes=order[1:] if x.plain else [axis + 1 for axis in order])


def _selected(step: Step, x: Flow, axis: int, kept: range) -> Flow:
    size = x.shape[axis]
    if kept == range(size):
        return x
    if kept.step < 0 and len(kept) > 1:
        raise Unsupported("a slice that runs backwards is not supported")
    x, (own,) = step.along(x, [axis])
    start, stop = (kept[0], kept[-1] + 1) if kept else (0, 0)
    return step.apply("slice", x, start=start, stop=stop, step=max(kept.step, 1), axis=own)


@rule
def slice_axes(step: Step) -> Flow:
    x = step.x
    for axis, cut in slices(step, len(x.shape)).items():
        step.reading.builder.network.reads_sizes |= axis > 1
        x = _selected(step, x, axis, range(x.shape[axis])[cut])
    return x


def _split(step: Step, axis: int, pieces: Sequence[range]) -> list[Flow]:
    x = step.x
    if not all(pieces) or pieces[-1].stop != x.shape[axis]:
        lengths = " + ".join(str(len(piece)) for piece in pieces[:8])
        raise Refusal(f"it splits an axis of {x.shape[axis]} into {lengths}")
    step.reading.builder.network.reads_sizes |= axis > 1
    return [_selected(step, x, axis, piece) for piece in pieces]


@rule
def split(step: Step) -> tuple[Flow, ...]:
    (axis,) = step.axes([step["axis"]], len(step.x.shape))
    return tuple(_split(step, axis, parts(step, step.x.shape[axis])))


@rule
def sequence(step: Step) -> list[Flow]:
    (axis,) = step.axes([step["axis"]], len(step.x.shape))
    size, given = step.x.shape[axis], step.constant("split")
    if given and given.shape:
        return _split(step, axis, _ranges(given.values()))
    length = step.number("split") or 1
    if size // length > limits.LAYERS:
        raise too_large("too many layers", limits.LAYERS)
    pieces = _split(step, axis, [range(size)[i : i + length] for i in range(0, size, length)])
    if given or step["keepdims"]:
        return pieces
    return [step.viewed(x, x.shape[:axis] + x.shape[axis + 1 :]) for x in pieces]


@rule
def item(step: Step) -> Value:
    items = step.inputs[0]
    if not isinstance(items, list):
        raise Refusal("its input is not a sequence")
    return items[int(step.number("position"))]


@rule
def gather(step: Step) -> Flow:
    x, indices = step.x, step.required("indices")
    (axis,) = step.axes([step["axis"]], len(x.shape))
    picked = [range(x.shape[axis])[index] for index in indices.values()]
    stride = picked[1] - picked[0] if picked[1:] else 1
    kept = range(picked[0], picked[-1] + 1, max(stride, 1))
    if len(kept) != len(picked) or list(kept) != picked:
        raise Unsupported("only indices that rise in equal steps are supported")
    shape = (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])
    return step.viewed(_selected(step, x, axis, kept), shape)


@rule
def concat(step: Step) -> Flow:
    tensors = [v for v in step.inputs if not isinstance(v, Constant) or v.size]
    first = next(value for value in tensors if isinstance(value, Flow))
    if len(tensors) == 1:
        return first
    (axis,) = step.axes([step["axis"]], len(first.shape))
    if axis == 0:
        tensors = [step.along(v, [0])[0] if isinstance(v, Flow) else v for v in tensors]
    flows = lined_up(step, tensors, whole=axis == 0)
    return step.apply("concat", *flows, axis=axis + (not flows[0].plain))


@rule
def expand(step: Step) -> Flow:
    """Stretching axes of size 1 is what a product with a tensor of ones does."""
    return _stretched(step, step.x, step.required("shape").values())


def _stretched(step: Step, x: Flow, shape: Shape) -> Flow:
    rank = max(len(shape), len(x.shape))
    have, wanted = ((1,) * (rank - len(sizes)) + sizes for sizes in (x.shape, shape))
    if all(new in (1, old) for old, new in zip(have, wanted)):
        return step.viewed(x, have)
    sizes = tuple(1 if new == old else new for old, new in zip(have, wanted))
    return step.apply("multiply", *lined_up(step, [x, Constant.filled(1, sizes)]))


@rule
def tile(step: Step) -> Flow:
    x, repeats = step.x, step.required("repeats").values()
    if len(repeats) != len(x.shape) or min(repeats) < 1:
        raise Refusal(f"its `repeats` must be {len(x.shape)} numbers of 1 or more")
    if all(1 in pair for pair in zip(x.shape[1:], repeats[1:])) and repeats[0] == 1:
        return _stretched(step, x, repeats)
    for axis, count in enumerate(repeats):
        if count > 1024:
            raise too_large("too many repeats of an axis", 1024)
        if count > 1:
            x, (own,) = step.along(x, [axis])
            x = step.apply("concat", *[x] * count, axis=own)
    return x


def _sizes(step: Step) -> Shape:
    tensor = step.inputs[0]
    if not isinstance(tensor, Flow | Constant):
        raise Refusal("its input is not a tensor")
    step.reading.builder.network.reads_sizes |= isinstance(tensor, Flow)
    return tensor.shape


@rule
def shape(step: Step) -> Constant:
    sizes = _sizes(step)[step["start"] : step["end"]]
    return Constant.of(sizes, (len(sizes),))


@rule
def size(step: Step) -> Constant:
    return Constant.of([prod(_sizes(step))], ())
