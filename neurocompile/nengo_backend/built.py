"""The built parameters that `sim.data` shows. Under intent they are of the target's own neurons."""

import warnings
from collections.abc import Iterator, Mapping
from copy import copy
from functools import cached_property
from typing import Any

import nengo
import numpy as np
from nengo.builder.ensemble import BuiltEnsemble
from nengo.cache import NoDecoderCache

from neurocompile.frontends.nengo.parameters import Parameters, is_decoded
from neurocompile.ir.nodes import NeuronGroup, Population
from neurocompile.runtime.program import Program


class BuiltParameters(Mapping[Any, Any]):
    def __init__(self, parameters: Parameters, program: Program) -> None:
        self._parameters, self._program = parameters, program
        self._solved: dict[nengo.Connection, Any] = {}

    def __getitem__(self, member: Any) -> Any:
        if member in self._redrawn:
            return self._redrawn[member]
        if isinstance(member, nengo.Connection) and is_decoded(member):
            ends = {member.pre_obj, member.post_obj} if member.solver.weights else {member.pre_obj}
            if not ends.isdisjoint(self._redrawn):
                return self._solved_again(member)
        return self._parameters.model.params[member]

    @cached_property
    def _redrawn(self) -> dict[nengo.Ensemble, BuiltEnsemble]:
        graph, redrawn = self._program.graph, {}
        groups = {group.name: group for group in self._program.circuit.all(NeuronGroup)}
        if self._program.settings.fidelity == "literal":
            return {}
        for ensemble in self._parameters.network.all_ensembles:
            name = self._parameters.origins[ensemble].name
            declared, group = graph[name], groups.get(name)
            built = declared.built if isinstance(declared, Population) else None
            if group and built and not built.is_binding:
                redrawn[ensemble] = described(ensemble, group, self._parameters.model.params)
        return redrawn

    def _solved_again(self, connection: nengo.Connection) -> Any:
        """The circuit's decoders are fitted to spikes and merged. These are the solver's own."""
        if connection not in self._solved:
            parameters = copy(self._parameters)
            parameters.model, parameters.solutions = copy(parameters.model), {}
            parameters.model.params = parameters.model.params | self._redrawn
            parameters.model.decoder_cache = NoDecoderCache()
            rng = np.random.RandomState(parameters.model.seeds[connection])
            self._solved[connection] = parameters.solve(connection, rng)
        return self._solved[connection]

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
