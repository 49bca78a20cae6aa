"""A Keras file: a function for each block, then `build_model` and the model."""

import re
from collections.abc import Iterator
from functools import cache

from cnncalc.frameworks.export import (
    keras_helpers,
    keras_layers,
    keras_steps,
)
from cnncalc.frameworks.export.blocks import Definition, Statement, titles
from cnncalc.frameworks.export.convert import Inexpressible
from cnncalc.frameworks.export.naming import PYTHON, Names, identifier, snake_case
from cnncalc.frameworks.export.python_file import PythonFile, signature, statement_lines, wrapped
from cnncalc.frameworks.export.steps import Argument, Step, written
from cnncalc.frameworks.export.variables import variables
from cnncalc.frameworks.keras_table import CLASSES
from cnncalc.layers import KERAS
from cnncalc.network import Network, Node
from cnncalc.network.names import automatic


@cache
def _automatic_stems() -> set[str]:
    return {automatic(name) for name in [*CLASSES, *keras_helpers.NAMES, "InputLayer"]}


class KerasFile(PythonFile):
    batch = "None"

    def __init__(self, network: Network) -> None:
        super().__init__(network, KERAS, keras_layers.rewrite, keras_steps.step_for)
        self.functions = Names([*PYTHON, *keras_helpers.NAMES, "build_model", "model", "x", "y"])
        self.layer_names = Names(())

    def imports(self, used: set[str]) -> list[str]:
        modules = ", ".join(name for name in ("layers", "ops") if name in used)
        return ["import keras", *[f"from keras import {modules}"] * bool(modules)]

    def checked(self, node: Node, step: Step) -> Step:
        holder = self.converted.shares.get(node)
        if holder and self.steps[holder] != step:
            raise Inexpressible("way to share weights between layers whose settings differ")
        return step

    def leaf_inputs(self) -> tuple[Node, ...]:
        return (self.network.inputs[0],)  # a layer must be called on something

    def parts(self) -> Iterator[list[str]]:
        self.functions.taken.update(p.key for d in self.definitions for p in d.parameters)
        for definition, title in titles(self.definitions).items():
            definition.name = self.functions.new(snake_case(title, "block"))
        yield from map(self.function, self.definitions)
        yield self.model()
        yield ["model = build_model()"]

    def function(self, definition: Definition) -> list[str]:
        body, names = definition.body, Names(self.functions.taken - {"x", "y"})
        fixed = self.input_names(body, names, "x")
        takes = [*fixed.values(), *signature(definition.parameters)]
        lines = wrapped(0, f"def {definition.name}(", takes, "):")
        found = variables(body, fixed, names)
        for s in body.statements:
            start = "return " if s is body.statements[-1] else f"{found[s.output]} = "
            lines += self.applying(start, s, found, definition.has_fixed_shapes)
        return lines

    def model(self) -> list[str]:
        body, names = self.top, Names(self.functions.taken - {"x", "y"})
        fixed = self.input_names(body, names, names.new("inputs"))
        lines = ["def build_model():"]
        for node, name in fixed.items():
            shape = Argument("shape", node.shape)
            named = self.named(node) if fixed.keys() != {node} or node.name != "input" else ()
            lines += wrapped(4, f"{name} = keras.Input(", written([shape, *named]), ")")
        if len(body.outputs) == 1 and body.outputs[0] not in fixed:
            fixed[body.outputs[0]] = names.new("outputs")
        shared = {
            s.output: names.new(snake_case(s.output.name, s.stem) + "_layer")
            for s in body.statements
            if s.output in self.holders
        }
        found = variables(body, fixed, names)
        for s in body.statements:
            holder = self.converted.shares.get(s.output, s.output)
            if s.step.maker and holder is s.output:
                s = s._replace(
                    step=s.step._replace(arguments=(*s.step.arguments, *self.named(holder)))
                )
            if s.output in shared:
                head, tail = s.step.maker.split("{}")
                lines += wrapped(4, f"{shared[holder]} = {head}", written(s.step.arguments), tail)
            if holder in shared:
                s = s._replace(step=Step(s.step.use.replace("{layer}", shared[holder])))
            lines += self.applying(f"{found[s.output]} = ", s, found, True)
        ends = [_one_or_list([found[node] for node in end]) for end in (body.inputs, body.outputs)]
        title = Argument("name", identifier(self.old.name, "model"))
        return lines + wrapped(4, "return keras.Model(", [*ends, *written([title])], ")")

    def named(self, node: Node) -> tuple[Argument, ...]:
        """The user's name for a layer, unless Keras may give that name to another."""
        name = identifier(node.name, "layer")
        is_automatic = re.sub(r"_\d+$", "", name) in _automatic_stems()
        if node not in self.converted.labels or is_automatic:
            return ()
        return (Argument("name", self.layer_names.new(name)),)

    def applying(self, start: str, s: Statement, found: dict[Node, str], shapes: bool) -> list[str]:
        tensors = [found[node] for node in s.inputs]
        comment = f"  # {self.shape(s.output)}" if shapes else ""
        if s.callee:
            items = [*tensors, *written(s.step.arguments)]
            return wrapped(4, f"{start}{s.callee.name}(", items, ")" + comment)
        use = s.step.use.format(*tensors, layer=s.step.maker)
        if written(s.step.arguments):
            head, tail = use.split("{}")
            return wrapped(4, start + head, written(s.step.arguments), tail + comment)
        return statement_lines(4, start + use.replace("{}", "") + comment)


def _one_or_list(names: list[str]) -> str:
    return names[0] if len(names) == 1 else f"[{', '.join(names)}]"
