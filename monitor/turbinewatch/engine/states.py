"""What an asset or one of its sensors can be found to be."""

from enum import IntEnum


class State(IntEnum):
    NORMAL = 0
    WARNING = 1
    ALARM = 2
    OFF = 3
    SETTLING = 4
    DEGRADED = 5
    # Only the daemon sets this: it alone has an arrival clock.
    NO_DATA = 6
    UNFAMILIAR = 7

    @property
    def label(self) -> str:
        return self.name.lower()


class SensorFault(IntEnum):
    NONE = 0
    MISSING = 1
    FROZEN = 2
    BAD_QUALITY = 3

    @property
    def label(self) -> str:
        return self.name.lower()
