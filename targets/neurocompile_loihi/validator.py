"""Check a board against every limit of the chip, and every index in it against its bounds.

The kernel trusts a board that passes, so each check here relies only on those before it.
"""

from collections.abc import Callable
from dataclasses import astuple, fields
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from neurocompile.errors import TargetError

from . import limits
from .board import DISCRETE, POP16, POP32, Board, Group
from .fields import is_legal_bias, is_legal_mantissa, is_legal_vth, within
from .network import SpikeSource
from .ragged import Ints, owners, ranges, starts_of, totals

# Says where on the board an item is, given its index
Locator = Callable[[int], str]

# Synapses are checked about this many at a time, to keep the temporary arrays small.
SYNAPSES_PER_BATCH = 2**20


def validate(board: Board) -> None:
    """Raise a TargetError, naming the core and the part, unless the chip could hold this board."""
    _check_layout(board)
    _check_cores(board)
    _check_compartments(board)
    _check_tables(board)
    _check_synapses(board)
    _check_axons(board)
    _check_routes(board)
    _check_learning(board)
    for resource, used in board.load._asdict().items():
        limit = limits.CORE_LIMITS[resource]
        fault = f"needs {{:,}} {resource.replace('_', ' ')}, and a core has {limit:,}"
        _require(used <= limit, used, _at_core(board), fault)


def _require(holds: NDArray[np.bool_], values: Ints, where: Locator, fault: str) -> None:
    if not holds.all():
        index = int(holds.argmin())
        raise TargetError(f"{where(index)}: {fault.format(values[index])}.")


def _require_within(name: str, values: Ints, low: int, high: int, where: Locator) -> None:
    _require(within(values, low, high), values, where, f"{name} {{}} is outside {low}..{high}")


def _require_among(name: str, values: Ints, choices: tuple[int, ...], where: Locator) -> None:
    _require(np.isin(values, choices), values, where, f"the chip has no {name} of {{}}")


def _require_sound(holds: bool | np.bool_, what: str) -> None:
    if not holds:
        raise TargetError(f"The board is damaged in its {what}. Compile the model again.")


def _at_core(board: Board, core_of: Ints | None = None) -> Locator:
    def where(index: int) -> str:
        core = index if core_of is None else core_of[index]
        groups = np.unique(board.columns.group[slice(*board.core_starts[core : core + 2])])
        parts = dict.fromkeys(board.groups[group].part for group in groups)
        return f"core {core} ({', '.join(parts)})"

    return where


def _check_layout(board: Board) -> None:
    """The arrays have the types and lengths that they should, and the coarse indices are sound."""
    tables, columns, rows, routes = board.tables, board.columns, board.rows, board.routes
    for record in (columns, tables, board.axons, rows, routes):
        for field in fields(record):
            array, kind = getattr(record, field.name), "b" if field.name == "dense" else "i"
            is_column = isinstance(array, np.ndarray) and array.ndim == 1
            _require_sound(is_column and array.dtype.kind == kind, f"array {field.name!r}")
    ends: list[Group | SpikeSource] = [*board.groups, *board.spike_sources]
    _require_sound(all(_is_number(end.size) and end.size >= 0 for end in ends), "sizes")
    _require_sound(len({end.name for end in ends}) == len(ends), "names")
    _require_sound(all(_is_number(n) for core in board.cores for n in vars(core).values()), "cores")
    _require_sound(min((core.size for core in board.cores), default=0) > 0, "cores")

    n_tables, n_compartments = len(tables.core), board.n_compartments
    per_table = (tables.exponent, tables.dense, tables.index_bits, tables.pop_type, tables.atoms)
    for what, arrays, length in (
        ("compartments", tuple(vars(columns).values()), n_compartments),
        ("tables", per_table, n_tables),
        ("axons", (board.axons.base,), len(board.axons.row)),
        ("rows", (rows.mantissa,), len(rows.target)),
        ("routes", (routes.atom,), len(routes.axon)),
    ):
        _require_sound(all(len(array) == length for array in arrays), what)
    n_rows = max(len(rows.starts) - 1, 0)
    _require_sound(_divides(rows.starts, n_rows, len(rows.target), 1), "rows")
    _require_sound(_divides(tables.row_starts, n_tables, n_rows, 1), "tables")
    _require_sound(_divides(tables.axon_starts, n_tables, len(board.axons.row), 1), "tables")
    _require_sound(within(tables.core, 0, len(board.cores) - 1).all(), "tables")
    n_senders = n_compartments + board.n_sources
    _require_sound(_divides(routes.starts, n_senders, len(routes.axon), 0), "routes")

    _require_sound(board.group_starts[-1] == n_compartments, "groups")
    _require_sound(within(columns.group, 0, len(board.groups) - 1).all(), "groups")
    first, end = board.group_starts[columns.group], board.group_starts[1:][columns.group]
    _require_sound(within(columns.member, 0, end - first - 1).all(), "groups")
    _require_sound(np.bincount(first + columns.member).max() == 1, "groups")


