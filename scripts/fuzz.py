"""Fuzzes the packet reader, every decoder and the assembler: `pip install atheris`, then

python scripts/fuzz.py CORPUS_FOLDER -max_total_time=300
"""

import logging
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import atheris

with atheris.instrument_imports(include=["turbinewatch.inputs.live"]):
    import turbinewatch.inputs.live.formats.sparkplug  # noqa: F401
    from turbinewatch.inputs.live.assembler import Assembler
    from turbinewatch.inputs.live.intake import Intake
    from turbinewatch.inputs.live.packets import BulkSocket
    from turbinewatch.inputs.live.rejections import Rejections
    from turbinewatch.inputs.live.source import Source
    from turbinewatch.inputs.live.table import GrowingTable, Table

from turbinewatch.simulation import plant
from turbinewatch_training.benchmarks.speed import payloads, rig

SENSORS = ["speed", "power"]
PATTERNS = ["#", "plant/{asset}/telemetry", "plant/{asset}/{sensor}"]


class Target:
    """Both the wire that the bytes come from and the assets that they go to."""

    max_clock_skew = 600.0
    fileno = setblocking = close = None

    def __init__(self, table: Table, data: bytes) -> None:
        self._table, self._data = table, data
        self._assemblers: dict[str, Assembler] = {}

    def recv(self, _size: int) -> bytes:
        data, self._data = self._data, b""
        return data

    def table(self, asset: str) -> Table:
        asset.encode()
        return self._table

    def interrupt(self, asset: str, count: int, is_garbled: bool, detail: str) -> None:
        pass

    def assembler(self, asset: str, admit: bool) -> Assembler | None:
        if admit and asset not in self._assemblers:
            self._assemblers[asset] = Assembler(self._table, len(self._assemblers))
        return self._assemblers.get(asset)


def run_one(data: bytes) -> None:
    choice = data[0] if data else 0
    table = GrowingTable(10) if choice & 128 else Table(SENSORS, [3.5, float("inf")], 600.0)
    target: Any = Target(table, data[1:])
    source = Source(topic=PATTERNS[choice % len(PATTERNS)], rebirth=True)
    intake = Intake(source, target, rejections := Rejections(), lambda _topic, _payload: None)
    intake.receive(BulkSocket(target, False).read_messages())
    assert "internal_error" not in rejections.examples, rejections.examples
    table.close_all_rows()
    if table.ready and not choice & 128:
        table.take()


def write_seeds(folder: Path) -> None:
    history = plant.simulate(3, 1, 600.0, 1.7e9)
    history = replace(history, sensors=SENSORS, readings=history.columns(SENSORS))
    folder.mkdir(exist_ok=True)
    for name, (topic, _) in payloads.FORMATS.items():
        choice = PATTERNS.index(topic) if topic in PATTERNS else 0
        stream = b"".join(rig.packets(payloads.messages(history, name), 0))
        (folder / name).write_bytes(bytes([choice]) + stream)


if __name__ == "__main__":
    logging.disable()
    write_seeds(Path(sys.argv[1]))
    atheris.Setup(sys.argv, run_one)
    atheris.Fuzz()
