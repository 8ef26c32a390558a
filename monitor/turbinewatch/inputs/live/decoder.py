"""Tells a message's format from its topic and its shape, and decodes it."""

import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from turbinewatch.inputs.live.formats import kepware, opcua, plain, tag, telegraf, thingsboard
from turbinewatch.inputs.live.formats.json_text import objects, parse_json
from turbinewatch.inputs.live.readings import Readings, Reason, RejectedError
from turbinewatch.inputs.live.source import Source
from turbinewatch.inputs.live.topic import (
    CERTIFICATES,
    MOST_DOTS,
    SPARKPLUG_PREFIX,
    SPARKPLUG_PREFIXES,
    TopicPattern,
    as_levels,
)

if TYPE_CHECKING:
    from turbinewatch.inputs.live.formats.sparkplug import Sparkplug
    from turbinewatch.inputs.live.formats.sparkplug_nodes import Node

PLAIN, TAG, SPARKPLUG = "JSON", "one tag a topic", "Sparkplug B"
_GATEWAYS: dict[str, Any] = {
    "OPC UA PubSub JSON": opcua,
    "Kepware": kepware,
    "Telegraf JSON": telegraf,
    "ThingsBoard": thingsboard,
}


class Decoded(NamedTuple):
    format: str
    # Each with its asset's name.
    readings: list[Readings]
    # The object, if the message is one plain object that leaves naming the asset to its topic.
    document: dict[str, Any] | None = None


class Decoder:
    """Turns one source's messages into readings. Only Sparkplug needs it to remember anything."""

    def __init__(self, source: Source, publish: Callable[[str, bytes], None]) -> None:
        self._source, self._publish = source, publish
        self._pattern = TopicPattern(source.topic)
        self._sparkplug: Sparkplug | None = None
        self._dotted_assets: set[str] = set()

    def __call__(self, topic: str, payload: bytes, retained: bool = False) -> Decoded:
        if topic.startswith(CERTIFICATES):
            # Its values are as old as the birth, so only its names are of use.
            if (topic := topic.removeprefix(CERTIFICATES)).startswith(SPARKPLUG_PREFIXES):
                self._decode_sparkplug(topic, payload, retained=True)
            return Decoded(SPARKPLUG, [])
        if (match := self._match(topic)) is None:
            raise RejectedError(Reason.BAD_TOPIC, f"the topic does not fit {self._source.topic}")
        if topic.startswith(SPARKPLUG_PREFIXES):
            return Decoded(SPARKPLUG, self._decode_sparkplug(topic, payload, retained))
        topic = match.string
        asset = match["asset"] if self._pattern.names_asset else None
        if self._pattern.names_sensor:
            time, value = tag.decode(payload)
            if asset is None:
                asset = topic[: match.start("sensor")].strip("/") or "machine"
            return Decoded(TAG, [Readings(asset, time, {match["sensor"]: value})])

        document = parse_json(payload)
        name, readings = self._from_json(document)
        if asset is None and any(sample.asset for sample in readings):
            document = None
        named = [
            Readings((sample.asset or topic) if asset is None else asset, *sample[1:])
            for sample in readings
        ]
        if len(named) > 1 and all(sample.time and sample.time > 0 for sample in named):
            named.sort(key=lambda sample: sample.time or 0)
        return Decoded(name, named, document if name == PLAIN and type(document) is dict else None)

    def expect_assets(self, names: Iterable[str]) -> None:
        """Where RabbitMQ has split `wt.1/rpm`, only a known name tells the asset from the tag."""
        if self._pattern.names_asset and self._pattern.filter.endswith("+/#"):
            self._dotted_assets = {name for name in names if "." in name}

    def restore_births(self, saved: list[bytes]) -> None:
        """Take up the Sparkplug nodes from `changed_births` that this source's topic takes in."""
        if saved:
            self._load_sparkplug().nodes.restore(saved, self._takes_in)

    def changed_births(self, with_habits: bool) -> dict[str, bytes | None]:
        """Sparkplug nodes to save or, as None, to delete. Habits change with every message."""
        return self._sparkplug.nodes.changes(with_habits) if self._sparkplug else {}

    def interrupt(self) -> None:
        """Call when messages may have been missed, and with them a birth."""
        if self._sparkplug:
            self._sparkplug.nodes.interrupt()

    def _match(self, topic: str) -> re.Match[str] | None:
        match = self._pattern.match
        if (found := match(topic) or match(self._pattern.with_dots(topic) or topic)) is None:
            return None
        if self._dotted_assets:
            topic, at = found.string, found.start("asset")
            for dots in range(MOST_DOTS, 0, -1):
                joined = topic[at:].replace("/", ".", dots)
                if joined.partition("/")[0] in self._dotted_assets:
                    return match(topic[:at] + joined) or found
        return found

    def _takes_in(self, node: "Node", device: str) -> bool:
        levels = ("DDATA", node.name, device) if device else ("NDATA", node.name)
        topic = "/".join((SPARKPLUG_PREFIX + node.group, *levels))
        return bool(self._match(topic) or self._match(as_levels(topic)))

    def _from_json(self, document: object) -> tuple[str, list[Readings]]:
        if not (nodes := objects(document)) and document != []:
            raise RejectedError(
                Reason.NOT_AN_OBJECT,
                "it is not a JSON object; for one value a topic, put {sensor} in the topic",
            )
        name, readings = PLAIN, []
        for node in nodes:
            name = next((n for n, module in _GATEWAYS.items() if module.matches(node)), PLAIN)
            readings += _GATEWAYS.get(name, plain).decode(node, self._source)
        return name, readings

    def _decode_sparkplug(self, topic: str, payload: bytes, retained: bool) -> list[Readings]:
        return (self._sparkplug or self._load_sparkplug()).decode(topic, payload, retained)

    def _load_sparkplug(self) -> "Sparkplug":
        # Imported here: protobuf is a cost that other plants need not pay.
        from turbinewatch.inputs.live.formats.sparkplug import Sparkplug

        self._sparkplug = self._sparkplug or Sparkplug(self._source, self._publish)
        return self._sparkplug
