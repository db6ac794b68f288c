"""A read-out that learns by PES, as compartments whose synapses follow the cores' own rule.

The rule rounds each synapse at random, so no two compartments keep equal weights, as in a relay.
Each is therefore a sigma-delta coder by itself. It fires on half of the steps for a value of zero,
on all of them at one end of its reach, and on none at the other. A dimension has several copies of
a pair with opposite signs. Their mean has finer weights, and less noise, than any one of them.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph
from neurocompile.ir.learning import ERROR, LEARN, PES, PRE, WEIGHTS, Plastic
from neurocompile.ir.nodes import CURRENT, SPIKES, VALUE, Input, NeuronGroup, Population, Probe
from neurocompile.ir.synapses import Lowpass
from neurocompile.maths.arrays import Array

from . import limits, rounding
from .network import Compartments, Learning, Projection
from .neurons import Membrane, pole_of
from .peaks import reach_of, usual_currents
from .relay import signed
from .rounding import LEAST_STEP
from .teacher import LARGEST_WEIGHT, Lesson

# Beyond this, the rows of the source and those of the compartments themselves outnumber the axons.
MOST_SOURCE_NEURONS = limits.MAX_INPUT_AXONS - 96
COPIES, FEW_COPIES, MANY_DIMENSIONS = 16, 8, 4
# The largest weight, in units of the one with which all active neurons would give the reach
WEIGHT_ROOM = 16.0
LEAST_QUANTUM, MOST_QUANTUM = 2**11, 2**18
LEAST_ACTIVITY = 0.02  # spikes a step and neuron, taken for neurons that only currents drive
MOST_LEAK = limits.DECAY_UNIT // 8


def can_hold(graph: Graph, node: Plastic) -> bool:
    """Whether it is PES, from the spikes of one population to a value."""
    edges = [e for e in graph.edges_into(node.name) if e.target_port in (VALUE, PRE)]
    if [type(rule) for rule in node.rules] != [PES] or len(edges) != 2:
        return False
    spikes, trace = sorted(edges, key=lambda edge: edge.target_port == PRE)
    return (
        (spikes.target_port, trace.target_port) == (VALUE, PRE)
        and all(picks_spikes(edge) and edge.source == spikes.source for edge in edges)
        and np.array_equal(spikes.transform.indices, trace.transform.indices)
        and isinstance(graph[spikes.source], Population)
        and spikes.synapse is None
        and isinstance(trace.synapse, Lowpass | None)
        and node.size_in <= MOST_SOURCE_NEURONS
        and all(can_carry(graph, node, edge) for edge in graph.edges_from(node.name))
    )


def picks_spikes(edge: Edge) -> bool:
    """Whether it passes some neurons' spikes on, each once and all alike."""
    matrix = edge.transform
    is_one_each = np.all(np.diff(matrix.indptr) == 1) and len(set(matrix.indices)) == matrix.nnz
    is_plain = edge.source_port == SPIKES and not (edge.delay or edge.function)
    return bool(is_plain and is_one_each and np.all(matrix.data == matrix.data[0]))


def can_carry(graph: Graph, node: Plastic, edge: Edge) -> bool:
    if edge.source_port == WEIGHTS:
        return isinstance(graph[edge.target], Probe)
    # A row for each neuron of the target is a full matrix, and its currents have no known range.
    return edge.target_port != CURRENT or node.size_out <= MANY_DIMENSIONS


