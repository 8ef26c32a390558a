"""Messages that were not scored: all are counted, and a few are logged."""

import logging
import math
import time

from turbinewatch.inputs.live.readings import Reason
from turbinewatch.names import printable

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 60.0
# Healthy plants send these all day.
_ROUTINE = (Reason.UNUSED, Reason.RETAINED)


class Rejections:
    def __init__(self) -> None:
        self.counts = {reason.value: 0 for reason in Reason}
        # The last message that was logged for each reason.
        self.examples: dict[str, str] = {}
        self._logged_at = dict.fromkeys(Reason, -math.inf)

    def add(self, reason: Reason, topic: bytes, detail: str, count: int = 1) -> None:
        self.counts[reason] += count
        if (now := time.monotonic()) - self._logged_at[reason] < SECONDS_BETWEEN_LINES:
            return
        self._logged_at[reason] = now
        example = printable(f"{topic[:200].decode(errors='replace')}: {detail}")
        if reason not in _ROUTINE or reason not in self.examples:
            log.warning("not scored (%s, %d so far): %s", reason, self.counts[reason], example)
        self.examples[reason.value] = example
