"""All projections of a network as one sparse matrix, and that matrix cut at piece boundaries.

Compartments are numbered group after group, each in its order, and the spike sources follow them.
A piece is a run of one group's compartments that will share a core.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from neurocompile.errors import TargetError

from . import limits
from .fields import format_key, index_bits_for, is_legal_mantissa, profile_key, row_bits, within
from .network import Compartments, Network, Projection, SpikeSource
from .ragged import Ints, count_distinct, owners, ranges, run_starts, starts_of

# Where a piece will lie in its core is not known yet, so sparse rows are priced for the far end.
WIDEST_INDEX = int(index_bits_for(np.array(limits.MAX_COMPARTMENTS - 1)))
BASES = limits.MAX_BASE + 1
# An axon has a row of its own, or shifts a row that it shares, or has a row that learns.
OWN, SHIFTED, LEARNING = range(3)
# A shifting axon costs each sender a second output slot, so it has to save this much memory.
WORTHWHILE_SAVING = 0.5


@dataclass(frozen=True, eq=False)
class Cut:
    """The input axons that the pieces need: one for each distinct row that a piece receives.

    A fragment is the share that one piece has of one row of the matrix.
    """

    piece_starts: Ints
    # By row of the matrix, and by fragment
    fragment_starts: Ints
    fragment_axon: Ints
    # By axon
    piece: Ints
    first_entry: Ints
    entries: Ints
    span: Ints
    exponent: Ints
    dense: NDArray[np.bool_]
    bits: Ints
    kind: Ints
    holder: Ints  # the axon whose row it reads
    base: Ints

    @property
    def n_pieces(self) -> int:
        return len(self.piece_starts) - 1

    @property
    def learning_pieces(self) -> Ints:
        return np.unique(self.piece[self.kind == LEARNING])


class Wiring:
    """The rows that some sender uses, stacked, and the (sender, row) pairs that use them."""

    def __init__(self, network: Network) -> None:
        ends: list[Compartments | SpikeSource] = [*network.groups, *network.sources]
        starts = starts_of([end.size for end in ends])
        first = {end.name: int(start) for end, start in zip(ends, starts[:-1], strict=True)}
        by_name = {end.name: end for end in ends}
        if len(by_name) < len(ends):
            raise TargetError("Two groups or spike sources of the network have the same name.")
        self.group_starts = starts[: len(network.groups) + 1]
        self.n_senders = int(starts[-1])
        breaks = [first[group.name] + start for group in network.groups for start in group.breaks]
        self.block_starts = np.union1d(self.group_starts, np.array(breaks, np.int64))
        self._groups = network.groups
        orders = [np.arange(g.size) if g.order is None else g.order for g in network.groups]
        self.member = _join(orders, np.int32)
        self._places = self.group_starts[owners(self.group_starts)] + self.member
        self.spare_slots = self.column("spare_slots")
        self.profile = profile_key(*map(self.column, ("decay_u", "decay_v", "refract_delay")))

        senders, rows, lengths, targets, mantissas, exponents = [], [], [], [], [], []
        reserved, kinds, n_rows = [], [], 0
        for projection in network.projections:
            _check(projection, by_name)
            projection = _in_order(projection, by_name)
            sending = np.flatnonzero(projection.rows >= 0)
            matrix = projection.mantissas
            row: Ints = projection.rows[sending]
            if not projection.reserved:
                used, row = np.unique(row, return_inverse=True)
                matrix = _tidy_rows(matrix, used)
            senders.append(first[projection.source] + sending)
            rows.append(n_rows + row)
            lengths.append(np.diff(matrix.indptr))
            targets.append(matrix.indices + first[projection.target])
            mantissas.append(matrix.data)
            exponents.append(np.full(matrix.shape[0], projection.exponent))
            reserved.append(np.full(matrix.shape[0], projection.reserved))
            kind = LEARNING if projection.learning else SHIFTED if projection.may_repeat else OWN
            kinds.append(np.full(matrix.shape[0], kind))
            n_rows += matrix.shape[0]

        self.sender = _join(senders, np.int32)
        self.sender_row = _join(rows, np.int32)
        self.row_starts = starts_of(_join(lengths, np.int64))
        self.row_exponent = _join(exponents, np.int32)
        self._is_reserved = _join(reserved, np.int8) != 0
        self._row_kind = _join(kinds, np.int8)
        self.target = _join(targets, np.int32)
        self.mantissa = _join(mantissas, np.int16)
        self._keys = np.random.default_rng(0).integers(-(2**63), 2**63, self.group_starts[-1])
        self._running_hash = self._hashed(self.target, self.mantissa)

    def column(self, field: str) -> Ints:
        """A field of the groups, for each compartment."""
        values = np.empty(len(self.member), np.int32)
        for group, start in zip(self._groups, self.group_starts.tolist(), strict=False):
            values[start : start + group.size] = getattr(group, field)
        return values[self._places]

    def cut(self, piece_starts: Ints) -> Cut:
        entry_piece = owners(piece_starts)[self.target]
        is_bound = np.zeros(len(entry_piece) + 1, bool)
        is_bound[self.row_starts] = is_bound[run_starts(entry_piece)] = True
        bounds = np.flatnonzero(is_bound)
        fragment_starts = np.searchsorted(bounds, self.row_starts)

        piece = entry_piece[bounds[:-1]]
        exponent = self.row_exponent[owners(fragment_starts)]
        content = np.diff(self._running_hash[bounds])
        unshared = np.flatnonzero(self._is_reserved[owners(fragment_starts)])
        content[unshared] = unshared
        order = np.lexsort((content, exponent, piece))
        alike = run_starts(content[order], exponent[order], piece[order])
        fragment_axon = np.empty(len(order), np.int32)
        fragment_axon[order] = owners(alike)

        sample = order[alike[:-1]]
        piece, exponent = piece[sample], exponent[sample]
        first, end = bounds[sample], bounds[sample + 1]
        span = self.target[end - 1] - self.target[first] + 1
        dense_bits, sparse_bits = row_bits(span, 0), row_bits(end - first, WIDEST_INDEX)
        kind = self._row_kind[owners(fragment_starts)[sample]]
        holder, base = np.arange(len(sample)), np.zeros(len(sample), np.int16)
        tried = np.flatnonzero(kind == SHIFTED)
        page, shift = np.divmod(self.target[first[tried]] - piece_starts[piece[tried]], BASES)
        twin = tried[self._twins(first[tried], end[tried], page, exponent[tried], piece[tried])]
        apart = np.bincount(piece[tried], np.minimum(dense_bits, sparse_bits)[tried])
        together = np.bincount(piece[tried], sparse_bits[tried] * (twin == tried))
        gains = (together <= WORTHWHILE_SAVING * apart)[piece[tried]]
        holder[tried[gains]], base[tried[gains]] = twin[gains], shift[gains]
        kind[tried[~gains]] = OWN

        dense = (dense_bits <= sparse_bits) & (kind != SHIFTED)
        # Every row can be sparse, so a piece that is short of formats gives up the dense ones.
        formats = count_distinct(piece, format_key(exponent, dense), len(piece_starts) - 1)
        dense &= formats[piece] <= limits.MAX_SYNAPSE_FORMATS
        dense |= np.isin(piece, piece[kind == LEARNING])
        return Cut(
            piece_starts=piece_starts,
            fragment_starts=fragment_starts,
            fragment_axon=fragment_axon,
            piece=piece,
            first_entry=first,
            entries=end - first,
            span=span,
            exponent=exponent,
            dense=dense,
            bits=np.where(dense, dense_bits, sparse_bits) * (holder == np.arange(len(holder))),
            kind=kind,
            holder=holder,
            base=base,
        )

    def _twins(self, first: Ints, end: Ints, *alike: Ints) -> Ints:
        """For each of these runs of entries, the first that is the same but for a shift."""
        entries = ranges(first, end - first)
        offsets = self.target[entries] - np.repeat(self.target[first], end - first)
        shape = np.diff(self._hashed(offsets, self.mantissa[entries])[starts_of(end - first)])
        order = np.lexsort((shape, *alike))
        runs = run_starts(shape[order], *(column[order] for column in alike))
        twins = np.empty(len(order), np.int64)
        twins[order] = order[runs[owners(runs)]]
        return twins

    def slots(self, cut: Cut) -> Ints:
        """How many output slots each (sender, row) pair takes."""
        so_far = starts_of(1 + (cut.kind == SHIFTED)[cut.fragment_axon])
        return np.diff(so_far[cut.fragment_starts])[self.sender_row]

    def routes(self, cut: Cut) -> tuple[Ints, Ints]:
        """The sender and the axon of every route."""
        fan_out = np.diff(cut.fragment_starts)[self.sender_row]
        fragments = ranges(cut.fragment_starts[self.sender_row], fan_out)
        return np.repeat(self.sender, fan_out), cut.fragment_axon[fragments]

    def _hashed(self, targets: Ints, mantissas: Ints) -> NDArray[np.int64]:
        """Running sums, modulo 2^64, whose differences tell any two runs of entries apart.

        Two unequal fragments get the same sum with a chance below 2^-55.
        """
        running = np.zeros(len(targets) + 1, np.int64)
        running[1:] = self._keys[targets]
        running[1:] *= mantissas
        return np.cumsum(running, out=running)


def _join(arrays: Sequence[Ints], dtype: type[np.integer]) -> Ints:
    return np.concatenate([np.empty(0, dtype), *arrays], dtype=dtype, casting="unsafe")


def _in_order(projection: Projection, ends: dict[str, Compartments | SpikeSource]) -> Projection:
    """Between the places that its ends' members have on the cores."""
    source, target = ends[projection.source], ends[projection.target]
    if isinstance(source, Compartments) and source.order is not None:
        projection = replace(projection, rows=projection.rows[source.order])
    if isinstance(target, Compartments) and target.order is not None:
        projection = replace(projection, mantissas=projection.mantissas[:, target.order])
    return projection


