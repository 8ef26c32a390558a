"""The status page: the fleet, worst first, and one page for each asset."""

import time
from collections import Counter
from typing import NamedTuple

import numpy as np

from turbinewatch.arrays import Floats
from turbinewatch.durations import format_duration
from turbinewatch.engine.states import Cause, State
from turbinewatch.inputs.instants import format_instant
from turbinewatch.model.model import CHART_TITLES, Chart
from turbinewatch.outputs.html import templates_of
from turbinewatch.outputs.status import AssetStatus, Daemon

MOST_ASSETS_LISTED = 200
MOST_ALARMS_LISTED = 20
# Being blind is worse than a warning.
_WORST_FIRST = (
    *(State.ALARM, State.NO_DATA, State.DEGRADED, State.BEHIND, State.WARNING),
    *(State.UNFAMILIAR, State.NORMAL, State.SETTLING, State.OFF),
)
_REASONS = {
    Cause.STOPPED: "Stopped",
    Cause.STANDING_IDLE: "Stopped, though its inputs call for running",
    Cause.STARTED: "Settling after a start",
    Cause.SENSORS_LOST: "Too many sensors are missing, frozen or bad",
    Cause.REPEATING: "Every reading repeats the last, so the gateway may be stuck",
    Cause.OLD_SAMPLES: "Its samples are old: a backlog, a replay or a wrong clock",
    Cause.NEVER_HEARD: "No usable sample of it is known",
    Cause.SILENT: "No sample arrives",
    Cause.SOURCE_LOST: "No sample has arrived since its broker was lost",
    Cause.DIED: "Its Sparkplug node reported its death",
    Cause.UNUSABLE: "Its messages cannot be used",
}


class Plot(NamedTuple):
    """On a canvas of 100 by 100, with y downwards."""

    title: str
    path: str
    limit_y: float
    top: float


def fleet_page(daemon: Daemon) -> str:
    status = daemon.status()
    counts = Counter(asset.state for asset in status.assets)
    return _render(
        "fleet.html",
        status=status,
        counts={state.label: counts[state] for state in _WORST_FIRST if counts[state]},
        assets=sorted(status.assets, key=_rank)[:MOST_ASSETS_LISTED],
        alarms=daemon.alarms(None, MOST_ALARMS_LISTED),
    )


def asset_page(daemon: Daemon, name: str) -> str | None:
    status = daemon.status()
    if (asset := next((asset for asset in status.assets if asset.name == name), None)) is None:
        return None
    times, ratios = daemon.trail(name)
    return _render(
        "asset.html",
        status=status,
        asset=asset,
        times=times,
        plots=[_plot(chart, times, ratios[:, chart]) for chart in Chart if len(times) > 1],
        alarms=daemon.alarms(name, MOST_ALARMS_LISTED),
    )


def _render(template: str, **values: object) -> str:
    templates = templates_of(__package__)
    templates.filters["instant"] = format_instant
    templates.filters["reason"] = _reason
    templates.filters["age"] = lambda since: format_duration(max(time.time() - since, 1), 2)
    return templates.get_template(template).render(**values)


def _reason(asset: AssetStatus) -> str:
    """Why it is not being watched, if it is not."""
    if not (reason := _REASONS.get(asset.cause, "")):
        return ""
    detail = f": {asset.detail}" if asset.detail else ""
    return f"{reason}{detail}.{' That is longer than usual.' * _has_stood_long(asset)}"


def _has_stood_long(asset: AssetStatus) -> bool:
    return asset.is_overdue and asset.state in (State.OFF, State.SETTLING)


def _rank(asset: AssetStatus) -> tuple[bool, int, bool, float, str]:
    over = asset.score if asset.state in (State.ALARM, State.WARNING) else 0.0
    state = _WORST_FIRST.index(State.BEHIND if _has_stood_long(asset) else asset.state)
    return not asset.alarm, state, not asset.sensor_faults, -over, asset.name


def _plot(chart: Chart, times: Floats, ratios: Floats) -> Plot:
    top = max(1.05 * float(np.nan_to_num(ratios).max()), 1.5)
    across = 100 * (times - times[0]) / (times[-1] - times[0])
    # The pen lifts over rows that were not judged.
    pens = np.where(np.append(True, np.isnan(ratios[:-1])), "M", "L")
    points = zip(pens, across, 100 - 100 * ratios / top, strict=True)
    path = "".join(f"{pen}{x:.2f},{y:.2f}" for pen, x, y in points if not np.isnan(y))
    return Plot(CHART_TITLES[chart], path, 100 - 100 / top, top)
