import math

from hypothesis import given, settings
from hypothesis import strategies as st

from bench import Bench, T
from turbinewatch.inputs.live.assembler import Assembler
from turbinewatch.inputs.live.table import GrowingTable, Table

TAGS = "{asset}/{sensor}"


def tell(bench, after, **values):
    for name, value in values.items():
        bench.send({"value": value, "timestamp": T + after}, topic=f"wt3/{name}")


def test_one_tag_a_topic_makes_one_row_a_round():
    bench = Bench(topic=TAGS)
    for rpm in b"1500", b" 1501\n", b'"1502"':
        bench.send(rpm, topic="wt3/rpm").send({"value": 60}, topic="wt3/oil")
        bench.send(b"7", topic="wt3/spare")
    assert [values for _, _, values in bench.rows(close=False)] == [
        [r, 60] for r in (1500, 1501, 1502)
    ]
    assert bench.rejected == {"unused": 3}


def test_deeper_topics_are_nested_names_and_quality_is_kept():
    bench = Bench(["gb.oil", "rpm"], topic=TAGS).send(b"Bad", topic="wt3/rpm")
    bench.send({"v": 60, "q": 0}, topic="wt3/gb/oil")
    assert bench.values() == [["bad", None]]


def test_a_setpoint_sent_once_is_held():
    bench = Bench(["rpm", "oil", "limit"], lasting=["limit"], topic=TAGS)
    tell(bench, 0, limit=5)
    for step in range(50):
        tell(bench, 10 * step, rpm=step, oil=1)
    assert bench.values() == [[step, 1, 5] for step in range(50)]


def test_a_retained_setpoint_is_used_but_a_retained_measurement_is_not():
    bench = Bench(["rpm", "oil", "limit"], lasting=["limit"], topic=TAGS)
    bench.send(b"5", topic="wt3/limit", retained=True).send(b"9", topic="wt3/oil", retained=True)
    assert bench.rows() == []
    tell(bench, 0, rpm=1)
    assert bench.values() == [[1, None, 5]]


def test_an_undated_setpoint_does_not_move_a_dated_clock():
    bench = Bench(["rpm", "limit"], lasting=["limit"], topic=TAGS)
    for step in range(3):
        bench.send(b"%d" % step, topic="wt3/limit")
        tell(bench, 10 * step, rpm=1)
    assert [time for _, time, _ in bench.rows()] == [0, 10, 20]
    assert bench.values()[-1] == [1, 2]


def test_a_tag_that_stops_is_missing_after_its_hold_time():
    def oil(**options):
        bench = Bench(topic=TAGS, **options)
        for step in range(9):
            tell(bench, 10 * step, rpm=step, **({"oil": 60} if step < 2 else {}))
        return [values[1] for values in bench.values()]

    assert oil() == [60] * 5 + [None] * 4
    assert oil(hold="15s") == [60] * 3 + [None] * 6
    assert oil(hold="forever") == oil(is_off=lambda row: True) == [60] * 9


def test_a_key_that_drops_out_of_whole_samples_is_missing_at_once():
    whole = [{"timestamp": T + i, "rpm": i, "oil": 60} for i in range(5)]
    bench = Bench().send(*whole[:3], {"timestamp": T + 3, "rpm": 3}, whole[4])
    assert [values[1] for values in bench.values()] == [60, 60, 60, None, 60]


def test_rows_do_not_wait_for_a_sensor_that_is_known_to_be_missing():
    bench = Bench().send(*({"timestamp": T + 10 * i, "rpm": i} for i in range(3)))
    assert len(bench.rows(close=False)) == 3


def test_a_change_that_misses_its_row_is_in_the_next():
    bench = Bench(topic=TAGS, hold="forever")
    tell(bench, 0, rpm=1, oil=60)
    tell(bench, 10, rpm=2)
    bench.rows()
    tell(bench, 10, oil=61)
    tell(bench, 20, rpm=3)
    assert bench.values() == [[1, 60], [2, 60], [3, 61]]


def test_a_quiet_asset_gets_its_open_row_closed():
    bench = Bench(topic=TAGS)
    tell(bench, 0, rpm=1)
    for sweep in range(1, 6):
        assert bench.rows(close=False) == []
        bench.table("wt3").close_quiet_rows(sweep)
    assert bench.rows(close=False) == [("wt3", 0, [1, None])]


@given(st.lists(st.tuples(*[st.integers(0, 2)] * 3), min_size=1, max_size=20), st.randoms())
def test_changes_alone_rebuild_the_table_in_any_order_and_with_redelivery(rows, random):
    bench, before, expected = Bench("abc", topic=TAGS, hold="forever"), [None] * 3, []
    for step, row in enumerate(rows):
        changed = [(name, v) for name, v, old in zip("abc", row, before, strict=True) if v != old]
        random.shuffle(changed)
        for name, value in changed + changed[: random.randrange(3)]:
            tell(bench, 10 * step, **{name: value})
        expected += [("wt3", 10 * step, list(row))] * bool(changed)
        before = row
    assert bench.rows() == expected


@settings(max_examples=400)
@given(
    st.lists(
        st.sampled_from(["forget", "sweep"])
        | st.tuples(
            st.none() | st.integers(0, 40),
            st.dictionaries(
                st.sampled_from("abc"), st.sampled_from([0.0, 1.0, math.nan]), min_size=1
            ),
        ),
        max_size=25,
    ),
    st.booleans(),
)
def test_readings_in_any_order_make_rows_at_times_that_were_sent(events, is_recording):
    table = GrowingTable(10) if is_recording else Table([*"abc"], [3.5, 3.5, math.inf], 10.0)
    assembler, sent = Assembler(table, 0), set()
    for turn, event in enumerate(events):
        arrival = T + 15.0 * turn
        if event == "forget":
            assembler.forget()
        elif event == "sweep":
            table.close_all_rows()
        else:
            sent.add(time := arrival if event[0] is None else T + 4.0 * event[0])
            values = {table.column(name): value for name, value in event[1].items()}
            assembler.add(None if event[0] is None else time, arrival, values)
    table.close_all_rows()
    assert {time for _, time, _ in table.ready} <= sent
    assert bool(table.ready) == bool(sent)
    assert is_recording or {len(packed) for _, _, packed in table.ready} <= {24}
