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
                r.symbols.shapes = other.shapes
                _read(r, builder)
        except RecursionError:
            raise SpecError("the code nests too deeply", r.span(), rule="too-large") from None

    return repeating(read)


def _read(r: Reading, builder: Builder) -> None:
    scope = Scope()
    run(r, r.code.tree.body, scope)
    model, others = the_model(r, scope)
    r.at = model.node
    try:
        if r.doom:
            raise r.doom
        r.check(model).add_to(r, builder)
    except Misfitting as misfitting:
        misfitting.show(r, builder)
    except FAILURES as failure:
        error = r.explained(failure)
        found = error.diagnostic
        if found.rule == "unsupported":
            advice = (found.advice or suggestion(error), model.way_out(r))
            error.diagnostic = found._replace(
                advice="; or ".join(filter(None, advice)).replace("?; or", "? Or")
            )
        raise error from None
    finally:
        if others:
            builder.note(f"The file builds this model. It also defines {described(others)}.")
        if model in r.lent:
            call = f"The call on line {r.lent[model].line}, to code in another file,"
            builder.note(f"{call} is taken to leave the model as it is.")
