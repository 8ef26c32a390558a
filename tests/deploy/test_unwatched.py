"""Time that is not watched gets an alert if it is unusually long, and one problem gets one."""

from functools import partial

import pytest

from deploy import timelines
from deploy.shipped import GRAFANA_RULES
from deploy.timelines import REASONS, daemon, spell
from turbinewatch.engine.states import State

WELL = spell(40, "normal")
FIRED = (
    "group by (alertname, asset) "
    '(count_over_time(ALERTS{alertstate="firing", severity!="none"}[1w]))'
)
LASTING = {
    **dict.fromkeys(["never_heard", "silent", "died", "unusable"], "NoData"),
    **dict.fromkeys(REASONS["degraded"], "Degraded"),
    "old_samples": "Behind",
    **dict.fromkeys(["stopped", "standing_idle", "started"], "LongStop"),
}


@pytest.fixture
def rows(program, tmp_path):
    return partial(timelines.labels_from, program("promtool"), tmp_path)


@pytest.fixture
def described(program, tmp_path):
    return partial(timelines.descriptions, program("promtool"), tmp_path)


@pytest.fixture
def fired(rows):
    """(alert, asset) for all that fired at any time."""

    def alerts(series):
        found = rows(series, FIRED, max(map(len, series.values())) - 1)
        return {(row["alertname"].removeprefix("Turbinewatch"), row.get("asset")) for row in found}

    return alerts


def details_in_grafana(rows, series, name, minute):
    (rule,) = [rule for rule in GRAFANA_RULES if rule["title"] == name]
    (query,) = [step["model"]["expr"] for step in rule["data"] if step["refId"] == "detail"]
    return rows(series, query, minute)


@pytest.mark.parametrize(("reason", "alert"), LASTING.items())
def test_a_lasting_cause_gives_one_alert_with_its_reason(reason, alert, fired, described, rows):
    timeline = WELL + spell(120, reason) + WELL * 2
    series = daemon("a", gt1=timeline) | daemon("b", gt1=timeline)
    assert fired(series) == {(alert, "gt1")}
    name = f"Turbinewatch{alert}"
    (description,) = described(series, name, 62)
    assert description.endswith(f". Reason: {reason}.")
    assert described(series, name, 180) == []
    if alert != "Behind":
        assert details_in_grafana(rows, series, name, 62) == [{"asset": "gt1", "reason": reason}]


def test_what_is_brief_or_usual_for_the_machine_gives_none(fired):
    brief = {reason: WELL + spell(10, reason) + WELL for reason in LASTING}
    slow = spell(170, "silent", overdue=False) + WELL
    weekend = spell(150, "stopped", overdue=False) + spell(60, "started", overdue=False)
    assert fired(daemon(**brief, slow=slow, weekend=weekend)) == set()


def test_what_a_replica_watches_gives_none(fired):
    blind = {reason: spell(120, reason) for reason in LASTING}
    seen = dict.fromkeys(LASTING, WELL * 3)
    assert fired(daemon("a", **blind) | daemon("b", **seen)) == set()


def test_replicas_that_are_blind_in_different_ways_give_one(fired):
    series = daemon("a", gt1=spell(120, "sensors_lost"), gt2=spell(120, "silent"))
    series |= daemon("b", gt1=spell(120, "old_samples"), gt2=spell(120, "old_samples"))
    assert fired(series) == {("Degraded", "gt1"), ("Behind", "gt2")}


def test_a_lost_broker_hides_its_own_assets_only(fired):
    series = daemon(
        lost=WELL + spell(120, "source_lost") + WELL,
        unheard=spell(40, "never_heard", overdue=False) + spell(120, "never_heard") + WELL,
        elsewhere=WELL + spell(10, "normal") + spell(110, "silent") + WELL,
    )
    assert fired(series) == {("BrokerLost", None), ("NoData", "elsewhere")}


def test_an_asset_that_does_not_come_back_with_its_broker_gives_one(described):
    series = daemon(gt1=spell(90, "source_lost"))
    series['turbinewatch_mqtt_connected{instance="a"}'] = [0] * 30 + [1] * 60
    assert described(series, "TurbinewatchNoData", 44) == []
    assert described(series, "TurbinewatchNoData", 46)[0].endswith("Reason: source_lost.")


