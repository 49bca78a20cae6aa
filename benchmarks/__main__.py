"""Usage: python -m benchmarks [TOPIC ...]. Prints one Markdown table for each topic."""

import compileall
import sys
from importlib import import_module
from pathlib import Path

import cnncalc
from benchmarks.timing import Result

TOPICS = sorted(p.stem.removeprefix("bench_") for p in Path(__file__).parent.glob("bench_*.py"))


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def row(result: Result) -> str:
    ratio = result.theirs / result.ours
    goal = (
        f"{result.goal:.2f}, {'met' if ratio >= result.goal else 'missed'}" if result.goal else ""
    )
    task = f"{result.task} ({result.note})" if result.note else result.task
    cells = [
        task,
        duration(result.ours),
        result.peer,
        duration(result.theirs),
        f"{ratio:.2f}",
        goal,
    ]
    return f"| {' | '.join(cells)} |"


def main(topics: list[str]) -> None:
    if unknown := set(topics) - set(TOPICS):
        sys.exit(f"unknown topics {sorted(unknown)}; there are {TOPICS}")
    # An installed package is compiled; a checkout must be too, or every run would pay for it.
    compileall.compile_dir(Path(cnncalc.__file__).parent, quiet=1)
    for topic in topics or TOPICS:
        print(f"\n### {topic}\n\n| Task | cnncalc | Peer | Peer's time | Peer ÷ cnncalc | Goal |")
        print("|---|---:|---|---:|---:|---|")
        for result in import_module(f"benchmarks.bench_{topic}").run():
            print(row(result), flush=True)


main(sys.argv[1:])
