"""A fleet's state on disk: as it was at some moment, and every sample since.

It is written in the same transaction as the alarms, so after a crash the engine carries on as if
nothing had happened. It is only a cache: another model, or another layout, starts afresh.
"""

import hashlib
import logging
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any

import msgspec
import numpy as np

from turbinewatch.arrays import Array
from turbinewatch.daemon.timeline import Samples, Timeline, Timelines
from turbinewatch.engine.alarms import OpenAlarm
from turbinewatch.engine.columns import Columns
from turbinewatch.engine.engine import Engine
from turbinewatch.engine.state import AssetStates
from turbinewatch.engine.steps import Stamps
from turbinewatch.model.model import Model
from turbinewatch.outputs.alarm_log import KEPT, Statement

log = logging.getLogger(__name__)

# The state is written anew when the rows since have grown to its size, or to this.
FEWEST_BYTES_BETWEEN = 1 << 18
# The state is written in parts, as encoding one takes several times its size in memory.
ASSETS_PER_ENTRY = 500
CLEAR_ALL: Statement = ("DELETE FROM journal WHERE fleet NOT GLOB ?", (f"{KEPT}*",))
_APPEND = "INSERT INTO journal (fleet, entry) VALUES (?, ?)"


@dataclass
class _Saved(Columns):
    engine: AssetStates
    timelines: Timelines


class _Entry(msgspec.Struct, array_like=True):
    # Counts from 0, so that a lost entry shows.
    number: int
    # The assets that were added since the entry before, in slot order.
    assets: list[str]
    # Those of their state, or else of samples.
    arrays: dict[str, Any]
    # The fields of each open alarm, by slot.
    alarms: dict[int, list[dict[str, Any]]] = {}


class Journal:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._key = f"{_layout(model)}/{model.version}"
        self._batches: list[dict[str, Array]] = []
        self._entries_written = self._assets_written = self._bytes_left = 0

    def add(self, samples: Samples) -> None:
        if self._bytes_left > 0:
            self._batches.append(arrays := dict(samples.arrays()))
            self._bytes_left -= sum(array.nbytes for array in arrays.values())

    def start_over(self) -> None:
        self._bytes_left = 0

    def statements(
        self, engine: Engine, timelines: Timelines, assets: list[str]
    ) -> Iterator[Statement]:
        """What to write now. If that fails, call `start_over`."""
        batches, self._batches = self._batches, []
        if self._bytes_left > 0:
            for arrays in batches:
                yield self._append(assets[self._assets_written :], arrays, {})
            return
        yield "DELETE FROM journal WHERE fleet = ?", (self._key,)
        self._entries_written = self._assets_written = 0
        saved = _Saved(engine.states, timelines[: len(assets)])
        for first in range(0, len(assets), ASSETS_PER_ENTRY):
            part = slice(first, first + ASSETS_PER_ENTRY)
            alarms = {
                slot: list(map(vars, own))
                for slot, own in engine.alarms.items()
                if part.start <= slot < part.stop
            }
            yield self._append(assets[part], dict(saved[part].arrays()), alarms)
        size = sum(array.nbytes for _, array in saved.arrays())
        self._bytes_left = max(size, FEWEST_BYTES_BETWEEN)

    def recover(self, stored: list[tuple[str, bytes]]) -> tuple[Engine, Timelines, list[str]]:
        """The engine and the timelines as they were, and their assets in slot order."""
        entries = list(_intact([content for key, content in stored if key == self._key]))
        engine, names = Engine(self._model), [name for entry in entries for name in entry.assets]
        engine.add_assets(names)
        saved = _Saved(engine.states, Timelines.blank(len(names), self._model.card.step))
        batches, first = [entry.arrays for entry in entries if "slots" in entry.arrays], 0
        for part in entries[: len(entries) - len(batches)]:
            for name, array in saved[first : (first := first + len(part.assets))].arrays():
                array[:] = part.arrays[name]
            for slot, alarms in part.alarms.items():
                engine.alarms[slot] = [OpenAlarm(**alarm) for alarm in alarms]
        if batches:
            slots, clock, readings, times, fills_gap = map(
                np.concatenate, zip(*(batch.values() for batch in batches), strict=True)
            )
            # The alarms that these samples raised are in the log already.
            for _ in engine.score(slots, clock, readings, Stamps(times, fills_gap)):
                pass
            Timeline(saved.timelines, slots, times, readings).place(None)
            saved.timelines.carry_on_from(engine.states.gathering.time)
        return engine, saved.timelines, names

    def _append(
        self, assets: list[str], arrays: dict[str, Any], alarms: dict[int, list[dict[str, Any]]]
    ) -> Statement:
        entry = _Entry(self._entries_written, assets, arrays, alarms)
        self._entries_written += 1
        self._assets_written += len(assets)
        content = msgspec.msgpack.encode(entry, enc_hook=_pack)
        return _APPEND, (self._key, _checksum(content) + content)


def _intact(stored: list[bytes]) -> Iterator[_Entry]:
    """The entries before the first that is damaged or lost."""
    decoder = msgspec.msgpack.Decoder(_Entry, ext_hook=_unpack)
    for number, checked in enumerate(stored):
        content = memoryview(checked)[4:]
        if checked[:4] != _checksum(content) or (entry := decoder.decode(content)).number != number:
            log.warning("the saved state is damaged; part of the charts start afresh, alarms stay")
            return
        yield entry


def _checksum(content: bytes | memoryview) -> bytes:
    return zlib.crc32(content).to_bytes(4)


def _layout(model: Model) -> str:
    """Changes whenever the declared state does."""
    blank = _Saved(AssetStates.blank(model, 0), Timelines.blank(0, None))
    arrays = [(name, array.dtype, array.shape) for name, array in blank.arrays()]
    names = [field.name for kind in (OpenAlarm, Samples) for field in fields(kind)]
    described = repr([arrays, names, _Entry.__struct_fields__])
    return hashlib.sha256(described.encode()).hexdigest()[:8]


def _pack(array: Array) -> msgspec.msgpack.Ext:
    content = array.dtype.str, array.shape, array.tobytes()
    return msgspec.msgpack.Ext(0, msgspec.msgpack.encode(content))


def _unpack(_code: int, packed: memoryview) -> Array:
    kind, shape, content = msgspec.msgpack.decode(packed)
    return np.frombuffer(content, kind).reshape(shape)
