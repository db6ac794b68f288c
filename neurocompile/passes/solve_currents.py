"""Solves in current space for the weights of a block that the classic mapping does not fit.

Every neuron is taken to have its tuning already. Its spikes and the input pass the synapses that
are really there, and least squares finds the weights that give each neuron its current. If all
neurons share their filters those weights are of low rank, and stay so: decoders, a filter and
encoders. Only a time constant for each synapse needs full weights.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.linalg import orth
from scipy.sparse import csr_array

from neurocompile.errors import TargetError
from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, Note, inner_name
from neurocompile.ir.nodes import CURRENT, SPIKES, VALUE, Population
from neurocompile.ir.synapses import Alpha, Filter, Lowpass, Synapse
from neurocompile.ir.temporal import Mixed
from neurocompile.ir.values import Box
from neurocompile.maths.arrays import Array, Indices, diagonal, identity
from neurocompile.maths.currents import closed_loop
from neurocompile.passes.current_fit import Fit, Path, Route, Weights
from neurocompile.passes.function_samples import required_values
from neurocompile.passes.sample_tuning import choices, completed
from neurocompile.passes.synapse_stages import Remainder
from neurocompile.passes.temporal_guard import guard_of, without_guard
from neurocompile.passes.temporal_neurons import drawn_group, rehearsed, without_adaptation
from neurocompile.target import Context

SETTLING = 8  # time constants
MOST_MIXED_COLUMNS = 5000  # neurons times time constants
# A loop adds up the errors that go with its state, and the more the longer it remembers.
LEAST_PINNING, MOST_PINNING = 3.0, 100.0
SHORTEST_SMOOTHING, LONGEST_SMOOTHING = 0.01, 0.1  # seconds
# The NRMSE of its currents, over this many time constants of its synapse, that refuses a block.
WORST_ERROR, JUDGED_SPAN = 0.35, 50
# Adaptation that is left over errs most in what a block never forgets, where that estimate is low.
WORST_LASTING_ERROR = 0.05
# A higher-order synapse gives a loop modes of its own. While one of them grows by more than this
# in a time constant, the solve leans less on feedback and more on the input.
MOST_GROWTH, CAUTIONS = 0.1, (1.0, 3.0, 10.0, 30.0, 100.0, 1000.0)
# Further filters for the input, as multiples of the neurons' own.
WIDER_BANK = (0.1, 0.4, 2.5, 6.0)
# Through this the compiler sees how large the signals get that an integer target has to carry.
PROMPT = Path(Lowpass(0.02))


def solve_currents(graph: Graph, context: Context) -> Graph:
    for name in [node.name for node in graph.all(Population) if node.dynamics]:
        graph = Block(without_guard(graph, name), name, context).solved()
    return graph


def bank_of(synapse: Synapse, own: Lowpass) -> list[Synapse]:
    """Filters by which an input can stand in for every state of the synapse."""
    if not isinstance(synapse, Filter):
        return [synapse, own] if isinstance(synapse, Alpha) else [synapse]
    below = synapse.denominator
    aboves = (np.poly1d([own.tau, 1]) ** power for power in range(len(below) - 1))
    return [Filter(tuple(below[-1] * above.coefficients), below) for above in aboves]


def carried_peak(graph: Graph, edge: Edge) -> Array:
    """The largest magnitudes that an edge's transform is applied to, as far as they are known."""
    source, box = graph[edge.source], None
    if function := edge.function or getattr(source, "function", None):
        box = function.known_range
    elif edge.source_port == VALUE:
        domain = getattr(source, "domain", None)
        box = domain.box if domain else getattr(source, "range", None)
    return box.peak if isinstance(box, Box) else np.ones(edge.transform.shape[1])


