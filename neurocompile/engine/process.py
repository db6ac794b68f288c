"""What a stateful node does, apart from its period and its wiring."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import repeat
from typing import Any, Generic, TypeVar

import numpy as np

from neurocompile.engine.pieces import Piece
from neurocompile.ir.stateful import LEARN, ON, Stateful
from neurocompile.maths.htm import TemporalMemory
from neurocompile.maths.htm.bits import NO_BITS
from neurocompile.target import LayerCircuit, State

Kind = TypeVar("Kind", bound=Stateful)
LowerLayer = Callable[[TemporalMemory, bool], LayerCircuit | None]


@dataclass(frozen=True)
class Setting:
    """What a process knows besides its node."""

    seed: int
    wanted: tuple[str, ...]  # the outputs that anything reads
    lower_layer: LowerLayer


@dataclass(frozen=True)
class Arrivals:
    """What came to each connected port, a row for each of `count` periods."""

    count: int
    pieces: Mapping[str, Any]

    def bits(self, port: str) -> Iterable[Any]:
        return self.pieces.get(port) or repeat(NO_BITS, self.count)

    def numbers(self, port: str, otherwise: float = np.nan) -> list[float]:
        if port not in self.pieces:
            return [otherwise] * self.count
        return self.pieces[port][:, 0].tolist()

    def switches(self, port: str, otherwise: bool = False) -> list[bool]:
        return [number >= ON for number in self.numbers(port, otherwise)]


class Process(Generic[Kind]):
    """Steps one kind of node. As it stands here, it holds no state and learns nothing."""

    def __init__(self, node: Kind, setting: Setting) -> None:
        self.node, self.setting = node, setting

    @property
    def facts(self) -> Mapping[str, Any] | None:
        """For the report, about the part that the target holds; None if all is on the host."""
        return None

    def work(self, arrivals: Arrivals) -> Mapping[str, Piece]:
        """At least the wanted outputs, a row for each period."""
        raise NotImplementedError

    def learning(self, arrivals: Arrivals) -> list[bool]:
        return arrivals.switches(LEARN, True) if self.node.learn else [False] * arrivals.count

    def state(self) -> State:
        return {}

    def restore(self, state: State) -> None:
        """It checks the state itself, since what is learned has no fixed shape."""

    def learned(self) -> State | None:
        """What a later run can start from."""
        return None

    def close(self) -> None:
        """Release whatever it holds on the target."""


class Algorithm(Process[Kind]):
    """A process whose whole state is that of one object from `maths`, which `begin` makes."""

    def __init__(self, node: Kind, setting: Setting) -> None:
        super().__init__(node, setting)
        self.algorithm = self.begin()
        if node.learned is not None:
            self.start_from(node.learned)

    def begin(self) -> Any:
        raise NotImplementedError

    def start_from(self, learned: State) -> None:
        self.restore(learned)

    def state(self) -> State:
        return self.algorithm.state()

    def restore(self, state: State) -> None:
        self.algorithm.restore(state)

    def learned(self) -> State | None:
        return self.state()


def column(numbers: Any) -> Piece:
    return np.array(numbers, float)[:, None]
