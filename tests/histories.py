"""Reading and bending histories, and finding rows in their backtests."""

import time
from dataclasses import replace

import numpy as np

from turbinewatch.engine.states import State
from turbinewatch_training.pipeline import train
from turbinewatch_training.preparation.prepare import prepare
from turbinewatch_training.recipe import Recipe

DAY_ROWS = 144


def fit(history, **choices):
    """Linear unless told otherwise, which is quick."""
    recipe = Recipe(**{"nonlinear": False} | choices)
    return train(prepare(history, recipe), recipe)


def column(history, name):
    return history.readings[:, history.sensors.index(name)]


def up_to_now(history):
    """Dated so that it ends now, as live samples are."""
    return replace(history, times=history.times + round(time.time() - history.times.max()))


def with_column(history, name, values):
    readings = np.column_stack([history.readings, values]).astype(np.float32)
    return replace(history, sensors=[*history.sensors, name], readings=readings)


def sequence(states):
    return [State(s).label for s in states[np.append(True, np.diff(states) != 0)]]


def rows_of(history, alarm):
    """Of a single asset: the rows that raised and that ended the alarm."""
    return tuple(np.searchsorted(history.times, [alarm.raised_at, alarm.cleared_at or np.inf]))
