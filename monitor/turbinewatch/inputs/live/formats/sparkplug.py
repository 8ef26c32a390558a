"""Sparkplug B: the births, data and deaths of nodes and their devices, as readings."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from google.protobuf.message import DecodeError

from turbinewatch.inputs.live.formats.sparkplug_clock import MetricClock, in_seconds
from turbinewatch.inputs.live.formats.sparkplug_habits import SAMPLING
from turbinewatch.inputs.live.formats.sparkplug_metrics import (
    Declarations,
    Entry,
    Metrics,
    plain_floats,
)
from turbinewatch.inputs.live.formats.sparkplug_nodes import Device, Node, Nodes
from turbinewatch.inputs.live.formats.sparkplug_schema import Merged, Payload
from turbinewatch.inputs.live.formats.sparkplug_topic import split_topic
from turbinewatch.inputs.live.formats.sparkplug_trial import CURE, StaleAliasesError, try_aliases
from turbinewatch.inputs.live.readings import Readings, Reason, RejectedError, in_rounds
from turbinewatch.inputs.live.source import Source
from turbinewatch.inputs.live.topic import SPARKPLUG_PREFIX

SECONDS_BETWEEN_REBIRTHS = 60.0
_BOOLEAN = 11


class Sparkplug:
    """Decodes one source's Sparkplug messages, by what their nodes' births have declared."""

    def __init__(self, source: Source, publish: Callable[[str, bytes], None]) -> None:
        self._source, self._publish = source, publish
        self.nodes = Nodes()
        # The node that each asset's name belongs to, from its first readings until its death.
        self._owners: dict[str, Node] = {}

    def decode(self, topic: str, payload: bytes, retained: bool = False) -> list[Readings]:
        """Retained messages come in any order and may be old, so only their births change state."""
        if (levels := split_topic(topic, self.nodes.by_path)) is None:
            return []
        group, kind, node_name, name = levels
        is_data = kind.endswith("DATA")
        # Merged has the same header, and is all that the usual data message needs.
        message = _parse(Merged if is_data and not retained else Payload, payload)
        node, sent = self.nodes.node(group, node_name), in_seconds(message.timestamp)
        if retained:
            return [] if kind.endswith("DEATH") else self._retained(node, name, message, is_data)
        readings = []
        if kind == "NDEATH":
            is_current = node.dies_with(_birth_number(message))
            return self._declare_dead(node, node.devices) if is_current else []
        if kind == "NBIRTH":
            readings = self._declare_dead(node, node.devices)
            node.begin(_birth_number(message), sent)
        if node.follow(message.seq if message.HasField("seq") else None, sent):
            self._ask_for_birth(node)
        if is_data:
            return self._usual_data(node, name, message, sent) or self._data(node, name, payload)
        readings += self._declare_dead(node, [name])
        return readings if kind == "DDEATH" else readings + self._birth(node, name, message)

    def _usual_data(self, node: Node, name: str, merged: Any, sent: float) -> list[Readings]:
        device, asset = node.devices.get(name), self._asset(node, name)
        if (
            device
            and device.tried_in == node.breaks
            and device.trial is None
            and device.habits.messages
            and self._owners.get(asset) is node
            and (usual := plain_floats(merged, device.declared))
        ):
            stamp, values = usual
            self._remember(node, device, values)
            when = device.clock.date(in_seconds(stamp), sent, values)
            return [Readings(asset, when or None, values, on_change=True)]
        return []

    def _data(self, node: Node, name: str, payload: bytes) -> list[Readings]:
        message, metrics = _parse(Payload, payload), Metrics()
        if (device := node.devices.get(name)) is None:
            self.nodes.add(node, name, device := Device())
        metrics.read(message.metrics, device.declared, birth=False)
        try:
            released = try_aliases(node, device, message, metrics)
        except RejectedError as error:
            self._ask_for_birth(node)
            if isinstance(error, StaleAliasesError):
                self._drop_aliases(node, name)
            raise
        if metrics.unknown_aliases or not device.declared.datatypes:
            self._ask_for_birth(node)
        if metrics.unknown_aliases and not (metrics.live or metrics.historical):
            raise RejectedError(Reason.UNKNOWN_ALIAS, f"no birth has named its aliases; {CURE}")
        asset, sent = self._claim(node, name), in_seconds(message.timestamp)
        backlog = _backlog(asset, _telemetry(name, metrics.historical), device.clock, sent)
        if not metrics.live:
            return backlog
        values = {tag: value for _, tag, value in metrics.live}
        # Only declared tags are remembered, as only their number is bounded.
        tags = device.declared.datatypes.keys()
        declared = values if values.keys() <= tags else {t: values[t] for t in values.keys() & tags}
        if device.trial is None:
            self._remember(node, device, declared)
        live = [(0, tag, value) for tag, value in released.items() if tag not in values]
        live = _telemetry(name, live + metrics.live)
        if len(metrics.live) == len(values) or len({e[:2] for e in metrics.live}) == len(values):
            when = device.clock.date(metrics.stamped, sent, declared)
            return backlog + _at_once(asset, live, when)
        # A tag that comes at several times shows that its times advance.
        latest = device.clock.date(metrics.stamped, 0.0, declared)
        series: list[tuple[float | None, str, float]] = [
            (in_seconds(stamp) or latest, tag, value) for stamp, tag, value in live
        ]
        return backlog + list(in_rounds(asset, series, on_change=True))

    def _birth(self, node: Node, name: str, message: Any) -> list[Readings]:
        self._check_owner(node, name)
        device, metrics = _born(message)
        device.born_in = device.tried_in = node.breaks
        self.nodes.add(node, name, device)
        asset, sent = self._claim(node, name), in_seconds(message.timestamp)
        backlog = _backlog(asset, _telemetry(name, metrics.historical), MetricClock(), sent)
        return backlog + _at_once(asset, _telemetry(name, metrics.live), device.clock.chosen)

    def _retained(self, node: Node, name: str, message: Any, is_data: bool) -> list[Readings]:
        known, sent = node.devices.get(name), in_seconds(message.timestamp)
        if is_data:
            metrics = Metrics()
            is_sure = known and known.certified and sent >= (known.born_at or 0)
            metrics.read(
                message.metrics, known.declared if known and is_sure else Declarations(), False
            )
        else:
            device, metrics = _born(message)
            if known and known.born_at is not None and sent <= known.born_at:
                known.certified = sent == known.born_at
            elif sent >= node.born_at:
                if not name:
                    self._supersede(node, message)
                device.certified = device.clock.interrupted = True
                self.nodes.add(node, name, device)
        return _at_once(self._asset(node, name), _telemetry(name, metrics.live), sent)

    def _supersede(self, node: Node, birth: Any) -> None:
        """A node's birth that was missed voids those of its devices that came before it."""
        node.born_at, node.birth_number = in_seconds(birth.timestamp), _birth_number(birth)
        for name, device in list(node.devices.items()):
            if (device.born_at or 0) < node.born_at:
                self._drop_aliases(node, name)

    def _drop_aliases(self, node: Node, name: str) -> None:
        """The birth's time stays, so that a retained copy of it is not believed again."""
        stale = node.devices[name]
        self.nodes.add(node, name, Device(clock=stale.clock, born_at=stale.born_at))
        node.breaks += 1
        node.grave_break = node.breaks

    def _remember(self, node: Node, device: Device, values: dict[str, float]) -> None:
        device.habits.add(values)
        is_news = device.habits.messages in (1, SAMPLING)
        (self.nodes.changed if is_news else self.nodes.active).add(node.path)

    def _asset(self, node: Node, name: str) -> str:
        if self._source.asset_key == "path":
            return f"{node.path}/{name}" if name else node.path
        return name or node.name

    def _check_owner(self, node: Node, name: str) -> None:
        if (owner := self._owners.get(asset := self._asset(node, name), node)) is not node:
            raise RejectedError(
                Reason.BAD_TOPIC, f'{owner.path} also has a device {asset}; set asset_key = "path"'
            )

    def _claim(self, node: Node, name: str) -> str:
        self._check_owner(node, name)
        self._owners[asset := self._asset(node, name)] = node
        return asset

    def _declare_dead(self, node: Node, names: Iterable[str]) -> list[Readings]:
        deaths = []
        for name in [name for name in names if name in node.devices]:
            self.nodes.remove(node, name)
            if self._owners.get(asset := self._asset(node, name), node) is node:
                self._owners.pop(asset, None)
                deaths.append(Readings(asset, None, {}, died=True))
        return deaths

    def _ask_for_birth(self, node: Node) -> None:
        if self._source.rebirth and time.monotonic() - node.asked_at >= SECONDS_BETWEEN_REBIRTHS:
            node.asked_at = time.monotonic()
            command = Payload(timestamp=int(time.time() * 1000))
            command.metrics.add(name=b"Node Control/Rebirth", datatype=_BOOLEAN, boolean_value=True)
            topic = f"{SPARKPLUG_PREFIX}{node.group}/NCMD/{node.name}"
            self._publish(topic, command.SerializeToString())


