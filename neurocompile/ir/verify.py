"""The rules that every graph keeps, whether declared, loaded from a file or left by a pass."""

from functools import partial, singledispatch
from math import isfinite
from numbers import Real
from typing import Any

import networkx as nx
import numpy as np

from neurocompile.errors import ModelError
from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, loops
from neurocompile.ir.learning import LegendrePredictor, Plastic, Rule, teaches
from neurocompile.ir.neurons import Discrete, LeakyRates, Neuron, Regular
from neurocompile.ir.nodes import (
    SPIKES,
    STATE,
    VALUE,
    Built,
    Host,
    Input,
    Lti,
    NeuronGroup,
    Node,
    Population,
    Probe,
    Segments,
    Sum,
    Tuning,
)
from neurocompile.ir.require import (
    require,
    require_array,
    require_count,
    require_finite,
    require_positive,
    require_range,
)
from neurocompile.ir.signals import Table
from neurocompile.ir.stateful import ARRIVALS, Stateful, carries_gaps
from neurocompile.ir.synapses import Filter, Synapse
from neurocompile.ir.temporal import Mixed
from neurocompile.ir.values import Origin, Uniform

NUMBERS = (float, int, np.floating, np.integer, np.bool_)
ANNOTATIONS = {"clusters", "domain", "is_learned_from"}
LONGEST_DELAY, LONGEST_WINDOW = 10**6, 100  # steps
MOST_PLASTIC_NUMBERS, MOST_PREDICTED_ORDER, MOST_TAPS = 10**9, 40, 5000


def verify(graph: Graph, verified: Graph | None = None) -> None:
    """Raise ModelError at the first fault. What it shares with `verified` is trusted."""
    whole = Origin("model", graph.name)
    require(isinstance(graph.name, str), whole, "that is not a name", "Use text")
    require_positive(whole, "dt", graph.dt)
    require_count(whole, "seed", graph.seed, least=0, most=2**63)
    trusted = {*verified.nodes, *verified.edges} if verified else set()
    for node in graph.nodes:
        if graph[node.name] is not node:
            require(False, node.origin, "its name is taken", "Give it another")
        if node not in trusted and not is_only_annotated(node, verified):
            verify_node(node)
    same = {node.name for node in graph.nodes if node in trusted or is_same(node, verified)}
    new_edges = [
        edge
        for edge in graph.edges
        if not (edge in trusted and edge.source in same and edge.target in same)
    ]
    for edge in new_edges:
        for name in (edge.source, edge.target):
            if name not in graph:
                require(False, edge.origin, f"there is no '{name}'", "Declare it first")
        verify_edge(edge, graph[edge.source], graph[edge.target])
    if any(is_instant(graph, edge) for edge in new_edges):
        refuse_instant_loops(graph)


def is_only_annotated(node: Node, verified: Graph | None) -> bool:
    """Whether it is a population that was verified, but for what passes note on it."""
    if not (isinstance(node, Population) and verified and node.name in verified):
        return False
    before = vars(verified[node.name])
    return all(before.get(name) is own or name in ANNOTATIONS for name, own in vars(node).items())


def is_same(node: Node, verified: Graph | None) -> bool:
    """Whether, to an edge, it is the node of that name in a graph that was verified."""
    before = verified[node.name] if verified and node.name in verified else None
    return (
        isinstance(node, Population | NeuronGroup)
        and isinstance(before, Population | NeuronGroup)
        and (node.inputs, node.outputs) == (before.inputs, before.outputs)
    )


@singledispatch
def verify_node(node: Node) -> None:
    """Kinds of node with no rules of their own pass."""


@verify_node.register
def _(node: Probe | Sum) -> None:
    require_count(node.origin, "its size", node.size)


@verify_node.register
def _(node: Input) -> None:
    require_count(node.origin, "its size", node.size)
    require_range(node.origin, node.range, node.size)


@verify_node.register
def _(node: Host) -> None:
    require_count(node.origin, "size_in", node.size_in, least=0)
    require_count(node.origin, "size_out", node.size_out, least=0)
    require_range(node.origin, node.range, node.size_out)


