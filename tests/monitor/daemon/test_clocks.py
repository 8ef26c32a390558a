"""One bad time costs one sample at most, and only a true repeat is dropped."""

import json
import time
from dataclasses import replace
from datetime import datetime

import msgspec
import numpy as np
import pytest

from bench import T
from core import every, payloads, tags
from histories import column, fit
from telemetry import SparkplugHost
from turbinewatch.daemon.timeline import REMEMBERED_SAMPLES
from turbinewatch.outputs.backtest import run_backtest
from turbinewatch.simulation.plant import Fault

FORMS = pytest.mark.parametrize(
    ("form", "topic"), [(payloads, "plant/{asset}/telemetry"), (tags, "plant/{asset}/{sensor}")]
)


def play(core, form, history, shift=0.0):
    for row in range(len(history)):
        core.receive(form(history[row : row + 1], shift), at=history.times[row])


@FORMS
@pytest.mark.parametrize("error", [540, -540, -86400, -1.7e9])
def test_one_bad_time_costs_no_other_sample(start, later, form, topic, error):
    core = start(history := every(10, later(120)), topic=topic)
    play(core, form, history[:70])
    play(core, form, history[70:71], error)
    for row in range(71, 120):
        play(core, form, history[row : row + 1])
        assert not core.shows().startswith(("no_data", "behind", "degraded"))
    assert core.monitor.samples_scored == 120


@FORMS
@pytest.mark.parametrize("steps", [6, 6.3, 144, 1000])
def test_a_clock_that_is_set_back_is_judged_on_also_across_restarts(
    start, later, form, topic, steps
):
    core = start(history := later(400, 1, [Fault("bearing_wear", 0, range(300, 400))]), topic=topic)
    core.receive(form(history[:280]), at=history.times[279])
    for rows in np.split(np.arange(280, 400), 8):
        play(core, form, history[rows], -600 * steps)
        assert core.monitor.samples_scored >= len(rows) - 1
        assert core.shows().split(":")[0] in ("behind", "warning", "alarm")
        core.restart()
    (alarm,) = core.alarms
    assert (alarm.status, alarm.sensor[-1]) == ("raised", "2")


def test_a_set_back_past_all_that_is_remembered_is_told_from_a_resend_by_its_pace(start, later):
    core = start(history := every(5, later(5 * REMEMBERED_SAMPLES)))
    first, rest = history[: 4 * REMEMBERED_SAMPLES], history[4 * REMEMBERED_SAMPLES :]
    core.receive(payloads(first), at=first.times[-1])
    for rows in np.split(np.arange(len(first)), 16):
        core.receive(payloads(first[rows]), at=core.now + 0.1)
    assert core.rejected == {"late_or_repeated": len(first)}
    core.play(rest, -3600)
    assert core.rejected == {"late_or_repeated": len(first) + 1}


def test_a_clock_that_was_set_back_has_backlogs_too(start, later):
    core = start(history := later(600))
    core.receive(payloads(history[:400]), at=history.times[399])
    core.play(history[np.r_[400:450, 599]], -3 * 86400)
    core.receive(payloads(history[460:599], -3 * 86400))
    assert (core.monitor.samples_scored, core.status().gaps) == (400 + 51 + 139, 1)


def by_tag(history, shift=0.0):
    return sorted(tags(history, shift), key=lambda message: message[0])


@pytest.mark.parametrize(
    ("form", "topic"),
    [
        (payloads, "plant/{asset}/telemetry"),
        (tags, "plant/{asset}/{sensor}"),
        (by_tag, "plant/{asset}/{sensor}"),
    ],
)
def test_a_backlog_after_live_data_is_judged_and_its_alarm_has_its_own_time(
    start, later, model, form, topic, caplog
):
    core = start(history := later(310, 1, [Fault("bearing_wear", 0, range(130, 230))]), topic=topic)
    play(core, form, history[np.r_[:100, 299:302]])
    core.receive(form(history[100:299]))
    assert (core.monitor.samples_scored, core.rejected) == (302, {})
    (alarm,), (expected,) = core.alarms, run_backtest(model, history).alarms
    assert (alarm.raised_at, alarm.sensor) == (expected.raised_at, expected.sensor)
    status = core.status()
    assert (core.shows(), status.last_sample_time) == ("alarm: deviation", history.times[301])
    assert (status.gaps, status.gap_seconds) == (1, 199 * 600)
    assert "gap in the samples of gt1: 1.389 d from 2024-01-21 16:30:00Z" in caplog.text
    core.restart()
    core.receive(form(history[150:302]))
    assert (core.monitor.samples_scored, core.alarms) == (0, [alarm])


