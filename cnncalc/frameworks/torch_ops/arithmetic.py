"""Arithmetic on tensors, and reductions. Each takes the translator, then PyTorch's arguments."""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any, NamedTuple

from cnncalc.frameworks.torch_ops.shapes import spread
from cnncalc.frameworks.torch_ops.translator import Translator
from cnncalc.frameworks.torch_ops.values import Stored, Tensor
from cnncalc.layers import Layer, elementwise, merge, pool


class Extremes(NamedTuple):
    """What `max` over an axis returns. No layer can take the indices."""

    values: Tensor
    indices: None = None


def _plain(value: Any) -> Any:
    """A constant tensor of one value is as good as that number."""
    is_one = isinstance(value, Stored) and not value.sources and prod(value.shape) == 1
    return (value.numbers() or [value])[0] if is_one else value


def _scaling(factor: float, offset: float = 0.0) -> list[Layer]:
    """None is needed for `0 + x`, which is how Python's sum() starts."""
    changes = (factor, offset) != (1, 0)
    return [elementwise.Scale(factor=float(factor), offset=float(offset))] if changes else []


def _through(t: Translator, x: Tensor, layers: list[Layer]) -> Tensor:
    for layer in layers:
        x = t.add(layer, [x])
    return x if layers else Tensor(t.node(x), x.shown)


def _scale(t: Translator, x: Tensor, factor: float) -> Tensor:
    return _through(t, x, _scaling(factor))


def _power(t: Translator, x: Tensor, exponent: float) -> Tensor:
    return t.add(elementwise.Power(exponent=exponent), [x])


def with_number(kind: type[Layer], number: float, first: bool) -> list[Layer]:
    """The layers for a tensor and a number. `first` is whether the number is on the left."""
    match kind:
        case merge.Add:
            return _scaling(1, number)
        case merge.Multiply:
            return _scaling(number)
        case merge.Subtract:
            return _scaling(-1, number) if first else _scaling(1, -number)
        case merge.Divide:
            return (
                [elementwise.Power(exponent=-1), *_scaling(number)]
                if first
                else _scaling(1 / number)
            )
    return [elementwise.Clip(None, **{"min" if kind is merge.Maximum else "max": number})]


def combine(
    kind: type[Layer],
    t: Translator,
    x: Any,
    other: Any,
    *,
    alpha: float = 1,
    rounding_mode: None = None,
) -> Tensor:
    if rounding_mode:
        raise ValueError
    if alpha != 1:
        other = (
            combine(merge.Multiply, t, other, alpha) if isinstance(other, Tensor) else other * alpha
        )
    pair = [_plain(x), _plain(other)]
    if isinstance(pair[0], int | float):
        return _through(t, pair[1], with_number(kind, pair[0], first=True))
    if isinstance(pair[1], int | float):
        return _through(t, pair[0], with_number(kind, pair[1], first=False))
    rank = next(t.rank(value) for value in pair if isinstance(value, Tensor))
    tensors = [t.tensor(value, rank) for value in pair]
    for n, (one, partner) in enumerate([tensors, tensors[::-1]]):
        if one.shown and partner.shown is None and one.shown == t.node(partner).shape:
            tensors[n] = Tensor(t.node(one))  # broadcasting does what `expand` did
    return t.add(kind(), tensors, spans={})


add, multiply = partial(combine, merge.Add), partial(combine, merge.Multiply)
subtract, divide = partial(combine, merge.Subtract), partial(combine, merge.Divide)


def addcmul(t: Translator, x: Any, tensor1: Any, tensor2: Any, *, value: float = 1) -> Tensor:
    return add(t, x, multiply(t, tensor1, tensor2), alpha=value)


def reduce(
    kind: type[Layer],
    t: Translator,
    x: Tensor,
    dim: Any = None,
    keepdim: bool = False,
    dtype: object = None,
) -> Tensor:
    rank = t.rank(x)
    axes = sorted({range(rank)[axis] for axis in spread([dim])}) if dim is not None else [0]
    if 0 in axes:
        advice = "name the axes with `dim=`" if dim is None else ""
        raise t.refusal(f"`{t.operation}` mixes the samples of a batch here", advice)
    whole = {pool.Mean: pool.GlobalAvgPool, pool.Max: pool.GlobalMaxPool}.get(kind)  # type: ignore[call-overload]
    is_global = whole and rank > 2 and axes == list(range(2, rank))
    result = t.add(whole(keepdims=keepdim) if is_global else kind(axis=axes, keepdims=keepdim), [x])
    if len(axes) == rank - 1 and not keepdim:
        result.shown = ()
    return result


def largest(t: Translator, x: Any, dim: Any = None, keepdim: bool = False) -> Tensor | Extremes:
    if isinstance(dim, Tensor | Stored):
        return combine(merge.Maximum, t, x, dim)
    return Extremes(reduce(pool.Max, t, x, dim, keepdim))


def least(t: Translator, x: Any, dim: Any = None, keepdim: bool = False) -> Tensor | Extremes:
    if isinstance(dim, Tensor | Stored):
        return combine(merge.Minimum, t, x, dim)
    return Extremes(_scale(t, reduce(pool.Max, t, _scale(t, x, -1), dim, keepdim), -1))


def norm(
    t: Translator,
    x: Tensor,
    p: Any = 2,
    dim: Any = None,
    keepdim: bool = False,
    dtype: object = None,
) -> Tensor:
    if p not in (2, "fro", None):
        raise ValueError
    return _power(t, reduce(pool.Sum, t, _power(t, x, 2), dim, keepdim), 0.5)


def normalize(t: Translator, x: Tensor, p: float = 2, dim: int = 1, eps: float = 1e-12) -> Tensor:
    return divide(t, x, t.add(elementwise.Clip(min=eps), [norm(t, x, p, dim, keepdim=True)]))


def variance(
    t: Translator,
    x: Tensor,
    dim: Any = None,
    unbiased: bool = True,
    keepdim: bool = False,
    correction: float | None = None,
) -> Tensor:
    squares = _power(t, subtract(t, x, reduce(pool.Mean, t, x, dim, keepdim=True)), 2)
    count = prod(t.sizes(x)[axis] for axis in spread([dim]))
    freedom = count - (unbiased if correction is None else correction)
    return _scale(t, reduce(pool.Mean, t, squares, dim, keepdim), count / freedom)


OPERATIONS: dict[str, Callable[..., Any]] = {
    "add": add,
    **dict.fromkeys(["mul", "multiply"], multiply),
    **dict.fromkeys(["sub", "subtract"], subtract),
    **dict.fromkeys(["div", "divide", "true_divide"], divide),
    "maximum": partial(combine, merge.Maximum),
    "minimum": partial(combine, merge.Minimum),
    "addcmul": addcmul,
    "mean": partial(reduce, pool.Mean),
    "sum": partial(reduce, pool.Sum),
    "amax": partial(reduce, pool.Max),
    "max": largest,
    "min": least,
    "norm": norm,
    "normalize": normalize,
    "var": variance,
    "std": lambda t, *args, **kwargs: _power(t, variance(t, *args, **kwargs), 0.5),
}
