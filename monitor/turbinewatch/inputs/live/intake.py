"""Takes one source's messages to their assets' assemblers, and accounts for every one."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from operator import itemgetter
from struct import Struct
from typing import Any, Protocol

from turbinewatch.durations import format_duration
from turbinewatch.inputs.live.assembler import Assembler
from turbinewatch.inputs.live.decoder import TAG, Decoded, Decoder
from turbinewatch.inputs.live.formats import plain, tag
from turbinewatch.inputs.live.packets import MOST_PAYLOAD_BYTES, Message
from turbinewatch.inputs.live.readings import (
    LONGEST_NAME,
    Readings,
    Reason,
    RejectedError,
    check_size,
)
from turbinewatch.inputs.live.rejections import Rejections
from turbinewatch.inputs.live.shape import Shape, compile_shape
from turbinewatch.inputs.live.source import Source
from turbinewatch.inputs.live.table import Table, tag_key
from turbinewatch.names import listing

# What is remembered to save time is bounded; past these, messages take the slower way.
MOST_ROUTES = 250_000
MOST_TAGS = 100_000
MOST_SHAPES = 64
_LONGEST_ROUTED_TOPIC = 256
_LATE = "its time is not after that of a sample already scored"


class Assets(Protocol):
    max_clock_skew: float

    def table(self, asset: str) -> Table:
        """The table that this asset's rows go into."""

    def assembler(self, asset: str, admit: bool) -> Assembler | None:
        """An asset is admitted only once it has sent a usable sample."""


