"""Warns of data that will be lost in the noise of neurons which are tuned to a far wider range.

Slow blocks, temporal encoders and path integrators add their noise up, and so suffer most. Their
inputs may use all of their own ranges, so this follows the data as far as the neurons.
"""

import logging
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import Input, Lti, NeuronGroup, Node
from neurocompile.ir.signals import FunctionOfTime, Signal
from neurocompile.ir.ssp import Control
from neurocompile.maths.lti import extremes, hold, impulse_areas
from neurocompile.passes.amplify_controls import reach_of
from neurocompile.passes.observe_blocks import is_slow, known_input, observed_range
from neurocompile.target import Context

LEAST_SHARE = 0.1


def warn_of_quiet_data(
    graph: Graph, circuit: Graph, signals: Mapping[str, Signal], context: Context
) -> None:
    """`graph` is the declared model, and `signals` are what a run of its circuit will play."""
    if context.is_literal or not context.traits.has_neurons:
        return
    unforeseen = {
        node.name: replace(node, signal=signal, range=None)
        for node in graph.all(Input)
        if (signal := signals.get(node.name)) and not isinstance(signal, FunctionOfTime)
        if node.range or signal is not node.signal
    }
    fed = {edge.target for name in unforeseen for edge in graph.edges_from(name)}
    for part in (node for node in graph.nodes if node.name in fed and adds_noise_up(node)):
        playing = graph.with_changed(unforeseen.values())
        if isinstance(part, Control):
            share = reach_of(part, playing, context) / min(reach_of(part, graph, context), 1)
            way_out = "Give its path integrator a lower top_speed"
        else:
            assert isinstance(part, Lti)
            share = share_of_state(part, graph, playing, circuit)
            way_out = "Give it a range= that is close to what its state does"
        if 0 < share < LEAST_SHARE:
            logging.getLogger("neurocompile").warning(
                f"{part.origin}: this run's data uses only {share:.1%} of the range that its "
                f"neurons are tuned to, so its result will be noisy.\n{way_out}; or compile with "
                "inputs=..., and with no range= on those inputs."
            )


def adds_noise_up(node: Node) -> bool:
    """And the user has not fixed its tuning."""
    if not isinstance(node, Lti):
        return isinstance(node, Control)
    return node.range is None and (node.temporal.radius is None if node.temporal else is_slow(node))


def share_of_state(block: Lti, graph: Graph, playing: Graph, circuit: Graph) -> float:
    """NaN where that cannot be told ahead of the run."""
    if block.name not in circuit or not (known := known_input(playing, block)):
        return np.nan
    peak = np.abs(extremes(*hold(block.A, block.B, graph.dt), known[0])).max(axis=0)
    group = circuit[block.name]
    if block.temporal and isinstance(group, NeuronGroup):
        # The gain is the current at the radius.
        currents = np.linalg.norm(group.encoder_matrix().toarray() * peak, axis=1)
        return float(np.max(currents / group.gain))
    if box := observed_range(graph, block):
        return float(peak.max() / box.peak.max())
    if (areas := impulse_areas(block.A, block.B)) is None:
        return float(peak.max())  # Nothing bounds it, and it is tuned to (-1, 1).
    ranges = {node.name: node.range.peak for node in circuit.all(Input) if node.range}
    loudest = sum(
        abs(edge.transform) @ ranges[edge.source] for edge in graph.edges_into(block.name)
    )
    return float(peak.max() / np.max(np.abs(areas).sum(axis=1) @ loudest))
