import json
import re
import subprocess
from pathlib import Path

import pytest

from deploy.bad_day import DEAD_SENSOR, SILENT, WORN
from deploy.shipped import ALERTS, DEPLOY, ROOT
from deploy.stack import alertmanager, series_between, values_at, webhook

CASES = sorted(Path(__file__).with_name("alert_cases").iterdir())
TIMELINES = Path(__file__).with_name("test_unwatched.py")


def output_of(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_promtool_accepts_the_config_and_its_rules(program):
    report = output_of(program("promtool"), "check", "config", DEPLOY / "prometheus/prometheus.yml")
    assert f"{len(ALERTS)} rules found" in report


@pytest.mark.parametrize("cases", CASES, ids=lambda path: path.stem)
def test_rules_fire_when_they_should_and_only_then(program, cases):
    assert "SUCCESS" in output_of(program("promtool"), "test", "rules", cases)


@pytest.mark.parametrize("name", ALERTS)
def test_alert_has_cases_a_runbook_entry_and_a_route(program, name):
    severity = ALERTS[name]["labels"]["severity"]
    short = name.removeprefix("Turbinewatch")
    in_timelines = re.search(rf'"(Turbinewatch)?{short}"', TIMELINES.read_text("utf-8"))
    assert in_timelines or any(name in cases.read_text("utf-8") for cases in CASES)

    page, anchor = ALERTS[name]["annotations"]["runbook"].split("#")
    runbook = (ROOT / page).read_text("utf-8")
    assert anchor == name.lower()
    assert f"### {name}\n" in runbook
    assert re.search(rf"^\| \[{name}\]\(#{anchor}\) \| {severity} \|", runbook, re.MULTILINE)

    config = f"--config.file={DEPLOY / 'alertmanager/alertmanager.yml'}"
    labels = f"alertname={name}", f"severity={severity}"
    receiver = output_of(program("amtool"), "config", "routes", "test", config, *labels).strip()
    assert receiver == {"critical": "page", "warning": "ticket", "none": "heartbeat"}[severity]


def test_published_fault_reaches_the_webhook_with_its_sensors(day):
    message = next(m for m in day.told("Alarm") if m["groupLabels"]["asset"] == WORN)
    (alert,) = message["alerts"]
    assert message["receiver"] == "page"
    assert alert["annotations"]["summary"] == f"Alarm on {WORN}"
    words = alert["annotations"]["description"]
    assert re.match(r"(bearing|vibration)\w* reads [\d.]+, expected [\d.]+", words)


def test_alarm_that_has_already_cleared_pages_and_a_healthy_asset_does_not(day):
    raised = values_at(
        day.prometheus, 'max(turbinewatch_alarm{asset="brief"})', day.times["faults"]
    )
    assert raised == [({}, 0)]
    assert day.assets("Alarm") == {WORN, "brief"}


def test_losing_broker_and_daemon_does_not_resolve_an_alarm(day):
    messages = [m for m in day.told("Alarm") if m["groupLabels"]["asset"] == WORN]
    assert {message["status"] for message in messages} == {"firing"}
    alert = 'ALERTS{alertname="TurbinewatchAlarm"}'
    firing = values_at(day.prometheus, alert, day.times["daemon outage"])
    assert [labels["asset"] for labels, _ in firing] == [WORN]


def test_broker_outage_pages_for_the_broker_and_for_no_asset(day):
    assert day.told("BrokerLost", "faults", "broker outage")[0]["receiver"] == "page"
    assert day.assets("NoData") == set(SILENT)


def test_silent_assets_share_one_message(day):
    assert len(day.told("NoData")[0]["alerts"]) == len(SILENT)


def test_old_samples_page_and_each_blind_asset_says_why(day):
    assert day.assets("Behind") == {"late"}
    assert day.told("Unwatched") == []
    for name, reason in ("NoData", "(silent|source_lost)"), ("Degraded", "sensors_lost"):
        assert re.search(f"Reason: {reason}.$", day.firing(name)[0]["annotations"]["description"])


def test_flipping_hides_the_states_that_one_asset_flips_between(program, tmp_path):
    states = ["NoData", "Degraded", "Behind", "LongStop", "SensorFault"]
    alerts = [(name, asset) for name in [*states, "Alarm"] for asset in ("gt1", "gt2")]
    with (
        webhook() as (receiver, _),
        alertmanager(program("prometheus-alertmanager"), tmp_path, receiver) as address,
    ):
        amtool = program("amtool"), f"--alertmanager.url=http://{address}", "alert"
        for name, asset in [("Unwatched", "gt1"), *alerts]:
            output_of(*amtool, "add", f"alertname=Turbinewatch{name}", f"asset={asset}")
        shown = json.loads(output_of(*amtool, "query", "--output=json"))
    labels = [alert["labels"] for alert in shown]
    assert {(row["alertname"].removeprefix("Turbinewatch"), row["asset"]) for row in labels} == {
        *[("Unwatched", "gt1"), ("Alarm", "gt1")],
        *[(name, "gt2") for name in ("NoData", "Degraded", "Behind", "LongStop", "Alarm")],
    }


def test_degraded_asset_hides_its_own_sensor_faults_only(day):
    faults = 'turbinewatch_sensor_fault{asset="degraded"}'
    assert series_between(day.prometheus, faults, day.times["start"], day.times["faults"])
    assert day.assets("Degraded") == {"degraded"}
    told = day.firing("SensorFault", until="faults")
    assert {(a["labels"]["asset"], a["labels"]["sensor"]) for a in told} == {(WORN, DEAD_SENSOR)}
    assert told[0]["annotations"]["description"].endswith("Reason: missing.")
