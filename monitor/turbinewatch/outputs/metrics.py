"""The daemon's status as Prometheus metrics."""

from collections.abc import Iterable, Iterator
from itertools import repeat

from prometheus_client.metrics_core import Metric
from prometheus_client.registry import Collector
from prometheus_client.samples import Sample

from turbinewatch.engine.states import State
from turbinewatch.model.model import CHART_TITLES, Chart
from turbinewatch.outputs.status import AssetStatus, Daemon, Status

PREFIX = "turbinewatch_"
_OF_ASSETS = {
    "alarm": "1 while any alarm of the asset is raised",
    "alarms_total": "Alarms raised, over all restarts",
    "alarm_since_timestamp_seconds": "When the deviation of the oldest raised alarm began",
    "open_alarm": "1 for each raised alarm, with its first sensor; none for the whole machine",
    "state": "1 for the asset's present state",
    "state_reason": "1 for the reason why the asset is not normal",
    "state_since_timestamp_seconds": "Since when the asset has not been normal or not been judged",
    "overdue": "1 while the asset has gone unwatched for longer than is usual for it",
    "gaps_total": "Gaps in the asset's own sample times",
    "gap_seconds_total": "The length of those gaps",
    "anomaly_score": "The worst deviation over its band or chart over its limit",
    **{chart.label: text for chart, text in CHART_TITLES.items()},
    **{f"{chart.label}_limit": f"Control limit of {PREFIX}{chart.label}" for chart in Chart},
    "sensor_contribution_ratio": "Share of the deviation that a top sensor accounts for",
    "sensor_value": "Reading of a top sensor, in its own unit",
    "sensor_expected": "What the model expects a top sensor to read",
    "sensor_band": "How far a top sensor may lastingly be from what is expected",
    "unfamiliar_input": "1 for the input that is furthest outside what the history covered",
    "sensor_fault": "1 while a sensor is missing, frozen, of bad quality or contradicted",
    "likely_fault_ratio": "Probability of the known fault that the raised alarm resembles",
    "last_sample_timestamp_seconds": "Time of the asset's latest scored sample",
}
_OF_THE_DAEMON = {
    "samples_scored_total": "Samples that went through the engine",
    "messages_rejected_total": "Messages that were not scored",
    "mqtt_connected": "1 while every source is connected and subscribed",
    "source_session_present": "1 if the broker still had this source's session when it connected",
    "source_session_expiry_seconds": "How long the broker keeps messages while the daemon is away",
    "source_qos": "The QoS that the broker granted; at 0 it keeps nothing for the daemon",
    "reload_successful": "0 while a new model or config could not be loaded and the old one runs",
    "alarm_log_writable": "0 while alarms cannot be written to disk",
    "model_info": "The models that are running, and on what",
}
_OF_SOURCES = [name for name in _OF_THE_DAEMON if name.startswith("source_")]
HELP = _OF_ASSETS | _OF_THE_DAEMON
_FULL_NAMES = {name: PREFIX + name for name in HELP}
_STATES = {state: state.label for state in State}
_CHARTS = [chart.label for chart in Chart]
_LIMITS = [f"{chart}_limit" for chart in _CHARTS]

Value = tuple[str, dict[str, str], float]


class StatusCollector(Collector):
    def __init__(self, daemon: Daemon, wanted: list[str] | None = None) -> None:
        """`wanted` are full names of metrics. Asking only about the daemon itself is cheap."""
        self._daemon = daemon
        self._names = [name for name in HELP if not wanted or PREFIX + name in wanted]

    def collect(self) -> Iterable[Metric]:
        samples: dict[str, list[Sample]] = {name: [] for name in HELP}
        status = self._daemon.status(with_assets=not _OF_THE_DAEMON.keys() >= set(self._names))
        for name, labels, value in _samples(status):
            samples[name].append(Sample(_FULL_NAMES[name], labels, value))
        for name in self._names:
            kind = "counter" if name.endswith("_total") else "gauge"
            family = Metric(PREFIX + name.removesuffix("_total"), HELP[name], kind)
            family.samples = samples[name]
            yield family


def _samples(status: Status) -> Iterator[Value]:
    yield "mqtt_connected", {}, all(source.subscribed for source in status.sources)
    for source in status.sources:
        answers = source.session_present, source.session_seconds, source.qos
        for name, answer in zip(_OF_SOURCES, answers, strict=True):
            if answer is not None:
                yield name, {"broker": source.broker, "topic": source.topic}, answer
    yield "reload_successful", {}, not status.reload_error
    yield "alarm_log_writable", {}, status.alarm_log_writable
    yield "samples_scored_total", {}, status.samples_scored
    for reason, count in status.rejected.items():
        yield "messages_rejected_total", {"reason": reason}, count
    for version, provider in {model.version: model.provider for model in status.models}.items():
        yield "model_info", {"version": version, "provider": provider}, 1
    for asset in status.assets:
        yield from _asset_samples(asset)


def _asset_samples(asset: AssetStatus) -> Iterator[Value]:
    labels = {"asset": asset.name}
    yield "alarm", labels, asset.alarm
    yield "alarms_total", labels, asset.alarms_raised
    for state, label in _STATES.items():
        yield "state", {"asset": asset.name, "state": label}, asset.state is state
    if asset.cause:
        yield "state_reason", labels | {"reason": asset.cause.label}, 1
        yield "state_since_timestamp_seconds", labels, asset.since
    yield "overdue", labels, asset.is_overdue
    yield "gaps_total", labels, asset.gaps
    yield "gap_seconds_total", labels, asset.gap_seconds
    yield from zip(_LIMITS, repeat(labels), asset.model.limits.tolist())
    if asset.alarms and (since := asset.alarm_since) is not None:
        yield "alarm_since_timestamp_seconds", labels, since
    for alarm in asset.alarms:
        yield "open_alarm", labels | {"id": str(alarm.id), "sensor": alarm.sensor}, 1
    if asset.unfamiliar_input is not None:
        yield "unfamiliar_input", labels | {"sensor": asset.unfamiliar_input}, 1
    if asset.last_sample_time is not None:
        yield "last_sample_timestamp_seconds", labels, asset.last_sample_time
    for sensor, fault in asset.sensor_faults.items():
        yield "sensor_fault", labels | {"sensor": sensor, "reason": fault.label}, 1
    if asset.statistics is None or asset.explanation is None:
        return
    yield "anomaly_score", labels, asset.score
    yield from zip(_CHARTS, repeat(labels), asset.statistics)
    for suspect in asset.explanation.suspects:
        of_sensor = labels | {"sensor": suspect.sensor}
        yield "sensor_contribution_ratio", of_sensor, suspect.share
        yield "sensor_value", of_sensor, suspect.actual
        yield "sensor_expected", of_sensor, suspect.expected
        yield "sensor_band", of_sensor, suspect.band
    if asset.alarm and (name := asset.explanation.fault):
        yield "likely_fault_ratio", labels | {"fault": name}, asset.explanation.fault_probability
