"""Write out the board, once every piece has a core and every core a site."""

import numpy as np

from . import limits
from .board import DISCRETE, Axons, Board, CompartmentColumns, Core, Group, Routes, Rows, Tables
from .fields import index_bits_for
from .network import Network
from .placement import locate
from .ragged import Ints, owners, ranges, run_starts, starts_of, totals
from .wiring import Cut, Wiring

# Rows are written this many at a time, to keep the temporary index arrays small.
ROWS_PER_BATCH = 4096


def assemble(network: Network, wiring: Wiring, cut: Cut, piece_site: Ints) -> Board:
    """The board on which core i, at site i, holds the pieces whose site is i."""
    n_cores = int(piece_site.max()) + 1
    piece_sizes = np.diff(cut.piece_starts)
    core_sizes = totals(piece_site, piece_sizes, n_cores)
    piece_order = np.argsort(piece_site, kind="stable")
    # Compartments have two numberings, the network's and the board's.
    from_board = ranges(cut.piece_starts[piece_order], piece_sizes[piece_order])
    to_board = np.arange(wiring.n_senders)
    to_board[from_board] = np.arange(len(from_board))
    in_core = ranges(np.zeros_like(core_sizes), core_sizes)[to_board[: len(from_board)]]

    axon_core = piece_site[cut.piece]
    axon_order = np.lexsort((cut.dense, cut.exponent, axon_core))
    sender, axon = wiring.routes(cut)
    return Board(
        groups=tuple(Group(g.name, g.part, g.role, g.size) for g in network.groups),
        spike_sources=network.sources,
        cores=tuple(
            Core(int(size), 0, limits.MAX_VOLTAGE, int(chip), int(x), int(y))
            for size, chip, x, y in zip(core_sizes, *locate(np.arange(n_cores)), strict=True)
        ),
        columns=_columns(network, wiring, from_board),
        tables=_tables(cut, axon_order, axon_core, core_sizes),
        axons=Axons(
            np.arange(len(axon_order), dtype=np.int32), np.zeros(len(axon_order), np.int16)
        ),
        rows=_rows(wiring, cut, axon_order, in_core),
        routes=_routes(to_board[sender], np.argsort(axon_order)[axon], wiring.n_senders),
    )


def _columns(network: Network, wiring: Wiring, from_board: Ints) -> CompartmentColumns:
    group = owners(wiring.group_starts)[from_board]

    def column(field: str) -> Ints:
        return np.array([getattr(each, field) for each in network.groups], np.int32)[group]

    return CompartmentColumns(
        group=group,
        member=(from_board - wiring.group_starts[group]).astype(np.int32),
        bias=np.concatenate([each.bias for each in network.groups])[from_board],
        vth=column("vth"),
        decay_u=column("decay_u"),
        decay_v=column("decay_v"),
        refract_delay=column("refract_delay"),
    )


def _tables(cut: Cut, axon_order: Ints, axon_core: Ints, core_sizes: Ints) -> Tables:
    """One table for each format that a core uses."""
    starts = run_starts(axon_core[axon_order], cut.exponent[axon_order], cut.dense[axon_order])
    sample = axon_order[starts[:-1]]
    return Tables(
        core=axon_core[sample],
        exponent=cut.exponent[sample],
        dense=cut.dense[sample],
        index_bits=index_bits_for(core_sizes - 1)[axon_core[sample]],
        pop_type=np.full(len(sample), DISCRETE),
        atoms=np.ones(len(sample), np.int64),
        axon_starts=starts,
        row_starts=starts,
    )


def _rows(wiring: Wiring, cut: Cut, axon_order: Ints, in_core: Ints) -> Rows:
    """A row for each axon. A dense row has zeros in the gaps between its entries."""
    lengths = np.where(cut.dense, cut.span, cut.entries)[axon_order]
    starts = starts_of(lengths)
    target, mantissa = np.empty(starts[-1], np.int16), np.zeros(starts[-1], np.int16)
    for first in range(0, len(axon_order), ROWS_PER_BATCH):
        batch = slice(first, min(first + ROWS_PER_BATCH, len(axon_order)))
        axons = axon_order[batch]
        counts, firsts = cut.entries[axons], cut.first_entry[axons]
        entries = ranges(firsts, counts)
        targets, first_targets = in_core[wiring.target[entries]], in_core[wiring.target[firsts]]
        places = np.where(
            np.repeat(cut.dense[axons], counts),
            np.repeat(starts[batch] - first_targets, counts) + targets,
            np.repeat(starts[batch] - firsts, counts) + entries,
        )
        target[starts[batch.start] : starts[batch.stop]] = ranges(first_targets, lengths[batch])
        target[places] = targets
        mantissa[places] = wiring.mantissa[entries]
    return Rows(starts, target, mantissa)


def _routes(sender: Ints, axon: Ints, n_senders: int) -> Routes:
    return Routes(
        starts=starts_of(np.bincount(sender, minlength=n_senders)),
        axon=axon[np.argsort(sender, kind="stable")].astype(np.int32),
        atom=np.zeros(len(axon), np.int16),
    )
