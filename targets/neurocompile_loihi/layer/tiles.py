"""Seat segments in tiles: small crossbars in which any axon can reach any seat.

Within a tile, a new synapse is only a weight to write. A source that is new to the tile takes a
free axon, and a segment for whose sources there are too few moves to another tile.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain

import numpy as np

from .. import limits
from ..fields import row_bits
from ..ragged import Ints
from .detectors import Detectors

FREE = -1
# A row of so many synapses is one block of synapse memory.
SEATS = limits.SYNAPSES_PER_BLOCK
# As many axons as a core's synapse memory holds for each tile, when tiles take all its compartments
ROOMIEST_AXONS = (
    limits.MAX_SYNAPSE_BITS // int(row_bits(np.array(SEATS), 0)) * SEATS // limits.MAX_COMPARTMENTS
)


class Tiles:
    """Seats are numbered through all tiles. The tiles double when a segment fits none of them."""

    def __init__(self, count: int, n_sources: int, max_synapses: int) -> None:
        self.axons_per_tile = min(max(ROOMIEST_AXONS, 2 * max_synapses), n_sources)
        self.slots = np.empty(0, np.int64)  # by seat
        self.owners = np.empty(0, np.int64)  # by seat
        self.connected = np.empty((0, self.axons_per_tile), bool)  # by seat and axon of its tile
        self.sources = np.empty((0, self.axons_per_tile), np.int64)  # by tile and axon
        self._seat_of: dict[int, int] = {}
        self._axons_of: defaultdict[int, dict[int, int]] = defaultdict(dict)  # by source and tile
        self._free_seats, self._free_axons = np.empty((2, 0), np.int64)
        self.grow_to(count)

    def __len__(self) -> int:
        return len(self.sources)

    @property
    def n_used(self) -> int:
        return int((self._free_seats < SEATS).sum())

    def grow_to(self, count: int) -> None:
        more, axons = max(count - len(self), 0), self.axons_per_tile
        self.slots = np.append(self.slots, np.full(more * SEATS, FREE))
        self.owners = np.append(self.owners, np.full(more * SEATS, FREE))
        self.connected = np.vstack((self.connected, np.zeros((more * SEATS, axons), bool)))
        self.sources = np.vstack((self.sources, np.full((more, axons), FREE)))
        self._free_seats = np.append(self._free_seats, np.full(more, SEATS))
        self._free_axons = np.append(self._free_axons, np.full(more, axons))

    def update(self, slots: Iterable[int], detectors: Detectors) -> Ints:
        """These slots changed, and `detectors` are those that can fire. Gives the changed seats."""
        vacated = [self._vacate(slot) for slot in slots if slot in self._seat_of]
        starts, sources = detectors.synapses.indptr, detectors.synapses.indices
        taken = [
            self._seat(slot, owner, sources[starts[row] : starts[row + 1]].tolist())
            for row, (slot, owner) in enumerate(
                zip(detectors.slots.tolist(), detectors.owners.tolist(), strict=True)
            )
        ]
        # Axons are freed last, so that they draw a segment that has only changed back to its tile.
        for tile in sorted({seat // SEATS for seat in vacated}):
            self._free_idle_axons(tile)
        return np.unique(np.array(vacated + taken, np.int64))

    def _vacate(self, slot: int) -> int:
        seat = self._seat_of.pop(slot)
        self.slots[seat], self.owners[seat], self.connected[seat] = FREE, FREE, False
        self._free_seats[seat // SEATS] += 1
        return seat

    def _seat(self, slot: int, owner: int, sources: list[int]) -> int:
        tile = self._best_tile(sources)
        seat = tile * SEATS + int(self.slots[_seats_of(tile)].argmin())
        self._seat_of[slot], self.slots[seat], self.owners[seat] = seat, slot, owner
        self._free_seats[tile] -= 1
        self.connected[seat, [self._axon(source, tile) for source in sources]] = True
        return seat

    def _best_tile(self, sources: list[int]) -> int:
        """Of those with room, the one that already hears the most of these sources."""
        heard = Counter(chain.from_iterable(self._axons_of[source] for source in sources))
        for tile, count in heard.most_common():
            if self._free_seats[tile] and self._free_axons[tile] >= len(sources) - count:
                return tile
        has_room = (self._free_seats > 0) & (self._free_axons >= len(sources))
        if has_room.any():
            return int(has_room.argmax())
        self.grow_to(2 * len(self))
        return len(has_room)

    def _axon(self, source: int, tile: int) -> int:
        axons = self._axons_of[source]
        if tile not in axons:
            axons[tile] = int(self.sources[tile].argmin())
            self.sources[tile, axons[tile]] = source
            self._free_axons[tile] -= 1
        return axons[tile]

    def _free_idle_axons(self, tile: int) -> None:
        idle = (self.sources[tile] != FREE) & ~self.connected[_seats_of(tile)].any(axis=0)
        for source in self.sources[tile, idle].tolist():
            del self._axons_of[source][tile]
        self.sources[tile, idle] = FREE
        self._free_axons[tile] += idle.sum()


def _seats_of(tile: int) -> slice:
    return slice(tile * SEATS, (tile + 1) * SEATS)
