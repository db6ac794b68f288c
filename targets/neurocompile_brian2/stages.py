"""A netlist as the stages of the Brian2 model."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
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
from neurocompile_brian2.equations import UNUSED, NeuronModel, model_of
from neurocompile_brian2.rules import KERNELS, LOCAL_RULES, variable_of

TILE = 16  # neurons, as in generator/layouts.h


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
    """One rule's change to weights."""

    name: str
    lesson: Lesson
    dt: float

    @property
    def constants(self) -> Array:
        node = self.lesson.stage.node
        return self.lesson.rule.constants(self.dt, node.size_out, node.size_in)

    @property
    def structure(self) -> dict[str, Any]:
        number = self.lesson.rule.number
        if number in KERNELS:
            return {"kernel": KERNELS[number], "name": self.name}
        rule = LOCAL_RULES[number]
        return {
            "kernel": "Local",
            "name": self.name,
            "constants": list(rule.constants),
            "row_ports": [variable_of(port) for port in self.lesson.rule.row_ports],
            "factor": rule.factor,
            "term": rule.term,
        }


@dataclass(frozen=True, eq=False)
class Fused:
    """The blocks of a stage that share a neuron model: one NeuronGroup.

    Each block is padded to a whole number of tiles with neurons that have no bias and no weights.
    """

    name: str
    blocks: list[Block]
    dt: float

    @cached_property
    def widths(self) -> Indices:
        return np.array([block.size + -block.size % TILE for block in self.blocks])

    @cached_property
    def starts(self) -> Indices:
        return offsets(self.widths)

    @property
    def structure(self) -> dict[str, Any]:
        flags = "(constant, shared)" if self._shares_constants else "(constant)"
        equations = [f"{name} : 1" for name in ("bias", "drive", "spikes", *self.model.state)]
        equations += [f"{name} : 1 {flags}" for name in self.model.constants if name != UNUSED]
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
        named = zip(self.model.constants, rows.T, strict=True)
        return {name: row for name, row in named if name != UNUSED}

    @property
    def neuron_places(self) -> dict[str, tuple[str, Indices]]:
        """For each variable, the netlist's array of its values, and each neuron's place there."""
        places = np.concatenate([padded(np.arange(b.start, b.stop)) for b in self.blocks])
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


def offsets(sizes: ArrayLike) -> Indices:
    """Where each of these parts starts, if they lie end to end."""
    return np.cumsum(sizes) - np.asarray(sizes)


def padded(places: Indices) -> Indices:
    """With rows of ABSENT added, up to a whole number of tiles."""
    return np.concatenate([places, np.full((-len(places) % TILE, *places.shape[1:]), ABSENT)])


def stages_of(netlist: Netlist) -> list[Stage]:
    """One step's work, in order. Stages are named by their position, never by the user."""
    stages: list[Stage] = []

    def add_port(name: str, parts: dict[str, Indices]) -> None:
        if parts:
            stages.append(Port(name, np.concatenate(list(parts.values()))))

    def add_linear(stage: LinearStage) -> None:
        if stage.stop > stage.start:
            places = np.arange(stage.start, stage.stop)
            stages.append(Linear(f"linear_{len(stages)}", places, stage.matrix, netlist.is_spike))

    def add_neurons(stage: NeuronStage) -> None:
        by_model: dict[str, list[Block]] = defaultdict(list)
        for block in stage.blocks:
            by_model[model_of(block.neuron, netlist.dt).title].append(block)
        for blocks in by_model.values():
            stages.append(Fused(f"neurons_{len(stages)}", blocks, netlist.dt))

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
