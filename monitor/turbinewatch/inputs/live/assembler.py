"""Builds one asset's rows, also from readings that are dated before its last row.

Those are a gateway's backlog, a resend, or a clock that was set back. They make rows of their own,
so that old and live values never mix.
"""

import heapq
import math

import numpy as np

from turbinewatch.inputs.live.row_builder import RowBuilder
from turbinewatch.inputs.live.table import Table

# Late readings wait at most this long, or until this many times wait, for the rest of their rows.
LONGEST_WAIT_SECONDS = 5.0
MOST_WAITING_TIMES = 20_000
# With only late readings for this long, and for three rows, theirs is the asset's clock now.
SET_BACK_SECONDS = 60.0
# A late row with fewer of the sensors comes of a few tags whose own clock lags.
LEAST_KNOWN_SHARE = 0.8


class Assembler(RowBuilder):
    __slots__ = ("_backlog",)

    def __init__(self, table: Table, slot: int) -> None:
        super().__init__(table, slot)
        self._backlog: _Backlog | None = None

    @property
    def _awaits_late_readings(self) -> bool:
        return bool(self._backlog and self._backlog.waiting)

    def _add_late(self, time: float, arrival: float, values: dict[int, float]) -> None:
        if not (backlog := self._backlog) or backlog.live_time != self.time:
            backlog = self._backlog = backlog or _Backlog(self._table, self)
            backlog.live_time, backlog.alone_since = self.time, arrival
        backlog.add(time, arrival, values)
        span = self._table.row_span
        if arrival - backlog.alone_since > max(SET_BACK_SECONDS, 4 * span * (span < math.inf)):
            backlog.close()
            self.close()
            self._backlog, self.time = None, -math.inf
            self.take_over(backlog.rows, list(range(len(self._table.sensors))))


class _Backlog:
    """Late readings, sorted into rows: a gateway may send one tag's after another's."""

    def __init__(self, table: Table, live: RowBuilder) -> None:
        self._table, self._live = table, live
        self.rows = self._new_rows()
        self.waiting: dict[float, dict[int, float]] = {}
        self._times: list[float] = []
        self._waiting_since = self._released = 0.0
        self.quiet_sweeps = 0
        # The live rows' time, and the arrival since which that has stood still.
        self.live_time = self.alone_since = math.nan

    def add(self, time: float, arrival: float, values: dict[int, float]) -> None:
        if not self.waiting:
            self._waiting_since = arrival
            self._table.open.add(self)
        if time not in self.waiting:
            heapq.heappush(self._times, time)
        (row := self.waiting.setdefault(time, {})).update(values)
        self.quiet_sweeps = 0
        if len(row) == self._table.complete:
            self._release(time)
        waited = arrival - self._waiting_since
        if waited > LONGEST_WAIT_SECONDS or len(self.waiting) > MOST_WAITING_TIMES:
            self._release(math.inf)

    def close(self) -> None:
        self._release(math.inf)
        self._table.open.discard(self)
        self.rows.close()

    def _release(self, until: float) -> None:
        while self._times and self._times[0] <= until:
            if (time := heapq.heappop(self._times)) < self._released:
                self.rows.close()
                self.rows = self._new_rows()
            self._released = time
            self.rows.slot, self.rows.hold = self._live.slot, self._live.hold
            self.rows.add(time, 0.0, self.waiting.pop(time))

    def _new_rows(self) -> RowBuilder:
        held = np.frombuffer(self._live.held)
        rows = RowBuilder(self._table, self._live.slot)
        rows.fewest_known = LEAST_KNOWN_SHARE * np.count_nonzero(~np.isnan(held))
        rows.seed({c: value for c, value in enumerate(held.tolist()) if not math.isnan(value)})
        return rows
