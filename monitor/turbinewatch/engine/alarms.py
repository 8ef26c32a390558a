"""An open alarm: what it blames, what it has seen since, and the events in its life."""

from dataclasses import dataclass, field
from enum import Enum

import numpy as np

from turbinewatch.arrays import Flags, Floats, Ints
from turbinewatch.engine.explanation import Explanation
from turbinewatch.engine.observation import Observation
from turbinewatch.engine.runs import Runs
from turbinewatch.model.model import Chart, Model


@dataclass
class OpenAlarm:
    # Counts the asset's alarms from 1.
    number: int
    # By position, worst first. None at all: the whole machine has moved.
    sensors: list[int]
    raised_at: float
    # The asset's count of judged steps: at the raising, and before which it cannot be accepted.
    raised_on: float = -np.inf
    acceptable_on: int = 0
    quiet_steps: int = 0
    is_urgent: bool = False
    is_erratic: bool = False
    # Whether its first sensor has stood still since before it was raised.
    is_stuck: bool = False
    # Sums of products that forget, of the operating point with itself and with the residuals,
    # and of each sensor's shift with itself. An acceptance is fitted to them.
    moments: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    squares: Floats = field(default_factory=lambda: np.zeros(0))


class Change(Enum):
    RAISED = "raised"
    # Its sensors or its severity have changed.
    REVISED = "revised"
    CLEARED = "cleared"
    ACCEPTED = "accepted"


@dataclass(frozen=True)
class AlarmEvent:
    slot: int
    number: int
    change: Change
    time: float
    # For an alarm that stays open: when its deviation began, its severity and its sensors.
    since: float
    is_urgent: bool
    explanation: Explanation | None


@dataclass(frozen=True)
class Course:
    """How an open alarm would go on through its asset's rows of a block."""

    quiet_steps: Ints
    is_stuck: Flags
    ends: Flags
    turns_urgent: Flags
    is_acceptable: Flags

    @property
    def due(self) -> Flags:
        return self.ends | self.turns_urgent | self.is_acceptable


def follow_alarm(
    model: Model, alarm: OpenAlarm, seen: Observation, rows: slice, accept_after: float
) -> Course:
    tuning, block, bands, own = model.card.tuning, seen.block, seen.bands, alarm.sensors
    is_step, usual, limits = block.is_step[rows], model.tensors.usual, model.limits
    calm_below = usual + tuning.clearing * (limits - usual)
    # It ends when it has been quiet for the off-delay, and the longest memory has come down too.
    if own:
        calm = bands.sizes[rows, own].max(axis=1) < tuning.clearing
        quiet = bands.recent_sizes[rows, own].max(axis=1) < tuning.quiet
        if alarm.is_erratic:
            quiet &= seen.memory.motion.dynamics[rows, 1] < limits[Chart.DYNAMICS]
    else:
        is_low = seen.charts.statistics[rows] < limits
        calm = (seen.charts.statistics[rows] < calm_below)[:, Chart.CHANGE] & (
            bands.worst[rows] < 1
        )
        quiet = np.delete(is_low, Chart.CHANGE, axis=1).all(axis=1)
        quiet &= (bands.by_memory[0].ratio[rows] < bands.room[rows]).all(axis=1)
    # Losing the blamed sensor must not clear its alarm.
    is_lost = block.unknown[rows, own].any(axis=1)
    # Nor does backlog from before it was raised say that it has ended.
    is_earlier = block.fills_gap[rows] & (block.times[rows] < alarm.raised_at)
    visible = is_step & ~is_lost & ~is_earlier
    runs = Runs(block.slots[rows])
    quiet_steps = runs.streak(np.array([alarm.quiet_steps]), quiet & visible, ~quiet & visible)
    ends = visible & calm & (quiet_steps >= max(round(model.card.alarm.off_delay), 1))
    frozen = block.frozen[rows, own].any(axis=1)
    is_stuck = np.zeros(len(calm), bool)
    if alarm.is_stuck:
        # It was the flat reading that raised the alarm, which gives way to the sensor's own fault.
        is_stuck = np.logical_and.accumulate(block.is_flat[rows, own[0]])
        ends |= is_stuck & frozen & is_lost & is_step
    urgency = bands.short_sizes[rows, own or slice(None)].max(axis=1)
    has_lasted = (block.times[rows] - alarm.raised_at >= accept_after) & (
        seen.memory.pacing.count[rows] >= alarm.acceptable_on
    )
    return Course(
        quiet_steps,
        is_stuck,
        ends,
        turns_urgent=visible & (urgency >= tuning.urgent) & (not alarm.is_urgent),
        is_acceptable=has_lasted & visible & ~(calm & quiet) & ~frozen,
    )
