"""`sim.data`: what probes have recorded, and the parameters that were built."""

from collections.abc import Iterator, Mapping
from typing import Any

import nengo
import numpy as np
from numpy.typing import NDArray

from neurocompile.maths.arrays import Array, Indices


def is_sampled(steps: Indices, sample_every: float, dt: float) -> NDArray[np.bool_]:
    """Steps count from 1."""
    return steps % (sample_every / dt) < 1


class SimulationData(Mapping[Any, Any]):
    def __init__(self, shapes: Mapping[nengo.Probe, tuple[int, ...]]) -> None:
        self.built: Mapping[Any, Any] = {}
        self._shapes = shapes
        self.clear_probes()

    def clear_probes(self) -> None:
        self._rows = {probe: np.empty((0, *shape)) for probe, shape in self._shapes.items()}
        self._counts = dict.fromkeys(self._shapes, 0)

    def record(self, probe: nengo.Probe, rows: Array) -> None:
        """The room for rows doubles, so that reading after every step stays cheap."""
        first, shape = self._counts[probe], self._shapes[probe]
        self._counts[probe] = count = first + len(rows)
        if count > len(self._rows[probe]):
            before, self._rows[probe] = self._rows[probe], np.empty((2 * count, *shape))
            self._rows[probe][:first] = before[:first]
        self._rows[probe][first:count] = rows.reshape(len(rows), *shape)

    def __getitem__(self, member: Any) -> Any:
        if member not in self._rows:
            return self.built[member]
        rows = self._rows[member][: self._counts[member]]
        rows.flags.writeable = False
        return rows

    def __iter__(self) -> Iterator[Any]:
        return iter([*self.built, *self._rows])

    def __len__(self) -> int:
        return len(self.built) + len(self._rows)
