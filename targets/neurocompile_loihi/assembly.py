"""Write out the board, once every piece has a core and every core a site."""

import numpy as np

from . import limits
from .board import (
    DISCRETE,
    POP32,
    Axons,
    Board,
    CompartmentColumns,
    Core,
    Group,
    LearningTable,
    Routes,
    Rows,
    Tables,
)
from .fields import index_bits_for
from .network import Network
from .placement import locate
from .ragged import Ints, owners, ranges, run_starts, starts_of, totals
from .wiring import LEARNING, SHIFTED, Cut, Wiring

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
    for piece in cut.learning_pieces:
        start, stop = cut.piece_starts[piece : piece + 2]
        sides = np.r_[start:stop:2, start + 1 : stop : 2]
        from_board[(start <= from_board) & (from_board < stop)] = sides
    to_board = np.arange(wiring.n_senders)
    to_board[from_board] = np.arange(len(from_board))
    in_core = ranges(np.zeros_like(core_sizes), core_sizes)[to_board[: len(from_board)]]

    axon_core = piece_site[cut.piece]
    axon_order = np.lexsort((cut.dense, cut.exponent, cut.kind, axon_core))
    axon_number = np.argsort(axon_order)
    holds_row = cut.holder[axon_order] == axon_order
    rows_before = starts_of(holds_row)
    tables = _tables(cut, axon_order, axon_core, core_sizes, rows_before)
    columns = _columns(wiring, from_board)
    floors = wiring.column("vmin")[from_board[starts_of(core_sizes)[:-1]]]
    rules = {p.target: p.learning for p in network.projections if p.learning}
    learning = np.flatnonzero(cut.kind[axon_order[tables.axon_starts[:-1]]] == LEARNING)
    learners = columns.group[starts_of(core_sizes)[tables.core[learning]]]
    sender, axon = wiring.routes(cut)
    return Board(
        groups=tuple(Group(g.name, g.part, g.role, g.size) for g in network.groups),
        spike_sources=network.sources,
        cores=tuple(
            Core(int(size), int(floor), limits.MAX_VOLTAGE, int(chip), int(x), int(y))
            for size, floor, chip, x, y in zip(
                core_sizes, floors, *locate(np.arange(n_cores)), strict=True
            )
        ),
        columns=columns,
        tables=tables,
        axons=Axons(
            rows_before[axon_number[cut.holder[axon_order]]].astype(np.int32), cut.base[axon_order]
        ),
        rows=_rows(wiring, cut, axon_order[holds_row], in_core),
        routes=_routes(to_board[sender], axon_number[axon], wiring.n_senders),
        learning=tuple(
            LearningTable(int(table), rules[network.groups[group].name])
            for table, group in zip(learning, learners, strict=True)
        ),
    )


def _columns(wiring: Wiring, from_board: Ints) -> CompartmentColumns:
    fields = ("bias", "vth", "decay_u", "decay_v", "refract_delay")
    return CompartmentColumns(
        group=owners(wiring.group_starts)[from_board],
        member=wiring.member[from_board],
        **{field: wiring.column(field)[from_board] for field in fields},
    )


def _tables(
    cut: Cut, axon_order: Ints, axon_core: Ints, core_sizes: Ints, rows_before: Ints
) -> Tables:
    """One table for each format that a core uses."""
    starts = run_starts(
        *(key[axon_order] for key in (axon_core, cut.kind, cut.exponent, cut.dense))
    )
    sample = axon_order[starts[:-1]]
    return Tables(
        core=axon_core[sample],
        exponent=cut.exponent[sample],
        dense=cut.dense[sample],
        index_bits=index_bits_for(core_sizes - 1)[axon_core[sample]],
        pop_type=np.where(cut.kind[sample] == SHIFTED, POP32, DISCRETE),
        atoms=np.ones(len(sample), np.int64),
        axon_starts=starts,
        row_starts=rows_before[starts],
    )


def _rows(wiring: Wiring, cut: Cut, axon_order: Ints, in_core: Ints) -> Rows:
    """A row for each of these axons. A dense row has zeros in the gaps between its entries."""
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
        target[places] = targets - np.repeat(cut.base[axons], counts)
        mantissa[places] = wiring.mantissa[entries]
    return Rows(starts, target, mantissa)


def _routes(sender: Ints, axon: Ints, n_senders: int) -> Routes:
    return Routes(
        starts=starts_of(np.bincount(sender, minlength=n_senders)),
        axon=axon[np.argsort(sender, kind="stable")].astype(np.int32),
        atom=np.zeros(len(axon), np.int16),
    )