@verify_node.register
def _(node: Population) -> None:
    require_count(node.origin, "neurons", node.neurons)
    require_count(node.origin, "dimensions", node.dimensions)
    require_range(node.origin, node.range, node.dimensions)
    verify_tuning(node.origin, node.tuning, node.neurons, node.dimensions)
    if (built := node.built) is not None:
        require_array(node.origin, "encoders", built.encoders, (node.neurons, node.dimensions))
        verify_per_neuron(node.origin, built, node.tuning.neuron, node.neurons)
    elif isinstance(node.tuning.neuron, Discrete):
        fault = "discrete neurons have no tuning curves"
        require(False, node.origin, fault, "Use another kind, or import them from a NIR graph")
    if node.radius is not None:
        require_positive(node.origin, "radius", node.radius)
        fault = "it has both a radius and a range"
        way_out = "Keep radius= if it should saturate, and range= if it should not"
        require(node.range is None, node.origin, fault, way_out)


@verify_node.register
def _(node: Lti) -> None:
    states, inputs, outputs = len(node.A), node.B.shape[-1], len(node.C)
    require_count(node.origin, "neurons", node.neurons)
    require_count(node.origin, "the number of states", states)
    require_array(node.origin, "A", node.A, (states, states))
    require_array(node.origin, "B", node.B, (states, inputs))
    require_array(node.origin, "C", node.C, (outputs, states))
    require_array(node.origin, "D", node.D, (outputs, inputs))
    require_range(node.origin, node.range, states)
    verify_tuning(node.origin, node.tuning, node.neurons, states)
    if isinstance(node.synapse, Mixed):
        require_count(node.origin, "the number of time constants", len(node.synapse.taus), most=16)
        for tau in node.synapse.taus:
            require_positive(node.origin, "a time constant", tau)
    elif node.synapse is not None:
        verify_synapse(node.origin, node.synapse)
        smooths = not isinstance(node.synapse, Filter) or node.synapse.is_smoothing
        way_out = "Use a stable analog filter with more poles than zeros, and a gain of 1"
        require(smooths, node.origin, "its synapse holds no state", way_out)
    if node.temporal and node.temporal.radius is not None:
        require_positive(node.origin, "radius", node.temporal.radius)
    if node.temporal and (encoders := node.temporal.encoders) is not None:
        verify_tuning(node.origin, Tuning(encoders=encoders), node.neurons, states)


@verify_node.register
def _(node: Plastic) -> None:
    origin = node.origin
    require_count(origin, "its size", node.size_out)
    require_count(origin, "the number of activities", node.size_in)
    require_range(origin, node.range, node.size_out)
    if node.weights is not None:
        require_array(origin, "weights", node.weights, (node.size_out, node.size_in))
    for rule in node.rules:
        require(isinstance(rule, Rule), origin, f"{rule!r} is no rule", "Use one such as nc.PES()")
        verify_numbers(origin, rule, ("window",) * isinstance(rule, LegendrePredictor))
        if isinstance(rule, LegendrePredictor):
            require_count(origin, "order", rule.order, most=MOST_PREDICTED_ORDER)
            fault, way_out = f"its size is {node.size_out}", f"Use a multiple of {rule.order}"
            require(node.size_out % rule.order == 0, origin, fault, way_out)
    if (size := sum(node.outputs.values())) > MOST_PLASTIC_NUMBERS:
        fault = f"it needs {size:,} numbers that learn, and the limit is {MOST_PLASTIC_NUMBERS:,}"
        require(False, origin, fault, "Learn from fewer neurons")


@verify_node.register
def _(node: Segments) -> None:
    require_count(node.origin, "the number of segments", node.size)
    require_count(node.origin, "threshold", node.threshold)
    require_count(node.origin, "its window in steps", node.window, most=LONGEST_WINDOW)
    require_count(node.origin, "its plateau in steps", node.plateau, most=LONGEST_DELAY - 1)


