"""The host's side of learning on the cores: it codes errors, and reads and writes the weights."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray

from neurocompile.errors import InputError
from neurocompile.maths.arrays import Array
from neurocompile.target import Signals

from . import limits, rounding
from .board import Board
from .engine import Engine
from .ragged import Ints, starts_of
from .rounding import LEAST_STEP

LARGEST_WEIGHT = LEAST_STEP * rounding.WEIGHT_STEPS
# What an epoch cannot carry of an error, later ones do, but only so much.
MOST_OWED = 8.0 * limits.MAX_ERROR


@dataclass(frozen=True, eq=False)
class Lesson:
    """A group that learns, and the inputs that bring its error and the factor on its rate."""

    group: str
    part: str
    error: str | None
    gate: str | None
    # By dimension
    gains: Array  # the cores' error for one step of a unit error
    units: Array  # the model's weight for one unit of the cores'
    # By source neuron: how much more its spikes count than those of the mean one
    worth: Array | float = 1.0

    def as_steps(self, weights: Array, copies: int) -> Ints:
        """(sources, compartments). They round in different ways, so that their mean is close."""
        steps = (weights * self.worth).T / (self.units * LEAST_STEP)
        if np.abs(steps).max() > rounding.WEIGHT_STEPS:
            most = np.abs(self.units).min() / np.max(self.worth) * LARGEST_WEIGHT
            raise InputError(
                f"{self.part} holds weights of up to {most:.3g} on these cores.\n"
                "Give it these as its first weights, or a wider range=, and compile again."
            )
        offsets = (np.arange(2 * copies) + 0.5) / (2 * copies)
        rounded = np.floor(steps[:, :, None] + offsets).astype(np.int32)
        return (rounded * np.resize([1, -1], 2 * copies)).reshape(len(steps), -1)


class Teacher:
    def __init__(self, lessons: Sequence[Lesson], board: Board) -> None:
        self.lessons = {lesson.group: lesson for lesson in lessons}
        self._synapses = {name: synapses_onto(board, name) for name in self.lessons}
        self._starts = starts_of([len(lesson.gains) for lesson in lessons]).tolist()
        self.owed = np.zeros(self._starts[-1])
        dimension = np.zeros(board.n_compartments, np.int64)
        for lesson, first in zip(lessons, self._starts, strict=False):
            members = board.compartments(lesson.group).reshape(len(lesson.gains), -1)
            dimension[members] = first + np.arange(len(members))[:, None]
        self._dimensions = dimension[board.taught()]

    def errors(self, steps: int, inputs: Signals, phase: int) -> NDArray[np.int8]:
        wanted = np.zeros((steps, len(self.owed)))
        for lesson, first in zip(self.lessons.values(), self._starts, strict=False):
            if lesson.error:
                gains = lesson.gains * inputs[lesson.gate] if lesson.gate else lesson.gains
                wanted[:, first : first + len(lesson.gains)] = inputs[lesson.error] * gains
        errors = np.zeros((steps, len(self._dimensions)), np.int8)
        if (culprit := sum_epochs(wanted, phase, self.owed, self._dimensions, errors)) >= 0:
            lesson = list(self.lessons.values())[bisect_right(self._starts, culprit) - 1]
            raise InputError(f"{lesson.part} got an error that is not finite.\nUse finite numbers.")
        return errors

    def read(self, engine: Engine, group: str) -> Array:
        lesson, weights = self.lessons[group], engine.read_synapses(self._synapses[group])
        pairs = weights.reshape(len(weights), len(lesson.units), -1, 2).mean(axis=2)
        return (lesson.units * (pairs[..., 0] - pairs[..., 1]) / 2).T / lesson.worth

    def write(self, engine: Engine, group: str, weights: Array) -> None:
        synapses, lesson = self._synapses[group], self.lessons[group]
        steps = lesson.as_steps(weights, synapses.shape[1] // (2 * len(lesson.units)))
        engine.write_synapses(synapses.ravel(), LEAST_STEP * steps.ravel())


def synapses_onto(board: Board, group: str) -> Ints:
    """(sources, members): those that learn."""
    members, starts, blocks = board.compartments(group), board.core_starts, []
    for each, core in zip(board.learning, board.learning_cores(), strict=True):
        if starts[core] in members:
            ends = board.rows.starts[board.tables.row_starts[each.table : each.table + 2]]
            blocks.append(np.arange(*ends).reshape(-1, board.cores[core].size))
    return np.hstack(blocks)[:, np.argsort(np.argsort(members))]


@njit(cache=True)
def sum_epochs(
    wanted: Array, phase: int, owed: Array, dimensions: Ints, errors: NDArray[np.int8]
) -> int:
    """Put each epoch's sum in its last row. Give a dimension that is not finite, or -1."""
    for step in range(len(wanted)):
        for dimension in range(len(owed)):
            if not np.isfinite(wanted[step, dimension]):
                return dimension
            owed[dimension] = min(
                max(owed[dimension] + wanted[step, dimension], -MOST_OWED), MOST_OWED
            )
        if (phase + step + 1) % limits.LEARNING_EPOCH == 0:
            sent = np.clip(np.rint(owed), -limits.MAX_ERROR, limits.MAX_ERROR)
            owed -= sent
            errors[step] = sent[dimensions]
    return -1
