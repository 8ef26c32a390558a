import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from turbinewatch.model.tuning import Tuning
from turbinewatch_training.preparation.sensors import blank_sentinels, unusable_columns

ROWS = np.arange(2000)
RANDOM = np.random.default_rng(0)
NOISE = RANDOM.normal(size=len(ROWS))
WANDER = np.cumsum(NOISE)
LOAD = 0.6 + 0.39 * np.sin(ROWS / 40) + 0.002 * NOISE
COUNTER, ANGLE = "a counter or row number", "an angle that wraps around"


def reason(values, name="x", assets=1, keep=()):
    slots = np.arange(len(values)) * assets // len(values)
    return unusable_columns([name], np.float32(values)[:, None], slots, keep).get(name)


@pytest.mark.parametrize(
    "values",
    [
        ROWS,
        1e6 + np.cumsum(LOAD),
        np.cumsum(LOAD * 500) % 65536,
        np.cumsum(LOAD.reshape(-1, 20), axis=1).ravel(),
        np.cumsum(np.where(ROWS % 100 < 70, LOAD, -0.005)),
        np.where(ROWS == 700, 0, ROWS + 5000),
        ROWS % 7,
        41 + (ROWS > 900),
        8000 - ROWS / 6,
    ],
    ids=["row", "total", "16 bit", "daily", "net", "glitch", "weekday", "starts", "countdown"],
)
def test_counters_are_left_out(values):
    assert reason(values) == COUNTER


def test_each_asset_counts_for_itself():
    assert reason(ROWS % 10 * 1.5, assets=200) == COUNTER
    assert reason(ROWS // 500, assets=4) == "constant for each asset"


@pytest.mark.parametrize(("low", "turn"), [(0, 360), (-180, 360), (0, 2 * np.pi)])
@pytest.mark.parametrize("turns", [WANDER / 30, NOISE / 50, RANDOM.random(len(ROWS))])
def test_an_angle_that_wraps_is_left_out(low, turn, turns):
    assert reason(low + turn * (turns % 1)) == ANGLE


@pytest.mark.parametrize(
    "name", ["WindDirection", "wind_dir_avg", "Dir78mS", "Nacelle position", "yaw"]
)
def test_a_compass_bearing_is_left_out_before_it_has_wrapped(name):
    assert reason(200 + 20 * NOISE, name) == ANGLE
    assert reason(200 + 20 * NOISE, name, keep=[name.upper()]) is None


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("wander", WANDER),
        ("drift", ROWS / 100 + NOISE),
        ("power with trips", np.where(ROWS % 173 < 10, 0, 360 * LOAD)),
        ("pitch", np.where(ROWS % 300 < 20, 90, NOISE)),
        ("pump", ROWS // 50 % 2),
        ("speed sweep", 3.0 * (ROWS % 9)),
        ("bearing_temp", 60 + NOISE),
        ("direct_current", 60 + NOISE),
        ("Dir78mSStd", 6 + NOISE),
        ("vibration x direction", 6 + NOISE),
        ("yaw_error", NOISE),
    ],
)
def test_sensors_stay(name, values):
    assert reason(values, name) is None


def test_constant_empty_and_copied_columns_are_left_out():
    columns = [NOISE, np.ones(len(ROWS)), np.where(ROWS % 4, np.nan, NOISE), NOISE]
    assert unusable_columns(list("abcd"), np.float32(columns).T, ROWS * 0) == {
        "b": "constant",
        "c": "75% missing",
        "d": "a copy of a",
    }


@pytest.mark.parametrize("sentinel", [-9999, 888.8, -999.9, 32767, 3.4e38])
def test_a_sentinel_is_missing(sentinel):
    readings = np.float32([np.where(ROWS < 300, sentinel, 60 + NOISE), ROWS * 0 + sentinel]).T
    assert blank_sentinels(readings, Tuning().sentinel_distance).tolist() == [300, len(ROWS)]
    assert np.isnan(readings[:, 0]).tolist() == (ROWS < 300).tolist()


def test_a_true_reading_of_999_stays():
    assert blank_sentinels(
        np.float32(1000 + 5 * NOISE).round()[:, None], Tuning().sentinel_distance
    ).tolist() == [0]


@given(st.lists(st.integers(0, 1000), min_size=2).filter(lambda rises: any(rises[1:])))
def test_whatever_only_grows_is_left_out(rises):
    assert reason(np.cumsum(rises)) in (COUNTER, ANGLE)
