"""Sorts a history, settles when the machine runs, and picks the sensors and rows to learn from."""

from dataclasses import dataclass, replace

import numpy as np
from msgspec.structs import replace as replace_fields

from turbinewatch.arrays import Flags, Floats
from turbinewatch.durations import parse_duration
from turbinewatch.engine.runs import Runs, selection
from turbinewatch.engine.screening import Running, Screen, Screening
from turbinewatch.engine.states import SensorFault, State
from turbinewatch.engine.steps import Gathering, Steps, take_steps
from turbinewatch.errors import UserError
from turbinewatch.inputs.history import History
from turbinewatch.model.card import AlarmSettings, Card, Sensor
from turbinewatch.model.tuning import Tuning
from turbinewatch.names import listing, name_key
from turbinewatch_training.preparation.rows import Rows
from turbinewatch_training.preparation.running_signs import find_running_signs
from turbinewatch_training.preparation.sensors import ANGLE, blank_sentinels, unusable_columns
from turbinewatch_training.preparation.stops import (
    find_off_condition,
    parse_off_condition,
    settling_steps,
)
from turbinewatch_training.recipe import Recipe

FEWEST_ROWS = 200
FEWEST_ROWS_PER_SENSOR = 8
MOST_SENSORS = 1000


@dataclass(frozen=True)
class Prepared:
    # As steps, in order of asset and time, with only the chosen sensors.
    history: History
    # Of each of its rows, in steps.
    clock: Floats
    step: float | None
    alarm: AlarmSettings
    memories: tuple[float, float, float]
    healthy: Rows
    # Rows with a fault's label, on which the machine was running.
    faulty: Rows
    longest_flat: list[float | None]
    # How many rows were not used, by reason.
    unused_rows: dict[str, int]
    sentinels: dict[str, int]


def prepare(history: History, recipe: Recipe) -> Prepared:
    step, given = history.step(), len(history)
    history = _in_order_without_repeats(history)
    require_rows(len(history), 0)
    repeated, tuning = given - len(history), recipe.tuning
    blanked = blank_sentinels(history.readings, tuning.sentinel_distance)
    sentinels = dict(zip(history.sensors, blanked.tolist(), strict=True))
    history.columns([*recipe.exclude, *recipe.keep, *recipe.inputs])
    excluded = [n for n in history.sensors if name_key(n) in map(name_key, recipe.exclude)]
    history = _without(history, dict.fromkeys(excluded, "excluded"))
    history = _as_steps(history, step, tuning)
    clock: Floats = np.arange(len(history), dtype=np.float64)
    if history.times is not None and step:
        clock = history.times / step

    history, alarm = _with_alarm_settings(history, clock, step, recipe)
    screening = screen_rows(history, clock, alarm, tuning)
    history.readings[screening.faults == SensorFault.CONTRADICTED] = np.nan
    running = screening.state == State.NORMAL
    labelled = np.zeros(len(history), bool) if history.labels is None else history.labels != ""
    # A historian repeats the last row through an outage.
    stuck = (screening.flat_for > 0).all(axis=1) & (
        len(history.sensors) >= tuning.sensors_to_repeat
    )
    healthy = running & ~labelled & ~stuck
    unused = {
        "repeated time": repeated,
        **{s.label: np.sum(screening.state == s) for s in (State.OFF, State.SETTLING)},
        "too many readings missing": np.sum(screening.state == State.DEGRADED),
        "labelled as a fault": np.sum(running & labelled),
        "every reading repeated": np.sum(running & ~labelled & stuck),
    }
    unused_rows = {why: int(count) for why, count in unused.items() if count}
    require_rows(int(healthy.sum()), len(history.sensors), unused_rows)
    rows = Rows(history.readings, history.slots, clock, np.arange(len(history)))
    memories = _memories(int(healthy.sum()), step, tuning)
    quiet = max(memories[-1], _off_delay(int(healthy.sum()), step, tuning))
    alarm = replace_fields(alarm, off_delay=_steps(recipe.off_delay, step, quiet))
    return Prepared(
        history=history,
        clock=clock,
        step=step,
        alarm=alarm,
        memories=memories,
        healthy=rows[healthy],
        faulty=rows[running & labelled],
        longest_flat=[_flat_limit(column, tuning) for column in screening.flat_for[healthy].T],
        unused_rows=unused_rows,
        sentinels={name: count for name, count in sentinels.items() if count},
    )


def require_rows(count: int, sensors: int, unused: dict[str, int] | None = None) -> None:
    if count < (needed := max(FEWEST_ROWS, FEWEST_ROWS_PER_SENSOR * sensors)):
        why = "; ".join(f"{number:,} {reason}" for reason, number in (unused or {}).items())
        raise UserError(
            f"too few rows: {count:,} usable, and training needs at least {needed:,}"
            + (f" (not used: {why})" if why else "")
        )


def _in_order_without_repeats(history: History) -> History:
    order = history.time_order()
    if history.times is not None:
        new = (np.diff(history.times[order]) > 0) | (np.diff(history.slots[order]) > 0)
        order = order[np.append(True, new)]
    return history[order]


