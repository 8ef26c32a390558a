"""Each sensor's bands in its own unit, with a grade."""

from dataclasses import dataclass

import numpy as np

from turbinewatch_training.pipeline import Trained

# The widest lasting band, in the sensor's standard deviations, that earns each grade.
GRADES = {"good": 1.0, "fair": 3.0, "weak": np.inf}


@dataclass(frozen=True)
class Sensitivity:
    sensor: str
    unit: str
    mean: float
    spread: float
    missing: float
    # The narrowest band, and the short memory's. Infinite for an input.
    lasting: float
    sudden: float

    @property
    def grade(self) -> str:
        if np.isinf(self.lasting):
            return "input"
        return next(name for name, most in GRADES.items() if self.lasting <= most * self.spread)


def sensitivities(trained: Trained) -> list[Sensitivity]:
    bands, missing = trained.model.tensors.bands, np.isnan(trained.rows.readings).mean(axis=0)
    return [
        Sensitivity(
            *(sensor.name, sensor.unit, sensor.center, sensor.scale, float(missing[i])),
            *(float(bands[:, i].min() * sensor.scale), float(bands[0, i] * sensor.scale)),
        )
        for i, sensor in enumerate(trained.model.card.sensors)
    ]
