"""Any PyTorch module, by running its `forward` on tensors that hold no values."""

from collections.abc import Callable

from cnncalc.diagnostics import SpecError
from cnncalc.frameworks.repeating import repeating
from cnncalc.network import Builder

Reader = Callable[[Builder], None]


def module_reader(module: object, name: str | None = None, file: str | None = None) -> Reader:
    """The reader of a torch.nn.Module. The module is left as it was."""
    # By name, so that something else is refused without the wait for PyTorch.
    if not any(cls.__module__ == "torch.nn.modules.module" for cls in type(module).__mro__):
        message = f"cannot read an object of type `{type(module).__name__}`"
        advice = "give a path, a bundled name or an instance of torch.nn.Module"
        raise SpecError(message, advice=advice, file=file)
    from cnncalc.frameworks.torch_modules.tracer import module_tracer

    return repeating(module_tracer(module, name or type(module).__name__, file))


def named_reader(module_or_file: str, name: str) -> Reader:
    """The reader of `file.py:Name` or `package.module:name`. This runs the user's code."""
    from cnncalc.frameworks.torch_modules.loading import load_named

    return module_reader(load_named(module_or_file, name), name, module_or_file)
