"""The model's metadata: everything in the file that is not a tensor.

Lengths of time are in steps, the usual interval between the history's rows.
"""

import operator
from typing import Literal

from msgspec import Struct

from turbinewatch.arrays import Flags, Floats
from turbinewatch.model.tuning import Tuning

FORMAT_VERSION = 2
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
}


class Sensor(Struct, frozen=True):
    name: str
    center: float
    scale: float
    # The range that the history covered.
    low: float
    high: float
    unit: str = ""
    # A reading that stays the same for longer is frozen. None: flat is normal for this sensor.
    longest_flat: float | None = None
    # An input explains the other sensors, and is never blamed.
    is_input: bool = False


class Condition(Struct, frozen=True):
    sensor: str
    comparison: Literal["<", "<=", ">", ">=", "=="]
    threshold: float

    def holds(self, values: Floats) -> Flags:
        flags: Flags = _COMPARISONS[self.comparison](values, self.threshold)
        return flags

    def __str__(self) -> str:
        return f"{self.sensor} {self.comparison} {self.threshold:g}"


class AlarmSettings(Struct, frozen=True):
    on_delay: float = 4.0
    off_delay: float = 24.0
    off: Condition | None = None
    settling: float = 0.0
    # A stop that has lasted `signs_after` is not believed while half of these hold.
    running_signs: list[Condition] = []
    signs_after: float = 0.0
    # While this holds of an input, such as the wind, the machine is expected to run.
    demand: Condition | None = None
    # The longest usual stop, and the longest part of one spent settling or standing in demand.
    usual_stop: float = 0.0
    usual_waste: float = 0.0


class Provenance(Struct, frozen=True):
    software: str = ""
    files: list[str] = []
    rows: int = 0
    first_time: float | None = None
    last_time: float | None = None
    options: dict[str, str] = {}


class SelfTest(Struct, frozen=True):
    """Rows with the statistics that the trained network gave them."""

    readings: list[list[float]] = []
    t2: list[float] = []
    q: list[float] = []


class Card(Struct, frozen=True):
    sensors: list[Sensor]
    # Seconds. None: the history had no times, and every sample counts as one step.
    step: float | None
    alarm: AlarmSettings = AlarmSettings()
    # Short, medium and long.
    memories: tuple[float, float, float] = (4.0, 10.0, 24.0)
    # Sensors that move together, by position.
    twins: list[list[int]] = []
    # The assets of the history, which have corrections of their own.
    assets: list[str] = []
    tuning: Tuning = Tuning()
    known_faults: list[str] = []
    provenance: Provenance = Provenance()
    self_test: SelfTest = SelfTest()

    @property
    def sensor_names(self) -> list[str]:
        return [sensor.name for sensor in self.sensors]
