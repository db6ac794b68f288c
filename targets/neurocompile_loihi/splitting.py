"""Cut groups into pieces, each of which would fit a core by itself."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from neurocompile.errors import TargetError

from . import limits
from .fields import format_key
from .network import Network
from .ragged import Ints, count_distinct, owners, ranges, starts_of, totals
from .wiring import Cut, Wiring

# The resources whose use adds up when pieces share a core
RESOURCES = ("compartments", "input_axons", "output_slots", "synapse_bits")
CAPACITY = np.array([limits.CORE_LIMITS[resource] for resource in RESOURCES])

# A relay has this many compartments per dimension. Cut between dimensions, it has few distinct
# rows, however many neurons feed it.
ALIGNMENT = 16


@dataclass(frozen=True, eq=False)
class Pieces:
    cut: Cut
    group: Ints
    load: Ints  # (pieces, RESOURCES)
    profile: Ints  # by compartment

    @property
    def cores_needed(self) -> NDArray[np.float64]:
        """How many cores' worth of each resource the pieces use."""
        return self.load.sum(axis=0) / CAPACITY


def split(network: Network, wiring: Wiring, widest: int) -> Pieces:
    """Narrow the pieces of each block, from `widest` compartments, until all of them fit.

    This takes some rounds, as narrower targets cost their senders more output slots.
    """
    widths = np.minimum(np.diff(wiring.block_starts), widest)
    while True:
        pieces = _cut_to(widths, wiring)
        cut = pieces.cut
        formats = count_distinct(cut.piece, format_key(cut.exponent, cut.dense), cut.n_pieces)
        profiles = count_distinct(owners(cut.piece_starts), wiring.profile, cut.n_pieces)
        needs = np.column_stack((pieces.load, formats, profiles))
        shares = needs / [*CAPACITY, limits.MAX_SYNAPSE_FORMATS, limits.MAX_COMPARTMENT_PROFILES]
        fullness = shares.max(axis=1)
        if (fullness <= 1).all():
            return pieces
        for piece in np.flatnonzero((fullness > 1) & (pieces.load[:, 0] == 1)):
            worst = shares[piece].argmax()
            resource = (*RESOURCES, "synapse_formats")[worst]
            group = network.groups[pieces.group[piece]]
            raise TargetError(
                f"{group.part}: one compartment of its {group.role} needs {needs[piece, worst]:,} "
                f"{resource.replace('_', ' ')}, and a core has {limits.CORE_LIMITS[resource]:,}.\n"
                "Give it fewer connections, or pass them through a population in between."
            )
        overload = np.ones(len(widths))
        np.maximum.at(overload, _holders(wiring.block_starts, cut.piece_starts[:-1]), fullness)
        widths = np.where(overload > 1, _narrowed(widths, overload), widths)


def _narrowed(widths: Ints, overload: NDArray[np.float64]) -> Ints:
    fitting = np.maximum(widths / overload, 1).astype(np.int64)
    aligned = np.maximum(fitting // ALIGNMENT, 1) * ALIGNMENT
    return np.where(widths > ALIGNMENT, aligned, fitting)


def _cut_to(widths: Ints, wiring: Wiring) -> Pieces:
    counts = -(-np.diff(wiring.block_starts) // widths)
    block = owners(starts_of(counts))
    firsts = wiring.block_starts[block] + ranges(np.zeros_like(counts), counts) * widths[block]
    cut = wiring.cut(np.append(firsts, wiring.group_starts[-1]))
    slots_so_far = starts_of(totals(wiring.sender, wiring.slots(cut), wiring.n_senders))
    load = (
        np.diff(cut.piece_starts),
        np.bincount(cut.piece, minlength=cut.n_pieces),
        np.diff(slots_so_far[cut.piece_starts]) + np.add.reduceat(wiring.spare_slots, firsts),
        totals(cut.piece, cut.bits, cut.n_pieces),
    )
    return Pieces(cut, _holders(wiring.group_starts, firsts), np.column_stack(load), wiring.profile)


def _holders(starts: Ints, compartments: Ints) -> Ints:
    return np.searchsorted(starts, compartments, side="right") - 1
