"""Looking around a node. Every walk is short, so a rule costs the same at any depth."""

import re
from collections.abc import Callable, Iterator

from cnncalc.layers import conv, elementwise, norm, pool
from cnncalc.layers.activation import NamedActivation
from cnncalc.layers.dense import Linear
from cnncalc.network import Network, Node

REACH = 24  # layers; no pattern that a rule looks for is longer

PASSING = (elementwise.Identity, elementwise.Dropout)  # these change nothing in inference


def before(node: Node) -> Iterator[Node]:
    """The nodes that lead to this one, nearest first, up to and including a join."""
    for _ in range(REACH):
        if len(node.inputs) != 1:
            return
        node = node.inputs[0]
        yield node


def after(node: Node, network: Network) -> Iterator[Node]:
    """The nodes that follow this one, for as long as each tensor goes to one place only."""
    for _ in range(REACH):
        readers = network.consumers[node.index]
        if len(readers) != 1 or node in network.outputs:
            return
        node = readers[0]
        yield node


def first(nodes: Iterator[Node], passing: Callable[[Node], bool]) -> Node | None:
    """The first of the nodes that is not to be passed."""
    for node in nodes:
        if not passing(node):
            return node
    return None


def keeps_places(node: Node) -> bool:
    """Whether each value stays in its channel and at its position."""
    kinds = (*PASSING, norm.Norm, elementwise.Scale, elementwise.Clip, NamedActivation)
    return node.layer.is_activation or isinstance(node.layer, kinds)


def keeps_channels(node: Node) -> bool:
    """Whether each output channel is made from one input channel."""
    return keeps_places(node) or isinstance(node.layer, pool.Pool) or is_depthwise(node)


def widths(node: Node) -> tuple[int, int]:
    """The channels, or a dense layer's features, that go in and come out."""
    x = node.result.x
    axis = -1 if node.layer.kind == "dense" else x.channel_axis
    return x.shape[axis], node.shape[axis]


def groups(node: Node) -> int:
    if isinstance(node.layer, conv.Conv):
        return node.layer.groups
    return node.result.x.channels if node.layer.kind == "depthwise" else 1


def is_depthwise(node: Node) -> bool:
    return node.layer.kind == "depthwise" or 1 < groups(node) == node.result.x.channels


def is_pointwise(node: Node) -> bool:
    """Whether this is a 1×1 convolution."""
    layer = node.layer
    return isinstance(layer, conv.Conv) and layer.kind == "conv" and max(layer.kernels) == 1


def follows_depthwise(node: Node) -> bool:
    """Whether the last filter before this one was depthwise. A gate between them is passed."""
    for _ in range(REACH):
        if not node.inputs:
            return False
        node = max(node.inputs, key=lambda source: sum(source.shape))  # the map, not its gate
        if isinstance(node.layer, Linear):
            return is_depthwise(node)
    return False


def is_keras_call(node: Node) -> bool:
    """Whether a window layer is written as a call of Keras's own class."""
    span = node.origin.span
    return bool(span and re.search(r"\w[123]D(?:Transpose)?\(", span.text))


def setting(node: Node, network: Network, **settings: object) -> str:
    """Settings as they are written in this network's source."""
    return f"`{network.dialect.settings(node.layer, settings)}`"


def one_or_all(sizes: list[int]) -> int | tuple[int, ...]:
    return sizes[0] if len(set(sizes)) == 1 else tuple(sizes)
