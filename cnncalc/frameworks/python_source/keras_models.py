"""Keras's layers and models in a script: Sequential, functional, and the script's own classes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from cnncalc.diagnostics import Call, SpecError
from cnncalc.frameworks.keras_files.classes import Translator
from cnncalc.frameworks.keras_files.models import Entry
from cnncalc.frameworks.keras_table import CLASSES
from cnncalc.frameworks.names import option_for
from cnncalc.frameworks.python_source.keras_tensors import (
    Graph,
    Input,
    Symbol,
    add_symbols,
    lineage,
    replaced,
    symbols_in,
)
from cnncalc.frameworks.python_source.models import Model, settings_for, written_at
from cnncalc.frameworks.python_source.objects import Base, Class, Function, Method, data
from cnncalc.frameworks.python_source.reading import Reading
from cnncalc.frameworks.python_source.unknown import Unknown
from cnncalc.frameworks.python_source.values import (
    REST,
    Keywords,
    Native,
    Thing,
    reach,
    things_in,
    words,
)
from cnncalc.layers.rearrange import Permute
from cnncalc.network import Builder, Node, Origin
from cnncalc.wording import plural, quoted

_HARMLESS = words(
    "fit fit_generator evaluate evaluate_generator predict predict_generator summary save "
    "train_on_batch test_on_batch predict_on_batch predict_classes save_weights load_weights "
    "export get_weights set_weights to_json get_config count_params adapt history optimizer "
    "metrics_names input_shape output_shape name dtype compute_dtype add_loss losses"
)
_WEIGHTS = ("weights", "trainable_weights", "trainable_variables", "variables", "kernel", "bias")
_MERGES = "add subtract multiply average maximum minimum concatenate"


class Layer(Model):
    """By itself, this is the base of a script's own layer, whose `call` is followed."""

    stated: Input | None = None  # the input that it declares, as with `input_shape=`
    label: str | None = None
    trainable = True

    def start(self, r: Reading, /, *args: Any, **kwargs: Any) -> None:
        r.known(kwargs.get(REST))
        if self._common(r, kwargs) or args or not self.trainable:
            raise TypeError

    def _common(self, r: Reading, kwargs: Keywords) -> Keywords:
        """Take the arguments that every layer has, and return the others."""
        rest = {key: value for key, value in kwargs.items() if key != "dtype"}
        if isinstance(name := rest.pop("name", None), str):
            self.name = self.label = name
        self.trainable = r.truth(rest.pop("trainable", True))
        whole = rest.pop("batch_input_shape", None)
        shape = rest.pop("input_shape", whole[1:] if isinstance(whole, list | tuple) else None)
        if "input_dim" in rest and self.base != "Embedding":
            shape = [rest.pop("input_dim")]
        if shape is not None:
            self.stated = Input(r, shape, span=r.span(written_at(r.at, "input_shape")))
        return rest

    def inherited(self, r: Reading, name: str) -> Any:
        if name in _HARMLESS:
            return data(r)
        if name == "trainable":
            return self.trainable
        if name == "build":
            return Native(name, self._build)
        return Unknown(r.refusal("cnncalc cannot follow {}"), [self], name in _WEIGHTS, name)

    def _build(self, r: Reading, input_shape: Any = None) -> None:
        if isinstance(input_shape, list | tuple) and not r.is_tracing:
            self.stated = self.stated or Input(r, input_shape[1:])

    def set(self, r: Reading, name: str, value: Any) -> None:
        if name == "trainable":
            for layer in reach([self], lambda part: not isinstance(part, Unknown)):
                if isinstance(layer, Layer) and value is not layer.trainable:
                    r.change(layer, lambda layer=layer: setattr(layer, name, r.truth(value)))
        elif self.cls:
            super().set(r, name, value)
        elif name not in ("_name", "name", "stop_training", "history", "optimizer"):
            raise AttributeError

    def is_a(self, kind: Thing) -> bool:
        is_same_row = isinstance(kind, Native) and CLASSES.get(kind.name, 0) == CLASSES.get(
            self.base
        )
        return is_same_row or kind is NAMES["keras.layers.Layer"] or super().is_a(kind)

    def call(self, r: Reading, args: list[Any], kwargs: Keywords) -> Any:
        given = things_in([args, kwargs])
        if not any(thing.is_symbol for thing in given):
            unknown = next((thing for thing in given if isinstance(thing, Unknown)), None)
            if unknown is None or unknown.is_data:
                return data(r)
            self.is_part |= any(isinstance(v, Symbol) for v in reach([unknown]))
            return Unknown(unknown.error, [self, unknown])
        self.is_part = self.was_used = True
        r.layer_count += 1
        return r.check(self).applied(r, args, kwargs)

    def applied(self, r: Reading, args: list[Any], kwargs: Keywords) -> Any:
        calls, was_tracing = r.calls, r.is_tracing
        if self.defines("build") and not self.attributes.get("built"):
            r.call(self.get(r, "build"), [r.call(_SHAPE, args[:1], {})], {})
            self.attributes["built"] = True
        r.calls, r.is_tracing = (*calls, Call(self.title, self.span, self.label)), True
        first = len(r.symbols)
        try:
            result = r.known(r.call(self.get(r, "call"), args, self._with_training(kwargs)))
        finally:
            r.calls, r.is_tracing = calls, was_tracing
        # Keras counts the weights of all that a layer holds and calls, used or not.
        r.known([v for v in things_in(self.attributes.values()) if not getattr(v, "is_data", 0)])
        used = {id(symbol.layer) for symbol in lineage(symbols_in(result), set(symbols_in(args)))}
        if any(id(symbol.layer) not in used for symbol in r.symbols[first:]):
            raise r.refusal(f"{quoted(self.title)} calls a layer, and does not use the result")
        return result

    def _with_training(self, kwargs: Keywords) -> Keywords:
        """Keras itself gives `training` to a `call` that asks for it."""
        call = self.cls and self.cls.find("call")
        asks = isinstance(call, Function) and "training" in [p.arg for p in call.required]
        return {"training": False} | kwargs if asks else kwargs

    def first_input(self) -> Input | None:
        return self.stated

    def way_out(self, r: Reading) -> str:
        return 'save the model with `model.save("model.keras")`, and give that file'

    def traits(self) -> object:
        return super().traits(), self.trainable