@verify_node.register
def _(node: Stateful) -> None:
    origin = node.origin
    require_count(origin, "its period in steps", node.period, most=LONGEST_DELAY)
    way_out = f"Use one of: {', '.join(ARRIVALS)}"
    require(node.arrival in ARRIVALS, origin, f"arrival is {node.arrival!r}", way_out)
    way_out = "Use True or False. To switch learning during a run, connect to its .learn"
    require(isinstance(node.learn, bool | np.bool_), origin, f"learn is {node.learn!r}", way_out)
    if node.seed is not None:
        require_count(origin, "seed", node.seed, least=0, most=2**63)
    if fault := node.fault():
        raise ModelError(f"{origin}: {fault}")


@verify_node.register
def _(node: NeuronGroup) -> None:
    """Kernels index with these numbers and check nothing."""
    origin, damaged = node.origin, "Compile the model again"
    verify_neuron(origin, node.neuron)
    verify_per_neuron(origin, node, node.neuron, node.neurons)
    edges = [0, *(cluster.stop for cluster in node.clusters)]
    in_order = edges == [*(cluster.start for cluster in node.clusters), node.neurons]
    require(in_order, origin, "its clusters do not tile its neurons", damaged)
    for field, size in (("dimensions", node.dimensions), ("outputs", len(node.offset))):
        served = [index for cluster in node.clusters for index in getattr(cluster, field).tolist()]
        tiled = sorted(served) == list(range(size))
        require(tiled, origin, f"its clusters do not tile its {field}", damaged)
    for cluster in node.clusters:
        size = cluster.stop - cluster.start
        require(len(cluster.dimensions), origin, "a cluster has no dimension", damaged)
        require_array(origin, "encoders", cluster.encoders, (size, len(cluster.dimensions)))
        require_array(origin, "decoders", cluster.decoders, (size, len(cluster.outputs)))


def verify_per_neuron(
    origin: Origin, held: Built | NeuronGroup, neuron: Neuron, count: int
) -> None:
    for field in ("gain", "bias", "voltage", *["adaptation"] * (held.adaptation is not None)):
        require_array(origin, field, getattr(held, field), (count,))
    for field in ("keep", "current_keep") * isinstance(neuron, Discrete):
        if len(shares := getattr(neuron, field)) != 1:
            require_array(origin, field, shares, (count,))


def verify_numbers(origin: Origin, record: Any, positive: tuple[str, ...]) -> None:
    for field, value in vars(record).items():
        if field in positive:
            require_positive(origin, field, value)
        elif not isinstance(value, Neuron):
            numbers = value if isinstance(value, tuple) else (value,)
            if not all(isinstance(n, NUMBERS) and isfinite(n) for n in numbers):
                require(False, origin, f"{field} is {value!r}", "Use a finite number")


def verify_neuron(origin: Origin, neuron: Neuron) -> None:
    verify_numbers(origin, neuron, neuron.positive)
    if isinstance(neuron, LeakyRates):
        holds = 0 <= neuron.tau_ref <= 50 * neuron.tau_rc
        require(holds, origin, f"tau_ref is {neuron.tau_ref}", "Use a time from 0 to 50 tau_rc")
    if isinstance(neuron, Regular):
        gives_rates = isinstance(neuron.base, Neuron) and not neuron.base.spiking
        require(gives_rates, origin, f"its base is {neuron.base!r}", "Use a rate neuron")
        verify_neuron(origin, neuron.base)


def verify_synapse(origin: Origin, synapse: Synapse) -> None:
    if not isinstance(synapse, Filter):
        require_positive(origin, "the synapse's time constant", synapse.tau)
        return
    above, below = synapse.numerator, synapse.denominator
    require_finite(origin, "its filter", above + below)
    require_count(origin, "the length of its filter", max(len(above), len(below)), most=MOST_TAPS)
    is_causal = above and below and below[0] and (len(above) <= len(below) or not synapse.analog)
    way_out = "Give it a denominator of at least its numerator's degree"
    require(is_causal, origin, "its filter would need the future", way_out)


