"""100,000 samples, 20 kills of the daemon and 5 restarts of the broker."""

import random
import threading
import time
from contextlib import ExitStack

import numpy as np

import support
import telemetry
from histories import fit
from support import eventually
from turbinewatch.daemon.journal import Journal
from turbinewatch.model.tuning import Tuning
from turbinewatch.operations.install import SHIPPED
from turbinewatch.outputs.alarm_log import AlarmLog
from turbinewatch.outputs.backtest import run_backtest
from turbinewatch.simulation.plant import Fault

# Alarms clear within hours here, and not days, so that there are hundreds to lose.
ASSETS, ROWS, KILLS, KILLS_PER_RESTART = 20, 5000, 20, 4


def test_no_sample_goes_unscored_and_no_alarm_is_lost_or_doubled(later, program, tmp_path):
    trained = fit(later(1000, ASSETS, seed=2), off_delay="2rows", tuning=Tuning(long_memory=12))
    model, model_file = trained.model, tmp_path / "model.onnx"
    model_file.write_bytes(trained.content)
    faults = [
        Fault("bearing_wear", asset, range(start + 9 * asset, start + 9 * asset + 30))
        for asset in range(ASSETS)
        for start in range(100, ROWS - 300, 200)
    ]
    history = later(ROWS, ASSETS, faults)
    parts = np.array_split(np.arange(len(history)), KILLS)
    shipped = (SHIPPED / "deploy/mosquitto/turbinewatch.conf").read_text()
    settings = f"allow_anonymous true\npersistence_location {tmp_path}/\n{shipped}"
    port, moments = support.free_port(), random.Random(0)
    arguments = "--model", model_file, "--broker", f"127.0.0.1:{port}"

    with ExitStack() as brokers:
        broker = brokers.enter_context(
            support.mosquitto(program("mosquitto"), tmp_path, port, settings)
        )
        for number, rows in enumerate(parts):
            messages = telemetry.messages(history[rows])
            with support.daemon(tmp_path, *arguments) as daemon:
                publisher = threading.Thread(target=telemetry.publish, args=(broker, messages))
                publisher.start()
                if number % KILLS_PER_RESTART == 1:
                    publisher.join()
                    brokers.close()
                    brokers.enter_context(
                        support.mosquitto(program("mosquitto"), tmp_path, port, settings)
                    )
                time.sleep(moments.uniform(0, 0.5))
                daemon.process.kill()
                publisher.join()
        with support.daemon(tmp_path, *arguments) as daemon:
            last = [history.times[-1]] * ASSETS
            eventually(
                lambda: [t for _, t in daemon.series("last_sample_timestamp_seconds")] == last
            )

    expected = sorted(
        (a.asset, a.raised_at, a.cleared_at) for a in run_backtest(model, history).alarms
    )
    assert len(expected) > 400
    assert daemon.alarms() == expected
    engine, *_ = Journal(model).recover(AlarmLog(tmp_path / "state").journal)
    assert engine.states.gathering.samples.tolist() == [ROWS] * ASSETS