class Leaf(Layer):
    """A class of keras.layers."""

    def start(self, r: Reading, /, *args: Any, **kwargs: Any) -> None:
        r.layer_count += 1
        spelling, self.is_untracked = CLASSES[self.base], r.is_tracing
        given, named = settings_for(r, args, self._common(r, kwargs))
        keys = spelling.positional.split()
        if len(given) > len(keys) or named.keys() & keys[: len(given)] or self.cls:
            raise TypeError
        self.settings = dict(zip(keys, given)) | named
        if "activation" in self.settings:
            self.settings["activation"] = _activation(self.settings["activation"])
        if things_in([self.settings]):
            raise TypeError
        self.data_format = self.settings.get("data_format")
        self.entry = Entry({"class_name": self.base, "config": self.settings})
        self.spans = {
            option_for(key, spelling) or key: r.span(written_at(r.at, written, with_key=True))
            for key, written in (*zip(keys, range(len(given))), *zip(named, named))
        }

    def applied(self, r: Reading, args: list[Any], kwargs: Keywords) -> Any:
        if kwargs.keys() - {"training"} or len(args) != 1:
            raise TypeError
        origin = Origin(self.span, self.spans, r.calls, self.span)
        r.symbols.append(Symbol(self._add, symbols_in(r.known(args)), origin, self))
        return r.symbols[-1]

    def _add(self, graph: Graph, inputs: list[Node], origin: Origin) -> Node:
        r, builder = graph.r, graph.builder
        framework = builder.network.framework
        translator = r.memo.setdefault(framework, Translator(framework, is_keras_2=False))
        layers = translator.layers(r.check(self).entry, self.trainable and graph.trains)
        if self.base == "Flatten" and self.data_format == "channels_first":
            move = Permute(axes=(*range(2, len(inputs[0].shape) + 1), 1))
            inputs = [builder.add(move, inputs, origin._replace(site=None))]
        for n, layer in enumerate(layers):  # an activation may need a row of its own
            place, label = (origin._replace(site=None), None) if n else (origin, self.label)
            node = builder.add(layer, inputs, place, label, graph.holders.get((self, n)))
            if node.result.weights:
                graph.holders.setdefault((self, n), node)
                if self.is_untracked:
                    message = "a layer with weights is made inside a `call` or a `Lambda`"
                    raise SpecError(message, self.span, "make it in `__init__`", "unsupported")
            inputs = [node]
        return inputs[0]


