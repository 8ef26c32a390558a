"""The assets that share one model: their waiting rows, their engine and their alarms."""

import logging
import math
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from turbinewatch.arrays import Floats, Ints
from turbinewatch.daemon.journal import Journal
from turbinewatch.daemon.recent import Arrivals, Recent, patience_for
from turbinewatch.daemon.timeline import (
    ANY_READINGS,
    Arrival,
    Doubt,
    Gap,
    Samples,
    Timeline,
    Timelines,
)
from turbinewatch.durations import format_duration
from turbinewatch.engine.alarms import AlarmEvent, Change, OpenAlarm
from turbinewatch.engine.results import Results
from turbinewatch.engine.states import Cause, State
from turbinewatch.engine.steps import Stamps
from turbinewatch.engine.stops import Stops
from turbinewatch.inputs.instants import format_instant
from turbinewatch.inputs.live.assembler import Assembler
from turbinewatch.inputs.live.interruptions import Interruptions
from turbinewatch.inputs.live.table import Table
from turbinewatch.model.model import Model
from turbinewatch.names import listing, printable
from turbinewatch.outputs.alarm_log import AlarmLog

log = logging.getLogger(__name__)

SECONDS_BETWEEN_DEGRADED_LINES = 300.0


class Moment(NamedTuple):
    """Arrivals are timed on the monotonic clock, and samples' ages on the calendar."""

    monotonic: float
    date: float

    @classmethod
    def now(cls) -> "Moment":
        return cls(time.monotonic(), time.time())


@dataclass(slots=True)
class Asset:
    """What the daemon knows of an asset beside its fleet's arrays."""

    name: str
    fleet: "Fleet"
    assembler: Assembler
    # On the monotonic clock.
    known_since: float
    # The sources that it is heard from.
    sources: frozenset[str] = frozenset()
    # Its samples that could not be read, and its messages with only other tags.
    garbled: Interruptions = field(default_factory=Interruptions)
    foreign: Interruptions = field(default_factory=Interruptions)
    gaps: int = 0
    gap_seconds: float = 0.0


