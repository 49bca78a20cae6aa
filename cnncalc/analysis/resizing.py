"""The input sizes nearest to a broken network's own that make it work."""

from bisect import bisect_left
from collections.abc import Iterable
from functools import cache

from cnncalc.analysis.trials import Trials
from cnncalc.layers import Shape
from cnncalc.network import Network
from cnncalc.wording import listing, times

_LARGEST = 1 << 16
_NEARBY = 128


def resizing_fix(network: Network) -> str | None:
    """A sentence that names working input sizes, each of which has been run."""
    if len(network.inputs) != 1 or len(network.inputs[0].shape) < 2:
        return None
    source, trials = network.inputs[0], Trials()
    channels, spatial = network.framework.split(source.shape)
    present = min(spatial)

    def shape(size: int) -> Shape:
        return network.framework.join(channels, [axis + size - present for axis in spatial])

    @cache
    def shortfall(size: int) -> int | None:
        """None where the size works; else above 0 if it is too small, below 0 if too large."""
        changed = trials.run(network, inputs={source.name: shape(size)})
        return 0 if changed is None else changed.fault and changed.fault.misfit.shortfall

    def first_working(sizes: Iterable[int]) -> list[int]:
        return next(([size] for size in sizes if shortfall(size) is None), [])

    # Sizes only grow with the input, so the too small and the too large can be bisected away.
    sizes = range(1, max(_LARGEST, 2 * present))
    least = 1 + bisect_left(sizes, True, key=lambda size: (shortfall(size) or 0) <= 0)
    most = bisect_left(sizes, True, key=lambda size: (shortfall(size) or 0) < 0)
    band = range(least, most + 1)
    if 1 < len(band) <= _NEARBY and all(shortfall(size) is None for size in band):
        return f"use an input from {times(shape(least))} to {times(shape(most))}"
    found = first_working(range(min(present, most + 1) - 1, least - 1, -1)[:_NEARBY])
    found += first_working(range(max(present + 1, least), most + 1)[:_NEARBY])
    if not found:
        return None
    which = "the smallest that works" if found == [least] else "the nearest that work"
    which += "s" if found != [least] and len(found) == 1 else ""
    return f"use an input of {listing([times(shape(size)) for size in found], 'or')}, {which}"
