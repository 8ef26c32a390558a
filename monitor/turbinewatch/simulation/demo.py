"""The demo's plant, and its live half: broker, daemon and a stream with faults in it."""

import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from turbinewatch.errors import UserError
from turbinewatch.inputs.history import History
from turbinewatch.inputs.live.source import Source
from turbinewatch.simulation.broker import embedded_broker
from turbinewatch.simulation.plant import Fault, simulate
from turbinewatch.simulation.replay import replay

ASSETS = 3
STEP = 600.0
HISTORY_ROWS = 10_000
# About an hour of streaming.
LIVE_ROWS = 36_000
ROWS_PER_SECOND = 10
# Fixed, so that every demo has the same weather, and early enough that no sample is in the future.
START = 1_704_067_200.0
# The faults come back at this interval, and last for half of it.
CYCLE_ROWS = 600
FAULTS = (("bearing_wear", 1, 30), ("combustor_cold_spot", 2, 150))


def demo_history() -> History:
    return simulate(HISTORY_ROWS, ASSETS, STEP, START)


def run_live(model: Path, listen: str, seconds: float | None, say: Callable[[str], None]) -> None:
    """Run the real daemon against simulated telemetry, and pass its log on."""
    faults = [
        Fault(kind, asset, range(cycle + delay, cycle + delay + CYCLE_ROWS // 2))
        for cycle in range(0, LIVE_ROWS, CYCLE_ROWS)
        for kind, asset, delay in FAULTS
    ]
    live = simulate(LIVE_ROWS, ASSETS, STEP, START + HISTORY_ROWS * STEP, faults, False, seed=1)
    stop, subscribed = threading.Event(), threading.Event()
    with embedded_broker() as broker, ThreadPoolExecutor() as pool:
        # The embedded broker knows no newer MQTT, and the simulated clock is not this machine's.
        config = model.with_name("demo.toml")
        config.write_text('mqtt_version = "3.1.1"\nmax_clock_skew = "36500d"\n')
        flags = {"model": model, "broker": broker, "listen": listen, "state-dir": model.parent}
        command = [sys.executable, "-m", "turbinewatch", "run", f"--config={config}"]
        command += [f"--{name}={value}" for name, value in flags.items()]
        daemon = subprocess.Popen(
            command, stderr=subprocess.PIPE, text=True, start_new_session=True
        )

        def relay_log() -> None:
            for line in daemon.stderr or ():
                if line.startswith("Error: "):
                    raise UserError(line.removeprefix("Error: ").strip())
                say(f"  daemon: {line.rstrip()}")
                if "subscribed to" in line:
                    subscribed.set()
            raise UserError("the daemon stopped by itself")

        try:
            log = pool.submit(relay_log)
            while not subscribed.wait(0.1):
                if log.done():
                    log.result()
            for kind, asset, delay in FAULTS:
                name, wait = kind.replace("_", " "), delay // ROWS_PER_SECOND
                say(f"Simulated {name} begins on {live.assets[asset]} in {wait} s")
            stream = pool.submit(replay, live, Source(broker=broker), STEP * ROWS_PER_SECOND, stop)
            ends = time.monotonic() + (seconds or LIVE_ROWS)
            while time.monotonic() < ends and not (log.done() or stream.done()):
                time.sleep(0.1)
            for task in log, stream:
                if task.done():
                    task.result()
        finally:
            stop.set()
            daemon.terminate()
            daemon.wait()