class Intake:
    def __init__(
        self,
        source: Source,
        assets: Assets,
        rejections: Rejections,
        publish: Callable[[str, bytes], None],
    ) -> None:
        self._source, self._assets, self._rejections = source, assets, rejections
        self.decoder = Decoder(source, publish)
        self._renames = {tag_key(name): sensor for name, sensor in source.tags.items()}
        self._hold = source.hold_seconds
        self._arrival = 0.0
        # Each tag that has been seen, with the name that the config gives it.
        self.tags: dict[str, str] = {}
        self.forget_routes()

    def forget_routes(self) -> None:
        """Call when tables or assemblers have been replaced."""
        # For a known topic: its assembler, and its one column or the shape of its whole rows.
        self._routes: dict[bytes, tuple[Assembler, Any]] = {}
        self._columns: dict[Table, dict[str, int]] = {}
        self._packers: dict[tuple[Table, int], tuple[Callable[..., bytes], Callable[..., Any]]] = {}
        self._shapes: dict[tuple[Table, tuple[str, ...]], Shape | None] = {}

    def receive(self, messages: list[Message]) -> None:
        # Arrival times always rise, also when the system clock is set back.
        now = time.time()
        arrival, latest = max(now, self._arrival), now + self._assets.max_clock_skew
        routes, decode_tag = self._routes, tag.decode
        for topic, payload, retained in messages:
            arrival += 1e-6
            try:
                if (route := routes.get(topic)) and payload and not retained:
                    assembler, way = route
                    if type(way) is int:
                        when, value = decode_tag(payload)
                        if when is None or 0 <= when <= latest:
                            if not assembler.add_one(when, arrival, way, value):
                                raise RejectedError(Reason.LATE_OR_REPEATED, _LATE)
                            continue
                    elif (row := way(payload)) and (row[0] is None or 0 <= row[0] <= latest):
                        if not assembler.add_row(row[0], arrival, row[1]):
                            raise RejectedError(Reason.LATE_OR_REPEATED, _LATE)
                        continue
                arrival = self._receive_unrouted(topic, payload, bool(retained), arrival, latest)
            except RejectedError as error:
                self._rejections.add(error.reason, topic, str(error))
            except Exception as error:  # The broker would bring the message back after a crash.
                self._rejections.add(Reason.INTERNAL_ERROR, topic, repr(error)[:200])
        self._arrival = arrival

    def _receive_unrouted(
        self, topic: bytes, payload: bytes | None, retained: bool, arrival: float, latest: float
    ) -> float:
        if payload is None:
            raise RejectedError(Reason.TOO_LARGE, f"it is over {MOST_PAYLOAD_BYTES:,} bytes")
        decoded = self.decoder(topic.decode(errors="replace"), payload)
        if retained:
            for sample in decoded.readings:
                self._seed(sample)
            raise RejectedError(Reason.RETAINED, "a retained message is no proof of life")
        if not decoded.readings:
            raise RejectedError(Reason.UNUSED, "it carries no readings")
        for sample in decoded.readings:
            arrival += 1e-6
            try:
                assembler = self._add(sample, arrival, latest)
            except RejectedError as error:
                self._rejections.add(error.reason, topic, str(error))
                continue
            if assembler and (decoded.format == TAG or decoded.document):
                self._learn_route(topic, decoded, assembler)
        return arrival

    def _add(self, sample: Readings, arrival: float, latest: float) -> Assembler | None:
        name = sample.asset or ""
        if sample.died:
            if assembler := self._assets.assembler(name, admit=False):
                assembler.forget()
            return None
        if sample.time is not None and not 0 <= sample.time <= latest:
            raise _bad_time(sample.time, arrival)
        table = self._table(sample)
        values = self._whole_row(table, sample.values) or self._by_column(table, sample)
        assembler = self._assets.assembler(name, admit=bool(values))
        if not values or assembler is None:
            # Beside the tags that a model needs, an asset usually has others.
            reason = Reason.UNUSED if assembler and assembler.time > 0 else Reason.NO_SENSORS
            sent = listing([key[:40] for key in sample.values]) or "no keys"
            raise RejectedError(reason, f"it has {sent}; the model needs {listing(table.sensors)}")
        assembler.hold = math.inf if self._hold is None and sample.on_change else self._hold
        if not (
            assembler.add_row(sample.time, arrival, values)
            if isinstance(values, bytes)
            else assembler.add(sample.time, arrival, values)
        ):
            raise RejectedError(Reason.LATE_OR_REPEATED, _LATE)
        return assembler

    def _seed(self, sample: Readings) -> None:
        values = self._by_column(table := self._table(sample), sample)
        lasting = any(math.isinf(table.patience[column]) for column in values)
        if assembler := self._assets.assembler(sample.asset or "", admit=lasting):
            assembler.seed(values)

    def _table(self, sample: Readings) -> Table:
        if not 0 < len(name := sample.asset or "") <= LONGEST_NAME:
            raise RejectedError(
                Reason.BAD_TOPIC, f"an asset's name needs 1 to {LONGEST_NAME} characters"
            )
        check_size(len(sample.values))
        return self._assets.table(name)

    def _whole_row(self, table: Table, values: dict[str, float]) -> bytes:
        """Empty unless these are the tags of a sample that was whole before."""
        if packer := self._packers.get((table, len(values))):
            with suppress(KeyError):
                return packer[0](*packer[1](values))
        return b""

    def _by_column(self, table: Table, sample: Readings) -> dict[int, float]:
        known = self._columns.setdefault(table, {})
        try:
            values = {known[key]: value for key, value in sample.values.items()}
        except KeyError:
            values = {self._column(table, key): value for key, value in sample.values.items()}
        values.pop(-1, None)
        if len(values) == table.complete > 1 and len(self._packers) < MOST_SHAPES:
            keys = {self._column(table, key): key for key in sample.values}
            in_order = itemgetter(*(keys[column] for column in range(table.complete)))
            self._packers[table, len(sample.values)] = Struct(f"{len(values)}d").pack, in_order
        return values

    def _column(self, table: Table, key: str) -> int:
        if len(key) > LONGEST_NAME:
            return -1
        name = self._renames.get(tag_key(key), key)
        column = table.column(name)
        if len(self._columns[table]) < MOST_TAGS:
            self._columns[table][key] = column
            if len(self.tags) < MOST_TAGS:
                self.tags[key] = name
        return column

    def _learn_route(self, topic: bytes, decoded: Decoded, assembler: Assembler) -> None:
        if len(self._routes) >= MOST_ROUTES or len(topic) > _LONGEST_ROUTED_TOPIC:
            return
        sample, document = decoded.readings[0], decoded.document
        table = self._assets.table(sample.asset or "")
        if document is None:
            self._routes[topic] = assembler, self._column(table, next(iter(sample.values)))
            return
        if (key := (table, tuple(document))) not in self._shapes:
            if len(document) < table.complete or len(self._shapes) >= MOST_SHAPES:
                return
            self._shapes[key] = self._compile(table, document)
        if shape := self._shapes[key]:
            self._routes[topic] = assembler, shape

    def _compile(self, table: Table, document: dict[str, Any]) -> Shape | None:
        time_key = plain.time_key(document, self._source)
        sensors = [key for key in document if key not in (time_key, self._source.asset_key)]
        keys = {self._column(table, key): key for key in sensors}
        keys.pop(-1, None)
        if len(keys) < table.complete or any(type(v) in (dict, list) for v in document.values()):
            return None
        return compile_shape(list(document), [keys[i] for i in range(len(keys))], time_key)


def _bad_time(when: float, now: float) -> RejectedError:
    if not 0 <= when < math.inf:
        return RejectedError(Reason.BAD_TIMESTAMP, "its time is neither ISO 8601 nor an epoch time")
    return RejectedError(
        Reason.FUTURE,
        f"it is dated {format_duration(when - now)} ahead of this machine's clock; "
        "check the sender's clock and time zone, or raise max_clock_skew",
    )
