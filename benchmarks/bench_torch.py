"""Reading PyTorch modules beside torchinfo: as whole processes, and in Python."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import cnncalc
from benchmarks.timing import CNNCALC, Result, process, python, race

SMALL = """
from torch import nn
model = nn.Sequential(nn.Conv2d(1, 32, 3), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(5408, 10))
"""


def run() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as name:
        yield from whole_processes(Path(name))
    yield from in_python()


def whole_processes(folder: Path) -> Iterator[Result]:
    """Both tools wait for PyTorch's import and the model's constructor."""
    (folder / "small.py").write_text(SMALL, encoding="utf-8")
    resnet = "import torchvision; model = torchvision.models.resnet152()"
    for name, source, making, shape in [
        ("small.py:model", f"{folder}/small.py:model", SMALL, (1, 28, 28)),
        ("torchvision.models:resnet152", "torchvision.models:resnet152", resnet, (3, 224, 224)),
    ]:
        ours, theirs, bare = race(
            process([*CNNCALC, "summary", source, "--input", "x".join(map(str, shape))]),
            process(python(f"{making}\nimport torchinfo; torchinfo.summary(model, {(1, *shape)})")),
            process(python(making)),
            rounds=3,
        )
        note = f"a script that only makes the model takes {bare:.2f} s"
        yield Result(f"`summary {name}`", ours, "torchinfo", theirs, 1, note)


def in_python() -> Iterator[Result]:
    """From a module to its table. The deepest is on the meta device, where neither computes."""
    import torch
    import torchinfo
    from torchvision import models
    from torchvision.models.resnet import Bottleneck, ResNet

    torch.set_num_threads(1)  # cnncalc uses one, and idle workers would spin during its turn
    small: dict[str, torch.nn.Module] = {}
    exec(SMALL, small)
    with torch.device("meta"):
        deepest = ResNet(Bottleneck, [30, 80, 360, 30])
    for name, model, shape in [
        ("a small chain", small["model"], (1, 28, 28)),
        ("ConvNeXt-T", models.convnext_tiny(), (3, 224, 224)),
        ("ResNet-152", models.resnet152(), (3, 224, 224)),
        ("ResNet-1502", deepest, (3, 224, 224)),
    ]:
        x = torch.zeros(1, *shape, device=next(model.parameters()).device)
        ours, theirs = race(
            lambda model=model, shape=shape: str(cnncalc.load(model, input=shape)),
            lambda model=model, x=x: str(torchinfo.summary(model, input_data=x, verbose=0)),
            rounds=200 if model is small["model"] else 5,
        )
        yield Result(f"`str(cnncalc.load(module))`, {name}", ours, "torchinfo", theirs, 2)
