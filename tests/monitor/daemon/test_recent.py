import pytest

from turbinewatch.daemon.recent import Recent
from turbinewatch.engine.engine import Engine


@pytest.mark.parametrize(
    ("arrivals", "age", "patience"),
    [
        ([0, 600, 1200], 0, 1800),
        ([0, 0, 0], 0, 1800),
        ([0, 600, 1200], 8 * 3600, 1800),
        ([0, 0.1, 0.2], 86400, 60),
    ],
    ids=["live", "a backlog that caught up", "a clock in the wrong zone", "a replay"],
)
def test_how_long_silence_may_last_with_ten_minute_samples(model, later, arrivals, age, patience):
    history, engine, recent = later(3), Engine(model), Recent(model)
    recent.make_room(1)
    engine.add_assets(history.assets)
    for row, now in enumerate(arrivals):
        sample = history[row : row + 1]
        recent.hear(sample.slots, sample.times, now)
        recent.add(next(engine.score(sample.slots, sample.times, sample.readings)).results)
    heard = [
        len(recent.heard_lately(now + wait, history.times[-1] + age + wait, None))
        for wait in (patience - 1, patience + 1)
    ]
    assert heard == [1, 0]
