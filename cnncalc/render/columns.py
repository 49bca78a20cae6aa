"""The columns that a summary can have."""

from collections.abc import Callable, Sequence
from math import prod
from typing import NamedTuple

from cnncalc.analysis.rows import Row
from cnncalc.diagnostics import SpecError
from cnncalc.render.table import Column
from cnncalc.wording import did_you_mean, listing, quoted, times


class Figure(NamedTuple):
    """One column: its look, its cell for people, and its cell for CSV."""

    column: Column
    shown: Callable[[Row], str]
    raw: Callable[[Row], object]


def _count(heading: str, value: Callable[[Row], int]) -> Figure:
    return Figure(Column(heading, right=True, style="green"), lambda row: f"{value(row):,}", value)


def _per_axis(heading: str, quantity: str) -> Figure:
    def sizes(row: Row) -> list[object]:
        axes = [getattr(axis, quantity) for axis in row.field.spatial] if row.field else []
        return [round(size, 3) for size in axes]

    def shown(row: Row) -> str:
        if row.field is None:
            return "?"
        mark = "*" if quantity == "size" and row.field.whole_input else ""
        return times(sizes(row)) + mark if row.field.axes else "-"

    return Figure(Column(heading, right=True), shown, lambda row: "x".join(map(str, sizes(row))))


FIGURES = {
    "layer": Figure(
        Column("Layer (type)", wraps=True),
        lambda row: f"{row.name} ({row.title})",
        lambda row: row.name,
    ),
    "kind": Figure(Column("Kind"), lambda row: row.kind, lambda row: row.kind),
    "shape": Figure(
        Column("Output Shape", style="cyan"),
        lambda row: f"(None, {', '.join(map(str, row.node.shape))})",
        lambda row: "x".join(map(str, row.node.shape)),
    ),
    "params": _count("Param #", lambda row: row.counts.params),
    "weights": _count("Weights", lambda row: row.counts.weights),
    "biases": _count("Biases", lambda row: row.counts.biases),
    "trainable": _count("Trainable", lambda row: row.counts.trainable),
    "macs": _count("MACs", lambda row: row.macs),
    "flops": _count("FLOPs", lambda row: 2 * row.macs),
    "activations": _count("Activations", lambda row: sum(prod(node.shape) for node in row.nodes)),
    "receptive_field": _per_axis("Field", "size"),
    "jump": _per_axis("Jump", "jump"),
    "centre": _per_axis("Centre", "centre"),
    "inputs": Figure(
        Column("Connected to", wraps=True),
        lambda row: ", ".join(row.inputs) or "-",
        lambda row: " ".join(row.inputs),
    ),
}
DEFAULT = ("layer", "shape", "params", "macs", "receptive_field")
_SYNONYMS = {
    **{"name": "layer", "type": "kind", "output": "shape", "output_shape": "shape"},
    **{"parameters": "params", "rf": "receptive_field", "field": "receptive_field"},
    **{"center": "centre", "connected": "inputs", "connected_to": "inputs"},
}


def choose_columns(text: str) -> Sequence[str]:
    """The columns in a list such as `shape,params`. With a leading + they join the usual ones."""
    chosen = list(DEFAULT if text.lstrip().startswith("+") else DEFAULT[:1])
    for word in text.lower().replace(",", " ").replace("+", " ").split():
        name = _SYNONYMS.get(word, word)
        if name not in FIGURES and name != "all":
            advice = did_you_mean(word, [*FIGURES, *_SYNONYMS]) or f"they are {listing(FIGURES)}"
            raise SpecError(f"there is no column {quoted(word)}", advice=advice)
        chosen += FIGURES if name == "all" else [name]
    return list(dict.fromkeys(chosen))
