"""An accepted deviation as a linear function of the operating point."""

import numpy as np

from turbinewatch.arrays import Flags, Floats
from turbinewatch.engine.alarms import OpenAlarm
from turbinewatch.engine.deviations import joint_shifts
from turbinewatch.engine.observation import Observation
from turbinewatch.model.model import Model


def gather(model: Model, alarm: OpenAlarm, seen: Observation, rows: slice) -> None:
    """Add these rows to what an acceptance of the alarm would be fitted to."""
    block, card = seen.block, model.card
    usable = block.is_step[rows] & ~block.unknown[rows, alarm.sensors].any(axis=1)
    steps = rows.start + np.flatnonzero(usable)
    # A fit of every sensor at once needs all the rows that it can get.
    memory = card.tuning.acceptance_memories * card.memories[-1]
    keep = np.exp(-1 / (memory if alarm.sensors else card.tuning.most_culprits * memory))
    weights = keep ** np.arange(len(steps))[::-1]
    point = block.residuals.operating_point[steps]
    residuals = seen.bands.residuals[steps]
    moments = (point.T * weights) @ np.hstack([point, residuals])
    squares = weights @ np.square(seen.bands.row.shift[steps, : residuals.shape[1]])
    if alarm.moments.size:
        moments += keep ** len(steps) * alarm.moments
        squares += keep ** len(steps) * alarm.squares
    alarm.moments, alarm.squares = moments, squares


def fit_correction(model: Model, alarm: OpenAlarm, aside: Flags, room: Floats) -> Floats | None:
    """What to add to the asset's correction. None if no steady deviation is there to accept."""
    terms, tuning, own = len(alarm.moments), model.card.tuning, alarm.sensors
    if not terms or not (weight := alarm.moments[0, 0]):
        return None
    gram, moment = alarm.moments[:, :terms], alarm.moments[:, terms:]
    fit = fit_line(gram, moment, tuning.slope_ridge)
    each_aside = np.broadcast_to(aside, fit.shape)

    def shifts(precision: Floats) -> Floats:
        return joint_shifts(precision, fit @ precision, each_aside)

    if not own:
        tensors = model.tensors
        free = fit - shifts(model.yardsticks[-1].precision)
        mean = gram[0] @ free / weight
        return (
            whole_correction(free, mean, tensors.beyond_inputs, tensors.beyond_bottleneck) * ~aside
        )

    precision = model.row_yardstick.precision
    line = shifts(precision)[:, own]
    scatter = (alarm.squares[own] - np.einsum("ij,ij->j", line, gram @ line)) / weight
    noise = np.diag(np.linalg.inv(precision[np.ix_(aside, aside)]))[np.cumsum(aside)[own] - 1]
    band = model.tensors.bands[0, own] * room[own] * np.sqrt(noise * np.diag(precision)[own])
    if (scatter - noise > np.square(tuning.acceptable_scatter * band)).any():
        return None
    correction: Floats = shifts(model.yardsticks[-1].precision) * np.isin(range(len(aside)), own)
    return correction


def fit_line(gram: Floats, moment: Floats, ridge: float) -> Floats:
    """Least squares on a constant and the operating point, from their sums of products."""
    # Three rows' worth more keeps the slopes flat after very few rows.
    penalty = np.append(1e-9, np.full(len(gram) - 1, 3 + ridge * gram[0, 0]))
    return np.linalg.solve(gram + np.diag(penalty), moment)


def whole_correction(
    fit: Floats, mean: Floats, beyond_inputs: Floats, beyond_bottleneck: Floats
) -> Floats:
    """Of a line through all residuals, the part that a correction takes.

    The slopes leave the machine's ordinary movement alone, and nothing changes an input.
    """
    correction: Floats = fit @ beyond_bottleneck
    correction[0] += mean @ (beyond_inputs - beyond_bottleneck)
    return correction
