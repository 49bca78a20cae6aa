import click

from cnncalc.diagnostics import SpecError
from cnncalc.render.terminal import show, terminal_width
from cnncalc.wording import did_you_mean, quoted


@click.command("layers")
@click.argument("kind", required=False)
def command(kind: str | None) -> None:
    """List the layer kinds, or describe one.

    \b
    Examples:
      cnncalc layers
      cnncalc layers conv
    """
    from cnncalc.frameworks.names import known_names, meaning_of
    from cnncalc.layers import KINDS
    from cnncalc.render.reference import kind_lines, kinds_table

    width = terminal_width()
    if kind is None:
        show(kinds_table().lines(width))
    elif meaning := meaning_of(kind, False, "keras"):
        show(kind_lines(KINDS[meaning.spelling.kind], width))
    else:
        advice = did_you_mean(kind, known_names()) or "`cnncalc layers` lists them"
        raise SpecError(f"there is no layer kind {quoted(kind)}", None, advice, "unknown-name")
