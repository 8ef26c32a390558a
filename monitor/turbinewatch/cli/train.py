"""`turbinewatch train`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from turbinewatch.cli.shared import (
    PATH,
    check_outputs,
    make_folder,
    reads_history,
    require_extra,
    spreads_work,
)
from turbinewatch.errors import UserError

if TYPE_CHECKING:
    from turbinewatch.inputs.files.reader import ReadOptions


@click.command()
@click.argument("files", nargs=-1, required=True, type=PATH)
@click.option(
    "-o",
    "--output",
    type=PATH,
    help="The report goes beside it.  [default: model.onnx; with --per-asset, the folder models]",
)
@click.option(
    "--false-alarms",
    type=click.FloatRange(0.0001, 25),
    default=1.0,
    metavar="PERCENT",
    help="The most healthy time that may be spent in alarm.",
)
@click.option("--faults", type=PATH, help="A log of known faults: asset, start, end, fault.")
@click.option(
    "--input",
    "inputs",
    multiple=True,
    metavar="SENSOR",
    help="It explains the others and is never blamed; repeatable.  [default: the evident ones]",
)
@click.option("--exclude", multiple=True, metavar="SENSOR", help="Leave a sensor out; repeatable.")
@click.option(
    "--keep",
    multiple=True,
    metavar="SENSOR",
    help="Watch it though it looks like a counter or an input.",
)
@click.option(
    "--off", metavar="CONDITION", help="Like 'speed < 500', or 'never'.  [default: found]"
)
@click.option("--settling", metavar="TIME", help="Not judged after a start.  [default: learnt]")
@click.option("--on-delay", metavar="TIME", help="Over the limit, to raise.  [default: 4rows]")
@click.option("--off-delay", metavar="TIME", help="Back under it, to clear.  [default: up to 3d]")
@click.option(
    "--objective",
    type=click.Choice(["reconstruction", "hierarchical", "denoising"]),
    default="hierarchical",
)
@click.option(
    "--optimizer", type=click.Choice(["adamax", "adam", "rmsprop", "sgd"]), default="adamax"
)
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0)
@click.option("--per-asset", is_flag=True, help="Fit a model for each asset, not one for all.")
@spreads_work
@reads_history
def train(
    files: tuple[Path, ...],
    output: Path | None,
    faults: Path | None,
    per_asset: bool,
    workers: int | None,
    cluster: str | None,
    reading: "ReadOptions",
    **choices: Any,
) -> None:
    """Fit a model to mostly healthy history in CSV, xlsx or Parquet FILES."""
    from turbinewatch.inputs.files.fault_log import with_fault_windows
    from turbinewatch.inputs.files.reader import read_history

    require_extra("train", "training")
    from turbinewatch_training.products import make, make_per_asset
    from turbinewatch_training.recipe import Recipe

    if (workers or cluster) and not per_asset:
        raise UserError("--workers and --cluster spread the models of --per-asset")
    output = output or Path("models" if per_asset else "model.onnx")
    if per_asset:
        make_folder(output)
    else:
        check_outputs([output, output.with_suffix(".html")], [*files, faults])
    history = read_history(files, reading)
    if faults:
        history = with_fault_windows(history, faults, reading.date_order)
    click.echo(f"Read {history.describe()}")
    recipe, sources = Recipe(show_progress=True, **choices), [path.name for path in files]
    if per_asset:
        for line in make_per_asset(history, recipe, sources, output, workers, cluster):
            click.echo(line)
    else:
        product = make(history, recipe, sources)
        click.echo("\n".join([*product.findings, product.save(output)]))
