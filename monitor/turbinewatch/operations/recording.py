"""Saves live telemetry as a CSV history, a second at a time."""

import csv
import io
import math
import os
import shutil
import time
from array import array
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from pathlib import Path

from turbinewatch.daemon.config import Config
from turbinewatch.durations import parse_duration
from turbinewatch.errors import UserError
from turbinewatch.files import atomic_write
from turbinewatch.inputs.formulas import guard_formula, unguard_formula
from turbinewatch.inputs.instants import iso_instant
from turbinewatch.inputs.live.assembler import Assembler
from turbinewatch.inputs.live.intake import Intake
from turbinewatch.inputs.live.readings import Reason, RejectedError
from turbinewatch.inputs.live.rejections import Rejections
from turbinewatch.inputs.live.subscription import Subscription, pause
from turbinewatch.inputs.live.table import GrowingTable, Table

KEYS = ["timestamp", "asset"]
SECONDS_BETWEEN_WRITES = 1.0
# No model says which sensors seldom change, so each may miss this many of its own intervals.
PATIENCE = 10.0


def record(config: Config, path: Path, is_over: Callable[[], bool]) -> int:
    """Returns the number of rows written. An earlier recording is continued."""
    recorder, rejections = _Recorder(config, path), Rejections()
    with ExitStack() as stack:
        feeds = {
            stack.enter_context(closing(subscription)): Intake(
                subscription.source, recorder, rejections, subscription.publish
            )
            for subscription in map(Subscription, config.all_sources)
        }
        for subscription, intake in feeds.items():
            intake.receive(subscription.open())
        written_at = time.monotonic()
        while not is_over():
            for subscription, intake in feeds.items():
                intake.receive(subscription.read())
                subscription.acknowledge()
            recorder.rows.close_quiet_rows(now := time.monotonic())
            if now - written_at >= SECONDS_BETWEEN_WRITES:
                written_at = now
                recorder.write()
            pause(feeds)
    recorder.rows.close_all_rows()
    recorder.write()
    return recorder.written


class _Recorder:
    def __init__(self, config: Config, path: Path) -> None:
        self.max_clock_skew = parse_duration(config.max_clock_skew)
        self.rows = GrowingTable(PATIENCE)
        self.written = 0
        self._config, self._path = config, path
        self._assemblers: dict[str, Assembler] = {}
        self._names: list[str] = []
        # The table's columns that are in the file. A tag joins them once it has held a number.
        self._columns = [self.rows.column(name) for name in _resume(path)]

    def table(self, asset: str) -> Table:
        if asset not in self._assemblers and self._config.ignores(asset):
            raise RejectedError(Reason.UNUSED, "the config ignores this asset")
        return self.rows

    def assembler(self, asset: str, admit: bool) -> Assembler | None:
        if admit and asset not in self._assemblers:
            if len(self._names) >= (most := self._config.max_assets):
                raise RejectedError(Reason.TOO_MANY_ASSETS, f"max_assets is {most:,}")
            self._assemblers[asset] = Assembler(self.rows, len(self._names))
            self._names.append(guard_formula(asset))
        return self._assemblers.get(asset)

    def interrupt(self, asset: str, count: int, is_garbled: bool, detail: str) -> None:
        """A recording shows no states."""

    def write(self) -> None:
        ready = [(slot, when, array("d", packed)) for slot, when, packed in self.rows.ready]
        self.rows.ready.clear()
        unseen = sorted(set(range(len(self.rows.sensors))) - set(self._columns))
        new = [c for c in unseen if any(_cell(row, c) for _, _, row in ready)]
        if new := [c for c in new if self.rows.sensors[c].lower() not in KEYS]:
            self._columns += new
            self._widen()
        lines = [
            [
                iso_instant(when),
                self._names[slot],
                *(_cell(row, column) for column in self._columns),
            ]
            for slot, when, row in ready
        ]
        if lines := [line for line in lines if any(line[len(KEYS) :])]:
            try:
                with self._path.open("ab") as stream:
                    stream.write(_csv(lines))
                    stream.flush()
                    os.fsync(stream.fileno())
            except OSError as error:
                raise UserError(f"cannot write {self._path}: {error.strerror}") from error
            self.written += len(lines)

    def _widen(self) -> None:
        """Earlier rows stay as they are: a short row reads as missing values."""
        names = [guard_formula(self.rows.sensors[column]) for column in self._columns]
        with atomic_write(self._path) as stream:
            stream.write(_csv([[*KEYS, *names]]))
            if self._path.exists():
                with self._path.open("rb") as old:
                    _header(old)
                    shutil.copyfileobj(old, stream)


def _resume(path: Path) -> list[str]:
    """An earlier recording's sensors. A last line that was cut off is removed."""
    if not path.exists() or not path.stat().st_size:
        return []
    with path.open("r+b") as stream:
        header = _header(stream)
        if header[: len(KEYS)] != KEYS:
            raise UserError(f"{path} is not a recording; choose another file")
        tail_at = stream.seek(max(path.stat().st_size - (1 << 17), 0))
        if (last_break := stream.read().rfind(b"\n")) >= 0:
            stream.truncate(tail_at + last_break + 1)
    return [unguard_formula(name) for name in header[len(KEYS) :]]


def _header(stream: Iterable[bytes]) -> list[str]:
    try:
        return next(csv.reader(line.decode() for line in stream), [])
    except (ValueError, csv.Error):
        return []


def _cell(row: "array[float]", column: int) -> str:
    return repr(row[column]) if column < len(row) and math.isfinite(row[column]) else ""


def _csv(lines: list[list[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(lines)
    return text.getvalue().encode()
