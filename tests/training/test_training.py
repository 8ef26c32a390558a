from dataclasses import replace

import numpy as np
import pytest

from histories import with_column
from turbinewatch.errors import UserError
from turbinewatch.model.card import Condition
from turbinewatch.outputs.backtest import run_backtest
from turbinewatch.simulation.plant import Fault
from turbinewatch_training.benchmarks.datasets import as_history
from turbinewatch_training.pipeline import train
from turbinewatch_training.preparation.prepare import prepare
from turbinewatch_training.recipe import Recipe

LINEAR = Recipe(nonlinear=False)


def fit(history, recipe=LINEAR):
    return train(prepare(history, recipe), recipe)


def curved(rows, seed=0):
    """Six simulated sensors that are curved functions of one load."""
    random = np.random.default_rng(seed)
    load = random.uniform(-1, 1, (rows, 1))
    shapes = np.hstack(
        [load, load + 0.3 * load**2, load**3 + load, np.tanh(2 * load), np.exp(load)]
    )
    return as_history([np.hstack([shapes, -load]) + random.normal(0, 0.01, (rows, 6))])


@pytest.mark.parametrize(
    ("objective", "optimizer"),
    [
        *[("hierarchical", "adamax"), ("reconstruction", "adam")],
        *[("denoising", "rmsprop"), ("reconstruction", "sgd")],
    ],
)
def test_every_objective_and_optimizer_learns_a_curve(objective, optimizer):
    trained = fit(curved(2000), Recipe(objective=objective, optimizer=optimizer))
    assert trained.fitted.weights.layers
    assert min(trained.fitted.losses.held_out) < 0.5 * trained.fitted.losses.held_out[0]
    assert run_backtest(trained.model, curved(2000, 1)).rows.alarm.mean() < 0.01


def test_the_seed_alone_decides_the_model():
    first, again, other = (fit(curved(1000), Recipe(seed=seed)).content for seed in (3, 3, 4))
    assert first == again != other


def test_a_tighter_budget_raises_the_limits(later):
    loose, tight = (fit(later(3000), replace(LINEAR, false_alarms=b)).model for b in (5, 0.01))
    assert (tight.limits > loose.limits).all()
    assert (tight.tensors.bands > loose.tensors.bands)[:, np.flatnonzero(~tight.inputs)].all()


def test_stops_are_found_and_leave_the_model_as_sharp(later):
    with_stops, without = (fit(later(6000, stops=stops)).model for stops in (True, False))
    assert (with_stops.card.alarm.off.sensor, without.card.alarm.off) == ("speed", None)
    faulty = later(400, 1, [Fault("sensor_drift", 0, range(100, 400))], seed=2)
    first = [run_backtest(model, faulty).rows.alarm.argmax() for model in (with_stops, without)]
    assert 100 < min(first) <= max(first) < 130


def test_a_given_off_condition_and_times_are_used(later):
    recipe = replace(LINEAR, off="Speed < 500", settling="2h", on_delay="30min", off_delay="9rows")
    alarm = prepare(later(3000, stops=True), recipe).alarm
    assert alarm.off == Condition("speed", "<", 500)
    assert (alarm.settling, alarm.on_delay, alarm.off_delay) == (12, 3, 9)


@pytest.mark.parametrize("events", [1, 2, 4])
def test_two_percent_of_unmarked_faults_are_not_learnt_even_if_alike(later, events):
    starts = range(500, 500 + 900 * events, 900)
    faults = [Fault("bearing_wear", 0, range(at, at + 80 // events)) for at in starts]
    trained = fit(replace(later(4000, 1, faults), labels=None))
    assert 60 <= len(trained.set_aside) < 250
    backtest = run_backtest(
        trained.model, later(400, 1, [Fault("bearing_wear", 0, range(100, 400))])
    )
    assert backtest.rows.alarm[130:].all()


def test_gaps_and_sentinels_in_the_history_change_little(later):
    history, clean = later(3000), fit(later(3000)).model
    spoilt = np.random.default_rng(0).random(history.readings.shape)
    history.readings[spoilt < 0.01] = np.nan
    history.readings[spoilt > 0.999] = -9999
    model = fit(history).model
    assert np.allclose(model.scale, clean.scale, rtol=0.2)
    assert run_backtest(model, later(3000)).rows.alarm.mean() < 0.01


def test_known_faults_are_named_and_others_are_unknown(later):
    kinds = ["bearing_wear", "combustor_cold_spot"] * 3
    faults = [Fault(kind, 0, range(400 + 550 * i, 460 + 550 * i)) for i, kind in enumerate(kinds)]
    history = later(4000, 1, [*faults, Fault("sensor_drift", 0, range(100, 104))])
    trained = fit(history)
    known = trained.known_faults
    assert known.events.too_small == {"sensor_drift": 4}
    assert sorted(known.events.rows.source[known.events.held_out]) == [
        *faults[4].rows,
        *faults[5].rows,
    ]
    # Only real rows are tested: the held-out events and the held-out healthy blocks.
    assert known.evaluation.confusion.sum() == 120 + trained.rows.held_out.sum()
    assert known.evaluation.f1 > 0.9
    assert not history.labels[trained.rows.source].any()

    kinds = ["combustor_cold_spot", "bearing_wear", "sensor_drift"]
    faults = [Fault(kind, 0, range(100 + 800 * i, 200 + 800 * i)) for i, kind in enumerate(kinds)]
    alarms = run_backtest(trained.model, later(2000, 1, faults)).alarms
    named = [alarm.explanation.split("likely fault: ")[1].split()[0] for alarm in alarms]
    assert named == [*kinds[:2], "unknown"]


def test_evident_inputs_are_picked_and_given_ones_replace_them(later):
    swell = np.sin(np.arange(3000) / 40) + np.random.default_rng(0).normal(0, 0.05, 3000)
    history = with_column(
        with_column(later(3000), "tide", swell), "vibration_9", np.roll(swell, 63)
    )
    weather = dict.fromkeys(["ambient_temp", "ambient_pressure", "ambient_humidity"], "weather")
    assert fit(history).fitted.input_reasons == weather | {"tide": "nothing predicts it"}
    assert fit(history, replace(LINEAR, keep=("tide",))).fitted.input_reasons == weather
    given = fit(history, replace(LINEAR, inputs=(" Power",))).model
    assert [sensor.name for sensor in given.card.sensors if sensor.is_input] == ["power"]


@pytest.mark.parametrize(
    ("rows", "choices", "cause"),
    [
        (100, {}, "too few rows"),
        (300, {}, "at least 448"),
        (600, {"off": "rpm < 5"}, "--off names 'rpm'"),
        (600, {"off": "speed < 9000"}, "600 off"),
        (600, {"exclude": ("powr",)}, "is it 'power'"),
        (600, {"inputs": ("ambient_tmp",)}, "is it 'ambient_temp'"),
        (600, {"on_delay": "soon"}, "not a duration"),
    ],
)
def test_what_cannot_be_trained_is_explained(later, rows, choices, cause):
    with pytest.raises(UserError, match=cause):
        prepare(later(rows), Recipe(**choices))
