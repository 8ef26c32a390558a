"""The columns that rows are assembled into, and the rows that are ready."""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np

from turbinewatch.arrays import Floats, Ints
from turbinewatch.names import name_key

MOST_COLUMNS = 2000
# An incomplete row is closed after its asset has been quiet for this many sweeps.
SWEEP_SECONDS = 0.25
QUIET_SWEEPS = 4


def tag_key(tag: str) -> str:
    """A level of a topic and a level of nesting are the same thing."""
    return name_key(tag).replace("/", ".")


class OpenRow(Protocol):
    """Readings that wait for others, and are given up on when their asset falls quiet."""

    quiet_sweeps: int

    def close(self) -> None: ...


class Table:
    def __init__(
        self,
        sensors: list[str],
        patience: list[float],
        step: float | None = None,
        is_off: Callable[[Floats], bool] = lambda _row: False,
    ) -> None:
        self.sensors = sensors
        # How many readings make a row that lacks nothing.
        self.complete = len(sensors)
        # How many of its own intervals each sensor may go unreported.
        self.patience = np.array(patience)
        # Readings further apart than this belong to different rows.
        self.row_span = 0.75 * step if step else math.inf
        self.is_off = is_off
        self._columns = {tag_key(name): i for i, name in enumerate(sensors)}
        # Slot, time, and readings packed as doubles.
        self.ready: list[tuple[int, float, bytes]] = []
        self.open: set[OpenRow] = set()
        self._swept_at = 0.0

    def column(self, tag: str) -> int:
        """-1 if the tag is not one of the sensors."""
        return self._columns.get(tag_key(tag), -1)

    def close_quiet_rows(self, now: float) -> None:
        if now - self._swept_at >= SWEEP_SECONDS:
            self._swept_at = now
            for row in list(self.open):
                row.quiet_sweeps += 1
                if row.quiet_sweeps > QUIET_SWEEPS:
                    row.close()

    def close_all_rows(self) -> None:
        for row in list(self.open):
            row.close()

    def take(self) -> tuple[Ints, Floats, Floats]:
        """Slots, times and readings of the ready rows, of which there must be some."""
        slots, times, packed = zip(*self.ready, strict=True)
        self.ready.clear()
        with np.errstate(over="ignore"):
            readings = np.frombuffer(b"".join(packed)).astype(np.float32)
        return np.array(slots), np.array(times), readings.reshape(len(slots), -1)


class GrowingTable(Table):
    """For telemetry that no model describes yet: each new tag becomes a column."""

    def __init__(self, patience: float) -> None:
        super().__init__([], [])
        self.complete = MOST_COLUMNS + 1
        self._patience = patience

    def column(self, tag: str) -> int:
        if super().column(tag) < 0 and tag.strip() and len(self.sensors) < MOST_COLUMNS:
            self._columns[tag_key(tag)] = len(self.sensors)
            self.sensors.append(tag.strip())
            self.patience = np.append(self.patience, self._patience)
        return super().column(tag)
