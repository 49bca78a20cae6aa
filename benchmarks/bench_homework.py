"""`check`, `sizes`, `explain` and `solve`. No other tool does these jobs, so the yardstick is
torchinfo's summary of a four-layer network, or for a class's sheets, one sheet."""

import random
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cnncalc
from benchmarks.bench_summary import TORCHINFO_SMALL, specs_by_size
from benchmarks.timing import CNNCALC, Result, process, python, race

SHEETS = 300


def run() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as name:
        for network in ("lenet5", "vgg16", "resnet50"):
            yield marking(network, Path(name) / network)
        yield from beside_torchinfo(Path(name))


def marking(network: str, folder: Path) -> Result:
    """Every sheet differs: about one answer in six is a little off, and the total is wrong."""
    key = subprocess.check_output([*CNNCALC, "check", network, "--key"], stderr=subprocess.DEVNULL)
    header, *rows = key.decode().splitlines()
    rng = random.Random(0)

    def off(number: str) -> str:
        return str(int(number) + rng.randint(1, 20)) if number and rng.random() < 1 / 6 else number

    folder.mkdir()
    for student in range(SHEETS):
        lines = [header, f"total,,{student}"]
        for name, shape, params in (row.split(",") for row in rows[:-1]):
            first, times, rest = shape.partition("x")
            lines.append(f"{name},{off(first)}{times}{rest},{off(params)}")
        (folder / f"{student}.csv").write_text("\n".join(lines), encoding="utf-8")
    check = [*CNNCALC, "check", network, "--format", "csv"]
    many, one = race(process([*check, str(folder)], 1), process([*check, f"{folder}/0.csv"], 1))
    task = f"`check {network}`, {SHEETS} sheets of {len(rows)} rows"
    return Result(task, many, "one sheet", one, 1 / 10, f"{many / one:.1f} times one")


def beside_torchinfo(folder: Path) -> Iterator[Result]:
    commands = {"`sizes inception_v4 --up-to 1024`": ["sizes", "inception_v4", "--up-to", "1024"]}
    for spec in specs_by_size():
        network = cnncalc.loads(spec)
        size = f"{len(network.layers):,} layers"
        known, asked = folder / f"{size}.yaml", folder / f"{size} asked.yaml"
        known.write_text(spec, encoding="utf-8")
        # One more layer at the very end, so that every trial must run the whole network.
        params = network.counts.params + (network.outputs[0].shape[-1] + 1) * 777
        asked.write_text(f"{spec}  - dense ?\n  - expect params={params}\n", encoding="utf-8")
        commands[f"`explain`, {size}"] = ["explain", str(known)]
        commands[f"`sizes`, {size}"] = ["sizes", str(known)]
        commands[f"`solve` for the last layer's units, {size}"] = ["solve", str(asked)]
    tasks = [process([*CNNCALC, *command]) for command in commands.values()]
    torchinfo, *times = race(process(python(TORCHINFO_SMALL)), *tasks, rounds=3)
    for task, ours in zip(commands, times):
        yield Result(task, ours, "torchinfo on four layers", torchinfo, 2)
