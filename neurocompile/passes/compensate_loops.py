"""Refits feedback, so that the target's discrete loop follows the declared continuous one.

Groups whose feedback passes one low-pass filter obey tau dx/dt = T x - x + w, which is
dx/dt = A x + w / tau. The target computes x[k] = a x[k-1] + (1 - a) (M y + N w), with its own
pole a, from a y that is stale by the hops of the feedback less the lead of the spikes. With
(Ad, Bd) the exact step, and (E, G) the exact motion from y to x[k-1],

    M = (Ad - a) E / (1 - a)        N = (Bd + (Ad - a) G) / (1 - a)

It makes no difference whether the loop was an LTI block or was written by hand.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np
from scipy.sparse import csr_array

from neurocompile.errors import ModelError, TargetError
from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import VALUE, NeuronGroup
from neurocompile.ir.synapses import Lowpass
from neurocompile.ir.values import Function
from neurocompile.maths.arrays import Array, consecutive, used_rows
from neurocompile.maths.lti import hold
from neurocompile.passes.shared import domains
from neurocompile.passes.shared.calibration import lead_in_loop
from neurocompile.passes.shared.feedback import feedback_filters
from neurocompile.target import Context

# Couplings this small, next to the ranges that they join, are not worth a synapse.
NEGLIGIBLE = 1e-7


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


class Loop:
    """One loop of groups. Its vectors hold the dimensions of all members, at their `places`."""

    def __init__(self, graph: Graph, filters: dict[str, Lowpass], context: Context) -> None:
        self.graph, self.context = graph, context
        self.members = {name: cast(NeuronGroup, graph[name]) for name in filters}
        self.places = consecutive({name: group.dimensions for name, group in self.members.items()})
        sizes = [group.dimensions for group in self.members.values()]
        self.member_at = np.array(list(self.members), object).repeat(sizes)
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
        self.feedback = dict.fromkeys(filter(self.is_feedback, self.arriving))  # an ordered set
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
        return np.array([values[name] for name in self.member_at])

    def refit(self, B: Array) -> tuple[Array, Array]:
        """M and N."""
        dt, stale = self.graph.dt, self.hops - self.lead - 1
        # Even where the lead happens to cancel the hops, a spike's time is known only to a step.
        spikes = any(group.neuron.spiking for group in self.members.values())
        if (fastest := np.abs(self.poles).max()) * max(abs(stale), 0.5 * spikes) * dt > 2:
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
        M[abs(M) <= NEGLIGIBLE] = N[abs(N) <= NEGLIGIBLE] = 0
        return M * units, N * units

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
        """What takes the place of the edges that arrive through the loop's filters."""
        first = next(iter(self.feedback))
        linear = replace(first, function=None, argument=None, decoders=None, hops=self.hops)
        origins = {edge.source: edge.origins for edge in reversed(self.feedback)}
        for source, columns in self.places.items():
            own = replace(linear, source=source, origins=origins.get(source, first.origins))
            yield from self.spread(own, self.M[:, columns])
        advanced = {
            edge: replace(edge, function=function, hops=self.hops)
            for group in self.members.values()
            for edge, function in self.advanced_functions(group)
        }
        for edge in self.arriving:
            if edge.target_port != VALUE:
                yield replace(edge, synapse=self.realised[edge.target])
            elif edge.function or edge not in self.feedback:
                transform = self.N[:, self.places[edge.target]] @ edge.transform
                yield from self.spread(advanced.get(edge, edge), transform)

    def spread(self, edge: Edge, transform: Array) -> Iterator[Edge]:
        """The edge, to each member whose rows of the transform are not empty."""
        for target in dict.fromkeys(self.member_at[transform.any(axis=1)]):
            weights, synapse = csr_array(transform[self.places[target]]), self.realised[target]
            yield replace(edge, target=target, transform=weights, synapse=synapse)

    def advanced_functions(self, group: NeuronGroup) -> Iterator[tuple[Edge, Function]]:
        """A function in the loop is due in mid-step: it is taken where x will be by then."""
        edges = [
            edge
            for edge in self.graph.edges_from(group.name)
            if edge.function and edge.decoders is None and edge in self.feedback
        ]
        if not edges:
            return
        feedback = [edge for edge in self.graph.edges_into(group.name) if edge in self.feedback]
        motion = OwnMotion(group, feedback, self.context)
        ahead = (self.hops - self.lead - 0.5) * self.graph.dt / self.declared[group.name].tau
        for edge in edges:
            function = edge.function
            assert function is not None and function.points is not None
            known = function.at(function.points)
            try:
                values = function.at(function.points + ahead * motion.of_argument(edge))
            except ModelError:
                values = known
            yield edge, replace(function, values=np.where(np.isfinite(values), values, known))


class OwnMotion:
    """tau dx/dt at the training points of a group's clusters, as far as each causes it itself."""

    def __init__(self, group: NeuronGroup, feedback: list[Edge], context: Context) -> None:
        self.group, self.context = group, context
        self.numbers = domains.cluster_numbers([cluster.dimensions for cluster in group.clusters])
        self.feeding: dict[int, list[Edge]] = defaultdict(list)
        for edge in feedback:
            for number in set(self.numbers[used_rows(edge.transform)].tolist()):
                self.feeding[number].append(edge)
        self.known: dict[int, Array] = {}

    def of_argument(self, edge: Edge) -> Array:
        number = domains.cluster_of(edge.reads, self.numbers)
        if number not in self.known:
            self.known[number] = self.of_cluster(number)
        return (
            self.known[number] @ edge.reads.toarray()[:, self.group.clusters[number].dimensions].T
        )

    def of_cluster(self, number: int) -> Array:
        members = self.group.clusters[number].dimensions
        x = domains.training_values(self.group.domain, members, self.context)
        fed_back, is_shared = np.zeros_like(x), np.zeros(len(members), bool)
        for edge in self.feeding[number]:
            weights = edge.transform[members].toarray()
            is_own = edge.source == self.group.name
            if is_own and edge.function is None:
                fed_back += x @ weights[:, members].T
                weights[:, members] = 0
            elif is_own and self.is_sampled_on(edge, number):
                fed_back += cast(Function, edge.function).values @ weights.T
                continue
            is_shared |= weights.any(axis=1)
        # A dimension with no feedback is held by its input. Of one that other clusters feed too,
        # this one cannot tell which way it moves.
        return (fed_back - x) * (fed_back.any(axis=0) & ~is_shared)

    def is_sampled_on(self, edge: Edge, number: int) -> bool:
        return edge.decoders is None and domains.cluster_of(edge.reads, self.numbers) == number
