"""The autoencoder's graph, run in ONNX Runtime on whichever device suits the batch."""

import math
import timeit
from typing import NamedTuple

import numpy as np

from turbinewatch.arrays import Floats
from turbinewatch.model.providers import Session, cpu_session, gpu_session

INPUT = "readings"
# The graph clips scaled readings here, so that no square overflows.
LARGEST_SCALED = 1e6
_TIMED_BATCHES = (4096, 1024, 256, 16, 1)


class Outputs(NamedTuple):
    t2: Floats
    q: Floats
    # The scaled row less the decoder's nonlinear part: what is left is related linearly.
    linearised: Floats
    # One column for "unknown", then one for each known fault.
    fault_probabilities: Floats


class Network:
    def __init__(self, graph: bytes) -> None:
        self._cpu = self._last_used = cpu_session(graph)
        self._gpu: Session = None
        # Batches of this many rows or more run on the GPU.
        self.gpu_from = math.inf
        self.metadata: dict[str, str] = self._cpu.get_modelmeta().custom_metadata_map

    @property
    def provider(self) -> str:
        """What ran the latest batch."""
        return str(self._last_used.get_providers()[0])

    def use_gpu(self, graph: bytes) -> None:
        self._gpu = self._last_used = gpu_session(graph)
        self.gpu_from = 0

    def use_cpu(self) -> None:
        self._gpu, self._last_used, self.gpu_from = None, self._cpu, math.inf

    def keep_gpu_where_faster(self) -> None:
        self.gpu_from = math.inf
        for rows in _TIMED_BATCHES:
            on_cpu, on_gpu = self.seconds_for(rows)
            if on_gpu >= on_cpu:
                break
            self.gpu_from = rows
        self._last_used = self._gpu if self.gpu_from <= 1 else self._cpu
        if math.isinf(self.gpu_from):
            self.use_cpu()

    def seconds_for(self, rows: int) -> tuple[float, float]:
        """The best of a few runs of one batch: on the CPU, and on the GPU."""
        feed = {INPUT: self._any_rows(rows)}

        def best(session: Session) -> float:
            return min(
                timeit.repeat(lambda: session.run(Outputs._fields, feed), repeat=4, number=1)
            )

        return best(self._cpu), best(self._gpu)

    def __call__(self, readings: Floats) -> Outputs:
        self._last_used = session = self._gpu if len(readings) >= self.gpu_from else self._cpu
        return Outputs(*_run(session, Outputs._fields, readings))

    def constants(self, names: tuple[str, ...]) -> list[Floats]:
        """Outputs that do not depend on the readings."""
        return _run(self._cpu, names, self._any_rows(1))

    def _any_rows(self, count: int) -> Floats:
        return np.ones((count, self._cpu.get_inputs()[0].shape[1]), np.float32)


def _run(session: Session, names: tuple[str, ...], readings: Floats) -> list[Floats]:
    return list(session.run(names, {INPUT: np.ascontiguousarray(readings, np.float32)}))
