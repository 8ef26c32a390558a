"""Which candidates account for what is out of its band or over its limit, if a few do."""

from typing import NamedTuple

import numpy as np

from turbinewatch.arrays import Flags, Floats
from turbinewatch.engine.charts import SHIFT_CHARTS, unsteadiness
from turbinewatch.engine.deviations import Deviations, energy, measure
from turbinewatch.engine.residuals import members
from turbinewatch.engine.state import Memory
from turbinewatch.model.model import Chart, Model


class Culprits(NamedTuple):
    # Likeliest first. None at all means that the whole machine has moved.
    candidates: list[int]
    # Whether they are blamed for scattering, and not for a shift.
    erratic: bool = False


class _Misfit(NamedTuple):
    """What is left of one row's deviations with some sensors set aside."""

    # By memory.
    measured: list[Deviations]
    sizes: Floats
    # By Chart: how far each is above its usual value; 0 for those that judge single rows.
    excess: Floats


def find_culprits(
    model: Model, memory: Memory, aside: Flags, room: Floats, high: Flags, is_new: bool = True
) -> Culprits:
    """For one row of one asset. `high` says which charts are over their limits.
    A problem that is not new may have spread to more sensors, up to the share that may be lost.

    Candidates are picked one by one, each on what the earlier ones leave unexplained. Ranking them
    side by side would also blame every healthy sensor that is coupled to a bad one.
    """
    tuning, tensors, picks = model.card.tuning, model.tensors, list[int]()
    spread = tuning.most_lost * np.sum(~model.inputs)
    most = tuning.most_culprits if is_new else max(tuning.most_culprits, spread)
    first = left = _misfit(model, memory, aside, room)
    # The dynamics are read off this one row, which says nothing unless it is far out.
    room_to_limit = tensors.limits - tensors.usual
    high = high & (first.excess > room_to_limit)
    is_unsteady = high[-1] and first.excess[-1] > tuning.dynamics_cap * room_to_limit[-1]
    high[Chart.DYNAMICS] = False

    def leaves(share: float) -> bool:
        return bool((high & (left.excess > share * first.excess)).any())

    while left.sizes.max() > 1 or (high & (left.excess > room_to_limit)).any():
        if not (near := left.sizes.max(axis=0) > tuning.quiet).any():
            break
        if len(picks) >= most and leaves(1 - tuning.culprit_share):
            return Culprits([])
        plainest = left.measured[int(left.sizes.max(axis=1).argmax())]
        onset = measure(model.jump_yardstick, memory.means.short - memory.means.long, aside)
        agrees = onset.shift * plainest.shift > 0
        evidence = plainest.evidence + tuning.onset_weight * onset.evidence * agrees
        picks.append(int(np.where(near, evidence[0], -1).argmax()))
        left = _misfit(model, memory, aside := aside | members(model, picks[-1]), room)
        if is_new and len(picks) == 1 and leaves(1 - tuning.first_share):
            return Culprits([])
    erratic = not picks and is_unsteady and not (aside | model.inputs).all()
    if erratic:
        picks, high[Chart.DYNAMICS] = [_least_steady(model, memory, aside)], True
        left = _misfit(model, memory, aside | members(model, picks[0]), room)
    return Culprits([]) if leaves(1 - tuning.culprit_share) else Culprits(picks, bool(erratic))


def _misfit(model: Model, memory: Memory, aside: Flags, room: Floats) -> _Misfit:
    means, energies = memory.means.by_memory, np.zeros(len(Chart))
    measured = [measure(y, mean, aside) for y, mean in zip(model.yardsticks, means, strict=True)]
    lagged_aside = memory.motion.unknown | np.tile(aside, 3)
    energies[Chart.DYNAMICS] = unsteadiness(model, memory.motion.residuals, lagged_aside)[0]
    for chart, i in SHIFT_CHARTS.items():
        energies[chart] = energy(model.yardsticks[i], means[i], measured[i], model.inputs)[0]
    excess = np.maximum(energies / np.square(room.max()) - model.tensors.usual, 0)
    return _Misfit(measured, np.vstack([each.ratio for each in measured]) / room, excess)


def _least_steady(model: Model, memory: Memory, aside: Flags) -> int:
    free = np.flatnonzero(~(aside[0] | model.inputs))
    each_aside = memory.motion.unknown | np.tile(aside | members(model, free), 3)
    lagged = np.repeat(memory.motion.residuals, len(free), axis=0)
    return int(free[unsteadiness(model, lagged, each_aside).argmin()])
