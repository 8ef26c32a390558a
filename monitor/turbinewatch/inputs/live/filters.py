"""Brings the filters of a session into line with a topic, without harm from a strict broker."""

import logging
import time

from paho.mqtt.client import Client
from paho.mqtt.reasoncodes import ReasonCode

from turbinewatch.inputs.live.session import Session
from turbinewatch.inputs.live.topic import TopicPattern, as_levels

log = logging.getLogger(__name__)

SECONDS_BETWEEN_ROUNDS = 0.5
# A queue is taken to be empty after this many round trips that brought nothing from it.
QUIET_ROUNDS = 2
# Some brokers refuse by hanging up. One such loss may be chance.
MOST_HANG_UPS = 2


class Filters:
    """A session's filters: the topic's own, extras that may be refused, and former ones to drop."""

    def __init__(self, session: Session) -> None:
        self._session, self._pattern = session, TopicPattern(session.topic)
        self.main = self._pattern.filter
        self._wanted = [self.main, *self._pattern.certificate_filters]
        self._wanted += self._pattern.dotted_filters
        # Whether the broker may be RabbitMQ, which turns dots into levels.
        self.may_split_dots = True
        self._extras: dict[int | None, str] = {}
        # RabbitMQ hangs up after each refusal, so these are not asked for again.
        self._refused: set[str] = set()
        self._drops: set[int | None] = set()
        self._next_round = 0.0
        self._rounds = self._hang_ups = 0

    @property
    def former(self) -> list[str]:
        """Those that are no longer wanted, until what they queued has been read."""
        wanted = [] if self._session.retired else self._wanted
        return [held for held in self._session.filters if held not in wanted]

    @property
    def awaits_extras(self) -> bool:
        return bool(self._extras)

    def fits(self, topic: bytes) -> bool:
        name = topic.decode(errors="replace")
        return bool(
            self._pattern.match(name) or (self.may_split_dots and self._pattern.with_dots(name))
        )

    def ask_for_extras(self, client: Client) -> None:
        extras = self._pattern.certificate_filters
        extras += self._pattern.dotted_filters if self.may_split_dots else []
        extras = [extra for extra in extras if extra not in self._refused]
        if self._hang_ups < MOST_HANG_UPS:
            self._extras = {client.subscribe(extra, qos=1)[1]: extra for extra in extras}

    def take_answer(self, request: int, code: ReasonCode) -> bool:
        """False if it is not the answer about an extra."""
        if (extra := self._extras.pop(request, None)) is None:
            return False
        if code.is_failure:
            self._refused.add(extra)
            log.info("the broker refused %s; going on without it", extra)
        elif extra not in self._session.filters:
            self._session.filters.append(extra)
        return True

    def drop_former(self, client: Client, has_delivered: bool) -> None:
        """Call on each read. Unsubscribing again and again shows when their queue is empty."""
        if has_delivered:
            self._rounds = 0
        if self._drops or self._extras or time.monotonic() < self._next_round:
            return
        former = self.former
        if self._rounds >= QUIET_ROUNDS or self._hang_ups >= 2 * MOST_HANG_UPS:
            self._session.filters = [held for held in self._session.filters if held not in former]
            return
        if self.may_split_dots:
            # After a reconnect, RabbitMQ knows a filter only as it has rewritten it.
            kept = {as_levels(held) for held in self._session.filters if held not in former}
            former = [f for f in {*former, *map(as_levels, former)} if as_levels(f) not in kept]
        self._drops = {client.unsubscribe(held)[1] for held in former}
        self._rounds += 1
        self._next_round = time.monotonic() + SECONDS_BETWEEN_ROUNDS

    def take_drop(self, request: int) -> None:
        self._drops.discard(request)

    def disconnected(self) -> bool:
        """Returns whether the broker may have hung up over an extra."""
        over_extra = self.awaits_extras
        self._hang_ups += over_extra or bool(self._drops)
        if over_extra and self._hang_ups == MOST_HANG_UPS:
            log.info("the broker hangs up over %s; going on without it", min(self._extras.values()))
        self._extras, self._drops, self._rounds = {}, set(), 0
        return over_extra
