import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import Bench, T
from turbinewatch.inputs.instants import iso_instant as iso


def test_nested_keys_are_joined_and_unknown_ones_ignored():
    bench = Bench(["rpm", "gb.oil"]).send({"rpm": 1490, "spectrum": [1, 2], "gb": {"oil": 61}})
    assert bench.values() == [[1490, 61]]
    assert list(bench.assemblers) == ["wt3"]


def test_text_and_switches_are_numbers_or_missing_but_never_zero():
    bench = Bench(["run", "kw", "t", "p"]).send({"run": True, "kw": "812.5", "t": "n/a", "p": None})
    assert bench.values() == [[1, 812.5, None, None]]


@pytest.mark.parametrize("word", [b"NaN", b"nan", b"-Infinity", b"1e999", b'"NaN"'])
def test_a_value_that_is_not_finite_loses_only_itself(word):
    assert Bench().send(b'{"oil":%s,"rpm":1500}' % word).values() == [[1500, None]]


def test_every_sample_of_an_array_is_scored_in_order_and_a_bad_one_alone_is_lost():
    stamps = T + 10, T, "soon"
    bench = Bench().send([{"timestamp": t, "rpm": i, "oil": 1} for i, t in enumerate(stamps)][:2])
    bench.send([{"timestamp": t, "rpm": 5, "oil": 1} for t in ("soon", T + 20)])
    assert [(time, values[0]) for _, time, values in bench.rows()] == [(0, 1), (10, 0), (20, 5)]
    assert bench.rejected == {"bad_timestamp": 1}


@pytest.mark.parametrize("key", ["timestamp", "Timestamp", "ts", "time"])
@pytest.mark.parametrize(
    "stamp", [T, T * 10**3, T * 10**6, T * 10**9, str(T), iso(T), "2023-11-14T23:13:20+01:00"]
)
def test_every_spelling_of_a_time_is_the_same_instant(key, stamp):
    assert Bench().send({key: stamp, "rpm": 1, "oil": 2}).rows() == [("wt3", 0, [1, 2])]


def test_samples_with_no_time_take_their_arrival_and_an_uptime_is_no_time():
    bench = Bench().send(*[{"rpm": 1, "oil": 2, "time": 42}] * 3)
    times = [time for _, time, _ in bench.rows()]
    assert 0 < times[0] < times[1] < times[2]


def test_future_and_repeated_samples_are_counted_and_a_late_one_is_passed_on():
    stamps = T, T + 10, "2099-01-01T00:00:00Z", T + 10, T + 5, T + 20
    bench = Bench().send(*({"timestamp": t, "rpm": 1, "oil": 2} for t in stamps))
    assert [time for _, time, _ in bench.rows()] == [0, 10, 5, 20]
    assert bench.rejected == {"future": 1, "late_or_repeated": 1}


def test_retained_and_empty_messages_make_no_row_and_no_asset():
    bench = Bench().send({"rpm": 1, "oil": 2}, retained=True).send(b"")
    assert (bench.rows(), bench.assemblers) == ([], {})
    assert bench.rejected == {"retained": 1, "empty": 1}


def test_names_match_in_any_case_or_through_the_config():
    bench = Bench(tags={"Gearbox/T1": "oil"}).send({" RPM ": 1, "gearbox": {"t1": 2}})
    assert bench.values() == [[1, 2]]


def test_the_payload_names_the_asset_only_where_the_topic_does_not():
    samples = [{"asset": name, "rpm": 1, "oil": 2} for name in "aab"]
    assert [row[0] for row in Bench(topic="#").send(*samples).rows()] == ["a", "a", "b"]
    assert list(Bench().send(*samples).assemblers) == ["wt3"]


def test_kepware():
    def item(tag, value, good=True, device="WT3"):
        return {"id": f"Ch.{device}.{tag}", "v": value, "q": good, "t": T * 1000}

    values = [
        item("oil", "61.5"),
        item("rpm", 0, False),
        item("gb.x", 1),
        item("oil", 7, True, "B"),
    ]
    bench = Bench(topic="#").send({"timestamp": T * 1000 + 900, "values": values})
    assert bench.rows() == [("WT3", 0, ["bad", 61.5]), ("B", 0, [None, 7])]


def test_kepware_buffered_values_become_a_row_each_time():
    values = [
        {"id": f"Ch.WT3.{tag}", "v": base + step, "q": True, "t": (T + 10 * step) * 1000}
        for tag, base in (("rpm", 100), ("oil", 50))
        for step in range(3)
    ]
    assert Bench().send({"values": values}).values() == [[100, 50], [101, 51], [102, 52]]


