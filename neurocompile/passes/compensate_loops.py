"""Refits feedback, so that the target's discrete loop follows the declared continuous one.

Groups whose feedback passes one low-pass filter obey tau dx/dt = T x - x + w, which is
dx/dt = A x + w / tau. The target computes x[k] = a x[k-1] + (1 - a) (M y + N w), with its own
pole a, from a y that is stale by the hops of the feedback less the lead of the spikes. With
(Ad, Bd) the exact step, and (E, G) the exact motion from y to x[k-1],

    M = (Ad - a) E / (1 - a)        N = (Bd + (Ad - a) G) / (1 - a)

It makes no difference whether the loop was an LTI block or was written by hand.
"""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import cast

import numpy as np
from scipy.sparse import csr_array

from neurocompile.errors import ModelError, TargetError
from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, loops
from neurocompile.ir.nodes import CURRENT, VALUE, NeuronGroup
from neurocompile.ir.synapses import Lowpass
from neurocompile.ir.values import Function
from neurocompile.maths.arrays import Array, Indices, consecutive, used_columns
from neurocompile.maths.lti import hold
from neurocompile.passes.shared import domains
from neurocompile.passes.shared.calibration import lead_in_loop
from neurocompile.target import Context

# Couplings this small, next to the ranges that they join, are not worth a synapse.
NEGLIGIBLE = 1e-7
SLOW = 20  # steps of a filter, round which a refit sends only a few percent
FAR = 3.0  # radii of input, at which a group is meant to saturate


def compensate_loops(graph: Graph, context: Context) -> Graph:
    if context.is_literal:
        return graph
    groups: list[NeuronGroup] = []
    edges = dict.fromkeys(graph.edges)
    for filters in feedback_filters(graph):
        loop = Loop(graph, filters, context)
        groups += loop.groups()
        for edge in loop.arriving:
            del edges[edge]
        edges |= dict.fromkeys(loop.edges())
    return graph.with_changed(groups).with_parts(edges=edges)


def feedback_filters(graph: Graph) -> Iterator[dict[str, Lowpass]]:
    """For each loop of neuron groups, the filter that holds each member's state."""
    switches = {group.name: switches_of(graph, group) for group in graph.all(NeuronGroup)}

    def is_feedback(edge: Edge) -> bool:
        is_decoded = edge.source_port == edge.target_port == VALUE
        in_neurons = edge.source in switches and switches[edge.source] == switches.get(edge.target)
        is_open = isinstance(edge.synapse, Lowpass) and not (edge.delay or edge.is_fitted)
        return is_decoded and in_neurons and is_open

    for members in loops(graph.linked_by(is_feedback)):
        inside, filters = set(members), {}
        for name in members:
            feedback = [e for e in graph.edges_into(name) if e.source in inside and is_feedback(e)]
            filters[name] = Lowpass(max(edge.synapse.tau for edge in feedback if edge.synapse))
        yield filters


def switches_of(graph: Graph, group: NeuronGroup) -> set[Hashable]:
    """What keeps it from passing its input on: a gate on its neurons, a threshold, or saturation.

    A refit sends part of each member's input straight to the others, and so round any switch.
    Groups therefore share a loop only if they switch together, or hold a slow state of their own.
    """
    arriving = graph.edges_into(group.name)
    own = [e.synapse for e in arriving if e.source == group.name and e.target_port == VALUE]
    if any(synapse and synapse.mean_delay(graph.dt) > SLOW for synapse in own):
        return set()
    is_bent = np.all(group.bias <= group.neuron.threshold) or any(
        overdrives(graph, edge, group) for edge in arriving
    )
    gates = {(e.source, e.source_port, *used_columns(e.reads)) for e in arriving if is_gate(e)}
    return {group.name} if is_bent else {*gates}


def overdrives(graph: Graph, edge: Edge, group: NeuronGroup) -> bool:
    source, domain = graph[edge.source], group.domain
    is_linear = edge.source_port == edge.target_port == VALUE and edge.function is None
    if not (is_linear and domain.is_ball and isinstance(source, NeuronGroup)):
        return False
    return bool(abs(edge.transform * source.domain.scale).max() > FAR * domain.scale.max())


