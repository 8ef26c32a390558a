import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

import support
import telemetry
from turbinewatch.model.file import load_model
from turbinewatch.outputs.backtest import run_backtest
from turbinewatch.outputs.history_file import write_history
from turbinewatch.simulation import plant

SIMULATED_FROM = 1_704_067_200.0

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def unavailable(what):
    """Skip, except in CI, where everything must be there."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("TURBINEWATCH_DATA", "/nonexistent")).resolve()
    if not folder.is_dir():
        unavailable("the public data sets: set TURBINEWATCH_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def program():
    def find(name):
        path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
        return path or unavailable(f"the program {name}")

    return find


@pytest.fixture
def broker(program, tmp_path):
    with support.mosquitto(program("mosquitto"), tmp_path) as url:
        yield url


@pytest.fixture(scope="session")
def model_file(tmp_path_factory):
    """A model of a simulated fleet, trained through the command line. Its report is beside it."""
    folder = tmp_path_factory.mktemp("trained")
    write_history(plant.simulate(6000, 3, 600.0, SIMULATED_FROM), folder / "history.parquet")
    support.turbinewatch("train", folder / "history.parquet", "-o", folder / "model.onnx")
    return folder / "model.onnx"


@pytest.fixture(scope="session")
def model(model_file):
    return load_model(model_file)


@pytest.fixture(scope="session")
def later():
    """Simulates more of that fleet, in the same season: later(rows, assets, faults, stops)."""

    def simulate(rows, assets=1, faults=(), stops=False, seed=1):
        start = SIMULATED_FROM + 20 * 86400
        return plant.simulate(rows, assets, 600.0, start, list(faults), stops, seed)

    return simulate


@pytest.fixture(scope="session")
def browser(program):
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    for flag in ("--headless", "--disable-background-networking", "--disable-component-update"):
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver"))) as chromium:
        yield chromium


@pytest.fixture(scope="session")
def sparkplug_peer():
    if not (telemetry.PEERS / "pysparkplug").is_dir():
        unavailable("pysparkplug, which `make test` installs")


@pytest.fixture(scope="session")
def alarms_of(model):
    """What a backtest says the daemon should log: (asset, raised at, cleared at) for each alarm."""

    def expected(history):
        alarms = run_backtest(model, history).alarms
        return sorted((alarm.asset, alarm.raised_at, alarm.cleared_at) for alarm in alarms)

    return expected


@pytest.fixture
def software_gpu(monkeypatch):
    folder = Path(os.environ.get("TURBINEWATCH_LAVAPIPE", "/nonexistent"))
    if not (drivers := list(folder.glob("share/vulkan/icd.d/lvp_icd*.json"))):
        unavailable("conda-forge's mesa-lavapipe: set TURBINEWATCH_LAVAPIPE to its prefix")
    monkeypatch.setenv("VK_ICD_FILENAMES", str(drivers[0]))
    monkeypatch.setenv("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", "1")
