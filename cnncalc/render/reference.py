"""The reference of layer kinds, made from their definitions."""

from cnncalc.frameworks.names import TABLES
from cnncalc.layers import KINDS, Layer
from cnncalc.layers.base import COMMON_OPTIONS, REQUIRED, Option
from cnncalc.layers.values import spell
from cnncalc.render.table import Column, Table
from cnncalc.render.text import Line, paragraph
from cnncalc.wording import listing


def signature(kind: type[Layer]) -> str:
    words = [
        name.upper() if kind.options[name].default is REQUIRED else f"[{name.upper()}]"
        for name in kind.positional
    ]
    labels = {2: ["LABEL"], 1: [], 0: []}[kind.arity.start]
    return " ".join([kind.kind, *words, *labels])


def kinds_table() -> Table:
    rows = [
        (signature(kind), kind.about().split("\n\n")[0].replace("\n", " "))
        for kind in KINDS.values()
    ]
    return Table([Column("Kind", style="cyan"), Column("What it does", wraps=True)], rows)


def kind_lines(kind: type[Layer], width: int) -> list[Line]:
    lines: list[Line] = [[(signature(kind), "bold cyan")], []]
    for text in kind.about().split("\n\n"):
        lines += [*paragraph("", " ".join(text.split()), width), []]
    own = {
        name: o
        for name, o in kind.options.items()
        if name not in COMMON_OPTIONS or name in kind.positional
    }
    if own:
        order = [*kind.positional, *(name for name in own if name not in kind.positional)]
        columns = [
            Column("Setting", wraps=True, style="cyan"),
            Column("Default"),
            Column("Meaning", wraps=True),
        ]
        lines += [
            *Table(columns, [_option_row(name, own[name]) for name in order]).lines(width),
            [],
        ]
    if names := _other_names(kind):
        lines += paragraph("Also called: ", ", ".join(names), width)
    if kind.rank:
        lines += paragraph("Ranks: ", f"2-D, or {kind.kind}1d and {kind.kind}3d", width)
    common = ["name", "an activation word", "trainable", "shares"]
    lines += paragraph("Any layer takes: ", listing(common), width)
    return lines + paragraph("Example: ", kind.example, width)


def _option_row(name: str, option: Option) -> tuple[str, str, tuple[str, ...]]:
    default = "required" if option.default is REQUIRED else spell(option.default)
    default = f"{option.default:.4g}" if isinstance(option.default, float) else default
    also = (f"also: {', '.join(option.aliases)}",) if option.aliases else ()
    return (
        name,
        "-" if option.default is None else default,
        (option.help, option.type.wanted, *also),
    )


def _other_names(kind: type[Layer]) -> list[str]:
    classes = [
        name
        for table in TABLES.values()
        for name, spelling in table.items()
        if spelling.kind == kind.kind and spelling.rank in (None, 2)
    ]
    return list(dict.fromkeys([*kind.aliases.split(), *classes]))
