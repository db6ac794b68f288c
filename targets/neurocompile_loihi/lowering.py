"""From a circuit of neuron groups to an integer network.

The passes have given each edge its steps, and those decide its route. A spike takes one step to go
straight to the neurons, and any further steps are spare. The first spare step is spent in a relay,
and each other in a row of repeaters. The host needs no repeaters, as it can send its spikes late.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, inner_name
from neurocompile.ir.learning import Plastic
from neurocompile.ir.nodes import SPIKES, VALUE, Input, NeuronGroup, Node
from neurocompile.ir.synapses import Lowpass
from neurocompile.ir.values import Origin
from neurocompile.maths.arrays import (
    Array,
    Indices,
    identity,
    selection,
    used_columns,
    used_rows,
)
from neurocompile.passes.shared.own_filters import held_filter, lags_of

from . import coding, rounding
from .encoders import encoder_weights
from .inputs import Inputs, host_delay
from .learner import Learner
from .limits import MAX_DECAY, VTH_STEP
from .matrices import with_entries
from .network import Compartments, Network, Projection
from .peaks import (
    bias_of,
    edge_peak,
    goes_to_bias,
    is_adaptation,
    level_of,
    peak_of,
    top_rate,
)
from .relay import Relay, levels_for, signed, signed_rows
from .scales import Scale
from .smoother import Smoother
from .streams import Stream, neuron_stream
from .tiling import tiled


class Lowering:
    def __init__(self, circuit: Graph) -> None:
        self.circuit = circuit
        self.inputs = Inputs(circuit)
        self.scales = {group.name: Scale.of(circuit, group) for group in circuit.all(NeuronGroup)}
        self.learners = {node.name: Learner.of(circuit, node) for node in circuit.all(Plastic)}
        self._groups: list[Compartments] = []
        self._projections: list[Projection] = []
        self._streams: dict[tuple[str, str], Stream] = {}
        self._repeated_by: dict[str, str] = {}  # so that delays of one stream share a chain
        self._added: dict[tuple[str, str], int] = defaultdict(int)
        for group in circuit.all(NeuronGroup):
            self._add_neurons(group)
        for learner in self.learners.values():
            self._add_learner(learner)
        sources = tuple(self.inputs.sources)
        self.network = Network(sources, tuple(self._groups), tuple(self._projections))

    def _add_neurons(self, group: NeuronGroup) -> None:
        scale, arriving = self.scales[group.name], self.circuit.edges_into(group.name)
        matrices = [edge.transform for edge in arriving if edge.target_port != VALUE]
        order, breaks = tiled(max(matrices, key=lambda m: m.nnz)) if matrices else (None, ())
        bias = rounding.as_bias(bias_of(self.circuit, group) * scale.in_bias)
        self._groups.append(
            Compartments(
                name=group.name,
                part=group.origin.part,
                role="neurons",
                bias=bias.astype(np.int32),
                vth=scale.vth,
                decay_u=scale.decay_u,
                decay_v=scale.membrane.decay_v,
                refract_delay=scale.membrane.resting_steps + 1,
                breaks=breaks,
                vmin=scale.vmin,
                order=order,
            )
        )
        relayed: dict[tuple[int, bool], list[Edge]] = defaultdict(list)
        own = held_filter(arriving)
        for edge in arriving:
            from_host = isinstance(self.circuit[edge.source], Input)
            spare = edge.steps - (host_delay(edge) if from_host else 1)
            if edge.synapse != own:
                self._smooth_into(group, edge, spare, own)
            elif edge.target_port != VALUE:
                self._inject(group, edge, spare)
            elif spare:
                # A relay's spikes are as coarse as its largest input, so a kick gets its own.
                relayed[spare, from_host and self.inputs.is_strong(edge)].append(edge)
            elif from_host and not self.inputs.is_strong(edge):
                self._code_into(group, edge)
            else:
                self._connect([edge], group.name, scale.in_q * group.encoder_matrix().T, group)
        for (spare, _), edges in relayed.items():
            self._relay_into(group, edges, spare)

    def _add_learner(self, learner: Learner) -> None:
        """Each compartment gets half a spike's worth a step, and takes its own spikes back."""
        node, same = learner.node, identity(learner.size)
        self._groups.append(learner.compartments())
        self._projections.append(learner.projection())
        own = Stream(node.name, np.arange(learner.size, dtype=np.int32), same)
        self._weigh(own, node.name, -learner.quantum * same, node.origin)
        steady = self._repeaters(node, "constant", 1, bias=2 * VTH_STEP)
        half = csr_array(np.full((1, learner.size), learner.resting_input))
        self._weigh(steady, node.name, half, node.origin)

    def _code_into(self, group: NeuronGroup, edge: Edge) -> None:
        """The host codes each dimension at the scale that the encoders can take exactly."""
        used = used_rows(edge.transform)
        peak = edge_peak(self.circuit, edge)[used]
        in_q = self.scales[group.name].in_q
        word, worth = encoder_weights(group, in_q, used, peak / coding.USABLE_LEVELS)
        picked = edge.transform[used]
        picked.eliminate_zeros()
        name = self.inputs.add(edge, picked.indices.astype(np.int64), picked.data / worth)
        self._project(name, group.name, signed_rows(len(used), coding.LEVELS), [word])

    def _relay_into(self, group: NeuronGroup, edges: list[Edge], steps: int) -> None:
        used = np.unique(np.concatenate([used_rows(edge.transform) for edge in edges]))
        peak = peak_of(self.circuit, edges)[used]
        scale = self.scales[group.name]
        most = levels_for(scale.passed * (peak / group.domain.scale[used]).max())
        word, worth = encoder_weights(group, scale.in_q, used, peak / most)
        levels = int(np.clip(np.ceil((peak / worth).max()), 2, most))
        stream = self._relay(group, edges, used, worth, levels)
        stream = self._delayed(group, stream, steps - 1)
        self._project(stream.name, group.name, stream.rows, [word])

    def _inject(self, group: NeuronGroup, edge: Edge, spare: int) -> None:
        """An edge that gives currents. Its relay, if it has one, comes before its transform."""
        to_q = self.scales[group.name].in_q * identity(group.neurons)
        if not spare:
            self._connect([edge], group.name, to_q, group)
            return
        if edge.source_port == SPIKES:
            stream = self._delayed(group, self._spikes_of(edge), spare)
        else:
            used = used_columns(edge.transform)
            picker = selection(used, edge.transform.shape[1])
            plain = replace(edge, transform=picker)
            peak = peak_of(self.circuit, [plain])
            jolts = abs(edge.transform[:, used]) @ peak / np.maximum(group.gain, 1e-9)
            levels = levels_for(self.scales[group.name].passed * jolts.max())
            stream = self._relay(group, [plain], np.arange(len(used)), peak / levels, levels)
            stream = self._delayed(group, replace(stream, worth=stream.worth @ picker), spare - 1)
        self._weigh(stream, group.name, edge.transform.T @ to_q, edge.origin)

    def _smooth_into(self, group: NeuronGroup, edge: Edge, spare: int, own: Lowpass | None) -> None:
        """Spikes through another filter than the neurons' own.

        A share of them goes straight there, and the rest through a smoother, since
        1 / (1 + tau s) = (share + (1 - share) / (1 + tau s)) / (1 + own s)
        """
        source, dt, scale = self.circuit[edge.source], self.circuit.dt, self.scales[group.name]
        assert isinstance(source, NeuronGroup) and edge.synapse is not None
        *first, last = (Lowpass(tau) for tau in lags_of(edge.synapse))
        stream = self._delayed(group, self._spikes_of(edge), spare)
        top = top_rate(self.circuit, source)
        role = "adaptation" if is_adaptation(edge) else "filter"
        for synapse in first:
            stream = self._smoothed(group, role, stream, synapse.mean_delay(dt) + 0.5, top)
        share, weights = (1 - last.pole(dt)) / scale.passed, scale.in_q * edge.transform.T
        if own and abs(last.mean_delay(dt) - own.mean_delay(dt)) < 0.5:
            share = 1.0
        else:
            smooth = self._smoothed(group, role, stream, last.mean_delay(dt) + 1, top)
            self._weigh(smooth, group.name, (1 - share) * weights, edge.origin)
        self._weigh(stream, group.name, share * weights, edge.origin)

    def _smoothed(self, owner: Node, role: str, stream: Stream, delay: float, top: float) -> Stream:
        """`top` is the highest rate of the neurons that the stream stands for."""
        if (key := (stream.name, f"{delay} smoother")) not in self._streams:
            name, same = self._name(owner.name, role), identity(len(stream.rows))
            smoother = Smoother.of(delay, top / stream.worth.max())
            self._groups.append(
                smoother.compartments(name, owner.origin.part, role, len(stream.rows))
            )
            for sender, weight in ((stream.name, smoother.intake), (name, -smoother.outlet)):
                self._project(
                    sender, name, stream.rows, rounding.precise(weight * same, owner.origin)
                )
            self._streams[key] = replace(stream, name=name, worth=stream.worth / smoother.gain)
        return self._streams[key]

    def _relay(
        self, owner: NeuronGroup, edges: list[Edge], used: Indices, worth: Array, levels: int
    ) -> Stream:
        """A relay for the entries `used` of the sum of the edges."""
        relay = Relay(self._name(owner.name, "relay"), owner.origin.part, len(worth), levels)
        self._groups.append(relay.compartments())
        picker = selection(used, edges[0].transform.shape[0])
        to_u = with_entries(picker, relay.intake / worth).T
        self._connect(edges, relay.name, to_u, owner, relay.fan_out, relay.quantum / 2)
        rows = signed_rows(len(worth), levels)
        taken_back = rounding.precise(signed(np.full(len(worth), -relay.quantum)), owner.origin)
        self._project(relay.name, relay.name, rows, taken_back, relay.fan_out)
        return Stream(relay.name, rows, signed(worth))

    def _connect(
        self,
        edges: list[Edge],
        target: str,
        weights: csr_array,
        owner: NeuronGroup,
        fan_out: csr_array | None = None,
        coarsest: float = 0.0,
    ) -> None:
        """Deliver (the sum of the edges) @ weights, constants included."""
        constant = np.zeros(weights.shape[1])
        for edge in edges:
            source, carried = self.circuit[edge.source], csr_array(edge.transform.T @ weights)
            coded = isinstance(source, Input) and self.inputs.streams(edge, carried, coarsest)
            for stream in coded or [self._spikes_of(edge)]:
                self._weigh(stream, target, carried, edge.origin, fan_out)
            if (level := level_of(self.circuit, edge)).any() and not goes_to_bias(
                self.circuit, edge
            ):
                constant += level @ carried
        if constant.any():
            steady = self._repeaters(owner, "constant", 1, bias=2 * VTH_STEP)
            self._weigh(steady, target, csr_array(constant[None]), owner.origin, fan_out)

    def _weigh(
        self,
        stream: Stream,
        target: str,
        weights: csr_array,
        origin: Origin,
        fan_out: csr_array | None = None,
    ) -> None:
        per_spike = stream.worth @ weights
        # Errors cancel only among neurons that all reach the same targets.
        is_full = 2 * per_spike.nnz > per_spike.shape[0] * per_spike.shape[1]
        if stream.order is not None and (is_full or not stream.is_raw):
            words, may_repeat = rounding.diffused(per_spike, stream.order, origin), False
        else:
            words = rounding.precise(per_spike, origin)
            may_repeat = fan_out is None and per_spike.nnz > 2 * len(stream.rows) and not is_full
        self._project(stream.name, target, stream.rows, words, fan_out, may_repeat)

    def _project(
        self,
        source: str,
        target: str,
        rows: NDArray[np.int32],
        words: list[rounding.Word],
        fan_out: csr_array | None = None,
        may_repeat: bool = False,
    ) -> None:
        """Weights are rounded before they fan out, so that a relay's compartments agree exactly."""
        for mantissas, exponent in words:
            if mantissas.nnz:
                spread = mantissas if fan_out is None else mantissas @ fan_out
                self._projections.append(
                    Projection(source, target, rows, spread, exponent, may_repeat=may_repeat)
                )

    def _spikes_of(self, edge: Edge) -> Stream:
        key, source = (edge.source, edge.source_port), self.circuit[edge.source]
        if learner := self.learners.get(edge.source):
            return Stream(edge.source, learner.rows(), learner.worth())
        assert isinstance(source, NeuronGroup)
        if key not in self._streams:
            self._streams[key] = neuron_stream(source, edge.source_port)
        return self._streams[key]

    def _delayed(self, owner: NeuronGroup, stream: Stream, steps: int) -> Stream:
        size = len(stream.rows)
        for _ in range(steps):
            if stream.name not in self._repeated_by:
                repeaters = self._repeaters(owner, "delay", size, bias=0)
                passing = rounding.precise(2 * VTH_STEP * identity(size), owner.origin)
                self._project(stream.name, repeaters.name, repeaters.rows, passing)
                self._repeated_by[stream.name] = repeaters.name
            stream = replace(stream, name=self._repeated_by[stream.name])
        return stream

    def _repeaters(self, owner: Node, role: str, size: int, bias: int) -> Stream:
        """Compartments with no memory and the lowest threshold."""
        name, biases = self._name(owner.name, role), np.full(size, bias, np.int32)
        part = owner.origin.part
        self._groups.append(
            Compartments(name, part, role, biases, VTH_STEP, MAX_DECAY, MAX_DECAY, 1)
        )
        return Stream(name, np.arange(size, dtype=np.int32), identity(size))

    def _name(self, owner: str, role: str) -> str:
        self._added[owner, role] += 1
        return inner_name(owner, f"{role}{self._added[owner, role]}")
