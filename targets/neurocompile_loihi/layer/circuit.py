"""A layer's cores as they run: spikes in, ticks, spikes out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from neurocompile.errors import TargetError
from neurocompile.maths.arrays import Indices
from neurocompile.maths.htm import TemporalMemory
from neurocompile.maths.htm.bits import NO_BITS, as_bits, copied

from ..board import Board
from ..cost import meter_of
from ..engine import Engine, Readout
from ..limits import CORES_PER_CHIP
from ..mapping import map_network
from ..network import Compartments, Network, Projection
from ..ragged import Ints
from .detectors import APICAL, BASAL, CELLS, CONTEXT, FEEDBACK, TWINS, kinds_of
from .logic import COLUMNS, Logic
from .units import SILENCING_BIAS, bias_for


class LayerCores(ABC):
    """A `LayerCircuit`, but for how the segments get onto the cores."""

    learns: bool
    engine: Engine

    def __init__(self, memory: TemporalMemory, emulator: type[Engine], chips: int | None) -> None:
        self._memory, self._emulator, self._chips = memory, emulator, chips
        self._kinds = kinds_of(memory)
        self._logic = Logic(memory.parameters)

    @abstractmethod
    def _take_synapses(self) -> None:
        """Make the cores hold the memory's connected synapses. This may start a new engine."""

    @abstractmethod
    def _slots(self, kind: str) -> Ints:
        """The memory's slot for each compartment of a kind of segment."""

    @property
    def facts(self) -> Mapping[str, Any]:
        board = self.engine.board
        return {
            "cores": self.cores,
            "chips": board.chips,
            "compartments": board.n_compartments,
            "ticks_per_symbol": self._logic.ticks_to_fire + 1,
            "segments": sum(int((self._slots(kind.name) >= 0).sum()) for kind in self._kinds),
        }

    @property
    def cores(self) -> int:
        return len(self.engine.board.core_starts) - 1

    def chips_for(self, cores: Mapping[str, int]) -> int:
        total = sum(cores.values())
        chips = -(-total // CORES_PER_CHIP)
        if self._chips is not None and chips > self._chips:
            shares = ", ".join(f"{part} {count:,}" for part, count in cores.items() if count)
            raise TargetError(
                f"The model needs {total:,} cores ({shares}), and chips={self._chips} allows "
                f"{self._chips * CORES_PER_CHIP:,}.\n"
                f"Allow chips={chips}, or make those parts smaller."
            )
        return chips

    def fire(self, columns: Indices, feedback: Indices) -> tuple[Indices, Indices]:
        parameters = self._memory.parameters
        columns = as_bits(columns, parameters.columns, "the active columns")
        self._tick(FEEDBACK, as_bits(feedback, parameters.feedback_size, "the feedback bits"))
        apical = self._active_segments(APICAL) if parameters.feedback_size else NO_BITS
        for _ in range(self._logic.ticks_to_fire - 2):
            self._tick(COLUMNS, NO_BITS)
        self._tick(COLUMNS, columns)
        return self._spiking(CELLS), apical

    def predict(self, context: Indices) -> Indices:
        size = self._memory.parameters.context_size
        self._tick(CONTEXT, as_bits(context, size, "the context bits"))
        return self._active_segments(BASAL)

    def reload(self) -> None:
        self._take_synapses()
        self._write_thresholds()
        # All that the cores remember is the basal segments' spikes, which one tick brings back.
        heard, n_cells = copied(self._memory.basal.zone.heard), len(self._cells)
        self.engine.set_spiking(self._cells[heard[heard < n_cells]])
        if len(heard):
            self._tick(CONTEXT, heard[heard >= n_cells] - n_cells)

    def meter(self) -> Callable[[], Mapping[str, Any]]:
        """Covers the ticks since the layer was last lowered."""
        return meter_of(self.engine)

    def close(self) -> None:  # noqa: B027
        """It holds nothing but memory."""

    def _start(self, groups: list[Compartments], projections: list[Projection]) -> Board:
        network = Network(self._logic.sources, tuple(groups), tuple(projections))
        board = map_network(network, self._chips)
        self.engine = self._emulator(board, Readout(csr_array((board.n_compartments, 0)), NO_BITS))
        self._cells = board.compartments(CELLS)
        self._group_numbers = {group.name: number for number, group in enumerate(groups)}
        self._inputs = {source.name: board.sources(source.name) for source in network.sources}
        self._spikes = np.zeros((1, board.n_sources), np.uint8)
        self._write_thresholds()
        return board

    def _write_thresholds(self) -> None:
        """Dead cells never fire, and the lowered threshold holds only while nothing is learned."""
        if TWINS in self._group_numbers:
            rule = self._memory.basal.rule
            threshold = rule.activation_threshold if self.learns else rule.lowered_threshold
            self.engine.write("bias", self.engine.board.compartments(TWINS), bias_for(threshold))
        self.engine.write("bias", self._cells, bias_for(self._logic.gates[CELLS].threshold))
        self.engine.write("bias", self._cells[self._memory.dead_cells], SILENCING_BIAS)

    def _tick(self, source: str, bits: Indices) -> None:
        self._spikes[:] = 0
        self._spikes[0, self._inputs[source][bits]] = 1
        self.engine.advance(self._spikes)

    def _spiking(self, group: str) -> Indices:
        columns, spiking = self.engine.board.columns, self.engine.spiking()
        members = columns.member[spiking[columns.group[spiking] == self._group_numbers[group]]]
        return np.sort(members).astype(np.int64)

    def _active_segments(self, kind: str) -> Indices:
        return np.sort(self._slots(kind)[self._spiking(kind)]).astype(np.int64)
