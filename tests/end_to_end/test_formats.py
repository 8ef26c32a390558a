"""The same telemetry gives the same alarms in every format, through real Mosquitto."""

import json
import signal
import tomllib

import numpy as np
import pytest

import support
import telemetry
from histories import up_to_now
from support import eventually, turbinewatch
from turbinewatch.inputs.files.reader import read_history
from turbinewatch.inputs.instants import iso_instant
from turbinewatch.simulation.plant import Fault
from turbinewatch_training.benchmarks.speed.payloads import FORMATS

# Undated tags arrive here far faster than their step, so they rightly raise no alarm.
FORMS = [form for form in FORMATS if form != "One tag a topic"]


@pytest.fixture(scope="module")
def history(later):
    return later(160, 2, [Fault("bearing_wear", 1, range(20, 60))])


@pytest.fixture(params=FORMS)
def messages(request, history):
    if request.param == "Sparkplug B":
        request.getfixturevalue("sparkplug_peer")
        return telemetry.sparkplug_messages(history)
    return telemetry.messages(history, request.param)


def test_probe_finds_the_format_and_its_config_gives_the_backtests_alarms(
    messages, history, alarms_of, model_file, broker, tmp_path
):
    config = tmp_path / "probed.toml"
    # Retained, so that the probe need not be running when they are sent.
    telemetry.publish(broker, messages[:112] if len(messages) > 1000 else messages[:4], retain=True)
    probed = turbinewatch("probe", "--broker", broker, "--model", model_file, "--duration", "0.3s")
    config.write_text(probed.stdout)
    assert "sources" not in tomllib.loads(probed.stdout)

    with support.daemon(tmp_path, "--config", config) as daemon:
        telemetry.publish(broker, messages)
        daemon.wait_for_samples(len(history))
        expected = alarms_of(history)
        assert len(expected) == 1
        eventually(lambda: daemon.alarms() == expected)
        assert daemon.value("samples_scored_total") == len(history)
        assert [daemon.state(asset) for asset in history.assets] == ["behind", "alarm"]


def test_a_killed_recording_is_history_and_can_be_continued(history, broker, tmp_path):
    path, log = tmp_path / "history.csv", tmp_path / "record.log"
    command = [*support.COMMAND, "record", "--broker", broker, "--topic", "plant/{asset}/{sensor}"]
    for part, ending in (history[:200], signal.SIGKILL), (history[200:], signal.SIGTERM):
        log.write_text("")
        with support.running([*command, "-o", path], log) as recorder:
            eventually(lambda: "subscribed" in log.read_text())
            telemetry.publish(broker, telemetry.messages(part, telemetry.TAGS))
            last = iso_instant(part.times[-1])[:19]
            eventually(lambda last=last: path.read_text().count(last) == 2)
            recorder.send_signal(ending)
        if ending == signal.SIGKILL:
            path.write_bytes(path.read_bytes() + b"2024-01-21T16:40:00Z,gt1,3.")
    recorded = read_history([path])
    recorded, sent = recorded[recorded.time_order()], history[history.time_order()]
    assert (recorded.sensors, recorded.assets) == (sent.sensors, sent.assets)
    assert np.array_equal(recorded.times, sent.times)
    assert np.array_equal(recorded.readings, sent.readings)


def test_two_sources_with_their_own_names_and_one_of_them_lost(
    history, model_file, broker, program, tmp_path
):
    first, second = (up_to_now(history[history.slots == slot][:5]) for slot in (0, 1))
    renamed = [(t.replace("speed", "N1"), p) for t, p in telemetry.messages(second, telemetry.TAGS)]
    config, port = tmp_path / "config.toml", support.free_port()
    config.write_text(
        f'model = {json.dumps(str(model_file))}\nbroker = "{broker}"\n[[sources]]\n'
        f'[[sources]]\nbroker = "mqtt://127.0.0.1:{port}"\ntopic = "plant/{{asset}}/{{sensor}}"\n'
        'tags = { N1 = "speed" }\n'
    )
    with support.daemon(tmp_path, "--config", config, ready=False) as daemon:
        with support.mosquitto(program("mosquitto"), tmp_path, port) as other:
            eventually(lambda: daemon.value("mqtt_connected"))
            telemetry.publish(broker, telemetry.messages(first))
            telemetry.publish(other, renamed)
            daemon.wait_for_samples(10)
            assert (daemon.state("gt2"), daemon.series("sensor_fault")) == ("normal", [])
        eventually(lambda: daemon.state("gt2") == "no_data")
        assert (daemon.state("gt1"), daemon.value("mqtt_connected")) == ("normal", 0)
