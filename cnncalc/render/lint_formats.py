"""A lint run's findings: for a terminal, as GitHub's annotations, and as SARIF."""

import os
from collections import Counter
from collections.abc import Sequence
from typing import Any

from cnncalc import __version__
from cnncalc.diagnostics import Diagnostic, Span
from cnncalc.lint.rules import RULES
from cnncalc.render.findings import finding_lines
from cnncalc.render.text import Line, paragraph, printable
from cnncalc.wording import listing, plural

_SARIF_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_MESSAGE_ESCAPES = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_IN_MESSAGE = str.maketrans(_MESSAGE_ESCAPES)
_IN_PROPERTY = str.maketrans(_MESSAGE_ESCAPES | {":": "%3A", ",": "%2C"})


def text_lines(findings: Sequence[Diagnostic], files: int, width: int) -> list[Line]:
    lines = [line for found in findings for line in [*finding_lines(found, width), []]]
    checked = plural(files, "file")
    if not findings:
        return [[("All checks passed", "bold green"), (f" in {checked}.", "")]]
    counts = Counter(found.severity for found in findings)
    nouns = {"error": "error", "warning": "warning", "advice": "suggestion"}
    total = listing(plural(counts[level], noun) for level, noun in nouns.items() if counts[level])
    return lines + paragraph("", f"Found {total} in {checked}.", width)


def _full_text(found: Diagnostic) -> str:
    """The message with all that a terminal would show around it, but the line itself."""
    lines = [found.message if found.span or not found.layer else f"{found.layer}: {found.message}"]
    lines += [f"{heading}: {text}" for heading, text in found.notes]
    lines += [f"fix: {found.help}"] if found.help else []
    return "\n".join(map(printable, lines))


def _path(found: Diagnostic) -> str:
    """CI places a finding by its path from the working folder, with forward slashes."""
    path = found.path or ""
    inside = os.path.join(os.getcwd(), "")
    return os.path.normpath(path).removeprefix(inside).replace(os.sep, "/") if path else path


def _region(span: Span) -> tuple[int, int, int]:
    """The line, and the first column and the one after the last. A span ends with its line."""
    return span.line, span.column, span.column + max(len(span.text.partition("\n")[0]), 1)


def github_text(findings: Sequence[Diagnostic]) -> str:
    """One workflow command a finding. No name or message can start another."""
    commands = []
    for found in findings:
        properties = {"title": f"cnncalc ({found.rule})", "file": _path(found)}
        if found.span:
            line, start, end = _region(found.span)
            properties |= {"line": str(line), "col": str(start), "endColumn": str(end)}
        pairs = ",".join(f"{k}={v.translate(_IN_PROPERTY)}" for k, v in properties.items() if v)
        level = "notice" if found.severity == "advice" else found.severity
        commands.append(f"::{level} {pairs}::{_full_text(found).translate(_IN_MESSAGE)}\n")
    return "".join(commands)


def sarif_dict(findings: Sequence[Diagnostic]) -> dict[str, Any]:
    names = list(dict.fromkeys(found.rule for found in findings))
    driver = {"name": "cnncalc", "version": __version__, "rules": list(map(_sarif_rule, names))}
    run = {
        "tool": {"driver": driver},
        "columnKind": "unicodeCodePoints",
        "results": [_sarif_result(found, names.index(found.rule)) for found in findings],
    }
    return {"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}


def _sarif_level(severity: str) -> str:
    return "note" if severity == "advice" else severity


def _sarif_rule(name: str) -> dict[str, Any]:
    rule = RULES[name]
    return {
        "id": name,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": " ".join(rule.paragraphs)},
        "help": {"text": rule.fix},
        "defaultConfiguration": {"level": _sarif_level(rule.severity)},
    }


def _sarif_result(found: Diagnostic, index: int) -> dict[str, Any]:
    from urllib.parse import quote  # only SARIF needs it

    path = _path(found)
    uri = quote(os.fsencode(path))
    place: dict[str, Any] = {
        "artifactLocation": {"uri": f"file://{uri}" if path[:1] == "/" else uri}
    }
    if found.span:
        place["region"] = dict(zip(("startLine", "startColumn", "endColumn"), _region(found.span)))
    location: dict[str, Any] = {"physicalLocation": place}
    if found.layer:
        location["logicalLocations"] = [{"name": found.layer}]
    # In a SARIF message, [text](1) would be a link.
    text = _full_text(found).replace("](", "\\](")
    return {
        "ruleId": found.rule,
        "ruleIndex": index,
        "level": _sarif_level(found.severity),
        "message": {"text": text},
        "locations": [location],
    }
