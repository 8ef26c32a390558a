"""Takes one source's messages to their assets' assemblers, and accounts for every one."""

import math
import time
from collections.abc import Callable, Collection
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
from turbinewatch.inputs.live.topic import TopicPattern
from turbinewatch.names import listing

# What is remembered to save time is bounded; past these, messages take the slower way.
MOST_ROUTES = 250_000
MOST_TAGS = 100_000
MOST_SHAPES = 64
_LONGEST_ROUTED_TOPIC = 256
# Junk on a topic that more assets share is held against them in bunches, which bounds the work.
MOST_BLAMED = 100
REPEATED = "it repeats a sample that was already scored"


class Assets(Protocol):
    max_clock_skew: float

    def table(self, asset: str) -> Table:
        """The table that this asset's rows go into."""

    def assembler(self, asset: str, admit: bool) -> Assembler | None:
        """An asset is admitted only once it has sent a usable sample."""

    def interrupt(self, asset: str, count: int, is_garbled: bool, detail: str) -> None:
        """It sent messages of no use: garbled samples, or else only tags that no model needs."""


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
        # The assets whose samples have come on each topic, but for the many topics of single tags.
        self._senders: dict[bytes, set[str]] = {}
        self._senders_left = MOST_ROUTES
        self._pattern = TopicPattern(source.topic)
        self.forget_routes()

    def forget_routes(self) -> None:
        """Call when tables or assemblers have been replaced."""
        # For a known topic: its assembler, and its one column or the shape of its whole rows.
        self._routes: dict[bytes, tuple[Assembler, Any]] = {}
        self._columns: dict[Table, dict[str, int]] = {}
        self._packers: dict[tuple[Table, int], tuple[Callable[..., bytes], Callable[..., Any]]] = {}
        self._shapes: dict[tuple[Table, tuple[str, ...], str | None], Shape | None] = {}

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
                                raise RejectedError(Reason.LATE_OR_REPEATED, REPEATED)
                            continue
                    elif (row := way(payload)) and (row[0] is None or 0 <= row[0] <= latest):
                        if not assembler.add_row(row[0], arrival, row[1]):
                            raise RejectedError(Reason.LATE_OR_REPEATED, REPEATED)
                        continue
                arrival = self._receive_unrouted(topic, payload, bool(retained), arrival, latest)
            except RejectedError as error:
                self._reject(error, topic)
            except Exception as error:  # The broker would bring the message back after a crash.
                self._reject(RejectedError(Reason.INTERNAL_ERROR, repr(error)[:200]), topic)
        self._arrival = arrival

    def _reject(self, error: RejectedError, topic: bytes, sample: Readings | None = None) -> None:
        """Count it, and hold it against the assets that it could have come from."""
        self._rejections.add(error.reason, topic, str(error))
        if error.reason in (Reason.RETAINED, Reason.LATE_OR_REPEATED):
            return
        senders: Collection[str] = self._senders.get(topic, ())
        is_garbled = error.reason != Reason.UNUSED
        if sample:
            is_garbled |= sample.asset in senders and not sample.on_change
            senders = [sample.asset or ""]
        elif not senders and self._pattern.names_asset:
            match = self._pattern.match(topic.decode(errors="replace"))
            senders, is_garbled = [match["asset"]] if match else [], False
        share = -(-len(senders) // MOST_BLAMED) or 1
        if self._rejections.counts[error.reason] % share == 0:
            for asset in senders:
                self._assets.interrupt(asset, share, is_garbled, str(error))

    def _receive_unrouted(
        self, topic: bytes, payload: bytes | None, retained: bool, arrival: float, latest: float
    ) -> float:
        if payload is None:
            raise RejectedError(Reason.TOO_LARGE, f"it is over {MOST_PAYLOAD_BYTES:,} bytes")
        decoded = self.decoder(topic.decode(errors="replace"), payload, retained)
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
                self._reject(error, topic, sample)
                continue
            if decoded.format != TAG and sample.asset not in self._senders.get(topic, ()):
                self._learn_sender(topic, sample.asset or "")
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
            raise RejectedError(Reason.LATE_OR_REPEATED, REPEATED)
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

    def _learn_sender(self, topic: bytes, asset: str) -> None:
        if self._senders_left and len(topic) <= _LONGEST_ROUTED_TOPIC:
            self._senders_left -= 1
            self._senders.setdefault(topic, set()).add(asset)

    def _learn_route(self, topic: bytes, decoded: Decoded, assembler: Assembler) -> None:
        if len(self._routes) >= MOST_ROUTES or len(topic) > _LONGEST_ROUTED_TOPIC:
            return
        sample, document = decoded.readings[0], decoded.document
        table = self._assets.table(sample.asset or "")
        if document is None:
            self._routes[topic] = assembler, self._column(table, next(iter(sample.values)))
            return
        time_key = plain.time_key(document, self._source)
        if (key := (table, tuple(document), time_key)) not in self._shapes:
            if len(document) < table.complete or len(self._shapes) >= MOST_SHAPES:
                return
            self._shapes[key] = self._compile(table, document, time_key)
        if shape := self._shapes[key]:
            self._routes[topic] = assembler, shape

    def _compile(
        self, table: Table, document: dict[str, Any], time_key: str | None
    ) -> Shape | None:
        first_key = next(plain.time_keys(document, self._source), None)
        if time_key not in (first_key, None):
            return None
        sensors = [key for key in document if key not in (first_key, self._source.asset_key)]
        keys = {self._column(table, key): key for key in sensors}
        keys.pop(-1, None)
        if len(keys) < table.complete or any(type(v) in (dict, list) for v in document.values()):
            return None
        shape = compile_shape(list(document), [keys[i] for i in range(len(keys))], first_key)
        return shape if first_key == time_key else shape and _while_undated(shape)


def _while_undated(shape: Shape) -> Shape:
    """For a key that looks like an uptime, but becomes a time when its sender's clock is set."""

    def undated(payload: bytes) -> tuple[None, bytes] | None:
        row = shape(payload)
        return (None, row[1]) if row and not plain.is_date(row[0]) else None

    return undated


def _bad_time(when: float, now: float) -> RejectedError:
    if not 0 <= when < math.inf:
        return RejectedError(Reason.BAD_TIMESTAMP, "its time is neither ISO 8601 nor an epoch time")
    return RejectedError(
        Reason.FUTURE,
        f"it is dated {format_duration(when - now)} ahead of this machine's clock; "
        "check the sender's clock and time zone, or raise max_clock_skew",
    )
