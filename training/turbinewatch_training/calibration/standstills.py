"""How long the machine usually stands, and the input that says when it should not."""

import numpy as np
from msgspec.structs import replace

from turbinewatch.arrays import Flags, Floats
from turbinewatch.engine.states import Cause, State
from turbinewatch.model.card import AlarmSettings, Condition
from turbinewatch.model.tuning import Tuning
from turbinewatch_training.preparation.prepare import Prepared, screen_rows

# An input calls for running where the machine ran on this share of the rows...
RUNS_WHEN_CALLED = 0.9
# ...if the input lay below that on this share of the stopped ones.
EXPLAINED_STOPS = 0.5
# The longest stops of a history are its breakdowns and overhauls.
USUAL_STOPS, USUAL_WASTE = 0.99, 0.95
HEADROOM = 1.5


def with_usual_stops(prepared: Prepared, inputs: list[str], tuning: Tuning) -> AlarmSettings:
    settings, history = prepared.alarm, prepared.history
    if not settings.off:
        return settings
    screening = screen_rows(history, prepared.clock, settings, tuning)
    off = screening.state == State.OFF
    signs = {sign.sensor for sign in (settings.off, *settings.running_signs)}
    demands = (_demand(n, history.columns([n])[:, 0], off) for n in inputs if n not in signs)
    demand = max(filter(None, demands), key=lambda found: found[0], default=(0, None))[1]
    if demand:
        settings = replace(settings, demand=demand)
        screening = screen_rows(history, prepared.clock, settings, tuning)

    judged = screening.cause == Cause.NONE
    ends = ~judged & np.append(judged[1:] | (np.diff(history.slots) > 0), True)
    of_stops = np.isin(screening.state, [State.OFF, State.SETTLING])
    if not len(standstills := screening.standstill[ends & of_stops]):
        return settings
    length, wasted = (
        HEADROOM * float(np.quantile(steps, share, method="higher"))
        for steps, share in ((standstills.length, USUAL_STOPS), (standstills.wasted, USUAL_WASTE))
    )
    return replace(settings, usual_stop=length, usual_waste=wasted)


def _demand(name: str, values: Floats, off: Flags) -> tuple[float, Condition] | None:
    """The share of the stopped rows that a low input explains, and the level that calls."""
    values, off = values[known := np.isfinite(values)], off[known]
    if not off.any():
        return None
    parts = np.array_split(values.argsort(), 20)
    calls = [off[part].mean() <= 1 - RUNS_WHEN_CALLED for part in parts]
    # The top part may hold the storms in which a wind turbine cuts out.
    first = len(parts) - 1 - int(np.argmin([*calls[-2::-1], False]))
    demand = Condition(name, ">", float(values[parts[first]].mean()))
    explained = 1 - float(demand.holds(values[off]).mean())
    is_telling = explained >= max(EXPLAINED_STOPS, 2 * first / len(parts) - 0.3)
    return (explained, demand) if is_telling and 0 < first < len(parts) - 1 else None
