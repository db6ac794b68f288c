"""A core image: the cores, and how the host codes their inputs and decodes their outputs."""

from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csr_array

from neurocompile.errors import TargetError
from neurocompile.ir.learning import WEIGHTS
from neurocompile.ir.neurons import Discrete
from neurocompile.ir.nodes import DECODED, VOLTAGE, NeuronGroup, Probe
from neurocompile.maths.arrays import Array, Indices, assemble, consecutive, selection, used_rows

from .board import Board
from .coding import LEVELS, Code
from .engine import Readout
from .floors import Floor
from .limits import MAX_REFRACT_DELAY, MAX_VOLTAGE, U_LIMIT
from .lowering import Lowering
from .ragged import Ints
from .rounding import as_bias
from .scales import Scale, can_reach_floor
from .teacher import Lesson
from .validator import validate


@dataclass(frozen=True, eq=False)
class Decoding:
    """All probes, side by side: the readout's sums + voltages @ from_voltages + offset.

    Probes of learned weights add those, row by row, @ from_weights. After the voltages that are
    probed, the readout has those of the groups in `floors`.
    """

    sizes: dict[str, int]
    readout: Readout
    from_voltages: csr_array
    offset: Array
    from_weights: dict[str, csr_array] = field(default_factory=dict)  # by the group that learns
    floors: tuple[Floor, ...] = ()

    @classmethod
    def of(cls, lowering: Lowering, board: Board) -> "Decoding":
        circuit, scales = lowering.circuit, lowering.scales
        sizes = {probe.name: probe.size for probe in circuit.all(Probe)}
        columns, width = consecutive(sizes), sum(sizes.values())
        offset = np.zeros(width)
        spikes: list[tuple[Indices, Indices, csr_array]] = []
        voltages: list[tuple[Indices, Indices, csr_array]] = []
        from_weights: dict[str, csr_array] = {}
        for edge in (edge for name in sizes for edge in circuit.edges_into(name)):
            group, weights = circuit[edge.source], csr_array(edge.transform.T)
            places = board.compartments(group.name), columns[edge.target]
            if edge.source_port == WEIGHTS:
                placed = weights @ selection(columns[edge.target], width)
                from_weights[group.name] = placed + from_weights.get(group.name, 0)
            elif not isinstance(group, NeuronGroup):
                learner = lowering.learners[group.name]
                spikes.append((*places, learner.worth()[learner.rows()] @ weights))
            elif edge.source_port == VOLTAGE:
                voltages.append((*places, weights / scales[group.name].vth))
            elif edge.source_port == DECODED:
                spikes.append((*places, group.decoder_matrix() @ weights))
                offset[columns[edge.target]] += edge.transform @ group.offset
            else:
                spikes.append((*places, weights))
        shape = board.n_compartments, width
        from_voltages = assemble(shape, voltages)
        probed = used_rows(from_voltages)
        floors = {
            group.name: Floor(
                group.origin.part,
                group.neurons,
                own.vmin,
                U_LIMIT // own.vth,
                1 - 1 / own.membrane.memory,
            )
            for group in circuit.all(NeuronGroup)
            if can_reach_floor(circuit, group, own := scales[group.name])
        }
        watched = np.concatenate([probed, *map(board.compartments, floors)])
        readout = Readout(assemble(shape, spikes), watched)
        return cls(sizes, readout, from_voltages[probed], offset, from_weights, (*floors.values(),))


@dataclass(frozen=True, eq=False)
class Start:
    """A group rests until so many ticks are done. Then the host sets its u and v."""

    group: str
    ticks: int
    u: Ints
    v: Ints

    @classmethod
    def of(cls, group: NeuronGroup, scale: Scale) -> "Start":
        u: Array = np.zeros(group.neurons)
        if scale.accumulates:
            first = 0 if group.adaptation is None else group.adaptation
            u = first * scale.in_u - as_bias(group.bias * scale.in_bias)
        v = np.clip(group.voltage * scale.vth, scale.vmin, MAX_VOLTAGE)
        late = round(-group.lead) if isinstance(group.neuron, Discrete) else 0
        ticks = int(np.clip(late, 0, MAX_REFRACT_DELAY - 1))
        return cls(group.name, ticks, np.round(u).astype(np.int32), np.round(v).astype(np.int32))


@dataclass(frozen=True, eq=False)
class Image:
    board: Board
    codes: tuple[Code, ...]
    decoding: Decoding
    scales: dict[str, Scale]
    links: tuple[tuple[str, str], ...]  # the (source, target) groups that synapses join
    starts: tuple[Start, ...] = ()
    lessons: tuple[Lesson, ...] = ()

    @classmethod
    def of(cls, lowering: Lowering, board: Board) -> "Image":
        projections, scales = lowering.network.projections, lowering.scales
        links = dict.fromkeys((p.source, p.target) for p in projections if not p.learning)
        groups = lowering.circuit.all(NeuronGroup)
        return cls(
            board,
            tuple(lowering.inputs.codes),
            Decoding.of(lowering, board),
            scales,
            tuple(links),
            tuple(Start.of(group, scales[group.name]) for group in groups),
            tuple(learner.lesson for learner in lowering.learners.values()),
        )

    def check(self) -> None:
        """Raise a TargetError unless the cores are legal, and the host's side fits them."""
        validate(self.board)
        decoding, readout = self.decoding, self.decoding.readout
        width = sum(decoding.sizes.values())
        sources = {source.name: source.size for source in self.board.spike_sources}
        groups, columns = self.board.groups, self.board.columns
        sizes = {group.name: group.size for group in groups}
        learning = {groups[number].name for number in set(columns.group[self.board.taught()])}
        floored = [floor.size for floor in decoding.floors]
        soundness = {
            "input codes": {c.source: 2 * LEVELS * len(c.entries) for c in self.codes} == sources
            and all(
                code.entries.shape == code.scales.shape == code.levels.shape and code.delay >= 0
                for code in self.codes
            ),
            "decoding": decoding.offset.shape == (width,)
            and readout.spikes.shape == (self.board.n_compartments, width)
            and decoding.from_voltages.shape == (len(readout.voltages) - sum(floored), width)
            and min(floored, default=1) > 0,
            "scales": set(self.scales) <= sizes.keys(),
            "starts": all(
                start.u.shape == start.v.shape == (sizes.get(start.group),) for start in self.starts
            ),
            "learning": {lesson.group for lesson in self.lessons} == learning
            and decoding.from_weights.keys() <= learning
            and all(
                each.gains.shape == each.units.shape
                and np.all(np.greater(each.worth, 0))
                and sizes[each.group] % (2 * each.units.size) == 0
                for each in self.lessons
            ),
        }
        for what, is_sound in soundness.items():
            if not is_sound:
                raise TargetError(f"The image is damaged in its {what}. Compile the model again.")
