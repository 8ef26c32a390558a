import csv
import socket
from dataclasses import replace

import numpy as np
import pytest

import support
from support import turbinewatch
from turbinewatch.outputs.history_file import write_history
from turbinewatch.simulation.plant import Fault


def test_scores_come_in_the_files_own_order_with_a_summary(later, model_file, tmp_path):
    history = later(200, 2, [Fault("sensor_drift", 1, range(50, 200))])
    order = np.random.default_rng(0).permutation(400)
    outputs = []
    for rows in history, history[order]:
        write_history(rows, tmp_path / "rows.csv")
        done = turbinewatch("score", model_file, tmp_path / "rows.csv", "-o", tmp_path / "out.csv")
        with (tmp_path / "out.csv").open() as stream:
            outputs.append(list(csv.DictReader(stream)))
    plain, shuffled = outputs
    keys = "timestamp", "asset", "state", "alarm", "top_sensor"
    assert [[r[k] for k in keys] for r in shuffled] == [[plain[i][k] for k in keys] for i in order]
    assert {"score", "t2", "t2_limit", "q", "q_limit"} < plain[0].keys()
    assert [plain[-1][key] for key in keys[1:]] == ["gt2", "alarm", "1", "lube_oil_pressure"]
    assert all(word in done.stdout.splitlines()[-1] for word in ("gt2", "still raised", "lube_oil"))


def test_alarms_and_expected_values_as_files(later, model_file, tmp_path):
    history = later(1300, 1, [Fault("sensor_drift", 0, range(50, 1300))])
    history.readings[1200:, 0] += 40
    history = replace(history, assets=["=gt1"])
    write_history(history, tmp_path / "rows.parquet")
    files = {name: tmp_path / f"{name}.csv" for name in ("alarms", "expected", "output")}
    flags = [f"--{name}={path}" for name, path in files.items()]
    done = turbinewatch("score", model_file, tmp_path / "rows.parquet", "--accept-after=3d", *flags)
    alarms, expected, scores = (
        list(csv.DictReader(p.read_text().splitlines())) for p in files.values()
    )
    assert list(alarms[0]) == [
        *("asset", "since", "raised_at", "cleared_at", "explanation", "model_version"),
        *("id", "sensor", "severity", "status"),
    ]
    keys = "asset", "id", "sensor", "status"
    assert [alarms[0][key] for key in keys] == ["'=gt1", "1", "lube_oil_pressure", "accepted"]
    raised = [row["timestamp"] for row in scores if row["alarm"] == "1"]
    assert raised[0] == alarms[0]["raised_at"]
    assert alarms[0]["cleared_at"] not in raised
    assert len(expected) == len(history)
    assert list(expected[0])[:58] == ["timestamp", "asset", *history.sensors]
    power = history.readings[10, history.sensors.index("power")]
    assert abs(float(expected[10]["power"]) - power) < float(expected[10]["power_band"])
    assert (scores[-1]["unfamiliar_input"], scores[9]["unfamiliar_input"]) == ("ambient_temp", "")
    assert "outside what the history covered: ambient_temp" in done.stdout


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train empty.csv", "empty"),
        ("train short.csv", "too few rows"),
        ("train short.csv -o nowhere/m.onnx", "no folder"),
        ("score MODEL short.csv", "sensor ambient_temp"),
        ("score MODEL short.csv -o short.csv", "cannot write"),
        ("score MODEL short.csv --alarms short.csv", "cannot write"),
        ("score MODEL short.csv --accept-after soon", "not a duration"),
        ("score short.csv short.csv", "damaged"),
        ("score MODEL short.csv --device gpu", "no GPU"),
        ("run --config typo.toml", "unknown key 'brokr'"),
        ("run --model MODEL --state-dir . --listen 127.0.0.1:TAKEN", "already in use"),
        ("run --state-dir .", "no model"),
        ("replay short.csv --broker 127.0.0.1:FREE", "Connection refused"),
        ("probe --broker 127.0.0.1:FREE", "Connection refused"),
        ("record --broker 127.0.0.1:FREE -o short.csv", "not a recording"),
        ("deploy MODEL --model m.onnx --listen 127.0.0.1:FREE", "no turbinewatch daemon"),
        ("alarms --state-dir nowhere", "No such file"),
    ],
)
def test_a_mistake_gets_one_line_and_loses_nothing(
    command, cause, model_file, tmp_path, monkeypatch
):
    files = {"empty.csv": "", "short.csv": "a,b\n1,2\n2,1\n", "typo.toml": "brokr = 1"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    # So that a real GPU is not found either.
    monkeypatch.setenv("VK_ICD_FILENAMES", "/nonexistent")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = command.replace("TAKEN", str(taken.getsockname()[1]))
        words = command.replace("FREE", str(support.free_port())).split()
        done = turbinewatch(*(model_file if w == "MODEL" else w for w in words), check=False)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1), done.stderr
    assert cause in done.stderr
    assert {name: (tmp_path / name).read_text() for name in files} == files
