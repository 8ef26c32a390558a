"""Gives each source a session on its broker, and remembers those that are left over."""

import hashlib
import logging
import time
from itertools import count

import msgspec

from turbinewatch.errors import UserError
from turbinewatch.inputs.live.session import Session
from turbinewatch.inputs.live.source import Address, Source
from turbinewatch.inputs.live.topic import TopicPattern, overlap
from turbinewatch.outputs.alarm_log import AlarmLog

log = logging.getLogger(__name__)

_KEY = "sessions"


class Sessions:
    """Every session that this daemon has on any broker, saved in its state."""

    def __init__(self, alarm_log: AlarmLog) -> None:
        self._alarm_log = alarm_log
        self.all: list[Session] = []
        try:
            saved = msgspec.json.decode(alarm_log.kept.get(_KEY, b"[]"), type=list[Session])
            for session in saved:
                address_of(session), TopicPattern(session.topic)
            self.all = saved
        except (ValueError, TypeError, UserError) as error:
            log.warning("the record of sessions cannot be read, and starts afresh: %s", error)

    def assign(self, sources: list[Source]) -> list[Session]:
        """One for each source. The others are retired."""
        now, spare = time.time(), list(self.all)
        found: dict[int, Session] = {}
        for fits in _is_own, _can_serve:
            for at, source in enumerate(sources):
                if at not in found and (
                    session := next((s for s in spare if fits(s, source)), None)
                ):
                    found[at] = session
                    spare = [other for other in spare if other is not session]
        for at, source in enumerate(sources):
            if at not in found:
                found[at] = Session(client_id=source.client_id or self._new_id(source))
                self.all.append(found[at])
            _give(found[at], source, now)
        for session in spare:
            if not session.retired:
                session.retired, session.since = True, now
        return [found[at] for at in range(len(sources))]

    def forget(self, session: Session) -> None:
        self.all = [other for other in self.all if other is not session]

    def save(self) -> None:
        if (packed := msgspec.json.encode(self.all)) != self._alarm_log.kept.get(_KEY):
            self._alarm_log.keep(_KEY, packed)

    def _new_id(self, source: Source) -> str:
        """The first choice is what 0.2.0 and earlier made up, so their sessions are carried on."""
        taken = {session.client_id for session in self.all}
        seeds = (f"{self._alarm_log.identity}{source_id(source)}{n or ''}" for n in count())
        ids = (f"turbinewatch{hashlib.sha256(seed.encode()).hexdigest()[:11]}" for seed in seeds)
        return next(client_id for client_id in ids if client_id not in taken)


def source_id(source: Source) -> str:
    return f"{source.address} {source.topic}"


def address_of(session: Session) -> Address:
    return Source(broker=session.broker).address


def succeeds(heir: Session, old: Session) -> bool:
    """Whether `heir` took up topics that `old` gave up, on its broker or by a move from there."""
    if heir is old or heir.since < old.since:
        return False
    if address_of(heir) != address_of(old):
        return old.retired and heir.topic == old.topic
    return _shares_topics(old, heir.topic)


def _is_own(session: Session, source: Source) -> bool:
    """A named session stays with its name, and any other with its topic."""
    if str(address_of(session)) != str(source.address):
        return False
    if source.client_id:
        return session.client_id == source.client_id
    return not session.is_named and session.topic == source.topic


def _can_serve(session: Session, source: Source) -> bool:
    """A source that takes a session over gets what is queued there, in order."""
    return (
        not (session.is_named or source.client_id)
        and (address_of(session), session.username) == (source.address, source.username)
        and _shares_topics(session, source.topic)
    )


def _shares_topics(session: Session, topic: str) -> bool:
    wanted = TopicPattern(topic).filter
    return any(overlap(held, wanted) for held in session.filters)


def _give(session: Session, source: Source, now: float) -> None:
    if session.retired or session.topic != source.topic:
        session.retired, session.since = False, now
    session.broker, session.topic, session.ca_file = source.broker, source.topic, source.ca_file
    session.is_named, session.username = bool(source.client_id), source.username
    session.needs_login = bool(source.username or source.cert_file)
    if (topic_filter := TopicPattern(source.topic).filter) not in session.filters:
        session.filters.append(topic_filter)
