"""A core image: the cores, and how the host codes their inputs and decodes their outputs."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import DECODED, VOLTAGE, NeuronGroup, Probe
from neurocompile.maths.arrays import Array, Indices, assemble, consecutive, used_rows

from .board import Board
from .coding import Code
from .engine import Readout
from .scales import Scale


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
