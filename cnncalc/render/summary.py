"""The summary, for people: on a terminal, as Markdown, and in a notebook."""

from collections.abc import Sequence
from itertools import pairwise

from cnncalc.analysis.rows import Row, rows_of
from cnncalc.diagnostics import Diagnostic
from cnncalc.network import Network
from cnncalc.network.inputs import describe_input
from cnncalc.network.names import automatic
from cnncalc.render.columns import DEFAULT, FIGURES
from cnncalc.render.findings import finding_lines
from cnncalc.render.table import Table, markdown_text
from cnncalc.render.text import Line, paragraph, plain, printable
from cnncalc.wording import short_bytes, short_count, times

Facts = list[tuple[str, str]]  # each a heading and its text


class Summary:
    def __init__(
        self,
        network: Network,
        diagnostics: Sequence[Diagnostic],
        columns: Sequence[str] | None = None,
        depth: int | None = None,
    ) -> None:
        self.network, self.diagnostics = network, diagnostics
        rows = rows_of(network, depth)
        branches = any(row.inputs != (last.name,) for last, row in pairwise(rows))
        # As in Keras, a plain chain has no input row and no `Connected to`.
        self.rows = rows if branches else rows[1:]
        self.is_default = columns is None
        self.columns = list(columns or [*DEFAULT, *["inputs"] * branches])
        self.cells = {name: list(map(FIGURES[name].shown, self.rows)) for name in self.columns}

    def table(self) -> Table:
        return Table([FIGURES[name].column for name in self.columns], zip(*self.cells.values()))

    def fitted_table(self, width: int) -> Table:
        """Where room is short, the first column takes in the connections and sheds plain types."""
        table = self.table()
        if table.fits(width):
            return table
        others = [name for name in self.columns[1:] if name != "inputs" or not self.is_default]
        folds = len(others) < len(self.columns) - 1
        columns = [FIGURES[name].column for name in ["layer", *others]]
        if folds:
            columns[0] = columns[0]._replace(heading="Layer (type)\n ← Connected to")
        before = [None, *self.rows]
        links = [_link(row, last) if folds else () for row, last in zip(self.rows, before)]
        for names in (self.cells["layer"], list(map(_short_name, self.rows))):
            first = [(name, *link) if link else name for name, link in zip(names, links)]
            table = Table(columns, zip(first, *[self.cells[name] for name in others]))
            if table.fits(width):
                break
        return table

    def heading(self) -> Facts:
        network = self.network
        framework = network.framework
        facts = [("Model", f'"{network.name}"')]
        for node in network.inputs:
            heading = "Input" if len(network.inputs) == 1 else f"Input {node.name}"
            order = f"{framework.order} ({framework.name})" if node.shape[1:] else framework.name
            facts.append((heading, f"{describe_input(node.shape, framework)}, {order}"))
        return facts + [("Note", note) for note in network.notes]

    def totals(self) -> Facts:
        network = self.network
        if network.fault:
            return []
        counts, macs = network.counts, network.macs
        facts = [
            ("Total params", _with_bytes(counts.params)),
            ("Trainable params", _with_bytes(counts.trainable)),
            ("Non-trainable params", _with_bytes(counts.non_trainable)),
            ("Total MACs", f"{macs:,} ({short_count(macs)}; FLOPs are twice that)"),
        ]
        last = network.last_placed
        if last and (field := network.fields[last.index]):
            mark = "*" if field.whole_input else ""
            facts.append(("Receptive field", f"{times(field.size or ())}{mark} at {last.name}"))
        return facts

    def footnotes(self) -> list[str]:
        network, notes = self.network, []
        if not network.fault and network.counts.stored != network.counts.params:
            notes.append("As in PyTorch, running statistics are not in the total.")
        if not network.fault and network.unused:
            names = ", ".join(unused.name for unused in network.unused)
            notes.append(f"The totals include weights that are never used: {names}.")
        if any(field and field.whole_input and field.axes for field in network.fields):
            notes.append("* The local field. Through a gate or a norm, all the input counts too.")
        if None in network.fields:
            notes.append("? This field is past the limit of what cnncalc follows.")
        return notes

    def lines(self, width: int) -> list[Line]:
        lines = [
            line for name, text in self.heading() for line in paragraph(f"{name}: ", text, width)
        ]
        lines += self.fitted_table(width).lines(width) if self.rows else []
        lines += [
            line for name, text in self.totals() for line in paragraph(f" {name}: ", text, width)
        ]
        lines += [line for note in self.footnotes() for line in paragraph(" ", note, width)]
        for found in self.diagnostics:
            lines += [[], *finding_lines(found, width)]
        return lines

    def markdown(self) -> str:
        def bullets(facts: Facts) -> str:
            return "".join(f"- **{_markdown(name)}:** {_markdown(text)}\n" for name, text in facts)

        parts = [bullets(self.heading()), self.table().markdown(), bullets(self.totals())]
        parts += [_markdown(note) + "\n" for note in self.footnotes()]
        parts += [code_block(plain(finding_lines(found, 100))) for found in self.diagnostics]
        return "\n".join(filter(None, parts))

    def html(self) -> str:
        from html import escape

        def block(facts: Facts) -> str:
            lines = (f"<b>{escape(name)}:</b> {escape(text)}" for name, text in facts)
            return f"<p>{'<br>'.join(lines)}</p>"

        parts = [block(self.heading()), self.table().html(), block(self.totals())]
        parts += [f"<p>{escape(note)}</p>" for note in self.footnotes()]
        parts += [f"<pre>{escape(plain(finding_lines(d, 100)))}</pre>" for d in self.diagnostics]
        return "\n".join(parts)


def code_block(text: str) -> str:
    """A Markdown block whose fence the text cannot close."""
    fence = "```"
    while fence in text:
        fence += "`"
    return f"{fence}text\n{text}{fence}\n"


def _markdown(text: str) -> str:
    return markdown_text(printable(text))


def _with_bytes(count: int) -> str:
    return f"{count:,} ({short_bytes(4 * count)})"


def _link(row: Row, last: Row | None) -> tuple[str, ...]:
    """A row's inputs, unless it simply follows the row above."""
    if not row.inputs or (last and row.inputs == (last.name,)):
        return ()
    return tuple(f" ← {name}" for name in row.inputs)


def _short_name(row: Row) -> str:
    """`conv2d_3` says what it is, so it can do without `(Conv2D)`."""
    says_its_type = row.name.rstrip("0123456789").rstrip("_") in (automatic(row.title), row.title)
    return (
        row.name
        if says_its_type or row.name == automatic(row.title)
        else f"{row.name} ({row.title})"
    )
