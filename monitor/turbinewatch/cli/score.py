"""`turbinewatch score`"""

import math
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from turbinewatch.cli.settings import DEVICES
from turbinewatch.cli.shared import PATH, check_outputs, reads_history, require_extra
from turbinewatch.durations import parse_duration
from turbinewatch.files import atomic_write

if TYPE_CHECKING:
    from turbinewatch.inputs.files.reader import ReadOptions


@click.command()
@click.argument("model", type=PATH)
@click.argument("files", nargs=-1, required=True, type=PATH)
@click.option("-o", "--output", type=PATH, help="Write every row's scores to this CSV file.")
@click.option("--alarms", type=PATH, help="Write one row for each alarm to this CSV file.")
@click.option("--expected", type=PATH, help="Write every expected value and band to this CSV file.")
@click.option(
    "--accept-after",
    metavar="TIME",
    help="Accept as the new normal each deviation that is still there after so long, such as 7d.",
)
@click.option("--report", type=PATH, help="Draw the alarms in this HTML file.")
@click.option("--compare", type=PATH, metavar="MODEL", help="Also backtest this model.")
@click.option("--device", type=DEVICES, default="auto", help="What runs the network.")
@reads_history
def score(
    model: Path,
    files: tuple[Path, ...],
    output: Path | None,
    alarms: Path | None,
    expected: Path | None,
    accept_after: str | None,
    report: Path | None,
    compare: Path | None,
    device: str,
    reading: "ReadOptions",
) -> None:
    """Backtest MODEL on FILES, through the engine that the daemon uses."""
    from turbinewatch.inputs.files.pieces import NotInPiecesError, read_pieces
    from turbinewatch.inputs.files.reader import read_history
    from turbinewatch.inputs.instants import iso_instant
    from turbinewatch.model.file import load_model
    from turbinewatch.outputs.alarm_table import alarm_csv
    from turbinewatch.outputs.backtest import run_backtest
    from turbinewatch.outputs.scores import moments_of, score_pieces, summarise

    if report:
        require_extra("train", "--report")
    check_outputs([output, alarms, expected, report], [model, compare, *files])
    models = {str(path): load_model(path, device) for path in (model, compare) if path}
    name, backtests = str(model), {}
    lasting = math.inf if accept_after is None else parse_duration(accept_after)
    # A pipe cannot be written a second time, should the pieces turn out not to fit together.
    pipes = [path for path in (output, expected) if path and path.exists() and not path.is_file()]
    if not (report or compare or pipes):
        with suppress(NotInPiecesError):
            pieces = read_pieces(files, reading)
            read, backtests[name] = score_pieces(models[name], pieces, output, expected, lasting)
    if not backtests:
        history, drawn = read_history(files, reading), bool(report)
        read, backtests[name] = score_pieces(
            models[name], [history], output, expected, lasting, drawn
        )
        if compare:
            backtests[str(compare)] = run_backtest(models[str(compare)], history, lasting, drawn)
    if alarms:
        with atomic_write(alarms) as stream:
            found = backtests[name]
            stream.write(alarm_csv(found.alarms, moments_of(found.history, iso_instant)))
    click.echo(f"Read {read}")
    for name, backtest in backtests.items():
        if compare:
            click.echo(f"\nWith {name}:")
        click.echo("\n".join(summarise(backtest)))
    if report:
        from turbinewatch_training.report.backtest import backtest_report

        with atomic_write(report) as stream:
            stream.write(backtest_report(backtests).encode())
