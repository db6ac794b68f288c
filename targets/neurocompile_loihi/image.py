"""A core image: the cores, and how the host codes their inputs and decodes their outputs."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from neurocompile.errors import TargetError
from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import DECODED, VOLTAGE, NeuronGroup, Probe
from neurocompile.maths.arrays import Array, Indices, assemble, consecutive, used_rows

from .board import Board
from .coding import LEVELS, Code
from .engine import Readout
from .scales import Scale
from .validator import validate


@dataclass(frozen=True, eq=False)
class Decoding:
    """All probes, side by side: the readout's sums + voltages @ from_voltages + offset."""

    sizes: dict[str, int]
    readout: Readout
    from_voltages: csr_array
    offset: Array

    @classmethod
    def of(cls, circuit: Graph, board: Board, scales: Mapping[str, Scale]) -> "Decoding":
        sizes = {probe.name: probe.size for probe in circuit.all(Probe)}
        columns, width = consecutive(sizes), sum(sizes.values())
        offset = np.zeros(width)
        spikes: list[tuple[Indices, Indices, csr_array]] = []
        voltages: list[tuple[Indices, Indices, csr_array]] = []
        for edge in (edge for name in sizes for edge in circuit.edges_into(name)):
            group, weights = circuit[edge.source], csr_array(edge.transform.T)
            assert isinstance(group, NeuronGroup)
            places = board.compartments(group.name), columns[edge.target]
            if edge.source_port == VOLTAGE:
                voltages.append((*places, weights / scales[group.name].vth))
            elif edge.source_port == DECODED:
                spikes.append((*places, group.decoder_matrix() @ weights))
                offset[columns[edge.target]] += group.offset @ weights
            else:
                spikes.append((*places, weights))
        shape = board.n_compartments, width
        from_voltages = assemble(shape, voltages)
        watched = used_rows(from_voltages)
        return cls(sizes, Readout(assemble(shape, spikes), watched), from_voltages[watched], offset)


@dataclass(frozen=True, eq=False)
class Image:
    board: Board
    codes: tuple[Code, ...]
    decoding: Decoding
    scales: dict[str, Scale]
    links: tuple[tuple[str, str], ...]  # the (source, target) groups that synapses join

    def check(self) -> None:
        """Raise a TargetError unless the cores are legal, and the host's side fits them."""
        validate(self.board)
        decoding, readout = self.decoding, self.decoding.readout
        width = sum(decoding.sizes.values())
        sources = {source.name: source.size for source in self.board.spike_sources}
        soundness = {
            "input codes": {c.source: 2 * LEVELS * len(c.entries) for c in self.codes} == sources
            and all(
                code.entries.shape == code.scales.shape and code.delay >= 0 for code in self.codes
            ),
            "decoding": decoding.offset.shape == (width,)
            and readout.spikes.shape == (self.board.n_compartments, width)
            and decoding.from_voltages.shape == (len(readout.voltages), width),
            "scales": set(self.scales) <= {group.name for group in self.board.groups},
        }
        for what, is_sound in soundness.items():
            if not is_sound:
                raise TargetError(f"The image is damaged in its {what}. Compile the model again.")