def _tidy_rows(matrix: csr_array, rows: Ints) -> csr_array:
    """These rows, with their columns in order, each once, and no stored zeros."""
    if len(rows) < matrix.shape[0] or not matrix.has_canonical_format or not matrix.data.all():
        matrix = matrix[rows] if len(rows) < matrix.shape[0] else matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    return matrix


def _check(projection: Projection, ends: dict[str, Compartments | SpikeSource]) -> None:
    source, target = ends.get(projection.source), ends.get(projection.target)
    name = f"projection from {projection.source!r} to {projection.target!r}"
    if source is None or not isinstance(target, Compartments):
        raise TargetError(f"The {name} does not lead from a sender to a group of the network.")
    n_rows, n_targets = projection.mantissas.shape
    mantissas = projection.mantissas.data
    whole = mantissas.astype(np.int32, copy=False)
    if projection.rows.shape != (source.size,) or n_targets != target.size:
        fault = "does not have the sizes of its ends"
    elif not within(projection.rows, -1, n_rows - 1).all():
        fault = "names a row that it does not have"
    elif not limits.MIN_EXPONENT <= projection.exponent <= limits.MAX_EXPONENT:
        fault = f"has an exponent outside {limits.MIN_EXPONENT}..{limits.MAX_EXPONENT}"
    elif not (is_legal_mantissa(whole) & (whole == mantissas)).all():
        fault = f"has a mantissa that is not an even number within +-{limits.MAX_MANTISSA}"
    else:
        return
    raise TargetError(f"{target.part}: the {name} {fault}.")
