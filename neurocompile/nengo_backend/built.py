"""The built parameters that `sim.data` shows. Under intent they are of the target's own neurons."""

import warnings
from collections.abc import Iterator, Mapping
from copy import copy
from functools import cached_property
from typing import Any

import nengo
import numpy as np
from nengo.builder.ensemble import BuiltEnsemble

from neurocompile.frontends.nengo.members import is_decoded
from neurocompile.frontends.nengo.parameters import Parameters
from neurocompile.ir.nodes import NeuronGroup, Population
from neurocompile.runtime.program import Program


class BuiltParameters(Mapping[Any, Any]):
    def __init__(self, parameters: Parameters, program: Program) -> None:
        self._parameters, self._program = parameters, program
        self._shown: dict[Any, Any] = {}

    def __getitem__(self, member: Any) -> Any:
        if member not in self._shown:
            built = self._look_up(member)
            if isinstance(built, tuple):  # Later simulators of the network share the originals.
                built = type(built)(*(v.copy() if hasattr(v, "copy") else v for v in built))
            self._shown[member] = built
        return self._shown[member]

    def _look_up(self, member: Any) -> Any:
        if member in self._redrawn:
            return self._redrawn[member]
        if isinstance(member, nengo.Connection) and is_decoded(member):
            ends = {member.pre_obj, member.post_obj} if member.solver.weights else {member.pre_obj}
            if not ends.isdisjoint(self._redrawn):
                return self._solved_again(member)
        return self._parameters.model.params[member]

    @cached_property
    def _redrawn(self) -> dict[nengo.Ensemble, BuiltEnsemble]:
        if self._program.settings.fidelity == "literal":
            return {}
        graph, redrawn = self._program.graph, {}
        groups = {group.name: group for group in self._program.circuit.all(NeuronGroup)}
        for ensemble in self._parameters.network.all_ensembles:
            name = self._parameters.origins[ensemble].name
            declared, group = graph[name], groups.get(name)
            built = declared.built if isinstance(declared, Population) else None
            if group and built and not built.is_binding:
                redrawn[ensemble] = described(ensemble, group, self._parameters.model.params)
        return redrawn

    def _solved_again(self, connection: nengo.Connection) -> Any:
        """The circuit's decoders are fitted to spikes and merged. These are the solver's own."""
        parameters = copy(self._parameters)
        parameters.model, parameters.solutions = copy(parameters.model), {}
        parameters.model.params = parameters.model.params | self._redrawn
        rng = np.random.RandomState(parameters.model.seeds[connection])
        return parameters.solve(connection, rng)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._parameters.model.params)

    def __len__(self) -> int:
        return len(self._parameters.model.params)


def described(ensemble: nengo.Ensemble, group: NeuronGroup, drawn: Mapping) -> BuiltEnsemble:
    """The group's neurons in Nengo's terms, which are relative to the radius."""
    scaled = group.encoder_matrix().toarray()
    lengths = np.linalg.norm(scaled, axis=1)
    gain, encoders = lengths * ensemble.radius, scaled / np.where(lengths, lengths, 1)[:, None]
    # Some fire only in the headroom past the radius. Their rate is 0, and Nengo would call it NaN.
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        _, intercepts = ensemble.neuron_type.max_rates_intercepts(gain, group.bias)
    (max_rates,) = ensemble.neuron_type.rates(np.ones(1), gain, group.bias)
    points = (
        group.domain.center + group.domain.scale * drawn[ensemble].eval_points / ensemble.radius
    )
    return BuiltEnsemble(points, encoders, intercepts, max_rates, scaled, gain, group.bias)
