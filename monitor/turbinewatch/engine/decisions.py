"""What happens to one asset on a row where something is due: alarms open, change and end."""

import numpy as np

from turbinewatch.arrays import Flags, Floats
from turbinewatch.engine.acceptance import fit_correction
from turbinewatch.engine.alarms import Change, Course, OpenAlarm
from turbinewatch.engine.culprits import Culprits, find_culprits
from turbinewatch.engine.deviations import joint_shifts, measure
from turbinewatch.engine.observation import Observation
from turbinewatch.engine.residuals import members
from turbinewatch.engine.state import NOT_BLAMED, Memory, Standing
from turbinewatch.model.model import Chart, Model


class Decision:
    """Changes the asset's `memory` and `standing`, one row each, and its `alarms` in place."""

    def __init__(
        self,
        model: Model,
        memory: Memory,
        standing: Standing,
        alarms: list[OpenAlarm],
        seen: Observation,
        row: int,
    ) -> None:
        self._model, self._memory, self._standing, self._alarms = model, memory, standing, alarms
        self._seen, self._row, self._tuning = seen, row, model.card.tuning
        self._count = int(memory.pacing.count[0])
        self._point = seen.block.residuals.operating_point[row]
        self._room = np.broadcast_to(seen.bands.room[row], model.signatures.shape[1])
        self.changes: list[tuple[Change, OpenAlarm]] = []

    def decide(self, courses: list[Course], position: int) -> None:
        """`courses` are those of the open alarms, and `position` is this row's in them."""
        for alarm, course in zip(list(self._alarms), courses, strict=True):
            if course.ends[position]:
                self._close(alarm, Change.CLEARED)
            elif course.is_acceptable[position] and self._accept(alarm):
                self._close(alarm, Change.ACCEPTED)
            elif course.turns_urgent[position]:
                alarm.is_urgent = True
                self.changes.append((Change.REVISED, alarm))
        # An alarm that ended has changed what the others are measured against: the next row tells.
        if not self._seen.due[self._row] or len(self._alarms) < len(courses):
            return
        suspicion = self._memory.suspicion
        if not self._seen.block.is_step[self._row]:
            self._raise_at_once()
        elif suspicion.steps_over[0]:
            self._raise()
        else:
            self._settle()
        suspicion.steps_over[:] = suspicion.gross_glimpses[:] = 0

    @property
    def _blamed(self) -> Flags:
        blamed: Flags = self._standing.blamed_as != NOT_BLAMED
        return blamed

    @property
    def _aside(self) -> Flags:
        aside: Flags = self._blamed | self._seen.block.unknown[self._row]
        return aside

    def _raise(self) -> None:
        seen, row = self._seen, self._row
        high, jumper = seen.charts.statistics[row] > self._model.limits, int(seen.jumped[row])
        culprits = self._culprits(self._aside, high)
        whole = next((alarm for alarm in self._alarms if not alarm.sensors), None)
        if whole and culprits.candidates and seen.bands.worst[row] > 1 and not culprits.erratic:
            # It was these all along.
            self._blame(culprits, whole)
        elif whole and jumper < 0:
            wait = min(self._count - whole.raised_on, self._model.card.memories[-1])
            self._standing.next_look[:] = self._count + round(wait)
        elif jumper >= 0:
            if not self._is_repaired(culprits := Culprits([jumper])):
                self._blame(culprits, None)
        elif not self._is_repaired(culprits):
            alarm = related = self._same_problem(culprits)
            if not (culprits.candidates or np.delete(high, Chart.CHANGE).any()):
                # The long memory takes its time to show the side effects of an older alarm.
                related = alarm or (self._alarms[-1] if self._alarms else None)
            if related and not culprits.erratic:
                # Seen together, they may have no culprit.
                others = self._aside & ~np.isin(range(self._aside.size), related.sensors)
                together = self._culprits(others, np.ones_like(high), is_new=False)
                if not together.candidates:
                    culprits = together
                elif not culprits.candidates:
                    # What is left is a side effect of the sensors that are blamed already.
                    culprits = Culprits([c for c in together.candidates if self._is_free(c)])
                    if not culprits.candidates:
                        return
                    alarm = related
            self._blame(culprits, alarm)

    def _is_free(self, candidate: int) -> bool:
        return bool((members(self._model, candidate) & ~self._aside).any())

    def _culprits(self, aside: Flags, high: Flags, is_new: bool = True) -> Culprits:
        return find_culprits(self._model, self._memory, aside, self._room, high, is_new)

    def _raise_at_once(self) -> None:
        """A gross deviation has lasted through several glimpses."""
        model, bands, row = self._model, self._seen.bands, self._row
        culprit = int(bands.row.evidence[row].argmax())
        culprits, aside = Culprits([culprit]), self._aside | members(model, culprit)
        left = measure(model.row_yardstick, bands.residuals[row, None], aside).ratio / self._room
        if left.max() > self._tuning.gross:
            culprits = Culprits([])
        if self._is_repaired(culprits) or (self._standing.next_look[0] and not culprits.candidates):
            return
        self._memory.means.short[:] = bands.capped[row]
        self._blame(culprits, self._same_problem(culprits)).is_urgent = True

    def _same_problem(self, culprits: Culprits) -> OpenAlarm | None:
        """The alarm that these came out just after, or that they have been creeping up behind."""
        _, medium_memory, long_memory = self._model.card.memories
        is_creeping = True
        if culprits.candidates:
            short, medium, _ = (each.shift[self._row] for each in self._seen.bands.by_memory)
            first = culprits.candidates[0]
            is_creeping = abs(medium[first]) > self._tuning.clearing * abs(short[first])
        for alarm in (alarm for alarm in reversed(self._alarms) if alarm.sensors):
            age = self._count - alarm.raised_on
            if age <= medium_memory / 2 or (
                is_creeping and (age <= long_memory or self._grows(alarm))
            ):
                return alarm
        return None

    def _grows(self, alarm: OpenAlarm) -> bool:
        """Whether its first sensor is far out, and much further than it has lately been."""
        first, bands = alarm.sensors[0], self._seen.bands
        if not (
            alarm.moments.size and bands.short_sizes[self._row, first] > self._tuning.urgent / 2
        ):
            return False
        lately = np.sqrt(alarm.squares[first] / max(alarm.moments[0, 0], 1e-9))
        return bool(self._tuning.culprit_share * abs(bands.row.shift[self._row, first]) > lately)

    def _blame(self, culprits: Culprits, alarm: OpenAlarm | None) -> OpenAlarm:
        model, standing, block = self._model, self._standing, self._seen.block
        change = Change.REVISED if alarm else Change.RAISED
        if alarm is None:
            standing.alarms_raised += 1
            standing.last_raised[:] = self._count
            number, now = int(standing.alarms_raised[0]), float(block.times[self._row])
            self._alarms.append(alarm := OpenAlarm(number, [], now, self._count))
        elif not alarm.sensors:
            self._end_whole_machine(alarm)
        if culprits.candidates:
            for candidate in culprits.candidates:
                sensors = np.flatnonzero(members(model, candidate) & ~self._aside[0])
                standing.blamed_as[0, sensors] = candidate
                shifts = self._shifts(0, self._memory.means.short)[0, sensors]
                alarm.sensors += sensors[np.argsort(-np.abs(shifts))].tolist()
            alarm.is_erratic |= culprits.erratic
            alarm.is_stuck = len(alarm.sensors) == 1 and block.is_flat[self._row, alarm.sensors[0]]
            if not standing.next_look[0]:
                self._memory.motion.dynamics[0, 0] = model.tensors.usual[Chart.DYNAMICS]
        else:
            standing.blamed_as[0, alarm.sensors] = NOT_BLAMED
            standing.next_look[:] = self._count + 1
            alarm.sensors, alarm.is_erratic, alarm.is_stuck = [], False, False
        alarm.quiet_steps, alarm.is_stuck = 0, bool(alarm.is_stuck)
        self.changes.append((change, alarm))
        return alarm

    def _close(self, alarm: OpenAlarm, change: Change) -> None:
        self._alarms[:] = [other for other in self._alarms if other is not alarm]
        self._standing.blamed_as[0, alarm.sensors] = NOT_BLAMED
        self._end_whole_machine(alarm)
        self._memory.suspicion.steps_over[:] = 0
        self.changes.append((change, alarm))

    def _end_whole_machine(self, alarm: OpenAlarm) -> None:
        if all(other.sensors or other is alarm for other in self._alarms):
            self._standing.next_look[:] = 0

    def _accept(self, alarm: OpenAlarm) -> bool:
        model, long_memory = self._model, self._model.card.memories[-1]
        correction = fit_correction(model, alarm, self._aside[0], self._room)
        if correction is None:
            # It may have been growing, and be steady by now: the fit starts afresh.
            alarm.moments = np.zeros((0, 0))
            alarm.acceptable_on = self._count + round(
                self._tuning.acceptance_memories * long_memory
            )
            return False
        if not (self._is_still_there(alarm) and self._explains(correction, alarm.sensors, 1.0)):
            alarm.acceptable_on = self._count + round(model.card.memories[1])
            return False
        self._standing.accepted += correction
        self._correct(correction, alarm.sensors)
        return True

    def _is_still_there(self, alarm: OpenAlarm) -> bool:
        """The long mean remembers a deviation that has ended; the medium one has let it go."""
        means, precision = self._memory.means, self._model.yardsticks[-1].precision
        medium, long = (self._shifts(-1, mean)[0] for mean in (means.medium, means.long))
        if alarm.sensors:
            medium, long = medium[alarm.sensors], long[alarm.sensors]
            return bool(medium @ long > self._tuning.clearing * long @ long)
        medium, long = means.medium[0] - medium, means.long[0] - long
        return bool(medium @ precision @ long > self._tuning.clearing * long @ precision @ long)

    def _is_repaired(self, culprits: Culprits) -> bool:
        """Sensors that are back where they were before an acceptance just lose that correction."""
        accepted = self._standing.accepted[0]
        named = members(self._model, np.array(culprits.candidates, int)).any(axis=0)
        sensors = np.flatnonzero(named).tolist()
        for undone, own in (accepted * named, sensors), (accepted * ~self._blamed, []):
            if undone.any() and self._explains(-undone, own, self._tuning.clearing):
                self._standing.accepted -= undone
                self._correct(-undone, own)
                return True
        return False

    def _explains(self, correction: Floats, sensors: list[int], share: float) -> bool:
        """Whether this row, so corrected, is within that share of these sensors' bands, or all."""
        yardstick, width = self._model.row_yardstick, len(self._model.scale)
        own = np.isin(range(width), sensors) if sensors else ~self._aside[0]
        residuals = self._seen.bands.residuals[self._row]
        both = np.array([residuals, residuals - self._point @ correction])
        measured = measure(yardstick, both, np.repeat(self._aside & ~own, 2, axis=0))
        # A single row is noisy, and gets two standard errors more.
        errors = 2 / np.sqrt(yardstick.information) / yardstick.band
        before, after = (measured.ratio / np.hypot(share * self._room, errors))[:, :width][
            :, own
        ].max(axis=1)
        return bool(after < min(before, 1))

    def _settle(self) -> None:
        """An unseen sister takes its mean residual so far as its own."""
        model, means = self._model, self._memory.means
        filled = -np.expm1(-self._count / model.card.memories[-1])
        offset = (means.long - self._shifts(-1, means.long)) @ model.tensors.beyond_inputs / filled
        correction = np.zeros(self._standing.correction.shape[1:])
        correction[0] = offset * ~self._aside
        self._standing.settles_at[:] = 0
        self._correct(correction, [])

    def _correct(self, correction: Floats, sensors: list[int]) -> None:
        """The means start again from no deviation of these sensors, or of any that is not aside."""
        model, memory = self._model, self._memory
        own = np.isin(range(correction.shape[1]), sensors)
        self._standing.correction += correction
        for index, mean in enumerate(memory.means.by_memory):
            shifts = self._shifts(index, mean, own)
            if sensors:
                mean -= shifts * own
            else:
                mean -= (mean - shifts) @ model.tensors.beyond_inputs * ~self._aside
        memory.pacing.regular[:] = 0
        memory.motion.dynamics[:] = model.tensors.usual[Chart.DYNAMICS]

    def _shifts(self, memory: int, residuals: Floats, also: Flags | bool = False) -> Floats:
        precision = self._model.yardsticks[memory].precision
        return joint_shifts(precision, residuals @ precision, self._aside | also)
