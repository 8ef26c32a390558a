"""The daemon's sources: each one's subscription, and the intake that its messages go to."""

import time
from dataclasses import dataclass

from turbinewatch.daemon.births import keep_births_only_of, restore_births, save_births
from turbinewatch.daemon.config import Config
from turbinewatch.daemon.monitor import Monitor
from turbinewatch.daemon.retirement import Retirement
from turbinewatch.daemon.sessions import Sessions, source_id, succeeds
from turbinewatch.inputs.live.intake import Intake
from turbinewatch.inputs.live.packets import Message
from turbinewatch.inputs.live.session import Session
from turbinewatch.inputs.live.source import Source
from turbinewatch.inputs.live.subscription import Subscription, pause
from turbinewatch.inputs.live.topic import CERTIFICATES
from turbinewatch.outputs.status import SourceStatus

# Births are saved at once; what their aliases carry is saved this often, and at a clean stop.
SECONDS_BETWEEN_SAVES = 600.0


@dataclass
class Feed:
    """One source's way from its broker to the monitor."""

    subscription: Subscription
    intake: Intake
    # The connection that the intake last had messages from.
    connection: int = 0


class Feeds:
    """Reads every source into the monitor, and follows the config through reloads."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._sessions = Sessions(monitor.alarm_log)
        self._feeds: dict[str, Feed] = {}
        self._retirements: list[Retirement] = []
        self._saved_at = time.monotonic()
        self.apply(monitor.config)

    @property
    def lost(self) -> set[str]:
        """The sources that are not subscribed."""
        return {key for key, feed in self._feeds.items() if not feed.subscription.subscribed}

    @property
    def tags(self) -> set[str]:
        return {tag for feed in self._feeds.values() for tag in list(feed.intake.tags.values())}

    def statuses(self) -> list[SourceStatus]:
        return [_status(feed.subscription) for feed in self._feeds.values()]

    def apply(self, config: Config) -> None:
        self._save(with_habits=True)
        wanted = {source_id(source): source for source in config.all_sources}
        sessions = self._sessions.assign(list(wanted.values()))
        before, feeds = self._subscriptions(), {}
        for (key, source), session in zip(wanted.items(), sessions, strict=True):
            feed = self._feeds.get(key)
            if (
                not feed
                or feed.subscription.source != source
                or feed.subscription.session is not session
            ):
                feed = self._feed(source, session)
            feed.intake.forget_routes()
            feed.intake.decoder.expect_assets(self._monitor.assets)
            feeds[key] = feed
        self._feeds = feeds
        keep_births_only_of(self._monitor.alarm_log, wanted.values())
        self._retire(before)
        self._sessions.save()

    def receive(self) -> None:
        for retirement in self._retirements:
            self._pass_on(retirement.session, retirement.read())
            if retirement.is_over:
                self._sessions.forget(retirement.session)
        self._retirements = [other for other in self._retirements if not other.is_over]
        for key, feed in self._feeds.items():
            messages = feed.subscription.read()
            if feed.connection != feed.subscription.connections:
                feed.connection = feed.subscription.connections
                feed.intake.decoder.interrupt()
            if feed.subscription.filters.former:
                messages = self._without_former_topics(feed.subscription, messages)
            self._monitor.source = key
            feed.intake.receive(messages)
        self._save(with_habits=time.monotonic() - self._saved_at >= SECONDS_BETWEEN_SAVES)

    def acknowledge(self) -> None:
        for subscription in self._subscriptions():
            subscription.acknowledge()

    def pause(self) -> None:
        pause(self._subscriptions())

    def close(self) -> None:
        for subscription in self._subscriptions():
            subscription.close()
        self._save(with_habits=True)

    def _subscriptions(self) -> list[Subscription]:
        leaving = [other.subscription for other in self._retirements if other.subscription]
        return [feed.subscription for feed in self._feeds.values()] + leaving

    def _feed(self, source: Source, session: Session) -> Feed:
        monitor, subscription = self._monitor, Subscription(source, session)
        intake = Intake(source, monitor, monitor.rejections, subscription.publish)
        restore_births(monitor.alarm_log, source, intake.decoder)
        return Feed(subscription, intake)

    def _retire(self, before: list[Subscription]) -> None:
        """A retired session keeps its connection, so that it can be ended without a new login."""
        active = [feed.subscription for feed in self._feeds.values()]
        still_up = {}
        for old in before:
            if old.session.retired and old.subscribed:
                still_up[id(old.session)] = old
            elif old not in active:
                old.close()
        retired = [session for session in self._sessions.all if session.retired]
        self._retirements = [Retirement(s, active, still_up.get(id(s))) for s in retired]

    def _without_former_topics(
        self, subscription: Subscription, messages: list[Message]
    ) -> list[Message]:
        """A session that has changed its topic still brings what its old filters took in."""
        own: list[Message] = []
        strays: list[Message] = []
        for message in messages:
            (own if _fits(subscription, message) else strays).append(message)
        heirs = self._pass_on(subscription.session, strays)
        if all(heir.subscribed for heir in heirs):
            subscription.drop_former_filters(bool(strays))
        return own

    def _pass_on(self, session: Session, messages: list[Message]) -> list[Subscription]:
        """To the sources that have taken up a session's topics. Returns their subscriptions."""
        heirs = {k: f for k, f in self._feeds.items() if succeeds(f.subscription.session, session)}
        for key, heir in heirs.items():
            self._monitor.source = key
            heir.intake.receive([m for m in messages if _fits(heir.subscription, m)])
        return [heir.subscription for heir in heirs.values()]

    def _save(self, with_habits: bool) -> None:
        self._sessions.save()
        for feed in self._feeds.values():
            source, decoder = feed.subscription.source, feed.intake.decoder
            save_births(self._monitor.alarm_log, source, decoder, with_habits)
        if with_habits:
            self._saved_at = time.monotonic()


def _fits(subscription: Subscription, message: Message) -> bool:
    return subscription.filters.fits(message[0].removeprefix(CERTIFICATES.encode()))


def _status(subscription: Subscription) -> SourceStatus:
    source, answers = subscription.source, subscription.answers
    return SourceStatus(
        str(source.address),
        source.topic,
        subscription.subscribed,
        subscription.trouble,
        answers.session_present,
        answers.session_seconds,
        answers.qos,
        answers.shortfalls,
    )
