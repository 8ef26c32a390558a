"""Fast, bursty and jittery feeds."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from histories import column, fit
from turbinewatch.engine.runs import Runs
from turbinewatch.engine.steps import Gathering, take_steps
from turbinewatch.model.tuning import Tuning
from turbinewatch.outputs.backtest import run_backtest
from turbinewatch.simulation.plant import Fault


def steps_of(times, values, cuts=()):
    """(time, value, the sample that completed it) of each step of 10 s."""
    state, found = Gathering.blank(1, 1), []
    for rows in filter(len, np.split(np.arange(len(times)), sorted(cuts))):
        state, steps = take_steps(
            *(state, Runs(0 * rows), np.array(times, float)[rows]),
            *(np.array(values, np.float32)[rows, None], 10.0, Tuning(), np.isfinite),
        )
        steps = steps[steps.is_step]
        found += zip(steps.times, steps.readings[:, 0], rows[steps.rows], strict=True)
    return found


def test_a_feed_at_the_models_rate_is_judged_on_arrival_despite_jitter():
    times = [9.5, 20.4, 29.1, 39.9, 100]
    assert steps_of(times, range(5)) == [(time, i, i) for i, time in enumerate(times)]


def test_a_burst_is_averaged_without_its_bad_readings():
    times, values = [0, 1, 10, 11, 12, 20, 21, 30], [7, 9, 1, np.inf, 2, np.nan, np.inf, 0]
    assert steps_of(times, values) == [(0, 7, 0), (1, 9, 2), (12, 1.5, 5), (21, np.inf, 7)]


@given(st.lists(st.floats(0.01, 25), min_size=1, max_size=60), st.sets(st.integers(0, 60)))
def test_every_sample_is_in_one_step_however_they_are_batched(intervals, cuts):
    times = np.append(np.cumsum(intervals), 1e5)
    values = np.arange(len(times))
    steps = steps_of(times, values, cuts)
    assert steps == steps_of(times, values)
    ends = np.searchsorted(times, [time for time, _, _ in steps], side="right")
    assert ends[-1] >= len(intervals)
    means = [part.mean() for part in np.split(values, ends)[:-1]]
    assert [value for _, value, _ in steps] == pytest.approx(means)


def raw(history, offsets, seed=0):
    """Samples at these offsets into each step, far noisier than the rows that they average to."""
    count, each = len(history), offsets.shape[-1]
    noise = np.random.default_rng(seed).normal(size=(count, each, len(history.sensors)))
    noise = 0.05 * history.readings.std(axis=0) * (noise - noise.mean(axis=1, keepdims=True))
    samples = history[np.repeat(np.arange(count), each)]
    samples.readings[:] += noise.reshape(count * each, -1)
    return replace(samples, times=(history.times[:, None] + offsets).ravel())


FEEDS = {
    "fast": np.arange(0, 600, 30.0),
    "bursty": np.arange(5.0),
    "jittery": np.arange(0, 600, 100.0) + np.random.default_rng(0).uniform(0, 99, (900, 6)),
}


@pytest.mark.parametrize("offsets", FEEDS.values(), ids=FEEDS)
def test_raw_samples_give_the_alarms_of_their_averages(model, later, offsets):
    history = later(900, 1, [Fault("sensor_drift", 0, range(100, 250))])
    (slow,), (fast,) = (run_backtest(model, h).alarms for h in (history, raw(history, offsets)))
    assert fast.sensors == slow.sensors
    assert 0 <= fast.raised_at - slow.raised_at < 600
    assert 0 <= fast.cleared_at - slow.cleared_at < 600


def test_a_gross_deviation_is_raised_within_a_step_and_a_gross_glitch_is_not(model, later):
    history = raw(later(100), FEEDS["fast"])
    column(history, "bearing_temp_1")[500:503] += 60
    column(history, "bearing_temp_1")[1005:] += 60
    backtest = run_backtest(model, history)
    (alarm,) = backtest.alarms
    assert (alarm.sensors, alarm.severity) == (("bearing_temp_1",), "urgent")
    assert 0 < alarm.raised_at - history.times[1005] < 600
    assert backtest.rows.alarm[1025:].all()


def test_training_learns_steps_too(later):
    history = later(3000)
    # In the last fifth, the historian logged two samples to a step.
    bursts = raw(history[2400:], FEEDS["bursty"][:2])
    both = replace(
        history,
        readings=np.vstack([history.readings[:2400], bursts.readings]),
        slots=np.zeros(3600, int),
        times=np.append(history.times[:2400], bursts.times),
    )
    trained = fit(both, screen_history=False)
    assert (trained.model.card.step, len(trained.rows)) == (600, 3000)
    assert np.allclose(
        trained.rows.readings[2402:], history.readings[2401:-1], rtol=1e-4, atol=1e-4
    )


@pytest.mark.parametrize("step", [1, 60, 600])
@pytest.mark.parametrize(
    ("offsets", "every"), [([0, 5], 3600), ([0, 1, 2], 7200), (range(20), 86400)]
)
@pytest.mark.parametrize("size", [1.5, 30], ids=["small", "gross"])
def test_a_feed_that_comes_in_rare_bursts_still_alarms(model, later, step, offsets, every, size):
    model = replace(model, card=msgspec.structs.replace(model.card, step=step))
    offsets = np.array(offsets) * (1 if len(offsets) == 2 else step)
    times = (every * np.arange(1200 // len(offsets))[:, None] + offsets).ravel()
    history = replace(later(1200), times=times.astype(float))
    column(history, "bearing_temp_1")[600:] += size
    (alarm,) = run_backtest(model, history).alarms
    assert (alarm.sensor, alarm.raised_at >= times[600]) == ("bearing_temp_1", True)
