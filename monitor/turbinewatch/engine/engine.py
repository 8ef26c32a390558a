"""The engine that the daemon, backtests and benchmarks share."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from turbinewatch.arrays import Flags, Floats, Ints
from turbinewatch.engine.alarms import AlarmEvent, Change, OpenAlarm
from turbinewatch.engine.judge import Judge
from turbinewatch.engine.observation import Block
from turbinewatch.engine.residuals import find_residuals
from turbinewatch.engine.results import Results, Verdicts
from turbinewatch.engine.runs import Runs, selection
from turbinewatch.engine.screening import Screen
from turbinewatch.engine.state import NOT_BLAMED, AssetStates
from turbinewatch.engine.states import STATE_OF_CAUSE, Cause, SensorFault, State
from turbinewatch.engine.steps import Stamps, Steps, take_steps
from turbinewatch.model.model import Model
from turbinewatch.names import name_key

# Readings in one pass: few enough for the working arrays to stay in the processor's cache.
READINGS_PER_PASS = 65_536
_OPENS = {Change.RAISED: 1, Change.REVISED: 0, Change.CLEARED: -1, Change.ACCEPTED: -1}


def rows_per_pass(sensors: int) -> int:
    return max(READINGS_PER_PASS // sensors, 256)


class Pass(NamedTuple):
    """What came of some of a batch's samples."""

    # Their places in the batch, by asset and time. Repeated and late ones are left out.
    samples: Ints
    # None if they completed nothing.
    results: Results | None
    events: list[AlarmEvent]


