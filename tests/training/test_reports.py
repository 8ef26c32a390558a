from dataclasses import replace

import pytest

from support import turbinewatch
from turbinewatch.outputs.backtest import run_backtest
from turbinewatch.outputs.history_file import write_history
from turbinewatch.simulation.plant import Fault
from turbinewatch_training.pipeline import train
from turbinewatch_training.preparation.prepare import prepare
from turbinewatch_training.products import make
from turbinewatch_training.recipe import Recipe
from turbinewatch_training.report.sensitivity import sensitivities

MARKUP = "<script>alert(1)</script> $x^$"


@pytest.fixture
def page(browser):
    def open_and_check(path):
        browser.get(path.as_uri())
        assert browser.execute_script(
            "return [...document.images].every(i => i.naturalWidth > 300)"
        )
        assert browser.execute_script("return document.scripts.length") == 0
        assert browser.execute_script("return performance.getEntriesByType('resource')") == []
        return lambda selector: [e.text for e in browser.find_elements("css selector", selector)]

    return open_and_check


def test_the_training_report(later, page, tmp_path):
    faults = [Fault("bearing_wear", 0, range(start, start + 60)) for start in (500, 1500, 2500)]
    history = later(3000, 1, faults)
    history.readings[:, 1] = 7
    history = replace(history, sensors=[MARKUP, *history.sensors[1:]])
    make(history, Recipe(), ["<b>.csv"]).save(tmp_path / "model.onnx")
    texts = page(tmp_path / "model.html")
    assert "a month per asset" in texts("#summary")[0]
    assert texts("#sensors td:first-child")[0] == MARKUP
    assert len(texts("#sensors .good, #sensors .fair, #sensors .weak")) == 54
    assert texts("#sensors .input") == ["input"]
    assert texts("#left-out td") == ["ambient_pressure", "constant"]
    assert len(texts("img")) == 3
    assert sum(map(int, texts("#confusion tr:last-child td"))) == 60


def test_a_backtest_report_compares_two_models(later, model_file, page, tmp_path):
    overhauled = later(3000, 1, [Fault("sensor_drift", 0, range(3000))])[1000:]
    recipe = Recipe(nonlinear=False)
    make(replace(overhauled, labels=None), recipe, []).save(tmp_path / "new.onnx")
    write_history(replace(overhauled, assets=[MARKUP]), tmp_path / "rows.csv")
    turbinewatch(
        *("score", model_file, tmp_path / "rows.csv"),
        *("--compare", tmp_path / "new.onnx", "--report", tmp_path / "report.html"),
    )
    texts = page(tmp_path / "report.html")
    assert "Alarms 1 0" in texts("#summary tr")
    (episode,) = texts(".alarms tr")[1:]
    assert episode.startswith(MARKUP)
    assert "quiet lube_oil_pressure" in episode


def test_the_smallest_detectable_shift_is_true(later):
    recipe = Recipe(nonlinear=False)
    trained = train(prepare(later(4000), recipe), recipe)
    for column, sensitivity in list(enumerate(sensitivities(trained)))[3::9]:
        for factor, flagged in (1.5, True), (0.3, False):
            history = later(4000)[:800]
            history.readings[:, column] += factor * sensitivity.lasting
            assert (run_backtest(trained.model, history).rows.alarm[300:].mean() > 0.5) == flagged
