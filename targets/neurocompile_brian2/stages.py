"""A netlist as the stages of the Brian2 model, for the device and the export alike."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from neurocompile.engine.netlist import ABSENT, Block, LinearStage, Netlist, NeuronStage
from neurocompile.maths import neurons
from neurocompile.maths.arrays import Array, Indices

# Each model's name in generator/model.py, and its names for the constants of `step_rule`.
MODELS = {
    neurons.SPIKING_LIF: ("spiking_lif", ("leak", "hold_at_spike")),
    neurons.RATE_LIF: ("rate_lif", ("tau_rc_steps", "tau_ref_steps")),
    neurons.SPIKING_RELU: ("spiking_relu", ("step_length",)),
    neurons.RATE_RELU: ("rate_relu", ("step_length",)),
}


@dataclass(frozen=True, eq=False)
class Port:
    """Writes the inputs into the signals, or records the probes from them."""

    name: str
    places: Indices

    @property
    def structure(self) -> dict[str, Any]:
        return {"kind": self.name, "name": self.name}


@dataclass(frozen=True, eq=False)
class Linear:
    """signals[places] = matrix @ signals, for consecutive places."""

    name: str
    places: Indices
    matrix: csr_array

    @property
    def structure(self) -> dict[str, Any]:
        return {"kind": "linear", "name": self.name}


@dataclass(frozen=True, eq=False)
class Fused:
    """The blocks of a stage that share a neuron model: one NeuronGroup.

    Each block is padded to a multiple of `tile` with neurons that have no bias and no weights.
    """

    name: str
    blocks: list[Block]
    dt: float
    tile: int

    @cached_property
    def widths(self) -> Indices:
        return np.array([block.size + -block.size % self.tile for block in self.blocks])

    @cached_property
    def starts(self) -> Indices:
        return np.cumsum(self.widths) - self.widths

    @property
    def structure(self) -> dict[str, Any]:
        return {
            "kind": "neurons",
            "name": self.name,
            "model": self._model[0],
            "size": int(self.widths.sum()),
            "shares_constants": self._shares_constants,
        }

    @property
    def constants(self) -> dict[str, Array]:
        """One value for each neuron, or one for all if they agree."""
        values = np.array([block.neuron.step_rule(self.dt)[1] for block in self.blocks])
        rows = values[:1] if self._shares_constants else values.repeat(self.widths, axis=0)
        return dict(zip(self._model[1], rows.T, strict=False))

    @property
    def neuron_places(self) -> dict[str, tuple[str, Indices]]:
        """For each variable, the netlist's array of its values, and each neuron's place there."""
        fields = {"bias": "bias"}
        if self.blocks[0].neuron.spiking:
            fields["v"] = "voltage"
        if self._model == MODELS[neurons.SPIKING_LIF]:
            fields["hold"] = "hold"
        places = np.concatenate(
            [padded(np.arange(b.start, b.stop), self.tile) for b in self.blocks]
        )
        return {variable: (field, places) for variable, field in fields.items()}

    @property
    def _model(self) -> tuple[str, tuple[str, ...]]:
        return MODELS[self.blocks[0].neuron.step_rule(self.dt)[0]]

    @property
    def _shares_constants(self) -> bool:
        return len({block.neuron for block in self.blocks}) == 1


Stage = Port | Linear | Fused


def padded(places: Indices, tile: int) -> Indices:
    """With rows of ABSENT added, up to a whole number of tiles."""
    return np.concatenate([places, np.full((-len(places) % tile, *places.shape[1:]), ABSENT)])


def stages_of(netlist: Netlist, tile: int = 1) -> list[Stage]:
    """One step's work, in order. Stages are named by their position, never by the user."""
    stages: list[Stage] = []

    def add_port(name: str, parts: dict[str, Indices]) -> None:
        if parts:
            stages.append(Port(name, np.concatenate(list(parts.values()))))

    def add_linear(stage: LinearStage) -> None:
        if stage.stop > stage.start:
            places = np.arange(stage.start, stage.stop)
            stages.append(Linear(f"linear_{len(stages)}", places, stage.matrix))

    def add_neurons(stage: NeuronStage) -> None:
        by_model: dict[int, list[Block]] = defaultdict(list)
        for block in stage.blocks:
            by_model[block.neuron.step_rule(netlist.dt)[0]].append(block)
        for blocks in by_model.values():
            stages.append(Fused(f"neurons_{len(stages)}", blocks, netlist.dt, tile))

    add_port("inputs", netlist.inputs)
    for stage in netlist.stages:
        if isinstance(stage, NeuronStage):
            add_neurons(stage)
        else:
            assert isinstance(stage, LinearStage), "the runtime keeps host functions to itself"
            add_linear(stage)
    add_port("record", netlist.probes)
    add_linear(netlist.carry)
    return stages


def initial_state(netlist: Netlist) -> dict[str, Array]:
    """All that a step or a write can change, in the netlist's order."""
    return {
        "signals": netlist.signals,
        "bias": netlist.bias,
        "voltage": netlist.voltage,
        "hold": np.zeros(len(netlist.bias)),
        "encoders": netlist.encoders,
        "decoders": netlist.decoders,
    }
