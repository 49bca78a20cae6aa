"""PyTorch's modules in a script: the layers of torch.nn, its containers, and the script's own."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cnncalc.diagnostics import Span, SpecError
from cnncalc.frameworks.python_source.models import Model, settings_for
from cnncalc.frameworks.python_source.objects import Base, Class, Function, data, returning
from cnncalc.frameworks.python_source.reading import FAILURES, Reading
from cnncalc.frameworks.python_source.torch_tensors import (
    Array,
    Traced,
    any_traced,
    place,
    translated,
    trial_input,
    unwrapped,
)
from cnncalc.frameworks.python_source.unknown import Unknown
from cnncalc.frameworks.python_source.values import REST, Keywords, Native, Thing, things_in, words
from cnncalc.frameworks.torch_ops import (
    Translator,
    apply_layer,
    is_trained,
    layer_for,
    record_unused,
)
from cnncalc.frameworks.torch_table import CLASSES
from cnncalc.layers import TORCH, Inputs, Layer, Shape, Weight
from cnncalc.network import Builder
from cnncalc.wording import quoted, times

_LISTS = ("Sequential", "ModuleList")
_SAME = "to cuda cpu float double half bfloat16 type train eval share_memory"
_HARMLESS = words(
    "state_dict load_state_dict zero_grad buffers named_buffers reset_parameters compile "
    "save_hyperparameters hparams log log_dict device"
)
_SIZES = words(
    "in_channels out_channels in_features out_features num_features num_channels num_groups "
    "groups p inplace"
)


class Module(Model):
    """Its parts are among its attributes, as in PyTorch. Those of a list are named by number."""

    def __init__(self, r: Reading, cls: Class | None, base: str) -> None:
        super().__init__(r, cls, base)
        self.path = ""  # in the model, once that is chosen
        self.is_started = False

    def start(self, r: Reading, /, *args: Any, **kwargs: Any) -> None:
        self.is_started = True
        r.known(kwargs.get(REST))
        if self.base == "Sequential" and not (len(args) == 1 and isinstance(args[0], dict)):
            args = (list(args),)
        for parts in (*args, *kwargs.values()):
            self._extend(r, parts or ())

    def _extend(self, r: Reading, parts: Any) -> Module:
        r.adopt([parts])
        if self.base == "ModuleDict" or isinstance(parts, dict):
            for name, part in r.check(parts).items() if isinstance(parts, dict) else r.items(parts):
                self.set(r, r.known(name), part)
        else:
            self._renumber(r, [*self.items(r), *r.items(parts)], len(self.children))
        return self

    def _renumber(self, r: Reading, parts: Sequence[Any], start: int = 0) -> None:
        for n, part in enumerate(parts[start:], start):
            if not isinstance(part, Module | Unknown):
                raise r.refusal(f"{{}} takes modules, but its item {n} is none")
            self.set(r, str(n), part)

    @property
    def children(self) -> dict[str, Any]:
        """With what may be a module."""
        return {
            name: part
            for name, part in self.attributes.items()
            if isinstance(part, Module) or (isinstance(part, Unknown) and not part.is_data)
        }

    def parts(self, r: Reading) -> dict[str, Module | Array]:
        """Its modules, parameters and buffers. Anything unknown among them could hold more."""
        r.known(list(r.check(self).children.values()))
        r.spend(len(self.attributes))
        found = self.attributes.items()
        return {name: r.check(part) for name, part in found if isinstance(part, Module | Array)}

    def walk(self, r: Reading) -> Iterator[tuple[str, Module | Array]]:
        """Itself and all below it, each once, under PyTorch's names."""
        waiting: list[tuple[str, Module | Array]] = [("", self)]
        seen = set()
        while waiting:
            path, part = waiting.pop()
            if part not in seen:
                seen.add(part)
                yield path, part
                below = part.parts(r).items() if isinstance(part, Module) else ()
                ordered = sorted(below, key=lambda pair: isinstance(pair[1], Module))
                waiting += [(f"{path}.{name}".lstrip("."), p) for name, p in ordered[::-1]]

    def named_parameters(self, r: Reading) -> list[tuple[str, Array]]:
        found = list(self.walk(r))
        if any(isinstance(part, Leaf) and part.is_lazy for _, part in found):
            raise r.refusal("a lazy layer has no parameters until it is run")
        return [(n, p) for n, p in found if isinstance(p, Array) and p.stored.is_parameter]

    def set(self, r: Reading, name: str, value: Any) -> None:
        if isinstance(value, Module) and (r.is_tracing or not self.is_started):
            where = "in `forward`" if r.is_tracing else "before `super().__init__()` is called"
            r.spoil(self, error := r.refusal(f"{{}} gets a layer {where}"))
            raise error
        if isinstance(value, Unknown) and value.is_data and self.base in _LISTS:
            value = Unknown(value.error)
        r.adopt([value])
        super().set(r, name, value)

    def inherited(self, r: Reading, name: str) -> Any:
        if name in _SAME.split():
            return returning(self)
        if name in _HARMLESS:
            return data(r)
        if name in ("training", "module"):  # the second is how DataParallel hands back its model
            return self if name == "module" else False
        if name == "forward" and self.base == "Sequential":
            return Native(name, self._in_turn)
        if name in _QUESTIONS:
            return Native(name, _QUESTIONS[name], self)
        if name in _CHANGES:
            return Native(name, _change, self, _CHANGES[name])
        if name.startswith(("register_", "_")) or name in ("pop", "clear", "freeze"):
            return Unknown(r.refusal("cnncalc cannot follow {}"), [self], name=name)
        raise AttributeError

    def items(self, r: Reading) -> Sequence[Any]:
        if self.base not in (*_LISTS, "ModuleDict"):
            raise TypeError
        children = r.check(self).children
        return list(children if self.base == "ModuleDict" else children.values())

    def item(self, r: Reading, key: Any) -> Any:
        if self.base == "ModuleDict":
            return r.check(self).children[r.known(key)]
        if not isinstance(key, slice):
            return super().item(r, key)
        part = Module(r, None, self.base)
        part.attributes.update(list(r.check(self).children.items())[key])
        part.is_part = part.is_started = True
        return part

    def set_item(self, r: Reading, key: Any, value: Any) -> None:
        def replace() -> None:
            name = r.known(key) if self.base == "ModuleDict" else list(self.children)[r.known(key)]
            self.set(r, name, value)

        r.change(self, replace)

    def truth(self, r: Reading) -> bool:
        return bool(self.items(r)) if self.base in _LISTS else super().truth(r)

    def operate(self, r: Reading, name: str, operands: list[Any], in_place: bool) -> Any:
        if name != "add" or self.base not in _LISTS:
            raise TypeError
        r.adopt(operands[in_place:])
        target = self if in_place else Module(r, None, self.base).construct(r, [], {})
        for parts in operands[in_place:]:
            _change(r, target, Module._extend, parts)
        return target

    def is_a(self, kind: Thing) -> bool:
        return kind is NAMES["torch.nn.Module"] or super().is_a(kind)

    def call(self, r: Reading, args: list[Any], kwargs: Keywords) -> Any:
        if r.is_tracing:
            return self._traced(r, args, kwargs)
        if args and isinstance(args[0], Array):
            shape = args[0].stored.shape
            self.example = self.example or ((shape[1:], r.span()) if len(shape) > 3 else None)
            args = [trial_input(r, args[0]), *args[1:]]
        if not any_traced(args):
            return data(r)
        r.is_tracing = True
        try:
            return self._traced(r, args, kwargs)
        finally:
            r.is_tracing = False

    def _traced(self, r: Reading, args: list[Any], kwargs: Keywords) -> Any:
        r.known(self).was_used = True
        if self.defines("__call__"):
            raise r.refusal(f"{quoted(self.title)} has a `__call__` of its own")
        t, outer = r.translator, r.calls
        with t.inside(self.title, self.path, self.span, not self.children):
            r.calls = t.calls
            try:
                return r.call(self._forward(r), args, kwargs)
            finally:
                r.calls = outer

    def _forward(self, r: Reading) -> Any:
        try:
            return self.get(r, "forward")
        except AttributeError:
            raise SpecError(f"{quoted(self.title)} has no `forward`", self.span) from None

    def _in_turn(self, r: Reading, x: Any) -> Any:
        for part in r.items(self):
            x = r.call(part, [x], {})
        return x

    def add_to(self, r: Reading, builder: Builder) -> None:
        t = r.translator = Translator(builder, self.name, r.code.source.name)
        for path, part in self.walk(r):
            if isinstance(part, Module):
                part.path, part.was_used = path, False
            elif part.stored.is_parameter or part.is_statistic:
                part.stored.held(path, part.stored.is_parameter, part.stored.trainable)
        r.at, r.is_tracing = self.cls.node if self.cls else r.at, True
        forward = self.cls.find("forward") if self.cls else None
        names, span = ["x"], self.span
        if isinstance(forward, Function):
            names = [parameter.arg for parameter in forward.required[1:]] or names
            r.at = forward.node
            span = r.span(forward.parameters[-1]) if forward.parameters else span
        inputs = [Traced(x, t) for x in t.inputs(names, self._own_input(builder, names), span)]
        result = r.attempt(r.at, Reading.call, self._forward(r), inputs, {})
        outputs = [r.known(thing) for thing in things_in([r.known(result)])]
        t.finish([unwrapped(r, output) for output in outputs] or result, span)
        record_unused(t, _Tree(r, self), self)

    def _own_input(self, builder: Builder, names: list[str]) -> list[Shape]:
        changes = builder.network.changes
        if not self.example or len(names) > 1 or changes.typed_inputs:
            return []
        shape, span = self.example
        if not changes.inputs:
            builder.note(f"The input, {times(shape)}, is the one that line {span.line} gives it.")
        return [shape]


