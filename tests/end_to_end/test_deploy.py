import shutil
import signal
import threading
from dataclasses import replace

import numpy as np
import pytest

import support
import telemetry
from histories import up_to_now
from support import eventually, turbinewatch
from turbinewatch.model.file import deploy_marker
from turbinewatch.simulation.plant import Fault
from turbinewatch_training.pipeline import train
from turbinewatch_training.preparation.prepare import prepare
from turbinewatch_training.recipe import Recipe


@pytest.fixture(scope="module")
def candidates(later, tmp_path_factory):
    """A model with fewer sensors in another order, and one with a sensor that is not sent."""
    folder, history = tmp_path_factory.mktemp("candidates"), later(3000, 2, seed=5)
    names = history.sensors[:2:-1]
    fewer = replace(history, sensors=names, readings=history.columns(names))
    recipe, versions = Recipe(nonlinear=False), {}
    for name, rows in ("fewer", fewer), ("other", replace(fewer, sensors=["absent", *names[1:]])):
        trained = train(prepare(rows, recipe), recipe)
        (folder / name).write_bytes(trained.content)
        versions[name] = trained.model.version
    return folder, versions


@pytest.fixture
def service(model_file, broker, tmp_path):
    shutil.copy(model_file, tmp_path / "live.onnx")
    address, config = f"127.0.0.1:{support.free_port()}", tmp_path / "config.toml"
    config.write_text(f'model = "live.onnx"\nbroker = "{broker}"\nlisten = "{address}"\n')
    with support.daemon(tmp_path, "--config", config, address=address) as daemon:
        yield daemon, config


def running(daemon):
    return [labels["version"] for labels, _ in daemon.series("model_info")]


def test_a_swap_drops_no_sample_keeps_the_alarm_and_can_be_undone(
    service, candidates, model, later, broker
):
    (daemon, config), (folder, versions) = service, candidates
    history = later(2000, 1, [Fault("bearing_wear", 0, range(20, 2000))])
    messages = telemetry.messages(history)
    telemetry.publish(broker, messages[:700])
    daemon.wait_for_samples(700)
    (before,) = eventually(daemon.alarms)

    deployed = threading.Event()

    def trickle():
        for message in messages[700:]:
            deployed.wait(0.01)
            yield message

    publisher = threading.Thread(target=telemetry.publish, args=(broker, trickle()))
    publisher.start()
    turbinewatch("deploy", folder / "fewer", "--config", config)
    deployed.set()
    assert (running(daemon), daemon.state("gt1")) == ([versions["fewer"]], "alarm")
    publisher.join()
    daemon.wait_for_samples(2000)

    turbinewatch("rollback", "--config", config)
    assert (running(daemon), daemon.value("alarm")) == ([model.version], 1)
    assert (daemon.alarms(), daemon.value("samples_scored_total")) == ([before], 2000)
    assert daemon.value("messages_rejected_total") == 0


def test_what_is_bad_is_refused_and_the_old_keeps_running(
    service, candidates, model, model_file, later, broker, tmp_path
):
    (daemon, config), (folder, _) = service, candidates

    def refusal(*arguments):
        done = turbinewatch(*arguments, "--config", config, check=False)
        assert done.returncode == 1
        assert (tmp_path / "live.onnx").read_bytes() == model_file.read_bytes()
        return done.stderr

    assert "no telemetry" in refusal("deploy", folder / "fewer")
    messages = telemetry.messages(up_to_now(later(20)))
    telemetry.publish(broker, messages[:10])
    daemon.wait_for_samples(10)
    assert "lacks absent" in refusal("deploy", folder / "other")
    assert "damaged" in refusal("deploy", config)
    assert "nothing to roll back" in refusal("rollback")

    good = config.read_text()
    config.write_text(f"{good}brokr = 1\n")
    daemon.process.send_signal(signal.SIGHUP)
    eventually(lambda: daemon.value("reload_successful") == 0)
    assert "did you mean 'broker'" in daemon.log
    config.write_text(f'{good}assets = ["new"]\n')
    daemon.process.send_signal(signal.SIGHUP)
    eventually(lambda: daemon.value("reload_successful") and daemon.state("new") == "no_data")

    (tmp_path / "live.onnx").write_bytes(np.random.default_rng(0).bytes(999))
    deploy_marker(tmp_path / "live.onnx").write_text("now")
    eventually(lambda: daemon.value("reload_successful") == 0)
    telemetry.publish(broker, messages[10:])
    daemon.wait_for_samples(20)
    assert (running(daemon), daemon.state("gt1")) == ([model.version], "normal")


@pytest.mark.parametrize(
    ("asset", "is_replaced"),
    [("gt1", True), ("odd[1]", True), ("typo", False), ("wt1", False), ("twin1", False)],
)
def test_a_deploy_for_one_asset_replaces_no_others_model(model_file, tmp_path, asset, is_replaced):
    files = {"gt1": "a", "odd[[]1]": "b", "wt*": "c", "twin1": "d", "twin2": "./d"}
    lines = [f'"{pattern}" = "{file}"' for pattern, file in files.items()]
    config = tmp_path / "config.toml"
    config.write_text("\n".join(['model = "fleet"', "[asset_models]", *lines]))
    flags = "--config", config, "--listen", f"127.0.0.1:{support.free_port()}", "--force"
    done = turbinewatch("deploy", model_file, "--asset", asset, *flags, check=False)
    written = [name for name in ("fleet", *"abcd") if (tmp_path / name).exists()]
    assert (done.returncode == 0, len(written)) == (is_replaced, is_replaced)
    assert is_replaced or "has no model file of its own" in done.stderr


def test_assets_get_their_own_models_and_can_be_retired(service, candidates, later, broker):
    (daemon, config), (folder, _) = service, candidates
    telemetry.publish(broker, telemetry.messages(later(5, 3)))
    daemon.wait_for_samples(15)
    extra = f'ignore_assets = ["*3"]\n[asset_models]\n"*2" = "{folder / "fewer"}"\n'
    config.write_text(config.read_text() + extra)
    daemon.process.send_signal(signal.SIGHUP)
    eventually(lambda: len(running(daemon)) == 2)
    limits = {labels["asset"]: value for labels, value in daemon.series("q_limit")}
    assert limits.keys() == {"gt1", "gt2"}
    assert limits["gt1"] != limits["gt2"]
