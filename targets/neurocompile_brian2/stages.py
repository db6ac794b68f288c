"""A netlist as the stages of the Brian2 model."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from neurocompile.engine.netlist import (
    ABSENT,
    Block,
    CallStage,
    Lesson,
    LinearStage,
    Netlist,
    NeuronStage,
    PlasticStage,
)
from neurocompile.maths.arrays import Array, Indices
from neurocompile_brian2.equations import NeuronModel, model_of


@dataclass(frozen=True, eq=False)
class Port:
    """Writes the inputs into the signals, or records the probes from them."""

    name: str
    places: Indices

    @property
    def structure(self) -> dict[str, Any]:
        return {"kernel": self.name.title(), "name": self.name}


@dataclass(frozen=True, eq=False)
class Linear:
    """signals[places] = matrix @ signals, for consecutive places."""

    name: str
    places: Indices
    matrix: csr_array
    is_spike: NDArray[np.bool_]  # for each signal: it counts spikes, and so is mostly zero

    @property
    def structure(self) -> dict[str, Any]:
        return {"kernel": "Linear", "name": self.name}


@dataclass(frozen=True, eq=False)
class Calls:
    """Functions of the host, none of which reads what another writes: one exchange serves all."""

    name: str
    calls: list[CallStage]

    @property
    def structure(self) -> dict[str, Any]:
        return {"kernel": "Calls", "name": self.name}


@dataclass(frozen=True, eq=False)
class Product:
    """y = W x, for weights that learn."""

    name: str
    plastic: PlasticStage

    @property
    def structure(self) -> dict[str, Any]:
        return {"kernel": "Plastic", "name": self.name}


@dataclass(frozen=True, eq=False)
class Learning:
    name: str
    lesson: Lesson
    dt: float

    @property
    def constants(self) -> Array:
        node = self.lesson.stage.node
        return self.lesson.rule.constants(self.dt, node.size_out, node.size_in)

    @property
    def structure(self) -> dict[str, Any]:
        return {"kernel": type(self.lesson.rule).__name__, "name": self.name}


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
        flags = "(constant, shared)" if self._shares_constants else "(constant)"
        equations = [f"{name} : 1" for name in ("bias", "drive", "spikes", *self.model.state)]
        equations += [f"{name} : 1 {flags}" for name in self.model.constants if name]
        return {
            "name": self.name,
            "size": int(self.widths.sum()),
            "equations": "\n".join(equations),
            "step": "\n".join(self.model.statements),
        }

    @property
    def constants(self) -> dict[str, Array]:
        """One value for each neuron, or one for all if they agree."""
        values = self._block_constants
        rows = values[:1] if self._shares_constants else values.repeat(self.widths, axis=0)
        return {name: row for name, row in zip(self.model.constants, rows.T, strict=True) if name}

    @property
    def neuron_places(self) -> dict[str, tuple[str, Indices]]:
        """For each variable, the netlist's array of its values, and each neuron's place there."""
        places = np.concatenate(
            [padded(np.arange(b.start, b.stop), self.tile) for b in self.blocks]
        )
        fields = {"bias": "bias"} | self.model.state
        return {variable: (field, places) for variable, field in fields.items()}

    @property
    def model(self) -> NeuronModel:
        return model_of(self.blocks[0].neuron, self.dt)

    @cached_property
    def _block_constants(self) -> Array:
        return np.array([block.neuron.step_rule(self.dt)[1] for block in self.blocks])

    @property
    def _shares_constants(self) -> bool:
        return bool((self._block_constants == self._block_constants[0]).all())


Stage = Port | Linear | Calls | Product | Learning | Fused


def padded(places: Indices, tile: int) -> Indices:
    """With rows of ABSENT added, up to a whole number of tiles."""
    return np.concatenate([places, np.full((-len(places) % tile, *places.shape[1:]), ABSENT)])


def stages_of(netlist: Netlist, tile: int) -> list[Stage]:
    """One step's work, in order. Stages are named by their position, never by the user."""
    stages: list[Stage] = []
    is_spike = np.zeros(netlist.size, bool)
    for block in netlist.blocks:
        if block.spikes != ABSENT:
            is_spike[block.spikes : block.spikes + block.size] = block.neuron.spiking

    def add_port(name: str, parts: dict[str, Indices]) -> None:
        if parts:
            stages.append(Port(name, np.concatenate(list(parts.values()))))

    def add_linear(stage: LinearStage) -> None:
        if stage.stop > stage.start:
            places = np.arange(stage.start, stage.stop)
            stages.append(Linear(f"linear_{len(stages)}", places, stage.matrix, is_spike))

    def add_neurons(stage: NeuronStage) -> None:
        by_model: dict[str, list[Block]] = defaultdict(list)
        for block in stage.blocks:
            by_model[model_of(block.neuron, netlist.dt).title].append(block)
        for blocks in by_model.values():
            stages.append(Fused(f"neurons_{len(stages)}", blocks, netlist.dt, tile))

    add_port("inputs", netlist.inputs)
    for is_call, alike in groupby(netlist.stages, lambda stage: isinstance(stage, CallStage)):
        calls = []
        for stage in alike:
            if isinstance(stage, NeuronStage):
                add_neurons(stage)
            elif isinstance(stage, LinearStage):
                add_linear(stage)
            elif isinstance(stage, PlasticStage):
                stages.append(Product(f"plastic_{len(stages)}", stage))
            else:
                calls.append(stage)
        if is_call:
            stages.append(Calls(f"calls_{len(stages)}", calls))
    add_port("record", netlist.probes)
    for lesson in netlist.lessons:
        stages.append(Learning(f"lesson_{len(stages)}", lesson, netlist.dt))
    add_linear(netlist.carry)
    return stages


def initial_state(netlist: Netlist) -> dict[str, Array]:
    """All that a step or a write can change, in the netlist's order."""
    fields = "signals", "bias", "voltage", "hold", "encoders", "decoders"
    return {
        field: getattr(netlist, field)
        for field in (*fields, *["adaptation"] * bool(netlist.adaptation.size))
    }
