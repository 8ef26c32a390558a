"""Judges a block at once, cuts it at each asset's first event, decides that, and resumes."""

from dataclasses import dataclass, field

import numpy as np

from turbinewatch.arrays import Flags, Ints
from turbinewatch.engine.acceptance import gather
from turbinewatch.engine.alarms import AlarmEvent, Change, OpenAlarm, follow_alarm
from turbinewatch.engine.decisions import Decision
from turbinewatch.engine.explanation import explain
from turbinewatch.engine.observation import Block, Observation, observe
from turbinewatch.engine.results import Verdicts
from turbinewatch.engine.runs import Runs
from turbinewatch.engine.state import AssetStates
from turbinewatch.engine.verdicts import verdicts_of
from turbinewatch.model.model import Model

# Events come in bunches, and what lies beyond one is worked out in vain.
ROWS_AFTER_AN_EVENT = 64


@dataclass
class Judge:
    model: Model
    states: AssetStates
    # By slot, oldest first. An asset with none has no entry.
    alarms: dict[int, list[OpenAlarm]] = field(default_factory=dict)
    # Accept each deviation that is still there after so many seconds.
    accept_after: float = np.inf

    def __call__(self, block: Block) -> tuple[Verdicts, list[tuple[int, AlarmEvent]]]:
        """A verdict for each row, and the events with their rows."""
        events: list[tuple[int, AlarmEvent]] = []
        found, done = self._until_events(block, np.arange(len(block)), events)
        if done.all():
            return found, events
        pending, most = np.flatnonzero(~done), ROWS_AFTER_AN_EVENT
        while len(pending):
            slots, before = block.slots[pending], len(events)
            rows = pending[np.arange(len(slots)) - np.searchsorted(slots, slots) < most]
            found[rows], done[rows] = self._until_events(block[rows], rows, events)
            pending = pending[~done[pending]]
            most = ROWS_AFTER_AN_EVENT if len(events) > before else 4 * most
        return found, events

    def _until_events(
        self, block: Block, rows: Ints, events: list[tuple[int, AlarmEvent]]
    ) -> tuple[Verdicts, Flags]:
        """Verdicts, and which of them hold: each asset's, up to and with its first event."""
        model, states, runs = self.model, self.states, Runs(block.slots)
        standing = states.standing[runs.assets]
        seen = observe(model, states.memory[runs.assets], standing, runs, block)
        due, courses = seen.due.copy(), {}
        for run in np.flatnonzero(np.isin(runs.assets, list(self.alarms))) if self.alarms else ():
            own = slice(runs.firsts[run], runs.lasts[run] + 1)
            alarms = self.alarms[runs.assets[run]]
            courses[run] = [follow_alarm(model, a, seen, own, self.accept_after) for a in alarms]
            for course in courses[run]:
                due[own] |= course.due

        cuts = runs.first_or_last(due)
        states.memory[runs.assets] = seen.memory[cuts]
        for run, own_courses in courses.items():
            first, cut = runs.firsts[run], cuts[run]
            for alarm, course in zip(self.alarms[runs.assets[run]], own_courses, strict=True):
                alarm.quiet_steps = int(course.quiet_steps[cut - first])
                alarm.is_stuck = bool(course.is_stuck[cut - first])
                gather(model, alarm, seen, slice(first, cut + 1))
        verdicts = verdicts_of(model, seen, standing.next_look[runs.run] > 0)
        for run in np.flatnonzero(due[cuts]):
            slot, cut = int(runs.assets[run]), int(cuts[run])
            own, alarms = slice(slot, slot + 1), self.alarms.setdefault(slot, [])
            decision = Decision(model, states.memory[own], states.standing[own], alarms, seen, cut)
            decision.decide(courses.get(run, []), cut - runs.firsts[run])
            if not alarms:
                del self.alarms[slot]
            if decision.changes:
                verdicts[cut : cut + 1] = after = self._seen_anew(slot, seen, cut)
                events += [
                    (rows[cut], self._event(slot, seen, cut, after, *c)) for c in decision.changes
                ]
        return verdicts, np.arange(len(block)) <= cuts[runs.run]

    def _seen_anew(self, slot: int, seen: Observation, row: int) -> Verdicts:
        """An event's row under the alarms as they now stand, as a glimpse that leaves no trace."""
        block, own = seen.block[np.array([row])], np.array([slot])
        block.is_step[:] = False
        memory = self.states.memory[own]
        standing = self.states.standing[own]
        again = observe(self.model, memory, standing, Runs(own), block)
        return verdicts_of(self.model, again, standing.next_look > 0)

    def _event(
        self,
        slot: int,
        seen: Observation,
        row: int,
        verdict: Verdicts,
        change: Change,
        alarm: OpenAlarm,
    ) -> AlarmEvent:
        explanation = None
        if change in (Change.RAISED, Change.REVISED):
            readings = seen.block.residuals.readings[row, None]
            (explanation,) = explain(self.model, readings, verdict, [alarm.sensors])
        now, since = float(seen.block.times[row]), float(seen.memory.suspicion.over_since[row])
        return AlarmEvent(slot, alarm.number, change, now, since, alarm.is_urgent, explanation)
