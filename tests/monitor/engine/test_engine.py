"""What holds for any rows: batching, gaps, stops and lost sensors."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from histories import column, sequence
from turbinewatch.engine.engine import Engine
from turbinewatch.engine.recurrence import solve_recurrence
from turbinewatch.engine.states import SensorFault, State
from turbinewatch.outputs.backtest import run_backtest
from turbinewatch.simulation.plant import Fault

BEARING = Fault("bearing_wear", 0, range(100, 400))


@given(st.integers(1, 600), st.integers(0, 99))
def test_the_recurrence_equals_its_loop(rows, seed):
    random = np.random.default_rng(seed)
    decay, drive = random.choice([0, 0.5, 0.99, 1], rows), random.normal(size=(rows, 2))
    value, expected = 0, []
    for factor, push in zip(decay, drive, strict=True):
        expected.append(value := factor * value + push)
    assert np.allclose(solve_recurrence(decay, drive.copy()), expected)


def scored(model, history, batches):
    """Every step's numbers by asset and time, and the events."""
    engine, steps, events = Engine(model, accept_after=86400), {}, []
    engine.add_assets(history.assets)
    for rows in batches:
        for _, results, new in engine.score(
            history.slots[rows], history.times[rows], history.readings[rows]
        ):
            events += [(e.slot, e.time, e.change.value, e.number, str(e.since)) for e in new]
            for i in np.flatnonzero(results.counts) if results else ():
                numbers = results.state[i], results.alarm[i], results.verdicts.score[i]
                steps[results.slots[i], results.times[i]] = numbers
    return np.array([(*key, *steps[key]) for key in sorted(steps)]), sorted(events)


@settings(max_examples=12)
@given(seed=st.integers(0, 999), batches=st.integers(2, 150), per_step=st.sampled_from([1, 3]))
def test_results_do_not_depend_on_batching_or_interleaving(model, later, seed, batches, per_step):
    random = np.random.default_rng(seed)
    faults = [
        Fault("bearing_wear", 1, range(40, 300)),
        Fault("compressor_fouling", 2, range(90, 420)),
    ]
    history = later(420, 4, faults, stops=True, seed=seed)
    history = history[np.repeat(np.arange(len(history)), per_step)]
    history.readings[:] *= 1 + 1e-4 * random.normal(size=history.readings.shape)
    history = replace(
        history, times=history.times + random.uniform(0, 200 * per_step, len(history))
    )
    history.readings[random.random(history.readings.shape) < 0.01] = np.nan
    history = history[random.random(len(history)) < 0.95]
    whole, whole_events = scored(model, history, [history.time_order()])
    # Each asset keeps its own order, and runs ahead of the others by its own amount.
    order = np.argsort(history.times + random.uniform(0, 9e4, 4)[history.slots], kind="stable")
    parts, events = scored(
        model, history, np.split(order, np.unique(random.integers(1, len(order), batches)))
    )
    assert len(events) >= 2
    assert events == whole_events
    assert np.array_equal(parts[:, :4], whole[:, :4])
    assert np.allclose(parts[:, 4], whole[:, 4], rtol=1e-2, equal_nan=True)


def test_one_assets_state_can_be_taken_and_put_back(model, later):
    history, engine = later(200, 2), Engine(model)
    engine.add_assets(history.assets)

    def scores(rows):
        part = history[rows]
        ((_, results, _),) = engine.score(part.slots, part.times, part.readings)
        return results.verdicts.score[results.slots == 1]

    scores(slice(200))
    taken = engine.states[np.array([1])]
    first = scores(slice(200, None))
    engine.states[1:2] = taken
    assert np.allclose(scores(slice(200, None)), first, rtol=1e-3)
    assert engine.states.gathering.samples.tolist() == [200, 200]


def test_a_healthy_fleet_is_quiet_also_on_machines_that_were_never_seen(model, later):
    assert run_backtest(model, later(2000, 6, stops=True)).alarms == []


def test_a_stop_is_off_then_settling_then_normal(model, later):
    backtest = run_backtest(model, later(2000, stops=True))
    calm = np.isin(backtest.rows.state, [State.WARNING, State.UNFAMILIAR])
    states = sequence(np.where(calm, State.NORMAL, backtest.rows.state))
    assert states[:4] == ["normal", "off", "settling", "normal"]
    assert not backtest.alarms


def test_a_fifth_of_the_sensors_may_be_lost_and_more_is_degraded(model, later):
    history = later(600, 1, [BEARING])
    history.readings[:, 19:30] = np.nan
    alarm = run_backtest(model, history).rows.alarm
    assert alarm[160:400].all()
    assert not alarm[:100].any()
    history.readings[:, 30] = -9999
    assert sequence(run_backtest(model, history).rows.state) == ["degraded"]


@pytest.mark.parametrize("lost", [slice(None), slice(43, 45)], ids=["all", "the blamed sensors"])
def test_going_blind_never_clears_an_alarm_or_moves_the_blame(model, later, lost):
    history = later(1500, 1, [BEARING])
    assert history.sensors[43:45] == ["bearing_temp_2", "vibration_2"]
    history.readings[300:, lost] = np.nan
    backtest = run_backtest(model, history)
    assert backtest.rows.alarm[160:].all()
    before = run_backtest(model, history[:300]).alarms
    assert [alarm.sensors for alarm in backtest.alarms] == [alarm.sensors for alarm in before]


def test_a_gap_neither_clears_an_alarm_nor_counts_towards_one(model, later):
    history = later(400, 1, [BEARING])
    times = history.times + 1e6 * (np.arange(400) >= 300)
    assert run_backtest(model, replace(history, times=times)).rows.alarm[160:].all()
    history = later(400)
    column(history, "power")[297:303] += 30
    assert run_backtest(model, history).alarms
    assert not run_backtest(model, replace(history, times=times)).alarms


def test_a_frozen_sensor_is_a_sensor_fault_and_no_process_alarm(model, later):
    history, engine = later(400, 1, [Fault("frozen_sensor", 0, range(100, 400))]), Engine(model)
    engine.add_assets(history.assets)
    *_, (_, results, _) = engine.score(history.slots, history.times, history.readings)
    (frozen,) = np.flatnonzero(results.sensor_faults[-1] == SensorFault.FROZEN)
    assert history.sensors[frozen] == "stator_temp"
    assert not results.alarm[-200:].any()


@pytest.mark.parametrize("value", [1e29, -1e12, np.inf, 0.0])
@pytest.mark.parametrize("rows", [1, 2])
@pytest.mark.parametrize("sensors", [["power"], ["ambient_temp"], ["power", "nox", "fuel_flow"]])
def test_a_glitch_raises_no_alarm(model, later, value, rows, sensors):
    history = later(300)
    for name in sensors:
        column(history, name)[100 : 100 + rows] = value
    backtest = run_backtest(model, history)
    assert np.isfinite(backtest.rows.score[102:]).all()
    assert not backtest.alarms
