"""What each kind of probe reads."""

from dataclasses import dataclass
from typing import Any

import nengo
import numpy as np
from nengo.connection import LearningRule
from nengo.exceptions import BuildError
from scipy.sparse import csr_array, kron

from neurocompile.frontends.nengo import learning
from neurocompile.frontends.nengo.connections import Connections, Learned
from neurocompile.frontends.nengo.members import declared_by, is_direct, reaches_neurons
from neurocompile.frontends.nengo.wiring import Source, Terminal
from neurocompile.ir.graph import inner_name
from neurocompile.ir.learning import WEIGHTS
from neurocompile.ir.nodes import Probe
from neurocompile.ir.values import Origin
from neurocompile.maths.arrays import Array, diagonal, identity

SELDOM = 10  # Weights that are sampled this many steps apart are looked up, and not recorded.


@dataclass(frozen=True, eq=False)
class Reading:
    """The sum of some sources. A matrix is read row by row."""

    sources: list[Source | Terminal]
    shape: tuple[int, ...]

    @classmethod
    def of(cls, terminal: Terminal) -> "Reading":
        return cls([terminal], (len(terminal),))


class Probes:
    def __init__(self, connections: Connections, looks_up: bool) -> None:
        self.connections, self.wiring = connections, connections.wiring
        self.parameters = connections.parameters
        self.looks_up = looks_up
        self.looked_up: dict[nengo.Probe, Learned] = {}
        self.shapes: dict[nengo.Probe, tuple[int, ...]] = {}

    def add(self, probe: nengo.Probe) -> None:
        origin = self.parameters.origins[probe]
        if decoding := self.parameters.decodings.get(probe):
            self.connections.prepare(decoding)
            self.connections.join(decoding, self._record(probe, (decoding.size_out,)))
            return
        learned = self.connections.learned.get(probe.obj)
        is_seldom = (probe.sample_every or 0) >= SELDOM * self.wiring.dt
        is_plain = (
            probe.attr in ("weights", "scaled_encoders") and probe.slice is probe.synapse is None
        )
        if learned and self.looks_up and is_seldom and is_plain:
            self.looked_up[probe], self.shapes[probe] = learned, learned.fixed.shape
            return
        reading = self._reading(origin, probe.obj, probe.attr)
        if probe.slice is not None:
            reading = Reading.of(self._total(origin, reading)[probe.slice])
        end = self._record(probe, reading.shape)
        for source in reading.sources:
            self.wiring.connect(origin, source, end, probe.synapse)

    def _record(self, probe: nengo.Probe, shape: tuple[int, ...]) -> Terminal:
        origin, self.shapes[probe] = self.parameters.origins[probe], shape
        name = inner_name(origin.name, "probe")
        self.wiring.add(Probe(name=name, origin=origin, size=int(np.prod(shape))))
        return self.wiring.inlet(name)

    def _total(self, origin: Origin, reading: Reading) -> Terminal:
        first, *others = reading.sources
        if isinstance(first, Terminal) and not others:
            return first
        total = self.wiring.sum(origin, "total", int(np.prod(reading.shape)))
        for source in reading.sources:
            self.wiring.connect(origin, source, total)
        return total

    def _reading(self, origin: Origin, target: Any, attribute: str) -> Reading:
        owner = declared_by(target)
        if owner not in self.parameters.origins:
            raise BuildError(f"{target} is not in the model.\nSimulate a network that holds it.")
        connections = self.connections
        match target, attribute:
            case nengo.Node(), "output":
                return Reading.of(connections.outlet(target))
            case nengo.Ensemble(), "input":
                return Reading.of(self.wiring.arrivals(connections.inlet(target)))
            case nengo.Ensemble(), "scaled_encoders":
                built = self.parameters.model.params[target]
                return self._weights(origin, target, built.scaled_encoders)
            case nengo.ensemble.Neurons(), "output":
                return Reading.of(connections.outlet(target))
            case nengo.ensemble.Neurons(), "input":
                return self._currents(origin, owner)
            case nengo.ensemble.Neurons(), _ if attribute in connections.ensembles[owner].states:
                return Reading.of(connections.ensembles[owner].states[attribute])
            case nengo.Connection(), "input":
                return Reading.of(connections.outlet(target.pre_obj))
            case nengo.Connection(), "output":
                return Reading.of(self._delivered(origin, target))
            case nengo.Connection(), "weights":
                return self._weights(origin, target, self.parameters.model.params[target].weights)
            case LearningRule(), _:
                return self._of_rule(origin, target, attribute)
        raise BuildError(f"Attribute '{attribute}' is not probeable on {target}.")

    def _currents(self, origin: Origin, ensemble: nengo.Ensemble) -> Reading:
        wiring, neurons = self.wiring, self.connections.ensembles[ensemble]
        if is_direct(ensemble):
            return Reading.of(neurons.value)
        built, current = self.parameters.model.params[ensemble], wiring.arrivals(neurons.current)
        sources: list[Source | Terminal] = [
            wiring.constant(origin, built.bias),
            current.scaled(current.scale**-2),  # What scales the way in is undone on the way out.
        ]
        if ensemble not in self.connections.learned:
            sources.append(Source(wiring.arrivals(neurons.value), built.scaled_encoders))
        return Reading(sources, built.bias.shape)

    def _delivered(self, origin: Origin, connection: nengo.Connection) -> Terminal:
        """Nengo shows what a synapse gives a step before its target gets it."""
        sources = self.connections.sources[connection]
        size = connection.size_out
        if reaches_neurons(connection):
            size = connection.post_obj.n_neurons
            if not self.connections.is_whole(connection):
                sources = [s.then(self.parameters.encoders_of(connection)) for s in sources]
        total = self.wiring.sum(origin, "output", size)
        for source in sources:
            self.wiring.connect(origin, source, total, connection.synapse, is_prompt=True)
        return total

    def _weights(self, origin: Origin, owner: Any, weights: Any) -> Reading:
        if weights is None:
            raise BuildError(f"Attribute 'weights' on {owner} is None, cannot be probed.")
        learned: Learned | None = self.connections.learned.get(owner)
        if learned is None:
            dense: Array = weights if isinstance(weights, np.ndarray) else weights.toarray()
            return Reading([self.wiring.constant(origin, dense)], dense.shape)
        lift, (rows, columns) = learned.lift, learned.fixed.shape
        mixing = csr_array(lift) if lift.ndim == 2 else diagonal(np.broadcast_to(lift, rows))
        matrix = csr_array(kron(mixing, identity(columns), format="csr"))
        sources: list[Source | Terminal] = [
            Source(self.wiring.outlet(learned.node, WEIGHTS), matrix)
        ]
        if learned.fixed.any():
            one = self.wiring.constant(origin, np.ones(1))
            sources.append(Source(one, learned.fixed.reshape(-1, 1)))
        return Reading(sources, learned.fixed.shape)

    def _of_rule(self, origin: Origin, rule: LearningRule, attribute: str) -> Reading:
        wiring, lesson, connection = self.wiring, self.connections.lessons[rule], rule.connection
        if port := learning.TRACE_PORTS.get(attribute):
            return Reading.of(wiring.arrivals(lesson.port(wiring, port)))
        if attribute == "error":
            return Reading.of(wiring.arrivals(self.connections.inlet(rule)))
        owner = connection.post_obj if rule.modifies == "encoders" else connection
        if attribute == "scaled_encoders":
            return self._reading(origin, owner, attribute)
        shape = self.connections.learned[owner].fixed.shape
        shape = shape if attribute == "delta" else (shape[1], shape[1])
        return Reading([learning.foreseen(wiring, lesson, attribute)], shape)
