"""How everything here is timed. A topic module yields Results from a function `run()`."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

CNNCALC = [os.path.join(os.path.dirname(sys.executable), "cnncalc")]


class Result(NamedTuple):
    task: str
    ours: float  # seconds
    peer: str
    theirs: float
    goal: float | None = None  # the least that theirs/ours should be
    note: str = ""


def python(code: str) -> list[str]:
    return [sys.executable, "-c", code]


def process(command: Sequence[str], status: int = 0) -> Callable[[], None]:
    """A whole process as a task. Any other exit status stops the benchmark."""

    def task() -> None:
        done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        if done.returncode != status:
            raise RuntimeError(f"{command} exited with {done.returncode}:\n{done.stderr.decode()}")

    return task


def race(*tasks: Callable[[], object], rounds: int = 7) -> list[float]:
    """Each task's median time. After a warm-up they take turns, so that noise hits all alike."""
    times: list[list[float]] = [[] for _ in tasks]
    for _ in range(rounds + 1):
        for task, taken in zip(tasks, times):
            start = time.perf_counter()
            task()
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken[1:]) for taken in times]
