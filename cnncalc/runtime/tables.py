"""Numbers from text: a typed matrix, or a table as a spreadsheet saves it."""

import csv
import re
from itertools import dropwhile
from typing import NamedTuple

import numpy as np

from cnncalc.diagnostics import Source, Span, SpecError
from cnncalc.runtime.kernels.arrays import Array
from cnncalc.wording import plural, quoted

_NUMBER = re.compile(r"[-+−]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")


class Row(NamedTuple):
    cells: list[str]
    span: Span


def typed_planes(source: Source) -> Array:
    """`1 2; 3 4 | 5 6; 7 8` as (channels, rows, columns). `[[1, 2], [3, 4]]` is one channel."""
    planes: list[list[Row]] = [[]]
    for part in re.finditer(r"[^;|\[\]\n]+|\|", source.text):
        if part[0] == "|":
            planes.append([])
        elif cells := part[0].replace(",", " ").split():
            planes[-1].append(Row(cells, Span(source, *part.span())))
    rows = _matrix([row for plane in planes for row in plane], source)
    if len(set(map(len, planes))) > 1:
        raise _refusal("every channel must have as many rows", Span(source, 0, len(source.text)))
    return rows.reshape(len(planes), -1, rows.shape[-1])


def table(source: Source) -> tuple[Array, int]:
    """A CSV file's numbers, and how many rows of headings stood above them."""
    lines = [line for line in re.finditer(r".+", source.text) if line[0].strip(' \t,;"')]
    separator = next((mark for mark in "\t;," if lines and mark in lines[-1][0].strip()), " ")
    rows = [Row(_cells(line[0], separator), Span(source, *line.span())) for line in lines]
    width = len(rows[-1].cells) if rows else 0
    body = list(dropwhile(lambda row: _is_heading(row, width), rows))
    headings = rows[: len(rows) - len(body)]
    if headings and len(headings[-1].cells) == width > 1 and not headings[-1].cells[0]:
        body = [row._replace(cells=row.cells[1:]) for row in body]  # pandas's row labels
    if body and not any(row.cells[0] for row in body):  # the table starts in a later column
        first = min(next(n for n, cell in enumerate(row.cells) if cell) for row in body)
        body = [row._replace(cells=row.cells[first:]) for row in body]
    return _matrix(body, source), len(headings)


def _cells(line: str, separator: str) -> list[str]:
    try:
        cells = line.split() if separator == " " else next(csv.reader([line], delimiter=separator))
    except csv.Error:  # a cell of absurd length
        cells = [line]
    cells = [cell.strip().strip('"') for cell in cells]
    while len(cells) > 1 and not cells[-1]:
        cells.pop()
    # Where commas do not separate the cells, a comma is the decimal mark.
    return cells if separator == "," else [cell.replace(",", ".") for cell in cells]


def _is_heading(row: Row, width: int) -> bool:
    """A row with no number, or one above row labels. A typo among numbers makes no heading."""
    is_corner = len(row.cells) == width and not row.cells[0] and all(row.cells[1:2])
    return is_corner or not any(map(_NUMBER.fullmatch, row.cells))


def _matrix(rows: list[Row], source: Source) -> Array:
    if not rows:
        raise SpecError("there are no numbers in the data", rule="bad-data", file=source.name)
    width = len(rows[0].cells)
    for cells, span in rows:
        for cell in cells:
            if not _NUMBER.fullmatch(cell):
                raise _refusal(f"{quoted(cell) if cell else 'an empty cell'} is not a number", span)
        if len(cells) != width:
            found = plural(len(cells), "number")
            raise _refusal(f"this row has {found}, but the first has {width}", span)
    values = np.array([[float(cell.replace("−", "-")) for cell in row.cells] for row in rows])
    with np.errstate(over="ignore"):
        return values.astype(np.float32)


def _refusal(message: str, span: Span) -> SpecError:
    return SpecError(message, span, rule="bad-data")
