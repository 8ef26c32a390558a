"""The cases' figures as Markdown."""

from collections.abc import Callable, Iterator
from pathlib import Path

from turbinewatch_training.benchmarks.detection.baselines import textbook
from turbinewatch_training.benchmarks.detection.cases import CASES
from turbinewatch_training.benchmarks.detection.detectors import Product
from turbinewatch_training.benchmarks.detection.faults import Detector
from turbinewatch_training.benchmarks.tables import Table, span
from turbinewatch_training.recipe import Recipe


def detection_tables(cases: list[str], data: Path, seeds: int, ablation: bool) -> Iterator[str]:
    product = Product()
    detectors: dict[str, Callable[[int], Detector]] = {
        "turbinewatch": lambda seed: product.detector(Recipe(seed=seed)),
        "PCA": lambda _: textbook(Recipe(nonlinear=False)),
        "Plain DANN": lambda seed: textbook(Recipe(seed=seed, objective="reconstruction")),
    }
    detectors |= product.ablations() if ablation else {}
    for case in cases:
        rows: dict[str, list[str]] = {}
        for detector in detectors.values():
            runs = [CASES[case](data, detector(seed)) for seed in range(seeds)]
            for figures in zip(*runs, strict=True):
                cells = rows.setdefault(figures[0].name, [figures[0].aim])
                is_missed = len(cells) == 1 and not all(figure.is_met for figure in figures)
                cells.append(span([figure.value for figure in figures]) + " (missed)" * is_missed)
        yield from Table(case, ["Aim", *detectors], rows).markdown()
