import os
import re
import shlex
import sqlite3
import subprocess
from contextlib import closing

import support
from deploy.shipped import DEPLOY, load

FOLDER = DEPLOY / "compose"
SERVICES = load("compose/compose.yml")["services"]


def test_compose_accepts_the_file_only_with_a_password(program):
    def check(password):
        command = [program("docker-compose"), "--file", FOLDER / "compose.yml", "config", "--quiet"]
        environment = os.environ | {"GRAFANA_PASSWORD": password}
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    accepted, refused = check("chosen"), check("")
    assert accepted.returncode == 0, accepted.stderr
    assert refused.returncode != 0
    assert "choose a password" in refused.stderr


def test_ports_are_published_on_loopback_only():
    ports = [port for service in SERVICES.values() for port in service.get("ports", ())]
    assert {port.split(":")[0] for port in ports} == {"127.0.0.1"}


def test_mounted_files_exist_and_grafana_finds_its_dashboards():
    volumes = [volume for service in SERVICES.values() for volume in service.get("volumes", ())]
    mounts = {v.split(":")[1]: FOLDER / v.split(":")[0] for v in volumes if v.startswith(".")}
    assert all(source.exists() for source in mounts.values())
    assert SERVICES["daemon"]["command"].split("--config ")[1] in mounts
    (provider,) = load("grafana/provisioning/dashboards/turbinewatch.yml")["providers"]
    home = SERVICES["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]
    folder, _, name = home.rpartition("/")
    assert folder == provider["options"]["path"]
    assert (mounts[folder] / name).is_file()


def test_its_commands_show_a_quiet_fleet_and_then_the_simulated_faults(program, tmp_path):
    port, address = support.free_port(), f"127.0.0.1:{support.free_port()}"
    outside_docker = {
        "/model/": f"{tmp_path}/",
        "/state": f"{tmp_path}/state",
        "/etc/turbinewatch.toml": str(FOLDER / "turbinewatch.toml"),
        "127.0.0.1:1883": f"127.0.0.1:{port}",
        "0.0.0.0:9740": address,
        "--speed 720": "--speed 0",
    }

    def arguments(service):
        command = SERVICES[service]["command"]
        command = re.sub("|".join(outside_docker), lambda part: outside_docker[part[0]], command)
        assert not re.search(r"\b(1883|9740)\b", command.replace(str(tmp_path), ""))
        return shlex.split(command)

    support.turbinewatch(*arguments("history"))
    support.turbinewatch(*arguments("train"))
    log = tmp_path / "daemon.log"
    with (
        support.mosquitto(program("mosquitto"), tmp_path, port),
        support.running([*support.COMMAND, *arguments("daemon")], log) as process,
    ):
        daemon = support.Daemon(process, address, log)
        support.eventually(lambda: support.fetch(f"{daemon.url}/readyz"))
        published = support.turbinewatch(*arguments("simulator")).stdout
        rows = int(re.search(r"([\d,]+) rows", published)[1].replace(",", ""))
        support.eventually(lambda: daemon.value("samples_scored_total") == rows)

    with closing(sqlite3.connect(tmp_path / "state/alarms.sqlite")) as stored:
        query = "SELECT asset || ': ' || explanation FROM alarms ORDER BY raised_at"
        alarms = [text for (text,) in stored.execute(query)]
    faults = [
        "gt1: (bearing|vibration)",
        "gt2: exhaust_temp",
        "gt3: the whole",
        "gt1: lube_oil_pressure",
    ]
    assert re.match(".*".join(faults), " ".join(alarms)), daemon.log
    # The weather follows today's date, so one false alarm in the 45 asset-days is let pass.
    assert len(alarms) <= len(faults) + 1, daemon.log
