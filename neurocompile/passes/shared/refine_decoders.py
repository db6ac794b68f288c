"""Corrects the decoders of functions in two places that the usual training path serves badly.

Past its radius, a population that is overdriven would decode a step as anything at all. And a loop
that keeps moving by itself stays on a thin attractor, whose shape hangs on small errors there.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.ndimage import gaussian_filter1d

from neurocompile.errors import ModelError
from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import VALUE, Cluster, NeuronGroup
from neurocompile.ir.synapses import Lowpass
from neurocompile.maths.arrays import Array, Indices
from neurocompile.maths.solvers import ridge
from neurocompile.maths.training import ball_points, unit_vectors
from neurocompile.passes.shared.given_decoders import Decoded
from neurocompile.target import Context

RIDGE = 0.02  # as a share of the highest activity
USUAL_POINTS = 1000
PART_SIZE = 2400  # More neurons are corrected in parts and averaged, so that time stays linear.

# In radii: the drive from which a population counts as overdriven, and where its fit goes on
OVERDRIVEN, JUST_PAST = 2.0, 1.1
BEYOND = 1.5  # times the drive: where that fit ends
# So many points lie in each direction. Together they count for this share of the usual ones.
FAR_POINTS, FAR_SHARE = 32, 0.4
# A function is level if it changes by less than this share of its span from 1 to JUST_PAST radii.
LEVEL = 0.005
MOST_DIRECTIONS, COUNTED_STEPS = 16, 200

# A loop is followed on a few tours, in strides of a fifth of its synapse.
TOURS, STRIDES, STRIDE = 6, 160, 0.2
# In radii: where a tour starts, how far it must keep moving, and how far noise takes it aside
START, LEAST_MOTION, JITTER = 0.3, 0.03, 0.04
REPEATS = 4
JITTER_SMOOTHING, SPIKE_SMOOTHING = 3.0, 1.5  # strides
OFF_TOUR_WEIGHT = 0.1


def refine_decoders(
    graph: Graph, context: Context, group: NeuronGroup, picks: Mapping[Edge, Indices]
) -> NeuronGroup:
    """`graph` is as it was before the solve, and `picks` are the outputs that each edge reads."""
    fitted = {edge: picks[edge] for edge in picks if edge.function and edge.decoders is None}
    is_plain = len(group.clusters) == 1 and not group.neuron.adapts
    if context.is_literal or not (fitted and is_plain and group.domain.is_ball):
        return group
    fit = Fit(group, graph.dt, context)
    try:
        drive = 0 if group.domain.drive is None else max(group.domain.drive / fit.scale)
        if drive > OVERDRIVEN:
            hold_past_radius(fit, fitted, BEYOND * drive)
        if loop := OwnLoop.of(fit, graph):
            follow_attractor(loop, fitted)
    except ModelError:
        pass  # A function is not defined at some point that is asked about here.
    return replace(group, clusters=(fit.cluster,))


class Fit:
    """A group's decoders, which can be corrected at further points. Points are in radii."""

    def __init__(self, group: NeuronGroup, dt: float, context: Context) -> None:
        self.group, self.dt, self.traits = group, dt, context.traits
        self.cluster: Cluster = group.clusters[0]
        self.center, self.scale = group.domain.center, group.domain.scale

    def values(self, points: Array) -> Array:
        return self.center + self.scale * points

    def function(self, edge: Edge, points: Array) -> Array:
        assert edge.function is not None
        return edge.function.at((edge.reads @ self.values(points).T).T)

    def mean_activities(self, points: Array) -> Array:
        currents = self.values(points) @ self.cluster.encoders.T + self.group.bias
        return self.dt * self.traits.rates(self.group.neuron, currents, self.dt)

    def counted_activities(self, points: Array) -> Array:
        """The target's own spikes per step, for points of shape (bins, steps, dimensions)."""
        neuron, encoders, bias = self.group.neuron, self.cluster.encoders, self.group.bias
        return (
            self.traits.simulate(neuron, encoders, bias, self.values(points), self.dt)
            / points.shape[1]
        )

    def decoded(self, activities: Array) -> Array:
        outputs = np.zeros((len(activities), len(self.group.offset)))
        outputs[:, self.cluster.outputs] = activities @ self.cluster.decoders
        return outputs + self.group.offset

    def correct(self, activities: Array, errors: Array, usual_weight: float) -> None:
        """Take these errors away, and change little of what is decoded inside the radius."""
        if not errors.any():
            return
        usual = self.mean_activities(ball_points(self.group.dimensions)[:USUAL_POINTS])
        rows = np.vstack([activities, usual_weight * usual], dtype=np.float32)
        wanted = np.vstack([errors, np.zeros((len(usual), errors.shape[1]))])
        parts = np.array_split(rows, -(-rows.shape[1] // PART_SIZE), axis=1)
        own, noise = wanted[:, self.cluster.outputs], RIDGE * usual.max()
        change = np.vstack([ridge(part, own, noise) for part in parts]) / len(parts)
        self.cluster = replace(self.cluster, decoders=self.cluster.decoders - change)


def hold_past_radius(fit: Fit, fitted: Mapping[Edge, Indices], end: float) -> None:
    """A function that has levelled off stays level. One that given decoders define follows them."""
    dimensions = fit.group.dimensions
    half = unit_vectors(np.random.default_rng(0), min(dimensions**3, MOST_DIRECTIONS), dimensions)
    rim = np.vstack([half, -half])
    far = np.vstack([radii * rim for radii in np.geomspace(JUST_PAST, end, FAR_POINTS)])
    wanted = np.full((len(far), len(fit.group.offset)), np.nan)  # NaN where anything will do
    for edge, outputs in fitted.items():
        assert edge.function is not None
        if isinstance(edge.function, Decoded):
            wanted[:, outputs] = fit.function(edge, far)
            continue
        past, span = fit.function(edge, JUST_PAST * rim), 2 * edge.function.known_range.half_width
        is_level = np.abs(past - fit.function(edge, rim)) <= LEVEL * span
        wanted[:, outputs] = np.tile(np.where(is_level, past, np.nan), (FAR_POINTS, 1))
    if np.isnan(wanted).all():
        return
    activities = fit.counted_activities(np.repeat(far[:, None], COUNTED_STEPS, axis=1))
    errors = np.nan_to_num(fit.decoded(activities) - wanted)
    weight = np.sqrt(FAR_SHARE * USUAL_POINTS / len(far))
    fit.correct(weight * activities, weight * errors, usual_weight=1.0)


@dataclass(frozen=True)
class OwnLoop:
    """A group that feeds a function of its value back to itself, through one low-pass filter."""

    fit: Fit
    edges: list[Edge]
    tau: float

    @classmethod
    def of(cls, fit: Fit, graph: Graph) -> "OwnLoop | None":
        edges = [e for e in graph.edges_into(fit.group.name) if e.source == fit.group.name]
        if fit.group.dimensions == 1 or not any(edge.function for edge in edges):
            return None
        synapse = edges[0].synapse
        is_plain = all(
            e.source_port == e.target_port == VALUE and e.synapse == synapse and e.decoders is None
            for e in edges
        )
        return cls(fit, edges, synapse.tau) if is_plain and isinstance(synapse, Lowpass) else None

    def motion(self, points: Array) -> Array:
        """With no input, in radii for each time constant of the synapse."""
        values = self.fit.values(points)
        carried = (self.fit.function(e, points) if e.function else values for e in self.edges)
        fed_back = sum(e.transform @ own.T for e, own in zip(self.edges, carried, strict=True))
        return (np.transpose(fed_back) - values) / self.fit.scale

    def tours(self, rng: np.random.Generator) -> Array | None:
        """(strides, tours, dimensions); or None if it saturates, or a dimension comes to rest."""
        points, path = START * unit_vectors(rng, TOURS, self.fit.group.dimensions), []
        if np.isclose(self.motion(points), -points).all(axis=0).any():
            return None  # Only inputs move that dimension.
        for _ in range(STRIDES):
            points = points + STRIDE * self.motion(points + STRIDE / 2 * self.motion(points))
            if not np.linalg.norm(points, axis=1).max() < 1:
                return None
            path.append(points)
        keeps_moving = np.std(path[-STRIDES // 3 :], axis=0).min() > LEAST_MOTION
        return np.array(path) if keeps_moving else None


def follow_attractor(loop: OwnLoop, fitted: Mapping[Edge, Indices]) -> None:
    """Play the loop's tours to its neurons, a few times over and a little to one side."""
    fit, group, rng = loop.fit, loop.fit.group, np.random.default_rng(0)
    if (tours := loop.tours(rng)) is None:
        return
    from scipy.interpolate import CubicSpline  # Slow to load, and seldom needed.

    tours = np.tile(tours, (1, REPEATS, 1))
    noise = gaussian_filter1d(rng.standard_normal(tours.shape), JITTER_SMOOTHING, axis=0)
    joined = (tours + JITTER * noise / noise.std()).swapaxes(0, 1).reshape(-1, group.dimensions)
    steps = max(round(STRIDE * loop.tau / fit.dt), 1)
    path = CubicSpline(steps * (np.arange(len(joined)) + 0.5), joined)
    moments = np.arange(len(joined) * steps).reshape(-1, steps) + 0.5
    activities = fit.counted_activities(path(moments - group.lead))
    points, decoded = path(moments).mean(axis=1), fit.decoded(activities)
    speed, errors = loop.motion(points) * fit.dt / loop.tau, np.zeros_like(decoded)
    for edge in (edge for edge in loop.edges if edge.function):
        # As in `compensate_loops`, a function is taken where the state will be when it is due.
        due = points + (edge.hops - group.lead - 0.5) * speed
        errors[:, fitted[edge]] = decoded[:, fitted[edge]] - fit.function(edge, due)
    smooth = partial(gaussian_filter1d, sigma=SPIKE_SMOOTHING, axis=0)
    fit.correct(smooth(activities), smooth(errors), OFF_TOUR_WEIGHT)