def verify_tuning(origin: Origin, tuning: Tuning, neurons: int, dimensions: int) -> None:
    verify_neuron(origin, tuning.neuron)
    limits = {"max_rates": (0, tuning.neuron.top_rate), "intercepts": (-np.inf, 1)}
    for field, (least, most) in limits.items():
        given = getattr(tuning, field)
        if isinstance(given, Uniform):
            # The upper end is never drawn, so it may touch the limit.
            holds = least < given.low <= given.high <= most and given.low < most
            require_finite(origin, field, [given.low, given.high])
        elif given is not None:
            require_array(origin, field, given, (neurons,))
            holds = bool(np.all((least < given) & (given < most)))
        else:
            continue
        way_out = f"Keep them between {least:g} and {most:g}, as (low, high) or one per neuron"
        require(holds, origin, f"its {field} cannot be reached", way_out)
    if (share := tuning.sparsity) is not None:
        is_share = isinstance(share, Real) and 0 < share < 1
        require(is_share, origin, f"sparsity is {share!r}", "Use a share between 0 and 1")
        fault = "it has both a sparsity and intercepts"
        require(tuning.intercepts is None, origin, fault, "Keep one of them")
        fault = "in one dimension, a unit vector makes half of the neurons fire"
        require(dimensions > 1, origin, fault, "Give intercepts= in place of sparsity=")
    if tuning.encoders is not None:
        require_array(origin, "encoders", tuning.encoders, (neurons, dimensions))
        fault = "an encoder is zero"
        require(tuning.encoders.any(axis=1).all(), origin, fault, "Give each neuron a direction")


def verify_edge(edge: Edge, source: Node, target: Node) -> None:
    origin = edge.origin
    size_in, size_out = source.outputs.get(edge.source_port), target.inputs.get(edge.target_port)
    if size_in is None:
        raise ModelError(
            f"{origin}: {source.origin.part} has no {edge.source_port} to give.\n"
            f"It gives: {', '.join(source.outputs) or 'nothing'}."
        )
    if size_out is None:
        raise ModelError(
            f"{origin}: {target.origin.part} takes no {edge.target_port}.\n"
            "Connect to a population, its .neurons, an LTI block, a sum or a host function."
        )
    carried = edge.function.size if edge.function else size_in
    if (
        edge.transform.shape != (size_out, carried)
        or edge.reads.shape[1] != size_in
        or (edge.function is None) != (edge.argument is None)
    ):
        raise ModelError(
            f"{origin}: its transform has shape {edge.transform.shape}.\n"
            f"It needs shape {(size_out, carried)}."
        )
    require_finite(origin, "its transform", edge.transform.data)
    if isinstance(source, Input) and isinstance(source.signal, Table):
        is_safe = carries_gaps(edge, target) or not source.signal.has_gaps
        way_out = "Fill the gaps, or connect it only to encoders, with no synapse"
        require(is_safe, origin, f"the data of {source.origin.part} hold NaN", way_out)
    if isinstance(target, Segments):
        is_decoded = isinstance(source, Population | Lti) and edge.source_port != SPIKES
        way_out = "Connect .spikes, or an input of zeros and ones, with no synapse"
        require(not (edge.synapse or is_decoded), origin, "segments count spikes", way_out)
    if edge.synapse is not None:
        verify_synapse(origin, edge.synapse)
    if edge.decoders is not None:
        neurons = source.outputs.get(SPIKES, 0)
        require_array(origin, "decoders", edge.decoders, (neurons, carried))
    if edge.delay or edge.hops:
        require_count(origin, "its delay in steps", edge.steps, most=LONGEST_DELAY)


def is_instant(graph: Graph, edge: Edge) -> bool:
    """Whether its source can change what its target gives within the same step."""
    if edge.synapse or edge.steps:
        return False
    source, target = graph[edge.source], graph[edge.target]
    # What an LTI block gives depends on its present input only through D.
    through_state = isinstance(target, Lti) and edge.target_port == VALUE and not target.D.any()
    from_state = isinstance(source, Lti) and edge.source_port == STATE
    from_state = from_state or isinstance(source, Segments)
    return not (through_state or from_state or teaches(target, edge.target_port))


def refuse_instant_loops(graph: Graph) -> None:
    instant = graph.linked_by(partial(is_instant, graph))
    if not nx.is_directed_acyclic_graph(instant):
        members = dict.fromkeys(str(graph[name].origin) for name in loops(instant)[0])
        raise ModelError(
            f"a loop has no delay: {', '.join(members)}.\n"
            "Give one of its connections a synapse or a delay."
        )
