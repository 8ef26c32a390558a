"""What an asset or one of its sensors can be found to be."""

from enum import IntEnum

import numpy as np


class _Labelled(IntEnum):
    @property
    def label(self) -> str:
        return self.name.lower()


class State(_Labelled):
    NORMAL = 0
    WARNING = 1
    ALARM = 2
    OFF = 3
    SETTLING = 4
    DEGRADED = 5
    # Only the daemon sets this and BEHIND: it alone has an arrival clock.
    NO_DATA = 6
    UNFAMILIAR = 7
    BEHIND = 8


class Cause(_Labelled):
    """Why an asset is not normal."""

    NONE = 0
    DEVIATION = 1
    UNFAMILIAR_INPUT = 2
    STOPPED = 3
    STANDING_IDLE = 4
    STARTED = 5
    SENSORS_LOST = 6
    REPEATING = 7
    OLD_SAMPLES = 8
    NEVER_HEARD = 9
    SILENT = 10
    SOURCE_LOST = 11
    DIED = 12
    UNUSABLE = 13

    @property
    def state(self) -> State:
        """With no alarm raised."""
        return _STATES.get(self, State.NO_DATA)


_STATES = {
    Cause.NONE: State.NORMAL,
    Cause.DEVIATION: State.WARNING,
    Cause.UNFAMILIAR_INPUT: State.UNFAMILIAR,
    Cause.STOPPED: State.OFF,
    Cause.STANDING_IDLE: State.OFF,
    Cause.STARTED: State.SETTLING,
    Cause.SENSORS_LOST: State.DEGRADED,
    Cause.REPEATING: State.DEGRADED,
    Cause.OLD_SAMPLES: State.BEHIND,
}
# To look up many causes at once.
STATE_OF_CAUSE = np.array([cause.state for cause in Cause])


class SensorFault(_Labelled):
    NONE = 0
    MISSING = 1
    FROZEN = 2
    BAD_QUALITY = 3
    # It says that the machine is off, and the other sensors say that it runs.
    CONTRADICTED = 4
