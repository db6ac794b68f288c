"""A sequence memory that is running as a Brian2 model. generator/layer.py is that model."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from neurocompile.maths.arrays import Indices
from neurocompile.maths.htm import TemporalMemory
from neurocompile.maths.htm.bits import as_bits, copied
from neurocompile.maths.htm.layer import APICAL, BASAL
from neurocompile_brian2.build import Toolchain
from neurocompile_brian2.pool import Pool, Rewiring
from neurocompile_brian2.process import Process

FIRE, PREDICT = range(2)
# A group's size is compiled in. With few sizes, builds are rare and layers share them.
FEWEST_UNITS, GROWTH = 4096, 4


class Brian2Layer:
    def __init__(self, memory: TemporalMemory, learns: bool, toolchain: Toolchain) -> None:
        self._memory, self._learns, self._toolchain = memory, learns, toolchain
        self._parameters = parameters = memory.parameters
        threshold = parameters.activation_threshold
        # The lowered threshold applies only with learning off.
        self._lowered = threshold if learns else parameters.lowered_threshold or threshold
        self._pools = {
            "basal": Pool(memory, apical=False, least=self._lowered),
            "apical": Pool(memory, apical=True, least=threshold),
        }
        self._capacity = self._room()

    @cached_property
    def process(self) -> Process:
        """It starts on first use: a report or an export needs neither a compiler nor a GPU."""
        self._resume(self._lower())
        return self.process

    @property
    def facts(self) -> Mapping[str, Any]:
        facts = {}
        for zone, pool in self._pools.items():
            if pool.segments.source_count:
                facts[f"{zone} segments"] = len(pool)
                facts[f"spare {zone} segments"] = self._capacity[zone] - len(pool)
        return facts

    def fire(self, columns: Indices, feedback: Indices) -> tuple[Indices, Indices]:
        columns = as_bits(columns, self._parameters.columns, "the active columns")
        feedback = as_bits(feedback, self._parameters.feedback_size, "the feedback bits")
        cells, units = self._tick(FIRE, columns, feedback)
        return cells, self._pools["apical"].slots(units)

    def predict(self, context: Indices) -> Indices:
        context = as_bits(context, self._parameters.context_size, "the context bits")
        rewirings = self._changes() if self._learns else [Rewiring() for _ in self._pools]
        return self._listen(rewirings, self._parameters.total_cells + context)

    def reload(self) -> None:
        rewirings = self._changes()
        if self._has_started:
            self._resume(rewirings)

    def close(self) -> None:
        if self._has_started:
            self.process.close()

    @property
    def _has_started(self) -> bool:
        return "process" in vars(self)

    def _changes(self) -> list[Rewiring]:
        rewirings = [pool.changes() for pool in self._pools.values()]
        if all(pool.extent <= self._capacity[zone] for zone, pool in self._pools.items()):
            return rewirings
        self.close()
        return self._lower()

    def _room(self) -> dict[str, int]:
        spare = 2 if self._learns else 1
        return {zone: capacity(spare * pool.extent) for zone, pool in self._pools.items()}

    def _lower(self) -> list[Rewiring]:
        """Start a model that has room for all segments. Gives the synapses that it still lacks."""
        parameters, self._capacity = self._parameters, self._room()
        sizes = {"columns": parameters.columns, "cells": parameters.total_cells, **self._capacity}
        self.process = Process(self._toolchain.runnable(structure_of(**sizes)))
        numbers: dict[str, Any] = {
            "cells.column": np.arange(parameters.total_cells) // parameters.cells,
            "cells.lowest_rank": APICAL if parameters.apical_mode == "depolarise" else BASAL,
            "basal.lowered_threshold": self._lowered,
        }
        for zone, pool in self._pools.items():
            numbers[f"{zone}.threshold"] = parameters.activation_threshold
            numbers[f"{zone}.width"] = parameters.max_synapses
            numbers[f"{zone}.sources"] = pool.segments.source_count
        for name, values in numbers.items():
            self.process.write(name, np.array(values, np.int32))
        self._write_cells()
        return [pool.whole() for pool in self._pools.values()]

    def _write_cells(self) -> None:
        """Which cells live, and which have just fired."""
        cells, active = self._parameters.total_cells, self._memory.active_cells
        alive, spikes = np.ones(cells, np.bool_), np.zeros(cells + 1, np.int32)
        alive[self._memory.dead_cells] = False
        spikes[: len(active)], spikes[-1] = active, len(active)
        self.process.write("cells.alive", alive)
        self.process.write("cells._spikespace", spikes)

    def _resume(self, rewirings: list[Rewiring]) -> None:
        """Repeat the memory's last prediction, since it may stand in mid-sequence."""
        self._write_cells()
        heard = copied(self._memory.basal.zone.heard)
        self._listen(rewirings, heard[heard >= self._parameters.total_cells])

    def _listen(self, rewirings: list[Rewiring], outside: Indices) -> Indices:
        (units,) = self._tick(PREDICT, *(part for each in rewirings for part in each), outside)
        return self._pools["basal"].slots(units)

    def _tick(self, half: int, *lists: Indices) -> list[Indices]:
        """Run half a symbol. Both ways, each list comes after its length."""
        parts: list[Any] = [[half], *(part for each in lists for part in ([len(each)], each))]
        reply = self.process.ask(np.concatenate(parts, dtype=np.int32)).astype(np.int64)
        spikes: list[Indices] = []
        while len(reply):
            end = 1 + reply[0]
            spikes.append(reply[1:end])
            reply = reply[end:]
        return spikes


def structure_of(**sizes: int) -> dict[str, Any]:
    return {"kind": "layer", "float_type": "float64", **sizes}


def capacity(needed: int) -> int:
    units = FEWEST_UNITS
    while units < needed:
        units *= GROWTH
    return units
