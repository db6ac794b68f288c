"""What the compiler asks of a target. Core passes read traits, and never a target's name."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from inspect import signature
from pathlib import Path
from typing import Any, Literal, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from neurocompile.errors import TargetError
from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph
from neurocompile.ir.learning import Plastic
from neurocompile.ir.neurons import Neuron
from neurocompile.ir.synapses import Lowpass
from neurocompile.ir.values import Origin
from neurocompile.maths.arrays import Array, Indices
from neurocompile.maths.htm import TemporalMemory
from neurocompile.maths.neurons import count_spikes

Fidelity = Literal["intent", "literal"]
Signals = Mapping[str, Array]  # by name, each of shape (steps, size)
State = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Traits:
    """How a target's neurons and filters behave. The defaults describe the reference engine."""

    has_neurons: bool = True
    has_rate_neurons: bool = True
    # Whether its stepper can call Python in mid-step. If not, host functions run beside it.
    calls_python: bool = False
    # If not, it holds neurons alone: sums, probe filters and the like run on the host.
    has_arithmetic: bool = True
    # If not, all inputs of a neuron share one low-pass filter.
    has_any_filter: bool = True
    # The mean delay, in steps, of the shortest filter through which its neurons can read spikes.
    least_smoothing: float = 0.0

    def check_size(self, graph: Graph) -> None:
        """Raise TargetError, before anything is solved, if the populations cannot fit."""

    def check_neuron(self, origin: Origin, neuron: Neuron, dt: float) -> None:
        """Raise TargetError for a neuron that it cannot hold."""

    def check_edge(self, edge: Edge, dt: float) -> None:
        """Raise TargetError for an edge into neurons that it cannot hold."""

    def learns(self, graph: Graph, node: Plastic) -> bool:
        """Whether, though it has no arithmetic, its own synapses can hold this node."""
        return False

    def realise(self, synapse: Lowpass, dt: float) -> Lowpass:
        """The nearest filter that its neurons can have."""
        return synapse

    def hops(self, graph: Graph, edge: Edge, in_loop: bool) -> int:
        """The steps that it needs to carry an edge into neurons, which may be part of a loop."""
        return 0

    def quantise(self, encoders: Array) -> Array:
        """The nearest encoders, of shape (neurons, dimensions), that it can hold."""
        return encoders

    def rates(self, neuron: Neuron, current: Array, dt: float) -> Array:
        """Its steady rates, in Hz."""
        return neuron.rates(current)

    def simulate(
        self, neuron: Neuron, encoders: Array, bias: Array, drive: Array, dt: float
    ) -> Array:
        """Spikes per bin and neuron, under a drive of shape (bins, steps per bin, dimensions)."""
        model, constants = neuron.step_rule(dt)
        # Filled up to whole vectors: a loop's remainder would take longer than all the rest.
        count = len(bias)
        tuning = np.zeros((1 + encoders.shape[1], count + -count % 32))
        tuning[0, :count], tuning[1:, :count] = bias, encoders.T
        tuning[0, count:] = -1  # With no current, voltages would fade into slow subnormal numbers.
        phases = 1000 * tuning[0] % 1  # scattered, and the same wherever a neuron stands
        arrays = (constants, tuning[1:].ravel(), tuning[0], phases, drive)
        spikes = count_spikes(model, *(np.ascontiguousarray(a, np.float32) for a in arrays))
        return spikes[:, :count]


@dataclass(frozen=True)
class Context:
    """What a pass knows besides the graph."""

    traits: Traits = field(default_factory=Traits)
    fidelity: Fidelity = "intent"

    @property
    def is_literal(self) -> bool:
        return self.fidelity == "literal"


Pass = Callable[[Graph, Context], Graph]


class Device(Protocol):
    """A circuit that is running on a target: the one way to run."""

    def advance(self, steps: int, inputs: Signals) -> Signals:
        """Take a row a step for every Input of the circuit; give the same for every Probe."""

    def names(self) -> Sequence[str]:
        """The arrays that can be read and written, such as "memory.bias"."""

    def read(self, name: str) -> NDArray[Any]: ...

    def write(self, name: str, values: NDArray[Any]) -> None:
        """The caller has checked the name, the shape, and that the values are finite."""

    def state(self) -> State:
        """A copy of all that a step or a write can change."""

    def restore(self, state: State) -> None:
        """The caller has checked that the keys and shapes are those of `state()`."""

    def close(self) -> None: ...