def _activation(given: Any) -> Any:
    """As a saved model would have it."""
    if isinstance(given, Leaf):
        return {"class_name": given.base, "config": given.settings}
    if isinstance(given, Native) and given.name:
        return {"class_name": "function", "config": given.name, "module": "keras"}
    return given


class Lambda(Layer):
    def start(self, r: Reading, /, *args: Any, **kwargs: Any) -> None:
        given = dict(zip(["function", "output_shape"], args)) | self._common(r, kwargs)
        self.attributes["call"] = Method(given["function"], **r.known(given.get("arguments")) or {})


class Whole(Layer):
    """A keras.Model: functional, or of a script's own class."""

    ends: tuple[list[Input], Any] | None = None  # its inputs and outputs

    def start(self, r: Reading, /, *args: Any, **kwargs: Any) -> None:
        given = dict(zip(["inputs", "outputs", "name"], args)) | kwargs
        # One made of layers that were all there at the last `compile` only looks into that model.
        self.is_part |= r.compiled_at == r.layer_count and "outputs" in given
        if "outputs" in given:
            inputs, outputs = r.known([given.pop("inputs"), given.pop("outputs")])
            starts = [symbol for symbol in symbols_in(inputs) if isinstance(symbol, Input)]
            loose = [s for s in lineage(symbols_in(outputs), starts) if isinstance(s, Input)]
            if loose or not starts or not symbols_in(outputs):
                raise r.refusal("the outputs of {} must come from its inputs, and from no other")
            self.ends = starts, outputs
        super().start(r, **given)

    def graph(self, r: Reading) -> tuple[list[Input], Any]:
        """Its inputs and outputs. A model that is not functional is called, to find them."""
        if self.ends:
            return self.ends
        start = self.first_input() or Input(r, None, span=self.span)
        return [start], self.applied(r, [start], {})

    def inherited(self, r: Reading, name: str) -> Any:
        if name == "compile":
            self.is_part, r.compiled_at = self.was_used, r.layer_count
            return data(r)
        if name in ("input", "inputs", "output", "outputs") and self.ends:
            found = self.ends[0] if name.startswith("in") else symbols_in(self.ends[1])
            return found[0] if len(found) == 1 and not name.endswith("s") else list(found)
        return super().inherited(r, name)

    def first_input(self) -> Input | None:
        return self.ends[0][0] if self.ends else self.stated

    def applied(self, r: Reading, args: list[Any], kwargs: Keywords) -> Any:
        if not self.ends or self.defines("call"):
            return super().applied(r, args, kwargs)
        (inputs, outputs), given = self.ends, symbols_in(r.known(args))
        if len(given) != len(inputs):
            raise r.refusal(f"{{}} gives {plural(len(given), 'input')} to a model of {len(inputs)}")
        copies: dict[Symbol, Symbol] = dict(zip(inputs, given))
        calls = (*r.calls, Call(self.title, r.span(), self.label))
        for old in lineage(symbols_in(outputs), copies):
            r.spend(5)
            origin = old.origin._replace(calls=calls + old.origin.calls)
            copies[old] = Symbol(old.make, [copies[x] for x in old.inputs], origin, old.layer)
        return replaced(outputs, copies)

    def add_to(self, r: Reading, builder: Builder) -> None:
        inputs, outputs = r.check(self).graph(r)
        network = builder.network
        network.name = self.label or (self.title if self.cls else _NAMELESS[self.base])
        add_symbols(r, builder, inputs, symbols_in(r.known(outputs)), self.trainable)

    def held(self) -> Iterable[Any]:
        return (*super().held(), self.ends)


