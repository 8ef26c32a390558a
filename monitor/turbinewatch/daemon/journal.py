"""A fleet's engine on disk: its state at some moment, and every row since.

It is written in the same transaction as the alarms, so after a crash the engine carries on as if
nothing had happened. It is only a cache: another release, or another model, starts afresh.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import fields
from importlib.metadata import version
from typing import Any

import msgspec
import numpy as np

from turbinewatch.arrays import Array
from turbinewatch.engine.alarms import OpenAlarm
from turbinewatch.engine.engine import Engine
from turbinewatch.engine.state import AssetStates
from turbinewatch.model.model import Model
from turbinewatch.outputs.alarm_log import KEPT, Statement

# The state is written anew when the rows since have grown to its size, or to this.
FEWEST_BYTES_BETWEEN = 1 << 18
# The state is written in parts, as encoding one takes several times its size in memory.
ASSETS_PER_ENTRY = 500
CLEAR_ALL: Statement = ("DELETE FROM journal WHERE fleet NOT GLOB ?", (f"{KEPT}*",))
_APPEND = "INSERT INTO journal (fleet, entry) VALUES (?, ?)"
_ROWS = ("slots", "times", "readings")


class _Entry(msgspec.Struct, array_like=True):
    # The assets that were added since the entry before, in slot order.
    assets: list[str]
    arrays: dict[str, Any]
    # The fields of each open alarm, by slot.
    alarms: dict[int, list[dict[str, Any]]] = {}


class Journal:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._key = f"{version('turbinewatch')}/{_layout(model)}/{model.version}"
        self._rows: list[dict[str, Array]] = []
        self._assets_written = 0
        self._bytes_left = 0

    def add(self, *rows: Array) -> None:
        if self._bytes_left > 0:
            self._rows.append(dict(zip(_ROWS, rows, strict=True)))
            self._bytes_left -= sum(array.nbytes for array in rows)

    def start_over(self) -> None:
        self._bytes_left = 0

    def statements(self, engine: Engine, assets: list[str]) -> Iterator[Statement]:
        """What to write now. If that fails, call `start_over`."""
        batches, self._rows = self._rows, []
        if self._bytes_left > 0:
            for rows in batches:
                yield self._append(_Entry(assets[self._assets_written :], rows))
            return
        yield "DELETE FROM journal WHERE fleet = ?", (self._key,)
        self._assets_written = 0
        for first in range(0, len(assets), ASSETS_PER_ENTRY):
            part = slice(first, first + ASSETS_PER_ENTRY)
            alarms = {
                slot: list(map(vars, own))
                for slot, own in engine.alarms.items()
                if part.start <= slot < part.stop
            }
            yield self._append(_Entry(assets[part], dict(engine.states[part].arrays()), alarms))
        size = sum(array.nbytes for _, array in engine.states.arrays())
        self._bytes_left = max(size, FEWEST_BYTES_BETWEEN)

    def _append(self, entry: _Entry) -> Statement:
        self._assets_written += len(entry.assets)
        return _APPEND, (self._key, msgspec.msgpack.encode(entry, enc_hook=_pack))

    def recover(self, stored: list[tuple[str, bytes]]) -> tuple[Engine, list[str]]:
        """The engine as it was, and its assets in slot order."""
        decoder = msgspec.msgpack.Decoder(_Entry, ext_hook=_unpack)
        entries = [decoder.decode(entry) for key, entry in stored if key == self._key]
        engine, names = Engine(self._model), [name for entry in entries for name in entry.assets]
        engine.add_assets(names)
        batches, first = [entry for entry in entries if _ROWS[0] in entry.arrays], 0
        for part in entries[: len(entries) - len(batches)]:
            for name, array in engine.states[first : (first := first + len(part.assets))].arrays():
                array[:] = part.arrays[name]
            for slot, alarms in part.alarms.items():
                engine.alarms[slot] = [OpenAlarm(**alarm) for alarm in alarms]
        if batches:
            # The alarms that these rows raised are in the log already.
            rows = (np.concatenate([b.arrays[name] for b in batches]) for name in _ROWS)
            for _ in engine.score(*rows):
                pass
        return engine, names


def _layout(model: Model) -> str:
    """Changes whenever the engine's declared state does."""
    arrays = [(name, a.dtype, a.shape) for name, a in AssetStates.blank(model, 0).arrays()]
    described = repr([arrays, [field.name for field in fields(OpenAlarm)]])
    return hashlib.sha256(described.encode()).hexdigest()[:8]


def _pack(array: Array) -> msgspec.msgpack.Ext:
    content = array.dtype.str, array.shape, array.tobytes()
    return msgspec.msgpack.Ext(0, msgspec.msgpack.encode(content))


def _unpack(_code: int, packed: memoryview) -> Array:
    kind, shape, content = msgspec.msgpack.decode(packed)
    return np.frombuffer(content, kind).reshape(shape)
