"""The plain install, from a wheel, outside the checkout."""

import subprocess
import sys
from pathlib import Path

import support
import telemetry
from turbinewatch.outputs.history_file import write_history
from turbinewatch.simulation.plant import Fault

ROOT = Path(__file__).parents[2]


def test_the_wheel_does_the_main_job_without_tensorflow(
    later, alarms_of, model_file, broker, tmp_path, monkeypatch
):
    uv, python = [sys.executable, "-m", "uv", "--quiet"], tmp_path / "env/bin/python"
    subprocess.run([*uv, "build", "--wheel", ROOT, "-o", tmp_path], check=True)
    subprocess.run([*uv, "venv", "--python", sys.executable, tmp_path / "env"], check=True)
    pins = "--constraint", ROOT / "constraints.txt"
    subprocess.run(
        [*uv, "pip", "install", "-p", python, *pins, *tmp_path.glob("*.whl")], check=True
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(home := tmp_path / "home"))
    home.mkdir()
    monkeypatch.setattr(support, "COMMAND", [python.with_name("turbinewatch")])

    history = later(200, 1, [Fault("bearing_wear", 0, range(20, 60))])
    write_history(history, Path("rows.csv"))
    assert not list(tmp_path.glob("env/lib/*/site-packages/tensorflow*"))
    assert "turbinewatch[train]" in support.turbinewatch("train", "rows.csv", check=False).stderr
    assert "\n1 alarm\n" in support.turbinewatch("score", model_file, "rows.csv").stdout
    support.turbinewatch("install", "--root", "root", "--model", model_file)
    assert Path("root/etc/turbinewatch/deploy/prometheus/alerts.yml").exists()
    with support.daemon(tmp_path, "--model", model_file, "--broker", broker) as daemon:
        telemetry.publish(broker, telemetry.messages(history))
        support.eventually(lambda: daemon.alarms() == alarms_of(history))
        assert "gt1" in support.fetch(daemon.url)
    # ONNX Runtime's telemetry would leave an identifier here.
    assert list(home.iterdir()) == []
