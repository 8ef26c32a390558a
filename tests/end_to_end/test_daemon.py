import csv
import os
import resource
import signal
import socket
import subprocess
from dataclasses import replace

import pytest

import support
import telemetry
from histories import up_to_now
from support import eventually, turbinewatch
from turbinewatch.simulation.plant import Fault

AWKWARD = "=x\"<img src=x onerror=alert(1)>\\'; DROP TABLE alarms;--"


@pytest.fixture(scope="module")
def history(later):
    return later(300, 2, [Fault("bearing_wear", 1, range(20, 200))])


def test_bad_messages_are_counted_logged_once_and_touch_no_sample(
    history, alarms_of, model_file, broker, tmp_path
):
    junk = [("plant/gt1/telemetry", payload) for payload in (b"{", b"[1]", b"")]
    mixed = [m for message in telemetry.messages(history) for m in (message, *junk)]
    with support.daemon(tmp_path, "--model", model_file, "--broker", broker) as daemon:
        telemetry.publish(broker, [("plant/gt1/telemetry", b" " * 3_000_000), *mixed])
        eventually(lambda: daemon.value("messages_rejected_total") == 3 * len(history) + 1)
        daemon.wait_for_samples(len(history))
        eventually(lambda: daemon.alarms() == alarms_of(history))
        assert daemon.value("messages_rejected_total", reason="too_large") == 1
        assert daemon.log.count("not_json") == 1


def test_silence_and_a_restart_show_no_data_and_keep_the_alarm(
    history, alarms_of, model_file, broker, tmp_path
):
    config = tmp_path / "config.toml"
    config.write_text('no_data_after = "2s"\nassets = ["never"]\n')
    arguments = "--config", config, "--model", model_file, "--broker", broker
    with support.daemon(tmp_path, *arguments) as daemon:
        telemetry.publish(broker, telemetry.messages(history[:300]))
        daemon.wait_for_samples(300)
        eventually(lambda: daemon.state("gt2") == "no_data")
        assert daemon.series("anomaly_score", asset="gt2") == []
        assert daemon.value("alarm", asset="gt2") == 1
        second = turbinewatch("run", *arguments, "--state-dir", tmp_path / "state", check=False)
        assert "another daemon" in second.stderr
    assert daemon.process.returncode == 0

    with support.daemon(tmp_path, *arguments) as daemon:
        assert [daemon.state(name) for name in ("gt1", "gt2", "never")] == ["no_data"] * 3
        assert (daemon.value("alarm", asset="gt2"), daemon.value("alarms_total")) == (1, 1)
    telemetry.publish(broker, telemetry.messages(history[250:]))
    with support.daemon(tmp_path, *arguments) as daemon:
        daemon.wait_for_samples(300)
        eventually(lambda: daemon.alarms() == alarms_of(history))
        assert daemon.value("messages_rejected_total", reason="late_or_repeated") == 50


def test_it_alarms_on_a_full_disk_and_catches_up_afterwards(
    history, alarms_of, model_file, broker, tmp_path
):
    with support.daemon(tmp_path, "--model", model_file, "--broker", broker) as daemon:
        pid, unlimited = daemon.process.pid, resource.RLIM_INFINITY
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, unlimited))
        telemetry.publish(broker, telemetry.messages(history[:300]))
        daemon.wait_for_samples(300)
        eventually(lambda: daemon.value("alarm_log_writable") == 0)
        assert (daemon.value("alarm", asset="gt2"), daemon.alarms()) == (1, [])
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
        eventually(lambda: daemon.value("alarm_log_writable"))
        daemon.process.kill()
    with support.daemon(tmp_path, "--model", model_file, "--broker", broker) as daemon:
        telemetry.publish(broker, telemetry.messages(history[300:]))
        eventually(lambda: daemon.alarms() == alarms_of(history))


def test_a_stop_that_loses_an_alarm_says_so(history, model_file, broker, tmp_path):
    with support.daemon(tmp_path, "--model", model_file, "--broker", broker) as daemon:
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        telemetry.publish(broker, telemetry.messages(history[:300]))
        eventually(lambda: daemon.value("alarm"))
    assert daemon.process.returncode == 1


def test_a_reload_during_start_up_waits_for_its_turn(model_file, tmp_path):
    # Opening a pipe blocks, so the daemon is held in the middle of its start.
    os.mkfifo(config := tmp_path / "config.toml")
    command = [*support.COMMAND, "run", "--config", config, "--model", model_file]
    command += ["--state-dir", tmp_path / "state", "--listen", f"127.0.0.1:{support.free_port()}"]
    settings = f'broker = "127.0.0.1:{support.free_port()}"'
    with support.running(command, log := tmp_path / "daemon.log") as process:
        with config.open("w") as stream:
            process.send_signal(signal.SIGHUP)
            config.unlink()
            config.write_text(settings)
            stream.write(settings)
        eventually(lambda: "reloaded" in log.read_text() or process.poll())
    assert process.returncode == 0