@dataclass(frozen=True, eq=False)
class Learner:
    node: Plastic
    spikes: Edge
    quantum: int  # one spike's worth of u
    decay_u: int
    rule: Learning
    lesson: Lesson

    @classmethod
    def of(cls, circuit: Graph, node: Plastic) -> "Learner":
        arriving = {edge.target_port: edge for edge in circuit.edges_into(node.name)}
        spikes, trace, reach = arriving[VALUE], arriving[PRE], reach_of(node)
        per_spike = spikes.transform.data.mean()
        worth = spikes.transform.data / per_spike
        activity = activity_of(circuit, spikes)
        first = np.zeros((1, 1)) if node.weights is None else node.weights
        given = np.abs((first * spikes.transform.data).T / reach[None]).max()
        quantum = quantum_for(max(WEIGHT_ROOM / activity, 2 * given))
        # Weights wind up for ever while their target saturates, and then only a leak bounds u.
        leak = 2 * LARGEST_WEIGHT * activity / limits.U_LIMIT * winds_up(circuit, node)
        decay_u = int(min(leak * limits.DECAY_UNIT, MOST_LEAK))
        units = 2 * reach * pole_of(decay_u) / quantum / per_spike

        errors = circuit[arriving[ERROR].source] if ERROR in arriving else None
        peak = errors.limits.peak if isinstance(errors, Input) and errors.limits else reach
        steps = node.rules[0].constants(circuit.dt, node.size_out, node.size_in)[0]
        steps = steps * np.mean(trace.transform.data * worth) / (units * LEAST_STEP)
        tau = round(trace.synapse.tau / circuit.dt) if trace.synapse else 1
        rule, gains = rule_for(steps, peak, int(np.clip(tau, 1, limits.MAX_TRACE_TAU)))
        error, gate = (
            arriving[port].source if port in arriving else None for port in (ERROR, LEARN)
        )
        lesson = Lesson(node.name, node.origin.part, error, gate, gains, units, worth)
        return cls(node, spikes, quantum, decay_u, rule, lesson)

    @property
    def copies(self) -> int:
        return COPIES if self.node.size_out <= MANY_DIMENSIONS else FEW_COPIES

    @property
    def size(self) -> int:
        return 2 * self.copies * self.node.size_out

    @property
    def resting_input(self) -> float:
        """What makes a compartment fire on half of the steps."""
        return self.quantum / 2 / pole_of(self.decay_u)

    def compartments(self) -> Compartments:
        # The copies fire in turn, since each has a higher threshold than the last.
        bias = rounding.as_bias(
            -self.quantum * (np.arange(self.size) // 2 % self.copies) / self.copies
        )
        name, part, vth = self.node.name, self.node.origin.part, self.quantum // 2
        return Compartments(
            name, part, "learning", bias.astype(np.int32), vth, self.decay_u, limits.MAX_DECAY, 1
        )

    def rows(self) -> NDArray[np.int32]:
        """Compartments of one dimension and sign share their row at a target."""
        members = np.arange(self.size, dtype=np.int32)
        return members // (2 * self.copies) * 2 + members % 2

    def worth(self) -> csr_array:
        return signed(reach_of(self.node) / self.copies)

    def projection(self) -> Projection:
        node, picked = self.node, self.spikes.transform
        first = np.zeros((node.size_out, node.size_in)) if node.weights is None else node.weights
        mantissas = 2 * self.lesson.as_steps(first, self.copies).ravel()
        targets, starts = np.tile(np.arange(self.size), node.size_in), np.arange(node.size_in + 1)
        full = csr_array((mantissas, targets, starts * self.size))
        rows = np.full(picked.shape[1], -1, np.int32)
        rows[picked.indices] = np.arange(node.size_in)
        return Projection(
            self.spikes.source, node.name, rows, full, limits.MIN_EXPONENT, True, learning=self.rule
        )


def quantum_for(largest: float) -> int:
    """A spike's worth of u at which the largest weight fits. That is in units of the reach."""
    wanted = int(np.clip(2 * LARGEST_WEIGHT / largest, LEAST_QUANTUM, MOST_QUANTUM))
    # It is itself a weight, since each compartment takes its own spikes back.
    step = max(2 ** (wanted.bit_length() - 6), 2 * LEAST_STEP)
    return wanted // step * step


def activity_of(circuit: Graph, spikes: Edge) -> float:
    """How many of the neurons that it reads fire in a usual step."""
    group, picked = circuit[spikes.source], spikes.transform.indices
    assert isinstance(group, NeuronGroup)
    rates = Membrane.of(group.neuron, circuit.dt).spikes_per_step(usual_currents(group))
    return max(float(rates.mean(axis=0)[picked].sum()), LEAST_ACTIVITY * len(picked))


def winds_up(circuit: Graph, node: Plastic) -> bool:
    """Whether it feeds neurons that are meant to saturate."""
    targets = (circuit[edge.target] for edge in circuit.edges_from(node.name))
    return any(isinstance(group, NeuronGroup) and group.domain.is_ball for group in targets)


def rule_for(steps: Array, peak: Array, tau: int) -> tuple[Learning, Array]:
    """The rule, and what the host is to multiply each dimension's error by.

    In a tick, a unit of error is to move the weight of a neuron that always fires by `steps`. The
    trace is made just so strong that the largest error, `peak`, fills the integers that carry it.
    """
    held = 1 / -np.expm1(-limits.TRACE_EPOCH / tau)  # the trace of a unit impulse in every epoch
    products = steps * limits.PRODUCTS_PER_STEP / (limits.TRACE_EPOCH * held)
    strength = np.abs(products * peak).max() * limits.LEARNING_EPOCH / limits.MAX_ERROR
    # A faint trace is mostly the noise of its own rounding, so the errors give up some bits for it.
    strength = max(strength, np.sqrt(strength))
    strongest = max(0.8 * limits.MAX_TRACE / held, 1 / limits.IMPULSE_UNIT)
    doublings = np.ceil(np.log2(max(strength / strongest, 1)))
    doublings = int(min(doublings, limits.MAX_RATE_EXPONENT - limits.MIN_RATE_EXPONENT))
    impulse = max(int(np.ceil(min(strength / 2**doublings, strongest) * limits.IMPULSE_UNIT)), 1)
    gains = products * limits.IMPULSE_UNIT / (impulse * 2**doublings)
    return Learning(tau, impulse, limits.MIN_RATE_EXPONENT + doublings), gains
