"""The segments that can fire, which are the only ones that need a compartment."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from neurocompile.maths.htm import Segments, TemporalMemory

from ..ragged import Ints, starts_of

# A twin has the synapses of a basal segment, and the lowered threshold.
BASAL, TWINS, APICAL = "basal segments", "twin segments", "apical segments"
CELLS, CONTEXT, FEEDBACK = "cells", "context", "feedback"


class Kind(NamedTuple):
    """Segments that have the same job in the circuit."""

    name: str
    threshold: int
    sources: dict[str, slice]  # where each sender lies in the numbering of the segments' sources

    @property
    def is_apical(self) -> bool:
        return self.name == APICAL

    def segments(self, memory: TemporalMemory) -> Segments:
        return memory.apical if self.is_apical else memory.basal


def kinds_of(memory: TemporalMemory) -> list[Kind]:
    parameters = memory.parameters
    cells, threshold = parameters.total_cells, parameters.activation_threshold
    lateral = {CELLS: slice(0, cells), CONTEXT: slice(cells, cells + parameters.context_size)}
    kinds = [Kind(BASAL, threshold, lateral)]
    if parameters.feedback_size:
        kinds.append(Kind(APICAL, threshold, {FEEDBACK: slice(0, parameters.feedback_size)}))
        if parameters.lowered_threshold:
            kinds.append(Kind(TWINS, parameters.lowered_threshold, lateral))
    return kinds


@dataclass(frozen=True, eq=False)
class Detectors:
    slots: Ints
    owners: Ints
    synapses: csr_array  # (detectors, sources): 1 where a synapse is connected

    @classmethod
    def of(cls, memory: TemporalMemory, kind: Kind, slots: Ints | None = None) -> "Detectors":
        """Among all slots, or among these ascending ones."""
        segments = kind.segments(memory)
        connected = segments.synapses(slots, connected=True)
        holding, counts = np.unique(connected.slots, return_counts=True)
        can_fire = counts >= kind.threshold
        sources, able = connected.sources[np.repeat(can_fire, counts)], holding[can_fire]
        rows = (np.ones(len(sources), np.int16), sources, starts_of(counts[can_fire]))
        shape = (len(able), segments.source_count)
        return cls(able, segments.zone.owner[able].astype(np.int64), csr_array(rows, shape=shape))

    def __len__(self) -> int:
        return len(self.slots)

    def __getitem__(self, order: Ints) -> "Detectors":
        return Detectors(self.slots[order], self.owners[order], self.synapses[order])

    def equals(self, other: "Detectors") -> bool:
        return (
            np.array_equal(self.slots, other.slots)
            and np.array_equal(self.owners, other.owners)
            and (self.synapses != other.synapses).nnz == 0
        )
