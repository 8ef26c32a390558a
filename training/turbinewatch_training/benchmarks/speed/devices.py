"""The GPU check: every node runs there, the alarms equal the CPU's, and where it is faster."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from turbinewatch.errors import UserError
from turbinewatch.inputs.history import History
from turbinewatch.model.file import load_model
from turbinewatch.outputs.backtest import run_backtest
from turbinewatch_training.pipeline import train
from turbinewatch_training.preparation.prepare import prepare
from turbinewatch_training.recipe import Recipe

BATCHES = (1, 16, 256, 4096, 16_384)


def device_table(history: History, widths: list[int], folder: Path) -> Iterator[str]:
    """`history` has labelled faults, so that the fault head runs too and alarms are raised."""
    times = " | ".join(f"{rows:,} rows" for rows in BATCHES)
    yield f"| Sensors | Provider | Equal alarms | GPU over CPU time: {times} | Crossover |"
    yield "|--:|---|--:|" + "--:|" * (len(BATCHES) + 1)
    for width in widths:
        rows, path = _widened(history, width), folder / "devices.onnx"
        path.write_bytes(train(prepare(rows, Recipe()), Recipe()).content)
        # Loading fails if any node would fall back to the CPU.
        gpu = load_model(path, "gpu")
        on_cpu, on_gpu = run_backtest(load_model(path), rows), run_backtest(gpu, rows)
        if differing := np.sum(on_cpu.rows.alarm != on_gpu.rows.alarm):
            raise UserError(f"the GPU's alarms differ from the CPU's on {differing} rows")
        ratios = [b / a for a, b in map(gpu.network.seconds_for, BATCHES)]
        wins = [f"{size:,} rows" for size, ratio in zip(BATCHES, ratios, strict=True) if ratio < 1]
        cells = width, gpu.network.provider, len(on_gpu.alarms), *(f"{r:.1f}" for r in ratios)
        yield f"| {' | '.join(map(str, cells))} | {next(iter(wins), 'none')} |"
    yield ""


def _widened(history: History, width: int) -> History:
    """More sensors, as noisy copies of the simulated ones."""
    copied = history.readings[:, np.arange(width - len(history.sensors)) % len(history.sensors)]
    copied += 0.1 * copied.std(0) * np.random.default_rng(0).normal(size=copied.shape)
    names = [*history.sensors, *(f"copy{i}" for i in range(copied.shape[1]))]
    return replace(history, sensors=names, readings=np.hstack([history.readings, copied]))
