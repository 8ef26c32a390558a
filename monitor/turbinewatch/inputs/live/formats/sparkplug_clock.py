"""Which of its two times dates a Sparkplug message: its metrics', or its payload's."""

from collections.abc import Iterable

import msgspec

from turbinewatch.inputs.instants import epoch_divisor
from turbinewatch.inputs.live.readings import MOST_TAGS_PER_SAMPLE

_SLACK_SECONDS = 1.0


class MetricClock(msgspec.Struct, array_like=True):
    """Follows one device's times, to tell when those of its metrics do not advance.

    Eclipse Tahu's Python library stamps every metric with the time of its own import. Times are in
    seconds, and 0 where a message gives none.
    """

    # Of the last live message: its metrics' latest time, its payload's, and the one chosen.
    stamped: float = 0.0
    sent: float = 0.0
    chosen: float = 0.0
    # The tags that came under `stamped`, as one scan may be spread over several messages.
    scan: dict[str, float] = {}
    # Whether messages may have passed unseen since then.
    interrupted: bool = True

    def date_birth(self, stamped: float, sent: float) -> None:
        """In a birth, a metric's own time is that of its last change."""
        self.stamped, self.sent, self.chosen = stamped, sent, sent or stamped
        self.interrupted = False

    def date(self, stamped: float, sent: float, values: dict[str, float]) -> float:
        if not (stamped and sent):
            chosen = stamped or sent
        elif stamped == self.stamped:
            if sent == self.sent or (stamped == self.chosen and self._extends_scan(values)):
                self.sent = sent
                return self.chosen
            chosen = sent
        elif sent < self.sent:
            # Delivered again, or the clock was set back.
            chosen = stamped if self._lags_as_before(stamped, sent) else sent
        elif stamped <= self.chosen:
            chosen = sent
        else:
            trusted = not self.interrupted or self._lags_as_before(stamped, sent)
            chosen = stamped if trusted else sent
        self.stamped, self.sent, self.chosen, self.scan = stamped, sent, chosen, values
        self.interrupted = False
        return chosen

    def date_backlog(self, stamps: Iterable[float], sent: float) -> dict[float, float | None]:
        """The time for each stamp of historical metrics, or None. The clock is left as it is."""
        times: dict[float, float | None] = {stamp: stamp for stamp in stamps}
        # A payload's time will do only if it is itself of the past: old values must not look live.
        fallback = sent if 0 < sent < self.chosen else None
        if 0 in times:
            times[0] = fallback
        if times.keys() == {self.stamped} and self.stamped != self.chosen:
            times[self.stamped] = fallback
        return times

    def _extends_scan(self, values: dict[str, float]) -> bool:
        room = 0 < len(self.scan) < MOST_TAGS_PER_SAMPLE
        if extends := room and self.scan.keys().isdisjoint(values):
            self.scan = self.scan | values
        return extends

    def _lags_as_before(self, stamped: float, sent: float) -> bool:
        if self.scan and self.stamped and self.chosen != self.stamped:
            return False
        lag = abs(self.sent - self.chosen)
        return abs(sent - stamped) <= 2 * lag + _SLACK_SECONDS


def in_seconds(stamp: int) -> float:
    return stamp / epoch_divisor(stamp)
