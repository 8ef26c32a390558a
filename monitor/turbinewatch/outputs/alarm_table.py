"""Alarms as a table, to read and as CSV."""

import csv
import io
from collections.abc import Callable, Iterator

from turbinewatch.inputs.formulas import guard_formula
from turbinewatch.inputs.instants import format_instant, iso_instant
from turbinewatch.names import aligned
from turbinewatch.outputs.alarm_record import Alarm

COLUMNS = (
    *("asset", "since", "raised_at", "cleared_at", "explanation", "model_version"),
    *("id", "sensor", "severity", "status"),
)


def alarm_lines(
    alarms: list[Alarm], show: Callable[[float], str] = format_instant
) -> Iterator[str]:
    rows = [
        (str(a.id), a.asset, show(a.raised_at), ending(a, show), a.severity, a.explanation)
        for a in alarms
    ]
    return aligned([("id", "asset", "raised", "cleared", "severity", "sensors"), *rows])


def ending(alarm: Alarm, show: Callable[[float], str] = format_instant) -> str:
    if alarm.cleared_at is None:
        return "still raised"
    return show(alarm.cleared_at) + f", {alarm.status}" * (alarm.status != "cleared")


def alarm_csv(alarms: list[Alarm], show: Callable[[float], str] = iso_instant) -> bytes:
    def cell(value: str | float | None) -> str:
        return show(value) if isinstance(value, float) else guard_formula(str(value or ""))

    text = io.StringIO()
    rows = ([cell(getattr(alarm, column)) for column in COLUMNS] for alarm in alarms)
    csv.writer(text).writerows([COLUMNS, *rows])
    return text.getvalue().encode()
