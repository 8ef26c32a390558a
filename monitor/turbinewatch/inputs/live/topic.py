"""Topic patterns such as `plant/{asset}/telemetry` and `plant/{asset}/{sensor}`."""

import re
from itertools import product, zip_longest

from turbinewatch.errors import UserError

ASSET, SENSOR = "{asset}", "{sensor}"
_EXPRESSIONS = {ASSET: "(?P<asset>[^/]*)", SENSOR: "(?P<sensor>[^/]*)", "+": "[^/]*"}
SPARKPLUG_PREFIX = "spBv1.0/"
# RabbitMQ turns each dot in a topic into a level.
SPARKPLUG_PREFIXES = (SPARKPLUG_PREFIX, "spBv1/0/")
# Under this, a broker that knows Sparkplug retains a copy of each birth.
CERTIFICATES = "$sparkplug/certificates/"
MOST_DOTS = 4


class TopicPattern:
    """A source's topic: the filters to subscribe to, and what a message's topic names."""

    def __init__(self, pattern: str) -> None:
        self._pattern = pattern
        *levels, last = pattern.split("/")
        fixed = [level for level in levels if level not in _EXPRESSIONS]
        fixed += [] if last in (*_EXPRESSIONS, "#") else [last]
        repeats = max(pattern.count(ASSET), pattern.count(SENSOR)) > 1
        if not pattern or repeats or set("".join(fixed)) & set("{}+#\0"):
            raise UserError(
                f"topic {pattern!r} is not valid: {ASSET}, {SENSOR}, + and a final # must each be "
                "a whole level, as in plant/{asset}/telemetry"
            )
        if pattern.startswith("$share/"):
            raise UserError("a $share subscription would split one asset's samples; use a filter")
        self.names_asset, self.names_sensor = ASSET in pattern, SENSOR in pattern
        # A final {sensor} takes all the levels that are left.
        tail = {SENSOR: "(?P<sensor>.*)", "#": ".*"}.get(last)
        self.filter = "/".join([*levels, "#" if tail else last])
        self.filter = self.filter.replace(ASSET, "+").replace(SENSOR, "+")
        parts = [_EXPRESSIONS.get(level, re.escape(level)) for level in (*levels, last)]
        expression = "/".join([*parts[:-1], tail or parts[-1]])
        self.match = re.compile(re.sub(r"/\.\*$", "(?:/.*)?", expression), re.DOTALL).fullmatch
        self._levels, self._tail = [*levels, last], tail

    @property
    def certificate_filters(self) -> list[str]:
        """For the retained copies of the births that this pattern takes in."""
        if self.filter == "#":
            return [f"{CERTIFICATES}{SPARKPLUG_PREFIX}#"]
        return [CERTIFICATES + self.filter] * self.filter.startswith(SPARKPLUG_PREFIXES)

    @property
    def dotted_filters(self) -> list[str]:
        """For names with dots, which + misses on RabbitMQ. Its * is plain text elsewhere."""
        levels = self.filter.split("/")
        return [
            "/".join([*levels[:at], "*" + ".*" * dots, *levels[at + 1 :]])
            for at, level in enumerate(levels)
            if level == "+" and levels[at + 1 : at + 2] not in (["+"], ["#"])
            for dots in range(1, MOST_DOTS + 1)
        ]

    def with_dots(self, topic: str) -> str | None:
        """The topic as it was published, if it fits once levels are turned back into dots."""
        wild = [at for at, level in enumerate(self._levels) if level in _EXPRESSIONS]
        # Of wildcards side by side, the asset's takes the dots, which keeps assets apart.
        wild.sort(key=lambda at: self._levels[at] != ASSET)
        fixed = self._levels[: -1 if self._tail else None]
        for dotted, dots in [(-1, 0), *product(wild, range(1, MOST_DOTS + 1))]:
            rest, levels = topic.split("/"), []
            for at, level in enumerate(fixed):
                width = 1 + (dots if at == dotted else level.count("."))
                levels += [".".join(rest[:width])] if len(rest) >= width else []
                del rest[:width]
            if self.match(published := "/".join(levels + rest)):
                return published if as_levels(published) == as_levels(topic) else None
        return None

    def topic(self, asset: str) -> str:
        if self.names_sensor or set(self._pattern) & set("+#"):
            raise UserError(f"cannot publish to a topic with +, # or {SENSOR} in it")
        if self.names_asset and set(asset) & set("/+#\0"):
            raise UserError(f"asset {asset!r} cannot be part of a topic: it has /, + or # in it")
        return self._pattern.replace(ASSET, asset)


def as_levels(topic: str) -> str:
    """A topic or a filter as RabbitMQ sees it."""
    return topic.replace(".", "/").replace("*", "+")


def overlap(first: str, second: str) -> bool:
    """Whether some topic fits both filters."""
    for one, other in zip_longest(first.split("/"), second.split("/")):
        if "#" in (one, other):
            return True
        if None in (one, other) or (one != other and "+" not in (one, other)):
            return False
    return True
