import numpy as np
import pytest

from turbinewatch.inputs.files.read_options import ReadOptions
from turbinewatch.inputs.files.reader import read_history


@pytest.mark.parametrize(
    ("readings", "expected"),
    [((20, 21, 25), 22), ((20, -9999, 24), 22), ((-9999, -9999, -9999), -9999)],
    ids=["mean", "a code is no reading", "nothing but codes"],
)
def test_a_longer_step_takes_the_mean_of_its_readings(tmp_path, readings, expected):
    lines = [
        f"2026-01-01T{hour:02}:{minute}:00Z,{reading},{hour}"
        for hour in range(6)
        for minute, reading in zip((20, 21, 22), readings, strict=True)
    ]
    (path := tmp_path / "rows.csv").write_text("\n".join(["timestamp,oil,load", *lines]))
    history = read_history([path], ReadOptions(step=3600))
    np.testing.assert_array_equal(history.columns(["oil"]), np.full((6, 1), expected))
