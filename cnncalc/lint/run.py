"""Checks files and folders. One file's failure never keeps another from being reported."""

import gc
import os
from collections.abc import Iterable, Iterator, Sequence
from glob import glob
from typing import NamedTuple

from cnncalc.diagnostics import Diagnostic, Source, SpecError
from cnncalc.files import read_source
from cnncalc.lint import discovery
from cnncalc.lint.checker import check_network
from cnncalc.lint.pyproject import Projects
from cnncalc.lint.settings import Plan, Project, Settings, plan
from cnncalc.network import build
from cnncalc.sources import changes_for, reader_for
from cnncalc.wording import listing


class Job(NamedTuple):
    source: str | Source
    plan: Plan
    strict: bool
    is_named: bool  # else it is passed over if it plainly holds no network


class Outcome(NamedTuple):
    findings: list[Diagnostic]
    status: int  # 0 fine, 1 wrong, 2 unreadable


class Report(NamedTuple):
    files: int
    findings: list[Diagnostic]
    status: int


def lint(
    sources: Sequence[str | Source],
    given: Settings,
    strict: bool | None = None,
    config: str | None = None,
    skip_unrelated: bool = False,
) -> Report:
    """Check `sources`, or without any the project's `paths`, or else the working folder.

    `given` and `strict` outweigh the project's settings. With `skip_unrelated`, a named file is
    treated as one that was found in a folder.
    """
    planner = _Planner(Projects(config), given, strict)
    sources = sources or _default_paths(planner.projects.of("."))
    jobs = list(planner.jobs(sources, not skip_unrelated))
    outcomes = [outcome for outcome in _check_all(jobs) if outcome]
    if not outcomes and not skip_unrelated:
        advice = "a folder is searched for .cnn and YAML specs, and for models; or name a file"
        raise SpecError(f"there is nothing to check in {listing(sources)}", advice=advice)
    findings = [found for outcome in outcomes for found in outcome.findings]
    return Report(len(outcomes), findings, max([o.status for o in outcomes], default=0))


def _default_paths(project: Project) -> list[str]:
    found = []
    for entry in project.paths:
        path = os.path.normpath(os.path.join(project.folder, entry))
        matches = sorted(glob(path, recursive=True))
        is_object = not matches and ":" in entry and ".py:" not in entry  # package.module:name
        found += matches or [entry if is_object else path]
    return found or ["."]


class _Planner:
    def __init__(self, projects: Projects, given: Settings, strict: bool | None) -> None:
        self.projects, self.given, self.strict = projects, given, strict
        self.plans: dict[tuple[int, ...], Plan] = {}  # most files share one

    def jobs(self, sources: Iterable[str | Source], is_named: bool) -> Iterator[Job | SpecError]:
        """One for each file, however many of the sources lead to it."""
        named = {os.path.abspath(s) for s in sources if isinstance(s, str)} if is_named else set()
        seen: set[str] = set()
        for source in sources:
            if isinstance(source, Source):
                yield self.job(source, source.name, True)
                continue
            for path in self.files(source, is_named):
                if isinstance(path, SpecError):
                    yield path
                elif (whole := os.path.abspath(path)) not in seen:
                    seen.add(whole)
                    file = path.rpartition(":")[0] if ".py:" in path else path
                    yield self.job(path, file, whole in named)

    def files(self, path: str, is_named: bool) -> Iterable[str | SpecError]:
        if os.path.isdir(path):
            return discovery.walk(os.path.normpath(path), self.excludes)
        is_wanted = is_named or (
            path.lower().endswith(discovery.ENDINGS) and not self.excludes(path)
        )
        return [path] if is_wanted else []

    def excludes(self, path: str) -> bool:
        return self.projects.of(os.path.dirname(path)).excludes(path)

    def job(self, source: str | Source, path: str, is_named: bool) -> Job:
        project = self.projects.of(os.path.dirname(path))
        layers = [*project.layers(path or "."), self.given]
        key = tuple(map(id, layers))
        if key not in self.plans:
            self.plans[key] = plan(layers)
        strict = project.strict if self.strict is None else self.strict
        return Job(source, self.plans[key], strict, is_named)


def _check_all(jobs: Sequence[Job | SpecError]) -> Iterator[Outcome | None]:
    for job in jobs:
        yield _check(job) if isinstance(job, Job) else Outcome([job.diagnostic], 2)
        gc.collect(0)  # the command line has switched it off, but here one graph follows another


def _check(job: Job) -> Outcome | None:
    """None for a file that is passed over."""
    try:
        source = job.source if job.is_named else _if_related(str(job.source))
        if source is None:
            return None
        network = build(reader_for(source, job.plan.vars), changes_for(job.plan.input or None))
        findings = check_network(network, job.plan.rules, job.plan.budgets)
        failing = ("error", "warning") if job.strict else ("error",)
        status = int(any(found.severity in failing for found in findings))
    except SpecError as error:
        if error.diagnostic.rule == "no-model" and not job.is_named:
            return None
        findings, status = [error.diagnostic], 2
    name = job.source if isinstance(job.source, str) else job.source.name
    return Outcome([_in_file(found, name) for found in findings], status)


def _in_file(found: Diagnostic, name: str) -> Diagnostic:
    """Among many files, each finding must say which it speaks of, also one about an option."""
    is_option = found.span and found.span.source.name.startswith("--")
    return found._replace(span=None, file=name) if is_option or not found.path else found


def _if_related(path: str) -> str | Source | None:
    if path.lower().endswith(discovery.ALWAYS):
        return path
    try:
        source = read_source(path)
    except SpecError:
        if os.access(path, os.R_OK) and not discovery.may_hold_network(
            path, discovery.glimpse(path)
        ):
            return None
        raise
    return source if discovery.may_hold_network(path, source.text) else None
