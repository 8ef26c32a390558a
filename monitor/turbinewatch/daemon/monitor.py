"""Every asset, in the fleet of its model: from a restart, through swaps of models, to the log."""

import logging
import threading
import time
from collections import defaultdict
from itertools import chain
from pathlib import Path

from turbinewatch.daemon.config import Config
from turbinewatch.daemon.fleet import Asset, Fleet, Moment
from turbinewatch.daemon.journal import CLEAR_ALL
from turbinewatch.durations import parse_duration
from turbinewatch.errors import UserError
from turbinewatch.inputs.live.assembler import Assembler
from turbinewatch.inputs.live.intake import REPEATED
from turbinewatch.inputs.live.readings import Reason, RejectedError
from turbinewatch.inputs.live.rejections import Rejections
from turbinewatch.inputs.live.table import Table
from turbinewatch.model.file import load_model
from turbinewatch.model.model import Model
from turbinewatch.names import printable
from turbinewatch.outputs.alarm_log import AlarmLog

log = logging.getLogger(__name__)


def load_models(config: Config) -> dict[str, Model]:
    if not config.model_files:
        raise UserError("no model: pass --model, or set `model` in the file given to --config")
    return {file: load_model(Path(file), config.device) for file in config.model_files}


class Monitor:
    def __init__(self, config: Config, models: dict[str, Model], alarm_log: AlarmLog) -> None:
        self.alarm_log = alarm_log
        self.assets: dict[str, Asset] = {}
        # By model version.
        self.fleets: dict[str, Fleet] = {}
        self.samples_scored = 0
        self.rejections = Rejections()
        # The source whose messages are being taken in.
        self.source = ""
        # Held while anything that a snapshot reads is changing.
        self.lock = threading.Lock()
        # The sources that are lost, and when each source's last loss began.
        self._lost: set[str] = set()
        self._lost_at: dict[str, float] = {}
        self.apply(config, models)
        alarm_log.journal.clear()

    def apply(self, config: Config, models: dict[str, Model]) -> None:
        """Touch only the assets that `config` gives another model. Their alarms go with them."""
        self.score_ready()
        with self.lock:
            self.config, self.models = config, models
            self.max_clock_skew = parse_duration(config.max_clock_skew)
            no_data_after = parse_duration(config.no_data_after or "0")
            before = list(self.fleets.values())
            self.fleets = {
                version: self.fleets.get(version) or Fleet(model, self.alarm_log)
                for version, model in {model.version: model for model in models.values()}.items()
            }
            for fleet in self.fleets.values():
                fleet.max_clock_skew, fleet.no_data_after = self.max_clock_skew, no_data_after
                fleet.journal.start_over()
            for fleet in dict.fromkeys([*before, *self.fleets.values()]):
                self._move_out_of(fleet)
            self.assets = {a.name: a for fleet in self.fleets.values() for a in fleet.assets}
            for name in (*self.alarm_log.known_assets, *config.assets):
                if name not in self.assets and self._version_for(name):
                    self._admit(name)
                elif name not in self.assets:
                    for alarm in self.alarm_log.give_up(name):
                        log.warning("alarm %d ends, as %s is ignored", alarm.id, printable(name))
            self._journal_is_stale = True

    def follow_sources(self, lost: set[str]) -> None:
        self._lost_at |= dict.fromkeys(lost - self._lost, time.monotonic())
        self._lost = lost

    def has_lost(self, sources: frozenset[str]) -> bool:
        return not self._lost.isdisjoint(sources)

    def has_lost_since(self, sources: frozenset[str], heard_at: float) -> bool:
        return any(self._lost_at[source] >= heard_at for source in sources & self._lost_at.keys())

    def table(self, asset: str) -> Table:
        if known := self.assets.get(asset):
            return known.fleet.table
        if not (version := self._version_for(asset)):
            raise RejectedError(Reason.UNUSED, "the config gives this asset no model")
        return self.fleets[version].table

    def assembler(self, asset: str, admit: bool) -> Assembler | None:
        if (known := self.assets.get(asset)) is None:
            if not admit:
                return None
            if len(self.assets) >= (most := self.config.max_assets):
                raise RejectedError(Reason.TOO_MANY_ASSETS, f"max_assets is {most:,}")
            with self.lock:
                known = self._admit(asset)
        if admit and self.source not in known.sources:
            known.sources |= {self.source}
        return known.assembler

    def interrupt(self, asset: str, count: int, is_garbled: bool, detail: str) -> None:
        if known := self.assets.get(asset):
            kind = known.garbled if is_garbled else known.foreign
            kind.add(known.assembler.rows, count)
            kind.detail = detail

    def score_ready(self, closing: bool = False) -> None:
        now = Moment.now()
        with self.lock:
            for fleet in self.fleets.values():
                self._score(fleet, now, closing)

    def commit(self, closing: bool = False) -> None:
        fleets = self.fleets.values()
        if self.alarm_log.is_due or closing:
            entries = (f.journal.statements(f.engine, f.timelines, f.names) for f in fleets)
            statements = chain([CLEAR_ALL] * self._journal_is_stale, *entries)
            if self.alarm_log.commit(statements):
                self._journal_is_stale = False
                return
        else:
            self.alarm_log.rescue()
        for fleet in fleets:
            fleet.journal.start_over()

    def _version_for(self, asset: str) -> str:
        file = self.config.model_file_for(asset)
        return file and self.models[file].version

    def _score(self, fleet: Fleet, now: Moment, closing: bool) -> None:
        if closing:
            fleet.table.close_all_rows()
        fleet.table.close_quiet_rows(now.monotonic)
        scored, repeats = fleet.score_ready(now)
        self.samples_scored += scored
        for name, count in repeats.items():
            self.rejections.add(Reason.LATE_OR_REPEATED, name.encode(), REPEATED, count)

    def _move_out_of(self, fleet: Fleet) -> None:
        by_version = defaultdict(list)
        for asset in fleet.assets:
            by_version[self._version_for(asset.name)].append(asset)
        staying = by_version.pop(fleet.model.version, [])
        if by_version:
            self._score(fleet, Moment.now(), closing=True)
            for version, assets in by_version.items():
                if version:
                    self.fleets[version].take_over(assets, fleet)
            fleet.keep_assets({asset.name for asset in staying})

    def _admit(self, name: str) -> Asset:
        asset = self.assets[name] = self.fleets[self._version_for(name)].add_asset(name)
        return asset