def is_gate(edge: Edge) -> bool:
    """It moves many neurons one way. Noise has an entry for each."""
    weights = edge.transform.data
    is_even = np.all(weights <= 0) or np.all(weights >= 0)
    is_shared = len(weights) > len(used_columns(edge.transform))
    return edge.target_port == CURRENT and not edge.is_fitted and bool(is_even) and is_shared


class Loop:
    def __init__(self, graph: Graph, filters: dict[str, Lowpass], context: Context) -> None:
        self.graph, self.context = graph, context
        self.members = {name: cast(NeuronGroup, graph[name]) for name in filters}
        self.places = consecutive({name: group.dimensions for name, group in self.members.items()})
        self.declared = filters
        self.realised = {
            name: context.traits.realise(filters[name], graph.dt) for name in self.members
        }
        self.arriving = [
            edge
            for name in self.members
            for edge in graph.edges_into(name)
            if edge.synapse == filters[name]
        ]
        self.feedback = [edge for edge in self.arriving if self.is_feedback(edge)]
        self.hops = max(edge.hops for edge in self.feedback)
        self.scale = np.concatenate([group.domain.scale for group in self.members.values()])

        rate = 1 / self.per_dimension({name: synapse.tau for name, synapse in filters.items()})
        self.A = -np.diag(rate)
        for edge in self.feedback:
            if edge.function is None:
                rows, columns = self.places[edge.target], self.places[edge.source]
                self.A[np.ix_(rows, columns)] += rate[rows, None] * edge.transform.toarray()
        self.poles, modes = np.linalg.eig(self.A * self.scale / self.scale[:, None])
        self.paced = self.with_pace(modes)
        leads = [lead_in_loop(group, context.traits, graph.dt) for group in self.paced]
        self.lead = round(float(np.mean(leads)), 2)
        self.M, self.N = self.refit(np.diag(rate))

    def is_feedback(self, edge: Edge) -> bool:
        is_decoded = edge.source_port == edge.target_port == VALUE
        return is_decoded and edge.source in self.members and not (edge.delay or edge.is_fitted)

    def per_dimension(self, values: dict[str, float]) -> Array:
        return np.concatenate(
            [np.full(len(self.places[name]), values[name]) for name in self.places]
        )

    def refit(self, B: Array) -> tuple[Array, Array]:
        dt, stale = self.graph.dt, self.hops - self.lead - 1
        if (fastest := np.abs(self.poles).max()) * abs(stale) * dt > 2:
            raise TargetError(
                f"{next(iter(self.members.values())).origin}: its dynamics have a time scale of "
                f"{1 / fastest:.2g} s, too short for spiking neurons at a step of {dt:g} s.\n"
                "Slow the dynamics, leave out their fastest modes, or use a smaller dt."
            )
        for name, group in self.members.items():
            if group.neuron.spiking and self.declared[name].tau < dt * (1 - 1e-9):
                raise TargetError(
                    f"{group.origin}: its feedback synapse of {self.declared[name].tau:g} s is "
                    f"shorter than the step of {dt:g} s, and so holds no state.\nUse a longer one."
                )
        pole = self.per_dimension(
            {name: synapse.pole(dt) for name, synapse in self.realised.items()}
        )
        # In units of the ranges, matrices are well scaled and small entries are truly small.
        units = self.scale[:, None] / self.scale
        (Ad, Bd), (E, G) = hold(self.A / units, B, dt), hold(self.A / units, B, stale * dt)
        gap = Ad - np.diag(pole)
        M, N = (matrix / (1 - pole[:, None]) for matrix in (gap @ E, Bd + gap @ G))
        return np.where(abs(M) > NEGLIGIBLE, M, 0) * units, np.where(
            abs(N) > NEGLIGIBLE, N, 0
        ) * units

    def with_pace(self, modes: Array) -> list[NeuronGroup]:
        """The members, told how their values move, so that they can be trained on the like."""
        speeds = np.abs(self.poles.imag)
        # A mode that only decays counts too, but less: it mostly follows its input.
        pace = np.maximum(speeds, np.minimum(np.abs(self.poles), 2 * np.pi)).max()
        shares = np.abs(modes) ** 2 / np.sum(np.abs(modes) ** 2, axis=1, keepdims=True)
        main = shares.argmax(axis=1)
        alike = np.abs(speeds - speeds[main, None]) < 0.05 * speeds[main, None]
        is_undamped = -self.poles.real[main] < 0.1 * speeds[main]
        rings = is_undamped & (np.sum(shares * alike, axis=1) > 0.9) & (speeds[main] > np.pi)
        resonances = np.round(np.where(rings, speeds[main], 0) / (2 * np.pi), 3)

        def paced(group: NeuronGroup) -> NeuronGroup:
            own = resonances[self.places[group.name]]
            # Functions and joint clusters are tied to the usual path.
            is_free = len(group.clusters) == group.dimensions and not any(
                edge.function for edge in self.graph.edges_from(group.name)
            )
            frequency = round(float(pace / (2 * np.pi)), 1)
            return replace(
                group, frequency=frequency, resonances=own if is_free and own.any() else None
            )

        return [paced(group) for group in self.members.values()]

    def groups(self) -> list[NeuronGroup]:
        return [replace(group, lead=self.lead) for group in self.paced]

    def edges(self) -> Iterator[Edge]:
        for source, columns in self.places.items():
            origins = [edge.origins for edge in self.feedback if edge.source == source]
            template = replace(
                self.feedback[0], source=source, function=None, argument=None, decoders=None
            )
            template = replace(template, hops=self.hops, origins=(origins or [template.origins])[0])
            yield from self.spread(template, self.M[:, columns])
        for edge in self.arriving:
            if edge.target_port != VALUE:
                yield replace(edge, synapse=self.realised[edge.target])
            elif edge not in self.feedback or edge.function:
                is_open = edge in self.feedback and edge.decoders is None
                fitted = self.advanced(edge) if is_open else edge
                yield from self.spread(fitted, self.N[:, self.places[edge.target]] @ edge.transform)

    def spread(self, edge: Edge, transform: Array) -> Iterator[Edge]:
        """The edge, to each member whose rows of the transform are not empty."""
        for target, rows in self.places.items():
            if transform[rows].any():
                weights, synapse = csr_array(transform[rows]), self.realised[target]
                yield replace(edge, target=target, transform=weights, synapse=synapse)

    def advanced(self, edge: Edge) -> Edge:
        """A function in the loop is due in mid-step: it is taken where x will be by then."""
        assert edge.function is not None and edge.function.points is not None
        group = self.members[edge.source]
        clusters = [cluster.dimensions for cluster in group.clusters]
        members = clusters[domains.cluster_of(edge.reads, clusters)]
        ahead = (self.hops - self.lead - 0.5) * self.graph.dt
        moved = ahead * self.own_motion(group, members) @ edge.reads[:, members].toarray().T
        known = edge.function.at(edge.function.points)
        try:
            values = edge.function.at(edge.function.points + moved)
        except ModelError:
            values = known
        function = replace(edge.function, values=np.where(np.isfinite(values), values, known))
        return replace(edge, function=function, hops=self.hops)

    def own_motion(self, group: NeuronGroup, members: Indices) -> Array:
        """dx/dt at a cluster's training points, as far as that cluster itself causes it."""
        x = domains.training_values(group.domain, members, self.context)
        fed_back = np.zeros_like(x)
        clusters = [cluster.dimensions for cluster in group.clusters]
        is_shared = np.zeros(len(members), bool)
        for edge in (edge for edge in self.feedback if edge.target == group.name):
            weights = edge.transform[members].toarray()
            is_own = edge.source == group.name
            if is_own and edge.function is None:
                fed_back += x @ weights[:, members].T
                weights[:, members] = 0
            elif (
                is_own
                and edge.decoders is None
                and clusters[domains.cluster_of(edge.reads, clusters)] is members
            ):
                fed_back += samples_of(edge.function) @ weights.T
                continue
            is_shared |= weights.any(axis=1)
        # A dimension with no feedback is held by its input. Of one that other clusters feed too,
        # this one cannot tell which way it moves.
        is_known = fed_back.any(axis=0) & ~is_shared
        return (fed_back - x) * is_known / self.declared[group.name].tau


def samples_of(function: Function | None) -> Array:
    assert function is not None and function.values is not None
    return function.values
