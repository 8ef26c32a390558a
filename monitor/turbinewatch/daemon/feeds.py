"""The daemon's sources: each one's subscription, and the intake that its messages go to."""

import hashlib
from typing import NamedTuple

from turbinewatch.daemon.config import Config
from turbinewatch.daemon.monitor import Monitor
from turbinewatch.inputs.live.intake import Intake
from turbinewatch.inputs.live.source import Source
from turbinewatch.inputs.live.subscription import Subscription, pause
from turbinewatch.outputs.status import SourceStatus


class Feed(NamedTuple):
    subscription: Subscription
    intake: Intake


class Feeds:
    """Reads every source into the monitor, and follows the config through reloads."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._feeds: dict[str, Feed] = {}
        self.apply(monitor.config)

    @property
    def lost(self) -> set[str]:
        """The sources that are not subscribed."""
        return {key for key, feed in self._feeds.items() if not feed.subscription.subscribed}

    @property
    def tags(self) -> set[str]:
        return {tag for feed in self._feeds.values() for tag in list(feed.intake.tags.values())}

    def statuses(self) -> list[SourceStatus]:
        return [
            SourceStatus(str(s.source.address), s.source.topic, s.subscribed, s.trouble)
            for s, _ in self._feeds.values()
        ]

    def apply(self, config: Config) -> None:
        wanted = {_source_id(source): source for source in config.all_sources}
        kept = {k: f for k, f in self._feeds.items() if f.subscription.source == wanted.get(k)}
        for key, feed in self._feeds.items():
            feed.intake.forget_routes()
            if key not in kept:
                feed.subscription.close()
        self._feeds = {key: kept.get(key) or self._feed(source) for key, source in wanted.items()}

    def receive(self) -> None:
        for key, feed in self._feeds.items():
            self._monitor.source = key
            feed.intake.receive(feed.subscription.read())

    def acknowledge(self) -> None:
        for feed in self._feeds.values():
            feed.subscription.acknowledge()

    def pause(self) -> None:
        pause(feed.subscription for feed in self._feeds.values())

    def close(self) -> None:
        for feed in self._feeds.values():
            feed.subscription.close()

    def _feed(self, source: Source) -> Feed:
        monitor = self._monitor
        # A session keeps its old filters, so another topic gets another session.
        digest = hashlib.sha256(f"{monitor.alarm_log.identity}{_source_id(source)}".encode())
        session = source.client_id or f"turbinewatch{digest.hexdigest()[:11]}"
        subscription = Subscription(source, session)
        return Feed(subscription, Intake(source, monitor, monitor.rejections, subscription.publish))


def _source_id(source: Source) -> str:
    return f"{source.address} {source.topic}"
