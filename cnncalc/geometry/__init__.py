"""The arithmetic of sizes and receptive fields, one axis at a time."""

from cnncalc.geometry.field import AxisField, Field, FieldTooIntricate
from cnncalc.geometry.windows import AxisMap, Bins, Resample, Transposed, Window, extent

__all__ = [
    "AxisField",
    "AxisMap",
    "Bins",
    "Field",
    "FieldTooIntricate",
    "Resample",
    "Transposed",
    "Window",
    "extent",
]
