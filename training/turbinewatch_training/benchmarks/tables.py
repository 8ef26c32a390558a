"""Figures as Markdown tables."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from turbinewatch.names import printable


@dataclass(frozen=True)
class Table:
    """Cells that are text already, for a page or for Markdown."""

    title: str
    columns: list[str]
    rows: dict[str, list[str]]

    def markdown(self) -> Iterator[str]:
        yield from _heading(self.title, self.columns)
        yield from (_line(name, cells) for name, cells in self.rows.items())
        yield ""


def table(title: str, rows: Iterable[tuple[str, list[dict[str, float]]]]) -> Iterator[str]:
    """Each row has its figures for every seed; where seeds differ, the range is shown."""
    for number, (name, runs) in enumerate(rows):
        if number == 0:
            yield from _heading(title, list(runs[0]))
        yield _line(name, [span([run[key] for run in runs]) for key in runs[0]])
    yield ""


def _heading(title: str, columns: list[str]) -> list[str]:
    return [_line(title, columns), "|---|" + "--:|" * len(columns)]


def _line(name: str, cells: list[str]) -> str:
    escaped = (printable(cell).replace("|", r"\|") for cell in (name, *cells))
    return f"| {' | '.join(escaped)} |"


def span(values: list[float]) -> str:
    low, high = (
        f"{value:.{3 if value < 1 else 2 if value < 10 else 1}f}"
        for value in (min(values), max(values))
    )
    return low if low == high else f"{low} to {high}"
