from dataclasses import replace

import numpy as np
import pytest

from turbinewatch.inputs.files.reader import read_history
from turbinewatch.outputs.history_file import write_history


def saved_and_read(history, times, folder):
    write_history(replace(history, times=history.times[0] + times), folder / "history.csv")
    return read_history([folder / "history.csv"])


@pytest.mark.parametrize(("step", "unit"), [(0.1, 1), (10, 60)])
def test_rows_faster_than_their_times_are_all_kept_apart(later, tmp_path, step, unit):
    history, times = later(600), step * np.arange(600)
    read = saved_and_read(history, (times + 1e-6) // unit * unit, tmp_path)
    assert np.allclose(read.times - history.times[0], times, atol=1e-5)
    assert "were spread over it" in read.describe()


def test_copies_and_machines_that_take_turns_are_not_taken_for_a_faster_feed(later, tmp_path):
    two = later(300, 2)
    for history in later(300)[np.arange(600) // 2], replace(two, slots=0 * two.slots):
        read = saved_and_read(history, np.arange(600.0) // 2, tmp_path)
        assert len(np.unique(read.times)) == 300
