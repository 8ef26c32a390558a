"""Known assets and their alarms in SQLite, so that a restart forgets neither."""

import json
import logging
import secrets
import sqlite3
import time
from collections.abc import Iterable
from contextlib import closing
from dataclasses import asdict
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from turbinewatch.engine.alarms import AlarmEvent
from turbinewatch.errors import UserError
from turbinewatch.inputs.instants import format_instant
from turbinewatch.names import printable
from turbinewatch.outputs.alarm_file import (
    CREATE_JOURNAL,
    FILE_NAME,
    SELECT_ALARMS,
    alarm_of,
    apply_changes,
    is_disk_fault,
    naming,
    open_to_read,
    open_to_write,
)
from turbinewatch.outputs.alarm_record import Alarm, AlarmBook
from turbinewatch.outputs.rescue import Rescued, read_rescued, write_rescued

log = logging.getLogger(__name__)

RETRY_SECONDS = 2.0
# Begins the keys of the journal's entries that belong to no fleet.
KEPT = "kept/"
_KNOWN_ASSETS = """
SELECT name, coalesce(max(number), 0), max(coalesce(cleared_at, raised_at))
FROM assets LEFT JOIN alarms ON asset = name GROUP BY name ORDER BY assets.rowid
"""

Statement = tuple[str, tuple[object, ...]]


class Record(NamedTuple):
    """What the log knows of an asset."""

    alarms_raised: int = 0
    last_change: float | None = None


def read_alarms(folder: Path, asset: str | None = None, most: int = -1) -> list[Alarm]:
    """Newest first."""
    path = folder / FILE_NAME
    where, values = ("", ()) if asset is None else ("WHERE asset = ?", (asset,))
    query = f"{SELECT_ALARMS} {where} ORDER BY raised_at DESC, id DESC LIMIT ?"
    with naming(path):
        path.stat()
        with closing(open_to_read(path)) as database:
            return [alarm_of(row) for row in database.execute(query, (*values, most))]


