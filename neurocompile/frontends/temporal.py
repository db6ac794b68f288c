"""Reads the arguments of an LTI block that say how its neurons are tuned and joined."""

from dataclasses import replace

import numpy as np

from neurocompile.frontends import arguments
from neurocompile.frontends.inputs import as_signal
from neurocompile.ir.nodes import Input
from neurocompile.ir.require import require
from neurocompile.ir.synapses import Synapse
from neurocompile.ir.temporal import Mixed, TemporalTuning
from neurocompile.ir.values import Origin


def as_feedback(origin: Origin, synapse: Synapse | Mixed | float | None) -> Synapse | Mixed | None:
    if isinstance(synapse, Mixed):
        return Mixed(tuple(arguments.as_numbers(origin, "taus", synapse.taus).ravel().tolist()))
    return arguments.as_synapse(origin, synapse)


def as_tuning(origin: Origin, tuning: TemporalTuning | None, inputs: int) -> TemporalTuning | None:
    if tuning is None:
        return None
    is_tuning = isinstance(tuning, TemporalTuning)
    require(is_tuning, origin, f"tuning is {tuning!r}", "Pass nc.TemporalTuning(...)")
    if tuning.encoders is not None:
        encoders = np.atleast_1d(arguments.as_numbers(origin, "encoders", tuning.encoders))
        tuning = replace(tuning, encoders=encoders[:, None] if encoders.ndim == 1 else encoders)
    if tuning.training is not None:
        played = Input(name=origin.name, origin=origin, size=inputs)
        tuning = replace(tuning, training=as_signal(played, tuning.training, None))
    return tuning
