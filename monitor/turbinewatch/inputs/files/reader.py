"""Reading history files as one history."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from turbinewatch.errors import UserError
from turbinewatch.inputs.files.coarse_times import spread_coarse_times
from turbinewatch.inputs.files.joining import join_tables
from turbinewatch.inputs.files.read_options import NO_COLUMN, ReadOptions
from turbinewatch.inputs.files.table import Table, read_table
from turbinewatch.inputs.files.times import UnsettledOrderError
from turbinewatch.inputs.history import History
from turbinewatch.names import listing, name_key

__all__ = ["ONLY_ASSET", "ReadOptions", "naming", "read_history"]

ONLY_ASSET = "machine"


@contextmanager
def naming(path: Path) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"{path}: {error}") from error


def read_history(
    paths: Sequence[Path], options: ReadOptions | None = None, rows: range | None = None
) -> History:
    """`rows` picks some of a Parquet file's."""
    options = options or ReadOptions()
    tables = _read_tables(paths, options, rows)
    empty = [table.path.name for table in tables if not table.rows]
    if not (tables := [table for table in tables if table.rows]):
        raise UserError(f"{paths[0]}: has a header but no rows")
    _require_alike(tables)
    _spell_alike(tables)
    history = spread_coarse_times(join_tables(tables, _asset_names(tables, options), options))
    notes = _notes(tables) + history.notes
    notes += [f"no rows in {listing(empty)}"] * bool(empty)
    left_out = {name: why for table in tables for name, why in table.left_out.items()}
    sensors = set(map(name_key, history.sensors))
    return replace(
        history,
        units={name: unit for table in tables for name, unit in table.units.items()},
        left_out={name: why for name, why in left_out.items() if name_key(name) not in sensors},
        notes=notes,
        reading=options,
    )


def _read_tables(paths: Sequence[Path], options: ReadOptions, rows: range | None) -> list[Table]:
    """A file whose dates are ambiguous takes the order of the others, if they agree on one."""
    tables: dict[int, Table] = {}
    for position, path in enumerate(paths):
        with naming(path):
            try:
                tables[position] = read_table(path, options, rows)
            except UnsettledOrderError:
                if len(paths) == 1:
                    raise
    if len(orders := {table.date_order for table in tables.values()} - {None}) == 1:
        options = replace(options, date_order=orders.pop())
    for position in sorted(set(range(len(paths))) - set(tables)):
        with naming(paths[position]):
            tables[position] = read_table(paths[position], options)
    return [tables[position] for position in range(len(paths))]


def _notes(tables: list[Table]) -> list[str]:
    """Each once, naming its files unless it is true of them all."""
    files = defaultdict(list)
    for table in tables:
        for note in table.notes:
            files[note].append(table.path.name)
    return [
        note if len(names) == len(tables) else f"{note} ({listing(names, 3)})"
        for note, names in files.items()
    ]


def _require_alike(tables: list[Table]) -> None:
    for table in tables:
        if not table.sensors:
            raise UserError(f"{table.path}: no column holds numbers")
    for what, having in (
        ("time", [table.times is not None for table in tables]),
        ("asset", [table.assets is not None for table in tables]),
    ):
        if any(having) and not all(having):
            raise UserError(
                f"{tables[having.index(False)].path} has no {what} column, "
                f"but {tables[having.index(True)].path} has one"
            )


def _spell_alike(tables: list[Table]) -> None:
    """Sensors take the spelling of the first file that has them."""
    spellings: dict[str, str] = {}
    # A file a tag, each with a column that is called only `Value`.
    by_file = all(len(table.sensors) == 1 for table in tables) and _differ_at_once(tables)

    def spell(name: str, table: Table) -> str:
        if by_file and table.tag_rows is None and name in table.sensors:
            name = _file_names(tables)[table.path]
        return spellings.setdefault(name_key(name), name)

    for table in tables:
        table.units = {spell(name, table): unit for name, unit in table.units.items()}
        if table.tag_rows:
            table.tag_rows = {spell(name, table): rows for name, rows in table.tag_rows.items()}
        table.sensors = {spell(name, table): cells for name, cells in table.sensors.items()}


def _asset_names(tables: list[Table], options: ReadOptions) -> pl.Series:
    if named := [table.assets for table in tables if table.assets is not None]:
        return pl.concat(named)
    names = dict.fromkeys((table.path for table in tables), ONLY_ASSET)
    if name_key(options.asset_column or "") != NO_COLUMN and _differ_at_once(tables):
        names = _file_names(tables)
        for table in tables:
            table.notes.append("each file is an asset, as they cover the same period")
    return pl.concat(pl.repeat(names[table.path], table.rows, eager=True) for table in tables)


def _file_names(tables: list[Table]) -> dict[Path, str]:
    """The files' names, or their folders' if those are all that differs."""
    stems = {table.path: Path(table.path.name.removesuffix(".gz")).stem for table in tables}
    if len(set(stems.values())) == len(stems):
        return stems
    return {path: f"{path.resolve().parent.name}/{stem}" for path, stem in stems.items()}


def _differ_at_once(tables: list[Table]) -> bool:
    """Whether files give one sensor different readings over the same period.

    Overlapping exports of one machine do not: they agree where they overlap.
    """
    latest: dict[str, tuple[pl.DataFrame, float]] = {}
    timed = [(table.times, table) for table in tables if table.times is not None]
    for times, table in sorted(timed, key=lambda pair: pair[0].min()) if len(timed) > 1 else []:
        for name, cells in list(table.sensors.items())[:8]:
            own = times if table.tag_rows is None else times[table.tag_rows[name]]
            readings = pl.DataFrame({"time": own, "value": cells})
            before, until = latest.get(name_key(name), (readings, -np.inf))
            if len(inside := readings.filter(pl.col("time") <= until)) > 0.3 * len(own):
                agreed = inside.join(before, ["time", "value"], "semi", nulls_equal=True)
                if len(agreed) < len(inside) / 2:
                    return True
            if own.max() > until:
                latest[name_key(name)] = readings, own.max()
    return False
