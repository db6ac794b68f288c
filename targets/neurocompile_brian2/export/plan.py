"""A model as plain Brian2 has it: groups, weighted sums between them, and the order of a step."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from scipy.sparse import csr_array

from neurocompile.maths.arrays import Array

# When in a step something happens: a phase, and a place in it. Work of one turn is independent.
Turn = tuple[int, int]
START, RECORDING, LEARNING, CARRYING = ((phase, 0) for phase in range(4))


@dataclass(frozen=True)
class Kind:
    """What groups of one kind share. A script states it once, under its title."""

    title: str
    about: str = ""
    equations: str = ""
    ports: tuple[str, ...] = ()  # variables that are the sum of what arrives
    parameters: tuple[tuple[str, str], ...] = ()  # each with its unit
    spikes: str = ""  # the condition under which a SpikeMonitor sees a spike


@dataclass(frozen=True)
class Code:
    """What a group or Synapses does in its turn."""

    title: str
    statements: str  # none: integrate the group's differential equations
    about: str = ""


SUM = Kind("SUM", ports=("value",))
REGISTER = Kind(
    "REGISTER",
    "A delay, a filter of higher order, or a window of the past. Its weights hold the dynamics.",
    "value : 1",
    ports=("arriving",),
)
SHIFT = Code("SHIFT", "value = arriving")


@dataclass(eq=False)
class Group:
    """A NeuronGroup. `values` are those of its variables at time zero."""

    name: str
    about: str
    size: int
    kind: Kind
    values: dict[str, Array | float] = field(default_factory=dict)
    plays: str | None = None  # the name of an input
    stands_alone: bool = False  # it is never fused


@dataclass(eq=False)
class Link:
    """Synapses that add matrix @ source.variable to a port. Those that learn keep their zeros."""

    source: "Group | Link"
    variable: str
    target: Group
    port: str
    matrix: csr_array
    turn: Turn
    name: str = ""  # it has one if the script refers to it again
    about: str = ""

    @property
    def size(self) -> int:
        return self.matrix.nnz


class Signal(NamedTuple):
    """Entries start : start + size of a variable, which hold this step's value once `ready`."""

    owner: Group | Link
    variable: str
    ready: Turn
    size: int
    start: int = 0


Term = tuple[Signal, csr_array]  # matrix @ signal


class Update(NamedTuple):
    owner: Group | Link
    code: Code
    turn: Turn


@dataclass
class Plan:
    groups: list[Group] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    updates: list[Update] = field(default_factory=list)
    records: dict[str, Signal] = field(default_factory=dict)  # by the name of the probe's node

    def add(self, name: str, about: str, size: int, kind: Kind, **values: Array | float) -> Group:
        self.groups.append(Group(name, about, size, kind, values))
        return self.groups[-1]

    def gather(self, target: Group, port: str, terms: Iterable[Term], after: Turn = START) -> Turn:
        """Sum the terms into a port, as soon as they are ready. Gives that turn."""
        terms = list(terms)
        turn = next_turn(max([after, *(signal.ready for signal, _ in terms)]))
        for (owner, variable, _, _, start), matrix in terms:
            entries = matrix.data, matrix.indices + start, matrix.indptr
            placed = csr_array(entries, shape=(target.size, owner.size))
            if placed.nnz:
                self.links.append(Link(owner, variable, target, port, placed, turn))
        return turn

    def update(self, owner: Group | Link, code: Code, after: Turn = START) -> Turn:
        self.updates.append(Update(owner, code, next_turn(after)))
        return next_turn(after)


def next_turn(turn: Turn) -> Turn:
    return turn[0], turn[1] + 1


def whole(owner: Group | Link, variable: str, ready: Turn = START) -> Signal:
    return Signal(owner, variable, ready, owner.size)


def through(matrix: csr_array | Array, terms: Iterable[Term]) -> list[Term]:
    return [(signal, csr_array(csr_array(matrix) @ own)) for signal, own in terms]