def _is_number(value: object) -> bool:
    return isinstance(value, int | np.integer) and abs(int(value)) < 2**31


def _divides(starts: Ints, n_lists: int, n_items: int, shortest: int) -> bool:
    """Whether `starts` divides so many items into so many lists."""
    return bool(
        len(starts) == n_lists + 1
        and (starts[0], starts[-1]) == (0, n_items)
        and within(starts, 0, n_items).all()
        and (np.diff(starts) >= shortest).all()
    )


def _check_cores(board: Board) -> None:
    where = _at_core(board)
    settings = [(core.vmin, core.vmax, core.chip, core.x, core.y) for core in board.cores]
    vmin, vmax, chip, x, y = np.array(settings).T
    _require_among("vmin", vmin, limits.VMIN_CHOICES, where)
    _require_among("vmax", vmax, limits.VMAX_CHOICES, where)
    _require(chip >= 0, chip, where, "there is no chip {}")
    _require_within("tile x", x, 0, limits.MESH_WIDTH - 1, where)
    _require_within("tile y", y, 0, limits.MESH_HEIGHT - 1, where)
    tiles = (chip * limits.MESH_WIDTH + x) * limits.MESH_HEIGHT + y
    _, tile, sharing = np.unique(tiles, return_inverse=True, return_counts=True)
    fault = f"{{}} cores are on its tile, which has {limits.CORES_PER_TILE}"
    _require(sharing[tile] <= limits.CORES_PER_TILE, sharing[tile], where, fault)


def _check_compartments(board: Board) -> None:
    def where(compartment: int) -> str:
        return f"core {owners(board.core_starts)[compartment]} ({board.part_of(compartment)})"

    columns = board.columns
    fault = f"vth {{}} is not a positive multiple of {limits.VTH_STEP} up to {limits.MAX_VTH}"
    _require(is_legal_vth(columns.vth), columns.vth, where, fault)
    fault = (
        f"bias {{}} is not a mantissa within +-{limits.MAX_BIAS_MANTISSA} "
        f"times 2^(0..{limits.MAX_BIAS_EXPONENT})"
    )
    _require(is_legal_bias(columns.bias), columns.bias, where, fault)
    _require_within("decay_u", columns.decay_u, 0, limits.MAX_DECAY, where)
    _require_within("decay_v", columns.decay_v, 0, limits.MAX_DECAY, where)
    _require_within("refract_delay", columns.refract_delay, 1, limits.MAX_REFRACT_DELAY, where)


def _check_tables(board: Board) -> None:
    tables = board.tables
    where = _at_core(board, tables.core)
    _require_within("exponent", tables.exponent, limits.MIN_EXPONENT, limits.MAX_EXPONENT, where)
    _require_among("index width", tables.index_bits, limits.INDEX_BITS_CHOICES, where)
    _require_among("population type", tables.pop_type, (DISCRETE, POP16, POP32), where)
    is_pop16 = tables.pop_type == POP16
    most_atoms = np.select(
        [tables.pop_type == DISCRETE, is_pop16], [1, limits.MAX_POP16_ATOMS], len(board.rows.target)
    )
    _require(
        within(tables.atoms, 1, most_atoms), tables.atoms, where, "an axon cannot have {} atoms"
    )
    pop16_axons = totals(tables.core, np.diff(tables.axon_starts) * is_pop16, len(board.cores))
    _require_within("pop16 axon count", pop16_axons, 0, limits.MAX_POP16_AXONS, _at_core(board))

    table, lengths = owners(tables.row_starts), np.diff(board.rows.starts)
    fault = "a row of {} synapses does not divide among its atoms"
    _require(
        lengths % tables.atoms[table] == 0, lengths, _at_core(board, tables.core[table]), fault
    )


def _check_synapses(board: Board) -> None:
    starts, row_table = board.rows.starts, owners(board.tables.row_starts)
    marks = np.searchsorted(starts, np.arange(0, starts[-1], SYNAPSES_PER_BATCH))
    for first, stop in pairwise(np.unique([*marks, len(row_table)])):
        _check_rows(board, starts[first : stop + 1], row_table[first:stop])


