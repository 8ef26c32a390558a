import numpy as np

from turbinewatch.daemon.journal import ASSETS_PER_ENTRY, Journal
from turbinewatch.engine.engine import Engine


def test_a_state_written_in_several_parts_comes_back_whole(model, later):
    names = [f"unit{number}" for number in range(2 * ASSETS_PER_ENTRY + 3)]
    engine, journal, history = Engine(model), Journal(model), later(12)
    engine.add_assets(names)
    last = np.full(12, len(names) - 1)
    history.readings[:, history.sensors.index("vibration_1")] += 20
    rows = last, history.times, history.columns(model.card.sensor_names)
    list(engine.score(*(column[:10] for column in rows)))
    _, *stored = (values for _, values in journal.statements(engine, names))
    journal.add(*(newer := [column[10:] for column in rows]))
    list(engine.score(*newer))
    stored += [values for _, values in journal.statements(engine, names)]

    recovered, its_names = Journal(model).recover(stored)
    assert (len(stored), its_names, list(recovered.alarms)) == (4, names, [last[0]])
    np.testing.assert_equal(dict(recovered.states.arrays()), dict(engine.states.arrays()))