def _parse(schema: Any, payload: bytes) -> Any:
    try:
        return schema.FromString(payload)
    except DecodeError as error:
        raise RejectedError(Reason.NOT_SPARKPLUG, "the payload is not Sparkplug B") from error


def _born(birth: Any) -> tuple[Device, Metrics]:
    device, metrics = Device(born_at=(sent := in_seconds(birth.timestamp))), Metrics()
    metrics.read(birth.metrics, device.declared, birth=True)
    device.clock.date_birth(metrics.stamped, sent)
    device.habits.last = {tag: value for _, tag, value in metrics.live}
    device.habits.widen()
    return device, metrics


def _birth_number(message: Any) -> int | None:
    numbers = (m.long_value or m.int_value for m in message.metrics if m.name == b"bdSeq")
    return next(numbers, None)


def _telemetry(device: str, entries: list[Entry]) -> list[Entry]:
    """Without the metrics by which a node is managed."""
    if device:
        return entries
    return [e for e in entries if not (e[1] == "bdSeq" or e[1].startswith("Node Control/"))]


def _at_once(asset: str, entries: list[Entry], when: float) -> list[Readings]:
    values = {tag: value for _, tag, value in entries}
    return [Readings(asset, when or None, values, on_change=True)] if values else []


def _backlog(asset: str, entries: list[Entry], clock: MetricClock, sent: float) -> list[Readings]:
    """Historical values, oldest first. Those that cannot be dated come last, as unreadable."""
    if not entries:
        return []
    times = clock.date_backlog({in_seconds(stamp) for stamp, _, _ in entries}, sent)
    samples: dict[float, dict[str, float]] = defaultdict(dict)
    for stamp, tag, value in entries:
        samples[times[in_seconds(stamp)] or math.inf][tag] = value
    return [
        Readings(asset, when if when < math.inf else math.nan, samples[when], on_change=True)
        for when in sorted(samples)
    ]
