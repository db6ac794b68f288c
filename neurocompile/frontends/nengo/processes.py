"""Nengo's processes as signals that files can hold, where there is one with the same numbers."""

import nengo
import numpy as np
from nengo import processes

from neurocompile.frontends.nengo.calls import ProcessCall
from neurocompile.frontends.nengo.members import steps_as
from neurocompile.frontends.nengo.synapses import as_taps, is_linear
from neurocompile.ir.signals import Signal, Steps
from neurocompile.ir.streams import Cycle, Gaussian


def savable_signal(call: ProcessCall) -> Signal | None:
    process, dt = call.process, call.dt
    if steps_as(process, processes.WhiteSignal):
        call.reset()
        period = 2 * int(np.ceil(process.period / dt / 2))
        return Cycle(np.array([call.function(step * dt) for step in range(1, period + 1)]))
    if steps_as(process, processes.PresentInput):
        rows = np.array(process.inputs, float).reshape(len(process.inputs), -1)
        return Cycle(rows, float(process.presentation_time))
    if steps_as(process, processes.Piecewise):
        is_held = process.interpolation == "zero" and not any(map(callable, process.data.values()))
        return held_pieces(process, dt) if is_held else None
    is_filtered = steps_as(process, processes.FilteredNoise) and is_linear(process.synapse)
    is_noise = is_filtered or steps_as(process, processes.WhiteNoise)
    if is_noise and type(process.dist) is nengo.dists.Gaussian:
        scale = 1 / np.sqrt(dt) if process.scale else 1.0
        taps = as_taps(process.synapse, dt) if is_filtered else None
        return Gaussian(scale * process.dist.mean, scale * process.dist.std, call.seed, taps)
    return None


def held_pieces(process: processes.Piecewise, dt: float) -> Steps:
    """In Nengo a piece is in force once its time is before the step's own plus half a step."""
    times = np.array(sorted(process.data), float)
    near = np.floor(np.maximum(times, 0) / dt)[:, None] + np.arange(-2, 2)
    first = near[:, 0] + np.sum((near + 1) * dt + 0.5 * dt <= times[:, None], axis=1)
    values = np.array([process.data[time] for time in sorted(process.data)], float)
    is_shown = np.diff(first, append=np.inf) > 0
    return Steps(first[is_shown] * dt, values[is_shown])
