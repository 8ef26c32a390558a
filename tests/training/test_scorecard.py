"""The aims in docs/detection.md, with default settings."""

import functools

import pytest

from turbinewatch_training.benchmarks.detection import detectors
from turbinewatch_training.benchmarks.detection.baselines import textbook
from turbinewatch_training.benchmarks.detection.cases import CASES
from turbinewatch_training.recipe import Recipe

# The aims that are out of reach, by case and figure.
MISSED = {
    "wind-fleet": ["Faults found and named, %", "Second faults found and named, %"],
    "new-unit": [
        "Faults found and named, %",
        "With further alarms, %",
        "Second faults found and named, %",
    ],
    "tep": ["Faulty rows in alarm, %"],
    "turbofan-regimes": ["Median cycles of unbroken warning"],
    "skab": ["F1", "Healthy rows in alarm, %"],
    "wild-tag": ["Faults found and named with it, %"],
    "sisters": ["Alarms in its first week"],
}


@pytest.fixture(scope="module")
def product():
    return detectors.Product().detector(Recipe())


@pytest.fixture(scope="module")
def figures(data, product):
    return functools.cache(lambda case: {f.name: f for f in CASES[case](data, product)})


@pytest.mark.parametrize("case", CASES)
def test_the_aims_are_met(figures, case):
    assert {name for name, f in figures(case).items() if not f.is_met} <= set(MISSED.get(case, ()))


@pytest.mark.xfail(strict=True, reason="docs/detection.md gives the measured value")
@pytest.mark.parametrize(("case", "name"), [(c, n) for c, names in MISSED.items() for n in names])
def test_an_aim_that_is_missed(figures, case, name):
    assert figures(case)[name].is_met


def test_the_baseline_can_alarm(data):
    faulty, _ = CASES["tep"](data, textbook(Recipe(nonlinear=False)))
    assert faulty.value > 70


def test_the_real_turbine_beside_pca(figures, data):
    alarms, found, *_ = figures("gas-turbine").values()
    _, they_found, *_ = CASES["gas-turbine"](data, textbook(Recipe(nonlinear=False)))
    assert found.value > max(2 * they_found.value, 75)
    assert alarms.value < 15


def test_unmarked_faults_in_the_history_do_not_blind_it(data, product):
    alarms, found, *_ = CASES["gas-turbine"](data, detectors.with_unmarked_faults(product, 0))
    assert found.value >= 80
    assert alarms.value < 15


@pytest.mark.xfail(strict=True, reason="faults of four rows are too brief to be set aside")
def test_nor_do_brief_ones_in_a_short_history(data, product):
    faulty, healthy = CASES["tep"](data, detectors.with_unmarked_faults(product, 0))
    assert faulty.value >= 80
    assert healthy.value <= 1
