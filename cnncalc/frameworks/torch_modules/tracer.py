"""Running a module's `forward`, and following its tree of modules."""

import inspect
import io
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from functools import partial
from types import FrameType
from typing import Any

import torch
from torch import nn
from torch.nn.parameter import is_lazy

from cnncalc.diagnostics import Span, SpecError
from cnncalc.frameworks.torch_modules.functions import Functions
from cnncalc.frameworks.torch_modules.loading import required_names
from cnncalc.frameworks.torch_modules.places import Places
from cnncalc.frameworks.torch_ops import (
    STATISTICS,
    Place,
    Stored,
    Translator,
    apply_layer,
    flattened,
    is_trained,
    layer_for,
    record_unused,
    unsupported,
)
from cnncalc.frameworks.torch_table import CLASSES
from cnncalc.layers import Layer
from cnncalc.network import Builder

_ROWS = {getattr(nn, name): name for name in CLASSES if hasattr(nn, name)}
_ARRAYS = ("weight", "bias", *STATISTICS)


def module_tracer(module: Any, name: str, file: str | None) -> Callable[[Builder], None]:
    module = getattr(module, "_orig_mod", module)  # what torch.compile wraps
    places = Places()
    layers: dict[str, Layer | None] = {}  # equal modules share one Layer, and so its inference
    return lambda builder: Trace(module, Translator(builder, name, file), places, layers).run()


