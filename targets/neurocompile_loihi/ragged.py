"""Lists of lists kept in flat arrays: list i is `flat[starts[i] : starts[i + 1]]`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.integer[Any]]


def starts_of(lengths: ArrayLike) -> Ints:
    """Where lists of these lengths start when laid end to end, and where the last one ends."""
    counts = np.asarray(lengths, np.int64)
    starts = np.zeros(len(counts) + 1, np.int64)
    counts.cumsum(out=starts[1:])
    return starts


def owners(starts: Ints) -> Ints:
    """For each item, the list that holds it."""
    return np.arange(len(starts) - 1, dtype=np.int32).repeat(starts[1:] - starts[:-1])


def ranges(firsts: Ints, lengths: Ints) -> Ints:
    """The ranges of these first values and lengths, end to end."""
    starts = starts_of(lengths)
    values = np.repeat(firsts - starts[:-1], lengths)
    values += np.arange(starts[-1])
    return values


def run_starts(*columns: NDArray[Any]) -> Ints:
    """The starts of the runs of items over which no column changes."""
    is_start = np.ones(len(columns[0]) + 1, bool)
    is_start[1:-1] = np.logical_or.reduce([column[1:] != column[:-1] for column in columns])
    return np.flatnonzero(is_start)


def totals(owner: Ints, amounts: NDArray[Any], n_owners: int) -> Ints:
    """The sum of the whole-numbered amounts that each owner has."""
    return np.bincount(owner, amounts, n_owners).astype(np.int64)


def count_distinct(owner: Ints, values: Ints, n_owners: int) -> Ints:
    """How many different values each owner has. Values are not negative."""
    keys = values.astype(np.int64) * n_owners + owner
    return np.bincount(np.unique(keys[run_starts(keys)[:-1]]) % max(n_owners, 1), None, n_owners)
