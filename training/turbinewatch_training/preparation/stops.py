"""When the machine is off, and how long it takes to settle after a start."""

import re

import msgspec
import numpy as np

from turbinewatch.arrays import Flags, Floats, Ints
from turbinewatch.errors import UserError
from turbinewatch.model.card import Condition
from turbinewatch.names import listing, name_key

# A reading below this share of the sensor's usual maximum is "about zero".
ABOUT_ZERO = 0.02
SHORTEST_MEAN_STOP = 4.0
_DRIVE = re.compile(r"speed|rpm|power|(?<![a-z])(load|[km]w)(?![a-z])|^p(_avg)?$")
_NOT_THE_MACHINE = re.compile(r"wind|air|fan|pump|heater|aux|react|factor")


def parse_off_condition(text: str, sensors: list[str]) -> Condition:
    match = re.fullmatch(r"(.+?)(<=|>=|==|<|>|=)\s*([-+]?\d*\.?\d+(?:e[-+]?\d+)?)\s*", text)
    if not match:
        raise UserError(f"--off {text!r} is not understood; write it like 'speed < 500'")
    sensor = next((name for name in sensors if name_key(name) == name_key(match[1])), None)
    if sensor is None:
        raise UserError(f"--off names {match[1].strip()!r}, but the sensors are {listing(sensors)}")
    comparison = "==" if match[2] == "=" else match[2]
    fields = {"sensor": sensor, "comparison": comparison, "threshold": float(match[3])}
    return msgspec.convert(fields, Condition)


def find_off_condition(names: list[str], readings: Floats) -> Condition | None:
    """Look for spells in which a sensor drops to zero and the rest of the machine follows.

    Calling a running machine off would hide its faults, so the evidence must be plain: several
    sensors fall to zero together, or the one that does is named as speed, power or load.
    """
    highs = np.nanquantile(readings, 0.99, axis=0)
    lows = np.nanquantile(readings, 0.001, axis=0)
    at_zero = (readings < ABOUT_ZERO * highs) & (highs > 0) & (lows > -0.1 * highs)
    found = []
    for i, name in enumerate(names):
        stopped = at_zero[:, i]
        spells = np.count_nonzero(stopped[1:] & ~stopped[:-1]) + stopped[0]
        if not 0 < stopped.mean() < 0.98 or stopped.sum() < SHORTEST_MEAN_STOP * spells:
            continue
        named = names_the_drive(name)
        falls_too = (at_zero[stopped].mean(0) > 0.8) & (at_zero[~stopped].mean(0) < 0.2)
        together = falls_too.sum() >= max(3, 0.2 * len(names))
        if together or (named and _share_that_moves(readings, stopped) >= 1 / 3):
            running = readings[~stopped, i]
            # Just under the running range, so that run-up and coast-down count as off too.
            threshold = float(f"{0.8 * np.nanquantile(running, 0.02):.2g}")
            rank = named, threshold / np.nanmedian(running)
            found.append((rank, Condition(name, "<", threshold)))
    return max(found, key=lambda pair: pair[0])[1] if found else None


def names_the_drive(sensor: str) -> bool:
    return bool(_DRIVE.search(sensor.lower()) and not _NOT_THE_MACHINE.search(sensor.lower()))


def _share_that_moves(readings: Floats, stopped: Flags) -> float:
    filled = np.where(np.isnan(readings), np.nanmedian(readings, axis=0), readings)
    shift = np.abs(filled[stopped].mean(0) - filled[~stopped].mean(0))
    return float(np.mean(shift > filled[~stopped].std(0)))


def settling_steps(readings: Floats, slots: Ints, clock: Floats, off: Flags) -> float:
    """How long after a stop the rows go on looking unlike steady running, with room to spare."""
    last_off = np.maximum.accumulate(np.where(off, np.arange(len(off)), 0))
    started = off[last_off] & (slots[last_off] == slots)
    age = np.where(started, clock - clock[last_off], np.inf)[~off]
    if np.isinf(age).all():
        return 1.0
    longest = np.quantile(age, 0.5, method="lower")
    rows = readings[~off].astype(np.float64)
    rows = np.nan_to_num(rows - np.nanmean(rows, axis=0))
    rows /= np.maximum(rows.std(0), 1e-12)
    steady = rows[age >= longest]
    rows -= steady.mean(0)
    precision = np.linalg.inv(np.cov(steady.T, bias=True) + 1e-4 * np.eye(rows.shape[1]))
    distance = np.einsum("ij,ij->i", rows @ precision, rows)
    usual = np.quantile(distance[age >= longest], 0.9)
    unsettled = 0.0
    # Settling may never take up most of the running time.
    while unsettled < np.quantile(age, 0.15, method="lower"):
        until = np.ceil(1.3 * unsettled + 0.1)
        band = distance[(age > unsettled + 0.5) & (age <= until + 0.5)]
        if not len(band) or np.median(band) <= usual:
            break
        unsettled = until
    return float(np.ceil(1.5 * unsettled) + 1)
