"""What learning changed that a target must hear of."""

from typing import NamedTuple

import numpy as np

from neurocompile.maths.arrays import Indices
from neurocompile.maths.htm.memory import TemporalMemory
from neurocompile.maths.htm.segments import Segments
from neurocompile.maths.htm.zone import NONE


class Changes(NamedTuple):
    """Net changes, to be applied in this order. A slot can be both removed and created."""

    disconnected: Indices  # rows of (slot, source), those of removed segments included
    removed: Indices  # rows of (slot, owner)
    created: Indices  # rows of (slot, owner)
    connected: Indices  # rows of (slot, source)


class _Known(NamedTuple):
    birth: int
    owner: int
    sources: frozenset[int]


_FREE = _Known(NONE, NONE, frozenset())


class ChangeLog:
    """Follows one zone from now on, through kills and restores too. Keep one log per zone."""

    def __init__(self, memory: TemporalMemory, apical: bool = False) -> None:
        self._memory, self._apical = memory, apical
        self._known: dict[int, _Known] = {}
        self._followed: Segments | None = None
        self.take()

    def take(self) -> Changes:
        """The changes since the log was made or last taken."""
        segments = self._memory.apical if self._apical else self._memory.basal
        zone = segments.zone
        slots = np.flatnonzero(zone.changed)
        zone.changed[slots] = False
        vanished: list[int] = []
        if segments is not self._followed:
            self._followed, slots = segments, np.arange(segments.slot_count)
            vanished = sorted(slot for slot in self._known if slot >= segments.slot_count)
        synapses = segments.synapses(slots, connected=True)
        rows = np.split(synapses.sources, np.searchsorted(synapses.slots, slots))[1:]
        current = dict.fromkeys(vanished, _FREE)
        for slot, row in zip(slots.tolist(), rows, strict=True):
            now = _Known(zone.birth.item(slot), zone.owner.item(slot), frozenset(row.tolist()))
            current[slot] = _FREE if now.owner == NONE else now

        disconnected, removed, created, connected = [], [], [], []
        for slot, now in current.items():
            before = self._known.get(slot, _FREE)
            kept = before.sources & now.sources
            if (before.birth, before.owner) != (now.birth, now.owner):
                kept = frozenset()
                removed += [(slot, before.owner)] if before is not _FREE else []
                created += [(slot, now.owner)] if now is not _FREE else []
            disconnected += [(slot, source) for source in sorted(before.sources - kept)]
            connected += [(slot, source) for source in sorted(now.sources - kept)]
        self._known |= current
        pairs = disconnected, removed, created, connected
        return Changes(*(np.array(rows, np.int64).reshape(-1, 2) for rows in pairs))
