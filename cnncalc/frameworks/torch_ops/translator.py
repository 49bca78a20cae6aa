"""One reading of a PyTorch model: its input, the modules it is inside, and the weights counted."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from cnncalc.diagnostics import Call, Span, SpecError
from cnncalc.frameworks.dialects import TorchDialect
from cnncalc.frameworks.torch_ops.values import Batch, Stored, Tensor, flattened
from cnncalc.layers import TORCH, Layer, Shape, elementwise, leaves, merge, resize
from cnncalc.layers.activation import Softmax
from cnncalc.network import Builder, Counts, Node, Origin
from cnncalc.wording import times

Weights = Mapping[str, Stored]  # under the layer's own names: weight, bias, running_mean, …

_UNREGISTERED = (
    "Some layers are not registered with the module, as in a plain list. "
    "PyTorch neither counts nor trains their parameters: use nn.ModuleList."
)


class Place(NamedTuple):
    """Where an operation was written. The spans of its arguments go by position or by keyword."""

    span: Span | None = None
    arguments: Mapping[int | str, Span] = {}
    site: Hashable = None


def unsupported(message: str, span: Span | None, advice: str = "") -> SpecError:
    return SpecError(message, span, advice, "unsupported")


class Translator:
    def __init__(self, builder: Builder, name: str, file: str | None) -> None:
        self.builder, self.network = builder, builder.network
        self.network.name, self.network.file = name, file
        self.network.framework, self.network.dialect = TORCH, TorchDialect()
        self.place, self.operation = Place(), ""  # what is being translated
        self.calls: tuple[Call, ...] = ()
        self.arrays: dict[int, Weights] = {}  # each node's weights, by its index
        self._input: tuple[Shape | None, Origin] = (None, Origin())
        self.counted: set[Stored] = set()
        self._owners: dict[Hashable, Node] = {}

    def inputs(
        self, names: Sequence[str], shapes: Sequence[Shape] = (), span: Span | None = None
    ) -> list[Tensor]:
        """The arguments of `forward`. A lone one waits for its first layer to say how to read it."""
        self._input = (next(iter(shapes), None), Origin(span))
        if len(names) == 1 and names[0] not in self.network.changes.typed_inputs:
            return [Tensor(None)]
        known = [*shapes, *[None] * len(names)]
        return [Tensor(self.builder.input(s, Origin(span), n)) for n, s in zip(names, known)]

    def node(self, x: Tensor, reader: Layer | None = None) -> Node:
        """The node that holds a tensor's values, for a layer that is about to read them."""
        if not isinstance(x, Tensor):
            raise TypeError
        if x.node is None:
            hints = (reader.rank, getattr(reader, "in_channels", None)) if reader else (None, None)
            x.node = self.builder.input(*self._input, None, *hints)
        if x.stale:
            advice = "write `y = y + z` for `y += z`, or leave out `inplace=True`"
            raise self.refusal("this tensor was changed in place, through a view of it", advice)
        return x.node

    def rank(self, x: Tensor) -> int:
        """PyTorch's number of axes, the batch included."""
        return 1 + len(self.node(x).shape if x.shown is None else x.shown)

    def sizes(self, x: Tensor) -> tuple[int, ...]:
        """PyTorch's shape. What is built from it holds for this input size only."""
        self.network.reads_sizes = True
        return (Batch(1), *(self.node(x).shape if x.shown is None else x.shown))

    def refusal(self, message: str, advice: str = "") -> SpecError:
        error = unsupported(message, self.place.span, advice)
        error.diagnostic = error.diagnostic._replace(calls=self.calls)
        return error

    @property
    def path(self) -> str:
        return (self.calls[-1].label or "") if self.calls else ""

    @contextmanager
    def inside(self, block: str, path: str, span: Span | None, is_leaf: bool) -> Iterator[None]:
        """A module's `forward`. One with no modules of its own gives its path to a layer."""
        outer, start = self.calls, len(self.network.nodes)
        self.calls = (*outer, Call(block, span, path or None))
        try:
            yield
        finally:
            self.calls = outer
        added = [node for node in self.network.nodes[start:] if node.inputs] if is_leaf else []
        if added and path and all(node.label != path for node in added):
            added[-1].label = path

    def add(
        self,
        layer: Layer,
        inputs: Sequence[Tensor],
        weights: Weights = {},
        label: str | None = None,
        spans: Mapping[str, Span] | None = None,
        identity: Hashable = None,
    ) -> Tensor:
        """Add one layer. Only with `spans` is it just what the user wrote, which a fix can edit."""
        bare = [x.shown == () for x in inputs]
        if any(bare) and not (all(bare) and _is_valuewise(layer)):
            raise self.refusal(f"`{self.operation}` gets a tensor that has only the batch axis")
        nodes = [self._stretched(x) if x.shown else self.node(x, layer) for x in inputs]
        site = None if spans is None else self.place.site
        origin = Origin(self.place.span, spans or {}, self.calls, site)
        label = label or ".".join(filter(None, (self.path, self.operation)))
        if not weights and identity is None:
            return Tensor(self.builder.add(layer, nodes, origin, label), () if any(bare) else None)
        key = (identity or layer.kind, *weights.values())
        node = self.builder.add(layer, nodes, origin, label, self._owners.get(key))
        if node.result.weights and node not in nodes:
            self._owners.setdefault(key, node)
            self._count(node, weights)
        return Tensor(node, () if any(bare) else None)

    def _count(self, node: Node, weights: Weights) -> None:
        """PyTorch counts each parameter once, wherever and in whatever form it is used."""
        self.arrays[node.index] = weights
        sources = dict.fromkeys(source for array in weights.values() for source in array.sources)
        fresh = [source for source in sources if source not in self.counted]
        self.counted.update(fresh)
        is_plain = fresh == list(weights.values()) and all(
            array.trainable == node.layer.trainable for array in fresh if array.is_parameter
        )
        if any(array.is_parameter and not array.sources for array in weights.values()):
            self.builder.note(_UNREGISTERED)
        if not is_plain:
            node.counts = Counts.total(
                [Counts(), *[Counts.of([s.weight], TORCH, s.trainable) for s in fresh]]
            )

    def _stretched(self, x: Tensor) -> Node:
        """The values of an expanded tensor, for a layer that does not broadcast by itself."""
        node, wanted = self.node(x), x.shown or ()
        result = Tensor(node)
        if wanted[0] != node.shape[0]:
            result = self.add(merge.Concat(axis=1), [result] * wanted[0])
        if wanted[1:] != node.shape[1:]:
            result = self.add(resize.Upsample(size=wanted[1:]), [result])
        return self.node(result)

    def tensor(self, value: Tensor | Stored, rank: int) -> Tensor:
        """A stored tensor as a layer of its own, lined up with tensors of `rank` axes."""
        if isinstance(value, Tensor):
            return value
        shape = (1,) * (rank - len(value.shape)) + value.shape
        if shape[0] != 1 or len(shape) != rank or rank < 2:
            raise self.refusal(f"a stored tensor of {times(value.shape)} reaches the batch axis")
        if value.sources:
            learned = leaves.Parameter(shape=shape[1:], trainable=is_trained([value]))
            name = value.sources[0].name
            return self.add(learned, [], {"weight": value}, name, identity=shape)
        numbers = value.numbers()
        if not numbers:
            raise self.refusal(f"`{self.operation}` gets a tensor whose values are not known")
        fixed = leaves.Constant(
            shape=shape[1:], value=numbers if {*numbers[1:]} - {numbers[0]} else numbers[0]
        )
        return self.add(fixed, [], label=value.name or f"{self.path}.constant".lstrip("."))

    def finish(self, result: object, span: Span | None) -> None:
        self.place, self.operation = Place(span), "expand"
        tensors = [value for value in flattened(result) if isinstance(value, Tensor)]
        if not tensors:
            advice = "end it with `return x`" if result is None else ""
            raise SpecError("`forward` returns no tensor that depends on its input", span, advice)
        nodes = [self._stretched(x) if x.shown else self.node(x) for x in tensors]
        self.network.outputs = list(dict.fromkeys(nodes))


def is_trained(arrays: Iterable[Stored]) -> bool:
    """False where there are parameters behind these arrays, and all of them are frozen."""
    flags = [s.trainable for array in arrays for s in array.sources if s.is_parameter]
    return any(flags) or not flags


def _is_valuewise(layer: Layer) -> bool:
    if layer.is_activation:
        return not isinstance(layer, Softmax)
    return isinstance(layer, merge.Elementwise) or type(layer).__module__ == elementwise.__name__
