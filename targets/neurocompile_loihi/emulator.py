"""Run a board on nengo-loihi's own emulator, which is imported only when it is asked for."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise, starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurocompile.errors import TargetError
from neurocompile.runtime.program import Program

from . import limits
from .board import DISCRETE, Board
from .engine import Engine, Overflow
from .fields import within
from .image import Image
from .network import Learning
from .ragged import owners, ranges, run_starts, starts_of
from .validator import validate

# nengo-loihi's codes for a synapse format
DENSE, SPARSE = 3, 0
MIXED_SIGN = 1
EIGHT_BIT_WEIGHTS = 7


def nengo_loihi_model(program: Program) -> Any:
    """The cores of a program that was compiled for Loihi, as a `nengo_loihi.builder.Model`."""
    if not isinstance(program, Program) or not isinstance(program.stored, Image):
        raise TargetError(
            f"{program!r} has no Loihi cores.\nCompile a model with neurons for the target 'loihi'."
        )
    return to_nengo_loihi(program.stored.board)


def to_nengo_loihi(board: Board) -> Any:
    """The `nengo_loihi.builder.Model` with a block per core and an input per spike source."""
    validate(board)
    with _caught_warnings():
        return _model(board, board.weights())


class EmulatorEngine(Engine):
    def _start(self) -> dict[str, NDArray[Any]]:
        with _caught_warnings():
            from nengo_loihi.emulator import EmulatorInterface

            self._emulator = EmulatorInterface(_model(self.board, self._state["weights"]), seed=0)
        # A product with this adds rows in the order of the compartments, as the fast engine does.
        self._decoders = self.readout.spikes.T
        live = self._emulator.compartment
        return {
            "u": live.current,
            "v": live.voltage,
            "bias": live.bias,
            "refractory": live.ref_count,
            "spiked": live.spiked,
        }

    def _follow_routes(self) -> None:
        # The emulator takes its axons only when it is made.
        clock, fresh = self._emulator.t, self._start()
        for name, array in fresh.items():
            array[...] = self._state[name]
        self._state |= fresh
        self._emulator.t = clock

    def _run(
        self,
        source_spikes: NDArray[np.uint8],
        errors: NDArray[np.int8],
        outputs: NDArray[np.float64],
        voltages: NDArray[np.int32],
    ) -> Overflow | None:
        emulator, state = self._emulator, self._state
        columns = list(pairwise(self.board.source_starts))
        with _caught_warnings() as caught, self._learning_lent():
            for row, spikes in enumerate(source_spikes):
                for source, (start, stop) in zip(emulator.inputs, columns, strict=True):
                    if len(firing := spikes[start:stop].nonzero()[0]):
                        source.add_spikes(emulator.t, firing)
                self._teach(errors[row])
                previous_u = state["u"].copy()
                emulator.step()
                state["spikes"] += state["spiked"]
                state["source_spikes"] += spikes != 0
                outputs[row] = self._decoders @ state["spiked"].astype(np.float64)
                voltages[row] = state["v"][self.readout.voltages]
                # The emulator reports an overflow only by a warning, which does not say where.
                if caught and not self.wrap and (overflow := self._find_overflow(row, previous_u)):
                    return overflow
                caught.clear()
        return None

    def _teach(self, errors: NDArray[np.int8]) -> None:
        synapses = self._emulator.synapses
        if taught := synapses.pes_errors:
            shares = np.split(errors, np.cumsum([len(own) for own in taught.values()])[:-1])
            synapses.update_pes_errors(
                [(synapse, None, share) for synapse, share in zip(taught, shares, strict=True)]
            )

    @contextmanager
    def _learning_lent(self) -> Iterator[None]:
        """The emulator keeps the state of learning in its own way, and so only while it runs."""
        if not self.board.learning:
            yield
            return
        emulator, state, synapses = self._emulator, self._state, self._emulator.synapses
        starts = starts_of([synapse.n_axons for synapse in synapses.traces])
        axons = dict(zip(synapses.traces, starmap(slice, pairwise(starts)), strict=True))
        emulator.t += (self.phase - emulator.t) % limits.LEARNING_EPOCH
        emulator.rng.set_state(("MT19937", state["twister"], state["twister_place"][0]))
        for synapse, own in axons.items():
            synapses.traces[synapse] = state["traces"][own]
            synapses.trace_spikes[synapse] = set(np.flatnonzero(state["untraced"][own]).tolist())
        yield
        state["phase"][:] = emulator.t % limits.LEARNING_EPOCH
        state["twister"][:], state["twister_place"][:] = emulator.rng.get_state()[1:3]
        state["untraced"][:] = False
        for synapse, own in axons.items():
            state["untraced"][own][list(synapses.trace_spikes[synapse])] = True

    def _find_overflow(self, row: int, previous_u: NDArray[np.int32]) -> Overflow | None:
        """Work out the last tick's sums again, without wrapping them."""
        from nengo_loihi.builder.discretize import decay_int

        live = self._emulator.compartment
        q = np.zeros_like(live.input)
        self._emulator.synapses.update_input(q)
        u = decay_int(previous_u, live.decay_u, offset=1) + q[0]
        sums = ((q[0], limits.Q_LIMIT), (u, limits.U_LIMIT), (u + live.bias, limits.U_LIMIT))
        for quantity, (values, limit) in enumerate(sums):
            if not (fits := within(values, -limit, limit - 1)).all():
                return Overflow(row, quantity, int(fits.argmin()))
        return None