class Executable(Protocol):
    """A lowered circuit."""

    @property
    def facts(self) -> Mapping[str, Any]:
        """Numbers or text for the report. It gives two names a meaning: "cores", and "emulator",
        which names what stands in for a chip."""

    def start(self) -> Device:
        """A new device, at time zero."""


class LayerCircuit(Protocol):
    """The cells and segments of a sequence memory, as spiking units on a target.

    It computes their activity. The memory that it was made from stays on the host, keeps the
    permanences and learns. A symbol is `fire`, then the memory's own `fire`, then `predict`.
    """

    @property
    def facts(self) -> Mapping[str, Any]:
        """For the report, as for an executable."""

    def fire(self, columns: Indices, feedback: Indices) -> tuple[Indices, Indices]:
        """The active cells, and the active apical segments."""

    def predict(self, context: Indices) -> Indices:
        """Take in the synapses that learning has changed; give the active basal segments."""

    def reload(self) -> None:
        """Take everything from the memory afresh: it was reset or restored, or cells died."""

    def close(self) -> None: ...


# What a target may offer besides. A class offers one just by having its member.


@runtime_checkable
class Metered(Protocol):
    """A device or a layer circuit that can estimate what its run would cost on hardware."""

    def meter(self) -> Callable[[], Mapping[str, Any]]:
        """Read the counters. The result works the estimates out, as plain data by cost profile."""


@runtime_checkable
class Gauged(Protocol):
    """A device that can keep readings from inside its cores, at some cost in speed."""

    def gauge(self) -> Callable[[], Mapping[str, Any]]:
        """Called at time zero. The result gives the JSON report's "readings", as plain data."""


@runtime_checkable
class Detailed(Protocol):
    """An executable that can say how it laid the circuit out on cores."""

    def details(self, circuit: Graph) -> Mapping[str, Any]:
        """The JSON report's "layout", as plain data."""


@runtime_checkable
class Storing(Protocol):
    """An executable of which a saved program keeps more than the circuit."""

    @property
    def stored(self) -> Any:
        """Made of the target's `records`. `Target.revive` is given it on loading."""


class Target:
    """The base of every target. Its options are the keywords of its constructor."""

    traits = Traits()
    # Run after the core pipeline.
    passes: Sequence[Pass] = ()
    # The dataclasses that a `Storing` executable's `stored` may hold.
    records: Sequence[type] = ()

    def lower(self, circuit: Graph) -> Executable:
        raise NotImplementedError

    def lower_layer(self, memory: TemporalMemory, learns: bool) -> LayerCircuit | None:
        """None if the memory is to compute its own activity, as on the reference engine."""
        return None

    def revive(self, stored: Any) -> Executable:
        """The executable whose `stored` attribute that was."""
        raise NotImplementedError

    def export(self, circuit: Graph, folder: Path) -> bool:
        """Write the circuit as a project that runs by itself, if this target has such a form."""
        return False


def target_names() -> list[str]:
    return sorted(entry_points(group="neurocompile.targets").names)


@cache
def target_class(name: str) -> type[Target]:
    found = entry_points(group="neurocompile.targets", name=name)
    if not found:
        raise TargetError(f"there is no target {name!r}.\nUse one of: {', '.join(target_names())}.")
    return found[name].load()


def find_target(name: str, options: Mapping[str, Any]) -> Target:
    kind = target_class(str(name))
    known = signature(kind).parameters
    if unknown := [option for option in options if option not in known]:
        raise TargetError(
            f"target '{name}' has no option '{unknown[0]}'.\n"
            f"Its options are: {', '.join(['fidelity', *known])}."
        )
    return kind(**options)


def one_of(option: str, value: Any, choices: Sequence[str]) -> Any:
    """The value of an option, once it is known to be among the choices."""
    if value not in choices:
        raise TargetError(f"{option}={value!r} is not known.\nUse one of: {', '.join(choices)}.")
    return value
