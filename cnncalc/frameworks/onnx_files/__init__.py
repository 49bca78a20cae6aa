"""Reading ONNX files. Importing a module of rules registers them for the table's rows."""

from collections.abc import Callable

from cnncalc.frameworks.onnx_files import arithmetic, moves, weighted, windows
from cnncalc.frameworks.onnx_files.reader import OnnxReader
from cnncalc.network import Builder

__all__ = ["arithmetic", "moves", "onnx_reader", "weighted", "windows"]


def onnx_reader(path: str) -> Callable[[Builder], None]:
    return OnnxReader(path)
