"""Aliases over restarts and outages: kept while they hold, and never used once they do not."""

import pytest

from telemetry import SparkplugHost
from turbinewatch.inputs.live.formats import sparkplug_nodes
from turbinewatch.inputs.live.readings import RejectedError
from turbinewatch.inputs.live.source import Source
from turbinewatch.inputs.live.topic import CERTIFICATES
from turbinewatch.operations.survey import survey

RUNNING = {"rpm": 1500.0, "oil": 60.0, "power": 900.0, "shake": 2.0}
STOPPED = [0.0, 25.0, -3.0, 0.125]
USUAL = list(RUNNING.values())
# Long enough for `seq` to have wrapped any number of times.
LATER = 90_000


def running(**source):
    """A node that has sent a message every 10 s, the last at 200 s."""
    host = SparkplugHost(**source)
    host.send("NBIRTH", 0, [{"name": b"bdSeq", "long_value": 4}])
    host.birth(0, RUNNING)
    for sent in range(10, 201, 10):
        host.data(sent, dict(enumerate(USUAL)))
    return host


def read(host, sent, values, **fields):
    """The values by name, or the reason why there are none."""
    try:
        by_alias = values if isinstance(values, dict) else dict(enumerate(values))
        (sample,) = host.data(sent, by_alias, **fields)
    except RejectedError as error:
        return error.reason
    return sample.values


def named(values):
    return dict(zip(RUNNING, values, strict=True))


@pytest.fixture(params=["restart", "reconnect"])
def back(request):
    """A host that has not listened for a while."""
    host = running()
    if request.param == "restart":
        return host.restarted()
    host.decoder.interrupt()
    return host


@pytest.mark.parametrize("missed", [0, 7, 9000])
@pytest.mark.parametrize("values", [USUAL, [1500, 60, 900, 11]])
def test_a_node_that_went_on_publishing_is_read_at_once(back, missed, values):
    back.seq += missed
    assert read(back, 210 + 10 * missed, values) == named(values)


def test_a_stop_during_a_restart_is_believed_if_seq_has_kept_pace(back):
    back.seq += 7
    assert read(back, 280, STOPPED) == named(STOPPED)


def test_a_missed_birth_that_changed_nothing_costs_nothing(back):
    back.seq = 2
    assert read(back, 230, USUAL) == RUNNING


@pytest.mark.parametrize("seq", [2, 22])
@pytest.mark.parametrize(
    ("values", "fields"),
    [
        pytest.param([60, 1500, 900, 2], {}, id="two swapped"),
        pytest.param([60, 900, 2], {}, id="one removed"),
        pytest.param([*USUAL, 7], {}, id="one added"),
        pytest.param(USUAL, {"datatype": 10}, id="another type"),
    ],
)
def test_a_missed_birth_that_moved_aliases_blinds_until_the_next(back, seq, values, fields):
    back.seq = seq
    assert read(back, 230, values, **fields) == "unknown_alias"
    assert read(back, 240, USUAL) == "unknown_alias"
    back = back.restarted()
    assert read(back, 250, USUAL) == "unknown_alias"
    back.birth(260, {"oil": 60.0})
    assert read(back, 270, [61]) == {"oil": 61}


def test_a_gap_in_seq_alone_puts_the_aliases_on_trial():
    host = running()
    host.seq = 2
    assert read(host, 230, [60, 1500, 900, 2]) == "unknown_alias"


@pytest.mark.parametrize("values", [STOPPED, USUAL[:3]])
def test_unfamiliar_data_is_held_back_while_nothing_vouches_for_it(back, values):
    assert read(back, LATER, USUAL) == RUNNING
    back = back.restarted()
    back.seq = 2
    assert read(back, LATER + 20, values) == "unknown_alias"
    back = back.restarted()
    assert read(back, LATER + 30, values) == "unknown_alias"
    assert read(back, LATER + 40, USUAL) == RUNNING


@pytest.mark.parametrize(
    ("rpm", "outcome"), [(60, "unknown_alias"), (1510, {"rpm": 1510, "oil": 1500})]
)
def test_a_lone_value_that_looks_like_anothers_waits_for_that_one(rpm, outcome):
    host = running()
    host.data(205, {0: 1500.0})
    for sent in range(206, 280):
        host.data(sent, {3: 2.0})
    host = host.restarted()
    host.seq = 2
    assert read(host, LATER, {2: 900, 3: 2}) == {"power": 900, "shake": 2}
    assert read(host, LATER + 1, {1: 1500}) == "unknown_alias"
    assert read(host, LATER + 2, {0: rpm}) == outcome


def test_flags_that_trade_values_are_no_sign_of_a_birth():
    host = SparkplugHost()
    host.birth(0, {"running": 1.0, "stopped": 0.0})
    assert read(host.restarted(), 10, [0, 1]) == {"running": 0, "stopped": 1}


