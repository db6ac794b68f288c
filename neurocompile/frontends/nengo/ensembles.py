"""An ensemble as a population: the very neurons that Nengo draws, and the intent behind them."""

from dataclasses import dataclass, field
from typing import Any

import nengo
import numpy as np
from nengo.builder.ensemble import BuiltEnsemble

from neurocompile.frontends.nengo.members import is_default, is_direct
from neurocompile.frontends.nengo.neurons import (
    STATE_PORTS,
    HostedNeurons,
    amplitude_of,
    as_neuron,
    first_states,
)
from neurocompile.frontends.nengo.parameters import Parameters
from neurocompile.frontends.nengo.wiring import Source, Terminal, Wiring
from neurocompile.ir.graph import Note
from neurocompile.ir.neurons import Neuron
from neurocompile.ir.nodes import CURRENT, SPIKES, Built, Host, Population, Sum, Tuning
from neurocompile.ir.values import Box, Origin, Uniform
from neurocompile.maths.arrays import Array

BOUNDLESS = 1e12  # the range of neurons that Python steps, of which nothing is known
LOPSIDED = 0.3  # Encoders favour one side if their mean is longer than this.


@dataclass(frozen=True)
class Uses:
    """What the rest of the network does with an ensemble."""

    is_binding: bool = False  # something depends on its very neurons
    is_in_loop: bool = False
    teaches: bool = False  # its activities set the pace of a learning rule
    learns_encoders: bool = False
    probed_states: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Neurons:
    """Where an ensemble's neurons are in the graph."""

    value: Terminal
    current: Terminal  # in the units of the bias
    activities: Terminal  # in Hz, times the amplitude
    states: dict[str, Terminal] = field(default_factory=dict)
    per_spike: float | None = None  # the activity of a spike, where edges can decode the value


def add_ensemble(
    wiring: Wiring, parameters: Parameters, ensemble: nengo.Ensemble, uses: Uses
) -> Neurons:
    origin, model = parameters.origins[ensemble], parameters.model
    if is_direct(ensemble):
        value = wiring.add(Sum(name=origin.name, origin=origin, size=ensemble.dimensions))
        return Neurons(value, value, value)
    built, seed = model.params[ensemble], model.seeds[ensemble]
    stages = first_states(ensemble, seed, parameters.draws.starting_at)
    state = {name: value for own in stages for name, value in own.items()}
    neuron = as_neuron(ensemble.neuron_type)
    unkept = [name for name in uses.probed_states if name not in STATE_PORTS]
    if neuron is None:
        reason = f"{type(ensemble.neuron_type).__name__} is stepped by its own Python"
    elif unkept:
        reason = f"only Nengo's own step keeps the {unkept[0]} that is probed"
    elif np.any(state.get("refractory_time", 0)):
        reason = "only Nengo's own step can start them in their refractory time"
    else:
        return add_population(wiring, origin, ensemble, built, neuron, state, uses)
    wiring.notes.append(Note(origin, f"its neurons run on the host: {reason}"))
    call = HostedNeurons(origin, ensemble, seed, wiring.dt, list(uses.probed_states))
    return add_hosted(wiring, call, built, uses)


def add_population(
    wiring: Wiring,
    origin: Origin,
    ensemble: nengo.Ensemble,
    built: BuiltEnsemble,
    neuron: Neuron,
    state: dict[str, Array],
    uses: Uses,
) -> Neurons:
    name, count = origin.name, ensemble.n_neurons
    # The port for currents is scaled by the gain, and noise must get past a gain of zero.
    gain = np.where(built.gain == 0, 1.0, built.gain)
    very_neurons = Built(
        encoders=built.scaled_encoders * (not uses.learns_encoders),
        gain=gain,
        bias=built.bias,
        voltage=state.get("voltage", np.zeros(count)),
        adaptation=state.get("adaptation", state.get("recovery")),
        is_binding=uses.is_binding,
    )
    # Intercepts and rates are relative to the radius. Loops count on saturating at it.
    is_open = all(is_default(ensemble, field) for field in ("radius", "intercepts", "max_rates"))
    is_open = is_open and not uses.is_in_loop and not is_lopsided(ensemble, built)
    # Within a radius, the compiler's own neurons are quieter near zero, and learn slowly there.
    keeps_defaults = (uses.teaches and not is_open) or is_lopsided(ensemble, built)
    tuning = tuning_of(ensemble, built, neuron, keeps_defaults)
    population = Population(
        name=name,
        origin=origin,
        neurons=count,
        dimensions=ensemble.dimensions,
        tuning=Tuning(neuron) if uses.is_binding else tuning,
        radius=None if is_open else float(ensemble.radius),
        built=very_neurons,
    )
    value, per_spike = wiring.add(population), amplitude_of(ensemble.neuron_type) / wiring.dt
    return Neurons(
        value=value,
        current=wiring.inlet(name, CURRENT).scaled(1 / gain),
        activities=wiring.outlet(name, SPIKES).scaled(per_spike),
        states={state: wiring.outlet(name, STATE_PORTS[state]) for state in uses.probed_states},
        per_spike=per_spike,
    )


def is_lopsided(ensemble: nengo.Ensemble, built: BuiltEnsemble) -> bool:
    """The compiler's intercepts count on other neurons that face the opposite way."""
    if is_default(ensemble, "encoders"):
        return False
    return bool(np.linalg.norm(built.encoders.mean(axis=0)) > LOPSIDED)


def tuning_of(
    ensemble: nengo.Ensemble, built: BuiltEnsemble, neuron: Neuron, keeps_defaults: bool
) -> Tuning:
    """What the user left at Nengo's default is left open, unless it `keeps_defaults`."""

    def spread(field: str) -> Uniform | Array | None:
        given = getattr(ensemble, field)
        if is_default(ensemble, field) and not keeps_defaults:
            return None
        is_even = type(given) is nengo.dists.Uniform and not given.integer
        top = 1 if field == "intercepts" else neuron.top_rate
        if is_even and given.low <= given.high <= top and (given.low > 0 or field == "intercepts"):
            return Uniform(float(given.low), float(given.high))
        return getattr(built, field)

    encoders = None if is_default(ensemble, "encoders") else built.encoders
    return Tuning(neuron, spread("max_rates"), spread("intercepts"), encoders)


def add_hosted(wiring: Wiring, call: HostedNeurons, built: BuiltEnsemble, uses: Uses) -> Neurons:
    origin, count = call.origin, call.size_in
    sizes: dict[str, Any] = {"size_in": count, "size_out": call.size_out}
    sizes["range"] = Box.unit(call.size_out).widened(BOUNDLESS)
    name = wiring.inner(origin, "neurons")
    given = wiring.add(Host(name=name, origin=origin, call=call, holds_neurons=True, **sizes))
    value = wiring.add(Sum(name=origin.name, origin=origin, size=built.encoders.shape[1]))
    current, drive = wiring.sum(origin, CURRENT, count), wiring.inlet(name)
    wiring.connect(origin, current, drive)
    wiring.connect(origin, wiring.constant(origin, built.bias), drive)
    if not uses.learns_encoders:
        wiring.connect(origin, Source(value, built.scaled_encoders), drive)
    activities, *states = (given[start : start + count] for start in range(0, len(given), count))
    return Neurons(value, current, activities, dict(zip(call.shown, states, strict=True)))
