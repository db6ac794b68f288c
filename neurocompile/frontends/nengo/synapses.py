"""Nengo's synapses as filters that give the same numbers."""

import nengo
import numpy as np
from nengo.synapses import LinearFilter, Triangle
from nengo.utils.filter_design import cont2discrete, normalize

from neurocompile.frontends.nengo.members import steps_as
from neurocompile.ir.synapses import Alpha, Filter, Lowpass, Synapse


def is_linear(synapse: nengo.synapses.Synapse) -> bool:
    return steps_as(synapse, LinearFilter) or steps_as(synapse, Triangle)


def as_synapse(synapse: LinearFilter | Triangle, dt: float) -> Synapse | None:
    """None for one that passes its input on."""
    if isinstance(synapse, LinearFilter) and synapse.analog and synapse.method == "zoh":
        if isinstance(synapse, nengo.Lowpass | nengo.Alpha):
            kind = Lowpass if isinstance(synapse, nengo.Lowpass) else Alpha
            return kind(float(synapse.tau)) if synapse.tau else None
        analog = Filter(synapse.num, synapse.den)
        is_first_order = len(analog.denominator) == 2
        return Lowpass(analog.tau) if is_first_order and analog.is_smoothing else analog
    return as_taps(synapse, dt)


def as_taps(synapse: LinearFilter | Triangle, dt: float) -> Filter:
    """As a difference equation."""
    if isinstance(synapse, Triangle):
        ramp = np.arange(round(synapse.t / dt) + 1, 0, -1)
        return Filter(tuple(ramp / ramp.sum()), (1.0,), analog=False)
    above, below = normalize(synapse.num, synapse.den)
    if synapse.analog and len(below) > 1:
        above, below, _ = cont2discrete((above, below), dt, method=synapse.method)
    above = np.ravel(above)
    above = np.pad(above, (len(below) - len(above), 0))
    # Nengo reads a filter that has no direct path after its update, which is a step sooner.
    is_early = len(above) > 1 and above[0] == 0
    return Filter(tuple(above[int(is_early) :]), tuple(below), analog=False)
