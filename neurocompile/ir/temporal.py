"""Tuning to the past of a signal, and synapses that differ from one another."""

from dataclasses import dataclass

from neurocompile.ir.signals import Signal
from neurocompile.ir.synapses import Synapse
from neurocompile.maths.arrays import Array


@dataclass(frozen=True)
class Mixed:
    """Low-pass synapses, each with one of these time constants, drawn at random."""

    taus: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class TemporalTuning:
    """J_i = gain_i <encoders_i, x> / radius + bias_i, for the state x of an LTI block.

    So neuron i prefers the input encoders_i exp(A s) B, at s seconds ago. The encoders are by
    default drawn from the unit sphere. `training` is an input like those that the block will get.
    """

    encoders: Array | None = None
    radius: float | None = None
    training: Signal | None = None


@dataclass(frozen=True, eq=False)
class Dynamics:
    """What `solve_currents` needs to know of the block that a population stands for.

    Until that pass, feedback through a low-pass filter of `tau` seconds says what is meant.
    """

    B: Array
    tau: float
    synapse: Synapse | Mixed
    tuning: TemporalTuning | None