def _without(history: History, reasons: dict[str, str]) -> History:
    sensors = [name for name in history.sensors if name not in reasons]
    left_out = history.left_out | reasons
    if len(sensors) < 2:
        why = listing([f"{name} ({reason})" for name, reason in left_out.items()])
        raise UserError(f"training needs at least 2 sensors that vary; left out: {why or 'none'}")
    return replace(history, sensors=sensors, readings=history.columns(sensors), left_out=left_out)


def _with_alarm_settings(
    history: History, clock: Floats, step: float | None, recipe: Recipe
) -> tuple[History, AlarmSettings]:
    """The settings, and the history less the columns that are no use while the machine runs."""
    condition = None
    overall = unusable_columns(history.sensors, history.readings, history.slots, recipe.keep)
    if recipe.off is None:
        usable = _without(history, overall)
        condition = find_off_condition(usable.sensors, usable.readings)
    elif name_key(recipe.off) != "never":
        condition = parse_off_condition(recipe.off, history.sensors)
    off: Flags = np.zeros(len(history), bool)
    if condition:
        values = history.columns([condition.sensor])[:, 0]
        if np.isnan(values).all():
            raise UserError(f"--off names {condition.sensor!r}, which has no readings")
        off = condition.holds(values)
        require_rows(int(np.sum(~off)), 0, {f"off, as {condition}": int(off.sum())})
    reasons = unusable_columns(
        history.sensors, history.readings[~off], history.slots[~off], recipe.keep
    )
    # A vane may be seen to wrap only in a calm, when the machine stands still.
    reasons |= {name: reason for name, reason in overall.items() if reason == ANGLE}
    reasons.pop(condition.sensor if condition else "", None)
    history = _without(history, reasons)
    if len(history.sensors) > MOST_SENSORS:
        raise UserError(f"{len(history.sensors):,} sensors; the limit is {MOST_SENSORS:,} a model")

    defaults, learnt = AlarmSettings(), 0.0
    signs, signs_after = defaults.running_signs, defaults.signs_after
    if condition:
        learnt = settling_steps(history.readings, history.slots, clock, off)
        signs, signs_after = find_running_signs(
            history.sensors, history.readings, history.slots, off, condition.sensor
        )
    return history, AlarmSettings(
        on_delay=_steps(recipe.on_delay, step, defaults.on_delay),
        off=condition,
        settling=_steps(recipe.settling, step, learnt),
        running_signs=signs,
        signs_after=signs_after,
    )


def _steps(duration: str | None, step: float | None, default: float) -> float:
    if duration is None:
        return default
    if (
        rows := duration.strip().removesuffix("rows").strip()
    ) != duration.strip() and rows.isdecimal():
        return float(rows)
    if step is None:
        raise UserError(f"the history has no times, so give {duration!r} in rows, as in '5rows'")
    return parse_duration(duration) / step


def _as_steps(history: History, step: float | None, tuning: Tuning) -> History:
    """Through the engine's own stage, so that bursts are learnt as they will be judged."""
    if history.times is None:
        return history
    runs = Runs(history.slots)
    blank = Gathering.blank(len(runs.assets), len(history.sensors))
    _, steps = take_steps(blank, runs, history.times, history.readings, step, tuning, np.isfinite)
    steps = steps[selection(steps.is_step)]
    return replace(history[steps.rows], times=steps.times, readings=steps.readings)


def _memories(rows: int, step: float | None, tuning: Tuning) -> tuple[float, float, float]:
    short, by_clock = tuning.short_memory, tuning.long_memory_seconds / step if step else np.inf
    long = max(
        round(min(tuning.long_memory, by_clock, rows / tuning.memories_in_history)), 2 * short
    )
    return short, float(round(np.sqrt(short * long))), float(long)


def _off_delay(rows: int, step: float | None, tuning: Tuning) -> float:
    """Long enough to bridge a few days, as far as the history shows that the machine has days."""
    if step is None:
        return 0.0
    beyond_a_day = rows - tuning.long_memory_seconds / step
    return round(min(tuning.quiet_seconds / step, beyond_a_day / tuning.folds))


def screen_rows(history: History, clock: Floats, alarm: AlarmSettings, tuning: Tuning) -> Screening:
    """The engine's own screening, so that training and live agree on what is running."""
    sensors = [Sensor(name, 0.0, np.inf, -np.inf, np.inf) for name in history.sensors]
    runs, rows = Runs(history.slots), np.arange(len(history))
    steps = Steps(history.slots, clock, history.readings, rows, np.ones(len(rows), bool))
    blank = Running.blank(len(runs.assets), len(sensors))
    return Screen(Card(sensors, None, alarm, tuning=tuning))(blank, runs, steps, clock)[1]


def _flat_limit(flat_for: Floats, tuning: Tuning) -> float | None:
    """None for a sensor that is mostly flat."""
    if np.mean(flat_for > 0) > 0.9:
        return None
    return float(np.ceil(tuning.frozen_after * (flat_for.max() + 1)))
