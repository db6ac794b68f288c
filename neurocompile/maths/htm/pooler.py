"""The spatial pooler (Cui, Ahmad & Hawkins 2017): any sparse input to a few active columns."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from math import floor, prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array, kron

from neurocompile.maths.arrays import Array, Indices
from neurocompile.maths.htm.bits import as_bits, inner, kernel
from neurocompile.maths.htm.checks import FULL, Parameters, Saved, State, units

OUTSIDE_POOL = -1
REVIEW_PERIOD = 50  # steps between updates of the least duties and of the inhibition radius


@dataclass(frozen=True)
class PoolerParameters(Parameters):
    """For topology, give both shapes the same number of dimensions. Bits count row by row."""

    input_shape: tuple[int, ...]
    column_shape: tuple[int, ...] = (2048,)
    active_columns: int = 40  # under local inhibition this sets the density
    potential_share: float = 0.5
    potential_radius: int | None = None  # None reaches the whole input
    wrap: bool = False
    local_inhibition: bool = False
    stimulus_threshold: int = 0  # at 0, even an empty input activates columns
    connected_permanence: float = 0.1
    increment: float = 0.05
    decrement: float = 0.008
    boost_strength: float = 0.0
    duty_period: int = 1000  # the steps over which a column's wins and overlaps are averaged
    # A column that overlaps the input less often than this share of the busiest is strengthened.
    least_duty_share: float = 0.001

    @property
    def inputs(self) -> int:
        return prod(self.input_shape)

    @property
    def columns(self) -> int:
        return prod(self.column_shape)

    @property
    def most_neighbours(self) -> int:
        """About how many pairs of columns can compete under local inhibition."""
        return bool(self.local_inhibition) * int(self.columns) ** 2 * self.reach // int(self.inputs)

    @property
    def reach(self) -> int:
        """The most inputs from which a column draws its pool."""
        width = self.inputs if self.potential_radius is None else 2 * self.potential_radius + 1
        return int(prod(min(size, width) for size in self.input_shape))

    def _faults(self) -> Iterator[str]:
        for name in "input_shape", "column_shape":
            shape = getattr(self, name)
            is_shape = isinstance(shape, tuple) and shape
            if not (is_shape and all(isinstance(n, int | np.integer) and n > 0 for n in shape)):
                yield f"{name} is {shape!r}. Use a tuple of positive whole numbers, like (400,)."
        yield from self._whole("active_columns", most=self.columns)
        yield from self._positive("potential_share", "connected_permanence", most=1)
        yield from self._permanences("connected_permanence", "increment", "decrement")
        yield from self._real("boost_strength", least=0, most=500)
        yield from self._whole("duty_period")
        yield from self._real("least_duty_share", least=0, most=1)
        if self.potential_radius is not None:
            yield from self._whole("potential_radius", least=0)
        yield from self._whole("stimulus_threshold", least=0, most=self.pool_size(self.reach))
        has_topology = self.local_inhibition or self.potential_radius is not None
        if has_topology and len(self.input_shape) != len(self.column_shape):
            yield "input_shape and column_shape differ in dimensions. Give topology equal ones."

    def pool_size(self, reach: int) -> int:
        return max(1, floor(self.potential_share * reach + 0.5))


class SpatialPooler:
    """Boosts stay in force with learning off, so that freezing does not change the code."""

    def __init__(self, parameters: PoolerParameters, seed: int = 0) -> None:
        parameters.check()
        self.parameters = parameters
        self.steps = 0  # those with learning on
        columns = parameters.columns
        self._threshold = units(parameters.connected_permanence)
        self._changes = units(parameters.increment), units(parameters.decrement)
        self._density = parameters.active_columns / columns
        self._shape = columns, parameters.inputs
        self.boosts: Array = np.ones(columns)
        self.active_duty: Array = np.zeros(columns)
        self.overlap_duty: Array = np.zeros(columns)
        self._least_duty: Array = np.zeros(columns)
        self._overlaps = np.zeros(columns, np.int32)
        self._scores, self._best = np.zeros(columns), np.zeros(parameters.active_columns)
        self._change = np.zeros(parameters.inputs, np.int16)
        self._set_permanences(self._first_permanences(np.random.default_rng(seed)))
        self._raise_starved(np.arange(columns))
        self._set_radius(self._fitting_radius() if parameters.local_inhibition else 1)

    def step(self, bits: ArrayLike, learn: bool = True) -> Indices:
        """The active columns for the active input bits."""
        parameters = self.parameters
        bits = as_bits(bits, self._shape[1], "the input bits")
        _score(self.connected, bits, self.boosts, self._overlaps, self._scores)
        least = float(parameters.stimulus_threshold)
        if parameters.local_inhibition:
            won, near = np.zeros(len(self._scores), np.bool_), self._neighbours
            _inhibit_locally(self._scores, least, self._density, near.indptr, near.indices, won)
            winners = np.flatnonzero(won)
        else:
            winners = np.empty(parameters.active_columns, np.int64)
            winners = winners[_inhibit_globally(self._scores, least, self._best, winners) :]
        if learn:
            self._learn(bits, winners)
        return winners

    def state(self) -> State:
        return {
            "steps": np.array(self.steps),
            "inhibition_radius": np.array(self.inhibition_radius),
            "permanences": self.permanences.copy(),
            "active_duty": self.active_duty.copy(),
            "overlap_duty": self.overlap_duty.copy(),
            "least_duty": self._least_duty.copy(),
            "boosts": self.boosts.copy(),
        }

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        saved, by_column = Saved(state), self._shape[:1]
        steps, radius = saved.count("steps"), saved.count("inhibition_radius")
        permanences = saved.whole("permanences", self._shape, OUTSIDE_POOL, FULL)
        names = "active_duty", "overlap_duty", "least_duty"
        duties = [saved.real(name, by_column, 0, 1) for name in names]
        self.boosts = saved.real("boosts", by_column, 0)
        self.steps = steps
        self.active_duty, self.overlap_duty, self._least_duty = duties
        self._set_permanences(permanences.astype(np.int16))
        self._set_radius(radius)

    def _learn(self, bits: Indices, winners: Indices) -> None:
        parameters, (increment, decrement) = self.parameters, self._changes
        self.steps += 1
        self._change.fill(-decrement)
        self._change[bits] = increment
        _adapt(self.permanences, self.connected, winners, self._change, self._threshold)
        self._raise_starved(winners)
        duties = self.active_duty, self.overlap_duty, self._least_duty
        period = min(self.steps, int(parameters.duty_period))
        if _update_duties(*duties, winners, self._overlaps, period):
            self._raise(np.flatnonzero(self.overlap_duty < self._least_duty))
        if parameters.boost_strength:
            target = self._density
            if parameters.local_inhibition:
                target = self._neighbours @ self.active_duty / np.diff(self._neighbours.indptr)
            self.boosts = np.exp(parameters.boost_strength * (target - self.active_duty))
        if self.steps % REVIEW_PERIOD == 0:
            highest = self.overlap_duty.max()
            if parameters.local_inhibition:
                self._set_radius(self._fitting_radius())
                near = self._neighbours
                highest = np.maximum.reduceat(self.overlap_duty[near.indices], near.indptr[:-1])
            self._least_duty[:] = parameters.least_duty_share * highest

    def _raise(self, columns: Indices) -> None:
        self._change.fill(max(1, self._threshold // 10))
        _adapt(self.permanences, self.connected, columns, self._change, self._threshold)

    def _raise_starved(self, columns: Indices) -> None:
        """Raise columns until they have enough connected synapses to win, or their whole pool."""
        while self.parameters.stimulus_threshold and len(columns):
            rows = self.permanences[columns]
            enough = np.minimum(self.parameters.stimulus_threshold, (rows >= 0).sum(axis=1))
            columns = columns[(rows >= self._threshold).sum(axis=1) < enough]
            self._raise(columns)

    def _first_permanences(self, random: np.random.Generator) -> NDArray[np.int16]:
        parameters, threshold = self.parameters, self._threshold
        reaches = [np.arange(parameters.inputs)] * parameters.columns
        if (radius := parameters.potential_radius) is not None:
            boxes = _boxes(parameters.column_shape, parameters.input_shape, radius, parameters.wrap)
            reaches = np.split(boxes.indices, boxes.indptr[1:-1])
        permanences = np.full(self._shape, OUTSIDE_POOL, np.int16)
        for row, reach in zip(permanences, reaches, strict=True):
            size = parameters.pool_size(len(reach))
            strong = random.integers(threshold, FULL + 1, size)
            weak = random.integers(0, threshold, size)
            pool = random.choice(reach, size, replace=False)
            row[pool] = np.where(random.random(size) < 0.5, strong, weak)
        return permanences

    def _set_permanences(self, permanences: NDArray[np.int16]) -> None:
        self.permanences = permanences  # (columns, inputs)
        # (inputs, columns), so that a sparse input reads only a few contiguous rows.
        self.connected = np.ascontiguousarray(self._threshold <= permanences.T).view(np.uint8)

    def _fitting_radius(self) -> int:
        """The radius, in columns, that matches the mean extent of their connected inputs."""
        inputs, columns = self.parameters.input_shape, self.parameters.column_shape
        grid, spans = self.connected.reshape(*inputs, -1), []
        for axis, size in enumerate(inputs):
            others = tuple(other for other in range(len(inputs)) if other != axis)
            used: Any = grid.any(axis=others)
            extent = size - used[::-1].argmax(axis=0) - used.argmax(axis=0)
            spans.append(extent * used.any(axis=0))
        diameter = np.mean(spans) * np.mean(np.divide(columns, inputs))
        return floor(max(1.0, float(diameter - 1) / 2) + 0.5)

    def _set_radius(self, radius: int) -> None:
        parameters, shape = self.parameters, self.parameters.column_shape
        if parameters.local_inhibition and radius != getattr(self, "inhibition_radius", None):
            self._neighbours = _boxes(shape, shape, radius, parameters.wrap)
        self.inhibition_radius = radius


def _boxes(
    column_shape: tuple[int, ...], shape: tuple[int, ...], radius: int, wrap: bool
) -> csr_array:
    """A row per column: the points of `shape` within `radius` of its centre in each dimension."""
    bands = []
    for columns, size in zip(column_shape, shape, strict=True):
        centres = (2 * np.arange(columns) + 1) * size // (2 * columns)
        distance = np.abs(centres[:, None] - np.arange(size))
        if wrap:
            distance = np.minimum(distance, size - distance)
        bands.append(csr_array(distance <= radius))
    boxes = csr_array(reduce(kron, bands))
    boxes.eliminate_zeros()
    boxes.sort_indices()
    return boxes


@kernel
def _score(connected: Any, bits: Indices, boosts: Array, overlaps: Any, scores: Array) -> None:
    overlaps[:] = 0
    for bit in bits:
        row = connected[bit]
        for column in range(len(row)):
            overlaps[column] += row[column]
    for column in range(len(scores)):
        scores[column] = overlaps[column] * boosts[column]


@inner
def _keep_highest(scores: Array, heap: Array) -> None:
    """Put each score that beats the heap's least, which is its first, in the place of that one."""
    for score in scores:
        if score <= heap[0]:
            continue
        place, child = 0, 1
        while child < len(heap):
            child += child + 1 < len(heap) and heap[child + 1] < heap[child]
            if score <= heap[child]:
                break
            heap[place] = heap[child]
            place, child = child, 2 * child + 1
        heap[place] = score


