"""Ends a session that no source uses any more, after reading what it holds for those that do."""

import logging
import time

from turbinewatch.daemon.sessions import address_of, succeeds
from turbinewatch.inputs.live.packets import Message
from turbinewatch.inputs.live.session import SESSION_SECONDS, Session
from turbinewatch.inputs.live.source import Source
from turbinewatch.inputs.live.subscription import Subscription

log = logging.getLogger(__name__)


class Retirement:
    """One session's way out: wait for its heirs, unsubscribe, read its queue, have it discarded."""

    def __init__(
        self, session: Session, active: list[Subscription], connected: Subscription | None
    ) -> None:
        """`connected` is the session's own subscription, if that is still up."""
        self.session, self.subscription = session, connected
        self.is_over = False
        self._heirs = [other for other in active if succeeds(other.session, session)]
        # These may be the same session, on the same broker under another name.
        self._namesakes = [
            other
            for other in active
            if other.session.client_id == session.client_id and other.session.since >= session.since
        ]
        self._way_in = _way_in(session, [other.source for other in active])
        self._is_discarding = False
        self._name = f"the session for {session.topic} on {address_of(session)}"
        if connected or self._way_in:
            log.info("ending %s, which no source uses", self._name)
        else:
            log.warning(
                "%s is left to expire, as the config no longer has a login there", self._name
            )

    def read(self) -> list[Message]:
        if time.time() - self.session.since > SESSION_SECONDS:
            self._finish("gave up on")
            return []
        may_go = all(other.subscribed for other in self._heirs + self._namesakes)
        if may_go and self._is_alive_elsewhere():
            return []
        if self.subscription is None and may_go and self._way_in:
            self._is_discarding = not (self._heirs and self.session.filters)
            self.subscription = Subscription(self._way_in, self.session, self._is_discarding)
        if (subscription := self.subscription) is None:
            return []
        messages = subscription.read()
        if not subscription.subscribed:
            # Never reconnect with a login that the config has taken away, or oust a namesake.
            if subscription.source is not self._way_in:
                self.close()
        elif self._is_discarding:
            self._finish("ended")
        elif may_go and self._heirs and self.session.filters:
            subscription.drop_former_filters(bool(messages))
        elif may_go and self._way_in:
            self.close()
        elif may_go:
            self._leave(subscription, bool(messages))
        return messages

    def close(self) -> None:
        if self.subscription:
            self.subscription.close()
        self.subscription = None

    def _leave(self, subscription: Subscription, has_delivered: bool) -> None:
        """With no way back in, the open connection is all there is to do it with."""
        if self.session.filters:
            subscription.drop_former_filters(has_delivered)
        else:
            subscription.close(ending_session=True)
            self._finish("ended")

    def _is_alive_elsewhere(self) -> bool:
        for other in self._namesakes:
            if other.answers.session_present:
                held = other.session.filters
                held += [name for name in self.session.filters if name not in held]
                self._finish("carried on")
        self._namesakes = []
        return self.is_over

    def _finish(self, outcome: str) -> None:
        self.close()
        self.is_over = True
        log.info("%s %s", outcome, self._name)


def _way_in(session: Session, sources: list[Source]) -> Source | None:
    """A login is only ever one that the config gives to that very broker."""
    there = [source for source in sources if source.address == address_of(session)]
    if there:
        return min(there, key=lambda source: source.username != session.username)
    return None if session.needs_login else Source(broker=session.broker, ca_file=session.ca_file)