class Leaf(Module):
    """A layer of torch.nn."""

    def start(self, r: Reading, /, *args: Any, **kwargs: Any) -> None:
        r.layer_count += 1
        spelling, self.place = CLASSES[self.base], place(r)
        if self.base == "Identity":
            args, kwargs = (), {}  # it takes any arguments
        args, kwargs = settings_for(r, args, kwargs)
        key = (r.at, self.base, repr((args, kwargs)))
        if key not in r.memo:
            layer, spans = layer_for(spelling, args, kwargs, self.place)
            r.memo[key] = layer, spans, _weights(layer, self.base, self.place.span)
        self.layer, self.spans, weights = r.memo[key]
        self.settings = dict(zip(spelling.positional.split(), args)) | kwargs
        self.is_started, self.is_lazy = True, self.base.startswith("Lazy")
        for weight in weights:
            array = self.attributes[weight.name] = Array(r, weight.shape)
            array.is_statistic = weight.role == "statistic"
            if not array.is_statistic:
                array.as_parameter(True)

    def inherited(self, r: Reading, name: str) -> Any:
        if name in _SIZES and name in self.settings:
            return self.settings[name]
        if name in ("weight", "bias") and not self.is_lazy:
            if self.attributes or self.layer.kind.endswith("norm"):
                return None
        if name == "forward":
            return self
        if name in ("weight", "bias", *CLASSES[self.base].positional.split()):
            return Unknown(r.refusal("cnncalc cannot follow {}"), [self], True)
        return super().inherited(r, name)

    def set(self, r: Reading, name: str, value: Any) -> None:
        if name in ("weight", "bias", "forward", *CLASSES[self.base].positional.split()):
            raise AttributeError
        super().set(r, name, value)

    def _traced(self, r: Reading, args: list[Any], kwargs: Keywords) -> Any:
        r.known(self).was_used = True
        if self.cls or len(args) != 1 or kwargs or not isinstance(r.known(args[0]), Traced):
            raise r.refusal(f"{quoted(self.title)} takes one tensor that comes from the input")
        if self.base == "Identity":
            return args[0]
        weights = {n: a.stored for n, a in self.attributes.items() if isinstance(a, Array)}
        is_frozen = not is_trained(weights.values())
        layer = self.layer.replace({"trainable": False}) if is_frozen else self.layer
        x, in_place = unwrapped(r, args[0]), bool(self.settings.get("inplace"))
        how = {"weights": weights, "label": self.path, "identity": self if self.is_lazy else None}

        def translate(t: Translator) -> Any:
            t.place, t.operation = self.place, layer.kind
            return apply_layer(t, layer, x, in_place, spans=self.spans, **how)

        return translated(r, translate)


