"""The main loop: read what has arrived, score it as one batch, commit, acknowledge, repeat."""

import fcntl
import hashlib
import logging
import os
import signal
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from turbinewatch.arrays import Floats
from turbinewatch.daemon import systemd
from turbinewatch.daemon.config import Config, Settings
from turbinewatch.daemon.memory import settle_memory
from turbinewatch.daemon.monitor import Monitor, load_models
from turbinewatch.daemon.snapshot import asset_statuses
from turbinewatch.engine.states import SensorFault
from turbinewatch.errors import UserError
from turbinewatch.inputs.live.intake import Intake
from turbinewatch.inputs.live.rejections import Rejections
from turbinewatch.inputs.live.source import Source
from turbinewatch.inputs.live.subscription import Subscription, pause
from turbinewatch.model.file import deploy_marker
from turbinewatch.outputs.alarm_log import AlarmLog, read_alarms
from turbinewatch.outputs.alarm_record import Alarm
from turbinewatch.outputs.http import HttpServer
from turbinewatch.outputs.status import Deployment, ModelStatus, SourceStatus, Status

log = logging.getLogger(__name__)

STALLED_AFTER_SECONDS = 30.0
HOUSEKEEPING_SECONDS = 0.5
_NEED_RESTART = ("listen", "state_dir", "device")


class Feed(NamedTuple):
    subscription: Subscription
    intake: Intake


class Service:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        config = settings.load()
        self._markers = _markers(config)
        models = load_models(config)
        self._folder = _claim(Path(config.state_dir).expanduser())
        self._alarm_log = AlarmLog(self._folder)
        self._monitor = Monitor(config, models, self._alarm_log)
        self._rejections = Rejections()
        self._feeds = {source_id: self._feed(s) for source_id, s in _by_id(config).items()}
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
        monitor = self._monitor
        with closing(self._alarm_log), closing(HttpServer(monitor.config.listen, self)) as server:
            log.info("serving the status page at %s/ and metrics at /metrics", server.url)
            monitor.commit()
            settle_memory()
            systemd.notify("READY=1")
            while not self._stopping:
                self._tick()
                pause(feed.subscription for feed in self._feeds.values())
            systemd.notify("STOPPING=1")
            monitor.score_ready(closing=True)
            monitor.commit(closing=True)
            for feed in self._feeds.values():
                feed.subscription.close()
        log.info("stopped")

    def status(self, with_assets: bool = True) -> Status:
        subscriptions = {key: feed.subscription for key, feed in self._feeds.items()}
        lost = {key for key, subscription in subscriptions.items() if not subscription.subscribed}
        return Status(
            samples_scored=self._monitor.samples_scored,
            assets=asset_statuses(self._monitor, lost) if with_assets else [],
            models=self._models(),
            sources=[
                SourceStatus(str(s.source.address), s.source.topic, s.subscribed, s.trouble)
                for s in subscriptions.values()
            ],
            alarm_log_writable=self._alarm_log.writable,
            reload_error="; ".join(self._reload_errors.values()),
            rejected=dict(self._rejections.counts),
            rejected_examples=dict(self._rejections.examples),
        )

    def deployment(self) -> Deployment:
        reloads = self._reloads
        tags = {tag for feed in self._feeds.values() for tag in list(feed.intake.tags.values())}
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
        return all(feed.subscription.subscribed for feed in self._feeds.values())

    def _tick(self) -> None:
        monitor = self._monitor
        for key, feed in self._feeds.items():
            monitor.source = key
            feed.intake.receive(feed.subscription.read())
        monitor.score_ready()
        monitor.commit()
        for feed in self._feeds.values():
            feed.subscription.acknowledge()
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
            self._replace_feeds(config)
            mended = {what, "models"}
            self._reload_errors = {k: e for k, e in self._reload_errors.items() if k not in mended}
            log.info("reloaded; running %s", ", ".join(model.version for model in models.values()))
        self._reloads += 1

    def _replace_feeds(self, config: Config) -> None:
        wanted = _by_id(config)
        kept = {k: f for k, f in self._feeds.items() if f.subscription.source == wanted.get(k)}
        for key, feed in self._feeds.items():
            feed.intake.forget_routes()
            if key not in kept:
                feed.subscription.close()
        self._feeds = {key: kept.get(key) or self._feed(source) for key, source in wanted.items()}

    def _feed(self, source: Source) -> Feed:
        # A session keeps its old filters, so another topic gets another session.
        digest = hashlib.sha256(f"{self._alarm_log.identity}{_source_id(source)}".encode())
        session = source.client_id or f"turbinewatch{digest.hexdigest()[:11]}"
        subscription = Subscription(source, session)
        intake = Intake(source, self._monitor, self._rejections, subscription.publish)
        return Feed(subscription, intake)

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


def _source_id(source: Source) -> str:
    return f"{source.address} {source.topic}"


def _by_id(config: Config) -> dict[str, Source]:
    return {_source_id(source): source for source in config.all_sources}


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