def test_a_node_that_always_sent_an_undeclared_alias_is_still_read():
    host = running()
    assert read(host, 210, [*USUAL, 7]) == RUNNING
    assert read(host.restarted(), 220, [*USUAL, 7]) == RUNNING


def test_an_integer_keeps_its_declared_width_over_a_restart():
    host = SparkplugHost()
    host.send("DBIRTH", 0, [{"name": b"pitch", "alias": 0, "datatype": 2, "int_value": 1}])
    (sample,) = host.restarted().send("DDATA", 10, [{"alias": 0, "int_value": 65526}])
    assert sample.values == {"pitch": -10}


@pytest.mark.parametrize(("number", "dies"), [(3, False), (4, True), (5, True)])
def test_the_death_of_this_session_or_of_one_that_was_missed(back, number, dies):
    deaths = back.send("NDEATH", 210, [{"name": b"bdSeq", "long_value": number}])
    assert [sample.asset for sample in deaths] == ["edge", "wt3"] * dies
    assert bool(back.restarted().saved) is not dies


def test_a_birth_is_asked_for_after_a_restart_if_that_is_allowed():
    host = running(rebirth=True).restarted()
    assert (read(host, 210, USUAL), host.published) == (RUNNING, ["spBv1.0/site/NCMD/edge"])


def test_data_alone_is_not_a_change_to_save():
    host = running()
    assert list(host.decoder.changed_births(with_habits=False)) == ["site/edge"]
    for sent in range(210, 900, 10):
        read(host, sent, USUAL)
    assert host.decoder.changed_births(with_habits=False) == {}
    assert list(host.decoder.changed_births(with_habits=True)) == ["site/edge"]


def test_damaged_state_is_never_read_wrongly():
    (whole,) = running().restarted().saved.values()
    flipped = [whole[:at] + bytes([whole[at] ^ 16]) + whole[at + 1 :] for at in range(len(whole))]
    for damaged in [b"", whole[:-9], "text", None, *flipped]:
        host = SparkplugHost(saved={"site/edge": damaged})
        assert read(host, 210, USUAL) in ("unknown_alias", RUNNING)


def test_a_device_may_have_moved_to_another_node(back):
    back = back.restarted()
    back.node = "other"
    assert [sample.values for sample in back.birth(210, {"oil": 61.0})] == [{"oil": 61}]


def test_saved_nodes_keep_to_the_limits_and_give_way_to_living_ones(monkeypatch):
    host = SparkplugHost(asset_key="path")
    for host.node in "abc":
        host.birth(0, RUNNING)
    monkeypatch.setattr(sparkplug_nodes, "MOST_DECLARED_METRICS", 2 * len(RUNNING))
    host = host.restarted()
    for host.node in "de":
        host.birth(10, RUNNING)
    host.node = "f"
    with pytest.raises(RejectedError, match="births declare over"):
        host.birth(10, RUNNING)
    assert sorted(host.restarted().saved) == ["site/d", "site/e"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_brokers_copies_of_births_name_aliases_and_give_no_readings(back, order):
    swapped = {"oil": 60.0, "rpm": 1500.0}
    births = [
        lambda: back.send("NBIRTH", 300, [], prefix=CERTIFICATES),
        lambda: back.birth(301, swapped, prefix=CERTIFICATES),
    ]
    assert [birth() for birth in births[::order]] == [[], []]
    assert read(back, LATER, [20, 0]) == {"oil": 20, "rpm": 0}


def test_a_copy_of_the_known_birth_vouches_for_unfamiliar_data(back):
    back.birth(0, RUNNING, prefix=CERTIFICATES)
    assert read(back, LATER, STOPPED) == named(STOPPED)


@pytest.mark.parametrize("order", [1, -1])
def test_a_devices_birth_from_before_its_nodes_is_void(order):
    host = SparkplugHost()
    births = [
        lambda: host.send("NBIRTH", 300, [], prefix=CERTIFICATES),
        lambda: host.birth(0, RUNNING, prefix=CERTIFICATES),
    ]
    for birth in births[::order]:
        birth()
    assert read(host, 400, USUAL) == "unknown_alias"


def test_a_copy_that_the_data_has_disproved_is_not_believed_again():
    host = SparkplugHost()
    for _ in range(2):
        host.birth(0, RUNNING, prefix=CERTIFICATES)
        assert read(host, 400, [60, 1500, 900, 2]) == "unknown_alias"
        assert read(host, 410, USUAL) == "unknown_alias"
        host = host.restarted()


def test_a_probe_reads_data_that_came_before_the_copy_of_its_birth():
    host = SparkplugHost()
    host.birth(0, RUNNING, prefix=CERTIFICATES)
    host.data(10, {0: 1500.0})
    heard = [(topic.encode(), payload, topic.startswith("$")) for topic, payload in host.sent[::-1]]
    (stream,) = survey(heard, Source(topic="#"))
    assert (stream.pattern, stream.tags, stream.problems) == ("spBv1.0/#", set(RUNNING), {})
    assert (stream.assets, stream.fresh_messages) == ({"wt3"}, 1)
