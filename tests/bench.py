"""An intake on a small table, with no broker."""

import json
import math
import struct

from turbinewatch.inputs.live.assembler import Assembler
from turbinewatch.inputs.live.intake import Intake
from turbinewatch.inputs.live.rejections import Rejections
from turbinewatch.inputs.live.source import Source
from turbinewatch.inputs.live.table import Table

T = 1_700_000_000


class Bench:
    max_clock_skew = 600.0

    def __init__(self, sensors=("rpm", "oil"), lasting=(), step=10.0, is_off=None, **source):
        patience = [math.inf if name in lasting else 3.5 for name in sensors]
        self._table = Table(list(sensors), patience, step, is_off or (lambda row: False))
        self.assemblers, self.published, self.rejections = {}, [], Rejections()
        source = Source(**{"topic": "{asset}"} | source)
        self.intake = Intake(source, self, self.rejections, lambda *m: self.published.append(m))

    def table(self, asset):
        return self._table

    def assembler(self, asset, admit):
        if admit and asset not in self.assemblers:
            self.assemblers[asset] = Assembler(self._table, len(self.assemblers))
        return self.assemblers.get(asset)

    def interrupt(self, asset, count, is_garbled, detail):
        pass

    def send(self, *payloads, topic="wt3", retained=False):
        for payload in payloads:
            content = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
            self.intake.receive([(topic.encode(), content, retained)])
        assert "internal_error" not in self.rejections.examples, self.rejections.examples
        return self

    @property
    def rejected(self):
        return {reason: count for reason, count in self.rejections.counts.items() if count}

    def rows(self, close=True):
        """(asset, seconds after T, readings), with None for missing and "bad" for bad quality."""
        if close:
            self._table.close_all_rows()
        names = list(self.assemblers)
        return [
            (names[slot], time - T, [_shown(v) for (v,) in struct.iter_unpack("d", packed)])
            for slot, time, packed in self._table.ready
        ]

    def values(self):
        return [values for _, _, values in self.rows()]


def _shown(value):
    return None if math.isnan(value) else "bad" if math.isinf(value) else value
