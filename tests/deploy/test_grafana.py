import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from deploy.bad_day import SILENT, WORN
from deploy.shipped import ALERTS, DASHBOARDS, DEPLOY, GRAFANA_RULES, PANELS, ROOT, load
from deploy.stack import series_between, values_at
from turbinewatch.engine.states import State
from turbinewatch.outputs.metrics import HELP, PREFIX

SCHEMA = Path(__file__).with_name("grafana_schema")
VARIABLES = {"${asset:raw}": WORN, "$__rate_interval": "1m", "$__range": "3h"}
OUTAGE = "TurbinewatchPrometheusDown"
MIRRORED = [rule for rule in GRAFANA_RULES if rule["title"] != OUTAGE]
# The live run does not bring these about. Their queries meet their faults in promtool.
NOT_IN_THE_DAY = [f"Turbinewatch{name}" for name in ("LongStop", "Unfamiliar", "QosZero")]


def filled_in(expression):
    return re.sub("|".join(map(re.escape, VARIABLES)), lambda name: VARIABLES[name[0]], expression)


def queries_of(rule):
    return {step["refId"]: step["model"]["expr"] for step in rule["data"][:-1]}


def panel_named(title):
    return next(panel for panel in PANELS if panel["title"] == title)


def test_committed_files_are_what_the_generator_writes(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts/grafana/generate.py", tmp_path], check=True)

    def contents(folder):
        paths = [*folder.glob("dashboards/*"), *folder.glob("provisioning/alerting/*")]
        return {path.name: path.read_text("utf-8") for path in paths}

    assert contents(DEPLOY / "grafana") == contents(tmp_path)


def test_dashboards_fit_grafanas_schema_and_mistakes_do_not(program, tmp_path):
    compiler = program(str(SCHEMA / "node_modules/.bin/tsc"))
    (tmp_path / "node_modules").symlink_to(SCHEMA / "node_modules")
    shutil.copy(SCHEMA / "dashboard.ts", tmp_path)
    texts = {dashboard["uid"]: json.dumps(dashboard) for dashboard in DASHBOARDS}
    mistakes = {
        "bad-key": texts["turbinewatch-asset"].replace('"mergeValues"', '"mergeValue"'),
        "bad-value": texts["turbinewatch-asset"].replace('"type": "log"', '"type": "ln"'),
    }
    for name, text in (texts | mistakes).items():
        source = f'import type {{ Dashboard }} from "./dashboard";\nconst it: Dashboard = {text};'
        (tmp_path / f"{name}.ts").write_text(source)
    flags = ["--strict", "--noEmit", "--skipLibCheck", "--module", "preserve", "--lib", "es2020"]
    files = [path.name for path in tmp_path.glob("*.ts")]
    done = subprocess.run([compiler, *flags, *files], cwd=tmp_path, capture_output=True, text=True)
    refused = set(re.findall(r"^([\w-]+)\.ts\(", done.stdout, re.MULTILINE))
    assert refused == set(mistakes), done.stdout + done.stderr


def test_everything_reads_the_provisioned_data_source():
    (source,) = load("grafana/provisioning/datasources/turbinewatch.yml")["datasources"]
    used = {panel["datasource"]["uid"] for panel in PANELS}
    used |= {step["datasourceUid"] for rule in GRAFANA_RULES for step in rule["data"][:-1]}
    assert used == {source["uid"]}
    scrape_interval = load("prometheus/prometheus.yml")["global"]["scrape_interval"]
    assert source["jsonData"]["timeInterval"] == scrape_interval


def test_queries_name_only_metrics_that_the_daemon_has():
    named = set(re.findall(rf"{PREFIX}(\w+)", json.dumps([ALERTS, GRAFANA_RULES, DASHBOARDS])))
    assert "alarm" in named
    assert named <= set(HELP)


def test_grafana_has_prometheus_rules_in_a_form_it_can_load():
    assert {rule["title"] for rule in MIRRORED} == set(ALERTS) - {"TurbinewatchHeartbeat"}
    for rule in MIRRORED:
        original = ALERTS[rule["title"]]
        assert queries_of(rule)["alert"] == original["expr"]
        assert (rule["for"], rule["labels"]) == (original.get("for", "0s"), original["labels"])
        assert re.fullmatch(r"[\w-]{1,40}", rule["uid"])
        # Grafana's templates run no queries, and its $value is not a number.
        assert not re.search(r"\| query|\$value\b", json.dumps(rule["annotations"]))


def test_an_outage_of_prometheus_resolves_nothing_and_one_rule_reports_it():
    on_error = {rule["title"]: rule["execErrState"] for rule in GRAFANA_RULES}
    assert on_error.pop(OUTAGE) == "Alerting"
    assert set(on_error.values()) == {"KeepLast"}
    assert f"### {OUTAGE}\n" in (ROOT / "docs/grafana.md").read_text("utf-8")


@pytest.mark.parametrize("panel", PANELS, ids=lambda panel: panel["title"])
def test_every_query_of_a_panel_returns_data(day, panel):
    start, end = day.times["start"], day.times["faults"]
    for target in panel["targets"]:
        expression = filled_in(target["expr"])
        if target["instant"]:
            rows = [labels for labels, _ in values_at(day.prometheus, expression, end)]
        else:
            rows = series_between(day.prometheus, expression, start, end)
        assert rows, expression
        for label in re.findall(r"{{(\w+)}}", target["legendFormat"]):
            assert all(label in row for row in rows), expression


def test_asset_variable_lists_the_assets(day):
    (variable,) = [v for dashboard in DASHBOARDS for v in dashboard["templating"]["list"]]
    metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variable["query"]).groups()
    rows = series_between(day.prometheus, metric, day.times["start"], day.times["faults"])
    assert {WORN, "healthy"} <= {row[label] for row in rows}


