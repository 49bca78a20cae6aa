"""What the layers and models of both frameworks have in common."""

import ast
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Any

from cnncalc.diagnostics import Span, SpecError
from cnncalc.frameworks.names import is_ignored
from cnncalc.frameworks.python_source.objects import Class, Object
from cnncalc.frameworks.python_source.reading import Reading
from cnncalc.frameworks.python_source.unknown import is_data
from cnncalc.frameworks.python_source.values import REST, Keywords
from cnncalc.layers import Shape
from cnncalc.network import Builder


class Model(Object):
    """A layer, a block or a whole model. Any that is part of no other may be the file's model."""

    is_layer = True
    is_compiled = False
    variable = ""  # the name under which `file.py:name` would find it
    example: tuple[Shape, Span] | None = None  # an input that the script gives it

    def __init__(self, r: Reading, cls: Class | None, base: str) -> None:
        super().__init__(r, cls, base)
        self.is_part = bool(r.constructing)
        self.name = self.title
        self.settings: Keywords = {}
        r.models.append(self)
        r.spend(10)

    def add_to(self, r: Reading, builder: Builder) -> None:
        raise r.refusal("{} is not a whole model")

    def way_out(self, r: Reading) -> str:
        """What to run instead, where this reader gives up."""
        name = self.variable or self.title
        if not (self.variable or self.cls):
            return f"to run it with PyTorch, name it: `{r.code.source.name}:NAME`"
        return f"to run it with PyTorch, give `{r.code.source.name}:{name}`"

    def held(self) -> Iterable[Any]:
        return (*super().held(), self.settings)


def settings_for(r: Reading, args: Sequence[Any], kwargs: Keywords) -> tuple[list[Any], Keywords]:
    """A layer's arguments, less those that change no figure. The rest must be known."""
    r.known(kwargs.get(REST))
    kept = {key: v for key, v in kwargs.items() if key == "inplace" or not is_ignored(key)}
    given: list[tuple[int | str, Any]] = [*enumerate(args), *kept.items()]
    for key, value in given:
        try:
            r.known(value)
        except SpecError as error:
            raise (r.unsure(written_at(r.at, key), error) if is_data([value]) else error) from None
    return list(args), kept


def written_at(call: Any, key: int | str, with_key: bool = False) -> Any:
    """Where an argument is written, or else the whole call."""
    if isinstance(call, ast.Call):
        written: dict[Any, Any] = {k.arg: k if with_key else k.value for k in call.keywords}
        plain = takewhile(lambda arg: not isinstance(arg, ast.Starred), call.args)
        return (written | dict(enumerate(plain))).get(key, call)
    return call
