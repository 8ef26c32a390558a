"""The assets that share one model: their waiting rows, their engine and their alarms."""

import logging
import math
import time
from dataclasses import dataclass

import numpy as np

from turbinewatch.arrays import Floats
from turbinewatch.daemon.journal import Journal
from turbinewatch.daemon.recent import Recent
from turbinewatch.engine.alarms import AlarmEvent, Change, OpenAlarm
from turbinewatch.engine.engine import Engine
from turbinewatch.engine.results import Results
from turbinewatch.engine.screening import COMPARISONS
from turbinewatch.engine.states import State
from turbinewatch.inputs.live.assembler import Assembler
from turbinewatch.inputs.live.table import Table
from turbinewatch.model.model import Model
from turbinewatch.names import listing, printable
from turbinewatch.outputs.alarm_log import AlarmLog

log = logging.getLogger(__name__)

SECONDS_BETWEEN_DEGRADED_LINES = 300.0


@dataclass(slots=True)
class Asset:
    name: str
    fleet: "Fleet"
    assembler: Assembler
    # The sources that it is heard from.
    sources: frozenset[str] = frozenset()


class Fleet:
    def __init__(self, model: Model, alarm_log: AlarmLog) -> None:
        self.model = model
        self.engine = Engine(model)
        self.journal = Journal(model)
        self.recent = Recent(model)
        self.table = table_for(model)
        self.assets: list[Asset] = []
        self.names: list[str] = []
        self._alarm_log = alarm_log
        self._degraded_logged_at = -math.inf

    def add_asset(self, name: str) -> Asset:
        self.assets.append(Asset(name, self, Assembler(self.table, len(self.assets))))
        self.names.append(name)
        self.recent.make_room(len(self.assets))
        if self.engine.assets < len(self.assets):
            self.engine.add_assets([name])
        return self.assets[-1]

    def restore_alarms(self, asset: Asset) -> None:
        """From the log. If this model lacks its sensors, it stands for the whole machine."""
        free = ~self.model.inputs
        alarms = []
        for record in self._alarm_log.open_alarms(asset.name):
            columns = [c for c in map(self.table.column, record.sensors) if c >= 0 and free[c]]
            free[columns] = False
            is_urgent = record.severity == "urgent"
            alarms.append(OpenAlarm(record.number, columns, record.raised_at, is_urgent=is_urgent))
            log.info("alarm %d stays raised until its model clears it", record.id)
        if raised := self._alarm_log.known_assets[asset.name].alarms_raised:
            self.engine.restore_alarms(asset.assembler.slot, raised, alarms)
            # A journal of rows alone would not bring these back.
            self.journal.start_over()

    def take_over(self, moved: list[tuple[Asset, Asset]]) -> None:
        """Judge each (old, new) asset's last row with this model, so that no state goes blank."""
        slots, heard_at = [], []
        for old, new in moved:
            columns = [self.table.column(sensor) for sensor in old.fleet.table.sensors]
            new.assembler.take_over(old.assembler, columns)
            new.sources = old.sources
            if (heard := old.fleet.recent.heard_at[old.assembler.slot]) > -math.inf:
                slots.append(new.assembler.slot)
                heard_at.append(heard)
                self.table.ready.append((slots[-1], new.assembler.time, new.assembler.held))
        self.score_ready(time.monotonic())
        self.recent.heard_at[slots] = heard_at

    def score_ready(self, now: float) -> int:
        """Returns the number of rows scored."""
        if not self.table.ready:
            return 0
        slots, times, _ = rows = self.table.take()
        self.journal.add(*rows)
        scored = 0
        for samples, results, events in self.engine.score(*rows):
            scored += len(samples)
            self.recent.hear(slots[samples], times[samples], now)
            for event in events:
                self._record(event)
            if results:
                self.recent.add(results)
                if (degraded := results.state == State.DEGRADED).any():
                    self._log_degraded(results, int(degraded.argmax()))
        return scored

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
            name = printable(self.names[results.slots[row]])
            log.warning("%s cannot be judged; missing, frozen or bad: %s", name, listing(lost))


def table_for(model: Model) -> Table:
    card, off = model.card, model.card.alarm.off
    off_column = card.sensor_names.index(off.sensor) if off else 0

    def is_off(row: Floats) -> bool:
        return bool(off and COMPARISONS[off.comparison](row[off_column], off.threshold))

    patience = [(sensor.longest_flat or np.inf) + 0.5 for sensor in card.sensors]
    return Table(card.sensor_names, patience, card.step, is_off)
