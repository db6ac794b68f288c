"""Linear stages: each is taken apart into the shapes that run fastest, and these kernels run them.

Bands and rows write `results`, events add to them, and a commit copies them to the signals.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numba import int64, uint64
from numpy.typing import NDArray
from scipy.sparse import csr_array

from neurocompile.maths.arrays import Array, Indices
from neurocompile.maths.vectors import dot, inlined

# Shorter stretches gain nothing from vector instructions.
LONG = 16
# A spike that reaches this many rows is sent to them, rather than looked up by each.
WIDE_FAN = 4
FIRING_SHARE = 0.05  # of neurons in a step, as far as sharing the work goes
# In multiplications: less work than this is not worth a meeting of threads.
LEAST_SHARED = 5000


class Linear(NamedTuple):
    """Each table's entries index `columns` and `weights`, and give a place in the signals."""

    rows: Indices  # (place, first entry, first entry of a closing stretch of columns, end)
    bands: Indices  # (place, rows, first entry, terms): row i reads each term's column + i
    events: Indices  # (place of the spike, first entry, end): here `columns` are places of rows
    columns: NDArray[np.uint32]
    weights: Array
    results: Array


@inlined
def run_rows(linear: Linear, first: int, last: int, signals: Array) -> None:
    rows, columns, weights = linear.rows, linear.columns, linear.weights
    for row in range(uint64(first), uint64(last)):
        start, middle, stop = uint64(rows[row, 1]), uint64(rows[row, 2]), uint64(rows[row, 3])
        total = dot(weights[middle:stop], signals[columns[middle] :]) if middle < stop else 0.0
        for entry in range(start, middle):
            total += weights[entry] * signals[columns[entry]]
        linear.results[uint64(rows[row, 0])] = total


@inlined
def run_bands(linear: Linear, first: int, last: int, signals: Array) -> None:
    for band in range(first, last):
        place, count = linear.bands[band, 0], linear.bands[band, 1]
        results = linear.results[place : place + count]
        for i in range(count):
            results[i] = 0.0
        for term in range(linear.bands[band, 3]):
            entry = linear.bands[band, 2] + term * count
            weights, read = linear.weights[entry:], signals[linear.columns[entry] :]
            for i in range(count):
                results[i] += weights[i] * read[i]


@inlined
def run_events(linear: Linear, first: int, last: int, signals: Array) -> None:
    events, places, weights, results = linear.events, linear.columns, linear.weights, linear.results
    for event in range(uint64(first), uint64(last)):
        spikes, start, stop = signals[uint64(events[event, 0])], events[event, 1], events[event, 2]
        if spikes == 0:
            continue
        # Which way a spike takes depends on the cuts between threads, so both must round alike.
        # `add_scaled` would not: it fuses the product with the sum.
        if places[stop - 1] - places[start] == stop - start - 1:
            reached, own = results[int64(places[start]) :], weights[start:stop]
            for i in range(len(own)):
                reached[i] += own[i] * spikes
        else:
            for entry in range(uint64(start), uint64(stop)):
                results[places[entry]] += weights[entry] * spikes


@inlined
def commit(linear: Linear, first: int, last: int, signals: Array) -> None:
    results, targets = linear.results[first:last], signals[first:]
    for i in range(len(results)):
        # A filter left alone would decay into subnormal numbers, which are very slow.
        targets[i] = 0.0 if abs(results[i]) < 1e-200 else results[i]


