"""What a broker grants of what it is asked for, and what the difference costs the user."""

import logging
import time
from typing import Any

from turbinewatch.durations import format_duration
from turbinewatch.inputs.instants import format_instant
from turbinewatch.inputs.live.session import SESSION_SECONDS, Session

log = logging.getLogger(__name__)

# A session that is shorter than this does not outlast an upgrade or a reboot with any certainty.
SHORTEST_USEFUL_SESSION_SECONDS = 3600
LOSS_SHOWN_SECONDS = 86400


class Answers:
    """The broker's answers on the present connection. Each is None until it is given."""

    def __init__(self, broker: str, session: Session) -> None:
        self._broker, self._session = broker, session
        self.session_present: bool | None = None
        self.session_seconds: float | None = None
        self.qos: int | None = None
        self._lost_at: float | None = None

    @property
    def shortfalls(self) -> tuple[str, ...]:
        """The status page's thread calls this, so each answer is read once."""
        lost_at, seconds, found = self._lost_at, self.session_seconds, []
        if lost_at is not None and time.time() - lost_at < LOSS_SHOWN_SECONDS:
            found.append(
                f"it had lost this daemon's session at {format_instant(lost_at)}, so what was "
                "published while the two were apart is not scored; check its persistence"
            )
        if seconds is not None and seconds < SHORTEST_USEFUL_SESSION_SECONDS:
            found.append(
                f"it keeps messages for only {format_duration(seconds)} while the daemon is away; "
                "raise its limit on session expiry"
            )
        if self.qos == 0:
            found.append(
                "it grants only QoS 0, so what is published while the daemon is away is lost"
            )
        return tuple(found)

    def connected(self, session_present: bool, properties: Any, is_modern: bool) -> None:
        self.session_present = session_present
        if is_modern:
            self.session_seconds = getattr(properties, "SessionExpiryInterval", SESSION_SECONDS)
        if self._session.established and not session_present:
            self._lost_at = time.time()

    def subscribed(self, topic_filter: str) -> None:
        terms = [f"QoS {self.qos}"]
        if self._session.client_id:
            terms.append("session resumed" if self.session_present else "new session")
            if self.session_seconds is not None:
                terms.append(f"kept for {format_duration(self.session_seconds)}")
        log.info("subscribed to %s on %s (%s)", topic_filter, self._broker, ", ".join(terms))
        if self._session.client_id:
            self._session.established = True
            for shortfall in self.shortfalls:
                log.warning("broker %s: %s", self._broker, shortfall)

    def disconnected(self) -> None:
        self.session_present = self.session_seconds = self.qos = None
