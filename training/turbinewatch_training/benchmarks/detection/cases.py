"""What each case trains on, scores and counts. No figure is point-adjusted."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import numpy as np

from turbinewatch.arrays import Floats
from turbinewatch.inputs.history import History
from turbinewatch.simulation import plant
from turbinewatch_training.benchmarks import datasets
from turbinewatch_training.benchmarks.detection.faults import (
    A_WEEK,
    DAY,
    NEVER_ACCEPTED,
    Detector,
    Fault,
    Figure,
    Spell,
    end_of,
    percent,
    rows_in_alarm,
    service_life,
    spoilt,
    times_of,
)

HOUR = 3600.0
WEATHER = ("AT", "AP", "AH")
# The rows of 2011 and 2012, and of 2013.
TWO_YEARS, THIRD_YEAR = slice(15039), slice(15039, 22191)
GAS_TURBINE_FAULTS = [
    Fault(("TIT",), offset=-6),
    Fault(("TEY",), gain=-0.04),
    Fault(("GTEP",), gain=0.08),
    Fault(("TAT",), offset=4),
    Fault(("CDP",), gain=-0.03),
]
WIND_FLEET_FAULTS = [
    Fault(("Gear_Bear_Temp_Avg",), offset=5),
    Fault(tuple(f"Gen_Phase{phase}_Temp_Avg" for phase in (1, 2, 3)), offset=15),
    Fault(("HVTrafo_Phase2_Temp_Avg",), offset=8),
    Fault(("Hyd_Oil_Temp_Avg",), offset=15),
    Fault(("Gen_Bear2_Temp_Avg",), offset=15),
    Fault(("Cont_VCP_WtrTemp_Avg",), offset=5),
]
# Each run's training period, when its vibration can be seen to rise, and the bearings that failed.
BEARING_RUNS = {
    "test1": ("2003-10-29", "2003-11-10", "2003-11-17", ("bearing3", "bearing4")),
    "test2": ("2004-02-12", "2004-02-14 12:00", "2004-02-15 12:00", ("bearing1",)),
    "test3": ("2004-03-06", "2004-03-25", "2004-04-14", ("bearing3",)),
}


def gas_turbine(data: Path, detect: Detector) -> list[Figure]:
    rows = datasets.gas_turbine(data)
    life = detect(rows[TWO_YEARS], WEATHER), rows[TWO_YEARS.stop :]
    return service_life([life], GAS_TURBINE_FAULTS, 10, 90, slow_days=40)


def new_unit(data: Path, detect: Detector) -> list[Figure]:
    rows, weeks, half_year = datasets.gas_turbine(data), 3 * 7 * 24, 365 * 12
    lives = [
        (detect(rows[first:][:weeks], WEATHER), rows[first + weeks :][:half_year])
        for first in (0, 9500, 19000, 28500)
    ]
    doubled = [
        Fault(fault.sensors, 2 * fault.offset, 2 * fault.gain) for fault in GAS_TURBINE_FAULTS
    ]
    return service_life(lives, doubled, 18, 85)


def wind_fleet(data: Path, detect: Detector) -> list[Figure]:
    rows, inputs = _generating(data)
    early = times_of(rows) < _date("2017-01-01")
    life = detect(rows[early], inputs), rows[~early]
    return service_life([life], WIND_FLEET_FAULTS, 12, 85, slow_days=40)


def lost_power(data: Path, detect: Detector) -> list[Figure]:
    rows = datasets.la_haute_borne(data)
    early = times_of(rows) < _date("2014-03-01")
    life = detect(rows[early], ("Ws_avg", "Ot_avg", "Va_avg", "Wa_avg")), rows[~early]
    return service_life([life], [Fault(("P_avg",), gain=-0.2)], 6, 80)


def bearings(data: Path, detect: Detector) -> list[Figure]:
    earlier, hours, named = 0, [], []
    for name, (first, last, rise, failed) in BEARING_RUNS.items():
        rows = datasets.bearing_run(data, name)
        times = times_of(rows)
        watch = detect(rows[(times >= _date(first)) & (times <= _date(last))], ())
        alarms = watch(rows[times > _date(last)], NEVER_ACCEPTED)
        earlier += sum(end_of(alarm) < _date(rise) for alarm in alarms)
        standing = next((a for a in alarms if end_of(a) > times.max() - HOUR), None)
        hours.append((times.max() - standing.raised_at) / HOUR if standing else 0.0)
        named.append(bool(standing and standing.sensor.startswith(failed)))
    return [
        Figure("Alarms that come and go earlier", earlier, most=1),
        Figure("Least hours of unbroken warning", min(hours), 60),
        Figure("Failed bearing named first, %", percent(named), 100),
    ]


def tennessee_eastman(data: Path, detect: Detector) -> list[Figure]:
    healthy, *runs = (datasets.tennessee_eastman(data, fault, test=True) for fault in range(22))
    watch, rows = detect(_timed([healthy], 180, "healthy"), ()), _timed(runs, 180, "faulty")
    flags = rows_in_alarm(rows, watch(rows, NEVER_ACCEPTED)).reshape(len(runs), -1)
    return [
        Figure("Faulty rows in alarm, %", percent(flags[:, 160:]), 84),
        Figure("Healthy rows in alarm, %", percent(flags[:, :160]), most=1),
    ]


def turbofan(name: str, cycles: float, data: Path, detect: Detector) -> list[Figure]:
    engines = datasets.turbofans(data, name)
    young = _timed([engine[: int(0.3 * len(engine))] for engine in engines[::2]], HOUR, "young")
    rows = _timed(engines[1::2], HOUR, "worn")
    flags = rows_in_alarm(rows, detect(young, young.sensors[:3])(rows, NEVER_ACCEPTED))
    lives = np.split(flags, np.flatnonzero(np.diff(rows.slots)) + 1)
    youth = np.concatenate([life[: int(0.3 * len(life))] for life in lives])
    warning = np.median([np.cumprod(life[::-1]).sum() for life in lives])
    return [
        Figure("Young rows in alarm, %", percent(youth), most=1),
        Figure("Median cycles of unbroken warning", float(warning), cycles),
    ]


def skab(data: Path, detect: Detector) -> list[Figure]:
    flags, labels = [], []
    for run, is_faulty in datasets.skab_runs(data):
        rows = replace(_timed([run.readings], 1, "rig"), sensors=run.sensors)
        flags.append(rows_in_alarm(rows[400:], detect(rows[:400], ())(rows[400:], NEVER_ACCEPTED)))
        labels.append(is_faulty[400:])
    alarm, faulty = np.concatenate(flags), np.concatenate(labels)
    return [
        Figure("F1", float(2 * np.sum(alarm & faulty) / (alarm.sum() + faulty.sum())), 0.8),
        Figure("Healthy rows in alarm, %", percent(alarm[~faulty]), most=13.5),
    ]


def fast_feed(data: Path, detect: Detector) -> list[Figure]:
    rows = datasets.gas_turbine(data)
    watch, hourly = detect(rows[TWO_YEARS], WEATHER), rows[THIRD_YEAR][:4380]
    raw = raw_samples(hourly, 6)
    on_hourly, on_raw = (watch(each, A_WEEK) for each in (hourly, raw))
    start = float(times_of(hourly)[1000])
    halved = Spell(rows.assets[0], start, start + DAY, Fault(("TEY",), gain=-0.5))
    caught = halved.named_by(watch(spoilt(raw[:7000], [halved]), A_WEEK))
    more_rows = percent(rows_in_alarm(raw, on_raw)) - percent(rows_in_alarm(hourly, on_hourly))
    return [
        Figure("Alarms more than on the averages", len(on_raw) - len(on_hourly), most=0),
        Figure("Time in alarm more than on them, %", more_rows, most=0.5),
        Figure(
            "Minutes until half the output is missed",
            (caught[0].raised_at - start) / 60 if caught else np.inf,
            most=60,
        ),
    ]


def wild_tag(data: Path, detect: Detector) -> list[Figure]:
    rows, random = datasets.gas_turbine(data), np.random.default_rng(0)
    # Heavy tails, and a level that leaps about once in ten days.
    leaps = np.cumsum(random.random(len(rows)) < 1 / 240)
    wild = random.standard_cauchy(len(rows)) + 30 * random.standard_t(2, leaps[-1] + 1)[leaps]
    readings = np.column_stack([rows.readings, wild]).astype(np.float32)
    with_it = replace(rows, sensors=[*rows.sensors, "wild"], readings=readings)
    plain, spoiled = (
        service_life(
            [(detect(each[TWO_YEARS], WEATHER), each[THIRD_YEAR])], GAS_TURBINE_FAULTS, 0, 0
        )
        for each in (rows, with_it)
    )
    return [
        Figure("Faults found and named without it, %", plain[1].value),
        Figure("Faults found and named with it, %", spoiled[1].value, 85),
    ]


def sisters(data: Path, detect: Detector) -> list[Figure]:
    rows, inputs = _generating(data)
    times, unseen = times_of(rows), rows.slots == rows.assets.index("T11")
    watch = detect(rows[(times < _date("2017-01-01")) & ~unseen], inputs)
    later = rows[(times >= _date("2017-01-01")) & unseen]
    alarms = watch(later, A_WEEK)
    settling_in = sum(alarm.raised_at < times_of(later).min() + A_WEEK for alarm in alarms)
    year = service_life([(watch, later)], WIND_FLEET_FAULTS, np.inf, -np.inf)
    return [Figure("Alarms in its first week", settling_in, most=0), *year[:2]]


def simulated_fleet(_data: Path, detect: Detector) -> list[Figure]:
    def machines(rows: int, count: int, start: float, seed: int, *faults: plant.Fault) -> History:
        history = plant.simulate(rows, count, 600.0, start, list(faults), stops=False, seed=seed)
        return replace(history, labels=None)

    later, wear = 1.7e9 + 8640 * 600, plant.Fault("bearing_wear", 0, range(500, 1000))
    watch = detect(machines(8640, 3, 1.7e9, 0), ())
    healthy, worn = machines(4320, 6, later, 1), machines(1000, 1, later, 1, wear)
    flags, worn_flags = (rows_in_alarm(h, watch(h, NEVER_ACCEPTED)) for h in (healthy, worn))
    return [
        Figure("Known machines in alarm, %", percent(flags[healthy.slots < 3]), most=1),
        Figure("Unseen machines in alarm, %", percent(flags[healthy.slots >= 3]), most=1),
        Figure("Bearing wear in alarm, %", percent(worn_flags[wear.rows]), 90),
    ]


def raw_samples(averages: History, each: int, seed: int = 0) -> History:
    """Samples that scatter about each row by a tenth of a standard deviation, and average to it."""
    count, step = len(averages), averages.step() or 1.0
    noise = np.random.default_rng(seed).normal(size=(count, each, len(averages.sensors)))
    noise = 0.1 * averages.readings.std(axis=0) * (noise - noise.mean(axis=1, keepdims=True))
    samples = averages[np.repeat(np.arange(count), each)]
    return replace(
        samples,
        times=times_of(samples) + np.tile(np.arange(each) * step / each, count),
        readings=(samples.readings + noise.reshape(count * each, -1)).astype(np.float32),
    )


def _generating(data: Path) -> tuple[History, list[str]]:
    """The copy lacks idle and curtailed rows before June 2017, so they are left out throughout."""
    rows = datasets.edp(data)
    wind, power, possible = rows.columns(
        ["Amb_WindSpeed_Avg", "Grd_Prod_Pwr_Avg", "Grd_Prod_PsblePwr_Avg"]
    ).T
    inputs = [n for n in rows.sensors if n.startswith(("Amb_", "Grd_Prod_Volt", "Grd_Prod_Freq"))]
    return rows[(wind >= 4) & (power > 50) & (power > 0.9 * possible)], inputs


def _timed(runs: list[Floats], step: float, name: str) -> History:
    times = np.concatenate([_date("2020-01-01") + step * np.arange(len(run)) for run in runs])
    assets = [f"{name}{number}" for number in range(len(runs))]
    return replace(datasets.as_history(runs), assets=assets, times=times)


def _date(text: str) -> float:
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


CASES: dict[str, Callable[[Path, Detector], list[Figure]]] = {
    "gas-turbine": gas_turbine,
    "wind-fleet": wind_fleet,
    "lost-power": lost_power,
    "new-unit": new_unit,
    "bearings": bearings,
    "tep": tennessee_eastman,
    "turbofan": partial(turbofan, "FD001", 90),
    "turbofan-regimes": partial(turbofan, "FD002", 70),
    "skab": skab,
    "fast-feed": fast_feed,
    "wild-tag": wild_tag,
    "sisters": sisters,
    "simulated-fleet": simulated_fleet,
}