class LinearTables:
    """Gathers the tables, stage by stage."""

    def __init__(self, is_spike: NDArray[np.bool_], threads: int) -> None:
        self._is_spike, self._threads = is_spike, threads
        # By a stage's first event, the bounds of each thread's. Their rows do not overlap.
        self.event_cuts: dict[int, list[int]] = {}
        self._tables = {"rows": [np.zeros((0, 4))], "bands": [np.zeros((0, 4))]}
        self._tables["events"] = [np.zeros((0, 3))]
        self._columns: list[Indices] = [np.zeros(0, int)]
        self._weights: list[Array] = [np.zeros(0)]
        self._entries = 0
        self._counts = dict.fromkeys(self._tables, 0)

    def add(self, start: int, matrix: csr_array) -> dict[str, tuple[int, int]]:
        """Give the range that the stage takes in each table."""
        before = dict(self._counts)
        matrix = self._without_events(start, matrix.sorted_indices())
        is_single = np.ones(matrix.shape[0], bool)
        for first, last in bands_of(matrix):
            is_single[first:last] = False
            own, count = slice(*matrix.indptr[[first, last]]), last - first
            by_term = (
                part[own].reshape(count, -1).T.ravel() for part in (matrix.indices, matrix.data)
            )
            terms = (own.stop - own.start) // count
            self._append("bands", [start + first], [count], [self._store(*by_term)], [terms])
        self._add_rows(
            start + np.flatnonzero(is_single), matrix if is_single.all() else matrix[is_single]
        )
        return {name: (before[name], count) for name, count in self._counts.items()}

    def packed(self) -> Linear:
        return Linear(
            **{name: np.concatenate(rows).astype(np.int64) for name, rows in self._tables.items()},
            columns=np.concatenate(self._columns).astype(np.uint32),
            weights=np.concatenate(self._weights),
            results=np.zeros(len(self._is_spike)),
        )

    def _without_events(self, start: int, matrix: csr_array) -> csr_array:
        is_sent = self._is_spike & (
            np.bincount(matrix.indices, minlength=matrix.shape[1]) >= WIDE_FAN
        )
        if not is_sent.any():
            return matrix
        sent, cuts = matrix[:, is_sent], [self._counts["events"]]
        for first, last in pairwise(even_cuts(np.diff(sent.indptr) * FIRING_SHARE, self._threads)):
            part = sent[first:last].tocsc().sorted_indices()
            places = start + first + part.indices
            ends = self._store(places, part.data) + part.indptr.astype(np.int64)
            fields = np.flatnonzero(is_sent), ends[:-1], ends[1:]
            self._append("events", *(field[np.diff(ends) > 0] for field in fields))
            cuts.append(self._counts["events"])
        self.event_cuts[cuts[0]] = cuts
        matrix.data[is_sent[matrix.indices]] = 0
        matrix.eliminate_zeros()
        return matrix

    def _add_rows(self, places: Indices, matrix: csr_array) -> None:
        """Each row's longest stretch of consecutive columns goes last."""
        ends, columns = matrix.indptr.astype(np.int64), matrix.indices
        cuts = np.union1d(np.flatnonzero(np.diff(columns) != 1) + 1, ends)
        lengths, owners = np.diff(cuts), np.searchsorted(ends, cuts[:-1], side="right") - 1
        longest, closing = np.zeros((2, len(places)), np.int64)
        np.maximum.at(longest, owners, lengths)
        candidates = np.flatnonzero((lengths >= LONG) & (lengths == longest[owners]))
        chosen = candidates[np.unique(owners[candidates], return_index=True)[1]]
        closing[owners[chosen]] = lengths[chosen]
        ranks = 2 * owners
        ranks[chosen] += 1
        order = np.argsort(np.repeat(ranks, lengths), kind="stable")
        ends = ends + self._store(columns[order], matrix.data[order])
        self._append("rows", places, ends[:-1], ends[1:] - closing, ends[1:])

    def _store(self, columns: Indices, weights: Array) -> int:
        self._columns.append(columns)
        self._weights.append(weights)
        self._entries += len(weights)
        return self._entries - len(weights)

    def _append(self, table: str, *fields: Indices | list[int]) -> None:
        self._tables[table].append(np.column_stack(fields))
        self._counts[table] += len(fields[0])


def even_cuts(work: Array | Indices, threads: int) -> Indices:
    """The bounds of each thread's items, or of them all if they are not worth sharing."""
    done = np.concatenate([[0], np.cumsum(work)])
    if threads == 1 or len(work) == 1 or done[-1] < LEAST_SHARED:
        return np.array([0, len(work)])
    middles = (done[:-1] + done[1:]) / 2
    inner = np.searchsorted(middles, np.linspace(0, done[-1], threads + 1)[1:-1])
    return np.array([0, *inner, len(work)])


def bands_of(matrix: csr_array) -> list[tuple[int, int]]:
    """The long runs of rows in which each reads the columns after those of the row before."""
    if matrix.shape[0] < LONG:
        return []
    lengths = np.diff(matrix.indptr)
    owners = np.repeat(np.arange(len(lengths)), lengths)
    above = np.maximum(np.arange(matrix.nnz) - lengths[owners], 0)
    breaks = np.diff(lengths, prepend=-1) != 0
    breaks[owners[matrix.indices != matrix.indices[above] + 1]] = True
    cuts = np.append(np.flatnonzero(breaks), len(lengths))
    return [(int(cuts[i]), int(cuts[i + 1])) for i in np.flatnonzero(np.diff(cuts) >= LONG)]
