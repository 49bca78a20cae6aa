import sys

import click

from cnncalc.cli.common import Chosen, format_option, report, source_options, write_json
from cnncalc.render.terminal import show, terminal_width, write


@click.command("summary")
@source_options()
@format_option("table", "json", "csv", "markdown")
@click.option(
    "--columns",
    metavar="LIST",
    help="The columns, such as shape,params; +jump adds to the usual ones; all shows every one.",
)
@click.option(
    "--depth",
    type=click.IntRange(0),
    metavar="N",
    help="Fold blocks into one row each: 1 folds the outermost, 2 those inside them.",
)
def command(chosen: Chosen, format: str, columns: str | None, depth: int | None) -> None:
    """Print each layer's shape, parameters, cost and receptive field.

    SOURCE is a spec file, a bundled name, or - for standard input. A broken network is shown up
    to its fault, with the cause and fixes.

    \b
    Examples:
      cnncalc summary resnet50 --depth 1
      cnncalc summary -e 'input 32x32x3; conv 10 5x5' --format json
    """
    from cnncalc.render.columns import choose_columns

    names = None if columns is None else choose_columns(columns)
    network = chosen.load()
    if format == "json":
        from cnncalc.render.summary_data import summary_dict

        write_json(summary_dict(network, network.diagnostics, depth))
    elif format == "csv":
        from cnncalc.render.summary_data import summary_csv

        write(summary_csv(network, names, depth))
        report(network.diagnostics, sys.stderr)
    else:
        from cnncalc.render.summary import Summary

        summary = Summary(network, network.diagnostics, names, depth)
        if format == "markdown":
            write(summary.markdown())
        else:
            show(summary.lines(terminal_width()))
    sys.exit(1 if network.fault else 0)
