"""What the three dashboards show. Asset queries drop `instance`, so replicas appear once."""

from panels import (
    Column,
    Json,
    chart,
    coloured_from,
    dashboard,
    label_variable,
    named,
    stat,
    table,
    timeline,
)

from turbinewatch.model.model import CHART_TITLES

# A raw string: Grafana's own escaping breaks on a name with a quote or an apostrophe.
THIS_ASSET = "asset=`${asset:raw}`"
JOB = '{job="turbinewatch"}'

# Where replicas disagree, the first wins: one that sees comes before one that is blind.
# The number orders the fleet table.
STATES = {
    "alarm": (10, "red"),
    "warning": (5, "yellow"),
    "unfamiliar": (4, "super-light-yellow"),
    "normal": (3, "green"),
    "settling": (2, "light-blue"),
    "off": (1, "blue"),
    "degraded": (7, "orange"),
    "behind": (6, "light-purple"),
    "no_data": (8, "purple"),
}
FIRST_BLIND, NOT_REPORTED = 6, 9
STATE_FIELD = named(
    {code: (state.replace("_", " "), colour) for state, (code, colour) in STATES.items()}
    | {NOT_REPORTED: ("not reported", "dark-purple")}
)
OVERDUE_FIELD = named({0: ("no", "gray"), 1: ("yes", "purple")})
ALARM_FIELD = named({0: ("not raised", "gray"), 1: ("raised", "red")})
SCORE_FIELD = coloured_from(1, "red") | {"decimals": 2}
AGE_FIELD = {"unit": "s", "decimals": 0}


def fleet_dashboard() -> Json:
    state = _state()
    overdue = "min by (asset) (turbinewatch_overdue)"
    blind = (
        f"{overdue} == 1 or (({state}) >= bool {FIRST_BLIND}) - (({state}) > bool {NOT_REPORTED})"
    )
    link = {
        "title": "Open this asset",
        "url": "/d/turbinewatch-asset?var-asset=${__value.raw:percentencode}&${__url_time_range}",
    }
    top_sensor = (
        "topk by (asset) (1, max by (asset, sensor) (turbinewatch_sensor_contribution_ratio"
        ' and on (instance, asset) turbinewatch_state{state=~"warning|alarm"} == 1'
        ' or turbinewatch_open_alarm{sensor!=""}))'
    )
    faults = "count by (asset) (group by (asset, sensor) (turbinewatch_sensor_fault))"
    totals = [
        stat("Alarms raised", f"sum({_alarm()})", coloured_from(1, "red")),
        stat("Assets not watched", f"sum({blind})", coloured_from(1, "purple")),
        stat("Daemons down", f"sum(1 - up{JOB})", coloured_from(1, "red")),
        stat("Assets", f"count({state})", {}),
    ]
    assets = table(
        "Assets, worst first",
        Column("Asset", state, {"links": [link]}, label="asset"),
        [
            Column("Alarm", _alarm(), ALARM_FIELD),
            Column("State", state, STATE_FIELD),
            Column("Reason", _reason(), {}, label="reason"),
            Column("State age", _state_age(), AGE_FIELD),
            Column("Overdue", overdue, OVERDUE_FIELD),
            Column("Score", _score(), SCORE_FIELD),
            Column("Top sensor", top_sensor, {}, label="sensor"),
            Column("Faulty sensors", faults, coloured_from(1, "orange")),
            Column("Sample age", _sample_age(), AGE_FIELD),
        ],
        worst_first=["Alarm", "Overdue", "State", "Score"],
    )
    highest = (
        f"{_score()} and on (asset) "
        "topk(10, max by (asset) (max_over_time(turbinewatch_anomaly_score[$__range] @ end())))"
    )
    rows = [
        (4, totals),
        (10, [assets]),
        (9, [timeline("States", {"{{asset}}": state}, STATE_FIELD)]),
        (9, [_against_limit("The ten highest scores", "{{asset}}", highest, "vector(1)")]),
    ]
    return dashboard("fleet", rows)


