"""Which files in a folder to check. Nothing here runs any of them."""

import os
import re
from collections.abc import Callable, Iterator

from cnncalc.diagnostics import SpecError

ALWAYS = (".cnn", ".keras", ".onnx")
ENDINGS = (*ALWAYS, ".yaml", ".yml", ".json", ".txt", ".py")
_SKIPPED = {"__pycache__", "node_modules", "site-packages", "venv"}
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")

# Three signs of a spec, of which other tools' files seldom have two: a list of layers (and not of
# numbers), an input, and a step that is a layer.
_KEY = r"""(?:^|[{,][ \t\n]*)["']?"""
_STEP = r"""(?:^[ \t]*(?:- +)?|[\[{;>=][ \t\n]*|(?:type|kind)["']?: *)["']?(?:\w+\.)*"""
_SIGNS = (
    rf"""{_KEY}layers["']? *:(?:\s|#.*\n)*+[-\[]\s*+[^\d\s]""",
    rf"""(?:{_KEY}|^ *- +|\[["']?)(?:\w+ *= *)?input(?:s|_shape)?["']?(?: *:| +[\d(\[])""",
    rf"""{_STEP}(?:conv|dense|linear|flatten|(?:max|avg)?_?pool(?:ing)?)(?:[123]d)?\b""",
)
_KERAS_MODEL = r'"class_name"\s*:\s*"(?:Sequential|Functional|Model)"'
_OUR_SUMMARY = r'"diagnostics"\s*:'


def walk(folder: str, excludes: Callable[[str], bool]) -> Iterator[str | SpecError]:
    """The files under a folder that could hold a network by their endings, in order of name."""
    waiting = [folder]
    while waiting:
        current = waiting.pop()
        try:
            with os.scandir(current) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            yield SpecError(f"cannot read the folder: {error.strerror}", file=current)
            continue
        if current != folder and any(entry.name in _ENVIRONMENT_MARKS for entry in entries):
            continue
        inner = []
        for entry in entries:
            path = entry.name if current == "." else entry.path
            if entry.name.startswith(".") or entry.name in _SKIPPED:
                continue
            if entry.is_dir(follow_symlinks=False):
                inner += [] if excludes(path) else [path]
            elif path.lower().endswith(ENDINGS) and os.path.isfile(path) and not excludes(path):
                yield path
        waiting += reversed(inner)


def may_hold_network(path: str, text: str) -> bool:
    """False where a file's text is plainly something else."""
    name = path.lower()
    if name.endswith(".py"):
        from cnncalc.frameworks.python_source import may_hold_model

        return may_hold_model(text)
    if name.endswith(".json") and re.search(_KERAS_MODEL, text):
        return True
    lower = text.lower()
    if ("layers" not in lower and "input" not in lower) or re.search(_OUR_SUMMARY, text):
        return False
    listed, has_input = (bool(re.search(sign, lower, re.MULTILINE)) for sign in _SIGNS[:2])
    if listed == has_input:
        return listed
    return bool(re.search(_SIGNS[2], lower, re.MULTILINE))


def glimpse(path: str) -> str:
    """The ASCII at the start of a file that cannot be read as text: enough to tell what it is."""
    with open(path, "rb") as file:
        return file.read(2**16).replace(b"\0", b"").decode("ascii", "ignore")
