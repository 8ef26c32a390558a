"""The main loop: read what has arrived, score it as one batch, commit, acknowledge, repeat."""

import fcntl
import logging
import os
import signal
import time
from contextlib import closing, suppress
from pathlib import Path

from turbinewatch.arrays import Floats
from turbinewatch.daemon import systemd
from turbinewatch.daemon.config import Config, Settings
from turbinewatch.daemon.feeds import Feeds
from turbinewatch.daemon.memory import settle_memory
from turbinewatch.daemon.monitor import Monitor, load_models
from turbinewatch.daemon.snapshot import asset_statuses
from turbinewatch.engine.states import SensorFault
from turbinewatch.errors import UserError
from turbinewatch.model.file import deploy_marker
from turbinewatch.outputs.alarm_log import AlarmLog, read_alarms
from turbinewatch.outputs.alarm_record import Alarm
from turbinewatch.outputs.http import HttpServer
from turbinewatch.outputs.status import Deployment, ModelStatus, Status

log = logging.getLogger(__name__)

STALLED_AFTER_SECONDS = 30.0
HOUSEKEEPING_SECONDS = 0.5
_NEED_RESTART = ("listen", "state_dir", "device")


class Service:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        config = settings.load()
        self._markers = _markers(config)
        models = load_models(config)
        self._folder = _claim(Path(config.state_dir).expanduser())
        self._alarm_log = AlarmLog(self._folder)
        self._monitor = Monitor(config, models, self._alarm_log)
        self._feeds = Feeds(self._monitor)
        self._ticked_at = self._housekept_at = time.monotonic()
        self._stopping = self._reload_asked = False
        self._reloads = 0
        # By what was being reloaded: a good model does not make up for a bad config.
        self._reload_errors: dict[str, str] = {}

    def run(self) -> None:
        """Serve until SIGTERM or SIGINT. SIGHUP reloads the config and the models."""
        for number in signal.SIGTERM, signal.SIGINT:
            signal.signal(number, lambda *_: setattr(self, "_stopping", True))
        signal.signal(signal.SIGHUP, lambda *_: setattr(self, "_reload_asked", True))
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGHUP])
        monitor = self._monitor
        with closing(self._alarm_log), closing(HttpServer(monitor.config.listen, self)) as server:
            log.info("serving the status page at %s/ and metrics at /metrics", server.url)
            monitor.commit()
            settle_memory()
            systemd.notify("READY=1")
            while not self._stopping:
                self._tick()
                self._feeds.pause()
            systemd.notify("STOPPING=1")
            monitor.score_ready(closing=True)
            self._feeds.close()
            monitor.commit(closing=True)
            self._alarm_log.check_nothing_is_lost()
        log.info("stopped")

    def status(self, with_assets: bool = True) -> Status:
        rejections = self._monitor.rejections
        return Status(
            samples_scored=self._monitor.samples_scored,
            assets=asset_statuses(self._monitor) if with_assets else [],
            models=self._models(),
            sources=self._feeds.statuses(),
            alarm_log_writable=self._alarm_log.writable,
            reload_error="; ".join(self._reload_errors.values()),
            rejected=dict(rejections.counts),
            rejected_examples=dict(rejections.examples),
        )

    def deployment(self) -> Deployment:
        reloads = self._reloads
        tags = self._feeds.tags
        heard = [asset for asset in self.status().assets if asset.statistics or asset.sensor_faults]
        gone = [
            {s for s, fault in a.sensor_faults.items() if fault == SensorFault.MISSING}
            for a in heard
        ]
        tags -= set.intersection(*gone) if gone else set()
        error = self._reload_errors.get("models", "")
        return Deployment(self._models(), reloads, error, sorted(tags))

    def trail(self, asset: str) -> tuple[Floats, Floats]:
        with self._monitor.lock:
            known = self._monitor.assets[asset]
            return known.fleet.recent.trail(known.assembler.slot)

    def alarms(self, asset: str | None, most: int) -> list[Alarm]:
        with suppress(UserError):
            return read_alarms(self._folder, asset, most)
        return []

    def is_scoring(self) -> bool:
        return time.monotonic() - self._ticked_at < STALLED_AFTER_SECONDS

    def is_subscribed(self) -> bool:
        return not self._feeds.lost

    def _tick(self) -> None:
        monitor = self._monitor
        self._feeds.receive()
        monitor.score_ready()
        monitor.follow_sources(self._feeds.lost)
        monitor.commit()
        self._feeds.acknowledge()
        self._ticked_at = now = time.monotonic()
        if self._reload_asked:
            self._reload_asked = False
            self._reload("config")
        if now - self._housekept_at >= HOUSEKEEPING_SECONDS:
            self._housekept_at = now
            systemd.notify("WATCHDOG=1")
            if _markers(monitor.config) != self._markers:
                self._reload("models")

    def _reload(self, what: str) -> None:
        """All that can fail is done before anything is replaced."""
        config = running = self._monitor.config
        self._markers = _markers(running)
        try:
            if what == "config":
                config = self._settings.load()
            if keys := [k for k in _NEED_RESTART if getattr(config, k) != getattr(running, k)]:
                raise UserError(f"a new {keys[0]} needs a restart")
            models = load_models(config)
        except UserError as error:
            log.error("the reload failed, and what was running stays: %s", error)
            self._reload_errors = self._reload_errors | {what: str(error)}
        else:
            self._monitor.apply(config, models)
            self._markers = self._markers if config is running else _markers(config)
            self._feeds.apply(config)
            mended = {what, "models"}
            self._reload_errors = {k: e for k, e in self._reload_errors.items() if k not in mended}
            log.info("reloaded; running %s", ", ".join(model.version for model in models.values()))
        self._reloads += 1

    def _models(self) -> list[ModelStatus]:
        running = {version: fleet.model for version, fleet in self._monitor.fleets.items()}
        return [
            ModelStatus(
                os.path.realpath(file),
                model.version,
                running.get(model.version, model).network.provider,
            )
            for file, model in self._monitor.models.items()
        ]


def _markers(config: Config) -> list[bytes]:
    markers = []
    for file in config.model_files:
        with suppress(OSError):
            markers.append(deploy_marker(Path(file)).read_bytes())
    return markers


def _claim(folder: Path) -> Path:
    """Two daemons with one state would take each other's sessions and double each alarm."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Left open: the lock lasts as long as the process.
        fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError as error:
        raise UserError(f"another daemon is using {folder}; pass another --state-dir") from error
    except OSError as error:
        raise UserError(f"cannot use {folder} for state: {error.strerror}") from error
    return folder
