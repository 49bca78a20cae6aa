"""`lint` as a whole process, beside one torchinfo run on a model of one layer."""

import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench_summary import long_specs
from benchmarks.timing import CNNCALC, Result, process, python, race

PEER = "torchinfo on one layer"
TORCHINFO = "import torch, torchinfo; torchinfo.summary(torch.nn.Conv2d(3, 8, 3), (1, 3, 32, 32))"


def random_spec(chance: random.Random) -> tuple[str, list[str]]:
    """An input and 20 layers. About one in ten has a mistake to report."""
    size, steps = 8 * chance.randint(4, 40), []
    for stage in range(5):
        filters, kernel = chance.randint(8, 64 << stage), chance.choice([1, 3, 5, 7])
        bias = "true" if chance.random() < 0.02 else "false"
        steps += [f"conv {filters} {kernel} pad=same bias={bias}", "batchnorm"]
        steps += [chance.choice(["relu", "silu", "gelu"]), *["maxpool 2"] * (stage in (0, 2))]
    head = ["globalavgpool", f"dropout 0.{chance.randint(1, 5)}"]
    return f"{size}x{size}x3", [*steps, *head, f"dense {chance.randint(2, 1000)} softmax"]


def write_specs(folder: Path, count: int, ending: str) -> Path:
    folder.mkdir()
    chance = random.Random(0)
    for number in range(count):
        shape, steps = random_spec(chance)
        start, between = ("\nlayers:", "\n  - ") if ending == "yaml" else ("", "\n")
        text = between.join([f"input: {shape}{start}", *steps])
        (folder / f"{number}.{ending}").write_text(text, encoding="utf-8")
    return folder


def run() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        text, yaml = (write_specs(folder / ending, 1000, ending) for ending in ("cnn", "yaml"))
        (folder / "long.cnn").write_text(long_specs(10_000)["written.cnn"], encoding="utf-8")
        tasks = {
            "1,000 text specs of 20 layers": [text],
            "1,000 YAML specs of 20 layers": [yaml],
            "`resnet152`, with all rules": ["resnet152", "--select", "all"],
            "one spec of 10,000 layers": [folder / "long.cnn"],
        }
        ours = [process([*CNNCALC, "lint", *map(str, words)]) for words in tasks.values()]
        *times, theirs = race(*ours, process(python(TORCHINFO)), rounds=5)
    for task, taken in zip(tasks, times):
        yield Result(f"`lint` of {task}", taken, PEER, theirs, 1 if "1,000" in task else None)
