"""Messages that brought an asset nothing new, held against how many are usual between its rows."""

import time
from dataclasses import dataclass

# The longest earlier streak is forgotten at this rate, row by row.
FORGETTING = 0.9
# A stray message or two say nothing about a sender.
STRAYS = 2


@dataclass(slots=True)
class Interruptions:
    """One kind of such message, as a streak that the asset's next row ends."""

    # What was wrong with the last one.
    detail: str = ""
    # When the streak began, on the monotonic clock.
    began: float = 0.0
    _count: int = 0
    _usual: float = 0.0
    _after_row: int = 0

    def add(self, rows: int, count: int = 1) -> None:
        """`rows` is how many the asset has had."""
        if rows != self._after_row or not self._count:
            longest = max(FORGETTING * self._usual, self._count)
            self._usual = longest * FORGETTING ** max(rows - self._after_row - 1, 0)
            self._count, self._after_row, self.began = 0, rows, time.monotonic()
        self._count += count

    def are_unusual(self, rows: int) -> bool:
        return rows == self._after_row and self._count > self._usual

    def are_many(self, rows: int) -> bool:
        return rows == self._after_row and self._count > 2 * self._usual + STRAYS