class Engine:
    def __init__(self, model: Model, accept_after: float = np.inf) -> None:
        """With `accept_after`, a deviation that lasts so many seconds is accepted."""
        self.model = model
        self.assets = 0
        self._screen = Screen(model.card)
        self._judge = Judge(model, AssetStates.blank(model, 0), accept_after=accept_after)
        self._known = {name_key(name): i for i, name in enumerate(model.card.assets)}

    @property
    def states(self) -> AssetStates:
        """Views of the state of every asset, by slot."""
        return self._judge.states[: self.assets]

    @property
    def expects_movement(self) -> bool:
        """Whether the history hardly ever had all readings stay the same for a step."""
        return self._screen.longest_all_flat < self.model.card.memories[0]

    @property
    def alarms(self) -> dict[int, list[OpenAlarm]]:
        """The open ones, by slot."""
        return self._judge.alarms

    def add_assets(self, names: Sequence[str]) -> None:
        """They get the next slots, and their own corrections if the model knows them."""
        first, self.assets = self.assets, self.assets + len(names)
        if (lacking := self.assets - len(self._judge.states)) > 0:
            spare = AssetStates.blank(self.model, max(lacking, first // 4))
            self._judge.states = self._judge.states.followed_by(spare)
        standing = self._judge.states.standing
        for slot, name in enumerate(names, first):
            if (known := self._known.get(name_key(name))) is not None:
                standing.correction[slot] = self.model.tensors.corrections[known]
                standing.known_offset[slot] = standing.correction[slot, 0]
                standing.settles_at[slot] = 0

    def alarms_raised(self, slot: int) -> int:
        return int(self._judge.states.standing.alarms_raised[slot])

    def keep_assets(self, slots: Ints) -> None:
        """Forget all others. These get the slots from 0."""
        self._judge.states, self.assets = self._judge.states[slots], len(slots)
        moves = enumerate(slots.tolist())
        self._judge.alarms = {new: self.alarms[old] for new, old in moves if old in self.alarms}

    def restore_alarms(self, slot: int, raised: int, alarms: list[OpenAlarm]) -> None:
        """Replace an asset's count of alarms and its open ones."""
        self.alarms.pop(slot, None)
        standing = self._judge.states.standing
        standing.alarms_raised[slot] = raised
        standing.blamed_as[slot], standing.next_look[slot] = NOT_BLAMED, 0
        for alarm in alarms:
            self.alarms.setdefault(slot, []).append(alarm)
            standing.blamed_as[slot, alarm.sensors] = alarm.sensors
            for candidate, twins in enumerate(self.model.card.twins, len(self.model.scale)):
                if set(twins) <= set(alarm.sensors):
                    standing.blamed_as[slot, twins] = candidate
            standing.next_look[slot] |= not alarm.sensors

    def score(
        self, slots: Ints, times: Floats | None, readings: Floats, stamps: Stamps | None = None
    ) -> Iterator[Pass]:
        """Score samples of any assets, and yield what comes of them piece by piece.

        `readings` is [row, sensor] in the model's order, with NaN where a reading is missing.
        A sample that is not later than all of its asset's earlier ones is skipped.
        With `stamps`, results and alarms are dated by those, and `times` only pace the steps.
        """
        order, card = np.argsort(slots, kind="stable"), self.model.card
        step, size = None if times is None else card.step, rows_per_pass(readings.shape[1])
        for start in range(0, len(order), size):
            rows, gathering = order[start : start + size], self._judge.states.gathering
            runs = Runs(slots[rows])
            if times is not None:
                fresh = times[rows] > runs.highest_before(gathering.time[runs.assets], times[rows])
                if not fresh.any():
                    continue
                if not fresh.all():
                    runs = Runs(slots[rows := rows[fresh]])
            state = gathering[runs.assets]
            count = runs.total(state.samples, np.ones(len(rows)))
            ticks = count if times is None else times[rows]
            gathering[runs.assets], steps = take_steps(
                *(state, runs, ticks),
                *(readings[rows].astype(np.float32, copy=False), step, card.tuning),
                self._screen.is_usable,
            )
            own = Stamps.in_order(ticks) if stamps is None else stamps[rows]
            before = self._judge.states.stamps[runs.assets]
            self._judge.states.stamps[runs.assets] = own[runs.lasts]
            if not len(steps):
                yield Pass(rows, None, [])
                continue
            clock = steps.times / step if step else count
            own = own.of_steps(before, runs, steps.rows, steps.times == ticks[steps.rows])
            steps.times = own.times
            steps.rows = rows[steps.rows]
            yield Pass(rows, *self._score_steps(steps, clock, own.fills_gap))

    def _score_steps(
        self, steps: Steps, clock: Floats, fills_gap: Flags
    ) -> tuple[Results, list[AlarmEvent]]:
        model, runs, running = self.model, Runs(steps.slots), self._judge.states.running
        running[runs.assets], screening = self._screen(running[runs.assets], runs, steps, clock)
        open_before = np.zeros(len(runs.assets), np.int64)
        if self.alarms:
            open_before[:] = [len(self.alarms.get(slot, ())) for slot in runs.assets.tolist()]

        judgeable = screening.cause == Cause.NONE
        chosen, events = selection(judgeable), list[tuple[int, AlarmEvent]]()
        if judgeable.any():
            own, screened = steps[chosen], screening[chosen]
            frozen, is_flat = screened.faults == SensorFault.FROZEN, screened.flat_for > 0
            offset = self._judge.states.standing.known_offset[own.slots]
            residuals = find_residuals(model, own.readings, screened.unknown, offset)
            verdicts, events = self._judge(
                Block(
                    *(own.slots, own.times, clock[chosen], own.is_step, fills_gap[chosen]),
                    *(frozen, is_flat, residuals),
                )
            )
        if not judgeable.all():
            of_all = Verdicts.blank(model, len(steps))
            if judgeable.any():
                of_all[chosen] = verdicts
            verdicts = of_all

        opened, counts = np.zeros(len(steps), np.int64), steps.is_step.copy()
        places = np.flatnonzero(judgeable)
        for row, event in events:
            opened[places[row]] += _OPENS[event.change]
            counts[places[row]] = True
        alarm = runs.total(open_before, opened) > 0
        calm = np.where(verdicts.unfamiliar >= 0, Cause.UNFAMILIAR_INPUT, Cause.NONE)
        verdict = np.where(verdicts.score > 1, Cause.DEVIATION, calm)
        cause, standstill = np.where(judgeable, verdict, screening.cause), screening.standstill
        state = np.where(judgeable & alarm, State.ALARM, STATE_OF_CAUSE[cause])
        results = Results(
            *(steps.rows, steps.slots, counts, steps.times, steps.readings, screening.faults),
            *(fills_gap, state, cause, standstill.since, self._screen.stops.is_overdue(standstill)),
            *(alarm, verdicts),
        )
        return results, [event for _, event in events]
