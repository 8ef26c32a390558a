"""The WebGPU path on a software Vulkan driver. It tests the code, and says nothing of speed."""

from pathlib import Path

import numpy as np
import pytest

import support
import telemetry
from support import eventually, turbinewatch
from turbinewatch.simulation.plant import Fault

FIXTURES = Path(__file__).parents[1] / "fixtures"
pytestmark = pytest.mark.usefixtures("software_gpu")


@pytest.mark.parametrize("name", ["model-1.onnx", "model-2.onnx"])
def test_every_kind_of_node_runs_there_and_gives_the_cpus_alarms(name, tmp_path):
    scores = []
    for device in "cpu", "gpu":
        files = FIXTURES / name, FIXTURES / "model-1-rows.csv"
        turbinewatch("score", *files, "--device", device, "-o", tmp_path / "scores.csv")
        scores.append(np.genfromtxt(tmp_path / "scores.csv", delimiter=",", names=True))
    assert scores[0]["alarm"].any()
    assert np.array_equal(scores[0]["alarm"], scores[1]["alarm"])
    assert np.allclose(scores[0]["score"], scores[1]["score"], rtol=1e-2, equal_nan=True)


def test_the_daemon_shows_what_runs(later, alarms_of, model_file, broker, tmp_path):
    history = later(200, 1, [Fault("bearing_wear", 0, range(20, 60))])
    with support.daemon(
        tmp_path, "--model", model_file, "--broker", broker, "--device=gpu"
    ) as daemon:
        telemetry.publish(broker, telemetry.messages(history))
        eventually(lambda: daemon.alarms() == alarms_of(history))
        assert daemon.value("model_info", provider="WebGpuExecutionProvider") == 1
