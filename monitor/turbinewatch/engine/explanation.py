"""Why a step scored as it did: the sensors to blame, and the known fault it resembles."""

from dataclasses import dataclass

import numpy as np

from turbinewatch.arrays import Floats, Ints
from turbinewatch.engine.results import Verdicts
from turbinewatch.model.model import Model

UNKNOWN_FAULT = "unknown"
LEAST_FAULT_PROBABILITY = 0.5
WHOLE_MACHINE = "the whole machine has moved, and no single sensor accounts for it"


@dataclass(frozen=True)
class Suspect:
    sensor: str
    unit: str
    # Of the squares of all sensors' deviations, in bands.
    share: float
    actual: float
    expected: float
    band: float

    def __str__(self) -> str:
        unit = f" {self.unit}" if self.unit else ""
        return f"{self.sensor} {self.actual:.5g}{unit} (expected {self.expected:.5g})"


@dataclass(frozen=True)
class Explanation:
    # None at all: the whole machine has moved.
    suspects: list[Suspect]
    # None if the model was trained without labels.
    fault: str | None
    fault_probability: float

    def __str__(self) -> str:
        text = ", ".join(map(str, self.suspects)) or WHOLE_MACHINE
        if self.fault is None:
            return text
        odds = "" if self.fault == UNKNOWN_FAULT else f" ({self.fault_probability:.0%})"
        return f"{text}; likely fault: {self.fault}{odds}"


def explain(
    model: Model, readings: Floats, verdicts: Verdicts, named: list[list[int]] | None = None
) -> list[Explanation]:
    """Of judged steps. Unless `named`, the suspects are the blamed sensors, or else the top one."""
    sensors, names = model.card.sensors, [UNKNOWN_FAULT, *model.card.known_faults]
    if named is None:
        named = [[top] * (top >= 0) for top in verdicts.top.tolist()]
        for row in np.flatnonzero(verdicts.blamed.any(axis=1)):
            blamed = np.flatnonzero(verdicts.blamed[row] & np.isfinite(readings[row]))
            named[row] = blamed[np.argsort(-verdicts.sizes[row, blamed], kind="stable")].tolist()
    squares = np.square(verdicts.sizes)
    shares = squares / (squares.sum(axis=1, keepdims=True) + 1e-30)
    numbers = shares, readings, verdicts.expected, verdicts.band
    faults, probabilities = likely_faults(verdicts)
    return [
        Explanation(
            [
                Suspect(sensors[i].name, sensors[i].unit, *(float(n[row, i]) for n in numbers))
                for i in columns
            ],
            names[faults[row]] if model.card.known_faults else None,
            float(probabilities[row]),
        )
        for row, columns in enumerate(named)
    ]


def likely_faults(verdicts: Verdicts) -> tuple[Ints, Floats]:
    """Each step's fault (0 is unknown, 1 the first known fault) and its probability."""
    probabilities = verdicts.fault_probabilities
    sure = probabilities.max(axis=1) >= LEAST_FAULT_PROBABILITY
    faults = probabilities.argmax(axis=1) * sure
    return faults, probabilities[np.arange(len(faults)), faults]