def test_samples_that_the_broker_drops_are_counted_and_logged(later, model_file, program, tmp_path):
    messages = telemetry.messages(up_to_now(later(1300)))
    stock = "allow_anonymous true\nmax_queued_messages 1000"
    with support.mosquitto(program("mosquitto"), tmp_path, settings=stock) as broker:
        arguments = "--model", model_file, "--broker", broker
        with support.daemon(tmp_path, *arguments):
            pass
        telemetry.publish(broker, messages[:-1])
        with support.daemon(tmp_path, *arguments) as daemon:
            daemon.wait_for_samples(1000)
            assert (daemon.state("gt1"), daemon.value("overdue")) == ("behind", 1)
            telemetry.publish(broker, messages[-1:])
            eventually(lambda: daemon.value("gaps_total") == 1)
            lost = 1300 - daemon.value("samples_scored_total")
            assert daemon.value("gap_seconds_total") == lost * 600 > 0
            assert "gap in the samples of gt1" in daemon.log


def test_slow_http_clients_stall_nothing(history, model_file, broker, tmp_path):
    with support.daemon(tmp_path, "--model", model_file, "--broker", broker) as daemon:
        port = int(daemon.address.split(":")[1])
        idlers = [socket.create_connection(("127.0.0.1", port)) for _ in range(30)]
        for idler, request in zip(
            idlers, [b"GET /met", b"GET /metrics HTTP/1.0\r\n\r\n"] * 15, strict=True
        ):
            idler.sendall(request)
        telemetry.publish(broker, telemetry.messages(history))
        daemon.wait_for_samples(len(history))
        assert support.fetch(f"{daemon.url}/healthz") == "OK\n"
        for idler in idlers:
            idler.close()


def test_the_watchdog_is_fed_with_no_broker(model_file, tmp_path, monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0turbinewatch-{os.getpid()}")
        systemd.settimeout(60)
        monkeypatch.setenv("NOTIFY_SOCKET", f"@turbinewatch-{os.getpid()}")
        arguments = "--model", model_file, "--broker", f"127.0.0.1:{support.free_port()}"
        with support.daemon(tmp_path, *arguments, ready=False) as daemon:
            assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", *[b"WATCHDOG=1"] * 2]
            with pytest.raises(OSError, match="503"):
                support.fetch(f"{daemon.url}/readyz")
            assert "Connection refused" in support.fetch(daemon.url)


def test_the_status_page_and_awkward_names(history, model_file, broker, browser, program, tmp_path):
    name = f"{AWKWARD}\nnext"
    history = up_to_now(replace(history[:300], assets=["sound", name]))
    config = tmp_path / "config.toml"
    config.write_text('topic = "#"\nassets = ["silent"]\n')
    arguments = "--config", config, "--model", model_file, "--broker", broker

    def cells(table):
        script = f"return [...document.querySelectorAll('#{table} tr')].slice(1)"
        return browser.execute_script(
            f"{script}.map(r => [...r.cells].map(c => c.textContent.trim()))"
        )

    with support.daemon(tmp_path, *arguments) as daemon:
        telemetry.publish(broker, [("plant", b'{"rpm": 1}')])
        eventually(lambda: daemon.value("messages_rejected_total"))
        browser.get(daemon.url)
        assert "none could be scored" in browser.page_source
        assert "it has rpm; the model needs ambient_temp" in cells("rejected")[0][2]

        telemetry.publish(broker, telemetry.messages(history, "ThingsBoard"))
        eventually(lambda: daemon.value("samples_scored_total") == 300 and daemon.alarms())
        browser.get(daemon.url)
        states = [row[:2] for row in cells("fleet")]
        assert states == [[name, "alarm"], ["silent", "no data"], ["sound", "normal"]]
        browser.get(browser.execute_script("return document.querySelector('#fleet a').href"))
        assert {row[0] for row in cells("sensors")} == {"bearing_temp_2", "vibration_2"}
        assert cells("alarms")[0][2] == "still raised"
        count = "return document.querySelectorAll(arguments[0]).length"
        assert [browser.execute_script(count, tag) for tag in ("svg", "img", "script")] == [5, 0, 0]
        assert browser.execute_script("return performance.getEntriesByType('resource')") == []
        browser.get("about:blank")

        assert daemon.value("alarm", asset=name) == 1
        metrics = support.fetch(f"{daemon.url}/metrics").encode()
        subprocess.run([program("promtool"), "check", "metrics"], input=metrics, check=True)
        assert "\nnext" not in daemon.log

    state = "--state-dir", tmp_path / "state"
    assert len(turbinewatch("alarms", *state).stdout.splitlines()) == 2
    turbinewatch("alarms", *state, "-o", tmp_path / "alarms.csv")
    with (tmp_path / "alarms.csv").open(newline="") as stream:
        (alarm,) = csv.DictReader(stream)
    assert (alarm["asset"], alarm["cleared_at"]) == (f"'{name}", "")
