"""The main job on a real turbine's data, through real Mosquitto and Prometheus."""

import csv
import re
import subprocess
from pathlib import Path

import pytest

import support
from support import eventually, turbinewatch
from turbinewatch.inputs.instants import iso_instant
from turbinewatch.outputs.history_file import write_history
from turbinewatch_training.benchmarks import datasets
from turbinewatch_training.benchmarks.detection import cases
from turbinewatch_training.benchmarks.detection.faults import DAY, Fault, Spell, spoilt


def alarms_in(path):
    with path.open() as stream:
        keys = "sensor", "since", "raised_at", "cleared_at", "severity", "status", "id"
        return [tuple(row[key] for key in keys) for row in csv.DictReader(stream)]


@pytest.fixture(scope="module")
def turbine(data, tmp_path_factory):
    """A model of 2011 and 2012 with all columns and no options, and 2013 at six samples an hour."""
    folder, rows = tmp_path_factory.mktemp("turbine"), datasets.gas_turbine(data)
    write_history(rows[cases.TWO_YEARS], folder / "history.parquet")
    turbinewatch("train", folder / "history.parquet", "-o", folder / "model.onnx")
    return folder / "model.onnx", cases.raw_samples(rows[cases.THIRD_YEAR], 6)


def test_two_faults_on_a_fast_feed_add_two_alarms_live_as_in_the_backtest(
    turbine, program, broker, tmp_path
):
    model, untouched = turbine
    start = untouched.times[0] + 100 * DAY
    faults = [
        Spell("machine", start, start + 7 * DAY, Fault(("TEY",), gain=-0.04)),
        Spell("machine", start + 2 * DAY, start + 7 * DAY, Fault(("TAT",), offset=4)),
    ]
    faulty = spoilt(untouched, faults)
    for name, rows in ("untouched", untouched), ("faulty", faulty):
        write_history(rows, path := tmp_path / f"{name}.parquet")
        turbinewatch("score", model, path, "--alarms", tmp_path / f"{name}.csv")
    before, after = (alarms_in(tmp_path / f"{name}.csv") for name in ("untouched", "faulty"))
    added = [alarm for alarm in after if alarm[:3] not in [old[:3] for old in before]]
    assert (len(after), [alarm[0] for alarm in added]) == (len(before) + 2, ["TEY", "TAT"])
    for (_, _, raised, cleared, *_), fault in zip(added, faults, strict=True):
        assert iso_instant(fault.start) < raised < iso_instant(fault.start + 2 * DAY)
        assert iso_instant(fault.end) < cleared < iso_instant(fault.end + 6 * DAY)

    during = faulty.times < start + 6.9 * DAY
    with support.daemon(tmp_path, "--model", model, "--broker", broker) as daemon:
        job = {"job_name": "turbinewatch", "static_configs": [{"targets": [daemon.address]}]}
        config = {"global": {"scrape_interval": "1s"}, "scrape_configs": [job]}
        with support.prometheus(program("prometheus"), tmp_path, config) as prometheus:

            def stream(rows, total):
                write_history(rows, tmp_path / "live.parquet")
                turbinewatch("replay", tmp_path / "live.parquet", "--broker", broker, "--speed", 0)
                eventually(
                    lambda: prometheus.query(f"turbinewatch_samples_scored_total == {total}")
                )

            stream(faulty[during], during.sum())
            standing = prometheus.query("turbinewatch_open_alarm")
            assert sorted(labels["sensor"] for labels, _ in standing) == ["TAT", "TEY"]
            assert prometheus.query("turbinewatch_alarm")[0][1] == 1
            gaps = prometheus.query("turbinewatch_sensor_value - turbinewatch_sensor_expected")
            assert {labels["sensor"]: gap > 0 for labels, gap in gaps} == {
                "TEY": False,
                "TAT": True,
            }
            metrics = support.fetch(f"{daemon.url}/metrics")
            stream(faulty[~during], len(faulty))
            assert prometheus.query("turbinewatch_alarms_total")[0][1] == len(after)
        memory = Path(f"/proc/{daemon.process.pid}/status").read_text()

    subprocess.run([program("promtool"), "check", "metrics"], input=metrics, text=True, check=True)
    assert int(re.search(r"VmHWM:\s*(\d+) kB", memory)[1]) * 1024 < 150e6
    assert daemon.process.returncode == 0
    turbinewatch("alarms", "--state-dir", tmp_path / "state", "-o", tmp_path / "live.csv")
    assert alarms_in(tmp_path / "live.csv") == after
