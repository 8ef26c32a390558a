"""Every asset, in the fleet of its model: from a restart, through swaps of models, to the log."""

import threading
import time
from collections import defaultdict
from itertools import chain
from pathlib import Path

import numpy as np

from turbinewatch.daemon.config import Config
from turbinewatch.daemon.fleet import Asset, Fleet
from turbinewatch.daemon.journal import CLEAR_ALL
from turbinewatch.durations import parse_duration
from turbinewatch.errors import UserError
from turbinewatch.inputs.live.assembler import Assembler
from turbinewatch.inputs.live.readings import Reason, RejectedError
from turbinewatch.inputs.live.rejections import Rejections
from turbinewatch.inputs.live.table import Table
from turbinewatch.model.file import load_model
from turbinewatch.model.model import Model
from turbinewatch.outputs.alarm_log import AlarmLog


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
        for model in {model.version: model for model in models.values()}.values():
            self._recover(Fleet(model, alarm_log))
        alarm_log.journal.clear()
        self.apply(config, models)

    def apply(self, config: Config, models: dict[str, Model]) -> None:
        """Move each asset to the model that `config` gives it. A raised alarm goes with it."""
        self.score_ready()
        with self.lock:
            self.config, self.models = config, models
            self.max_clock_skew = parse_duration(config.max_clock_skew)
            before, fleets = self.assets, self.fleets
            self.assets, self.fleets = {}, {}
            for version, model in {model.version: model for model in models.values()}.items():
                old = fleets.get(version)
                intact = old and all(self._version_for(name) == version for name in old.names)
                self.fleets[version] = old if old and intact else Fleet(model, self.alarm_log)
                self.fleets[version].journal.start_over()
            for fleet in self.fleets.values():
                self.assets |= {asset.name: asset for asset in fleet.assets}
            for name in (*self.alarm_log.known_assets, *config.assets):
                if name not in self.assets and self._version_for(name):
                    self._admit(name)
            moved: dict[Fleet, list[tuple[Asset, Asset]]] = defaultdict(list)
            for name, asset in self.assets.items():
                if before.get(name, asset) is not asset:
                    moved[asset.fleet].append((before[name], asset))
            for fleet, pairs in moved.items():
                fleet.take_over(pairs)
            self._journal_is_stale = True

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

    def score_ready(self, closing: bool = False) -> None:
        now = time.monotonic()
        with self.lock:
            for fleet in self.fleets.values():
                if closing:
                    fleet.table.close_all_rows()
                fleet.table.close_quiet_rows(now)
                self.samples_scored += fleet.score_ready(now)

    def commit(self, closing: bool = False) -> None:
        fleets = self.fleets.values()
        if self.alarm_log.is_due or closing:
            entries = (fleet.journal.statements(fleet.engine, fleet.names) for fleet in fleets)
            statements = chain([CLEAR_ALL] * self._journal_is_stale, *entries)
            if self.alarm_log.commit(statements):
                self._journal_is_stale = False
                return
        for fleet in fleets:
            fleet.journal.start_over()

    def _version_for(self, asset: str) -> str:
        file = self.config.model_file_for(asset)
        return file and self.models[file].version

    def _recover(self, fleet: Fleet) -> None:
        fleet.engine, names = fleet.journal.recover(self.alarm_log.journal)
        self.fleets[fleet.model.version] = fleet
        # Only what seldom changes can be assumed to have stood while nobody listened.
        lasting = np.isinf(fleet.table.patience)
        newest = fleet.engine.states.gathering
        for name, when, readings in zip(names, newest.time.tolist(), newest.readings, strict=True):
            asset = self.assets[name] = fleet.add_asset(name)
            if when > -np.inf:
                asset.assembler.resume(when, np.where(lasting, readings, np.nan))

    def _admit(self, name: str) -> Asset:
        fleet = self.fleets[self._version_for(name)]
        asset = self.assets[name] = fleet.add_asset(name)
        if record := self.alarm_log.known_assets.get(name):
            if record.last_change is not None:
                # What a broker delivers again must not raise a logged alarm a second time.
                asset.assembler.time = record.last_change
            fleet.restore_alarms(asset)
        else:
            self.alarm_log.add_asset(name)
        return asset