def test_fleet_is_never_green_while_blind(day):
    timeline = panel_named("States")
    (mapping,) = timeline["fieldConfig"]["defaults"]["mappings"]
    texts = {float(code): shown["text"] for code, shown in mapping["options"].items()}
    assert {state.label.replace("_", " ") for state in State} <= set(texts.values())

    def shown(panel, mark):
        return values_at(day.prometheus, panel_named(panel)["targets"][0]["expr"], day.times[mark])

    def states(mark):
        return {labels["asset"]: texts[code] for labels, code in shown("States", mark)}

    expected = {WORN: "alarm", "healthy": "normal", "degraded": "degraded", "silent0": "no data"}
    assert states("faults").items() >= expected.items()
    assert set(states("broker outage").values()) == {"no data"}
    assert set(states("daemon outage").values()) == {"not reported"}
    for mark in "broker outage", "daemon outage":
        assert shown("Assets not watched", mark) == [({}, len(states("faults")))]
        assert shown("Alarms raised", mark) == [({}, 1)]


def test_fleet_shows_old_samples_as_unwatched_and_gives_each_reason(day):
    def rows(panel, number):
        query = panel_named(panel)["targets"][number]["expr"]
        return values_at(day.prometheus, query, day.times["faults"])

    reasons = {row["asset"]: row["reason"] for row, _ in rows("Assets, worst first", 3)}
    blind = {"late": "old_samples", "degraded": "sensors_lost"}
    assert reasons.items() >= (blind | {WORN: "deviation"}).items()
    assert reasons.keys() >= set(SILENT)
    assert "healthy" not in reasons
    assert rows("Assets not watched", 0) == [({}, len(blind) + len(SILENT))]


@pytest.mark.parametrize("rule", GRAFANA_RULES, ids=lambda rule: rule["title"])
def test_every_query_of_an_alert_rule_returns_data_if_its_fault_is_there(day, rule):
    # From before Prometheus had a target.
    start, end = day.times["start"] - 60, day.times["daemon outage"]
    found = {
        name: series_between(day.prometheus, expression, start, end)
        for name, expression in queries_of(rule).items()
    }
    if rule["title"] in [OUTAGE, *NOT_IN_THE_DAY]:
        assert found["alert"] == []
    else:
        assert all(found.values()), found


def test_detail_query_has_one_row_for_each_alarm_with_or_without_sensors(day):
    queries = queries_of(next(r for r in GRAFANA_RULES if r["title"] == "TurbinewatchAlarm"))
    for mark, named in ("faults", {WORN}), ("daemon outage", set()):
        alerts, details = (
            [labels for labels, _ in values_at(day.prometheus, queries[name], day.times[mark])]
            for name in ("alert", "detail")
        )
        assert sorted(row["asset"] for row in details) == sorted(row["asset"] for row in alerts)
        assert WORN in {row["asset"] for row in alerts}
        assert {row["asset"] for row in details if "sensor" in row} == named
