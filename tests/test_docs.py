"""The examples in the README and the docs run, and print what the page shows.

A block with `title="NAME"` is a file that later blocks can use. In a `console` block, each
`$ cnncalc …` line runs; below it stands its output, where a line of `...` stands for any lines.
A `python` block runs as it is. `pytest tests/test_docs.py --update-docs` rewrites the outputs that
have no `...` in them.
"""

import re
import shlex
import shutil

import pytest

from tests.support import ROOT, cli

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (cnncalc .*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
# Pages whose examples need a framework.
LIVE = re.compile(r"<!-- needs: ([\w ]+) -->")


def output_of(command):
    words = shlex.split(command, comments=True)[1:]
    if ">" not in words:
        return "".join(line.rstrip() + "\n" for line in cli(*words).output.splitlines())
    result = cli(*words[:-2])
    assert result.exit_code == 0, result.output
    with open(words[-1], "w", encoding="utf-8") as file:
        file.write(result.stdout)
    return ""


def run_command(match, update):
    command, shown = match.groups()
    printed, lines = output_of(command), shown.rstrip("\n").splitlines()
    if "..." in lines:
        pattern = "".join(
            r"(?:.*\n)*?" if line == "..." else re.escape(line) + "\n" for line in lines
        )
        assert re.fullmatch(pattern, printed), f"$ {command}\n{printed}"
    elif update:
        return f"$ {command}\n{printed}"
    else:
        assert printed.splitlines() == lines, f"$ {command}"
    return match[0]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, folder, request):
    text, update = page.read_text(encoding="utf-8"), request.config.getoption("--update-docs")
    for module in " ".join(LIVE.findall(text)).split():
        pytest.importorskip(module)
    shutil.copytree(ROOT / "specs", folder / "specs")
    names = {}

    def run_block(match):
        language, title, body = match.groups()
        if title:
            (folder / title).parent.mkdir(parents=True, exist_ok=True)
            (folder / title).write_text(body, encoding="utf-8")
        elif language == "python":
            exec(body, names)
        elif language == "console":
            return f"```console\n{COMMAND.sub(lambda m: run_command(m, update), body)}```"
        return match[0]

    rewritten = BLOCK.sub(run_block, text)
    if update and rewritten != text:
        page.write_text(rewritten, encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", prose):
        assert (page.parent / target).exists(), target
