"""One alarm for each problem, from its raising to its end."""

import numpy as np
import pytest

from histories import DAY_ROWS, column, fit, rows_of, with_column
from turbinewatch.outputs.backtest import run_backtest
from turbinewatch.simulation.plant import Fault

WEEK = 7 * 86400


@pytest.mark.parametrize(
    ("kind", "sensors"),
    [
        (
            "bearing_wear",
            {f"{kind}_{i}" for kind in ("bearing_temp", "vibration") for i in (1, 2, 3)},
        ),
        (
            "combustor_cold_spot",
            {*(f"exhaust_temp_{i:02}" for i in range(5, 11)), "combustor_pulsation"},
        ),
        ("sensor_drift", {"lube_oil_pressure"}),
    ],
)
def test_a_fault_raises_one_alarm_that_names_it_and_clears_after_repair(
    model, later, kind, sensors
):
    history = later(1200, 1, [Fault(kind, 0, range(100, 400))])
    (alarm,) = run_backtest(model, history).alarms
    raised, ended = rows_of(history, alarm)
    assert 100 < raised < 160
    assert (alarm.status, 400 + 3 * DAY_ROWS <= ended < 400 + 5 * DAY_ROWS) == ("cleared", True)
    assert set() < set(alarm.sensors) <= sensors
    assert history.times[100] <= alarm.since < alarm.raised_at


def test_a_fault_of_the_whole_machine_says_so_and_blames_no_sensor(model, later):
    history = later(1200, 1, [Fault("compressor_fouling", 0, range(100, 400))])
    backtest = run_backtest(model, history)
    (alarm,) = backtest.alarms
    assert (alarm.sensors, alarm.status) == ((), "cleared")
    assert "no single sensor" in alarm.explanation
    assert backtest.rows.alarm[160:400].all()
    assert (backtest.rows.top[160:400] == -1).all()


@pytest.mark.parametrize("first", ["sensor_drift", "compressor_fouling"])
def test_a_second_fault_gets_an_alarm_of_its_own(model, later, first):
    history = later(1600, 1, [Fault(first, 0, range(100, 1600))])
    column(history, "bearing_temp_1")[700:900] += 8
    standing, second = run_backtest(model, history).alarms
    assert (standing.id, standing.status) == (1, "raised")
    assert (second.id, second.sensors) == (2, ("bearing_temp_1",))
    # A fault of the whole machine moves what is expected of every sensor, and can hold it up.
    assert second.status == "cleared" or not standing.sensors
    assert 700 < rows_of(history, second)[0] < 720


def test_a_problem_that_comes_and_goes_is_one_alarm(model, later):
    history = later(2000)
    column(history, "vibration_1")[np.arange(2000) % 200 > 180] += 1
    (alarm,) = run_backtest(model, history).alarms
    assert (alarm.sensors, alarm.status) == (("vibration_1",), "raised")


def test_a_lasting_or_creeping_fault_is_never_learnt(model, later):
    history = later(4000)
    column(history, "bearing_temp_1")[100:] += 5
    column(history, "vibration_3")[:] += np.linspace(0, 0.6, 4000)
    backtest = run_backtest(model, history)
    assert backtest.rows.alarm[120:].all()
    assert [(a.sensors, a.status) for a in backtest.alarms] == [
        (("bearing_temp_1",), "raised"),
        (("vibration_3",), "raised"),
    ]


@pytest.mark.parametrize(
    "kind",
    [
        "bearing_wear",
        pytest.param(
            "combustor_cold_spot",
            marks=pytest.mark.xfail(strict=True, reason="a neighbour leaves its band days later"),
        ),
    ],
)
def test_the_late_side_effects_of_a_lasting_fault_join_its_alarm(model, later, kind):
    history = later(2000, 1, [Fault(kind, 0, range(20, 2000))])
    (alarm,) = run_backtest(model, history).alarms
    assert alarm.sensors


def test_an_alarm_turns_urgent_as_it_grows(model, later):
    history = later(1500)
    column(history, "vibration_3")[:] += np.linspace(0, 2, 1500)
    (early,), (late,) = (run_backtest(model, rows).alarms for rows in (history[:300], history))
    assert (early.severity, late.severity) == ("advisory", "urgent")
    assert early.raised_at == late.raised_at


@pytest.mark.parametrize("reading", [0.0, 150.0], ids=["falls to 0", "pegs"])
def test_a_reading_that_goes_flat_at_an_end_keeps_its_alarm(model, later, reading):
    history = later(1500)
    column(history, "bearing_temp_1")[100:] = reading
    backtest = run_backtest(model, history, accept_after=WEEK)
    (alarm,) = backtest.alarms
    assert (alarm.sensors, alarm.status) == (("bearing_temp_1",), "raised")
    assert backtest.rows.alarm[110:].all()
    assert backtest.rows.bad_sensors[-1] == 1


def test_a_sensor_that_turns_erratic_has_one_alarm_and_hides_no_other(model, later):
    history = later(2000)
    column(history, "fuel_temp")[100:] += np.random.default_rng(0).normal(0, 30, 1900)
    column(history, "bearing_temp_1")[1500:] += 4
    alarms = run_backtest(model, history, accept_after=WEEK).alarms
    assert [(a.sensors, a.status) for a in alarms] == [
        (("fuel_temp",), "raised"),
        (("bearing_temp_1",), "raised"),
    ]


def test_twins_that_move_together_are_one_fault(later):
    def with_windings(history, seed):
        random = np.random.default_rng(seed)
        heat = 2 * column(history, "power") + random.normal(0, 3, len(history))
        for phase in "abc":
            history = with_column(
                history, f"winding_{phase}", heat + random.normal(0, 0.1, len(heat))
            )
        return history

    model, history = fit(with_windings(later(5000), 0)).model, with_windings(later(900), 1)
    history.readings[300:, -3:] += 10
    (alarm,) = run_backtest(model, history).alarms
    assert sorted(alarm.sensors) == ["winding_a", "winding_b", "winding_c"]