def _weights(layer: Layer, name: str, span: Span | None) -> list[Weight]:
    """PyTorch makes a layer's weights from its declared sizes, before it has seen any input."""
    sizes = [getattr(layer, key, None) for key in ("in_channels", "in_features", "slopes")]
    channels = next(filter(None, sizes), None)
    if name.startswith("Lazy"):
        return []
    if channels is None and ({"in_channels", "in_features"} & {*layer.options}):
        first = CLASSES[name].positional.split()[name == "GroupNorm"]
        raise SpecError(f"`{name}` needs its `{first}`", span, rule="bad-argument")
    if name == "LayerNorm":
        return layer.weights(Inputs(TORCH, (layer.shape,)))
    return layer.weights(Inputs(TORCH, ((channels, *[1] * (layer.rank or 0)),))) if channels else []


class _Tree:
    """The modules, as `record_unused` asks for them."""

    def __init__(self, r: Reading, root: Module) -> None:
        self.r = r
        self.called = {id(part) for _, part in root.walk(r) if getattr(part, "was_used", False)}

    def parts(self, module: Module) -> Mapping[str, Any]:
        found = {n: getattr(part, "stored", part) for n, part in module.parts(self.r).items()}
        return {n: part for n, part in found.items() if isinstance(part, Module) or part.sources}

    def forgotten(self, module: Module, name: str) -> Span | None:
        return (
            self.r.code.forgotten([c.name for c in module.cls.lineage], name)
            if module.cls
            else None
        )


