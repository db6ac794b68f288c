"""Steps a sequence memory. A target may compute its activity, while it learns on the host."""

from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import Any, Protocol, runtime_checkable

import numpy as np

from neurocompile.engine.pieces import BitRows, Piece
from neurocompile.engine.process import Arrivals, Process, Setting
from neurocompile.errors import InputError
from neurocompile.ir.htm import (
    ANOMALY,
    COLUMNS,
    CONTEXT,
    FEEDBACK,
    KILL_CELLS,
    KILL_SHARE,
    SequenceMemory,
)
from neurocompile.ir.stateful import RESET
from neurocompile.maths.arrays import Indices
from neurocompile.maths.htm import TemporalMemory
from neurocompile.maths.htm.checks import Saved
from neurocompile.target import State

CoresByPart = Callable[[], Mapping[str, int]]


@runtime_checkable
class OnChips(Protocol):
    """A layer's circuit that takes cores, out of a budget for the whole model."""

    @property
    def cores(self) -> int: ...

    def chips_for(self, cores: Mapping[str, int]) -> int:
        """The chips that hold the cores of these parts. More than the budget is refused."""


class LayerProcess(Process[SequenceMemory]):
    def __init__(self, node: SequenceMemory, setting: Setting) -> None:
        super().__init__(node, setting)
        self.memory = TemporalMemory(node.parameters, setting.seed)
        self._killed_share = 0.0
        if node.learned is not None:
            self.memory.restore(node.learned)
            self.memory.reset()
        self.circuit = setting.lower_layer(self.memory, node.learn)
        self._circuit_learns = node.learn
        self._all_cores: CoresByPart | None = None

    @property
    def cores(self) -> int:
        return self.circuit.cores if isinstance(self.circuit, OnChips) else 0

    def share_chips(self, all_cores: CoresByPart) -> int:
        """Hold the whole model to the budget, now and as this layer grows. Gives its chips."""
        if not isinstance(self.circuit, OnChips):
            return 0
        self._all_cores = all_cores
        return self.circuit.chips_for(all_cores())

    @property
    def facts(self) -> Mapping[str, Any] | None:
        return None if self.circuit is None else self.circuit.facts

    def work(self, arrivals: Arrivals) -> Mapping[str, Piece]:
        memory, anomalies = self.memory, []
        step = memory.step if self.circuit is None else self._step_on_target
        cells: dict[str, BitRows] = {port: [] for port in self.setting.wanted if port != ANOMALY}
        recorders = [(rows.append, attrgetter(port)) for port, rows in cells.items()]
        for columns, learn, feedback, context, reset, share, doomed in zip(
            arrivals.bits(COLUMNS),
            self.learning(arrivals),
            arrivals.bits(FEEDBACK),
            arrivals.bits(CONTEXT),
            arrivals.switches(RESET),
            arrivals.numbers(KILL_SHARE, 0.0),
            arrivals.bits(KILL_CELLS),
            strict=True,
        ):
            if reset or share or len(doomed):
                self._interrupt(reset, share, doomed)
            anomalies.append(step(columns, learn, feedback=feedback, context=context))
            for record, read in recorders:
                record(read(memory))
        if self._all_cores:
            self.share_chips(self._all_cores)
        return {**cells, ANOMALY: np.array(anomalies)[:, None]}

    def _step_on_target(
        self, columns: Indices, learn: bool, *, feedback: Indices, context: Indices
    ) -> float:
        if self.node.parameters.lowered_threshold and learn != self._circuit_learns:
            # That threshold holds only with learning off, and is wired into the circuit.
            self.close()
            self.circuit = self.setting.lower_layer(self.memory, learn)
            self._circuit_learns = learn
        assert self.circuit is not None
        cells, apical = self.circuit.fire(columns, feedback)
        anomaly = self.memory.fire(
            columns, learn, feedback=feedback, active_cells=cells, apical_segments=apical
        )
        self.memory.predict(context=context, basal_segments=self.circuit.predict(context))
        return anomaly

    def _interrupt(self, reset: bool, share: float, doomed: Indices) -> None:
        """Cells die only once, so an input that goes on asking for it changes nothing."""
        if not 0 <= share <= 1:
            raise InputError(f"its {KILL_SHARE} is {share:g}.\nUse a share from 0 to 1.")
        if share_grew := share > self._killed_share:
            self.memory.kill_share(share)
            self._killed_share = share
        if any_alive := len(doomed) and not np.isin(doomed, self.memory.dead_cells).all():
            self.memory.kill(doomed)
        if reset:
            self.memory.reset()
        if reset or share_grew or any_alive:
            self._reload()

    def _reload(self) -> None:
        if self.circuit is not None:
            self.circuit.reload()

    def state(self) -> State:
        return self.memory.state() | {"killed_share": np.array(self._killed_share)}

    def restore(self, state: State) -> None:
        share = float(Saved(state).real("killed_share", (), 0, 1))
        self.memory.restore(state)
        self._killed_share = share
        self._reload()

    def learned(self) -> State:
        return self.memory.state()

    def close(self) -> None:
        if self.circuit is not None:
            self.circuit.close()
