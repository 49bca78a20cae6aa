"""What stands for PyTorch's tensors while a model is read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from cnncalc.layers import Shape, Weight
from cnncalc.network import Node

STATISTICS = ("running_mean", "running_var")


class Batch(int):
    """The batch size, or a multiple of it. It counts as 1, since every figure is for one sample."""

    def __mul__(self, other: int) -> Batch:
        return Batch(int(self) * other) if isinstance(other, int) else NotImplemented

    __rmul__ = __mul__


class Tensor:
    """A tensor that depends on the input. An in-place operation points it at another node."""

    __slots__ = ("aliases", "node", "part", "shown", "stale")

    def __init__(self, node: Node | None, shown: Shape | None = None) -> None:
        self.node = node  # None for the input, until its first use
        # PyTorch's shape where the node's is another: () for one number a sample, or the shape
        # that `expand` stretched it to.
        self.shown = shown
        self.aliases = [self]  # the views of the same memory
        self.part: object = None  # views of different parts of it do not overlap
        self.stale = False  # its values were changed through another view

    def viewing(self, base: Tensor, is_part: bool = False) -> Tensor:
        if self is not base:
            self.aliases, self.part = base.aliases, object() if is_part else base.part
            self.aliases.append(self)
        return self

    def overwrite(self, result: Tensor) -> Tensor:
        self.node, self.shown = result.node, result.shown
        for other in self.aliases:
            apart = self.part and other.part and self.part is not other.part
            other.stale |= other is not self and not apart
        return self


class Stored:
    """A tensor that does not depend on the input: a parameter, a constant, or one made of those."""

    __slots__ = ("data", "is_parameter", "name", "shape", "sources", "trainable")

    def __init__(self, shape: Iterable[int], data: Any = None, of: Iterable[Stored] = ()) -> None:
        self.shape: Shape = tuple(map(int, shape))
        self.data = data  # a real tensor, a list of numbers, or None where the values are unknown
        self.sources = tuple(dict.fromkeys(source for parent in of for source in parent.sources))
        self.name, self.is_parameter, self.trainable = "", False, False

    def held(self, name: str, is_parameter: bool, trainable: bool = False) -> Stored:
        """Mark this as a module's own parameter or running statistic, which counts."""
        self.name, self.is_parameter, self.trainable = name, is_parameter, trainable
        self.sources = (self,)
        return self

    @property
    def weight(self) -> Weight:
        name = self.name.rpartition(".")[2]
        role = "bias" if name == "bias" else "kernel" if len(self.shape) > 1 else "scale"
        return Weight(name, self.shape, role if self.is_parameter else "statistic")

    def numbers(self) -> list[float] | None:
        if self.data is None or isinstance(self.data, list):
            return self.data
        return None if self.data.is_meta else list(self.data.double().flatten().tolist())


def flattened(value: object) -> Iterator[Any]:
    """The values in any nest of lists, tuples and dictionaries."""
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from flattened(item)
    else:
        yield value
