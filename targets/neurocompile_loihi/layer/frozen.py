"""A layer that has finished learning, on as few cores as it will fit."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from neurocompile.maths.htm import Segments, TemporalMemory

from ..engine import Engine
from ..ragged import Ints, starts_of
from .circuit import LayerCores
from .detectors import Detectors
from .hypergraph import by_shared_sources
from .units import connect, units


class FrozenLayer(LayerCores):
    learns = False

    def __init__(self, memory: TemporalMemory, emulator: type[Engine], chips: int | None) -> None:
        super().__init__(memory, emulator, chips)
        self._followed: Segments | None = None
        self._held: list[Detectors] = []
        self.reload()

    @property
    def facts(self) -> Mapping[str, Any]:
        return {**super().facts, "spare_segments": 0, "spare_synapses": 0, "spare_axons": 0}

    def divide(self, detectors: Detectors) -> list[Ints]:
        """Which detectors are to share a core."""
        return by_shared_sources(detectors.synapses)

    def _slots(self, kind: str) -> Ints:
        return self._placed_slots[kind]

    def _take_synapses(self) -> None:
        # Without learning, synapses change only by a restore or a death, which make new Segments.
        if self._memory.basal is self._followed:
            return
        wanted = [Detectors.of(self._memory, kind) for kind in self._kinds]
        if not self._held or not all(map(Detectors.equals, wanted, self._held)):
            self._lower(wanted)
        self._followed, self._held = self._memory.basal, wanted

    def _lower(self, each_kind: list[Detectors]) -> None:
        groups, projections, owners, slots = [], [], {}, {}
        for kind, detectors in zip(self._kinds, each_kind, strict=True):
            parts = self.divide(detectors)
            placed = detectors[np.concatenate(parts)]
            owners[kind.name], slots[kind.name] = placed.owners, placed.slots
            breaks = starts_of([len(part) for part in parts])
            groups.append(units(kind.name, len(placed), kind.threshold, breaks))
            weights = placed.synapses.T.tocsr()
            projections += [
                connect(source, kind.name, weights[rows]) for source, rows in kind.sources.items()
            ]
        gates, into_gates = self._logic.build(owners)
        self._start(groups + gates, projections + into_gates)
        self._placed_slots = slots
