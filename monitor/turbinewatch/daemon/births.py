"""Keeps what Sparkplug births have declared in the daemon's state, one entry to a node."""

import hashlib
from collections.abc import Iterable

from turbinewatch.inputs.live.decoder import Decoder
from turbinewatch.inputs.live.source import Source
from turbinewatch.outputs.alarm_log import AlarmLog

_PREFIX = "sparkplug "


def save_births(alarm_log: AlarmLog, source: Source, decoder: Decoder, with_habits: bool) -> None:
    for node, packed in decoder.changed_births(with_habits).items():
        if packed != alarm_log.kept.get(key := _of_source(source) + node):
            alarm_log.keep(key, packed)


def restore_births(alarm_log: AlarmLog, source: Source, decoder: Decoder) -> None:
    """A source with none of its own, as after a change of topic, takes its broker's."""
    saved = _under(alarm_log, _of_source(source)) or _under(alarm_log, _of_broker(source))
    decoder.restore_births(list(saved.values()))
    restored = decoder.changed_births(with_habits=False)
    for key in _under(alarm_log, prefix := _of_source(source)):
        if restored.pop(key.removeprefix(prefix), None) is None:
            alarm_log.keep(key, None)
    for node, packed in restored.items():
        alarm_log.keep(prefix + node, packed)


def keep_births_only_of(alarm_log: AlarmLog, sources: Iterable[Source]) -> None:
    wanted = tuple(map(_of_source, sources))
    for key in _under(alarm_log, _PREFIX):
        if not key.startswith(wanted):
            alarm_log.keep(key, None)


def _under(alarm_log: AlarmLog, prefix: str) -> dict[str, bytes]:
    return {key: value for key, value in alarm_log.kept.items() if key.startswith(prefix)}


def _of_broker(source: Source) -> str:
    return f"{_PREFIX}{source.address} "


def _of_source(source: Source) -> str:
    return f"{_of_broker(source)}{hashlib.sha256(source.topic.encode()).hexdigest()[:8]} "
