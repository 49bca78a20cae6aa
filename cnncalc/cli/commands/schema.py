import click

from cnncalc.render.terminal import write


@click.command("schema")
def command() -> None:
    """Print the JSON Schema of YAML specs, for an editor to complete them.

    \b
    Examples:
      cnncalc schema > cnncalc.schema.json
    """
    from cnncalc.lint.schema import schema_text

    write(schema_text())