class Fleet:
    """Everything here is by slot, and the arrays have room to spare."""

    def __init__(self, model: Model, alarm_log: AlarmLog) -> None:
        self.model = model
        self.journal = Journal(model)
        self.engine, self.timelines, saved = self.journal.recover(alarm_log.journal)
        self.arrivals, self.recent = Arrivals.blank(0), Recent(model)
        self.table = table_for(model)
        self.assets: list[Asset] = []
        self.names: list[str] = []
        # Set from the config.
        self.max_clock_skew, self.no_data_after = 0.0, 0.0
        self._alarm_log = alarm_log
        self._doubts: dict[int, Doubt] = {}
        self._degraded_logged_at = -math.inf
        # Only what seldom changes can be assumed to have stood while nobody listened.
        lasting = np.where(
            np.isinf(self.table.patience), self.engine.states.gathering.readings, np.nan
        )
        for name in saved:
            self.add_asset(name)
        for asset, last, readings in zip(self.assets, self.sample_times(), lasting, strict=True):
            if last > -np.inf:
                asset.assembler.resume(float(last), readings)

    def add_asset(self, name: str) -> Asset:
        """With the alarms that the log has open for it."""
        slot = len(self.assets)
        self.assets.append(
            asset := Asset(name, self, Assembler(self.table, slot), time.monotonic())
        )
        self.names.append(name)
        if slot == len(self.arrivals):
            self.arrivals = self.arrivals.followed_by(Arrivals.blank(spare := slot // 4 + 1))
            self.recent.grow(spare)
        if slot == len(self.timelines):
            spare_lines = Timelines.blank(slot // 4 + 1, self.model.card.step)
            self.timelines = self.timelines.followed_by(spare_lines)
        if slot == self.engine.assets:
            self.engine.add_assets([name])
        if name in self._alarm_log.known_assets:
            self._restore_alarms(slot)
        else:
            self._alarm_log.add_asset(name)
        return asset

    def keep_assets(self, names: set[str]) -> None:
        """Let go of the others, and leave these as they are. No row may be waiting."""
        slots = np.flatnonzero([name in names for name in self.names])
        self.engine.keep_assets(slots)
        self.recent.keep_assets(slots)
        self.timelines, self.arrivals = self.timelines[slots], self.arrivals[slots]
        self.assets = [self.assets[slot] for slot in slots]
        self.names, self._doubts = [asset.name for asset in self.assets], {}
        for slot, asset in enumerate(self.assets):
            asset.assembler.slot = slot

    def take_over(self, moved: list[Asset], old: "Fleet") -> None:
        """Admit assets of another model, and judge their last rows so that no state goes blank."""
        taken = [self.add_asset(asset.name) for asset in moved]
        columns = [self.table.column(sensor) for sensor in old.table.sensors]
        for before, asset in zip(moved, taken, strict=True):
            asset.assembler.take_over(before.assembler, columns)
            asset.sources, asset.known_since = before.sources, before.known_since
            asset.gaps, asset.gap_seconds = before.gaps, before.gap_seconds
        slots, old_slots = (np.array([a.assembler.slot for a in each]) for each in (taken, moved))
        self.timelines[slots], self.arrivals[slots] = (
            old.timelines[old_slots],
            old.arrivals[old_slots],
        )
        if self.model.card.step and self.model.card.step == old.model.card.step:
            self.engine.states.running.take_stops(slots, old.engine.states.running[old_slots])
        if old.table.sensors != self.table.sensors:
            self.timelines.fingerprints[slots] = ANY_READINGS
        if len(slots := slots[self.arrivals.last[slots] > -np.inf]):
            newest = [self.assets[slot].assembler for slot in slots]
            self.table.ready += [(each.slot, each.time, each.held) for each in newest]
            slots, times, readings = self.table.take()
            stamps = Stamps.in_order(times)
            self._score(Samples(slots, self.timelines.clock[slots], readings, stamps), Moment.now())

    def score_ready(self, now: Moment) -> tuple[int, Counter[str]]:
        """Returns the number of rows scored, and each asset's number of repeated ones."""
        if not self.table.ready:
            return 0, Counter()
        slots, times, readings = self.table.take()
        timeline = Timeline(self.timelines, slots, times, readings)
        samples = timeline.place(Arrival(now.monotonic, self.arrivals.last, self._doubts))
        repeats = Counter[str]()
        self._count_gaps(timeline.gaps)
        if len(samples) < len(slots):
            repeats = Counter(self.names[slot] for slot in slots.tolist())
            repeats -= Counter(self.names[slot] for slot in samples.slots.tolist())
        if len(samples):
            self.journal.add(samples)
            self.arrivals.add(np.unique(samples.slots), now.monotonic)
            self._score(samples, now)
        return len(samples), repeats

    def sample_times(self) -> Floats:
        """Of each asset's last sample that was no backlog; minus infinity if it has had none."""
        lines = self.timelines[: len(self.assets)]
        return np.where(self.engine.states.stamps.fills_gap, lines.newest, lines.last)

    def recent_from(self, slots: Ints, now: Moment) -> Floats:
        """A result dated before this is old. A step is complete only when the next one begins."""
        interval, step = self.timelines.interval[slots], self.model.card.step or 0.0
        patience = np.maximum(patience_for(interval), self.no_data_after)
        return now.date - (patience + self.max_clock_skew + step * (interval < step / 2))

    def _score(self, samples: Samples, now: Moment) -> None:
        passes = self.engine.score(samples.slots, samples.clock, samples.readings, samples.stamps)
        for _, results, events in passes:
            for event in events:
                self._record(event)
            if results:
                self.recent.add(results, self.recent_from(results.slots, now))
                if (degraded := results.state == State.DEGRADED).any():
                    self._log_degraded(results, int(degraded.argmax()))

    def _restore_alarms(self, slot: int) -> None:
        """Unless the engine has them. With no sensor in this model, it is the machine's."""
        name, log_of = self.names[slot], self._alarm_log
        known, records = log_of.known_assets[name], log_of.open_alarms(name)
        numbers = [alarm.number for alarm in self.engine.alarms.get(slot, ())]
        raised = self.engine.alarms_raised(slot)
        if (raised, numbers) == (known.alarms_raised, [record.number for record in records]):
            return
        free, alarms = ~self.model.inputs, []
        for record in records:
            columns = [c for c in map(self.table.column, record.sensors) if c >= 0 and free[c]]
            free[columns] = False
            is_urgent = record.severity == "urgent"
            alarms.append(OpenAlarm(record.number, columns, record.raised_at, is_urgent=is_urgent))
            log.info("alarm %d stays raised until its model clears it", record.id)
        self.engine.restore_alarms(slot, known.alarms_raised, alarms)
        # What a broker delivers again must not raise a logged alarm a second time.
        self.timelines.start_after(slot, known.last_change or -math.inf)
        # A journal of rows alone would not bring these back.
        self.journal.start_over()

    def _count_gaps(self, gaps: list[Gap]) -> None:
        spans = defaultdict(list)
        for slot, start, end in gaps:
            asset, missing = self.assets[slot], end - start - self.timelines.interval[slot]
            asset.gaps += 1
            asset.gap_seconds += float(missing)
            spans[asset.name].append(f"{format_duration(end - start)} from {format_instant(start)}")
        for name, own in spans.items():
            log.warning("gap in the samples of %s: %s", printable(name), listing(own, len(own)))

    def _record(self, event: AlarmEvent) -> None:
        alarm = self._alarm_log.enter(event, self.names[event.slot], self.model.version)
        asset, why = printable(alarm.asset), printable(alarm.explanation)
        if event.change is Change.RAISED:
            log.warning("ALARM on %s: %s (id %d, %s)", asset, why, alarm.id, alarm.severity)
        elif event.change is Change.REVISED:
            log.warning("alarm %d on %s is now: %s (%s)", alarm.id, asset, why, alarm.severity)
        else:
            log.info("alarm %s on %s (id %d)", alarm.status, asset, alarm.id)

    def _log_degraded(self, results: Results, row: int) -> None:
        if (now := time.monotonic()) - self._degraded_logged_at >= SECONDS_BETWEEN_DEGRADED_LINES:
            self._degraded_logged_at = now
            lost = [self.table.sensors[i] for i in results.sensor_faults[row].nonzero()[0]]
            why = f"missing, frozen or bad: {listing(lost)}"
            if results.cause[row] == Cause.REPEATING:
                why = "every reading repeats the last"
            log.warning("%s cannot be judged; %s", printable(self.names[results.slots[row]]), why)


def table_for(model: Model) -> Table:
    card, stops = model.card, Stops(model.card)

    def is_off(row: Floats) -> bool:
        return bool(stops.says_off(row[None])[0])

    patience = [(sensor.longest_flat or np.inf) + 0.5 for sensor in card.sensors]
    return Table(card.sensor_names, patience, card.step, is_off)