@pytest.mark.parametrize("order", [1, -1], ids=["oldest first", "newest first"])
def test_backlog_between_live_samples_raises_no_false_alarm_and_hides_none(start, later, order):
    core = start(history := later(700))
    core.receive(payloads(history[:100]), at=history.times[99])
    column(history, "bearing_temp_1")[600:] += 5
    for live, late in zip(range(400, 700), np.arange(100, 400)[::order], strict=True):
        core.receive(payloads(history[np.array([live, late])]), at=history.times[live])
        assert live >= 600 or core.shows() in ("normal", "unfamiliar: unfamiliar_input")
    (alarm,) = core.alarms
    assert (alarm.sensors, core.monitor.samples_scored) == (("bearing_temp_1",), 700)


def test_a_healthy_backlog_does_not_clear_an_alarm_that_came_after_it(start, later):
    core = start(history := later(1500))
    column(history, "bearing_temp_1")[1480:] += 10
    core.play(history[np.r_[:20, 1480:1500]])
    (alarm,) = core.alarms
    core.receive(payloads(history[20:1480]))
    assert (core.alarms, core.monitor.samples_scored) == ([alarm], 1500)


def test_a_backlog_that_has_the_fault_too_does_not_end_the_alarm_of_a_reading_at_zero(start, later):
    core = start(history := later(200))
    column(history, "lube_oil_pressure")[20:] = 0
    core.play(history[np.r_[:20, 150:200]])
    (alarm,) = core.alarms
    core.receive(payloads(history[20:150]))
    assert [(each.id, each.status) for each in core.alarms] == [(alarm.id, "raised")]


@pytest.mark.parametrize(
    ("times", "gaps"),
    [
        (np.delete(np.arange(300.0), range(100, 120)), 1),
        (np.delete(np.arange(300.0), [50, 100, 101, 250]) * 600, 3),
        (np.floor(np.arange(300) * 1.04), 0),
        ((3600 * np.arange(100)[:, None] + [0, 5]).ravel()[1:], 0),
    ],
    ids=["dropped", "single samples", "whole seconds", "bursts"],
)
def test_gaps_are_counted_against_the_feeds_own_rhythm(start, later, times, gaps):
    history = later(len(times))
    core = start(history := replace(history, times=history.times[0] + times))
    core.receive(payloads(history[:40]), at=history.times[39])
    core.play(history[40:])
    assert core.status().gaps == gaps


def test_the_silences_of_a_feed_that_reports_on_change_are_seldom_gaps(start, later):
    history, intervals = later(1000), np.random.default_rng(0).exponential(30, 1000)
    core = start(history := replace(history, times=history.times[0] + intervals.cumsum()))
    for rows in np.split(np.arange(1000), 100):
        core.receive(payloads(history[rows]), at=history.times[rows[-1]])
    assert core.status().gaps <= 3


