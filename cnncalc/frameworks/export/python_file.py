"""What the PyTorch file and the Keras file share: their statements, header and line breaks."""

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence

from cnncalc.frameworks.export.blocks import Body, Statement, fold
from cnncalc.frameworks.export.convert import Converter, Inexpressible, Rewrite, inexpressible
from cnncalc.frameworks.export.naming import Names, identifier, snake_case
from cnncalc.frameworks.export.steps import Argument, Step, literal
from cnncalc.layers import Framework
from cnncalc.layers.base import REQUIRED
from cnncalc.network import Network, Node
from cnncalc.wording import listing

WIDTH = 100
_STEMS = {"batchnorm": "bn", "maxpool": "pool", "avgpool": "pool", "dense": "fc"}


def wrapped(indent: int, head: str, items: Sequence[str], tail: str) -> list[str]:
    """`head`, the items with commas between them, and `tail`, broken as code formatters do."""
    margin, inside = " " * indent, ", ".join(items)
    if len(margin + head + inside + tail) <= WIDTH or not items:
        return [margin + head + inside + tail]
    lines = [inside] if len(margin + inside) + 4 <= WIDTH else [f"{item}," for item in items]
    return [margin + head, *[f"{margin}    {line}" for line in lines], margin + tail]


def signature(parameters: Sequence[Argument]) -> list[str]:
    return [p.key if p.default is REQUIRED else f"{p.key}={literal(p.default)}" for p in parameters]


class PythonFile:
    batch: str  # how the batch axis is shown

    def __init__(
        self, old: Network, framework: Framework, rewrite: Rewrite, spell: Callable[[Node], Step]
    ) -> None:
        self.old = old
        self.converted = converted = Converter(old, framework, rewrite)
        self.network = network = converted.network
        assert not network.fault, "a network that fits still does once it is converted"
        self.steps: dict[Node, Step] = {}
        statements = []
        for node in network.layers:
            try:
                self.steps[node] = step = self.checked(node, spell(node))
            except Inexpressible as error:
                raise inexpressible(error, converted.sources[node], old, framework) from None
            stem, label = _STEMS.get(node.layer.kind, node.layer.kind), converted.labels.get(node)
            inputs = node.inputs or self.leaf_inputs()
            statements.append(Statement(step, inputs, node, stem, label, node.origin.calls))
        self.holders = set(converted.shares.values())
        top, self.definitions = fold(
            statements, network.outputs, [*self.holders, *converted.shares]
        )
        self.top = Body(network.inputs, top, network.outputs)

    def checked(self, node: Node, step: Step) -> Step:
        return step

    def leaf_inputs(self) -> tuple[Node, ...]:
        return ()

    def is_same_layer(self, node: Node) -> bool:
        """Whether a layer that shares weights differs in nothing from the one that holds them."""
        holder = self.converted.shares.get(node)
        return holder is not None and self.steps[holder] == self.steps[node]

    def imports(self, used: set[str]) -> list[str]:
        raise NotImplementedError

    def parts(self) -> Iterator[list[str]]:
        raise NotImplementedError

    def text(self) -> str:
        helpers = dict.fromkeys(step.helper for step in self.steps.values() if step.helper)
        code = "\n\n".join([*helpers, *["\n".join(part) + "\n" for part in self.parts()]])
        used = set(re.findall(r"(?<![\w.])(torch|F|layers|ops)\.", code))
        return "\n".join([*self.header(), "", *self.imports(used), "", "", code])

    def header(self) -> list[str]:
        network, old = self.network, self.old
        takes, gives = (
            listing(map(self.shape, nodes)) for nodes in (network.inputs, network.outputs)
        )
        name = identifier(old.name, "model")
        notes = [f"It takes {takes}, {network.framework.order}, and returns {gives}."]
        left_out = {
            "which act only in training": [n.name for n in old.nodes if n.layer.kind == "augment"],
            "which the model holds but never uses": [unused.name for unused in old.unused],
        }
        for reason, names in left_out.items():
            if names:
                shown = listing(identifier(name, "layer") for name in names)
                notes.append(f"Left out are these layers, {reason}: {shown}.")
        title = f'"""{name}, with {old.counts.trainable:,} trainable parameters.'
        return [title, "", *[line for note in notes for line in textwrap.wrap(note, WIDTH)], '"""']

    def shape(self, node: Node) -> str:
        return f"({', '.join(map(str, (self.batch, *node.shape)))})"

    def input_names(self, body: Body, names: Names, single: str) -> dict[Node, str]:
        if len(body.inputs) == 1:
            return {body.inputs[0]: single}
        if body is self.top:
            return {node: names.new(snake_case(node.name, "input")) for node in body.inputs}
        return {node: names.new("skip" if n else "x") for n, node in enumerate(body.inputs)}


def statement_lines(indent: int, text: str) -> list[str]:
    """A long statement is broken at its list of tensors, if it has one."""
    found = re.fullmatch(r"(.*?\(\[)([\w, ]+)(\].*)", text)
    return (
        wrapped(indent, found[1], found[2].split(", "), found[3])
        if found
        else [" " * indent + text]
    )
