"""`score` and `train` as whole commands, and an epoch beside stock `keras.fit`."""

import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from turbinewatch.errors import UserError
from turbinewatch.inputs.history import History
from turbinewatch.outputs.history_file import write_history
from turbinewatch_training.benchmarks.speed import rig


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def run_command(*arguments: object) -> Cost:
    # Through a shell that forks: a direct child would report this process's memory as its own.
    script = '"$@" >/dev/null & child=$!; peak=0; while line=$(grep -s VmHWM /proc/$child/status); '
    script += "do peak=$line; sleep 0.05; done; wait $child && echo $peak"
    began, before = time.monotonic(), os.times()
    command = ["sh", "-c", script, "sh", *rig.COMMAND, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise UserError(f"`{arguments[0]}` failed: {done.stderr.strip()}")
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    return Cost(time.monotonic() - began, cpu, int(done.stdout.split()[1]) / 976.5625)


def score_table(model: Path, histories: Iterator[History], folder: Path) -> Iterator[str]:
    yield "| `score -o` | Rows per CPU-second | Seconds | Peak MB |"
    yield "|---|--:|--:|--:|"
    for history in histories:
        for kind in "Parquet", "CSV":
            write_history(history, path := folder / f"rows.{kind.lower()}")
            cost = run_command("score", model, path, "-o", folder / "scores.csv")
            shape = f"{len(history.assets):,} by {len(history) // len(history.assets):,} rows"
            rate = len(history) / cost.cpu
            yield f"| {shape}, {kind} | {rate:,.0f} | {cost.wall:.1f} | {cost.megabytes:.0f} |"
    yield ""


def train_table(history: History, whole: Cost) -> Iterator[str]:
    ours, stock = _epoch_seconds(history)
    shape = f"{len(history):,} by {len(history.sensors)}"
    yield f"| `train`, {shape} | turbinewatch | Stock `keras.fit` | Ratio |"
    yield "|---|--:|--:|--:|"
    yield f"| An epoch, CPU-seconds | {ours:.3f} | {stock:.2f} | {stock / ours:.0f} |"
    yield f"| The whole command with its report, seconds | {whole.wall:.1f} | | |"
    yield f"| Peak MB | {whole.megabytes:.0f} | | |"
    yield ""


def _epoch_seconds(history: History) -> tuple[float, float]:
    """One pass over all the rows, with layers of the same sizes; compiling is left out of both."""
    import keras

    from turbinewatch_training.network.autoencoder import start_descent, with_layers
    from turbinewatch_training.network.descent import BATCH
    from turbinewatch_training.network.start import pca_weights
    from turbinewatch_training.recipe import Recipe

    readings, random = history.readings, np.random.default_rng(0)
    start = with_layers(pca_weights(readings, readings.mean(0), readings.std(0)), 32, random)
    scaled = start.scaled(readings)
    network, descent = start_descent(start, scaled, np.ones(scaled.shape[1]), Recipe())
    stock = keras.Sequential([keras.layers.Dense(x.units, x.activation) for x in network.layers])
    stock.compile("adamax", "mse")
    seconds = []
    for epoch in (
        lambda: descent.run_epoch(random, len(scaled) // BATCH),
        lambda: stock.fit(scaled, scaled, verbose=0),
    ):
        epoch()
        began = time.process_time()
        epoch()
        seconds.append(time.process_time() - began)
    return seconds[0], seconds[1]
