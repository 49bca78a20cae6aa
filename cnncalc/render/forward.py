"""The report of a forward pass: for people, and as JSON and CSV."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from cnncalc.network.inputs import describe_input
from cnncalc.render.table import Column, Table, csv_text, markdown_text
from cnncalc.render.text import Line, paragraph
from cnncalc.runtime.paper import nested, number
from cnncalc.wording import plural, times

if TYPE_CHECKING:
    from cnncalc.runtime.figures import Figures
    from cnncalc.runtime.kernels.arrays import Array
    from cnncalc.runtime.report import Report

Facts = list[tuple[str, str]]  # each a heading and its text

MOST_SHOWN = 64  # values of an output that is printed whole
_STATISTICS = ("mean", "std", "min", "max")
_COLUMNS = [
    Column("Layer"),
    Column("Output", style="cyan"),
    *[Column(name.title(), right=True, style="green") for name in _STATISTICS],
    Column("Zeros", right=True),
    Column("ms", right=True, style="dim"),
]


def short(value: float) -> str:
    """A number in about five characters."""
    size = abs(value)
    if size == 0 or not math.isfinite(size):
        return f"{value + 0.0:g}"
    if not 0.001 <= size < 99_999:
        mantissa, exponent = f"{value:.0e}".split("e")
        return f"{mantissa}e{int(exponent)}"
    return f"{value:.{sum([size < 99.95, size < 9.995, size < 0.0995])}f}"


def table_of(report: Report, width: int) -> Table:
    """Shapes stand with their batch axis, as in the summary, where there is room for that."""
    for with_batch in True, False:
        table = Table(_COLUMNS, [_row(row, report.batch * with_batch) for row in report.figures])
        if table.fits(width):
            break
    return table


def _row(row: Figures, batch: int) -> list[str]:
    shape = str((batch, *row.shape)) if batch else times(row.shape)
    time = f"{row.seconds * 1000:.{sum([row.seconds < 0.1, row.seconds < 0.01])}f}"
    statistics = [short(getattr(row, name)) for name in _STATISTICS]
    mark = "" if row.as_inferred else " !"
    return [
        row.node.name,
        shape + mark,
        *statistics,
        f"{row.zeros:.0%}",
        time if row.seconds else "-",
    ]


def heading(report: Report) -> Facts:
    network = report.network
    facts = [("Model", f'"{network.name}"')]
    for node in network.inputs:
        shape = describe_input(node.shape, network.framework)
        name = "Input" if len(network.inputs) == 1 else f"Input {node.name}"
        facts.append((name, f"{shape}, {plural(report.batch, 'sample')}"))
    return facts + origins(report) + [("Note", note) for note in network.notes]


def origins(report: Report) -> Facts:
    """Where the data and the weights came from."""
    inputs = report.network.inputs
    names = ["Data"] if len(inputs) == 1 else [f"Data {node.name}" for node in inputs]
    return [*zip(names, report.data), *[("Weights", report.weights)] * bool(report.weights)]


def totals(report: Report) -> Facts:
    facts = [
        (
            "Wrong shape",
            f"{row.node.name} gave {times(row.shape)}, but {times(row.node.shape)} was inferred",
        )
        for row in report.surprises
    ] or [("Shapes", "every output has the shape that was inferred")]
    if first := next((row for row in report.figures if not row.is_finite), None):
        facts.append(("Not finite", f"{first.node.name} is the first to hold inf or NaN"))
    facts.append(
        ("Time", f"{sum([row.seconds for row in report.figures]) * 1000:,.1f} ms in the layers")
    )
    for name, values in report.outputs.items():
        facts += _output("Output" if len(report.outputs) == 1 else f"Output {name}", values)
    return facts


def _output(heading: str, values: Array) -> Facts:
    """The first sample, less its axes of size 1: whole if small, or a vector's top five."""
    heading += " of the first sample" * (len(values) > 1)
    sample = values[0].squeeze()
    if sample.size <= MOST_SHOWN:
        return [(heading, nested(sample))]
    if sample.ndim > 1:
        return []
    top = (-sample).argsort(kind="stable")[:5]
    return [(f"{heading}, largest", ", ".join(f"[{n}] {number(sample[n])}" for n in top))]


def fact_lines(facts: Facts, width: int, indent: str = "") -> list[Line]:
    return [line for name, text in facts for line in paragraph(f"{indent}{name}: ", text, width)]


def result_lines(report: Report, width: int) -> list[Line]:
    return table_of(report, width).lines(width) + fact_lines(totals(report), width, " ")


def report_markdown(report: Report) -> str:
    def bullets(facts: Facts) -> str:
        return "".join(
            f"- **{markdown_text(name)}:** {markdown_text(text)}\n" for name, text in facts
        )

    return "\n".join(
        [bullets(heading(report)), table_of(report, 1000).markdown(), bullets(totals(report))]
    )


def report_dict(report: Report) -> dict[str, Any]:
    network, rows = report.network, list(map(_row_dict, report.figures))
    count = len(network.inputs)
    return {
        "name": network.name,
        "framework": network.framework.name,
        "batch": report.batch,
        "weights": report.weights or None,
        "inputs": [row | {"data": origin} for row, origin in zip(rows, report.data)],
        "layers": rows[count:],
        "outputs": list(report.outputs),
        "notes": list(network.notes),
        "shapes_match": not report.surprises,
    }


def _row_dict(row: Figures) -> dict[str, Any]:
    statistics = {name: getattr(row, name) for name in _STATISTICS}
    return {
        "name": row.node.name,
        "kind": row.node.layer.kind,
        "shape": list(row.shape),
        "inferred": list(row.node.shape),
        **{name: value if math.isfinite(value) else None for name, value in statistics.items()},
        "zeros": row.zeros,
        "seconds": row.seconds,
    }


def report_csv(report: Report) -> str:
    rows = list(map(_row_dict, report.figures))
    cells = [
        ["x".join(map(str, v)) if isinstance(v, list) else v for v in row.values()] for row in rows
    ]
    return csv_text([list(rows[0]), *cells])
