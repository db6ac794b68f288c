"""Gives a slow LTI block the range that it really takes, where its inputs' signals are known.

The worst case of such a block is far beyond what most signals do, and an integrator has none. The
range counts as declared, so a run with other data that leaves it ends with an error.

A brief pulse also stays far inside the worst case, so temporal encoders that get one are trained
on repeats of it.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import solve_continuous_lyapunov

from neurocompile.ir.graph import Graph, Note
from neurocompile.ir.nodes import VALUE, Input, Lti
from neurocompile.ir.signals import FunctionOfTime, Table
from neurocompile.ir.values import Box
from neurocompile.maths.arrays import Array
from neurocompile.maths.lti import extremes, hold, never_forgets, slowest_decay
from neurocompile.target import Context

SLOW = 1.0  # seconds, in which a mode falls by a factor e
ENDLESS_STEPS, MOST_STEPS = 40_000, 10**7
MARGIN = 1.2
# An input is brief if it is over within this many of the block's longest time constants. Training
# repeats it about that many of them apart.
BRIEF, APART = 1.0, 4.0
REPEATS, TRAINING_STEPS = 200, (40_000, 400_000)


def observe_blocks(graph: Graph, context: Context) -> Graph:
    if context.is_literal or not context.traits.has_neurons:
        return graph
    graph = with_pulse_training(graph)
    blocks = [
        replace(block, range=box)
        for block in graph.all(Lti)
        if block.range is None and (box := observed_range(graph, block))
    ]
    notes = [Note(b.origin, f"took the range {b.range} from its input's signal") for b in blocks]
    return graph.with_changed(blocks).with_parts(notes=notes)


def with_pulse_training(graph: Graph) -> Graph:
    blocks = [
        replace(block, temporal=replace(block.temporal, training=Table(rows)))
        for block in graph.all(Lti)
        if block.temporal and block.temporal.training is None and block.range is None
        if (rows := repeated_pulse(graph, block)) is not None
    ]
    notes = [Note(block.origin, "is trained on repeats of its brief input") for block in blocks]
    return graph.with_changed(blocks).with_parts(notes=notes)


def repeated_pulse(graph: Graph, block: Lti) -> Array | None:
    """The block's input at random times, sizes and signs, if that input is brief."""
    decay = slowest_decay(block.A) * graph.dt  # a step
    if decay < APART * REPEATS / 10 / TRAINING_STEPS[1] or not (known := known_input(graph, block)):
        return None
    busy = np.flatnonzero(known[0].any(axis=1))
    if not len(busy) or np.ptp(busy) * decay > BRIEF:
        return None
    pulse, rng = known[0][busy[0] : busy[-1] + 1], graph.random(f"{block.name} training")
    steps = int(np.clip(REPEATS * APART / decay, *TRAINING_STEPS))
    rows, count = np.zeros((steps, pulse.shape[1])), round(steps * decay / APART)
    for start in rng.integers(steps - len(pulse), size=count):
        rows[start : start + len(pulse)] += rng.choice([-1, 1]) * rng.uniform(0.5, MARGIN) * pulse
    return rows


def is_slow(block: Lti) -> bool:
    return slowest_decay(block.A) <= 1 / SLOW


def observed_range(graph: Graph, block: Lti) -> Box | None:
    if not is_slow(block) or (known := known_input(graph, block)) is None:
        return None
    u, is_endless = known
    update = hold(block.A, block.B, graph.dt)
    low, high = extremes(*update, u)
    peak = np.maximum(-low, high)
    if not (np.isfinite(peak).all() and peak.all()):
        return None
    if is_endless and np.any(peak > 1.1 * np.abs(extremes(*update, u[: len(u) // 2])).max(axis=0)):
        return None  # It is still growing, and nothing says how long a run will be.
    if block.temporal and block.temporal.training is None and (spread := noise_spread(block)).all():
        # Training is noise that stays inside the range, and has to reach as far as the signal.
        reach = MARGIN * spread * np.max(peak / spread)
        return Box(-reach, reach)
    # Neurons drift, and may do so to a side that the signal never visits.
    return Box(np.minimum(MARGIN * low, -0.2 * peak), np.maximum(MARGIN * high, 0.2 * peak))


def noise_spread(block: Lti) -> Array:
    """Each state's deviation under white noise; zeros if that has no bound."""
    if never_forgets(block.A):
        return np.zeros(len(block.A))
    return np.sqrt(np.abs(np.diag(solve_continuous_lyapunov(block.A, -block.B @ block.B.T))))


def known_input(graph: Graph, block: Lti) -> tuple[Array, bool] | None:
    """Its rows, ahead of any synapse, and whether they go on for ever."""
    played = []
    for edge in graph.edges_into(block.name):
        source = graph[edge.source]
        if not isinstance(source, Input) or edge.function or edge.target_port != VALUE:
            return None
        # A declared range speaks for data yet to come; code may not expect these times.
        if source.range or source.signal is None or isinstance(source.signal, FunctionOfTime):
            return None
        played.append((edge, source.signal, source.size))
    lengths = [n for _, signal, _ in played if (n := signal.length(graph.dt)) is not None]
    steps = np.arange(min(lengths, default=ENDLESS_STEPS))
    if not played or not 0 < len(steps) * block.B.shape[1] <= MOST_STEPS:
        return None
    u = np.zeros((len(steps), block.B.shape[1]))
    for edge, signal, size in played:
        u += (signal.rows(steps, graph.dt, size) * np.ones(size)) @ edge.transform.T
    return u, not lengths
