"""PyTorch and Keras models in a Python file, which is read but never run.

The reader goes through the file as Python would, with stand-ins for the frameworks. Whatever it
cannot work out becomes an Unknown, and is refused only if the model depends on it.
"""

from collections.abc import Callable
from typing import Any

from cnncalc import limits
from cnncalc.diagnostics import Source, SpecError, too_large
from cnncalc.frameworks.python_code import Code
from cnncalc.frameworks.python_source.choice import described, the_model
from cnncalc.frameworks.python_source.keras_tensors import Misfitting, OtherInputs
from cnncalc.frameworks.python_source.libraries import suggestion
from cnncalc.frameworks.python_source.reading import FAILURES, Reading
from cnncalc.frameworks.python_source.statements import run
from cnncalc.frameworks.python_source.values import Scope
from cnncalc.frameworks.repeating import repeating
from cnncalc.network import Builder


def source_reader(source: Source) -> Callable[[Builder], None]:
    """A file with no model is refused under the rule `no-model`, and under no other."""
    if len(source.text) > limits.PYTHON_CHARACTERS:
        error = too_large("this Python file has too many characters", limits.PYTHON_CHARACTERS)
        error.diagnostic = error.diagnostic._replace(file=source.name)
        raise error
    code = Code(source)
    memo: dict[Any, Any] = {}

    def read(builder: Builder) -> None:
        r = Reading(code, builder.network.changes, memo)
        try:
            try:
                _read(r, builder)
            except OtherInputs as other:
                r = Reading(code, r.changes, memo)
                r.input_shapes = other.shapes
                _read(r, builder)
        except RecursionError:
            raise SpecError("the code nests too deeply", r.span(), rule="too-large") from None

    return repeating(read)


def _read(r: Reading, builder: Builder) -> None:
    scope = Scope()
    run(r, r.code.tree.body, scope)
    model, others = the_model(r, scope)
    builder.network.reads_sizes = bool(r.sketch)
    if others:
        builder.note(
            f"This is the model that the file builds. It also defines {described(others)}."
        )
    try:
        r.check(model).add_to(r, builder)
    except Misfitting as error:
        error.show(r, builder)
    except FAILURES as failure:
        error = r.explained(failure)
        found = error.diagnostic
        if found.rule == "unsupported" and not found.advice:
            error.diagnostic = found._replace(advice=suggestion(error) or model.way_out(r))
        raise error from None
