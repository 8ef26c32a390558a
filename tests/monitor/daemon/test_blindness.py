"""`normal` means that a recent, usable sample was judged."""

from dataclasses import replace

import numpy as np
import pytest

from core import every, payloads, tags
from histories import column
from turbinewatch.simulation.plant import Fault

TOPIC, BY_TAG = "plant/gt1/telemetry", "plant/{asset}/{sensor}"


def renamed(history):
    return replace(history, sensors=[f"new_{name}" for name in history.sensors])


@pytest.mark.parametrize(
    ("arrivals", "age", "patience"),
    [
        ([0, 600, 1200], 0, 1800),
        ([1200, 1200, 1200], 0, 1800),
        ([0, 600, 1200], 8 * 3600, 1800),
        ([1200, 1200.1, 1200.2], 86400, 60),
    ],
    ids=["live", "a backlog that caught up", "a clock in the wrong zone", "a replay"],
)
def test_how_long_silence_may_last_with_ten_minute_samples(start, later, arrivals, age, patience):
    core = start(history := later(3))
    for message, arrival in zip(payloads(history, -age), arrivals, strict=True):
        core.receive([message], at=history.times[0] + arrival)
    heard = core.now
    core.wait(patience - 1)
    assert core.shows() == ("behind: old_samples" if age else "normal")
    core.wait(2)
    assert (core.shows(), core.status().since) == ("no_data: silent", pytest.approx(heard))
    assert core.status().is_overdue


def test_a_gateway_that_sends_in_batches_or_bursts_is_not_silent_between_them(start, later):
    core = start(history := every(5, later(300)))
    for first in range(0, 240, 60):
        core.receive(payloads(history[first : first + 60]), at=history.times[first + 59])
    core.wait(290)
    assert core.shows() == "normal"
    core.wait(700)
    assert core.shows() == "no_data: silent"


def test_outages_do_not_excuse_the_next(start, later):
    core = start(history := every(10, later(900)))
    core.play(history[np.r_[:70, 300:320, 550:570, 800:805]])
    core.wait(61)
    assert core.shows() == "no_data: silent"


def test_a_slow_asset_is_not_overdue_after_a_restart_until_it_has_missed_its_turns(start, later):
    core = start(history := every(3600, later(5)))
    core.play(history)
    core.restart()
    core.wait(3 * 3600 - 5)
    assert (core.shows(), core.status().is_overdue) == ("no_data: silent", False)
    core.restart()
    core.wait(10)
    assert core.status().is_overdue


@pytest.mark.parametrize("junk", [b"{", b"", b"[1]", b'{"new_speed": 5100}', b'{"timestamp": "x"}'])
def test_junk_in_place_of_samples_is_no_data_within_seconds(start, later, junk):
    core = start(history := later(11))
    core.play(history[:10])
    core.receive([(TOPIC, junk)] * 2)
    core.wait(30)
    assert core.shows() == "normal"
    core.receive([(TOPIC, junk)])
    assert core.shows() == "no_data: unusable"
    assert core.status().detail
    core.play(history[10:])
    assert core.shows() == "normal"


@pytest.mark.parametrize(("form", "topic"), [(payloads, None), (tags, BY_TAG)])
def test_renamed_tags_show_as_soon_as_a_sample_is_missed(start, later, form, topic):
    core = start(history := later(11), **({"topic": topic} if topic else {}))
    for row in range(10):
        core.receive(form(history[row : row + 1]), at=history.times[row])
    core.receive(form(renamed(history[10:])), at=history.times[10])
    core.wait(61)
    assert core.shows() == "no_data: unusable"
    assert "new_" in core.status().detail


def test_junk_on_a_shared_topic_counts_against_all_that_send_on_it(start, later):
    core = start(history := later(5, 2), topic="gateway")
    named = [
        ("gateway", b'{"asset": "%s", ' % topic.split("/")[1].encode() + payload[1:])
        for topic, payload in payloads(history)
    ]
    core.receive(named, at=history.times[-1])
    core.receive([("gateway", b"<html>")] * 3)
    core.wait(6)
    assert [core.shows(name) for name in history.assets] == ["no_data: unusable"] * 2


