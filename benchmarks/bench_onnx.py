"""ONNX files beside onnx-tool, as whole processes and from Python."""

import contextlib
import io
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cnncalc
from benchmarks.timing import CNNCALC, Result, process, python, race

EXPORT = """
import torch, torchvision
model, x = torchvision.models.resnet50().eval(), torch.zeros(1, 3, 224, 224)
torch.onnx.export(model, (x,), {path!r}, dynamo={dynamo})
"""


def run() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as name:
        for title, path in files(Path(name)):
            yield from beside_onnx_tool(title, path)


def files(folder: Path) -> Iterator[tuple[str, str]]:
    for exporter in ("TorchScript", "dynamo"):
        path = str(folder / f"{exporter}.onnx")
        process(python(EXPORT.format(path=path, dynamo=exporter == "dynamo")))()
        yield f"ResNet-50 from {exporter}", path
    # ResNet-152 has 360 nodes.
    for blocks in (2, 120, 1200):
        yield f"{3 * blocks:,} nodes", residual_chain(blocks, str(folder / f"{blocks}.onnx"))


def residual_chain(blocks: int, path: str) -> str:
    import numpy as np
    import onnx

    body = " ".join(
        f"[conv{n}] c{n} = Conv<pads=[1,1,1,1]>(x{n}, w{n}) [relu{n}] r{n} = Relu(c{n}) "
        f"[add{n}] x{n + 1} = Add(r{n}, x{n})"
        for n in range(blocks)
    )
    tensor, head = "float[1,64,56,56]", '<ir_version: 10, opset_import: ["": 18]>'
    model = onnx.parser.parse_model(f"{head} net ({tensor} x0) => ({tensor} x{blocks}) {{{body}}}")
    kernel = np.ones((64, 64, 3, 3), np.float32)
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(kernel, f"w{n}") for n in range(blocks)
    )
    onnx.save(model, path)
    return path


def beside_onnx_tool(title: str, path: str) -> Iterator[Result]:
    import onnx_tool

    def profile() -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            onnx_tool.model_profile(path)

    ours, theirs = race(
        process([*CNNCALC, "summary", path]),
        process(python(f"import onnx_tool; onnx_tool.model_profile({path!r})")),
        rounds=5,
    )
    yield Result(f"`summary`, {title}", ours, "onnx-tool", theirs, 2)
    ours, theirs = race(lambda: str(cnncalc.load(path)), profile, rounds=5)
    yield Result(f"`str(cnncalc.load(path))`, {title}", ours, "onnx-tool", theirs, 2)
