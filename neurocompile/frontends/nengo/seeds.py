"""Random streams that equal Nengo's, and seeds for the processes that have none of their own."""

from collections.abc import Mapping
from typing import Any

import nengo
import numpy as np

from neurocompile.ir.values import Origin


class Draws(np.random.RandomState):
    def starting_at(self, seed: int) -> "Draws":
        """To make a new one for each seed would take longer than most of the draws do."""
        self.seed(seed)
        return self

    def shuffle(self, rows: Any) -> None:
        """The same order as from NumPy, which takes ten times as long to swap whole rows."""
        if isinstance(rows, np.ndarray) and rows.ndim > 1:
            super().shuffle(order := np.arange(len(rows)))
            rows[...] = rows[order]
        else:
            super().shuffle(rows)


class ProcessSeeds:
    """Nengo draws them as it first steps them: nodes with no input, then noise, then the rest.

    The order of the rest follows from its operators, so those get other seeds than in Nengo.
    """

    def __init__(
        self, network: nengo.Network, origins: Mapping[Any, Origin], run_seed: int
    ) -> None:
        self._rng = np.random.RandomState(run_seed)
        self.were_drawn = False
        sources = [(node, node.output) for node in network.all_nodes if not node.size_in]
        sources += [(ensemble, ensemble.noise) for ensemble in network.all_ensembles]
        self._first: dict[Origin, int] = {}
        for member, process in sources:
            if isinstance(process, nengo.Process):
                self._first[origins[member]] = self.seed_of(process, origins[member])

    def seed_of(self, process: nengo.Process, origin: Origin) -> int:
        if origin in self._first:
            return self._first[origin]
        if process.seed is not None:
            return int(process.seed)
        self.were_drawn = True
        return int(self._rng.randint(nengo.utils.numpy.maxint))
