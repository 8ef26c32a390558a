from contextlib import ExitStack

import pytest

from core import running_core


@pytest.fixture
def start(model, tmp_path):
    """Starts the daemon's core at the time of a history's first row."""
    with ExitStack() as running:

        def start(history, models=None, **settings):
            now = float(history.times[0])
            core = running_core(tmp_path, models or {"fleet": model}, now, **settings)
            return running.enter_context(core)

        yield start
