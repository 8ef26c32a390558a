"""The alarm log's file: its tables, its migrations, and the ways to open it."""

import json
import re
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

from turbinewatch.errors import UserError
from turbinewatch.outputs.alarm_record import Alarm
from turbinewatch.outputs.rescue import Rescued, read_rescued

FILE_NAME = "alarms.sqlite"
FORMAT_VERSION = 2
_ALARMS = """
CREATE TABLE alarms (
    asset TEXT NOT NULL,
    since REAL NOT NULL,
    raised_at REAL NOT NULL,
    cleared_at REAL,
    explanation TEXT NOT NULL,
    model_version TEXT NOT NULL,
    id INTEGER PRIMARY KEY,
    number INTEGER NOT NULL,
    sensors TEXT NOT NULL,
    severity TEXT NOT NULL,
    status TEXT NOT NULL
);
CREATE INDEX alarms_by_asset ON alarms (asset, raised_at);
"""
CREATE_JOURNAL = (
    "CREATE TABLE journal (id INTEGER PRIMARY KEY, fleet TEXT NOT NULL, entry BLOB NOT NULL)"
)
# What brings a log of each earlier format up to date. Format 0 is an empty file.
_MIGRATIONS = {
    0: f"""
CREATE TABLE identity (name TEXT NOT NULL);
CREATE TABLE assets (name TEXT PRIMARY KEY);
{CREATE_JOURNAL};
CREATE INDEX journal_by_fleet ON journal (fleet);
{_ALARMS}""",
    1: f"""
DROP INDEX open_alarms;
DROP INDEX alarms_by_asset;
ALTER TABLE alarms RENAME TO format_1;
{_ALARMS}
INSERT INTO alarms SELECT *, rowid, row_number() OVER (PARTITION BY asset ORDER BY rowid),
    sensors_in(explanation), 'urgent', iif(cleared_at IS NULL, 'raised', 'cleared') FROM format_1;
DROP TABLE format_1;
""",
}
# Format 1 named sensors only in words, such as "oil 70 °C (expected 60), rpm 9 (expected 8)".
_SUSPECT = re.compile(
    r"(.+) (?:-?[\d.]+(?:e[-+]\d+)?|nan|-?inf)(?: .+)? \(expected [^ ]+$", re.DOTALL
)
_COLUMNS = [field.name for field in fields(Alarm)]
SELECT_ALARMS = f"SELECT {', '.join(_COLUMNS)} FROM alarms"
_SENSORS = _COLUMNS.index("sensors")
_WRITE = f"REPLACE INTO alarms ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"


def open_to_write(path: Path) -> sqlite3.Connection:
    with ExitStack() as unless_opened:
        database = sqlite3.connect(path, timeout=0.2)
        unless_opened.callback(database.close)
        version = _format_version(database, path)
        # Lets people query the file without holding up the daemon.
        database.execute("PRAGMA journal_mode = WAL")
        _migrate(database, version)
        unless_opened.pop_all()
    return database


def open_to_read(path: Path) -> sqlite3.Connection:
    uri = path.absolute().as_uri()
    database = sqlite3.connect(f"{uri}?mode=ro", uri=True)
    try:
        version = _format_version(database, path)
    except sqlite3.OperationalError:
        database.close()
        # With no daemon running, reading needs a file made beside it, which the disk may refuse.
        if (unmerged := path.with_name(f"{path.name}-wal")).exists() and unmerged.stat().st_size:
            # A reader that has the log to itself does without, and still sees the newest changes.
            with closing(sqlite3.connect(f"{uri}?mode=rw", uri=True)) as alone:
                alone.execute("PRAGMA locking_mode = EXCLUSIVE")
                alone.execute("PRAGMA user_version")
                alone.backup(database := sqlite3.connect(":memory:"))
        else:
            database = sqlite3.connect(f"{uri}?immutable=1", uri=True)
        version = _format_version(database, path)
    if (rescued := read_rescued(path.parent)) or version < FORMAT_VERSION:
        with closing(database) as stored:
            stored.backup(database := sqlite3.connect(":memory:"))
        _migrate(database, version)
        apply_changes(database, rescued)
    return database


def apply_changes(database: sqlite3.Connection, changes: Rescued) -> None:
    database.executemany("INSERT OR IGNORE INTO assets VALUES (?)", zip(changes.assets))
    database.executemany(_WRITE, ([row[c] for c in _COLUMNS] for row in changes.alarms))


def _migrate(database: sqlite3.Connection, version: int) -> None:
    """All or nothing."""
    if version < FORMAT_VERSION:
        database.create_function("sensors_in", 1, _sensors_in)
        with database:
            script = f"BEGIN; {_MIGRATIONS[version]} PRAGMA user_version = {FORMAT_VERSION};"
            database.executescript(script)


def _sensors_in(explanation: str) -> str:
    suspects = re.split(r"(?<=\d)\)(?:, |; likely fault: .*|$)", explanation, flags=re.DOTALL)
    return json.dumps([found[1] for text in suspects if (found := _SUSPECT.match(text))])


def alarm_of(row: tuple[Any, ...]) -> Alarm:
    values = list(row)
    values[_SENSORS] = tuple(json.loads(row[_SENSORS]))
    return Alarm(*values)


def _format_version(database: sqlite3.Connection, path: Path) -> int:
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise UserError(
            f"{path} has format {version}, and this release reads up to format {FORMAT_VERSION}; "
            "upgrade turbinewatch"
        )
    return version


def is_disk_fault(error: sqlite3.Error) -> bool:
    return error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", None) or error
        raise UserError(f"cannot open {path}: {cause}") from error