def test_a_broker_that_keeps_dropping_out_gives_nothing_for_its_assets(fired):
    flapping = (spell(10, "source_lost") + spell(2, "normal")) * 12
    assert fired(daemon(gt1=WELL + flapping)) == {("BrokerLost", None)}


def test_a_machine_that_keeps_settling_is_one_long_stop(fired):
    flipping = (spell(1, "stopped") + spell(7, "started")) * 20
    assert fired(daemon(gt1=WELL + flipping)) == {("LongStop", "gt1")}


@pytest.mark.parametrize(
    "turn",
    [
        spell(4, "silent") + spell(3, "sensors_lost") + spell(3, "old_samples"),
        spell(12, "silent") + spell(1, "normal"),
        spell(3, "silent") + spell(2, "stopped"),
    ],
)
def test_flipping_between_states_gives_one_alert(turn, fired, described, rows):
    series = daemon(gt1=WELL + turn * 30)
    assert fired(series) == {("Unwatched", "gt1")}
    name = "TurbinewatchUnwatched"
    assert [text.split(". ")[-1] for text in described(series, name, 100)] == ["Reason: silent."]
    assert details_in_grafana(rows, series, name, 100) == [{"asset": "gt1", "reason": "silent"}]


def test_no_pace_of_flipping_escapes(rows):
    kinds = "silent", "sensors_lost", "old_samples", "stopped"
    assets = {
        f"{first}_{minutes}_{second}_{more}": (spell(minutes, first) + spell(more, second)) * 90
        for first in kinds
        for second in kinds
        for minutes, more in [(1, 1), (10, 10), (14, 1), (5, 3), (25, 10)]
        if first != second
    }
    series = daemon(**{name: timeline[:150] for name, timeline in assets.items()})
    lately = 'group by (asset) (count_over_time(ALERTS{alertstate="firing", asset!=""}[40m]))'
    assert {row["asset"] for row in rows(series, lately, 149)} == set(assets)


def test_a_change_from_one_lasting_cause_to_another_is_no_flipping(fired):
    timeline = WELL + spell(60, "repeating") + spell(60, "silent") + spell(60, "old_samples") + WELL
    assert fired(daemon(gt1=timeline)) == {(a, "gt1") for a in ("Degraded", "NoData", "Behind")}


def test_a_degraded_asset_raises_nothing_for_each_sensor(fired):
    series = daemon(gt1=spell(90, "sensors_lost"), gt2=spell(90, "normal"))
    for asset, reason in ("gt1", "missing"), ("gt2", "contradicted"):
        labels = f'instance="a", asset="{asset}", sensor="speed", reason="{reason}"'
        series[f"turbinewatch_sensor_fault{{{labels}}}"] = [1] * 90
    assert fired(series) == {("Degraded", "gt1"), ("SensorFault", "gt2")}


@pytest.mark.parametrize(
    ("rejected_as", "more"),
    [("not_json", set()), ("too_many_assets", {("MessagesRejected", None)})],
)
def test_an_asset_that_sends_only_junk_gives_one_alert(rejected_as, more, fired):
    series = daemon(gt1=spell(90, "unusable"))
    counter = f'turbinewatch_messages_rejected_total{{instance="a", reason="{rejected_as}"}}'
    assert fired(series | {counter: range(90)}) == {("NoData", "gt1")} | more


def test_unfamiliar_for_most_of_a_day_asks_for_training(described, rows):
    def day(unfamiliar_hours):
        unfamiliar = spell(unfamiliar_hours * 60, "unfamiliar_input")
        return spell(1440 - len(unfamiliar), "normal") + unfamiliar

    series = daemon(often=day(16) * 2, nightly=day(8) * 2)
    # The other rules would take long over two days.
    series = {name: values for name, values in series.items() if "unfamiliar" in name}
    name, end = "TurbinewatchUnfamiliar", 2 * 1440 - 1
    fired = rows(series, f"{FIRED} and on (asset) turbinewatch_state", end)
    assert fired == [{"alertname": name, "asset": "often"}]
    assert described(series, name, end)[0].endswith("Unfamiliar input: wind.")
    assert {"asset": "often", "sensor": "wind"} in details_in_grafana(rows, series, name, end)


def test_the_timelines_use_the_daemons_own_states():
    assert {*REASONS, "alarm"} == {state.label for state in State}
