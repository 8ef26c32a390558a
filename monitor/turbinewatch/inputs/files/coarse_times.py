"""Times that were saved in whole seconds or minutes, for rows that came faster than that."""

from dataclasses import replace

import numpy as np

from turbinewatch.arrays import Floats
from turbinewatch.inputs.history import History

_UNITS = {1.0: "second", 60.0: "minute"}
ROWS_COMPARED = 5000


def spread_coarse_times(history: History) -> History:
    """Rows that share a second or a minute are spread evenly over it, in the file's order."""
    if history.times is None or history.is_on_grid or (history.times % 1).any():
        return history
    order = history.time_order()
    times, is_new = history.times[order], np.ones(len(order), bool)
    is_new[1:] = (np.diff(times) != 0) | (np.diff(history.slots[order]) != 0)
    firsts = np.flatnonzero(is_new)
    sizes = np.diff(firsts, append=len(order))
    if len(firsts) < 2 or (usual_size := int(np.median(sizes))) < 2:
        return history
    unit = float(np.median(np.diff(times[firsts])))
    compared = history.readings[order[:ROWS_COMPARED]]
    if unit not in _UNITS or not _is_one_series(compared, usual_size):
        return history
    group, spread = is_new.cumsum() - 1, np.empty(len(order))
    spread[order] = times + unit * (np.arange(len(order)) - firsts[group]) / sizes[group]
    note = f"rows that share a {_UNITS[unit]} were spread over it"
    return replace(history, times=spread, notes=[*history.notes, note])


def _is_one_series(readings: Floats, rows_to_a_time: int) -> bool:
    """Neither copies of the same rows, nor several machines that take turns."""
    readings = np.nan_to_num(readings, posinf=0, neginf=0)
    to_next = np.abs(np.diff(readings, axis=0))
    to_same_turn = np.abs(readings[rows_to_a_time:] - readings[:-rows_to_a_time])
    moves = np.mean(to_next.any(axis=1)) > 1.2 / rows_to_a_time
    return bool(moves and (to_next.mean(axis=0) <= 1.5 * to_same_turn.mean(axis=0)).all())