@FORMS
def test_samples_that_share_a_whole_second_are_all_steps(start, later, form, topic):
    model = fit(every(0.1, later(3000, seed=2))).model
    history = every(0.1, later(300))
    core = start(history, {"fast": model}, topic=topic)
    messages = form(replace(history, times=np.floor(history.times + 0.01)))
    for part in np.split(np.arange(len(messages)), 100):
        core.receive([messages[i] for i in part], at=core.now + 0.3)
    assert (core.monitor.samples_scored, core.rejected) == (300, {})
    (fleet,) = core.monitor.fleets.values()
    # It takes some seconds to learn how many samples share one.
    assert fleet.engine.states.memory.pacing.count[0] > 250
    core.receive(messages[len(messages) // 2 :])
    assert core.monitor.samples_scored <= 300 + (form is tags)


@pytest.mark.parametrize("slot", [0, 1], ids=["heard first", "heard second"])
def test_one_assets_uptime_does_not_touch_anothers_times(start, later, slot):
    core = start(history := later(11, 2))
    up, dated = history.assets[slot], history.assets[1 - slot]
    uptime = replace(history, times=np.where(history.slots == slot, 12.0, history.times))
    core.receive(payloads(uptime[:20], time_key="ts"), at=history.times[19] + 60)
    assert core.status(dated).last_sample_time == history.times[19]
    assert core.status(up).last_sample_time == pytest.approx(core.now, abs=0.01)
    # Its clock is set at last.
    core.receive(payloads(history[20:], time_key="ts"), at=core.now + 600)
    assert core.status(up).last_sample_time == history.times[-1]


@FORMS
@pytest.mark.parametrize("stops_on", [0, 50])
def test_a_clock_that_has_stopped_hides_no_fault(start, later, form, topic, stops_on):
    core = start(history := later(330), topic=topic)
    column(history, "bearing_temp_1")[300:] += 5
    for row, now in enumerate(history.times):
        core.receive(form(history[row : row + 1], min(history.times[stops_on] - now, 0)), at=now)
        assert row != 290 or core.shows() == "behind: old_samples"
    assert [alarm.sensor for alarm in core.alarms] == ["bearing_temp_1"]


def test_a_setpoint_that_changes_while_the_clock_is_set_back_is_not_lost(start, later, model):
    sensors = [
        msgspec.structs.replace(s, longest_flat=None) if s.name == "ambient_pressure" else s
        for s in model.card.sensors
    ]
    model = replace(model, card=msgspec.structs.replace(model.card, sensors=sensors))
    core = start(history := later(60), {"own": model}, topic="plant/{asset}/{sensor}")
    for row, now in enumerate(history.times):
        messages = tags(history[row : row + 1], -6000 * (row >= 20))
        is_sent = row in (0, 19, 24)
        core.receive([m for m in messages if is_sent or "ambient_pressure" not in m[0]], at=now)
        core.wait(3)
    held = np.frombuffer(core.monitor.assets["gt1"].assembler.held)
    assert held[1] == pytest.approx(column(history, "ambient_pressure")[24], abs=1e-3)


def test_a_sparkplug_nodes_stored_backlog_is_judged(start, later):
    history = later(200, 1, [Fault("bearing_wear", 0, range(60, 130))])
    core = start(history := replace(history, times=T + 600.0 * np.arange(200)), topic="spBv1.0/#")
    node, rows = SparkplugHost(), history.readings.tolist()
    for birth, data in (0, range(1, 30)), (198, [199]):
        node.birth(600 * birth, dict(zip(history.sensors, rows[birth], strict=True)))
        for row in data:
            node.data(600 * row, dict(enumerate(rows[row])), 600 * row)
    for row in range(30, 198):
        node.data(600 * 199 + 1, dict(enumerate(rows[row])), 600 * row, is_historical=True)
    core.receive(node.sent, at=history.times[-1] + 1)
    (alarm,) = core.alarms
    assert history.times[60] < alarm.raised_at < history.times[90]
    assert (core.monitor.samples_scored, core.shows("wt3")) == (200, "alarm: deviation")


@pytest.fixture
def paris(monkeypatch):
    monkeypatch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.mark.usefixtures("paris")
def test_times_with_no_zone_go_through_the_hour_that_daylight_saving_repeats(start, later):
    history = later(30)
    night = datetime.fromisoformat("2024-10-26T23:00Z").timestamp() + 600 * np.arange(30)
    core = start(history := replace(history, times=night))
    for (topic, payload), when in zip(payloads(history), night, strict=True):
        local = json.loads(payload) | {"timestamp": datetime.fromtimestamp(when).isoformat()}
        core.receive([(topic, json.dumps(local).encode())], at=when + 20)
        assert (core.shows(), core.status().last_sample_time) == ("normal", when)
