"""Pooling. A window's maximum or sum can be taken one axis at a time: 6 steps for 3x3, not 9."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cnncalc.geometry import Bins, Window
from cnncalc.runtime.kernels.arrays import Array, along, empty, resized
from cnncalc.runtime.kernels.sliding import starts, taps


def max_pool(x: Array, windows: Sequence[Window]) -> Array:
    for axis, window in enumerate(windows, 1):
        x = _slide(x, axis, window, np.maximum, -np.inf)
    return x


def avg_pool(x: Array, windows: Sequence[Window], counts: Array) -> Array:
    for axis, window in enumerate(windows, 1):
        x = _slide(x, axis, window, np.add, 0)
    x /= counts
    return x


def divisors(windows: Sequence[Window], count_pad: bool) -> Array:
    """How many cells each window averages. The overhang that `ceil` allows never counts."""
    counts = np.ones((), np.float32)
    for window in windows:
        size = window.size
        low, high = (-window.left, size + window.right) if count_pad else (0, size)
        first = np.fromiter(starts(size, window), np.int64)
        inside = np.minimum(first + window.kernel, high) - np.maximum(first, low)
        counts = np.multiply.outer(counts, np.maximum(inside, 1), dtype=np.float32)
    return np.array(counts.max()) if counts.min() == counts.max() else counts[..., None]


def winners(sample: Array, reads: Sequence[Sequence[range]]) -> NDArray[np.intp]:
    """Where each maximum is, counted along the rows of its channel. The first of equals wins.

    `reads` holds the cells of each window on each axis. A window of only padding gives -1.
    """
    *sizes, channels = sample.shape
    places = np.arange(math.prod(sizes)).reshape(sizes)
    found = np.full((*map(len, reads), channels), -1, np.intp)
    for position in np.ndindex(found.shape[:-1]):
        inside = [
            [i for i in axis[at] if 0 <= i < size] for axis, at, size in zip(reads, position, sizes)
        ]
        if all(inside):
            cells = np.ix_(*inside)
            found[position] = places[cells].ravel()[sample[cells].reshape(-1, channels).argmax(0)]
    return found


def adaptive_pool(x: Array, axes: Sequence[Bins], average: bool) -> Array:
    for axis, bins in enumerate(axes, 1):
        if bins.output == x.shape[axis]:
            continue
        out = empty(resized(x.shape, axis, bins.output))
        for position in range(bins.output):
            cells, result = bins.reads(position), out[along(axis, position)]
            operation = np.add if average else np.maximum
            operation.reduce(x[along(axis, slice(cells.start, cells.stop))], axis, out=result)
            if average:
                result /= len(cells)
        x = out
    return x


def _slide(x: Array, axis: int, window: Window, operation: np.ufunc, nothing: float) -> Array:
    """Reduce the windows of one axis. Padding is skipped, not stored."""
    origins = starts(x.shape[axis], window)
    out = empty(resized(x.shape, axis, len(origins)))
    everywhere: list[tuple[Array, Array]] = []
    at_times: list[tuple[Array, Array]] = []
    for _, windows, reads in taps(x.shape[axis], origins, window.kernel, window.dilation):
        part = out[along(axis, windows)]
        (everywhere if part.shape == out.shape else at_times).append((part, x[along(axis, reads)]))
    if len(everywhere) > 1:
        operation(everywhere.pop()[1], everywhere.pop()[1], out=out)
    else:
        out[...] = everywhere.pop()[1] if everywhere else nothing
    for part, cells in everywhere + at_times:
        operation(part, cells, out=part)
    return out
