"""Which columns are sensors worth modelling."""

import re
from collections.abc import Collection

import numpy as np

from turbinewatch.arrays import Floats, Ints
from turbinewatch.names import name_key
from turbinewatch.sentinels import is_sentinel

MOST_MISSING = 0.5
ANGLE = "an angle that wraps around"
# Where each scale of angles starts, and its full turn.
_CIRCLES = (0.0, 360.0), (-180.0, 360.0), (0.0, 2 * np.pi), (-np.pi, 2 * np.pi)
_COMPASS = re.compile(
    r"\b(wind|w)?dir(ection)?\b|azimuth|heading|richtung|\b(yaw|nacelle) ?(angle|pos|$)"
)
_NOT_COMPASS = re.compile(r"\b(std|sd|dev|err|error|mis\w*|rel|relative|vib\w*|acc\w*|[xyz])\b")


def blank_sentinels(readings: Floats, distance: float) -> Ints:
    """Make values such as -9999 missing where they stand apart. Returns each column's count."""
    counts = np.zeros(readings.shape[1], np.int64)
    for i, column in enumerate(readings.T):
        if not (suspect := is_sentinel(column)).any():
            continue
        if len(rest := column[~suspect & ~np.isnan(column)].astype(np.float64)):
            suspect &= np.abs(column - rest.mean()) > distance * rest.std()
        column[suspect] = np.nan
        counts[i] = suspect.sum()
    return counts


def unusable_columns(
    names: list[str], readings: Floats, slots: Ints, keep: Collection[str] = ()
) -> dict[str, str]:
    """The columns to leave out, with the reason. Rows are in order of asset and time.

    Those in `keep` are never taken for a counter or an angle.
    """
    reasons: dict[str, str] = {}
    seen: dict[int, str] = {}
    for name, column in zip(names, readings.T, strict=True):
        present = ~np.isnan(column)
        values = column[present].astype(np.float64)
        moves = np.diff(values)[np.diff(slots[present]) == 0]
        judged = name_key(name) not in map(name_key, keep)
        if present.mean() < 1 - MOST_MISSING:
            reasons[name] = f"{1 - present.mean():.0%} missing"
        elif values.min() == values.max():
            reasons[name] = "constant"
        elif judged and len(moves) and not moves.any():
            reasons[name] = "constant for each asset"
        elif judged and _is_angle(name, values, moves):
            reasons[name] = ANGLE
        elif judged and (_is_counter(moves) or _is_counter(-moves)):
            reasons[name] = "a counter or row number"
        elif (original := seen.setdefault(hash(column.tobytes()), name)) != name:
            reasons[name] = f"a copy of {original}"
    angles = [readings[:, i] for i, name in enumerate(names) if reasons.get(name) == ANGLE]
    for name, column in zip(names, readings.T, strict=True):
        judged = name not in reasons and name_key(name) not in map(name_key, keep)
        if judged and any(_follows(column, angle) for angle in angles):
            reasons[name] = ANGLE
    return reasons


def _follows(degrees: Floats, angle: Floats) -> bool:
    """As a nacelle follows the wind: it will wrap around too, even if it has not yet."""
    apart = np.exp(1j * np.radians(degrees - angle))
    spread, left = (1 - abs(np.nanmean(turn)) for turn in (np.exp(1j * np.radians(angle)), apart))
    return bool(left < spread / 4 and np.nanmax(np.abs(degrees)) <= 361)


def words_of(name: str) -> str:
    """A tag such as `AmbTemp_Avg` as words in lower case."""
    return " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)).lower()


def _is_counter(moves: Floats) -> bool:
    """It only rises, apart from resets that fall much further, or dips too slight to matter."""
    rises, falls = moves[moves > 0], -moves[moves < 0]
    if not len(rises):
        return False
    if falls.sum() < 0.01 * rises.sum():
        return True
    if (rises == 1).all() and falls.min() >= 5:
        return True
    return len(falls) <= len(rises) / 10 and bool(np.median(falls) > 8 * np.median(rises))


def _is_angle(name: str, values: Floats, moves: Floats) -> bool:
    """A bearing by its name, which may not have wrapped yet, or a column seen to wrap."""
    lowest, highest = values.min(), values.max()
    words = words_of(name)
    if (
        _COMPASS.search(words)
        and not _NOT_COMPASS.search(words)
        and -181 <= lowest < highest <= 361
    ):
        return True
    for low, turn in _CIRCLES:
        start, end = (lowest - low) / turn, (highest - low) / turn
        if -0.003 < start < 0.03 and 0.97 < end < 1.003:
            sizes = np.abs(moves[moves != 0])
            across, ordinary = turn - sizes[sizes > turn / 2], sizes[sizes <= turn / 2]
            # Around the circle, a wrap is a step like any other. A trip from full load is not.
            if len(across) and len(ordinary):
                return bool(np.median(across) <= 3 * np.quantile(ordinary, 0.9))
    return False
