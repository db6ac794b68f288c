"""What the engines share: the checks on a run, its state, and reading and writing that state."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from neurocompile.errors import InputError, RunError

from . import limits
from .board import Board
from .fields import is_legal_bias, is_legal_weight, within
from .ragged import Ints
from .twister import WORDS, seeded
from .validator import validate
from .weights import read_weights, write_weights

# What can overflow, in the order that a tick computes it
QUANTITIES = ("q", "u", "u + bias")
FIELDS = ("u", "v", "bias", "refractory")
HIGHEST = {
    "refractory": limits.MAX_REFRACT_DELAY - 1,
    "spiked": 1,
    "traces": limits.MAX_TRACE,
    "untraced": 1,
    "phase": limits.LEARNING_EPOCH - 1,
    "twister": 2**32 - 1,
    "twister_place": WORDS,
}


@dataclass(frozen=True, eq=False)
class Readout:
    """What a tick reports: the sum of the rows of `spikes` that fired, and some voltages."""

    spikes: csr_array  # (compartments, outputs)
    voltages: Ints


@dataclass(frozen=True, eq=False)
class Counts:
    """The ticks run so far, and the spikes in them of each compartment and each source."""

    ticks: int
    spikes: NDArray[np.int64]
    source_spikes: NDArray[np.int64]


class Overflow(NamedTuple):
    """The first of QUANTITIES that overflowed, and a compartment of the first group it did in."""

    row: int
    quantity: int
    compartment: int


class Engine(ABC):
    """Runs a board. Overflow is a RunError, unless `wrap` lets it wrap around as on the chip.

    nengo-loihi's emulator cannot take input on its first tick, so every engine spends one idle
    tick when it is made. That tick is not counted.
    """

    def __init__(self, board: Board, readout: Readout, *, wrap: bool = False) -> None:
        validate(board)
        self.board, self.readout, self.wrap = board, _checked(readout, board), wrap
        self._mapped_board, self._n_sources = board, board.n_sources
        self._n_outputs, self._n_voltages = self.readout.spikes.shape[1], len(self.readout.voltages)
        counts = {
            "ticks": np.zeros((), np.int64),
            "spikes": np.zeros(board.n_compartments, np.int64),
            "source_spikes": np.zeros(board.n_sources, np.int64),
        }
        self._state: dict[str, NDArray[Any]] = {"weights": board.weights(), **counts}
        self._n_errors = len(board.taught())
        self._state |= _learning_state(board) if board.learning else {}
        self._state |= self._start()
        self.advance(np.zeros((1, board.n_sources), np.uint8))
        for count in counts.values():
            count[...] = 0

    @abstractmethod
    def _start(self) -> dict[str, NDArray[Any]]:
        """Get ready to run, and give the live arrays "u", "v", "bias", "refractory", "spiked"."""

    @abstractmethod
    def _run(
        self,
        source_spikes: NDArray[np.uint8],
        errors: NDArray[np.int8],
        outputs: NDArray[np.float64],
        voltages: NDArray[np.int32],
    ) -> Overflow | None:
        """Fill in a row per tick and count spikes. Unless wrapping, stop after an overflow."""

    @abstractmethod
    def _follow_routes(self) -> None:
        """Send spikes along the routes that the board has now, and keep the state."""

    def advance(
        self, source_spikes: ArrayLike, errors: NDArray[np.int8] | None = None
    ) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
        """Run a tick for each row of spikes (nonzero is a spike); give outputs and voltages.

        A row's spikes land in the q of the tick that the same row of the results reports.
        `errors` has a column for each of `board.taught()`. Only the rows that end an epoch count.
        """
        spikes = np.asarray(source_spikes)
        if spikes.ndim != 2 or spikes.shape[1] != self._n_sources:
            raise InputError(
                f"Source spikes have shape {spikes.shape}. Give (ticks, {self._n_sources})."
            )
        spikes = np.ascontiguousarray(spikes if spikes.dtype == np.uint8 else spikes != 0, np.uint8)
        shape = len(spikes), self._n_errors
        if errors is None:
            errors = np.zeros(shape, np.int8)
        elif errors.shape != shape or errors.dtype != np.int8:
            raise InputError(f"Errors have shape {errors.shape}. Give {shape}, as 8-bit integers.")
        outputs = np.zeros((len(spikes), self._n_outputs))
        voltages = np.empty((len(spikes), self._n_voltages), np.int32)
        overflow = self._run(spikes, errors, outputs, voltages)
        ticks = self._state["ticks"]
        ticks[()] += len(spikes) if overflow is None else overflow.row + 1
        if overflow is not None:
            group = self.board.groups[self.board.columns.group[overflow.compartment]]
            raise RunError(
                f"{group.part}: {QUANTITIES[overflow.quantity]} overflowed in its {group.role} at "
                f"tick {ticks}, as a signal grew past the range that the cores were scaled for.\n"
                "Declare a wider range= on it, or on the input that feeds it."
            )
        return outputs, voltages

    @property
    def counts(self) -> Counts:
        state = self._state
        return Counts(self.ticks, state["spikes"].copy(), state["source_spikes"].copy())

    @property
    def ticks(self) -> int:
        return int(self._state["ticks"])

    @property
    def phase(self) -> int:
        """The ticks that cores which learn have run of their present epoch."""
        return int(self._state["phase"][0])

    def state(self) -> dict[str, NDArray[Any]]:
        """A copy of everything that a run changes. Any engine on the same board can restore it."""
        return {name: array.copy() for name, array in self._state.items()}

    def restore(self, state: dict[str, NDArray[Any]]) -> None:
        if state.keys() != self._state.keys():
            raise InputError(f"The state has {sorted(state)}, and needs {sorted(self._state)}.")
        checked = {}
        for name, live in self._state.items():
            if np.shape(state[name]) != live.shape:
                raise InputError(
                    f"The state's {name!r} has shape {np.shape(state[name])}, and these cores need "
                    f"{live.shape}. Restore it into the program that it was saved from."
                )
            checked[name] = self._legal(name, state[name])
        for name, values in checked.items():
            self._state[name][...] = values

    def read(self, field: str, compartments: ArrayLike) -> NDArray[np.int32]:
        """The "u", "v", "bias" or "refractory" count of some compartments."""
        return self._field(field)[_indices(compartments, self.board)]

    def write(self, field: str, compartments: ArrayLike, values: ArrayLike) -> None:
        live, chosen = self._field(field), _indices(compartments, self.board)
        if np.shape(values) not in ((), chosen.shape):
            raise InputError(
                f"Values of {field} have shape {np.shape(values)}, not {chosen.shape}."
            )
        live[chosen] = self._legal(field, values)

    def read_weights(self, source_group: str, target_group: str) -> Ints:
        """What a spike of each source (a row) adds to the q of each target (a column)."""
        return read_weights(self.board, self._state["weights"], source_group, target_group)

    def write_weights(self, source_group: str, target_group: str, weights: ArrayLike) -> None:
        """Change existing synapses, from the next tick on. A refused write changes nothing."""
        wanted = _whole(weights, "weights")
        write_weights(self.board, self._state["weights"], source_group, target_group, wanted)

    def read_synapses(self, synapses: Ints) -> Ints:
        return self._state["weights"][synapses]

    def write_synapses(self, synapses: Ints, weights: Ints) -> None:
        """Change synapses by their place in `board.rows`, from the next tick on."""
        board, live = self.board, self._state["weights"]
        if not within(synapses, 0, len(live) - 1).all():
            raise InputError(f"Synapses are numbered 0..{len(live) - 1} on this board.")
        table = np.searchsorted(board.rows.starts[board.tables.row_starts], synapses, "right") - 1
        if not (legal := is_legal_weight(weights, board.tables.exponent[table])).all():
            raise InputError(f"The cores cannot hold {weights[~legal][0]} as a weight.")
        live[synapses] = weights

    def reroute(self, senders: Ints, axons: Ints) -> bool:
        """Have these routes besides those that were mapped, from the next tick on.

        If a core has too few output slots for them, nothing changes and the answer is False.
        """
        mapped = self._mapped_board
        are_senders = within(senders, 0, len(mapped.routes.starts) - 2).all()
        if not (are_senders and within(axons, 0, len(mapped.axons.row) - 1).all()):
            raise InputError("A route names a sender or an axon that this board does not have.")
        board = mapped.with_routes(senders, axons)
        if board.output_slots.max() > limits.MAX_OUTPUT_SLOTS:
            return False
        self.board = board
        self._follow_routes()
        return True

    def spiking(self) -> Ints:
        """The compartments whose spikes the next tick delivers."""
        return self._state["spiked"].nonzero()[0]

    def set_spiking(self, compartments: ArrayLike) -> None:
        chosen = _indices(compartments, self.board)
        self._state["spiked"][:] = False
        self._state["spiked"][chosen] = True

    def _field(self, field: str) -> NDArray[np.int32]:
        if field not in FIELDS:
            raise InputError(f"Compartments have no field {field!r}. Choose from {FIELDS}.")
        return self._state[field]

    def _legal(self, name: str, values: ArrayLike) -> Ints:
        whole = _whole(values, name)
        if name == "weights":
            legal = is_legal_weight(whole, self.board.synapse_exponents())
        elif name == "bias":
            legal = is_legal_bias(whole)
        elif name in ("u", "v"):
            legal = within(whole, -limits.U_LIMIT, limits.U_LIMIT - 1)
        else:
            legal = within(whole, 0, HIGHEST.get(name, np.iinfo(np.int64).max))
        if not legal.all():
            raise InputError(f"The cores cannot hold {whole[~legal][0]} as a value of {name}.")
        return whole


def _learning_state(board: Board) -> dict[str, NDArray[Any]]:
    axons = len(board.learning_axons())
    return {
        "traces": np.zeros(axons, np.int32),
        "untraced": np.zeros(axons, bool),  # spikes that wait for the end of a trace's epoch
        "phase": np.zeros(1, np.int64),
        "twister": seeded(0),
        "twister_place": np.full(1, WORDS),
    }


def _whole(values: ArrayLike, name: str) -> Ints:
    array = np.asarray(values)
    if array.dtype.kind in "biu" or (
        array.dtype.kind == "f" and ((array == np.round(array)) & (np.abs(array) < 2**53)).all()
    ):
        return array.astype(np.int64)
    raise InputError(f"The values of {name} must be whole numbers that the cores can hold.")


def _indices(compartments: ArrayLike, board: Board) -> Ints:
    indices = _whole(compartments, "compartments")
    if not within(indices, 0, board.n_compartments - 1).all():
        raise InputError(f"Compartments are numbered 0..{board.n_compartments - 1} on this board.")
    return indices


def _checked(readout: Readout, board: Board) -> Readout:
    """A private copy, which a kernel can index without looking."""
    try:
        spikes = csr_array(readout.spikes, dtype=np.float64, copy=True)
        spikes.check_format()
    except ValueError as error:
        raise InputError(f"The readout is damaged: {error}.") from error
    if spikes.shape[0] != board.n_compartments or not np.isfinite(spikes.data).all():
        raise InputError(f"The readout needs {board.n_compartments} rows of finite numbers.")
    return Readout(spikes, _indices(readout.voltages, board).ravel())
