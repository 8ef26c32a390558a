"""Turns the running monitor into statuses. It holds the lock only to copy.

This is where `normal` is earned: an asset shows its result only while usable samples arrive, and
shows it as calm only while that result is recent.
"""

from collections.abc import Iterator

import numpy as np

from turbinewatch.arrays import Flags, Floats
from turbinewatch.daemon.fleet import Asset, Fleet, Moment
from turbinewatch.daemon.monitor import Monitor
from turbinewatch.daemon.recent import SHORTEST_SILENCE_SECONDS, patience_for
from turbinewatch.engine.explanation import explain
from turbinewatch.engine.results import Results
from turbinewatch.engine.states import Cause, SensorFault, State
from turbinewatch.model.model import Model
from turbinewatch.outputs.status import AssetStatus

# Messages that are of no use must go on for this long before they count against an asset.
INTERRUPTED_SECONDS = 5.0
_CAUSES = list(Cause)
_CALM = (Cause.NONE, Cause.UNFAMILIAR_INPUT)


def asset_statuses(monitor: Monitor) -> list[AssetStatus]:
    everyone: list[AssetStatus] = []
    heard: list[tuple[Model, list[AssetStatus], Results, Floats, Flags]] = []
    with monitor.lock:
        now = Moment.now()
        for fleet in monitor.fleets.values():
            everyone += (statuses := list(_by_arrivals(monitor, fleet, now)))
            slots = np.flatnonzero([status.state is not State.NO_DATA for status in statuses])
            if newest := fleet.recent.newest(slots):
                is_old = newest[0].times < fleet.recent_from(slots, now)
                heard.append((fleet.model, [statuses[slot] for slot in slots], *newest, is_old))
    for model, statuses, results, since, is_old in heard:
        _fill_in_states(statuses, results, since, is_old)
        _fill_in_numbers(model, statuses, results)
    return everyone


def _by_arrivals(monitor: Monitor, fleet: Fleet, now: Moment) -> Iterator[AssetStatus]:
    """What can be said of each asset before its result is looked at."""
    count, log = len(fleet.assets), monitor.alarm_log
    arrivals, lines = fleet.arrivals[:count], fleet.timelines[:count]
    times = fleet.sample_times()
    intervals = arrivals.interval(lines.interval, now.date - times)
    # One that has never been heard may take as long as the history's rows did.
    intervals = np.where(np.isinf(times), lines.interval, intervals)
    patiences = np.full(count, fleet.no_data_after or patience_for(intervals))
    for asset, heard_at, time, interval, patience, has_result in zip(
        *(fleet.assets, arrivals.last.tolist(), times.tolist(), intervals.tolist()),
        *(patiences.tolist(), fleet.recent.has_result(count).tolist()),
        strict=True,
    ):
        status = AssetStatus(
            *(asset.name, fleet.model, log.known_assets[asset.name].alarms_raised),
            *(log.open_alarms(asset.name), time if time >= 0 else None),
            *(asset.gaps, asset.gap_seconds),
        )
        silence = now.monotonic - heard_at
        if monitor.has_lost(asset.sources):
            status.cause = Cause.SOURCE_LOST
        elif not asset.assembler.alive:
            status.cause = Cause.DIED
        elif (detail := _unusable(asset, now, silence > 1.1 * interval, silence)) is not None:
            status.cause, status.detail = Cause.UNUSABLE, detail
        elif silence > patience or not has_result:
            status.cause = Cause.NEVER_HEARD if status.last_sample_time is None else Cause.SILENT
        elif monitor.has_lost_since(asset.sources, heard_at):
            status.cause = Cause.SOURCE_LOST
        elif _repeats(asset, now):
            status.cause = Cause.REPEATING
        status.state = status.cause.state
        if status.state is State.NO_DATA:
            # Its last sample's own time stands in for an arrival from before the daemon started.
            own = time if time >= 0 else now.date - (now.monotonic - asset.known_since)
            status.since = now.date - silence if heard_at > -np.inf else min(own, now.date)
            status.is_overdue = now.date - status.since > patience
        elif status.cause:
            status.since = now.date - (now.monotonic - asset.assembler.echoes.began)
        yield status


def _unusable(asset: Asset, now: Moment, is_due: bool, silence: float) -> str | None:
    """What is wrong with the messages that come in place of its samples, if any do."""
    rows = asset.assembler.rows
    for kind in asset.garbled, asset.foreign:
        if kind.are_unusual(rows) and silence > now.monotonic - kind.began - 1:
            is_plain = kind is asset.garbled and kind.are_many(rows)
            if (is_plain or is_due) and silence > INTERRUPTED_SECONDS:
                return kind.detail
    return None


def _repeats(asset: Asset, now: Moment) -> bool:
    """The engine sees this too, but only after some steps."""
    echoes = asset.assembler.echoes
    return (
        echoes.are_many(asset.assembler.rows)
        and asset.fleet.engine.expects_movement
        and now.monotonic - echoes.began > SHORTEST_SILENCE_SECONDS
    )


def _fill_in_states(
    statuses: list[AssetStatus], results: Results, since: Floats, is_old: Flags
) -> None:
    columns = results.cause, results.times, results.judged_at, since, is_old, results.is_overdue
    for status, (code, time, judged_at, state_since, old, overdue) in zip(
        statuses, zip(*(column.tolist() for column in columns), strict=True), strict=True
    ):
        cause = _CAUSES[code]
        is_judged = cause in _CALM or cause is Cause.DEVIATION
        if status.cause is Cause.REPEATING and cause.state is not State.OFF:
            status.is_overdue = True
            continue
        status.cause, status.state, status.since = cause, cause.state, state_since
        if not is_judged:
            status.since = judged_at
            status.is_overdue = overdue or cause.state is State.DEGRADED
        elif status.alarms:
            status.cause, status.state = Cause.DEVIATION, State.ALARM
            status.since = min(alarm.raised_at for alarm in status.alarms)
        elif old and cause in _CALM:
            status.cause, status.state = Cause.OLD_SAMPLES, State.BEHIND
            status.since, status.is_overdue = time, True


def _fill_in_numbers(model: Model, statuses: list[AssetStatus], results: Results) -> None:
    is_watched = [status.state is not State.DEGRADED for status in statuses]
    judged = np.flatnonzero(~np.isnan(results.verdicts.score) & is_watched)
    verdicts, names = results.verdicts[judged], model.card.sensor_names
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