class Block:
    """A population with its classic wiring, which says what is meant."""

    def __init__(self, graph: Graph, name: str, context: Context) -> None:
        population = graph[name]
        assert isinstance(population, Population) and population.dynamics is not None
        dynamics, dt = population.dynamics, graph.dt
        self.graph, self.context, self.traits = graph, context, context.traits
        self.name, self.origin, self.own = name, population.origin, Lowpass(dynamics.tau)
        self.edge = partial(Edge, source=name, target=name, origins=(self.origin,), is_fitted=True)
        self.classic = [edge for edge in graph.edges_into(name) if edge.target_port == VALUE]
        self.loop = [edge for edge in self.classic if self.is_feedback(edge)]
        self.synapses: list[Synapse] = (
            [Lowpass(tau) for tau in dynamics.synapse.taus]
            if isinstance(dynamics.synapse, Mixed)
            else [dynamics.synapse]
        )
        self.has_full_weights = len(self.synapses) > 1 and self.traits.has_any_filter
        self.check(population)

        same = identity(population.dimensions)
        A = sum((edge.transform for edge in self.loop), -same).toarray() / dynamics.tau
        B = dynamics.B
        B = orth(B) if 0 < np.linalg.matrix_rank(B) < B.shape[1] else B
        self.to_input = np.linalg.pinv(dynamics.tau * B)
        poles = np.linalg.eigvals(A)
        self.smoothing = Lowpass(0.5 / max(np.abs(poles).max(), 0.5 / LONGEST_SMOOTHING))
        self.growth = max(poles.real.max(), 0.0)
        memory = 1 / max(-poles.real.max(), 1e-9)
        self.pinning = float(np.clip(memory / dynamics.tau, LEAST_PINNING, MOST_PINNING))
        longest = max(LONGEST_SMOOTHING, *(synapse.tau for synapse in self.synapses))
        self.settling = int(SETTLING * longest / dt) + 10
        self.training = rehearsed(population, dynamics, A, B, self.settling, graph)

        self.neuron, self.autapse = without_adaptation(
            population.tuning.neuron, self.own, self.traits, dt
        )
        plain = replace(population, tuning=replace(population.tuning, neuron=self.neuron))
        tuning = completed(plain, dt, context)
        group = drawn_group(plain, tuning, self.training.x, graph, context)
        self.group = replace(group, neuron=population.tuning.neuron)
        wire = self.edge(transform=same, synapse=self.own)
        self.hops = max(1, self.traits.hops(graph.with_changed([self.group]), wire, True))
        self.notes = [choices(population, tuning)]
        self.stages: list[Population] = []
        self.needs_guard = dynamics.tuning is not None and dynamics.tuning.radius is None

    def is_feedback(self, edge: Edge) -> bool:
        is_own_value = (edge.source, edge.source_port) == (self.name, VALUE)
        return is_own_value and not (edge.function or edge.delay)

    def check(self, population: Population) -> None:
        if any(edge.synapse != self.own for edge in self.classic):
            raise TargetError(
                f"{self.origin}: on this target all inputs of a neuron share one low-pass filter, "
                f"and a connection to its neurons has another.\nGive that one {self.own.tau:g} s."
            )
        most = MOST_MIXED_COLUMNS // len(self.synapses)
        if len(self.synapses) > 1 and population.neurons > most:
            raise TargetError(
                f"{self.origin}: with {len(self.synapses)} time constants it can have {most:,} "
                "neurons, since each needs a solve of its own.\nUse fewer of either."
            )

    def solved(self) -> Graph:
        readers = [
            edge
            for edge in self.graph.edges_from(self.name)
            if edge.source_port == VALUE and edge not in self.loop
        ]
        taus = [edge.synapse.tau for edge in readers if edge.synapse]
        tau = np.clip(
            min(taus, default=PROMPT.smoothing.tau), SHORTEST_SMOOTHING, LONGEST_SMOOTHING
        )
        reading = Path(Lowpass(float(tau)))
        feedback = [self.path(synapse, self.hops) for synapse in self.synapses]
        paths = [*feedback, reading, *[PROMPT] * (not self.traits.has_any_filter)]
        fit = Fit(self.group, self.neuron, self.training, paths, self.traits, self.graph.dt)
        bank, weights = self.stable_weights(fit, feedback, fit.slopes(reading))

        state = fit.decoders(reading, self.training.x)
        if readers:
            self.check_readout(fit, feedback[0], state)
        changed = {
            edge: replace(
                edge, decoders=self.decoders(edge, fit, reading) if edge.function else state
            )
            for edge in readers
        }
        inputs = [changed.get(edge, edge) for edge in self.classic if edge not in self.loop]
        edges = [changed.get(edge, edge) for edge in self.graph.edges if edge not in self.classic]
        edges += (
            self.autapses() + self.recurrent(weights, fit) + self.incoming(weights, bank, inputs)
        )
        if count := sum(stage.neurons for stage in self.stages):
            self.notes.append(f"{count} more neurons hold filters")
        notes = [Note(self.origin, text) for text in self.notes if text]
        graph = self.graph.with_changed([self.group, *self.stages])
        if self.needs_guard:
            guard, watching = guard_of(
                self.group,
                self.training.x,
                self.own,
                [*inputs, *(replace(e, decoders=state) for e in self.loop)],
            )
            graph, edges = graph.with_changed([guard]), edges + watching
        return graph.with_parts(edges=edges, notes=notes)

    def stable_weights(
        self, fit: Fit, feedback: list[Path], slopes: Array
    ) -> tuple[list[Synapse], Weights]:
        """The filters that the input passes, and the weights."""
        taken, filters = self.paths_taken(), [each.state_space() for each in self.synapses]
        to_state = (
            np.linalg.pinv(fit.encoders) if self.has_full_weights else np.eye(slopes.shape[1])
        )
        tau = float(np.mean([each.tau for each in self.synapses]))
        for caution in CAUTIONS:
            bank = self.bank(is_needed=caution > 1)
            intake = [self.path(synapse, 0) for synapse in bank]
            weights = fit.weights(feedback, intake, taken, self.pinning / caution**2, caution)
            loop = closed_loop(filters, [to_state @ found.T @ slopes for found in weights.feedback])
            if is_stable := np.linalg.eigvals(loop[0]).real.max() < self.growth + MOST_GROWTH / tau:
                break
        span = 1 / max(self.growth, 1 / (JUDGED_SPAN * tau))
        drift = fit.drift(loop, weights.misses, span) if is_stable else np.inf
        outcome = f"a residual of {weights.residual:.2g}, which its loop makes " + (
            f"an error of about {drift:.2g}" if is_stable else "grow without bound"
        )
        lasts = self.neuron.adapts and self.pinning == MOST_PINNING
        if not max(weights.residual, drift) <= (WORST_LASTING_ERROR if lasts else WORST_ERROR):
            raise TargetError(
                f"{self.origin}: its neurons and synapses cannot realise its tuning. The solve "
                f"leaves {outcome}.\nUse more neurons, higher rates, encoders that span all of "
                "its states, a synapse near its time scale, or neurons that adapt less."
            )
        self.notes.append(f"solved in current space, with {outcome}")
        if len(bank) > 1:
            self.notes.append(f"takes its input through {len(bank)} filters")
        return bank, weights

    def check_readout(self, fit: Fit, path: Path, decoders: Array) -> None:
        """Currents can be right while the neurons are silent, and so tell nothing of the state."""
        misses = fit.activities[path] @ decoders - fit.through(path, self.training.x)
        if (residual := fit.share_of_currents(misses)) > WORST_ERROR:
            raise TargetError(
                f"{self.origin}: its state cannot be read from its neurons. The solve leaves a "
                f"residual of {residual:.2g}.\nUse more neurons, encoders of both signs or "
                "helpers, or a radius near the size of its state."
            )

    def bank(self, is_needed: bool) -> list[Synapse]:
        """One low-pass synapse takes its input as it is, unless the loop is unstable."""
        bank = [each for synapse in self.synapses for each in bank_of(synapse, self.own)]
        if is_needed or len(bank) > 1:
            bank += [Lowpass(max(share * self.own.tau, self.graph.dt)) for share in WIDER_BANK]
        return list(dict.fromkeys(bank))

    def path(self, synapse: Synapse, steps: int) -> Path:
        if self.traits.has_any_filter:
            return Path(self.smoothing, (Route((synapse,), steps),))
        remainder = Remainder.of(synapse, self.own)
        return Path(self.smoothing, remainder.routes(steps, self.hops, self.context, self.graph.dt))

    def paths_taken(self) -> Indices:
        count, rng = self.group.neurons, self.graph.random(f"{self.name} synapses")
        if self.has_full_weights:
            return rng.integers(len(self.synapses), size=(count, count))
        if len(self.synapses) > 1:
            self.notes.append("all synapses from one neuron share a time constant on this target")
        return rng.permutation(count)[None] % len(self.synapses)

    def autapses(self) -> list[Edge]:
        if self.autapse is None:
            return []
        synapse, weight = self.autapse
        self.notes.append(f"each neuron excites itself through a {synapse.tau:.2g} s synapse")
        return [
            self.edge(
                transform=diagonal(weight / self.group.gain),
                synapse=synapse,
                source_port=SPIKES,
                target_port=CURRENT,
            )
        ]

    def decoders(self, edge: Edge, fit: Fit, path: Path) -> Array:
        """For a function, which need be defined only where it was sampled to find its range."""
        assert edge.function is not None and edge.function.points is not None
        known, steps = edge.function.points, np.arange(0, len(self.training.x), fit.stride)
        points = np.clip(
            self.training.x[steps] @ edge.reads.T, known.min(axis=0), known.max(axis=0)
        )
        return fit.decoders(path, fit.at_every_step(required_values(edge.function, points), steps))

    def recurrent(self, weights: Weights, fit: Fit) -> list[Edge]:
        edges = []
        for synapse, found in zip(self.synapses, weights.feedback, strict=True):
            edge = partial(self.edge, synapse=synapse)
            if self.has_full_weights:
                full = csr_array(found.T / self.group.gain[:, None])
                edges.append(edge(transform=full, source_port=SPIKES, target_port=CURRENT))
            elif self.traits.has_any_filter:
                edges.append(edge(transform=identity(self.group.dimensions), decoders=found))
            else:
                # What is decoded counts as lying in the range of the state.
                carried = fit.at_every_step(fit.activities[PROMPT] @ found, fit.steps)
                size = np.abs(carried).max(axis=0) / self.group.domain.box.peak + 1e-30
                edges += self.staged(
                    [edge(transform=diagonal(size), decoders=found / size)], carried
                )
        return edges

    def incoming(self, weights: Weights, bank: list[Synapse], inputs: list[Edge]) -> list[Edge]:
        edges = []
        for synapse, found in zip(bank, weights.intake, strict=True):
            port = CURRENT if self.has_full_weights else VALUE
            matrix = found.T / self.group.gain[:, None] if self.has_full_weights else found.T
            fitted = partial(replace, synapse=synapse, target_port=port, is_fitted=True)
            own = [
                fitted(edge, transform=csr_array(matrix @ (self.to_input @ edge.transform)))
                for edge in inputs
            ]
            is_held = self.traits.has_any_filter or not own
            edges += own if is_held else self.staged(own, self.extreme_inputs(inputs) @ found)
        return edges

    def extreme_inputs(self, inputs: list[Edge]) -> Array:
        """Rows that jump between the ends of the range of u, which training need not reach."""
        peak = np.abs(self.training.u).max(axis=0)
        bounds = [abs(self.to_input @ e.transform) @ carried_peak(self.graph, e) for e in inputs]
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (8 * len(peak), len(peak)))
        return np.repeat(signs * np.maximum(peak, sum(bounds)), self.settling, axis=0)

    def staged(self, edges: list[Edge], carried: Array) -> list[Edge]:
        assert edges[0].synapse is not None
        name = inner_name(self.name, f"synapse{len(self.stages)}")
        remainder = Remainder.of(edges[0].synapse, self.own)
        stages, wiring = remainder.staged(edges, name, carried, self.graph.dt)
        self.stages += stages
        return wiring
