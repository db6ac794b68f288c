"""Writes a model as NIR.

NIR's neurons have no refractory time and no floor, so a population's cannot simply be copied. The
model is compiled for NIR's neurons instead, as it would be for any other target's.
"""

from dataclasses import dataclass, replace
from typing import Any

import nir
import numpy as np
from numba import njit

from neurocompile.errors import TargetError
from neurocompile.files import FilePath, replacing
from neurocompile.frontends.nir import Imported
from neurocompile.frontends.nir.exporter import from_circuit, refuse_foreign_parts
from neurocompile.frontends.nir.writing import restored
from neurocompile.ir.graph import Graph, Note
from neurocompile.ir.neurons import LIF, Discrete, Neuron
from neurocompile.ir.nodes import Input, Lti, Population, Probe, Segments, Sum
from neurocompile.maths.arrays import Array
from neurocompile.maths.neurons import encode, step_discrete
from neurocompile.passes.pipeline import pipeline, run_passes
from neurocompile.passes.prune_dead import prune_dead
from neurocompile.passes.release_built import release_built
from neurocompile.runtime.program import Program
from neurocompile.runtime.sources import Source, open_model
from neurocompile.target import Context, Fidelity, Target, Traits

# With no floor a silenced neuron sinks far, and wakes late unless its membrane is this quick.
BRIEF_TAU, BRIEF_STEPS = 0.004, 4
RESOLVED = (
    "it is solved again for NIR's LIF neurons, with tau_rc = {:g} s, no refractory time and no "
    "floor: its values carry over, its spike times do not, and it saturates later"
)


def export_nir(model: Source, path: FilePath) -> tuple[Note, ...]:
    """Write a NIR file. The notes say what was approximated, and the file holds them too."""
    graph, notes = with_notes(model)
    with replacing(path) as scratch:
        nir.write(scratch, graph)
    return notes


def to_nir(model: Source) -> Any:
    """A `nir.NIRGraph`. Its metadata hold the time step, the rules, and what was approximated."""
    return with_notes(model)[0]


def with_notes(model: Source) -> tuple[Any, tuple[Note, ...]]:
    item = open_model(model)
    graph = item if isinstance(item, Graph) else item.graph
    if isinstance(graph, Imported) and graph.is_unchanged:
        made, notes = restored(graph)
    else:
        made, notes = compiled(graph, item.settings.fidelity if isinstance(item, Program) else None)
    if notes:
        made.metadata["notes"] = "\n".join(map(str, notes))
    return made, tuple(notes)


def compiled(graph: Graph, fidelity: Fidelity | None) -> tuple[Any, list[Note]]:
    graph = release_built(prune_dead(graph, Context()), Context())
    refuse_foreign_parts(graph, (Input, Probe, Sum, Population, Lti, Segments))
    tuned = [
        with_nir_neurons(node, graph.dt)
        for node in graph.nodes
        if isinstance(node, Population | Lti) and not isinstance(node.tuning.neuron, Discrete)
    ]
    context = Context(NirTraits(), "intent" if tuned else fidelity or "intent")
    made, notes = from_circuit(run_passes(graph.with_changed(tuned), pipeline(Target()), context))
    changes = [Note(n.origin, RESOLVED.format(vars(n.tuning.neuron)["tau_rc"])) for n in tuned]
    return made, changes + notes


def with_nir_neurons(node: Population | Lti, dt: float) -> Population | Lti:
    neuron = node.tuning.neuron
    if not (isinstance(neuron, LIF) and neuron.spiking):
        kind = f"{'spiking' if neuron.spiking else 'rate'} {type(neuron).__name__}"
        raise TargetError(
            f"{node.origin}: NIR has no {kind} neurons.\n"
            "Use spiking LIF neurons, or save the model as .h5."
        )
    if isinstance(node, Population) and node.built is not None:
        raise TargetError(
            f"{node.origin}: its weights hold only for its own neurons, and NIR has none with "
            "their tau_ref and min_voltage.\nConnect it by its value, or save the model as .h5."
        )
    # A reset at the end of a step loses half a step on average, as a refractory time would.
    tau_rc = min(neuron.tau_rc, max(BRIEF_TAU, BRIEF_STEPS * dt))
    stand_in = LIF(tau_rc, tau_ref=min(dt / 2, neuron.tau_ref))
    return replace(node, tuning=replace(node.tuning, neuron=stand_in))


@dataclass(frozen=True)
class NirTraits(Traits):
    has_rate_neurons: bool = False

    def rates(self, neuron: Neuron, current: Array, dt: float) -> Array:
        assert isinstance(neuron, LIF)
        with np.errstate(divide="ignore"):
            rise = neuron.tau_rc * np.log1p(1 / np.maximum(current - 1, 0))
        return 1 / (dt * (np.floor(rise / dt) + 1))

    def simulate(
        self, neuron: Neuron, encoders: Array, bias: Array, drive: Array, dt: float
    ) -> Array:
        assert isinstance(neuron, LIF)
        leak = -np.expm1(-dt / neuron.tau_rc)
        arrays = (np.full(len(bias), 1 - leak), leak * encoders.T.ravel(), leak * bias, drive)
        return count_discrete_spikes(*(np.ascontiguousarray(a, np.float32) for a in arrays))


@njit(cache=True)
def count_discrete_spikes(keep: Array, encoders: Array, bias: Array, drive: Array) -> Array:
    counts = np.zeros((len(drive), len(bias)), bias.dtype)
    voltage, current, spikes = np.zeros_like(bias), np.empty_like(bias), np.empty_like(bias)
    resets_to_zero = np.zeros(3, bias.dtype)
    for index in range(len(drive)):
        for step in range(drive.shape[1]):
            encode(bias, encoders, drive[index, step], current)
            step_discrete(resets_to_zero, current, voltage, keep, spikes)
            counts[index] += spikes
    return counts
