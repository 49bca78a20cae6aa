"""Running a module without leaving a mark on it."""

import io
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from functools import partial
from typing import Any

import torch
from torch import nn
from torch.nn.modules.lazy import LazyModuleMixin

_CONTAINERS = (list, dict, set)


@contextmanager
def on_loan(modules: Mapping[str, nn.Module], call: Callable[..., Any]) -> Iterator[None]:
    """Each module works on a copy of its attributes, in evaluation mode.

    In place of its `forward` it runs `call(module, path, forward, …)`.
    """
    originals = [(module, vars(module)) for module in modules.values()]
    try:
        for path, module in modules.items():
            copy = _attributes(module)
            copy["forward"] = partial(call, module, path, module.forward)
            object.__setattr__(module, "__dict__", copy)
        with (
            torch.no_grad(),
            torch.random.fork_rng(devices=[]),
            redirect_stdout(io.StringIO()),
            warnings.catch_warnings(action="ignore"),
        ):
            yield
    finally:
        for module, attributes in originals:
            object.__setattr__(module, "__dict__", attributes)


def _attributes(module: nn.Module) -> dict[str, Any]:
    copy = {k: v.copy() if isinstance(v, _CONTAINERS) else v for k, v in vars(module).items()}
    copy["training"] = False
    copy.pop("_compiled_call_impl", None)  # set by Module.compile()
    if isinstance(module, nn.DataParallel):
        copy["device_ids"] = []
    if isinstance(module, LazyModuleMixin):
        copy["_forward_pre_hooks"] = {}  # its hook would fill in the weights
    return copy