class Trace:
    def __init__(
        self, root: nn.Module, t: Translator, places: Places, layers: dict[str, Layer | None]
    ) -> None:
        self.root, self.t, self.places, self.layers = root, t, places, layers
        self.modules = dict(root.named_modules())
        self.frame: FrameType | None = None  # no frame outside this one is the model's
        self.functions = Functions(t, lambda: places.running(self.frame))
        self.called: set[int] = set()
        self.has_values = True
        for path, module in self.modules.items():
            if isinstance(module, torch.jit.ScriptModule):
                advice = "give the module as it was before torch.jit"
                raise unsupported(f"`{path or t.network.name}` is TorchScript", None, advice)
            self._register(module, f"{path}." if path else "")

    def _register(self, module: nn.Module, prefix: str) -> None:
        known = self.functions.known
        for name, tensor in (*module._parameters.items(), *module._buffers.items()):
            if tensor is None or id(tensor) in known:
                continue
            is_parameter = name in module._parameters
            self.has_values &= not (is_lazy(tensor) or tensor.is_meta)
            if not is_lazy(tensor):
                stored = Stored(tensor.shape, tensor)
                stored.name = prefix + name
                if is_parameter or name in STATISTICS:
                    stored.held(stored.name, is_parameter, is_parameter and tensor.requires_grad)
                known[id(tensor)] = tensor, stored

    def run(self) -> None:
        t, self.frame = self.t, sys._getframe()
        names = required_names(self.root.forward) or ["x"]
        inputs = self.functions.theirs(tuple(t.inputs(names)))
        try:
            with self._on_loan(), self.functions:
                result = self.root(*inputs)
        except (Exception, SystemExit) as error:
            failure = self.places.failure("`forward`", error, t.network.file)
            raise self.functions.stopped or failure from None
        finally:
            self.frame = None
        if self.functions.stopped:
            raise self.functions.stopped
        fields = vars(result) if hasattr(result, "__dataclass_fields__") else result
        t.finish(self.functions.ours(list(flattened(fields))), None)
        record_unused(t, self, self.root)
        if self.has_values:
            t.network.stored_weights = partial(_stored_weights, t)

    @contextmanager
    def _on_loan(self) -> Iterator[None]:
        """Each module works on a copy of its attributes, in evaluation mode, and reports its calls."""
        originals = [(module, vars(module)) for module in self.modules.values()]
        try:
            for path, module in self.modules.items():
                own = {
                    k: v.copy() if isinstance(v, list | dict | set) else v
                    for k, v in vars(module).items()
                }
                own |= {
                    "training": False,
                    "forward": partial(self._call, module, path, module.forward),
                }
                if hasattr(type(module), "cls_to_become") and type(module) in _ROWS:
                    own["_forward_pre_hooks"] = {}  # a lazy layer's hook would fill it in
                object.__setattr__(module, "__dict__", own)
            with (
                torch.no_grad(),
                redirect_stdout(io.StringIO()),
                warnings.catch_warnings(action="ignore"),
            ):
                yield
        finally:
            for module, attributes in originals:
                object.__setattr__(module, "__dict__", attributes)
            for undo in reversed(self.functions.undo):
                undo()

    def _call(
        self, module: nn.Module, path: str, forward: Any, /, *args: Any, **kwargs: Any
    ) -> Any:
        self.called.add(id(module))
        if type(module) is nn.Identity or not self.functions.traced((args, kwargs)):
            return forward(*args, **kwargs)
        is_plain = len(args) == 1 and not kwargs and isinstance(args[0], torch.Tensor)
        if (
            is_plain
            and getattr(forward, "__self__", None) is module
            and (layer := self._layer(module))
        ):
            return self.functions.guarded(lambda: self._add(layer, module, path, args[0]))
        if module is self.root:
            return forward(*args, **kwargs)
        span = self.places.running(self.frame)
        with self.t.inside(type(module).__name__, path, span, not module._modules):
            return forward(*args, **kwargs)

    def _layer(self, module: nn.Module) -> Layer | None:
        """The layer for one of torch.nn's own classes. Any other module is traced into."""
        name = _ROWS.get(type(module))
        if name is None:
            return None
        spelling = CLASSES[name]
        keys = [key for key in spelling.positional.split() if key != "init"]
        settings = {
            key: self.functions.ours(getattr(module, key, None)) for key in keys if key != "bias"
        }
        if "bias" in keys or getattr(module, "affine", False):
            settings["bias"] = getattr(module, "bias", None) is not None
        if not is_trained(self._weights(module).values()):
            settings["trainable"] = False
        key = f"{name}{settings}"
        if key not in self.layers:
            try:
                self.layers[key] = layer_for(spelling, (), settings, Place())[0]
            except SpecError:  # its `forward` may still be made of operations that we know
                self.layers[key] = None
        return self.layers[key]

    def _weights(self, module: nn.Module) -> dict[str, Stored]:
        held = vars(module) | module._parameters | module._buffers
        found = {name: held.get(name) for name in _ARRAYS}
        return {
            k: self.functions.ours(v)
            for k, v in found.items()
            if isinstance(v, torch.Tensor) and not is_lazy(v)
        }

    def _add(self, layer: Layer, module: nn.Module, path: str, stand_in: torch.Tensor) -> Any:
        t, weights = self.t, self._weights(module)
        t.place, t.operation = Place(self.places.running(self.frame), {}, id(module)), layer.kind
        is_lazy_layer = bool(module._parameters) and not weights
        how = {"weights": weights, "label": path, "identity": id(module) if is_lazy_layer else None}
        x = self.functions.ours(stand_in)
        return apply_layer(t, layer, x, getattr(module, "inplace", False), spans={}, **how)

    def parts(self, module: nn.Module) -> Mapping[str, Any]:
        known, held = self.functions.known, module._parameters | module._buffers
        arrays = {
            name: known[id(tensor)][1] for name, tensor in held.items() if id(tensor) in known
        }
        counted = {n: a for n, a in arrays.items() if isinstance(a, Stored) and a.sources}
        return counted | {name: m for name, m in module._modules.items() if m is not None}

    def forgotten(self, module: nn.Module, name: str) -> Span | None:
        start = getattr(inspect.unwrap(type(module).__init__), "__code__", None)
        code = start and self.places.own_code(start.co_filename)
        try:
            return (
                code.forgotten([cls.__name__ for cls in type(module).__mro__], name)
                if code
                else None
            )
        except SpecError:  # a notebook's cell need not be plain Python
            return None


def _stored_weights(t: Translator) -> dict[str, Any]:
    found = {}
    for index, arrays in t.arrays.items():
        node = t.network.nodes[index]
        for weight in () if node.shares else node.result.weights:
            data = arrays[weight.name].data.detach().to("cpu", torch.float32, copy=True)
            found[f"{node.name}.{weight.name}"] = data.reshape(weight.shape).numpy()
    return found