class Sequential(Whole):
    def __init__(self, r: Reading, cls: Class | None, base: str) -> None:
        super().__init__(r, cls, base)
        self.layers: list[Any] = []

    def start(self, r: Reading, /, *args: Any, **kwargs: Any) -> None:
        given = dict(zip(["layers", "trainable", "name"], args)) | kwargs
        r.adopt([layers := given.pop("layers", None) or ()])
        for layer in r.items(layers):
            self._append(r, layer)
        Layer.start(self, r, **given)

    def _append(self, r: Reading, layer: Any) -> None:
        r.adopt([layer])
        if isinstance(layer, Input) and not self.layers:
            self.stated = layer
        elif isinstance(r.known(layer), Layer):
            self.layers.append(layer)
        else:
            raise r.refusal("{} is given something that is not a layer")

    def _change(self, r: Reading, name: str, layer: Any = None) -> Any:
        if self.was_used:
            r.doom = r.refusal("{} changes a model that is already part of another")
        return r.change(self, self.layers.pop if name == "pop" else lambda: self._append(r, layer))

    def inherited(self, r: Reading, name: str) -> Any:
        if name in ("add", "pop"):
            return Native(name, lambda r, layer=None, **_: self._change(r, name, layer))
        if name == "layers":
            return list(r.check(self).layers)
        return super().inherited(r, name)

    def first_input(self) -> Input | None:
        return self.stated or (self.layers[0].first_input() if self.layers else None)

    def graph(self, r: Reading) -> tuple[list[Input], Any]:
        start = self.first_input() or Input(r, None, span=self.span)
        return [start], self._in_turn(r, start)

    def applied(self, r: Reading, args: list[Any], kwargs: Keywords) -> Any:
        calls = r.calls
        r.calls = (*calls, Call(self.title, self.span, self.label))
        try:
            return self._in_turn(r, *args)
        finally:
            r.calls = calls

    def _in_turn(self, r: Reading, x: Any) -> Any:
        if self.defines("call"):
            raise r.refusal(f"{quoted(self.title)} is a Sequential with a `call` of its own")
        for layer in r.items(self.layers):
            x = r.call(layer, [x], {})
        return x

    def held(self) -> Iterable[Any]:
        return (*super().held(), self.stated, *self.layers)


def _merge(r: Reading, name: str, inputs: Any, /, *args: Any, **kwargs: Any) -> Any:
    """`layers.add([a, b])` is `layers.Add()([a, b])`."""
    layer = Leaf(r, None, name).construct(r, list(args), kwargs)
    return layer.call(r, [inputs], {})


_SHAPE = Native(
    "", lambda r, x: [s.get(r, "shape") for s in x] if type(x) is list else x.get(r, "shape")
)
_NAMELESS = {"Sequential": "sequential", "Model": "functional"}
NAMES: dict[str, Any] = {
    **{f"keras.layers.{name}": Base(name, Leaf) for name in CLASSES},
    **{f"keras.layers.{name}": Native(name, _merge, name.title()) for name in _MERGES.split()},
    **dict.fromkeys(["keras.layers.Layer", "keras.Layer"], Base("Layer", Layer)),
    "keras.layers.Lambda": Base("Lambda", Lambda),
    "keras.Model": Base("Model", Whole),
    "keras.Sequential": Base("Sequential", Sequential),
}