def test_opcua_key_frames_delta_frames_and_keep_alives():
    def frame(kind, after, **payload):
        message = {"DataSetWriterId": 7, "MessageType": kind, "Timestamp": iso(T + after)}
        body = message | ({"Payload": payload} if payload else {})
        return {"MessageType": "ua-data", "PublisherId": "plc", "Messages": [body]}

    bench = Bench(topic="#").send(
        frame("ua-keyframe", 0, rpm="9007199254740992", oil={"Value": 61}),
        frame("ua-deltaframe", 10, oil={"Value": {"Type": 11, "Body": 62}}),
        frame("ua-keepalive", 15),
        frame("ua-deltaframe", 20, oil={"Value": 0, "Status": {"Code": 0x80AB0000}}),
        frame("ua-deltaframe", 30, oil={"UaType": 11, "Value": "NaN"}),
        frame("ua-deltaframe", 40, oil={"Value": 5, "StatusCode": 0x40000000}),
        frame("ua-deltaframe", 900, oil={"Value": 63, "SourceTimestamp": iso(T + 899)}),
    )
    assert [(time, oil) for _, time, (_, oil) in bench.rows()] == [
        *[(0, 61), (10, 62), (20, "bad"), (30, None), (40, "bad"), (899, 63)]
    ]
    assert {(asset, rpm) for asset, _, (rpm, _) in bench.rows()} == {("plc/7", 2**53)}
    assert bench.rejected == {"unused": 1}


def test_thingsboard_devices_and_gateways():
    sample = {"ts": T * 1000, "values": {"rpm": 1, "oil": 2}}
    assert Bench().send(sample).rows() == [("wt3", 0, [1, 2])]
    gateway = Bench(topic="#").send({"A": [sample], "B": [sample]})
    assert gateway.rows() == [("A", 0, [1, 2]), ("B", 0, [1, 2])]


def test_telegraf_metrics_of_one_time_make_one_row():
    def metric(name, **fields):
        return {"name": name, "tags": {"unit": "A"}, "fields": fields, "timestamp": T}

    batch = {"metrics": [metric("modbus", rpm=1), metric("oil", value=2, Quality="OK (0x0)")]}
    assert Bench(topic="#", asset_key="unit").send(batch).rows() == [("A", 0, [1, 2])]
    failed = metric("opcua", rpm=1, oil=2, Quality="BadTimeout (0x800A0000)")
    assert Bench().send(failed).values() == [["bad", "bad"]]


@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        (b'{"rpm": 1', "not_json"),
        (b"\xff\xfe", "not_json"),
        (b"1500", "not_an_object"),
        (b'{"power": 1}', "no_sensors"),
        (b'{"a":' * 17 + b"1" + b"}" * 17, "too_deep"),
        (b"[" * 500_000, "too_deep"),
        (json.dumps(dict.fromkeys(map(str, range(20_001)), 1)).encode(), "too_many_tags"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refused_message_is_counted_and_touches_no_other(payload, reason):
    good = {"rpm": 1, "oil": 2}
    bench = Bench().send(payload, good, payload, good)
    assert bench.values() == [[1, 2], [1, 2]]
    assert bench.rejected[reason] >= 1
    assert sum(bench.rejected.values()) == 2


KEYS = st.sampled_from(
    [
        "rpm",
        "oil",
        "timestamp",
        "ts",
        "values",
        "id",
        "v",
        "q",
        "t",
        "Messages",
        "Payload",
        "MessageType",
        "Value",
        "Status",
        "Body",
        "Code",
        "SourceTimestamp",
        "fields",
        "tags",
        "name",
        "metrics",
        "asset",
        "value",
        "Quality",
    ]
)
SCALARS = st.one_of(
    st.none(), st.booleans(), st.integers(), st.floats(), st.text(max_size=6), KEYS, st.just(T)
)
DOCUMENTS = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5)
)


@pytest.mark.parametrize("topic", ["{asset}", "#", "{sensor}"])
@given(st.lists(DOCUMENTS | st.binary(max_size=20), min_size=1, max_size=4))
def test_any_message_is_accounted_for_and_times_only_rise(topic, payloads):
    bench = Bench(topic=topic).send(*payloads, topic="rpm")
    rows = bench.rows()
    assert rows or bench.rejected
    for asset in bench.assemblers:
        times = [time for name, time, _ in rows if name == asset]
        assert times == sorted(set(times))


@given(st.lists(st.dictionaries(KEYS, SCALARS, max_size=2), min_size=1, max_size=6))
def test_the_compiled_decoder_agrees_with_the_general_one(changes):
    regular = [{"timestamp": T + i, "rpm": 1.5, "oil": 2, "name": "x"} for i in range(8)]
    payloads = [regular[0], *(a | b for a, b in zip(regular[1:], changes, strict=False))]
    fast, slow = Bench().send(*payloads), Bench()
    for payload in payloads:
        slow.send(payload).intake.forget_routes()
    assert (fast.values(), fast.rejected) == (slow.values(), slow.rejected)


@given(st.lists(st.tuples(st.sampled_from(["rpm", "oil"]), SCALARS), min_size=1, max_size=4))
def test_gateway_formats_read_a_value_as_plain_json_does(cells):
    """Regular messages are decoded all at once, and others value by value."""
    values = {"rpm": 1.5, "oil": 2.5} | dict(cells)
    stamp = {"SourceTimestamp": iso(T)}
    forms = [
        values,
        {name: {"value": value} for name, value in values.items()},
        {"values": [{"id": f"C.D.{n}", "v": v, "q": True, "t": T} for n, v in values.items()]},
        {"Payload": {name: {"Value": value} | stamp for name, value in values.items()}},
        {"Payload": {name: {"Value": v, "Status": 0} for name, v in values.items()}},
        {"fields": values},
    ]
    first, *others = (Bench().send(form).values() for form in forms)
    assert others == [first] * 5
