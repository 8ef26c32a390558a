"""Every sensor against its band: on the row itself, and over each memory."""

from dataclasses import dataclass

import numpy as np

from turbinewatch.arrays import Flags, Floats, Ints
from turbinewatch.engine.deviations import Deviations, measure
from turbinewatch.engine.pacing import Cadence
from turbinewatch.engine.residuals import Residuals, members
from turbinewatch.engine.state import NOT_BLAMED, Means, Standing
from turbinewatch.model.model import Model


@dataclass(frozen=True)
class Bands:
    """One entry for each row. Shifts are in scales, and sizes in bands."""

    correction: Floats
    # Corrected; and the same with no sensor further out than the cap.
    residuals: Floats
    capped: Floats
    # The sensors that the cap brought in, or that are unknown.
    wild: Flags
    blamed: Flags
    aside: Flags
    # [row, candidate], or one column for all: how many times wider than calibrated the bands are.
    room: Floats
    row: Deviations
    by_memory: list[Deviations]
    # [row, candidate]: over the short memory, the larger with the medium one, and with all.
    short_sizes: Floats
    recent_sizes: Floats
    sizes: Floats
    # The largest size among the candidates that are not set aside.
    worst: Floats


def follow_bands(
    model: Model, state: Means, standing: Standing, cadence: Cadence, rows: Residuals
) -> tuple[Means, Bands]:
    """The state after each row. `standing` has one entry for each asset of the block."""
    runs, tuning, memories = cadence.runs, model.card.tuning, model.card.memories
    unknown = rows.unknown
    point = rows.operating_point.astype(np.float32)[:, None]
    correction = (point @ runs.each_row(standing.correction))[:, 0]
    residuals = rows.linearised - correction
    blamed_as = np.broadcast_to(runs.each_row(standing.blamed_as), unknown.shape)
    blamed = blamed_as != NOT_BLAMED
    aside = blamed | unknown

    room = np.where(standing.settles_at > 0, tuning.sister_room, 1.0)[runs.run, None]
    outside = rows.outside
    if outside.any() or state.outside.any():
        # Unfamiliar rows linger in the means, and so does the room for them.
        outside = cadence.mean(state.outside, outside, memories[-1])
        widening = np.maximum(outside, rows.outside) @ model.tensors.widening
        room = np.maximum(room, 1 + widening)

    row = measure(model.row_yardstick, residuals, aside)
    capped, wild = _capped(model, residuals, row, blamed_as, unknown, tuning.cap * room)
    means = [
        cadence.mean(mean, capped, memory)
        for mean, memory in zip(state.by_memory, memories, strict=True)
    ]
    by_memory = [measure(y, mean, aside) for y, mean in zip(model.yardsticks, means, strict=True)]
    short, medium, long = (measured.ratio / room for measured in by_memory)
    recent = np.maximum(short, medium)
    sizes = np.maximum(recent, long)
    worst = sizes.max(axis=1)
    if blamed.any():
        at, bands = np.nonzero(blamed), model.tensors.bands[:, blamed_as[blamed]]
        held = np.abs([measured.shift[at] for measured in by_memory]) / bands
        held /= np.broadcast_to(room, sizes.shape)[at]
        short[at], recent[at], sizes[at] = np.maximum.accumulate(held)
    return Means(means[0], means[1], means[2], outside), Bands(
        correction,
        residuals,
        capped,
        wild,
        blamed,
        aside,
        room,
        row,
        by_memory,
        short,
        recent,
        sizes,
        worst,
    )


def _capped(
    model: Model, residuals: Floats, row: Deviations, blamed_as: Ints, unknown: Flags, cap: Floats
) -> tuple[Floats, Flags]:
    """A few wild sensors are brought in one by one, so that they do not damp the others."""
    yardstick, width = model.row_yardstick, residuals.shape[1]
    aside = (blamed_as != NOT_BLAMED) | unknown
    far = np.flatnonzero((row.ratio > cap).any(axis=1))
    if not (len(far) or aside.any()):
        return residuals, unknown
    cap, shift = np.broadcast_to(cap, row.ratio.shape), row.shift[:, :width].copy()
    candidates = np.where(blamed_as != NOT_BLAMED, blamed_as, np.arange(width))
    evidence, left = row.evidence[far], np.zeros(len(residuals))
    for _ in range(model.card.tuning.most_culprits if len(far) else 0):
        worst = evidence.argmax(axis=1)
        picked = members(model, worst) & ~aside[far]
        aside[far] |= picked
        candidates[far] = np.where(picked, worst[:, None], candidates[far])
        measured = measure(yardstick, residuals[far], aside[far])
        shift[far], left[far] = measured.shift[:, :width], (measured.ratio / cap[far]).max(axis=1)
        evidence, far = measured.evidence[left[far] > 1], far[left[far] > 1]
    capped, at = residuals.copy(), np.nonzero(aside)
    most = np.where(unknown[at], 0.0, cap[at] * yardstick.band[candidates[at]])
    capped[at] -= shift[at] - shift[at].clip(-most, most)
    # With more than a few, the row counts as if the rest just reached their bands.
    capped[far] /= model.card.tuning.cap * left[far, None]
    aside[far] = True
    return capped, aside & (blamed_as == NOT_BLAMED) | unknown
