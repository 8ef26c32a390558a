"""Reloads, damaged state and full disks."""

import resource
import sqlite3
from contextlib import closing, contextmanager

import numpy as np
import pytest

from core import payloads
from histories import column, fit
from turbinewatch.errors import UserError
from turbinewatch.outputs.alarm_file import FILE_NAME
from turbinewatch.outputs.backtest import run_backtest
from turbinewatch.simulation.plant import Fault


@pytest.fixture(scope="module")
def history(later):
    """gt2 is in alarm by row 300, and gt3's fault is under way."""
    faults = [Fault("bearing_wear", 1, range(10, 200)), Fault("sensor_drift", 2, range(95, 200))]
    return later(200, 3, faults)


def times_of(alarms):
    return [(alarm.asset, alarm.since, alarm.raised_at, alarm.cleared_at) for alarm in alarms]


@pytest.mark.parametrize("change", ["reload", "restart"])
@pytest.mark.parametrize("settings", [{"ignore_assets": ["gt1"]}, {"asset_models": {"gt1": "own"}}])
def test_a_change_to_one_asset_leaves_the_others_as_they_were(
    start, history, model, later, change, settings
):
    core = start(history, {"fleet": model, "own": fit(later(1000, seed=3)).model})
    core.receive(payloads(history[:300]), at=history.times[299])
    (fleet, _) = core.monitor.fleets.values()
    before = dict(fleet.engine.states[np.array([1, 2])].arrays())
    getattr(core, change)(**settings)
    (fleet, _) = core.monitor.fleets.values()
    np.testing.assert_equal(dict(fleet.engine.states.arrays()), before)
    assert change == "restart" or core.shows("gt2") == "alarm: deviation"
    core.restart()
    core.play(history[300:])
    others = [alarm for alarm in core.alarms if alarm.asset != "gt1"]
    assert times_of(others) == times_of(run_backtest(model, history).alarms)
    assert len(others) == 2


@pytest.mark.parametrize("change", ["reload", "restart"])
def test_an_ignored_assets_alarm_ends_and_comes_back_if_it_is_watched_again(start, history, change):
    core = start(history)
    core.receive(payloads(history[:300]), at=history.times[299])
    getattr(core, change)(ignore_assets=["gt2"])
    core.receive()
    assert [(a.status, a.cleared_at) for a in core.alarms] == [("ignored", core.now)]
    getattr(core, change)(ignore_assets=[])
    core.play(history[300:])
    assert [a.status for a in core.alarms if a.asset == "gt2"] == ["ignored", "raised"]


def test_a_deploy_cuts_no_settling_short(start, model, later):
    history = later(2000, stops=True)
    started = np.flatnonzero(np.diff(column(history, "speed") > 500))[1] + 1
    history = history[started - 100 : started + 4]
    core = start(history, {"fleet": model, "own": fit(later(3000, stops=True, seed=3)).model})
    core.receive(payloads(history), at=history.times[-1])
    since = core.status().since
    core.reload(asset_models={"gt1": "own"})
    assert (core.shows(), core.status().since) == ("settling: started", since)


@pytest.mark.parametrize("shift", [0, -3 * 86400], ids=["on time", "set back"])
def test_a_start_with_another_model_finds_no_false_gap_and_judges_on(start, history, later, shift):
    core = start(history)
    core.receive(payloads(history[:300]), at=history.times[299])
    core.models = {"fleet": fit(later(3000, 3, seed=3)).model}
    core.restart()
    assert core.status("gt2").last_sample_time is None
    core.play(history[300:301])
    core.restart()
    core.play(history[301:330], shift)
    assert (core.shows("gt2"), core.status("gt2").gaps) == ("alarm: deviation", 0)


DAMAGE = {
    "junk": "UPDATE journal SET entry = x'00ff' WHERE id = :id",
    "text": "UPDATE journal SET entry = 'text' WHERE id = :id",
    "cut short": "UPDATE journal SET entry = substr(entry, 1, 99) WHERE id = :id",
    "one byte": "UPDATE journal SET entry = flip(entry) WHERE id = :id",
    "lost": "DELETE FROM journal WHERE id = :id",
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
@pytest.mark.parametrize("entry", [0, 1], ids=["the state", "the samples since"])
def test_a_damaged_journal_entry_costs_no_alarm(start, history, tmp_path, damage, entry, caplog):
    core = start(history, assets=history.assets)
    for rows in np.split(np.arange(300), 3):
        core.receive(payloads(history[rows]), at=history.times[rows[-1]])
    (raised,) = core.alarms
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as log, log:
        log.create_function("flip", 1, lambda b: b[:-900] + bytes([b[-900] ^ 1]) + b[-899:])
        ids = log.execute("SELECT id FROM journal ORDER BY id").fetchall()
        assert log.execute(damage, {"id": ids[entry][0]}).rowcount == 1
    core.restart()
    assert "the saved state is damaged" in caplog.text
    core.play(history[300:])
    assert [(a.id, a.asset, a.status) for a in core.alarms] == [
        (raised.id, "gt2", "raised"),
        (raised.id + 1, "gt3", "raised"),
    ]


def test_damaged_pages_of_the_journal_cost_no_alarm(start, history, tmp_path):
    core = start(history)
    core.receive(payloads(history[:300]), at=history.times[299])
    core.monitor.alarm_log.close()
    with closing(sqlite3.connect(path := tmp_path / FILE_NAME)) as log:
        ((page,),) = log.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'journal'")
    with path.open("r+b") as stream:
        stream.seek((page - 1) * 4096)
        stream.write(b"\xff" * 4096)
    core.restart()
    core.play(history[300:])
    core.restart()
    assert [(a.asset, a.status) for a in core.alarms] == [("gt2", "raised"), ("gt3", "raised")]
    assert core.status().last_sample_time == history.times[-1]


@contextmanager
def writes_stop_at(size):
    """Python ignores the signal, so a write past the limit fails as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_an_alarm_on_a_full_disk_survives_in_the_space_set_aside(start, history):
    core = start(history)
    with writes_stop_at(4096):
        core.receive(payloads(history[:30]), at=history.times[29])
        core.receive(payloads(history[30:300]), at=history.times[299])
        assert not core.monitor.alarm_log.writable
        core.monitor.alarm_log.check_nothing_is_lost()
        (alarm,) = core.alarms
        core.restart()
        assert core.status("gt2").alarms == [alarm]
    core.restart()
    core.play(history[300:])
    core.restart()
    assert [(a.id, a.asset) for a in core.alarms] == [(alarm.id, "gt2"), (alarm.id + 1, "gt3")]


def test_an_alarm_that_no_disk_would_take_is_named_and_fails_the_stop(start, history, caplog):
    core = start(history, assets=history.assets)
    with writes_stop_at(0):
        core.receive(payloads(history[:300]), at=history.times[299])
    with pytest.raises(UserError, match="1 alarm changed and could not be saved"):
        core.monitor.alarm_log.check_nothing_is_lost()
    assert "not saved: alarm on gt2: " in caplog.text