def asset_dashboard() -> Json:
    def of_asset(name: str, by: str = "asset") -> str:
        return f"max by ({by}) (turbinewatch_{name}{{{THIS_ASSET}}})"

    likely_fault = (
        f"topk(1, {of_asset('likely_fault_ratio', 'fault')})"
        ' or on () label_replace(vector(0), "fault", "none named", "", "")'
    )
    now = [
        stat("State", _state(THIS_ASSET), STATE_FIELD),
        stat("Reason", _reason(THIS_ASSET), {"noValue": "none"}, label="reason"),
        stat("State age", _state_age(THIS_ASSET), AGE_FIELD | {"noValue": "-"}),
        stat("Alarm", _alarm(THIS_ASSET), ALARM_FIELD),
        stat("Score", _score(THIS_ASSET), SCORE_FIELD),
        stat("Sample age", _sample_age(THIS_ASSET), AGE_FIELD),
        stat("Likely fault", likely_fault, {}, label="fault"),
    ]
    # The count shows an alarm that was shorter than a scrape, or than a step of the panel.
    alarm = (
        f"group by (asset) (increase(turbinewatch_alarms_total{{{THIS_ASSET}}}[$__rate_interval])"
        f" > 0) or {_alarm(THIS_ASSET)}"
    )
    charts = [
        _against_limit(title, kind.label, of_asset(kind.label), of_asset(f"{kind.label}_limit"))
        for kind, title in CHART_TITLES.items()
    ]
    shares = chart(
        "Contributions of the top sensors",
        {"{{sensor}}": of_asset("sensor_contribution_ratio", "sensor")},
        {"unit": "percentunit", "min": 0, "max": 1},
    )
    # A panel each, because their units differ. Ranked over the last minutes of the time range.
    ranking = (
        "max by (sensor) "
        f"(sum_over_time(turbinewatch_sensor_contribution_ratio{{{THIS_ASSET}}}[5m] @ end()))"
    )
    sensors = []
    for rank in 1, 2, 3:
        chosen = f"and on (sensor) (topk({rank}, {ranking}) unless topk({rank - 1}, {ranking}))"
        series = {
            "{{sensor}}": f"{of_asset('sensor_value', 'sensor')} {chosen}",
            "expected": f"{of_asset('sensor_expected', 'sensor')} {chosen}",
        }
        sensors.append(chart(f"Actual and expected: sensor {rank}", series, dashed="expected"))
    faults = timeline(
        "Sensor faults",
        {"{{sensor}}: {{reason}}": of_asset("sensor_fault", "sensor, reason")},
        named({1: ("faulty", "orange")}) | {"noValue": "none reported"},
    )
    reasons = timeline(
        "Why the state is not normal",
        {"{{reason}}": _reason(THIS_ASSET)},
        named({1: ("yes", "orange")}) | {"noValue": "none reported"},
    )
    gaps = [
        chart(
            title,
            {"gaps": f"max(increase(turbinewatch_{name}{{{THIS_ASSET}}}[$__rate_interval]))"},
            {"unit": unit, "min": 0},
        )
        for title, name, unit in (
            ("Gaps in the samples' times", "gaps_total", "none"),
            ("Time lost in gaps", "gap_seconds_total", "s"),
        )
    ]
    rows = [
        (4, now),
        (4, [timeline("State", {"state": _state(THIS_ASSET)}, STATE_FIELD)]),
        (4, [timeline("Alarm", {"alarm": alarm}, ALARM_FIELD)]),
        (8, [_against_limit("Score", "score", _score(THIS_ASSET), "vector(1)"), shares]),
        (8, sensors),
        (8, charts[:2]),
        (8, charts[2:]),
        (6, [faults, reasons]),
        (6, gaps),
    ]
    return dashboard("asset", rows, [label_variable("asset", "turbinewatch_alarm")])


