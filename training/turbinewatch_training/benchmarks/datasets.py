"""The public data sets, as [row, sensor] arrays. docs/papers.md gives their sources."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from turbinewatch.arrays import Array, Flags, Floats
from turbinewatch.errors import UserError
from turbinewatch.inputs.files.reader import ReadOptions, naming, read_history
from turbinewatch.inputs.history import History


@dataclass(frozen=True, repr=False)
class Labelled:
    """Rows in no particular order, each known to be an anomaly or not."""

    name: str
    rows: Floats
    anomalous: Flags
    # Rows of the source that had missing readings.
    left_out: int = 0

    def __repr__(self) -> str:
        """Stands for the whole content: saved results are found again by it."""
        digest = hashlib.sha256(self.rows.tobytes() + self.anomalous.tobytes()).hexdigest()
        return f"Labelled({self.name!r}, {self.rows.shape}, {digest})"

    def describe(self) -> str:
        gaps = f"; {self.left_out:,} rows with gaps left out" if self.left_out else ""
        return (
            f"{len(self.rows):,} rows by {self.rows.shape[1]} columns, "
            f"{self.anomalous.mean():.1%} anomalous{gaps}"
        )


def labelled(name: str, rows: Array, anomalous: Flags) -> Labelled:
    """Leaves out empty columns, then rows with gaps, then constant columns."""
    # breastw is stored as uint8, whose differences wrap around.
    rows = rows[:, np.isfinite(rows).any(axis=0)].astype(np.float64)
    whole = np.isfinite(rows).all(axis=1)
    rows = rows[whole]
    varying = (rows != rows[:1]).any(axis=0)
    return Labelled(
        name, np.ascontiguousarray(rows[:, varying]), anomalous[whole], int(np.sum(~whole))
    )


def labelled_file(path: Path, options: ReadOptions | None = None) -> Labelled:
    """A history file with a label column, or arrays `X` and `y` in a .mat or .npz file."""
    if path.suffix.lower() in (".mat", ".npz"):
        with naming(path):
            return labelled(path.stem, *_arrays(path))
    history = read_history([path], options)
    if history.labels is None:
        raise UserError(f"{path}: no column is named label or fault; name one with --label-column")
    return labelled(path.stem, history.readings, history.labels != "")


def odds_path(data: Path, name: str) -> Path:
    """ODDS publishes MATLAB files; the pinned copy of `speech` is a NumPy archive."""
    archive = data / f"odds/{name}.npz"
    return archive if archive.exists() else archive.with_suffix(".mat")


def as_history(runs: Sequence[Floats], labels: Array | None = None) -> History:
    """Each run becomes an asset, with row order as time."""
    return History(
        sensors=[f"sensor{i}" for i in range(runs[0].shape[1])],
        readings=np.vstack(runs).astype(np.float32),
        assets=[f"run{i}" for i in range(len(runs))],
        slots=np.repeat(np.arange(len(runs)), [len(run) for run in runs]),
        labels=labels,
    )


def gas_turbine(data: Path) -> History:
    """Five years in time order. The source has no times, so its hourly rows are given some."""
    rows = read_history([data / f"uci-gas-turbine/gt_{year}.csv" for year in range(2011, 2016)])
    start = datetime(2011, 1, 1, tzinfo=UTC).timestamp()
    return replace(rows, times=start + 3600.0 * np.arange(len(rows)))


def edp(data: Path) -> History:
    return read_history([data / "edp/signals.parquet"])


def la_haute_borne(data: Path) -> History:
    return read_history([data / "wind/la-haute-borne-2014-jan-apr.csv.gz"])


def bearing_run(data: Path, name: str) -> History:
    rows = read_history([data / "bearings/amplitudes.parquet"])
    rows = rows[rows.slots == rows.assets.index(name)]
    fitted = [
        n
        for n, column in zip(rows.sensors, rows.readings.T, strict=True)
        if np.isfinite(column).any()
    ]
    return replace(rows, sensors=fitted, readings=rows.columns(fitted))


def tennessee_eastman(data: Path, fault: int, test: bool) -> Floats:
    rows = _numbers(data / f"tep/d{fault:02}{'_te' * test}.dat")
    return rows.T if fault == 0 and not test else rows


def turbofans(data: Path, name: str) -> list[Floats]:
    rows = _numbers(data / f"cmapss/train_{name}.txt")
    return np.split(rows[:, 2:], np.flatnonzero(np.diff(rows[:, 0])) + 1)


def skab_runs(data: Path) -> list[tuple[History, Flags]]:
    paths = [
        p for part in ("other", "valve1", "valve2") for p in sorted(data.glob(f"skab/{part}/*.csv"))
    ]
    if not paths:
        raise UserError(f"no SKAB runs under {data / 'skab'}")
    runs = [read_history([path]) for path in paths]
    return [
        (
            replace(run, sensors=run.sensors[:8], readings=run.readings[:, :8]),
            run.columns(["anomaly"])[:, 0] > 0,
        )
        for run in runs
    ]


def naval(data: Path) -> tuple[Floats, Floats]:
    """The readings, and the compressor's and the turbine's decay coefficients."""
    rows = _numbers(data / "naval/data.txt")
    return rows[:, :-2], rows[:, -2:]


def _numbers(path: Path) -> Floats:
    try:
        return np.loadtxt(path)
    except (OSError, ValueError) as error:
        raise UserError(f"cannot read {path}: {error}") from error


def _arrays(path: Path) -> tuple[Floats, Flags]:
    from scipy.io import loadmat

    try:
        with path.open("rb") as stream:
            arrays = np.load(stream) if path.suffix.lower() == ".npz" else loadmat(stream)
            found = [np.asarray(arrays[name], np.float64) for name in "Xy" if name in arrays]
    except OSError as error:
        raise UserError(f"cannot read it: {error.strerror or error}") from error
    except Exception as error:  # Both readers meet a damaged file with errors of many kinds.
        raise UserError(f"not a {path.suffix} file of numeric arrays") from error
    if len(found) < 2 or found[0].ndim != 2 or found[1].size != len(found[0]):
        raise UserError("it must hold a matrix X, and y with a label for each row")
    if not np.isin(found[1], (0, 1)).all():
        raise UserError("y must be 1 for an anomaly and 0 for any other row")
    return found[0], found[1].ravel() == 1
