import math

import pytest

from bench import T
from telemetry import SparkplugHost

IMPORTED = -500


def born(stamped=IMPORTED):
    host = SparkplugHost()
    host.birth(0, {"rpm": 1500.0, "oil": 60.0}, stamped=stamped)
    return host


def times(readings):
    return [None if math.isnan(sample.time) else sample.time - T for sample in readings]


@pytest.fixture(params=["all at once", "one by one"])
def data(request):
    """Sends data that can take the fast path, or data that cannot."""
    good = {"properties": {"keys": [b"Quality"], "values": [{"int_value": 192}]}}
    extra = good if request.param == "one by one" else {}

    def send(host, sent, stamped, values=None, **fields):
        return times(host.data(sent, values or {0: 1500.0, 1: 60.0}, stamped, **extra, **fields))

    return send


@pytest.mark.parametrize("at_birth", [IMPORTED, -900, 0, None])
def test_the_payloads_time_stands_in_for_one_that_does_not_advance(data, at_birth):
    host = born(at_birth)
    assert [data(host, sent, IMPORTED) for sent in (10, 20, 30)] == [[10], [20], [30]]


def test_times_that_advance_are_kept(data):
    host = born()
    assert [data(host, sent, sent - 3) for sent in (10, 20, 30)] == [[7], [17], [27]]


def test_an_old_time_of_last_change_never_dates_a_sample(data):
    host = born()
    assert data(host, 10, 9, {0: 1501.0}) == [9]
    assert [data(host, 20, -80, {1: 60.0}), data(host, 30, -70, {0: 1501.0})] == [[20], [30]]


def test_a_scan_that_is_spread_over_messages_keeps_its_time(data):
    host = born()
    assert [data(host, 10 + alias, 9, {alias: 1.0}) for alias in (0, 1)] == [[9], [9]]
    assert data(host, 20, 9, {0: 2.0}) == [20]


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("lag", [3, None])
def test_messages_that_are_delivered_again_keep_their_times(data, lag, restarts):
    host = born()
    run = [(sent, IMPORTED if lag is None else sent - lag) for sent in (10, 20, 30)]
    first = [data(host, *message) for message in run]
    assert data(host, *run[-1]) == first[-1]
    host = host.restarted() if restarts else host
    assert [data(host, *message) for message in run] == first


@pytest.mark.parametrize("stamped", [IMPORTED, 15])
def test_the_first_data_after_a_restart_even_if_the_node_restarted_too(data, stamped):
    host = born()
    data(host, 10, IMPORTED)
    host = host.restarted()
    assert [data(host, sent, stamped) for sent in (100, 110)] == [[100], [110]]


def test_the_first_data_of_a_node_whose_birth_was_never_seen():
    host = SparkplugHost()
    metrics = [{"name": b"rpm", "float_value": 1, "timestamp": (T - 30) * 1000}]
    assert [times(host.send("DDATA", sent, metrics)) for sent in (0, 10)] == [[0], [10]]


def test_a_clock_that_is_set_back_to_before_the_import(data):
    host, sent = born(), [10, -900, -890, -880]
    assert [data(host, when, IMPORTED) for when in sent] == [[when] for when in sent]


def metric(alias, stamped, value, **fields):
    return {"alias": alias, "timestamp": (T + stamped) * 1000, "float_value": value} | fields


def test_several_times_in_one_message_are_several_samples():
    batch = [metric(0, stamped, stamped) for stamped in (4, 2, 6)]
    assert times(born().send("DDATA", 10, batch)) == [2, 4, 6]


@pytest.mark.parametrize("lag", [3, None])
def test_a_backlog_comes_at_its_own_times_in_order_and_leaves_live_times_alone(data, lag):
    host = born()
    live = {sent: IMPORTED if lag is None else sent - lag for sent in (10, 20)}
    data(host, 10, live[10])
    stored = [(1, -100, 63), (0, -300, 1400), (1, -300, 61), (0, -200, 1450)]
    backlog = host.send("DDATA", 19, [metric(*value, is_historical=True) for value in stored])
    assert times(backlog) == [-300, -200, -100]
    assert [r.values for r in backlog] == [{"rpm": 1400, "oil": 61}, {"rpm": 1450}, {"oil": 63}]
    assert data(host, 20, live[20]) == [20 - (lag or 0)]


def test_backlog_and_live_values_in_one_message_are_kept_apart():
    metrics = [metric(0, IMPORTED, 1500), metric(0, -60, 900, is_historical=True)]
    readings = born().send("DDATA", 10, metrics)
    assert (times(readings), [r.values["rpm"] for r in readings]) == ([-60, 10], [900, 1500])


def test_a_historical_template_dates_its_members():
    members = {"metrics": [{"name": b"oil", "float_value": 61}]}
    template = {"name": b"gb", "timestamp": (T - 60) * 1000, "template_value": members}
    readings = born().send("DDATA", 10, [template | {"is_historical": True}])
    assert (times(readings), readings[0].values) == ([-60], {"gb/oil": 61})


@pytest.mark.parametrize("stamped", [IMPORTED, None])
def test_a_backlog_with_no_true_time_does_not_pass_for_live(data, stamped):
    host = born()
    assert data(host, 10, stamped, is_historical=True) == [None]
    assert data(host, -60, stamped, is_historical=True) == [-60]
