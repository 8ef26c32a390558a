"""Plays the states of assets, minute by minute, through the shipped rules in promtool."""

import json
import re
import subprocess
from collections import defaultdict

from deploy.shipped import DEPLOY

REASONS = {
    "normal": ["normal"],
    "no_data": ["never_heard", "silent", "source_lost", "died", "unusable"],
    "degraded": ["sensors_lost", "repeating"],
    "behind": ["old_samples"],
    "off": ["stopped", "standing_idle"],
    "settling": ["started"],
    "unfamiliar": ["unfamiliar_input"],
    "warning": ["deviation"],
}


def spell(minutes, reason, overdue=True):
    """One entry a minute. Whatever is judged and recent is never overdue."""
    return [
        (reason, overdue and reason not in ("normal", "unfamiliar_input", "deviation"))
    ] * minutes


def daemon(instance="a", **assets):
    """The series of one daemon that has these assets, as {series: values}."""
    minutes = max(map(len, assets.values()))
    series = defaultdict(lambda: ["stale"] * minutes)
    series[f'up{{job="turbinewatch", instance="{instance}"}}'] = [1] * minutes
    connected = series[f'turbinewatch_mqtt_connected{{instance="{instance}"}}'] = [1] * minutes
    for asset, timeline in assets.items():
        labels = f'instance="{instance}", asset="{asset}"'
        for minute, (reason, overdue) in enumerate(timeline):
            values = {f"alarm{{{labels}}}": 0, f"overdue{{{labels}}}": overdue}
            for state, reasons in REASONS.items():
                values[f'state{{{labels}, state="{state}"}}'] = reason in reasons
            if reason != "normal":
                values[f'state_reason{{{labels}, reason="{reason}"}}'] = 1
            if reason == "unfamiliar_input":
                values[f'unfamiliar_input{{{labels}, sensor="wind"}}'] = 1
            for name, value in values.items():
                series[f"turbinewatch_{name}"][minute] = int(value)
            connected[minute] *= reason != "source_lost"
    return dict(series)


def labels_from(promtool, folder, series, expression, minute):
    """The labels of each row that an expression gives, with the rules running."""
    check = {"expr": expression, "eval_time": f"{minute}m"}
    got = _unexpected(promtool, folder, series, {"promql_expr_test": [check]})
    return [dict(re.findall(r'(\w+)="(.*?)"', row)) for row in re.findall(r"{(.*?)}", got)]


def descriptions(promtool, folder, series, name, minute):
    check = {"alertname": name, "eval_time": f"{minute}m"}
    got = _unexpected(promtool, folder, series, {"alert_rule_test": [check]})
    return re.findall(r'description="(.*?)"', got)


def _unexpected(promtool, folder, series, checks):
    """promtool has no query of its own, but shows what it got when it was to expect nothing."""
    inputs = [{"series": name, "values": " ".join(map(str, v))} for name, v in series.items()]
    cases = {
        "rule_files": [str(DEPLOY / "prometheus/alerts.yml")],
        "evaluation_interval": "1m",
        "tests": [{"interval": "1m", "input_series": inputs} | checks],
    }
    (file := folder / "cases.yml").write_text(json.dumps(cases))
    done = subprocess.run([promtool, "test", "rules", file], capture_output=True, text=True)
    _, found, got = (done.stdout + done.stderr).partition("got:")
    assert bool(found) == bool(done.returncode), done.stdout + done.stderr
    return got
