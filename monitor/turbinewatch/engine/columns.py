"""Dataclasses of arrays that share their first axis, such as one entry for each asset or row."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from turbinewatch.arrays import Array


@dataclass
class Columns:
    """Each field is an array, or more Columns. An entry is taken and put back as a whole."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, index: Array | slice | int) -> Self:
        return type(self)(*[column[index] for column in vars(self).values()])

    def __setitem__(self, index: Array | slice | int, entries: Self) -> None:
        for column, values in zip(vars(self).values(), vars(entries).values(), strict=True):
            column[index] = values

    def followed_by(self, *others: Self) -> Self:
        columns = zip(*(vars(part).values() for part in (self, *others)), strict=True)
        return type(self)(*map(_joined, columns))

    def arrays(self, prefix: str = "") -> Iterator[tuple[str, Array]]:
        """Every array, under the path of its field."""
        for name, column in vars(self).items():
            if isinstance(column, Columns):
                yield from column.arrays(f"{prefix}{name}.")
            else:
                yield prefix + name, column


def _joined(parts: tuple[Any, ...]) -> Any:
    first, *rest = parts
    return first.followed_by(*rest) if isinstance(first, Columns) else np.concatenate(parts)
