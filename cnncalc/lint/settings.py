"""What to check a file for: `[tool.cnncalc]` in pyproject.toml, then the command line."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from cnncalc.lint.rules import DEFAULT, GROUPS, RULES, plain_word, rules_for
from cnncalc.network import Claim


class Settings(NamedTuple):
    """One layer of settings: a project's, those for some of its files, or the command line's."""

    select: Sequence[str] | None = None
    ignore: Sequence[str] = ()
    budgets: Mapping[str, Claim] = {}  # by quantity
    input: Mapping[str | None, str] | None = None
    vars: Mapping[str, object] = {}


class Plan(NamedTuple):
    """All the layers together."""

    rules: frozenset[str]
    budgets: list[Claim]
    input: Mapping[str | None, str] | None
    vars: dict[str, object]


def plan(layers: Iterable[Settings]) -> Plan:
    """A later layer's `select`, budget, input or var replaces an earlier one; `ignore` adds up."""
    selected, ignored = DEFAULT, frozenset[str]()
    budgets: dict[str, Claim] = {}
    input, vars = None, dict[str, object]()
    for layer in layers:
        named = _named(layer.select or ())
        if layer.select is not None:
            selected = GROUPS["errors"] | _expanded(layer.select)
        # A rule that is selected by name outweighs a group, and an earlier layer, that ignores it.
        ignored = (ignored | _expanded(layer.ignore)) - named | _named(layer.ignore)
        budgets |= layer.budgets
        input = layer.input or input
        vars |= layer.vars
    return Plan(selected - ignored, list(budgets.values()), input, vars)


def _expanded(words: Iterable[str]) -> frozenset[str]:
    return frozenset().union(*map(rules_for, words))


def _named(words: Iterable[str]) -> frozenset[str]:
    return frozenset(map(plain_word, words)).intersection(RULES)


def split_words(texts: Iterable[str]) -> list[str]:
    """The rule names in texts such as `a,b` or `a b`."""
    return [word for text in texts for word in re.findall(r"[^\s,]+", text)]


class Project(NamedTuple):
    """A `[tool.cnncalc]` table. Its paths and patterns start from `folder`."""

    folder: str = "."
    settings: Settings = Settings()
    paths: Sequence[str] = ()
    exclude: Sequence[str] = ()
    per_file: Sequence[tuple[str, Settings]] = ()
    strict: bool = False

    def matches(self, path: str, pattern: str) -> bool:
        """Whether the pattern covers the path or a folder above it; with no slash, at any depth."""
        parts = os.path.relpath(path, self.folder).split(os.sep)
        pattern = pattern.replace("\\", "/").rstrip("/")
        if "/" not in pattern:
            return any(fnmatchcase(part, pattern) for part in parts)
        pattern = pattern.removeprefix("./").replace("**/", "*")
        return any(fnmatchcase("/".join(parts[: n + 1]), pattern) for n in range(len(parts)))

    def excludes(self, path: str) -> bool:
        return any(self.matches(path, pattern) for pattern in self.exclude)

    def layers(self, path: str) -> list[Settings]:
        own = [settings for pattern, settings in self.per_file if self.matches(path, pattern)]
        return [self.settings, *own]
