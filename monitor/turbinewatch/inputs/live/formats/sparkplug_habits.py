"""What a Sparkplug device's aliases have carried, to judge whether they still mean the same."""

import math
from bisect import bisect_left

import msgspec

# The ranges take in each of a device's first messages, and then about one in this many.
SAMPLING = 16
# A value is strange if it is outside its range by this much of the range's width, and of its size.
_WIDTH_MARGIN, _SIZE_MARGIN = 0.25, 0.05
# A value takes after another tag's if it is this many times nearer to that than to its own last.
_NEARER = 8
# A value has jumped if it has changed by this much of its size.
_JUMP = 0.2
_MOST = 2 / 3


class Habits(msgspec.Struct, array_like=True):
    """Each tag's last value and range, and the tags that every message has."""

    last: dict[str, float] = {}
    ranges: dict[str, tuple[float, float]] = {}
    # Empty once two messages have differed.
    regular: set[str] = set()
    messages: int = 0
    _unsampled: int = 0

    def add(self, values: dict[str, float]) -> None:
        self.last.update(values)
        self.messages += 1
        self._unsampled += len(values)
        if self.messages <= SAMPLING or self._unsampled >= SAMPLING * len(self.last):
            if self.messages == 1:
                self.regular = set(values)
            elif self.regular != values.keys():
                self.regular = set()
            self.widen()

    def widen(self) -> None:
        """Take the last values into the ranges."""
        ranges, self._unsampled = self.ranges, 0
        for tag, value in self.last.items():
            low, high = ranges.get(tag) or (math.inf, -math.inf)
            if not low <= value <= high and math.isfinite(value):
                ranges[tag] = min(low, value), max(high, value)

    def look_rearranged(self, heard: dict[str, float]) -> bool:
        """Whether tags carry each other's values, which no change in the machine explains."""
        if not (strange := self._strange(heard)):
            return False
        # A tag with a wide range, such as a speed, finds nothing strange in another's value.
        jumped = self._jumped(heard)
        if self._mostly_moved(strange, heard, strange) or (
            not set(strange).isdisjoint(jumped) and self._mostly_moved(jumped, heard, jumped)
        ):
            return True
        return len(strange) == 1 and any(
            self._takes_after(tag, heard[tag], other) and self._takes_after(other, value, tag)
            for tag in strange
            for other, value in heard.items()
        )

    def look_unfamiliar(self, heard: dict[str, float]) -> bool:
        """Whether there is cause for doubt, which the values to come may yet remove."""
        strange, jumped = self._strange(heard), self._jumped(heard)
        silent = [tag for tag in self.ranges if tag not in heard]
        return (
            (self.messages >= SAMPLING and not self.regular <= heard.keys())
            or len(strange) > max(1, len(heard.keys() & self.ranges.keys()) / 2)
            or self._mostly_moved(strange, heard, list(self.ranges))
            or self._mostly_moved(jumped, heard, jumped)
            or self._count_moved(strange, heard, silent) > 0
        )

    def _mostly_moved(self, tags: list[str], heard: dict[str, float], others: list[str]) -> bool:
        return self._count_moved(tags, heard, others) >= max(2, _MOST * len(tags))

    def _jumped(self, heard: dict[str, float]) -> list[str]:
        return [
            tag
            for tag, value in heard.items()
            if abs(value - self._last(tag)) > _JUMP * max(abs(value), abs(self._last(tag)))
        ]

    def _strange(self, heard: dict[str, float]) -> list[str]:
        strange = []
        for tag, value in heard.items():
            if tag in self.ranges and math.isfinite(value):
                low, high = self.ranges[tag]
                margin = max(_WIDTH_MARGIN * (high - low), _SIZE_MARGIN * max(-low, high))
                if not low - margin <= value <= high + margin:
                    strange.append(tag)
        return strange

    def _count_moved(self, tags: list[str], heard: dict[str, float], others: list[str]) -> int:
        """How many of `tags` each take after a different one of `others`."""
        places = sorted((self.last[t], t) for t in others if math.isfinite(self._last(t)))
        count = len(places)
        for tag in tags:
            at = bisect_left(places, (value := heard[tag], ""))
            beside = range(max(at - 1, 0), min(at + 1, len(places)))
            nearest = min(beside, key=lambda i: abs(places[i][0] - value), default=None)
            if nearest is not None and self._takes_after(tag, value, places[nearest][1]):
                del places[nearest]
        return count - len(places)

    def _takes_after(self, tag: str, value: float, other: str) -> bool:
        # Flags such as "running" and "stopped" do trade values.
        if {value, self._last(tag)} == {0, 1}:
            return False
        is_nearer = _NEARER * abs(value - self._last(other)) < abs(value - self._last(tag))
        return is_nearer and not self._strange({other: value})

    def _last(self, tag: str) -> float:
        return self.last.get(tag, math.nan)
