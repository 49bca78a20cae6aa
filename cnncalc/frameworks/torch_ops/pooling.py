"""The pools that are more than one row of the table."""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

from cnncalc.frameworks.torch_ops.arithmetic import power, scale
from cnncalc.frameworks.torch_ops.translator import Translator
from cnncalc.frameworks.torch_ops.values import Indices, Tensor
from cnncalc.layers import pool


def with_indices(
    rank: int,
    t: Translator,
    x: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> tuple[Tensor, Indices]:
    window = {"kernel": kernel_size, "stride": stride or None, "pad": padding, "ceil": ceil_mode}
    layer = pool.MaxPool(rank, dilation=dilation, **window)
    return t.add(layer, [x], spans={}), Indices(t.node(x), layer)


def unpool(
    rank: int,
    t: Translator,
    x: Tensor,
    indices: Indices,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    output_size: Any = None,
) -> Tensor:
    """The layer finds the maxima again, so it takes the pool's window and its input."""
    if not isinstance(indices.pool, pool.MaxPool) or max(indices.pool.dilation) > 1:
        raise ValueError
    layer = pool.MaxUnpool(
        rank,
        size=output_size and output_size[-rank:],
        kernel=kernel_size,
        stride=stride,
        pad=padding,
        ceil=indices.pool.ceil,
    )
    if (layer.kernels, layer.strides, layer.margins()) != (
        indices.pool.kernels,
        indices.pool.strides,
        indices.pool.margins(),
    ):
        raise t.refusal("this unpooling has another window than the pool that gave its indices")
    return t.add(layer, [x, Tensor(indices.node)], spans={})


def lp_pool(
    rank: int,
    t: Translator,
    x: Tensor,
    norm_type: float,
    kernel_size: Any,
    stride: Any = None,
    ceil_mode: bool = False,
) -> Tensor:
    layer = pool.AvgPool(rank, kernel=kernel_size, stride=stride, ceil=ceil_mode)
    cells = prod(layer.kernels)
    return power(t, scale(t, t.add(layer, [power(t, x, norm_type)]), cells), 1 / norm_type)


_RANKED: dict[str, Callable[..., Any]] = {
    "max_pool{}d_with_indices": with_indices,
    "max_unpool{}d": unpool,
    "lp_pool{}d": lp_pool,
}
OPERATIONS = {
    name.format(rank): partial(handler, rank)
    for name, handler in _RANKED.items()
    for rank in (1, 2, 3)
}
