"""The summary, for programs: JSON and CSV."""

from collections.abc import Sequence
from typing import Any

from cnncalc.analysis.rows import Row, rows_of
from cnncalc.diagnostics import Diagnostic
from cnncalc.geometry import Field
from cnncalc.network import Network
from cnncalc.render.columns import FIGURES
from cnncalc.render.table import csv_text

_CSV_COLUMNS = (
    "layer",
    "kind",
    "shape",
    "params",
    "trainable",
    "macs",
    "receptive_field",
    "jump",
    "inputs",
)


def summary_dict(
    network: Network, diagnostics: Sequence[Diagnostic], depth: int | None = None
) -> dict[str, Any]:
    last = network.last_placed
    field = network.fields[last.index] if last else None
    return {
        "name": network.name,
        "framework": network.framework.name,
        "inputs": [{"name": node.name, "shape": list(node.shape)} for node in network.inputs],
        "outputs": [] if network.fault else [node.name for node in network.outputs],
        "layers": [_row_dict(row) for row in _layer_rows(network, depth)],
        "totals": {
            **network.counts._asdict(),
            "macs": network.macs,
            "flops": 2 * network.macs,
            "activations": network.activations,
            "receptive_field": _field_dict(field)["receptive_field"],
        },
        "notes": list(network.notes),
        "diagnostics": [found.to_dict() for found in diagnostics],
    }


def summary_csv(network: Network, columns: Sequence[str] | None, depth: int | None) -> str:
    names = columns or _CSV_COLUMNS
    rows = [[FIGURES[name].raw(row) for name in names] for row in _layer_rows(network, depth)]
    return csv_text([["name", *names[1:]], *rows])


def _layer_rows(network: Network, depth: int | None) -> list[Row]:
    return [row for row in rows_of(network, depth) if row.kind != "input"]


def _row_dict(row: Row) -> dict[str, Any]:
    node, is_block = row.node, row.kind == "block"
    return {
        "name": row.name,
        "kind": row.kind,
        "type": row.title,
        "inputs": list(row.inputs),
        "shape": list(node.shape),
        **row.counts._asdict(),
        "macs": row.macs,
        **_field_dict(row.field),
        "activation": None if is_block else node.activation and node.activation.kind,
        "shares": None if is_block else node.shares and node.shares.name,
    }


def _field_dict(field: Field | None) -> dict[str, Any]:
    axes = field.spatial if field else []
    return {
        "receptive_field": [axis.size for axis in axes] or None,
        "jump": [axis.jump for axis in axes] or None,
        "centre": [axis.centre for axis in axes] or None,
        "whole_input": bool(field and field.whole_input),
    }