def _change(r: Reading, module: Module, action: Any, /, *args: Any, **kwargs: Any) -> Any:
    r.adopt(args)
    return r.change(module, lambda: action(module, r, *args, **kwargs))


def _insert(module: Module, r: Reading, index: int, part: Any) -> None:
    parts = list(module.items(r))
    parts.insert(r.known(index), part)
    if list(module.children) != [str(n) for n in range(len(parts) - 1)]:
        raise ValueError
    module._renumber(r, parts)


def _register(module: Module, r: Reading, name: str, *part: Any, **named: Any) -> None:
    module.set(r, r.known(name), [*part, *named.values()][0])


def _register_buffer(
    module: Module, r: Reading, name: str, tensor: Any, persistent: Any = True
) -> None:
    is_unknown = isinstance(tensor, Unknown)  # but a buffer is no parameter
    module.set(r, r.known(name), Unknown(tensor.error, is_data=True) if is_unknown else tensor)


def _freeze(r: Reading, module: Module, requires_grad: Any = True) -> Module:
    try:
        for _, array in module.named_parameters(r):
            array.freeze(r, requires_grad)
    except FAILURES as failure:
        r.spoil(module, r.explained(failure))
    return module


def _any_part(r: Reading, module: Module, /, *args: Any) -> Unknown:
    """Code that goes through all the modules nearly always just fills in their weights."""
    return Unknown(r.refusal("cnncalc does not go through {} one by one"), [module])


def _apply(r: Reading, module: Module, function: Thing) -> Module:
    function.handed_over(r, _any_part(r, module))
    return module


def _summary(
    r: Reading, has_batch: bool, model: Any, input_size: Any = None, /, *_: Any, **named: Any
) -> Any:
    """torchinfo and torchsummary are told the model's input."""
    shape = r.known(input_size or named.get("input_size"))
    if isinstance(model, Module) and all(type(n) is int and n > 0 for n in shape[has_batch:]):
        model.example = model.example or (tuple(shape[has_batch:]), r.span())
    return data(r)


_CHANGES = {
    **dict.fromkeys(["add_module", "register_module", "register_parameter"], _register),
    **dict.fromkeys(["extend", "update"], Module._extend),
    "append": lambda module, r, part: module._extend(r, [part]),
    "insert": _insert,
    "register_buffer": _register_buffer,
}
_QUESTIONS: dict[str, Any] = {
    **dict.fromkeys(["modules", "named_modules"], _any_part),
    **dict.fromkeys(
        ["children", "values"], lambda r, m: [*dict.fromkeys(r.known([*m.children.values()]))]
    ),
    **dict.fromkeys(["named_children", "items"], lambda r, m: r.known([*m.children.items()])),
    "keys": lambda r, module: list(module.children),
    "parameters": lambda r, module: [array for _, array in module.named_parameters(r)],
    "named_parameters": lambda r, module: module.named_parameters(r),
    "requires_grad_": _freeze,
    "apply": _apply,
}
NAMES: dict[str, Any] = {
    **{f"torch.nn.{name}": Base(name, Leaf) for name in CLASSES},
    **{f"torch.nn.{name}": Base(name, Module) for name in ("Module", "ModuleDict", *_LISTS)},
    "lightning.LightningModule": Base("Module", Module),
    "torchinfo.summary": Native("summary", _summary, True),
    "torchsummary.summary": Native("summary", _summary, False),
}
