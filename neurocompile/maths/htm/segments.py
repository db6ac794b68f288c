"""One dendritic zone from Python: its storage, its synapses as arrays, and its saved form."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neurocompile.errors import InputError
from neurocompile.maths.arrays import Indices
from neurocompile.maths.htm import zone as kernels
from neurocompile.maths.htm.bits import NO_BITS, as_bits, copied, new_stack, refill
from neurocompile.maths.htm.checks import FULL, MOST_STEPS, Saved, State
from neurocompile.maths.htm.zone import LENGTH, MADE, NONE, USED, Rule, Zone


class Synapses(NamedTuple):
    """One entry per synapse, by ascending slot and then by age."""

    slots: Indices
    sources: NDArray[np.int32]
    permanences: NDArray[np.int16]  # in units of 0.0001


class Segments:
    """A segment keeps its slot for life. A new segment takes the lowest free slot."""

    def __init__(self, rule: Rule, cells: int, sources: int) -> None:
        self.rule, self.cell_count, self.source_count = rule, cells, sources
        # Room for a first run from every source. Pages that are never used cost nothing.
        self._least_entries = sources * 2 * rule.sample
        self.zone = self._empty()

    def __len__(self) -> int:
        return self.slot_count - int(self.zone.free[0])

    @property
    def slot_count(self) -> int:
        return int(self.zone.totals[USED])

    @property
    def owners(self) -> Indices:
        """The cell that owns each slot; -1 for a free one."""
        return self.zone.owner[: self.slot_count].astype(np.int64)

    @property
    def active(self) -> Indices:
        return np.sort(copied(self.zone.active))

    def synapses(self, slots: Indices | None = None, connected: bool = False) -> Synapses:
        """The synapses of the given slots, or of all; with `connected`, only those that are."""
        zone, rows = self.zone, slice(self.slot_count) if slots is None else slots
        present = self._present(zone.length[rows])
        if connected:
            present &= zone.permanences[rows] >= self.rule.connected
        each_slot = np.arange(self.slot_count) if slots is None else slots
        return Synapses(
            np.repeat(each_slot, present.sum(axis=1)),
            zone.sources[rows][present],
            zone.permanences[rows][present],
        )

    def checked_slots(self, slots: ArrayLike) -> Indices:
        checked = as_bits(slots, self.slot_count, "the active segments")
        if (self.zone.owner[checked] == NONE).any():
            raise InputError("a free slot is among the active segments. Silence removed segments.")
        return checked

    def set_active(self, slots: Indices, learning: bool, step: int) -> None:
        refill(self.zone.active, slots)
        kernels.depolarise(self.zone, learning, step)

    def enlarge(self) -> None:
        """Provide what the last attempt to learn asked for."""
        totals = self.zone.totals
        slots, width = self.zone.sources.shape
        if totals[kernels.WANTED_SLOTS] > slots:
            slots = 2 * int(totals[kernels.WANTED_SLOTS])
            slots = min(slots, self.rule.budget or slots)
        if totals[kernels.WANTED_WIDTH] > width:
            width = min(int(totals[kernels.WANTED_WIDTH]) * 5 // 4, self.rule.max_synapses)
        self._resize(slots, width)
        if totals[kernels.WANTED_ENTRIES]:
            self._reindex(spare=int(totals[kernels.WANTED_ENTRIES]))

    def state(self) -> State:
        zone, used = self.zone, self.slot_count
        present = self._present(zone.length[:used])
        occupied = zone.owner[:used] != NONE
        return {
            "made": np.array(zone.totals[MADE]),
            "owner": zone.owner[:used].copy(),
            "birth": zone.birth[:used] * occupied,
            "stamp": zone.stamp[:used] * occupied,
            "length": zone.length[:used].copy(),
            "sources": zone.sources[:used][present],
            "permanences": zone.permanences[:used][present],
        }

    def restored(self, saved: Saved) -> "Segments":
        """New segments with the saved synapses, hearing nothing."""
        rule = self.rule
        owner = saved.whole("owner", (None,), NONE, self.cell_count - 1).astype(np.int32)
        used, occupied = len(owner), owner != NONE
        saved.require(used <= (rule.budget or used), "owner")
        saved.require(np.bincount(owner[occupied]).max(initial=0) <= rule.max_segments, "owner")
        length = saved.whole("length", (used,), 0, rule.max_synapses).astype(np.int16)
        saved.require(not length[~occupied].any(), "length")
        total = (int(length.sum()),)
        sources = saved.whole("sources", total, 0, self.source_count - 1).astype(np.int32)

        new = Segments(rule, self.cell_count, self.source_count)
        new._resize(used, max(rule.sample, int(length.max(initial=0))))
        zone, present = new.zone, new._present(length)
        zone.totals[USED], zone.totals[MADE] = used, saved.count("made")
        zone.owner[:], zone.length[:], zone.changed[:] = owner, length, True
        zone.birth[:] = saved.whole("birth", (used,), 0, MOST_STEPS)
        zone.stamp[:] = saved.whole("stamp", (used,), 0, MOST_STEPS)
        zone.sources[present] = sources
        zone.permanences[present] = saved.whole("permanences", total, 1, FULL)
        ordered = np.where(present, zone.sources, NONE)
        ordered.sort(axis=1)
        repeated = (ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] != NONE)
        saved.require(not repeated.any(), "sources")
        np.add.at(zone.runs[:, LENGTH], sources, 1)
        kernels.attach_all(zone)
        new._reindex(spare=0)
        return new

    def without(self, dead: NDArray[np.bool_]) -> "Segments":
        """New segments, less those of the flagged cells, hearing nothing."""
        state = self.state()
        lost = dead[state["owner"]]
        kept = np.repeat(~lost, state["length"])
        state["owner"][lost], state["length"][lost] = NONE, 0
        state["sources"], state["permanences"] = state["sources"][kept], state["permanences"][kept]
        return self.restored(Saved(state))

    def hear(self, heard: Indices, growable: Indices) -> None:
        kernels.listen(self.zone, heard, growable, NO_BITS, 0)

    def _present(self, lengths: NDArray[np.int16]) -> NDArray[np.bool_]:
        return np.arange(self.zone.sources.shape[1]) < lengths[:, None]

    def _resize(self, slots: int, width: int) -> None:
        by_slot = "owner", "sibling", "birth", "stamp", "length", "counts", "changed"
        shapes: dict[str, tuple[int, ...]] = dict.fromkeys(by_slot, (slots,))
        shapes |= dict.fromkeys(("free", "stirred", "active"), (slots + 1,))
        shapes |= dict.fromkeys(("sources", "permanences"), (slots, width))
        # One array at a time, so that only one is ever held twice.
        for name, shape in shapes.items():
            old = getattr(self.zone, name)
            if old.shape != shape:
                new: Any = np.zeros(shape, old.dtype)
                new[tuple(map(slice, old.shape))] = old
                self.zone = self.zone._replace(**{name: new})

    def _reindex(self, spare: int) -> None:
        """Build the index anew from the rows, which reclaims the runs that were moved from."""
        size = kernels.measure_runs(self.zone)
        self.zone = self.zone._replace(
            reverse=np.empty(2 * size + spare + self._least_entries, np.uint32)
        )
        kernels.fill_index(self.zone)

    def _empty(self) -> Zone:
        cells, sources = self.cell_count, self.source_count
        return Zone(
            rule=self.rule,
            totals=np.zeros(6, np.int64),
            owner=np.zeros(0, np.int32),
            sibling=np.zeros(0, np.int64),
            birth=np.zeros(0, np.int64),
            stamp=np.zeros(0, np.int64),
            length=np.zeros(0, np.int16),
            sources=np.zeros((0, self.rule.sample), np.int32),
            permanences=np.zeros((0, self.rule.sample), np.int16),
            counts=np.zeros(0, np.uint16),
            changed=np.zeros(0, np.bool_),
            free=new_stack(0),
            stirred=new_stack(0),
            active=new_stack(0),
            first=np.full(cells, NONE, np.int64),
            segment_count=np.zeros(cells, np.int32),
            depolarised=np.zeros(cells, np.uint8),
            best=np.full(cells, NONE, np.int64),
            runs=np.zeros((sources, 3), np.int64),
            roles=np.zeros(sources, np.uint8),
            reverse=np.empty(self._least_entries, np.uint32),
            heard=new_stack(sources),
            growable=new_stack(sources),
            candidates=np.zeros(sources, np.int64),
            remoteness=np.zeros(sources),
            scratch=np.zeros(self.rule.max_synapses, np.int32),
        )