@contextmanager
def _caught_warnings() -> Iterator[list[warnings.WarningMessage]]:
    with warnings.catch_warnings(record=True) as caught, np.errstate(invalid="ignore"):
        warnings.simplefilter("always")
        yield caught


def _model(board: Board, weights: NDArray[np.int32]) -> Any:
    """Build the blocks by hand. Their weights are views of `weights`, so writes take effect."""
    from nengo_loihi.builder import Model
    from nengo_loihi.inputs import SpikeInput

    model = Model()
    model.pes_error_scale = 1.0
    blocks = [_block(board, core) for core in range(len(board.cores))]
    inputs = [SpikeInput(source.size, label=source.name) for source in board.spike_sources]
    synapses = [_synapse(board, table, weights) for table in range(len(board.tables.core))]
    for each in board.learning:
        _let_learn(synapses[each.table], each.rule)
    for core, synapse in zip(board.tables.core, synapses, strict=True):
        blocks[core].add_synapse(synapse)
    _connect(board, [*blocks, *inputs], synapses)
    for block in blocks:
        model.add_block(block)
    for spike_input in inputs:
        model.add_input(spike_input)
    return model


def _block(board: Board, number: int) -> Any:
    from nengo_loihi.block import LoihiBlock

    core, members = board.cores[number], slice(*board.core_starts[number : number + 2])
    block = LoihiBlock(core.size, label=f"core {number}")
    compartment = block.compartment
    for field in ("bias", "vth", "decay_u", "decay_v", "refract_delay"):
        setattr(compartment, field, getattr(board.columns, field)[members].astype(np.int32))
    compartment.scale_u = compartment.scale_v = False
    compartment.vmin, compartment.vmax = core.vmin, core.vmax
    return block


def _synapse(board: Board, table: int, weights: NDArray[np.int32]) -> Any:
    from nengo_loihi.block import Synapse

    tables = board.tables
    first_axon, end_axon = tables.axon_starts[table : table + 2]
    first_row, end_row = tables.row_starts[table : table + 2]
    rows = [slice(*ends) for ends in pairwise(board.rows.starts[first_row : end_row + 1])]
    shape = (tables.atoms[table], -1)
    synapse = Synapse(int(end_axon - first_axon))
    synapse.weights = [weights[row].reshape(shape) for row in rows]
    synapse.indices = [board.rows.target[row].astype(np.int32).reshape(shape) for row in rows]
    if tables.pop_type[table] != DISCRETE:
        synapse.pop_type = int(tables.pop_type[table])
        synapse.axon_to_weight_map = board.axons.row[first_axon:end_axon] - first_row
        synapse.axon_compartment_bases = board.axons.base[first_axon:end_axon].astype(np.int32)
    synapse.format(
        compression=DENSE if tables.dense[table] else SPARSE,
        idx_bits=limits.INDEX_BITS_CHOICES.index(tables.index_bits[table]),
        fanout_type=MIXED_SIGN,
        n_synapses=limits.SYNAPSES_PER_BLOCK - 1,
        weight_bits=EIGHT_BIT_WEIGHTS,
        weight_exp=int(tables.exponent[table]),
    )
    return synapse


def _let_learn(synapse: Any, rule: Learning) -> None:
    synapse.set_learning(
        learning_rate=2.0**rule.rate_exponent / limits.LEARNING_EPOCH,
        tracing_tau=rule.tau,
        tracing_mag=rule.impulse / limits.IMPULSE_UNIT,
        wgt_exp=synapse.synapse_cfg.weight_exp,
    )
    # Its discretiser would set these, but the cores are integers already.
    synapse._lr_int, synapse._lr_exp = 1, rule.rate_exponent


def _connect(board: Board, homes: list[Any], synapses: list[Any]) -> None:
    """Give the blocks and inputs, which are the homes of the senders, their output axons."""
    from nengo_loihi.block import Axon

    routes, axon_starts = board.routes, board.tables.axon_starts
    home_starts = np.append(board.core_starts[:-1], board.n_compartments + board.source_starts)
    sender = owners(routes.starts)
    by_table = np.lexsort((routes.axon, sender))
    axon, atom = routes.axon[by_table], routes.atom[by_table]
    home, table = owners(home_starts)[sender], owners(axon_starts)[axon]
    # An Axon takes each sender to one place in one table, so further routes there need more Axons.
    repeats = np.diff(run_starts(sender, table))
    layer = ranges(np.zeros_like(repeats), repeats)
    order = np.lexsort((layer, table, home))
    for start, stop in pairwise(run_starts(home[order], table[order], layer[order])):
        bundle, sample = order[start:stop], order[start]
        members = sender[bundle] - home_starts[home[sample]]
        size = homes[home[sample]].n_neurons
        axons, atoms = np.full(size, -1, np.int32), np.zeros(size, np.int32)
        axons[members], atoms[members] = axon[bundle] - axon_starts[table[sample]], atom[bundle]
        output = Axon(len(bundle))
        output.target = synapses[table[sample]]
        output.set_compartment_axon_map(axons, atoms if output.pop_type != DISCRETE else None)
        homes[home[sample]].add_axon(output)
