"""Prometheus's alert rules in the shape of Grafana's provisioning file."""

import re
from dataclasses import dataclass

from panels import DATA_SOURCE, Json

# It watches the path through Alertmanager, which Grafana's rules do not take.
LEFT_OUT = "TurbinewatchHeartbeat"
# The one rule that reports an outage of Prometheus. All others keep their state through it.
OUTAGE = {
    "alert": "TurbinewatchPrometheusDown",
    "expr": "absent(vector(1))",
    "for": "2m",
    "labels": {"severity": "critical"},
    "annotations": {
        "summary": "Grafana cannot query Prometheus",
        "description": "No alert is raised or resolved until it can.",
        "runbook": "docs/grafana.md#turbinewatchprometheusdown",
    },
}
# A description that ends by naming one label of its asset's top series.
_NAMES_A_LABEL = re.compile(
    r'(?P<text>[^{]+)\n\{\{- range printf "topk\(1, (?P<ranked>.+)\)" \$labels\.asset \| query }}'
    r"(?P<lead>[^{]+)\{\{ \.Labels\.(?P<label>\w+) }}\.\{\{ end }}"
)


@dataclass(frozen=True)
class Detail:
    """Grafana's templates cannot run queries. A second query fetches what they would have."""

    alert_labels: str
    ranked: str
    description: str


DETAILS = {
    "TurbinewatchAlarm": Detail(
        "asset",
        "max by (asset, sensor) (turbinewatch_sensor_contribution_ratio"
        " and on (instance, asset) turbinewatch_alarm == 1"
        ' or turbinewatch_open_alarm{sensor!=""})',
        "{{ with $values.detail.Labels.sensor }}Top sensor: {{ . }}. {{ end }}"
        "`turbinewatch alarms` names the alarm's sensors.",
    ),
    "TurbinewatchSensorFault": Detail(
        "asset, sensor",
        "max by (asset, sensor, reason) (turbinewatch_sensor_fault)",
        "The model is working without this sensor."
        "{{ with $values.detail.Labels.reason }} Reason: {{ . }}.{{ end }}",
    ),
}


def grafana_rules(prometheus_rules: Json) -> Json:
    groups = [
        _group(group, [_rule(rule) for rule in group["rules"] if rule["alert"] != LEFT_OUT])
        for group in prometheus_rules["groups"]
    ]
    outage = _rule(OUTAGE) | {"execErrState": "Alerting"}
    groups.append(_group({"name": "turbinewatch-prometheus"}, [outage]))
    return {"apiVersion": 1, "groups": groups}


def _group(group: Json, rules: list[Json]) -> Json:
    return {
        "orgId": 1,
        "name": group["name"],
        "folder": "turbinewatch",
        "interval": group.get("interval", "30s"),
        "rules": rules,
    }


def _rule(rule: Json) -> Json:
    name, expression, annotations = rule["alert"], rule["expr"], rule["annotations"]
    steps = [_query("alert", expression)]
    if detail := DETAILS.get(name) or _detail_in(annotations["description"]):
        labels = detail.alert_labels
        top = f"topk by ({labels}) (1, {detail.ranked})"
        # One empty query makes the whole rule "no data", so this has a row for every alert.
        steps.append(_query("detail", f"{top}\nor on ({labels}) (\n{expression})\n"))
        annotations = annotations | {"description": detail.description}
    # As in Prometheus, every row that comes back is an alert, also one whose value is 0.
    steps.append(_step("firing", "__expr__", {"type": "math", "expression": "is_number($alert)"}))
    return {
        "uid": name,
        "title": name,
        "condition": "firing",
        "data": steps,
        "for": rule.get("for", "0s"),
        # No rows is the healthy answer. An error is no answer, and must resolve nothing.
        "noDataState": "OK",
        "execErrState": "KeepLast",
        "labels": rule["labels"],
        "annotations": annotations,
    }


def _detail_in(description: str) -> Detail | None:
    if not (parts := _NAMES_A_LABEL.fullmatch(description)):
        return None
    text, ranked, lead, label = parts.groups()
    of_all_assets = re.sub(r"asset=%q(, )?", "", ranked)
    return Detail(
        "asset",
        f"max by (asset, {label}) ({of_all_assets})",
        text + "{{ with $values.detail.Labels." + label + " }}" + lead + "{{ . }}.{{ end }}",
    )


def _query(name: str, expression: str) -> Json:
    step = _step(name, DATA_SOURCE["uid"], {"expr": expression, "instant": True, "range": False})
    return step | {"relativeTimeRange": {"from": 600, "to": 0}}


def _step(name: str, source: str, model: Json) -> Json:
    return {"refId": name, "datasourceUid": source, "model": {"refId": name} | model}
