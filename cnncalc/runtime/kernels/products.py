"""Multiplying by a stack of weight matrices, on every core or on one."""

from typing import Protocol

import numpy as np

from cnncalc.runtime.kernels.arrays import Array, kept

# The most multiply-adds that OpenBLAS does in the calling thread, without waking its own.
BLOCK = 2**19 - 1


class Product(Protocol):
    def __init__(self, matrices: Array) -> None: ...

    def __call__(self, rows: Array, out: Array) -> None: ...


class Whole:
    """One call, which BLAS spreads over the cores."""

    def __init__(self, matrices: Array) -> None:
        self.matrices = matrices

    def __call__(self, rows: Array, out: Array) -> None:
        np.matmul(rows, self.matrices, out=out)


class Blocked:
    """Many small products, for when each core has its own samples to work on.

    After a large product BLAS's threads spin, and keep the cores from other work. Small products
    leave them asleep, and need no repacking if the weights are cut into panels beforehand.
    """

    def __init__(self, matrices: Array) -> None:
        *stack, depth, count = matrices.shape
        width = min(count, _panel_width(depth))
        whole = count - count % width
        self.parts = []
        for columns, length in (slice(whole), width), (slice(whole, None), count - whole):
            if length:
                panels = matrices[..., columns].reshape(*stack, depth, -1, 1, length)
                self.parts.append((columns, kept(np.moveaxis(panels, -4, -2))))

    def __call__(self, rows: Array, out: Array) -> None:
        count, depth = rows.shape[-2:]
        for columns, panels in self.parts:
            height = max(1, BLOCK // (depth * panels.shape[-1]) // 4 * 4)
            whole = count - count % height
            if whole:
                _multiply(rows[..., :whole, :], height, panels, out[..., :whole, columns])
            if whole < count:
                _multiply(rows[..., whole:, :], count - whole, panels, out[..., whole:, columns])


def _panel_width(depth: int) -> int:
    """The widest panel that leaves a block a dozen rows."""
    return next((width for width in (64, 32) if 12 * depth * width <= BLOCK), 16)


def _multiply(rows: Array, height: int, panels: Array, out: Array) -> None:
    """Every block of `height` rows by every panel."""
    *stack, count, depth = rows.shape
    blocks = out.reshape(*stack, count // height, height, -1, panels.shape[-1])
    by_panel = blocks.swapaxes(-2, -3).swapaxes(-3, -4)
    np.matmul(rows.reshape(*stack, 1, -1, height, depth), panels, out=by_panel)
