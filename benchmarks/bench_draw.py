"""`draw` as a whole process and in Python, beside torchview, which needs Graphviz's `dot`."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import cnncalc
from benchmarks.bench_summary import specs_by_size
from benchmarks.timing import CNNCALC, Result, process, python, race

# torchview gets its model on the meta device, where it need not compute anything.
MODEL = """
import torch, torchview
from torch import nn
{imports}
with torch.device("meta"):
    model = {model}
def draw():
    graph = torchview.draw_graph(model, input_size={shape}, device="meta")
    return graph.visual_graph.pipe(format="svg")
"""


def resnet(blocks: list[int]) -> str:
    imports = "from torchvision.models.resnet import Bottleneck, ResNet"
    model = f"ResNet(Bottleneck, {blocks})"
    return MODEL.format(imports=imports, model=model, shape=(1, 3, 224, 224))


def cases() -> list[tuple[str, str, int]]:
    """A spec, the same network for torchview, and the rounds that there is time for."""
    mnist, resnet152, tenfold = specs_by_size()
    small = "nn.Sequential(nn.Conv2d(1, 32, 3), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(5408, 10))"
    return [
        (mnist, MODEL.format(imports="", model=small, shape=(1, 1, 28, 28)), 3),
        (resnet152, resnet([3, 8, 36, 3]), 3),
        (tenfold, resnet([30, 80, 360, 30]), 1),
    ]


def run() -> Iterator[Result]:
    for spec, code, rounds in cases():
        network, peer = cnncalc.loads(spec), {}
        exec(code, peer)
        assert network.counts.params == sum(p.numel() for p in peer["model"].parameters())
        size = f"{len(network.layers):,} layers"
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "net.yaml").write_text(spec, encoding="utf-8")
            draw = [*CNNCALC, "draw", f"{folder}/net.yaml", "-o"]
            svg, html, theirs = race(
                process([*draw, f"{folder}/net.svg"]),
                process([*draw, f"{folder}/net.html"]),
                process(python(code + "draw()")),
                rounds=rounds,
            )
        yield Result(f"`draw -o net.svg`, {size}", svg, "torchview", theirs, 2)
        yield Result(f"`draw -o net.html`, {size}", html, "torchview", theirs, 2)
        # torchview does not fold repeats, so here every layer is drawn too.
        ours, opened, theirs = race(
            lambda spec=spec: cnncalc.loads(spec).to_svg(),
            lambda spec=spec: cnncalc.loads(spec).to_svg(depth=9),
            peer["draw"],
            rounds=rounds,
        )
        yield Result(f"`cnncalc.loads(spec).to_svg()`, {size}", ours, "torchview", theirs, 2)
        yield Result(f"the same with every block opened, {size}", opened, "torchview", theirs, 2)
