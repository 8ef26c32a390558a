"""Turns the running monitor into a Status. It holds the lock only to copy."""

import time

import numpy as np

from turbinewatch.daemon.fleet import Asset
from turbinewatch.daemon.monitor import Monitor
from turbinewatch.durations import parse_duration
from turbinewatch.engine.explanation import explain
from turbinewatch.engine.results import Results
from turbinewatch.engine.states import SensorFault, State
from turbinewatch.model.model import Model
from turbinewatch.outputs.alarm_log import AlarmLog
from turbinewatch.outputs.status import AssetStatus


def asset_statuses(monitor: Monitor, lost_sources: set[str]) -> list[AssetStatus]:
    everyone: list[AssetStatus] = []
    judged: list[tuple[Model, list[AssetStatus], Results]] = []
    with monitor.lock:
        now = time.monotonic()
        no_data_after = parse_duration(monitor.config.no_data_after or "0")
        for fleet in monitor.fleets.values():
            statuses = [_unheard(asset, monitor.alarm_log) for asset in fleet.assets]
            everyone += statuses
            slots = [
                slot
                for slot in fleet.recent.heard_lately(now, time.time(), no_data_after).tolist()
                if fleet.assets[slot].assembler.alive
                and lost_sources.isdisjoint(fleet.assets[slot].sources)
            ]
            if results := fleet.recent.newest(np.array(slots)):
                judged.append((fleet.model, [statuses[slot] for slot in slots], results))
    for model, statuses, results in judged:
        _fill_in(model, statuses, results)
    return everyone


def _unheard(asset: Asset, alarm_log: AlarmLog) -> AssetStatus:
    sample_time = asset.assembler.time
    return AssetStatus(
        name=asset.name,
        model=asset.fleet.model,
        alarms_raised=alarm_log.known_assets[asset.name].alarms_raised,
        alarms=alarm_log.open_alarms(asset.name),
        last_sample_time=sample_time if sample_time >= 0 else None,
    )


def _fill_in(model: Model, statuses: list[AssetStatus], results: Results) -> None:
    judged = np.flatnonzero(~np.isnan(results.verdicts.score))
    verdicts, names, states = results.verdicts[judged], model.card.sensor_names, list(State)
    for status, state in zip(statuses, results.state.tolist(), strict=True):
        status.state = states[state]
    for row, score, statistics, unfamiliar, explanation in zip(
        *(judged.tolist(), verdicts.score.tolist(), verdicts.statistics.tolist()),
        *(verdicts.unfamiliar.tolist(), explain(model, results.readings[judged], verdicts)),
        strict=True,
    ):
        status = statuses[row]
        status.score, status.statistics, status.explanation = score, statistics, explanation
        status.unfamiliar_input = names[unfamiliar] if unfamiliar >= 0 else None
    for row, column in zip(*results.sensor_faults.nonzero(), strict=True):
        statuses[row].sensor_faults[names[column]] = SensorFault(results.sensor_faults[row, column])