def _check_rows(board: Board, starts: Ints, table: Ints) -> None:
    tables, synapses = board.tables, slice(starts[0], starts[-1])
    target, mantissa = board.rows.target[synapses], board.rows.mantissa[synapses]
    lengths, atoms = np.diff(starts), tables.atoms[table]
    synapse_table = np.repeat(table, lengths)

    def where(synapse: int) -> str:
        return _at_core(board, tables.core)(synapse_table[synapse])

    fault = f"weight mantissa {{}} is not an even number within +-{limits.MAX_MANTISSA}"
    _require(is_legal_mantissa(mantissa), mantissa, where, fault)
    highest = np.repeat(2 ** tables.index_bits[table].astype(np.int32) - 1, lengths)
    _require(within(target, 0, highest), target, where, "target {} does not fit its index bits")

    # The part of a row that one spike drives
    part_starts = starts_of(np.repeat(lengths // atoms, atoms))
    step = np.diff(target, prepend=target[:1])
    step[part_starts[:-1]] = 1
    is_sparse = np.repeat(~tables.dense[table], lengths)
    _require(is_sparse | (step == 1), target, where, "a dense row jumps to target {}")
    if (step <= 0).any():  # rising targets cannot repeat, which nearly always saves this sort
        part = owners(part_starts)
        ordered = target[np.lexsort((target, part))]
        is_new = (np.diff(ordered, prepend=-1) != 0) | (np.diff(part, prepend=-1) != 0)
        _require(is_new, ordered, where, "a row has target {} twice")


def _check_axons(board: Board) -> None:
    tables, row, base = board.tables, board.axons.row, board.axons.base
    table = owners(tables.axon_starts)
    where, pop_type = _at_core(board, tables.core[table]), tables.pop_type[table]
    in_table = within(row, tables.row_starts[table], tables.row_starts[table + 1] - 1)
    _require(in_table, row, where, "an axon reads row {}, which is not in its table")
    own_row = ranges(tables.row_starts[:-1], np.diff(tables.axon_starts))
    is_plain = (row == own_row) & (base == 0)
    fault = "only a population axon can share or shift a row, and one does so with row {}"
    _require(is_plain | (pop_type != DISCRETE), row, where, fault)
    _require_within("base", base, 0, limits.MAX_BASE, where)
    fault = f"pop16 base {{}} is not a multiple of {limits.POP16_BASE_STEP}"
    _require((pop_type != POP16) | (base % limits.POP16_BASE_STEP == 0), base, where, fault)
    reach = np.maximum.reduceat(board.rows.target, board.rows.starts[:-1])[row].astype(int) + base
    size = np.diff(board.core_starts)[tables.core[table]]
    _require(reach < size, reach, where, "an axon reaches compartment {}, past the core's last")


def _check_routes(board: Board) -> None:
    routes = board.routes

    def where(route: int) -> str:
        sender = owners(routes.starts)[route]
        if sender < board.n_compartments:
            return _at_core(board, owners(board.core_starts))(sender)
        source = owners(board.source_starts)[sender - board.n_compartments]
        return f"the host ({board.spike_sources[source].part})"

    _require_within("output axon", routes.axon, 0, len(board.axons.row) - 1, where)
    atoms = board.tables.atoms[owners(board.tables.axon_starts)[routes.axon]]
    _require(within(routes.atom, 0, atoms - 1), routes.atom, where, "its axon has no atom {}")


def _check_learning(board: Board) -> None:
    if not board.learning:
        return
    tables, settings = board.tables, [(each.table, *astuple(each.rule)) for each in board.learning]
    _require_sound(all(_is_number(n) for numbers in settings for n in numbers), "learning")
    table, tau, impulse, rate = np.array(settings).T
    _require_sound(within(table, 0, len(tables.core) - 1).all(), "learning")
    core = tables.core[table]
    _require_sound((np.diff(core) > 0).all(), "learning")
    where, size = _at_core(board, core), np.diff(board.core_starts)[core]
    _require_within("trace time", tau, 1, limits.MAX_TRACE_TAU, where)
    _require_within("impulse", impulse, 0, limits.MAX_TRACE * limits.IMPULSE_UNIT, where)
    _require_within("rate", rate, limits.MIN_RATE_EXPONENT, limits.MAX_RATE_EXPONENT, where)
    _require(size % 2 == 0, size, where, "it learns, and its {} compartments do not pair up")
    synapses = np.diff(board.rows.starts[tables.row_starts])[table]
    is_full = synapses == size * np.diff(tables.axon_starts)[table]
    is_full &= np.diff(tables.row_starts)[table] == np.diff(tables.axon_starts)[table]
    is_full &= tables.dense[table] & (tables.pop_type[table] == DISCRETE)
    _require(is_full, size, where, "each row that learns has to span all {} compartments")
    from_host = board.routes.axon[board.routes.starts[board.n_compartments] :]
    _require_sound(not np.isin(from_host, board.learning_axons()).any(), "learning")
