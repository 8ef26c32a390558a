import numpy as np

from turbinewatch.daemon.journal import ASSETS_PER_ENTRY, Journal
from turbinewatch.daemon.timeline import Timeline, Timelines
from turbinewatch.engine.engine import Engine


def test_a_state_written_in_several_parts_comes_back_whole(model, later):
    names = [f"unit{number}" for number in range(2 * ASSETS_PER_ENTRY + 3)]
    engine, journal, history = Engine(model), Journal(model), later(12)
    engine.add_assets(names)
    lines = Timelines.blank(len(names), model.card.step)
    last = np.full(12, len(names) - 1)
    history.readings[:, history.sensors.index("vibration_1")] += 20
    rows = last, history.times, history.columns(model.card.sensor_names)

    def score(part):
        samples = Timeline(lines, *(column[part] for column in rows)).place(None)
        journal.add(samples)
        list(engine.score(samples.slots, samples.clock, samples.readings, samples.stamps))
        return [values for _, values in journal.statements(engine, lines, names)]

    _, *stored = *score(slice(10)), *score(slice(10, None))
    recovered, its_lines, its_names = Journal(model).recover(stored)
    np.testing.assert_equal(dict(its_lines.arrays()), dict(lines.arrays()))
    assert (len(stored), its_names, list(recovered.alarms)) == (4, names, [last[0]])
    np.testing.assert_equal(dict(recovered.states.arrays()), dict(engine.states.arrays()))
