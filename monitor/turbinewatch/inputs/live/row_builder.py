"""Builds one asset's rows from readings that may come a few tags at a time, or only on change.

A row is closed when every live sensor has reported, when one reports again, when time has moved
on by most of a step, or when the asset falls quiet. A sensor that is not in a row keeps its value
for as long as it may be held, and is missing after that.
"""

import math
from array import array

import numpy as np

from turbinewatch.arrays import Floats
from turbinewatch.inputs.live.interruptions import Interruptions
from turbinewatch.inputs.live.table import Table

# A sensor's usual interval is its longest recent one, forgotten at this rate.
FORGETTING = 0.9
# After this many whole samples in a row, a key that is left out is missing at once.
WHOLE_SAMPLES = 3
# For this long after a dated reading, undated ones update values and leave the clock alone.
DATED_SECONDS = 3600.0


class RowBuilder:
    """For readings in order of time."""

    __slots__ = (
        *("_dated_until", "_fresh", "_heard", "_interval", "_intervals", "_needed", "_row_ends"),
        *("_row_time", "_table", "_whole", "alive", "echoes", "fewest_known", "held", "hold"),
        *("quiet_sweeps", "rows", "slot", "time"),
    )

    def __init__(self, table: Table, slot: int) -> None:
        self._table, self.slot = table, slot
        # The last row: its time and its packed readings.
        self.time = -math.inf
        self.held = b""
        self.alive = True
        # The rows that differed from the one before, and those that did not.
        self.rows, self.echoes = 0, Interruptions()
        # A row with fewer readings than this is not passed on.
        self.fewest_known = 0.0
        # Seconds for which values stand. None: each sensor's patience times its own interval.
        self.hold: float | None = None
        self.quiet_sweeps = 0
        self._fresh: dict[int, float] = {}
        self._row_time = self._row_ends = self._dated_until = 0.0
        self._needed = table.complete
        self._whole = 0
        # While all sensors report together, one interval and `time` stand for these two arrays.
        self._interval = 0.0
        self._heard: Floats | None = None
        self._intervals: Floats = np.empty(0)

    def add_row(self, time: float | None, arrival: float, packed: bytes) -> bool:
        """A whole sample. Like the other two, returns False if it brings nothing new."""
        if self._fresh:
            self.close()
        if time is None:
            time = arrival
        else:
            self._dated_until = arrival + DATED_SECONDS
        if time < self.time:
            self._add_late(time, arrival, dict(enumerate(array("d", packed))))
            return True
        if time == self.time and packed == self.held:
            return False
        self._whole += 1
        self._emit_complete(time, packed)
        return True

    def add_one(self, time: float | None, arrival: float, column: int, value: float) -> bool:
        """The same as `add` with one value, which is most often just the next in an open row."""
        fresh = self._fresh
        when = arrival if time is None else time
        if (
            fresh
            and self._row_time <= when < self._row_ends
            and column not in fresh
            and (time is None) == (arrival >= self._dated_until)
        ):
            fresh[column], self._row_time, self.quiet_sweeps = value, when, 0
            if len(fresh) >= self._needed:
                self.close()
            return True
        return self.add(time, arrival, {column: value})

    def add(self, time: float | None, arrival: float, values: dict[int, float]) -> bool:
        if len(values) == self._table.complete:
            return self.add_row(time, arrival, self._pack(values))
        fresh = self._fresh
        if time is not None:
            if fresh and arrival >= self._dated_until:
                self._row_time, self._row_ends = time, time + self._table.row_span
            self._dated_until = arrival + DATED_SECONDS
        elif arrival < self._dated_until:
            return self.amend(values, math.inf)
        else:
            time = arrival
        if time < self.time:
            return self._add_earlier(time, arrival, values)
        # Times may be coarser than the readings, so a value that changes makes a new row.
        if time == self.time and not fresh and not self._contradicts(time, values):
            return self.amend(values, time)
        if not fresh.keys().isdisjoint(values):
            changes = any(_differ(fresh.get(c, value), value) for c, value in values.items())
            if time > self._row_time or (changes and time == self._row_time):
                self.close()
        elif fresh and time > self._row_time and time >= self._row_ends:
            self.close()
        if not fresh:
            self._row_time, self._row_ends = time, time + self._table.row_span
            self._table.open.add(self)
        size = len(fresh)
        fresh.update(values)
        self._row_time, self.quiet_sweeps = max(self._row_time, time), 0
        is_new = len(fresh) > size
        if len(fresh) >= self._needed:
            self.close()
        return is_new

    def amend(self, values: dict[int, float], time: float) -> bool:
        """Take values that missed their row, where nothing newer is held: a change is not lost."""
        row, heard = self._arrays()
        newer = {column: value for column, value in values.items() if time > heard[column]}
        revived = sum(math.isnan(row[column]) for column in newer)
        self._needed = min(self._needed + revived, self._table.complete)
        row[list(newer)] = list(newer.values())
        heard[list(newer)] = min(time, self.time) if self.time > 0 else 0.0
        self.held = row.tobytes()
        return bool(newer)

    def seed(self, values: dict[int, float]) -> None:
        """Old values, such as retained ones, stand in only for sensors that seldom change."""
        patience = self._table.patience
        self.amend({c: value for c, value in values.items() if math.isinf(patience[c])}, 0.0)

    def resume(self, time: float, row: Floats) -> None:
        """Carry on from a row that was assembled before."""
        self.time, self.held = time, row.astype(np.float64).tobytes()
        self._heard, self._intervals = np.where(np.isnan(row), -np.inf, time), np.zeros(len(row))

    def take_over(self, old: "RowBuilder", columns: list[int]) -> None:
        """Carry on from a builder with no open row; `columns` says where each of its own goes."""
        row = np.full(len(self._table.sensors) + 1, np.nan)
        row[columns] = old._arrays()[0]
        self.resume(max(old.time, self.time), row[:-1])
        self.alive, self.hold = old.alive, old.hold
        self._dated_until = max(old._dated_until, self._dated_until)

    def forget(self) -> None:
        self.close()
        self.held, self._heard, self.alive = b"", None, False
        self._needed = self._table.complete

    def close(self) -> None:
        fresh, time = self._fresh, self._row_time
        if not fresh:
            return
        self._table.open.discard(self)
        if len(fresh) == self._table.complete:
            self._emit_complete(time, self._pack(fresh))
        elif time >= self.time:
            self._emit_partial(time, fresh)
        self._whole = 0
        fresh.clear()

    @property
    def _awaits_late_readings(self) -> bool:
        return False

    def _add_late(self, time: float, arrival: float, values: dict[int, float]) -> None:
        raise ValueError("readings out of order")

    def _add_earlier(self, time: float, arrival: float, values: dict[int, float]) -> bool:
        """Readings that just missed their row, or else belong to an older one."""
        is_late = self._contradicts(time, values) or self._awaits_late_readings
        is_news = self.amend(values, time)
        if is_late or (is_news and time < self.time - self._table.row_span):
            self._add_late(time, arrival, values)
        return is_late or is_news

    def _contradicts(self, time: float, values: dict[int, float]) -> bool:
        """Whether any differs from a value that was heard at that time or later."""
        row, heard = self._arrays()
        return any(time <= heard[c] and _differ(row[c], value) for c, value in values.items())

    def _emit_complete(self, time: float, packed: bytes) -> None:
        if self.time > 0:
            interval, remembered = time - self.time, FORGETTING * self._interval
            self._interval = interval if interval > remembered else remembered
        self._heard, self._needed = None, len(packed) // 8
        self._emit(time, packed)

    def _emit(self, time: float, packed: bytes) -> None:
        if packed == self.held:
            self.echoes.add(self.rows)
        else:
            self.rows += 1
        self.time, self.held, self.alive = time, packed, True
        self._table.ready.append((self.slot, time, packed))

    def _emit_partial(self, time: float, fresh: dict[int, float]) -> None:
        table, (row, heard) = self._table, self._arrays()
        columns, intervals = np.fromiter(fresh, np.intp), self._intervals
        row[columns] = list(fresh.values())
        since = np.where(heard[columns] > 0, time - heard[columns], 0.0)
        if self._whole >= WHOLE_SAMPLES:
            intervals[:] = math.ulp(0.0)
        intervals[columns] = np.maximum(since, FORGETTING * intervals[columns])
        heard[columns] = time
        hold = self.hold
        if hold is None:
            # A stopped machine has no changes to report.
            learnt = (intervals > 0) & (not table.is_off(row))
            expired = learnt & (time - heard > table.patience * np.where(learnt, intervals, 1.0))
        else:
            expired = time - np.where(heard > 0, heard, time) > hold
        row[expired] = np.nan
        self._needed = int(np.sum(~expired & np.isfinite(heard)))
        if self.fewest_known and np.count_nonzero(~np.isnan(row)) < self.fewest_known:
            self.time, self.held = time, row.tobytes()
        else:
            self._emit(time, row.tobytes())

    def _arrays(self) -> tuple[Floats, Floats]:
        """The held row, and the time of the row in which each sensor was last heard."""
        row, width = np.frombuffer(self.held).copy(), len(self._table.sensors)
        if self._heard is None:
            self._heard = np.full(len(row), self.time)
            self._intervals = np.full(len(row), self._interval)
        if spare := width - len(row):
            row = np.append(row, np.full(spare, np.nan))
        if spare := width - len(self._heard):
            self._heard = np.append(self._heard, np.full(spare, -np.inf))
            self._intervals = np.append(self._intervals, np.zeros(spare))
        return row, self._heard

    def _pack(self, values: dict[int, float]) -> bytes:
        return array("d", [values[column] for column in range(len(values))]).tobytes()


def _differ(one: float, other: float) -> bool:
    return one != other and not (math.isnan(one) and math.isnan(other))
