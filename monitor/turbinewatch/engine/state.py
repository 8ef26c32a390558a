"""All that the engine remembers. Each array has one entry for each asset."""

from dataclasses import dataclass

import numpy as np

from turbinewatch.arrays import Flags, Floats, Ints
from turbinewatch.engine.columns import Columns
from turbinewatch.engine.screening import Running
from turbinewatch.engine.steps import Gathering, Stamps
from turbinewatch.model.model import Chart, Model

NOT_BLAMED = -1
# This many runs of steps tell whether a feed comes in bursts.
BURSTS = 3


@dataclass
class Pacing(Columns):
    """Of the steps that were judged. Times are in steps."""

    clock: Floats
    interval: Floats
    count: Ints
    # How many in a row have come one step after the one before.
    regular: Ints
    # The count at the first step after each of the last few gaps, newest first.
    resumed_on: Ints

    @classmethod
    def blank(cls, assets: int) -> "Pacing":
        count, regular = np.zeros((2, assets), np.int64)
        resumed_on = np.zeros((assets, BURSTS), np.int64)
        return cls(np.full(assets, -np.inf), np.ones(assets), count, regular, resumed_on)


@dataclass
class Means(Columns):
    """The residuals over each memory, and the long mean of how far the inputs were unfamiliar."""

    short: Floats
    medium: Floats
    long: Floats
    outside: Floats

    @property
    def by_memory(self) -> tuple[Floats, Floats, Floats]:
        return self.short, self.medium, self.long


@dataclass
class Motion(Columns):
    """The last three steps' residuals, newest first, and what the dynamics chart made of them."""

    residuals: Floats
    unknown: Flags
    # [asset, without and with the blamed sensors]
    dynamics: Floats


@dataclass
class Suspicion(Columns):
    """What no alarm accounts for yet."""

    steps_over: Ints
    over_since: Floats
    gross_glimpses: Ints
    # Of no known fault, and of each.
    fault_probabilities: Floats


@dataclass
class Memory(Columns):
    """What every judged row changes."""

    pacing: Pacing
    means: Means
    motion: Motion
    suspicion: Suspicion


@dataclass
class Standing(Columns):
    """What changes only at an event."""

    # [asset, constant and each operating axis, sensor]: the asset's own, with what was accepted.
    correction: Floats
    accepted: Floats
    # The constant of the correction that it came with, which never changes.
    known_offset: Floats
    # The candidate as which each sensor is blamed in an open alarm.
    blamed_as: Ints
    # With a whole-machine alarm open: the count of steps at which to seek a culprit again. Else 0.
    next_look: Ints
    # An unseen sister settles into its correction at this count of steps. 0 once it has one.
    settles_at: Ints
    alarms_raised: Ints
    # The count of steps at which an alarm was last raised.
    last_raised: Ints


@dataclass
class AssetStates(Columns):
    gathering: Gathering
    # Of the newest sample.
    stamps: Stamps
    running: Running
    memory: Memory
    standing: Standing

    @classmethod
    def blank(cls, model: Model, assets: int) -> "AssetStates":
        """Of unseen sisters that have not reported yet."""
        card, width = model.card, len(model.card.sensors)

        def full(value: float, *shape: int, kind: type = np.float64) -> Floats:
            return np.full((assets, *shape), value, kind)

        def counts(value: int = 0) -> Ints:
            return np.full(assets, value, np.int64)

        fit = model.tensors.corrections.shape[1:]
        return cls(
            Gathering.blank(assets, width),
            Stamps.in_order(full(-np.inf)),
            Running.blank(assets, width),
            Memory(
                Pacing.blank(assets),
                Means(full(0, width), full(0, width), full(0, width), full(0, model.inputs.sum())),
                Motion(
                    full(0, 3 * width),
                    np.zeros((assets, 3 * width), bool),
                    full(model.tensors.usual[Chart.DYNAMICS], 2),
                ),
                Suspicion(counts(), full(np.nan), counts(), full(0, 1 + len(card.known_faults))),
            ),
            Standing(
                correction=full(0, *fit, kind=np.float32),
                accepted=full(0, *fit, kind=np.float32),
                known_offset=full(0, width, kind=np.float32),
                blamed_as=np.full((assets, width), NOT_BLAMED, np.int16),
                next_look=counts(),
                settles_at=counts(round(card.tuning.sister_memories * card.memories[-1])),
                alarms_raised=counts(),
                last_raised=counts(),
            ),
        )