def daemon_dashboard() -> Json:
    def each_daemon(title: str, query: str, unit: str) -> Json:
        return chart(title, {"{{instance}}": query}, {"unit": unit, "min": 0})

    checks = timeline(
        "Checks",
        {
            "{{instance}} answers": f"up{JOB}",
            "{{instance}} broker": "turbinewatch_mqtt_connected",
            "{{instance}} last reload": "turbinewatch_reload_successful",
            "{{instance}} alarm log": "turbinewatch_alarm_log_writable",
        },
        named({0: ("failed", "red"), 1: ("good", "green")}),
    )
    models = timeline(
        "Models",
        {"{{instance}} {{version}} on {{provider}}": "turbinewatch_model_info"},
        named({1: ("running", "blue")}),
    )
    scored = "rate(turbinewatch_samples_scored_total[$__rate_interval])"
    rejected = "sum by (reason) (rate(turbinewatch_messages_rejected_total[$__rate_interval]))"
    traffic = [
        each_daemon("Samples scored", scored, "cps"),
        chart("Messages rejected", {"{{reason}}": rejected}, {"unit": "cps", "min": 0}),
        each_daemon("Assets known", "count by (instance) (turbinewatch_alarm)", "none"),
    ]
    costs = [
        each_daemon(
            "CPU", f"rate(process_cpu_seconds_total{JOB}[$__rate_interval])", "percentunit"
        ),
        each_daemon("Memory", f"process_resident_memory_bytes{JOB}", "bytes"),
        each_daemon("Time for a scrape", f"scrape_duration_seconds{JOB}", "s"),
        each_daemon("Uptime", f"time() - process_start_time_seconds{JOB}", "s"),
    ]
    source = "{{instance}} {{broker}} {{topic}}"
    answers = [
        timeline(
            "Session at the last connection",
            {source: "turbinewatch_source_session_present"},
            named({0: ("new", "orange"), 1: ("kept", "green")}),
        ),
        chart(
            "How long the broker keeps the session",
            {source: "turbinewatch_source_session_expiry_seconds"},
            {"unit": "s", "min": 0},
        ),
        timeline(
            "Granted QoS",
            {source: "turbinewatch_source_qos"},
            named({0: ("0", "red"), 1: ("1", "green")}),
        ),
    ]
    rows = [(8, [checks]), (8, traffic), (6, answers), (8, costs), (6, [models])]
    return dashboard("daemon", rows)


def _state(asset: str = "") -> str:
    """An asset that no daemon reports stays in view for a day."""
    known = [
        f'max by (asset) (turbinewatch_state{{state="{state}",{asset}}} == 1) * {code}'
        for state, (code, _) in STATES.items()
    ]
    return "\nor ".join([*known, f"group by (asset) ({_last_alarm(asset)}) * {NOT_REPORTED}"])


def _of_shown_state(name: str, asset: str) -> str:
    """A metric of the replica whose state is shown."""
    shown = "\nor on (asset) ".join(
        f'turbinewatch_state{{state="{state}",{asset}}} == 1' for state in STATES
    )
    return f"turbinewatch_{name}{{{asset}}} and on (instance, asset) ({shown})"


def _reason(asset: str = "") -> str:
    return f"topk by (asset) (1, max by (asset, reason) ({_of_shown_state('state_reason', asset)}))"


def _state_age(asset: str = "") -> str:
    return f"time() - min by (asset) ({_of_shown_state('state_since_timestamp_seconds', asset)})"


def _alarm(asset: str = "") -> str:
    """Losing the daemon does not clear an alarm, nor does it vouch that there is none."""
    present = f"max by (asset) (turbinewatch_alarm{{{asset}}})"
    return f"{present} or max by (asset) ({_last_alarm(asset)}) > 0"


def _last_alarm(asset: str) -> str:
    return f"last_over_time(turbinewatch_alarm{{{asset}}}[1d])"


def _score(asset: str = "") -> str:
    return f"max by (asset) (turbinewatch_anomaly_score{{{asset}}})"


def _sample_age(asset: str = "") -> str:
    return f"time() - max by (asset) (turbinewatch_last_sample_timestamp_seconds{{{asset}}})"


def _against_limit(title: str, legend: str, query: str, limit: str) -> Json:
    # A fault can be hundreds of times the limit, which a linear axis would flatten.
    axis = {"custom": {"scaleDistribution": {"type": "log", "log": 10}}}
    return chart(title, {legend: query, "limit": limit}, axis, dashed="limit")
