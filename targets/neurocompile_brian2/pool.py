"""Seats the segments of a zone in the spiking units of a Brian2 group."""

from typing import NamedTuple

import numpy as np

from neurocompile.maths.arrays import Indices
from neurocompile.maths.htm import ChangeLog, Segments, TemporalMemory
from neurocompile.maths.htm.bits import NO_BITS


class Rewiring(NamedTuple):
    """What `Rewire` in generator/layer.h reads."""

    cleared: Indices = NO_BITS  # units that lose all their synapses
    seated: Indices = NO_BITS  # units that then take a segment
    owners: Indices = NO_BITS  # the cell of each of those
    units: Indices = NO_BITS  # for each synapse of those segments
    sources: Indices = NO_BITS


class Pool:
    """A segment has a unit only while it has `least` connected synapses, and so could fire.

    Most segments never get that far: noise made them.
    """

    def __init__(self, memory: TemporalMemory, apical: bool, least: int) -> None:
        self._memory, self._apical, self._least = memory, apical, least
        self._log = ChangeLog(memory, apical)
        self._unit_of: dict[int, int] = {}  # by slot
        self._slot_of: dict[int, int] = {}  # by unit
        self._free: list[int] = []
        self._seat(np.arange(self.segments.slot_count))

    def __len__(self) -> int:
        return len(self._unit_of)

    @property
    def segments(self) -> Segments:
        # A kill or a restore gives the memory new ones.
        return self._memory.apical if self._apical else self._memory.basal

    @property
    def extent(self) -> int:
        """The size of group that it needs."""
        return len(self._unit_of) + len(self._free)

    def slots(self, units: Indices) -> Indices:
        return np.array(sorted(self._slot_of[unit] for unit in units.tolist()), np.int64)

    def whole(self) -> Rewiring:
        """For a group that has no synapses yet."""
        return self._rewiring([], list(self._unit_of))

    def changes(self) -> Rewiring:
        """Follow the memory. A segment that gained or lost a connection is seated afresh."""
        changes = self._log.take()
        slots = np.union1d(changes.disconnected[:, 0], changes.connected[:, 0])
        if not len(slots):
            return Rewiring()
        cleared = [self._unit_of.pop(slot) for slot in slots.tolist() if slot in self._unit_of]
        self._free += cleared
        return self._rewiring(cleared, self._seat(slots[slots < self.segments.slot_count]))

    def _seat(self, slots: Indices) -> list[int]:
        """Give a unit to each of these that could fire, and say which they are."""
        connected = self.segments.synapses(slots, connected=True)
        found, counts = np.unique(connected.slots, return_counts=True)
        able: list[int] = found[counts >= self._least].tolist()
        for slot in able:
            unit = self._free.pop() if self._free else self.extent
            self._unit_of[slot], self._slot_of[unit] = unit, slot
        return able

    def _rewiring(self, cleared: list[int], seated: list[int]) -> Rewiring:
        slots = np.array(sorted(seated), np.int64)
        units = np.array([self._unit_of[slot] for slot in slots.tolist()], np.int64)
        synapses = self.segments.synapses(slots, connected=True)
        return Rewiring(
            cleared=np.array(cleared, np.int64),
            seated=units,
            owners=self.segments.zone.owner[slots].astype(np.int64),
            units=units[np.searchsorted(slots, synapses.slots)],
            sources=synapses.sources.astype(np.int64),
        )
