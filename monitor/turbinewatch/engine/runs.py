"""A block of rows as one run for each asset, with operations that carry on from the block before.

Each operation takes `carried`, one value for each asset of the block, and gives one for each row.
That is why results do not depend on how rows are batched or how assets interleave.
"""

import numpy as np

from turbinewatch.arrays import Array, Flags, Floats, Ints
from turbinewatch.engine.recurrence import solve_recurrence


class Runs:
    def __init__(self, slots: Ints) -> None:
        """`slots` holds each row's asset slot, sorted, and is not empty."""
        self.slots = slots
        self.is_first = np.ones(len(slots), bool)
        self.is_first[1:] = slots[1:] != slots[:-1]
        self.firsts = np.flatnonzero(self.is_first)
        self.lasts = np.append(self.firsts[1:], len(slots)) - 1
        self.assets = slots[self.firsts]
        # Each row's position in `assets`.
        self.run = self.is_first.cumsum() - 1
        self._one_row_each = len(self.firsts) == len(slots)

    def each_row(self, carried: Array) -> Array:
        """To be broadcast against the rows, and not written to."""
        return carried if self._one_row_each or len(carried) == 1 else carried[self.run]

    def previous(self, carried: Array, values: Array) -> Array:
        """Each row's value on the asset's row before it."""
        if self._one_row_each:
            return carried
        result = np.empty_like(values)
        result[1:] = values[:-1]
        result[self.firsts] = carried
        return result

    def latest(self, carried: Array, values: Array, where: Flags) -> Array:
        """The value on the asset's most recent row, this one included, on which `where` held.

        `where` has one flag for each row, or one for each value.
        """
        if where.all():
            return values
        column = (-1,) + (1,) * (values.ndim - 1)
        where = where.reshape(column) if where.ndim == 1 else where
        if self._one_row_each:
            return np.where(where, values, carried)
        result, firsts = values.copy(), self.firsts
        result[firsts] = np.where(where[firsts], values[firsts], carried)
        known = where | self.is_first.reshape(column)
        rows: Ints | slice = slice(None)
        if values.ndim > 1:
            # Usually few rows have anything to fill in, from the rows just before them.
            lacking = np.any(~known, axis=1)
            lacking[:-1] |= lacking[1:].copy()
            rows = np.flatnonzero(lacking)
        known = known[rows]
        source = np.arange(len(known), dtype=np.int32).reshape(column) * known
        result[rows] = np.take_along_axis(result[rows], np.maximum.accumulate(source), axis=0)
        return result

    def total(self, carried: Array, amounts: Array) -> Array:
        """The running sum over all of the asset's rows so far."""
        if self._one_row_each:
            return np.asarray(carried + amounts)
        sums = amounts.cumsum()
        return np.asarray(sums + (carried - sums[self.firsts] + amounts[self.firsts])[self.run])

    def streak(self, carried: Array, counts: Array, breaks: Flags) -> Array:
        """How many rows have counted since the asset's last break. A row may do both."""
        totals = self.total(carried, counts)
        streaks: Array = totals - self.latest(np.zeros_like(carried), totals - counts, breaks)
        return streaks

    def filter(self, carried: Floats, decay: Floats, drive: Floats) -> Floats:
        """y = decay * (the asset's previous y) + drive. Overwrites `drive`."""
        firsts = slice(None) if self._one_row_each else self.firsts
        drive[firsts] += decay[firsts, None] * carried
        if self._one_row_each:
            return drive
        return solve_recurrence(np.where(self.is_first, 0.0, decay), drive)

    def highest_before(self, carried: Floats, values: Floats) -> Floats:
        highest = self.previous(carried, values)
        for run in np.unique(self.run[late]) if (late := values <= highest).any() else ():
            rows = slice(self.firsts[run], self.lasts[run] + 1)
            highest[rows] = np.maximum.accumulate(highest[rows])
        return highest

    def first_or_last(self, where: Flags) -> Ints:
        """Each asset's first row on which `where` holds, or else its last."""
        rows: Ints = self.lasts.copy()
        found = np.flatnonzero(where)[::-1]
        rows[self.run[found]] = found
        return rows


def selection(chosen: Flags) -> Ints | slice:
    """An index for the chosen rows that copies nothing in the usual case, when all are."""
    return slice(None) if chosen.all() else np.flatnonzero(chosen)