def test_other_traffic_that_is_usual_between_samples_blinds_nothing(start, later):
    core, seen = start(history := later(12)), set()
    for row in range(12):
        core.play(history[row : row + 1])
        for _ in range(9):
            core.receive([(TOPIC, b'{"heartbeat": 1}')], at=core.now + 60)
            seen |= {core.shows()} if row else set()
    assert seen == {"normal"}


def test_a_broker_that_comes_back_is_no_news_of_an_asset(start, later):
    core = start(history := later(11))
    core.play(history[:10])
    core.is_connected = False
    core.wait(5)
    core.is_connected = True
    core.receive([(TOPIC, b"junk")], at=core.now + 1)
    core.wait(1)
    assert core.shows() == "no_data: source_lost"
    core.play(history[10:])
    assert core.shows() == "normal"


@pytest.mark.parametrize("reset", [False, True], ids=["six days ago", "1970"])
def test_old_samples_are_judged_but_behind(start, later, reset):
    core = start(history := later(160, 1, [Fault("bearing_wear", 0, range(40, 160))]))
    shift = 12 - history.times[20] if reset else -6 * 86400
    core.play(history[:20], 0 if reset else shift)
    core.play(history[20:40], shift)
    status = core.status()
    assert (core.shows(), status.is_overdue) == ("behind: old_samples", True)
    assert 0 < status.score < 1
    core.play(history[40:], shift)
    (alarm,) = core.alarms
    assert history.times[40] < alarm.raised_at - shift < history.times[100]
    assert core.shows() == "alarm: deviation"


def test_an_old_step_is_not_shown_as_normal_because_new_samples_have_begun(start, later):
    core = start(history := every(10, later(9000)))
    core.play(history[np.r_[:200, 8940]])
    assert core.shows() == "behind: old_samples"
    core.play(history[8941:8960])
    assert core.shows() in ("normal", "warning: deviation")


@pytest.mark.parametrize(("interval", "repeats"), [(600, 1), (1, 62)])
def test_a_gateway_that_repeats_its_last_payload_is_degraded(start, later, interval, repeats):
    history = later(100) if interval == 600 else every(1, later(800))
    last = len(history) - repeats - 2
    history.readings[last:-1] = history.readings[last]
    core = start(history)
    core.receive(payloads(history[: last + 1]), at=history.times[last])
    assert not core.shows().startswith(("degraded", "no_data"))
    core.play(history[last + 1 : -1])
    assert (core.shows(), core.status().is_overdue) == ("degraded: repeating", True)
    assert core.status().statistics is None
    core.play(history[-1:])
    assert not core.shows().startswith("degraded")


def test_a_gateway_that_polls_faster_than_its_values_change_is_not_stuck(start, later):
    history = later(12)[np.repeat(np.arange(12), 20)]
    history = replace(history, times=history.times[0] + 30.0 * np.arange(240))
    core, seen = start(history), set()
    for row in range(240):
        core.play(history[row : row + 1])
        seen |= {core.shows()} if row > 20 else set()
    assert seen == {"normal"}


def test_a_long_stop_has_its_age_and_becomes_overdue_also_across_a_restart(start, later):
    history = later(2000, stops=True)
    stopped = np.flatnonzero(column(history, "speed") < 10)[0]
    rows = np.r_[stopped - 5 : stopped, np.tile(np.arange(stopped + 3, stopped + 9), 30)]
    history = replace(history[rows], times=history.times[: len(rows)])
    core = start(history)
    core.play(history[:100])
    assert (core.shows(), core.status().is_overdue) == ("off: stopped", False)
    core.restart()
    core.play(history[100:])
    assert (core.shows(), core.status().is_overdue) == ("off: stopped", True)
    assert history.times[2] <= core.status().since <= history.times[4]


@pytest.mark.parametrize("lost", [np.nan, -9999])
def test_an_alarm_whose_sensor_drops_out_blames_no_other(start, later, lost):
    core = start(history := later(700))
    column(history, "bearing_temp_1")[50:] += 5
    column(history, "bearing_temp_1")[100:] = lost
    core.receive(payloads(history), at=history.times[-1])
    status = core.status()
    assert [alarm.sensors for alarm in core.alarms] == [("bearing_temp_1",)]
    assert (core.shows(), [*status.sensor_faults]) == ("alarm: deviation", ["bearing_temp_1"])
    assert {suspect.sensor for suspect in status.explanation.suspects} <= {"bearing_temp_1"}
