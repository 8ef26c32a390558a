"""`turbinewatch benchmark`"""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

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

# Each detection case, with the start of its files' names.
CASES = {
    "gas-turbine": "uci-gas-turbine/",
    "wind-fleet": "edp/",
    "lost-power": "wind/",
    "new-unit": "uci-gas-turbine/",
    "bearings": "bearings/",
    "tep": "tep/",
    "turbofan": "cmapss/train_FD001",
    "turbofan-regimes": "cmapss/train_FD002",
    "skab": "skab/",
    "fast-feed": "uci-gas-turbine/",
    "wild-tag": "uci-gas-turbine/",
    "sisters": "edp/",
    "simulated-fleet": "simulated/",
}
# These were cut from larger sets, and have no address to download from.
NOT_DOWNLOADED = ("edp/", "wind/", "bearings/")
ODDS_SETS = ("arrhythmia", "breastw", "cardio", "musk", "speech", "thyroid")
OPTIMIZER_SETS = ("naval", "tep", "simulated")

_data = click.option(
    "--data",
    envvar="TURBINEWATCH_DATA",
    show_envvar=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder of public data sets. Without it, they are downloaded into a cache.",
)
_seeds = click.option("--seeds", type=click.IntRange(1), default=1, help="Repeat with this many.")
_output = click.option(
    "-o",
    "--output",
    type=PATH,
    required=True,
    metavar="FOLDER",
    help="For the results. An interrupted run resumes from here.",
)


@click.group()
def benchmark() -> None:
    """Reproduce the figures in the docs."""


@benchmark.command()
@click.argument("cases", nargs=-1, type=click.Choice(list(CASES)))
@_data
@_seeds
@click.option("--ablation", is_flag=True, help="Also take each addition away in turn.")
def detection(cases: tuple[str, ...], data: Path | None, seeds: int, ablation: bool) -> None:
    """Default settings on public data, beside PCA and the plain DANN. Prints Markdown."""
    require_extra("train", "this benchmark")
    from turbinewatch_training.benchmarks.downloads import data_folder

    chosen = list(dict.fromkeys(cases or CASES))
    for case in chosen.copy():
        if CASES[case] in NOT_DOWNLOADED and not (data and (data / CASES[case]).is_dir()):
            why = f"it cannot be downloaded; name a folder that holds {CASES[case]} with --data"
            if cases:
                raise UserError(f"cannot run {case}: {why}")
            click.echo(f"{case} is not run: {why}", err=True)
            chosen.remove(case)
    folder = data_folder(data, *(CASES[case] for case in chosen))
    from turbinewatch_training.benchmarks.detection.run import detection_tables

    _echo(detection_tables(chosen, folder, seeds, ablation))


@benchmark.command()
@_data
@_seeds
def labels(data: Path | None, seeds: int) -> None:
    """Naming known faults on held-out events, with and without SMOTE. Prints Markdown."""
    require_extra("train", "this benchmark")
    from turbinewatch_training.benchmarks.downloads import data_folder

    folder = data_folder(data, "tep/", "naval/")
    from turbinewatch_training.benchmarks.labels import label_table

    _echo(label_table(folder, seeds))


@benchmark.command()
@click.argument("files", nargs=-1, type=PATH)
@_output
@_data
@click.option(
    "--set", "names", multiple=True, type=click.Choice(ODDS_SETS), help="Only this; repeatable."
)
@click.option("--quick", is_flag=True, help="Every pipeline, on a reduced grid.")
@spreads_work
@reads_history
def preprocessing(
    files: tuple[Path, ...],
    output: Path,
    data: Path | None,
    names: tuple[str, ...],
    quick: bool,
    workers: int | None,
    cluster: str | None,
    reading: "ReadOptions",
) -> None:
    """Thuis's study: scaling, PCA or an autoencoder before isolation forest, kNN and LOF.

    It runs on the paper's six ODDS sets, or on your own FILES: CSV or Parquet with a label
    column, or .mat or .npz with arrays X and y.
    """
    require_extra("train", "this benchmark")
    from turbinewatch_training.benchmarks.preprocessing.sets import own_sets, paper_sets

    if files and names:
        raise UserError("give either your own files or --set, not both")
    sets = own_sets(files, reading) if files else paper_sets(names, data)
    saved = _prepare_folder(output, files)
    from turbinewatch_training.benchmarks.preprocessing.grid import FULL, QUICK
    from turbinewatch_training.benchmarks.preprocessing.report import report_study
    from turbinewatch_training.benchmarks.preprocessing.study import run_study

    _echo(report_study(run_study(sets, QUICK if quick else FULL, saved, workers, cluster), output))


@benchmark.command()
@click.argument("names", nargs=-1, type=click.Choice(OPTIMIZER_SETS))
@_output
@_data
@click.option("--runs", type=click.IntRange(1), default=10, help="For each optimizer.")
@spreads_work
def optimizers(
    names: tuple[str, ...],
    output: Path,
    data: Path | None,
    runs: int,
    workers: int | None,
    cluster: str | None,
) -> None:
    """Muneer et al.'s protocol: the DANN with SMOTE, trained by SGD, RMSprop, Adam and Adamax."""
    require_extra("train", "this benchmark")
    from turbinewatch_training.benchmarks.optimizers.sets import load

    sets = [load(name, data) for name in dict.fromkeys(names or OPTIMIZER_SETS)]
    saved = _prepare_folder(output)
    from turbinewatch_training.benchmarks.optimizers.report import report_study
    from turbinewatch_training.benchmarks.optimizers.study import run_study

    _echo(report_study(run_study(sets, runs, saved, workers, cluster), output))


@benchmark.command()
def download() -> None:
    """Fetch the public data sets, and print their folder. A copy of it serves --data offline."""
    require_extra("train", "downloading")
    from turbinewatch_training.benchmarks.downloads import data_folder

    click.echo(data_folder(None, ""))


def _prepare_folder(output: Path, inputs: Iterable[Path] = ()) -> Path:
    """Fails before the work is done. Returns the folder for finished jobs."""
    make_folder(saved := output / "jobs")
    check_outputs([output / "results.csv", output / "results.html"], inputs)
    return saved


def _echo(lines: Iterable[str]) -> None:
    for line in lines:
        click.echo(line)
