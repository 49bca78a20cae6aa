"""`diff`, a diagnosis, `forward` by size, and the references. The yardstick is torchinfo's summary
of a four-layer network, as no other tool does most of these jobs."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import cnncalc
from benchmarks.bench_summary import TORCHINFO_SMALL, specs_by_size
from benchmarks.timing import CNNCALC, Result, process, python, race


def run() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as name:
        tasks = {f"`{word}`": process([*CNNCALC, word]) for word in ("layers", "rules", "schema")}
        for number, spec in enumerate(specs_by_size()):
            size = f"{len(cnncalc.loads(spec).layers):,} layers"
            old, new, broken = (Path(name, f"{stem}{number}.yaml") for stem in "abc")
            old.write_text(spec, encoding="utf-8")
            # An edit at each end, so that the whole of both networks must be lined up.
            edited = spec.replace("layers:\n", "layers:\n  - conv 3 1\n") + "  - dense 5\n"
            new.write_text(edited, encoding="utf-8")
            broken.write_text(spec + "  - dense 5 in_features=7\n", encoding="utf-8")
            tasks[f"`diff`, {size}"] = process([*CNNCALC, "diff", str(old), str(new)])
            tasks[f"A fault and its fixes, {size}"] = process([*CNNCALC, "summary", str(broken)], 1)
            tasks[f"`forward`, {size}"] = process([*CNNCALC, "forward", str(old)])
        torchinfo, *times = race(process(python(TORCHINFO_SMALL)), *tasks.values(), rounds=3)
    for task, ours in zip(tasks, times):
        yield Result(task, ours, "torchinfo on four layers", torchinfo)