@kernel
def _inhibit_globally(scores: Array, least: float, best: Array, winners: Indices) -> int:
    """Fill the end of `winners` with the best columns, and return where they start.

    All that score above the last place win. Of those level with it, the highest indices do.
    """
    best[:] = least
    _keep_highest(scores, best)
    bar, places_left, start = best[0], 0, len(winners)
    for score in best:
        places_left += score == bar
    for column in range(len(scores) - 1, -1, -1):
        if scores[column] >= bar and (scores[column] > bar or places_left):
            places_left -= scores[column] == bar
            start -= 1
            winners[start] = column
    return start


@kernel
def _inhibit_locally(
    scores: Array, least: float, density: float, starts: Any, neighbours: Any, won: Any
) -> None:
    for column in range(len(scores)):
        score, near = scores[column], neighbours[starts[column] : starts[column + 1]]
        places = max(int(density * len(near) + 0.5), 1)  # A small neighbourhood still has a winner.
        for other in near:
            places -= scores[other] > score or (scores[other] == score and won[other])
            if places <= 0:
                break
        won[column] = places > 0 and score >= least


@kernel
def _adapt(permanences: Any, connected: Any, columns: Indices, change: Any, threshold: int) -> None:
    # Sixteen-bit arithmetic and no branches let the first loop vectorise.
    zero, full, bar = np.int16(0), np.int16(FULL), np.int16(threshold)
    for column in columns:
        row, crossed = permanences[column], False
        for bit in range(len(row)):
            before = row[bit]
            after = min(max(np.int16(before + change[bit]), zero), full)
            crossed |= (before >= zero) & ((before >= bar) != (after >= bar))
            row[bit] = after if before >= zero else before
        if crossed:
            for bit in range(len(row)):
                # Only a synapse within its change of the threshold can have crossed it.
                if abs(row[bit] - threshold) <= abs(change[bit]):
                    connected[bit, column] = row[bit] >= threshold


@kernel
def _update_duties(
    active: Array, overlap: Array, least: Array, winners: Indices, overlaps: Any, period: int
) -> bool:
    """Returns whether any column's overlap duty is under its minimum."""
    rate, any_weak = 1 / period, False
    for column in range(len(active)):
        active[column] -= rate * active[column]
        overlap[column] += rate * ((overlaps[column] > 0) - overlap[column])
        any_weak |= overlap[column] < least[column]
    for column in winners:
        active[column] = min(active[column] + rate, 1.0)
    return any_weak
