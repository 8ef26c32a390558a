"""The daemon's core with no broker, on a clock that the test moves."""

import json
import time
from contextlib import contextmanager
from dataclasses import replace
from unittest import mock

from turbinewatch.daemon.config import Config
from turbinewatch.daemon.monitor import Monitor
from turbinewatch.daemon.snapshot import asset_statuses
from turbinewatch.inputs.live.intake import Intake
from turbinewatch.outputs.alarm_log import AlarmLog, read_alarms
from turbinewatch_training.benchmarks.speed.payloads import samples


class Core:
    def __init__(self, folder, models, now, **settings):
        self.folder, self.models, self.now = folder, models, now
        self.settings = {"model": next(iter(models))} | settings
        self.monitor, self.is_connected = None, True

    def restart(self, **settings):
        """As after a kill: only what was committed is kept."""
        if self.monitor:
            self.monitor.alarm_log.close()
        self.settings |= settings
        config = Config(**self.settings)
        self.monitor = Monitor(config, self.models, AlarmLog(self.folder))
        self.intake = Intake(config, self.monitor, self.monitor.rejections, None)
        self.receive()

    def reload(self, **settings):
        self.settings |= settings
        self.monitor.apply(Config(**self.settings), self.models)
        self.intake.forget_routes()

    def receive(self, messages=(), at=None):
        """One turn of the main loop."""
        self.now = max(self.now, at or 0)
        self.intake.receive([(topic.encode(), payload, 0) for topic, payload in messages])
        self.monitor.score_ready()
        self.monitor.follow_sources(set() if self.is_connected else {self.monitor.source})
        self.monitor.commit()
        assert "internal_error" not in self.rejected, self.monitor.rejections.examples

    def wait(self, seconds):
        for _ in range(6):
            self.receive(at=self.now + seconds / 6)

    def play(self, history, shift=0.0):
        """Each row arrives at its time, and is dated `shift` later."""
        for row in range(len(history)):
            self.receive(payloads(history[row : row + 1], shift), at=history.times[row])

    def status(self, asset="gt1"):
        return next((s for s in asset_statuses(self.monitor) if s.name == asset), None)

    def shows(self, asset="gt1"):
        status = self.status(asset)
        return f"{status.state.label}: {status.cause.label}".removesuffix(": none")

    @property
    def alarms(self):
        return read_alarms(self.folder)[::-1]

    @property
    def rejected(self):
        return {why: count for why, count in self.monitor.rejections.counts.items() if count}


@contextmanager
def running_core(folder, models, now, **settings):
    core = Core(folder, models, now, **settings)
    with mock.patch.multiple(time, time=lambda: core.now, monotonic=lambda: core.now - 1e9):
        core.restart()
        try:
            yield core
        finally:
            core.monitor.alarm_log.close()


def payloads(history, shift=0.0, time_key="timestamp"):
    return [
        (f"plant/{asset}/telemetry", json.dumps({time_key: when + shift} | values).encode())
        for asset, when, values in samples(history)
    ]


def tags(history, shift=0.0):
    """One dated tag a topic, row after row."""
    return [
        (f"plant/{asset}/{name}", json.dumps({"value": value, "timestamp": when + shift}).encode())
        for asset, when, values in samples(history)
        for name, value in values.items()
    ]


def every(seconds, history):
    """The same rows of one asset, that far apart."""
    first = history.times[0]
    return replace(history, times=first + (history.times - first) * seconds / 600)
