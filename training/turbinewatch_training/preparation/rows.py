"""The rows that training works on."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from turbinewatch.arrays import Array, Flags, Floats, Ints

BLOCKS = 20


def held_out_blocks(rows: int) -> Flags:
    """Every fourth block of time, which the network never trains on."""
    held_out: Flags = np.arange(rows) * BLOCKS // rows % 4 == 2
    return held_out


@dataclass(frozen=True)
class Rows:
    """In order of asset and time. A row that is left out leaves a gap in `clock`."""

    readings: Floats
    slots: Ints
    # Time in steps.
    clock: Floats
    # Row numbers in the prepared history.
    source: Ints

    def __len__(self) -> int:
        return len(self.slots)

    def __getitem__(self, index: Array | slice) -> "Rows":
        return Rows(self.readings[index], self.slots[index], self.clock[index], self.source[index])

    @property
    def held_out(self) -> Flags:
        return held_out_blocks(len(self))

    @property
    def by_asset(self) -> list[slice]:
        edges = [0, *np.flatnonzero(np.diff(self.slots)) + 1, len(self)]
        return [slice(first, end) for first, end in pairwise(edges)]

    def folds(self, count: int) -> Ints:
        """Each row's fold: a long stretch of every asset, so holding it out shows slow change."""
        lengths = [rows.stop - rows.start for rows in self.by_asset]
        return np.concatenate([np.arange(length) * count // length for length in lengths])