class AlarmLog:
    """The daemon's side of the log, which keeps what the disk will not take yet."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME
        self._database: sqlite3.Connection | None = None
        self._unwritten: list[Statement] = []
        # Whether the changes are safe meanwhile, and whether their copy is still to be cleared.
        self._is_rescued = self._rescue_is_stale = True
        self._retry_at = 0.0
        self.writable = True
        with naming(self._path):
            # The assets and alarms that the log has not taken yet.
            self._changes = read_rescued(folder)
            try:
                reader = self._database = open_to_write(self._path)
                with reader:
                    apply_changes(reader, self._changes)
            except sqlite3.OperationalError as error:
                if not is_disk_fault(error):
                    raise
                self._fail(error)
                reader = open_to_read(self._path)
            self.known_assets = {row[0]: Record(*row[1:]) for row in reader.execute(_KNOWN_ASSETS)}
            self._book = AlarmBook(reader.execute("SELECT max(id) FROM alarms").fetchone()[0] or 0)
            for row in reader.execute(f"{SELECT_ALARMS} WHERE cleared_at IS NULL ORDER BY id"):
                alarm = alarm_of(row)
                self._book.open.setdefault(alarm.asset, {})[alarm.number] = alarm
            self.journal = self._read_journal(reader)
            stored = reader.execute("SELECT name FROM identity").fetchone()
        # What `keep` was given, here or before a restart. The bytes may be damaged.
        self.kept = {key.removeprefix(KEPT): v for key, v in self.journal if key.startswith(KEPT)}
        # Names this daemon to brokers, so that they keep its messages while it is down.
        self.identity: str = stored[0] if stored else secrets.token_hex(8)
        if not stored:
            self._unwritten.append(("INSERT INTO identity VALUES (?)", (self.identity,)))

    @property
    def is_due(self) -> bool:
        """False for a while after a write has failed."""
        return time.monotonic() >= self._retry_at

    def add_asset(self, asset: str) -> None:
        self.known_assets[asset] = Record()
        self._changes.assets.append(asset)
        self._is_rescued = False

    def keep(self, key: str, value: bytes | None) -> None:
        """Store a value with the next commit, whatever the model or release. None deletes it."""
        self._unwritten.append(("DELETE FROM journal WHERE fleet = ?", (KEPT + key,)))
        self.kept.pop(key, None)
        if value is not None:
            self.kept[key] = value
            self._unwritten.append(("INSERT INTO journal VALUES (NULL, ?, ?)", (KEPT + key, value)))

    def open_alarms(self, asset: str) -> list[Alarm]:
        """Oldest first."""
        return list(self._book.open.get(asset, {}).values())

    def enter(self, event: AlarmEvent, asset: str, model_version: str) -> Alarm:
        alarm = self._book.enter(event, asset, model_version)
        raised = max(self.known_assets[asset].alarms_raised, alarm.number)
        self.known_assets[asset] = Record(raised, event.time)
        return self._write(alarm)

    def give_up(self, asset: str) -> list[Alarm]:
        """End the alarms of an asset that is no longer watched, which nothing else would."""
        ended = (
            self._book.end(asset, a.number, time.time(), "ignored") for a in self.open_alarms(asset)
        )
        return list(map(self._write, ended))

    def commit(self, journal: Iterable[Statement] = ()) -> bool:
        """Write what is new with `journal`, all or nothing. Alarms are kept for the next try."""
        statements = chain(self._unwritten, journal)
        first = list(islice(statements, 1))
        if not (first or self._changes):
            return True
        try:
            database = self._database = self._database or open_to_write(self._path)
            # Only an alarm is worth waiting for the disk. The rest survives all but a power cut.
            waits = self._changes or self._unwritten
            database.execute(f"PRAGMA synchronous = {'FULL' if waits else 'NORMAL'}")
            with database:
                database.execute("BEGIN")
                apply_changes(database, self._changes)
                for statement in chain(first, statements):
                    database.execute(*statement)
        except sqlite3.Error as error:
            self._fail(error)
            self.rescue()
            return False
        if not self.writable:
            log.info("%s can be written again", self._path)
        self._unwritten.clear()
        self._changes, self.writable, self._is_rescued = Rescued(), True, True
        if self._rescue_is_stale:
            self._rescue_is_stale = not write_rescued(self._path.parent, self._changes)
        return True

    def rescue(self) -> None:
        """While the log cannot be written, put its changes in the space that was set aside."""
        if not self._is_rescued:
            self._is_rescued = write_rescued(self._path.parent, self._changes)
            self._rescue_is_stale = True

    def check_nothing_is_lost(self) -> None:
        """Before a stop. What is on no disk goes to the program's own log."""
        if self._is_rescued or not self._changes.alarms:
            return
        for alarm in (lost := {row["id"]: row for row in self._changes.alarms}).values():
            what = printable(f"{alarm['asset']}: {alarm['explanation']}")
            raised = format_instant(float(alarm["raised_at"] or 0))
            log.error("not saved: alarm on %s (raised %s, now %s)", what, raised, alarm["status"])
        count = f"{len(lost):,} alarm{'s' * (len(lost) > 1)}"
        raise UserError(f"cannot write {self._path}: {count} changed and could not be saved")

    def close(self) -> None:
        if self._database:
            self._database.close()

    def _write(self, alarm: Alarm) -> Alarm:
        self._changes.alarms.append(asdict(alarm) | {"sensors": json.dumps(alarm.sensors)})
        self._is_rescued = False
        return alarm

    def _read_journal(self, reader: sqlite3.Connection) -> list[tuple[str, bytes]]:
        try:
            rows = reader.execute(
                "SELECT CAST(fleet AS BLOB), CAST(entry AS BLOB) FROM journal ORDER BY id"
            ).fetchall()
        except sqlite3.DatabaseError as error:
            log.warning("the saved state is damaged (%s); the charts start afresh", error)
            # Dropping the table would have to read its damaged pages.
            self._unwritten.append((f"ALTER TABLE journal RENAME TO damaged_{time.time_ns()}", ()))
            self._unwritten.append((CREATE_JOURNAL, ()))
            return []
        return [((key or b"").decode(errors="replace"), entry or b"") for key, entry in rows]

    def _fail(self, error: sqlite3.Error) -> None:
        if self.writable:
            log.error("cannot write %s: %s; alarms are kept until it can", self._path, error)
        self.writable, self._retry_at = False, time.monotonic() + RETRY_SECONDS
