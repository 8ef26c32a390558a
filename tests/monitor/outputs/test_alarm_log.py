import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from turbinewatch.engine.alarms import AlarmEvent, Change
from turbinewatch.engine.explanation import Explanation, Suspect
from turbinewatch.errors import UserError
from turbinewatch.outputs.alarm_file import FILE_NAME
from turbinewatch.outputs.alarm_log import AlarmLog, Record, read_alarms
from turbinewatch.outputs.alarm_record import Alarm

FIXTURES = Path(__file__).parents[2] / "fixtures"
VERSION = "0123456789ab"
RELEASED = [
    Alarm(
        2,
        "gt1",
        2,
        300,
        340,
        None,
        "oil 71 °C (expected 60)",
        VERSION,
        ("oil",),
        "urgent",
        "raised",
    ),
    Alarm(
        1,
        "gt1",
        1,
        100,
        140,
        200,
        "oil 70 °C (expected 60)",
        VERSION,
        ("oil",),
        "urgent",
        "cleared",
    ),
]


@pytest.mark.parametrize("stored_format", [1, 2])
def test_a_released_log_opens_whole_and_takes_more(tmp_path, stored_format):
    path = Path(shutil.copy(FIXTURES / f"alarms-{stored_format}.sqlite", tmp_path / FILE_NAME))
    content = path.read_bytes()
    assert read_alarms(tmp_path) == RELEASED
    assert path.read_bytes() == content
    with closing(sqlite3.connect(path)) as database:
        (identity,) = database.execute("SELECT name FROM identity").fetchone()
    with closing(AlarmLog(tmp_path)) as log:
        assert (log.identity, log.known_assets) == (
            identity,
            {"gt1": Record(2, 340), "gt2": Record()},
        )
        assert log.open_alarms("gt1") == RELEASED[:1]
        why = Explanation([Suspect("rpm", "", 1, 9, 8, 0.5)], None, 0)
        log.enter(AlarmEvent(0, 3, Change.RAISED, 390, 380, False, why), "gt1", "new")
        log.enter(AlarmEvent(0, 2, Change.CLEARED, 400, 380, True, None), "gt1", "new")
        assert log.commit()
    assert read_alarms(tmp_path) == [
        Alarm(
            3, "gt1", 3, 380, 390, None, "rpm 9 (expected 8)", "new", ("rpm",), "advisory", "raised"
        ),
        replace(RELEASED[0], cleared_at=400, status="cleared"),
        RELEASED[1],
    ]


@pytest.mark.parametrize(
    ("explanation", "sensors"),
    [
        (
            "Bearing 2 (DE) 7.5 mm/s (expected 2), T 1, 2 -1e+05 (expected -3.5)",
            ("Bearing 2 (DE)", "T 1, 2"),
        ),
        ("oil 70 °C (expected 60); likely fault: leak 2 (91%)", ("oil",)),
        ("written by hand", ()),
    ],
)
def test_format_1_named_its_sensors_only_in_words(tmp_path, explanation, sensors):
    shutil.copy(FIXTURES / "alarms-1.sqlite", tmp_path / FILE_NAME)
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as database, database:
        database.execute("UPDATE alarms SET explanation = ?", (explanation,))
    assert {(a.explanation, a.sensors) for a in read_alarms(tmp_path)} == {(explanation, sensors)}


@pytest.mark.parametrize("opener", [AlarmLog, read_alarms])
def test_a_newer_or_damaged_log_is_refused_and_left_alone(tmp_path, opener):
    path = tmp_path / FILE_NAME
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 3")
    for content, cause in (path.read_bytes(), "format 3.*upgrade"), (b"x" * 999, "not a database"):
        path.write_bytes(content)
        with pytest.raises(UserError, match=cause):
            opener(tmp_path)
        assert path.read_bytes() == content
