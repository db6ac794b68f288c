"""The gates between segments and cells: which cells of an active column fire.

A flag belongs to a cell, and its column flag is the OR over the column. So "flag - column flag"
is -1 for a cell that another one beats, and 0 otherwise, and a cell fires if its column is active
and nothing beats it. With feedback, "favoured" cells beat the others before that.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from neurocompile.errors import TargetError
from neurocompile.maths.htm import MemoryParameters

from .. import limits
from ..network import Compartments, Projection, SpikeSource
from ..ragged import Ints
from .detectors import APICAL, BASAL, CELLS, CONTEXT, FEEDBACK, TWINS
from .units import PART, WIDEST_WEIGHT, connect, units

COLUMNS = "columns"
PREDICTED, PREDICTED_COLUMNS = "predicted flags", "predicted column flags"
DEPOLARISED, DEPOLARISED_COLUMNS = "basal flags", "basal column flags"
NEARLY_DEPOLARISED, FAVOURED = "twin flags", "favoured flags"

# A weight that all the apical segments of one cell together cannot exceed
GATING = 2048
MOST_CELLS_WITH_FEEDBACK = WIDEST_WEIGHT - 1


class Gate(NamedTuple):
    """A unit for each cell, or each column, that has a segment of one of the kinds `needs`."""

    needs: tuple[str, ...]
    inputs: dict[str, int]  # the weight from each group's units for the same cell or column
    threshold: int = 1
    per_column: bool = False


class Logic:
    def __init__(self, parameters: MemoryParameters) -> None:
        self.parameters = parameters
        if parameters.feedback_size:
            _check_feedback(parameters)
            self.gates = _gates_with_feedback(parameters)
        else:
            self.gates = _flags(PREDICTED, PREDICTED_COLUMNS)
            self.gates[CELLS] = Gate((), {COLUMNS: 1, PREDICTED: 1, PREDICTED_COLUMNS: -1})
        # From the basal segments' spikes to the cells'. Feedback goes in first, and columns last.
        self.ticks_to_fire = 3 if parameters.feedback_size else 2
        self.sources = (
            SpikeSource(COLUMNS, PART, parameters.columns),
            SpikeSource(CONTEXT, PART, parameters.context_size),
            SpikeSource(FEEDBACK, PART, parameters.feedback_size),
        )

    def cells_per_unit(self, gate: str) -> int:
        return self.parameters.cells if self.gates[gate].per_column else 1

    def listeners(self, group: str) -> list[str]:
        return [name for name, gate in self.gates.items() if group in gate.inputs]

    def build(
        self, owners: Mapping[str, Ints], spare_slots: Ints | int = 0
    ) -> tuple[list[Compartments], list[Projection]]:
        """The gates for segments with these owners, by kind, and all the projections into them."""
        # Which cells each unit stands for
        covers = {kind: self._cover(cells, 1) for kind, cells in owners.items()}
        covers[COLUMNS] = self._cover(np.arange(self.parameters.columns), self.parameters.cells)
        every_cell = np.arange(self.parameters.total_cells)
        groups, projections = [], []
        for name, gate in self.gates.items():
            served = [owners[kind] for kind in gate.needs] or [every_cell]
            width = self.cells_per_unit(name)
            members = np.unique(np.concatenate(served) // width)
            covers[name] = self._cover(members, width)
            breaks = range(0, len(members), limits.MAX_COMPARTMENTS)
            spare = spare_slots if name == CELLS else 0
            groups.append(units(name, len(members), gate.threshold, breaks, spare))
            for source, weight in gate.inputs.items():
                weights = weight * (covers[source] @ covers[name].T).sign()
                if source == FAVOURED:
                    weights = weights - covers[source] @ covers[COLUMNS].T @ covers[COLUMNS]
                projections.append(connect(source, name, weights))
        return groups, projections

    def _cover(self, members: Ints, width: int) -> csr_array:
        cells = (members[:, None] * width + np.arange(width)).ravel()
        rows = (np.ones(len(cells), np.int32), cells, np.arange(len(members) + 1) * width)
        return csr_array(rows, shape=(len(members), self.parameters.total_cells))


def _flags(of_cells: str, of_columns: str) -> dict[str, Gate]:
    return {
        of_cells: Gate((BASAL,), {BASAL: 1}),
        of_columns: Gate((BASAL,), {BASAL: 1}, per_column=True),
    }


def _gates_with_feedback(parameters: MemoryParameters) -> dict[str, Gate]:
    gates = _flags(DEPOLARISED, DEPOLARISED_COLUMNS)
    basis = DEPOLARISED
    if parameters.lowered_threshold:
        basis = NEARLY_DEPOLARISED
        gates[basis] = Gate((TWINS,), {TWINS: 1})
    gates[FAVOURED] = Gate((APICAL,), {APICAL: 1, basis: GATING}, threshold=GATING + 1)

    if parameters.apical_mode == "depolarise":
        # Feedback alone predicts a cell, unless its column has a basal prediction.
        inputs = {APICAL: 1, DEPOLARISED: 2 * GATING, DEPOLARISED_COLUMNS: -GATING}
        gates[PREDICTED] = Gate((BASAL, APICAL), inputs)
        inputs = {APICAL: 1, DEPOLARISED_COLUMNS: 1}
        gates[PREDICTED_COLUMNS] = Gate((BASAL, APICAL), inputs, per_column=True)
    else:
        gates[PREDICTED] = Gate((BASAL,), {DEPOLARISED: 1})
        gates[PREDICTED_COLUMNS] = Gate((BASAL,), {DEPOLARISED_COLUMNS: 1}, per_column=True)

    # No tick is left for a column flag of the favoured, so each also gives -1 to its whole column.
    # Its own cell then has at least +1, which makes up for not being predicted.
    drive = parameters.cells + 1
    inputs = {COLUMNS: drive, FAVOURED: drive, PREDICTED: 1, PREDICTED_COLUMNS: -1}
    return gates | {CELLS: Gate((), inputs, threshold=drive)}


def _check_feedback(parameters: MemoryParameters) -> None:
    for field, most in ("cells", MOST_CELLS_WITH_FEEDBACK), ("max_segments", GATING):
        if (value := getattr(parameters, field)) > most:
            raise TargetError(
                f"{PART}: {field}={value} is more than Loihi's weights can hold with apical "
                f"feedback.\nUse {field}={most} or fewer, or leave out the feedback."
            )
