"""A core image that is running: coding on the way in, an engine, decoding on the way out."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurocompile.maths.arrays import consecutive
from neurocompile.target import Signals, State

from .coding import Coder
from .cost import meter_of
from .engine import Engine
from .gauges import GaugedEngine
from .image import Image
from .rounding import as_bias

# Input spikes are coded for this many bytes at a time, so that memory does not grow with the run.
MOST_SPIKE_BYTES = 2**22


class LoihiDevice:
    """Biases and voltages are read and written in the model's units, and weights as integers."""

    def __init__(self, image: Image, engine: Engine) -> None:
        self.image, self.engine = image, engine
        self._coder = Coder(image.codes, image.board)
        places = consecutive(image.decoding.sizes)
        self._columns = {name: slice(c[0], c[-1] + 1) for name, c in places.items()}
        self._links = {
            f"{source} -> {target}.weights": (source, target) for source, target in image.links
        }
        self._stride = max(1, MOST_SPIKE_BYTES // (image.board.n_sources + 1))

    def advance(self, steps: int, inputs: Signals) -> Signals:
        decoding = self.image.decoding
        outputs = np.empty((steps, len(decoding.offset)))
        for first in range(0, steps, self._stride):
            piece = slice(first, min(first + self._stride, steps))
            rows = {code.input: inputs[code.input][piece] for code in self.image.codes}
            sums, voltages = self.engine.advance(self._coder.spikes(piece.stop - first, rows))
            outputs[piece] = sums + decoding.offset
            if voltages.size:
                outputs[piece] += voltages @ decoding.from_voltages
        return {name: outputs[:, columns] for name, columns in self._columns.items()}

    def names(self) -> list[str]:
        fields = [
            f"{group}.{field}" for group in self.image.scales for field in ("bias", "voltage")
        ]
        return [*fields, *self._links]

    def read(self, name: str) -> NDArray[Any]:
        if name in self._links:
            return self.engine.read_weights(*self._links[name])
        field, compartments, unit = self._locate(name)
        return self.engine.read(field, compartments) / unit

    def write(self, name: str, values: NDArray[Any]) -> None:
        if name in self._links:
            self.engine.write_weights(*self._links[name], values)
            return
        field, compartments, unit = self._locate(name)
        self.engine.write(
            field, compartments, (as_bias if field == "bias" else np.round)(values * unit)
        )

    def _locate(self, name: str) -> tuple[str, NDArray[Any], float]:
        group, _, field = name.rpartition(".")
        scale, compartments = self.image.scales[group], self.image.board.compartments(group)
        return (
            ("bias", compartments, scale.in_u)
            if field == "bias"
            else ("v", compartments, scale.vth)
        )

    def state(self) -> State:
        return self.engine.state() | {key: live.copy() for key, live in self._coder.state.items()}

    def restore(self, state: State) -> None:
        coding = self._coder.state
        self.engine.restore({key: value for key, value in state.items() if key not in coding})
        for key, live in coding.items():
            live[:] = state[key]

    def meter(self) -> Callable[[], Mapping[str, Any]]:
        return meter_of(self.engine)

    def gauge(self) -> Callable[[], Mapping[str, Any]]:
        """Start afresh on an engine that keeps readings. The result gives those so far."""
        self.engine = engine = GaugedEngine(self.image.board, self.image.decoding.readout)
        return engine.readings

    def close(self) -> None:
        """It holds nothing but memory."""
