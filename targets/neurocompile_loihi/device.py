"""A core image that is running: coding on the way in, an engine, decoding on the way out."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurocompile.maths.arrays import Array, consecutive
from neurocompile.target import Signals, State

from .coding import Coder
from .cost import meter_of
from .engine import Engine
from .floors import FloorWatch
from .gauges import GaugedEngine
from .image import Image
from .rounding import as_bias
from .teacher import Teacher

# Input spikes and voltages take this many bytes at a time, so memory does not grow with the run.
MOST_BYTES = 2**22


class LoihiDevice:
    """Biases, voltages and learned weights are in the model's units, other weights as integers."""

    def __init__(self, image: Image, engine: Engine) -> None:
        self.image, self.engine = image, engine
        self._coder = Coder(image.codes, image.board)
        places = consecutive(image.decoding.sizes)
        self._columns = {name: slice(c[0], c[-1] + 1) for name, c in places.items()}
        self._links = {
            f"{source} -> {target}.weights": (source, target) for source, target in image.links
        }
        bytes_a_step = image.board.n_sources + 4 * len(image.decoding.readout.voltages)
        self._stride = max(1, MOST_BYTES // (bytes_a_step + 1))
        self._floors = FloorWatch(image.decoding.floors)
        self._teacher = Teacher(image.lessons, image.board)
        self._learned = {f"{lesson.group}.weights": lesson.group for lesson in image.lessons}
        self._inputs = {code.input for code in image.codes}
        self._inputs |= {name for each in image.lessons for name in (each.error, each.gate) if name}
        self._last_start = max((start.ticks for start in image.starts), default=0)
        self._begin()

    def _begin(self) -> None:
        """Undo what the engine's idle tick did to the neurons."""
        engine, places = self.engine, self.image.board.compartments
        neurons = [places(start.group) for start in self.image.starts]
        if neurons:
            counts = np.repeat(
                [start.ticks for start in self.image.starts], list(map(len, neurons))
            )
            engine.write("refractory", np.concatenate(neurons), counts)
            engine.set_spiking(np.setdiff1d(engine.spiking(), np.concatenate(neurons)))
            self._wake()

    def _wake(self) -> None:
        """Give their first state to the groups whose rest ends now."""
        if due := [start for start in self.image.starts if start.ticks == self.engine.ticks]:
            places = np.concatenate([self.image.board.compartments(start.group) for start in due])
            self.engine.write("u", places, np.concatenate([start.u for start in due]))
            self.engine.write("v", places, np.concatenate([start.v for start in due]))

    def advance(self, steps: int, inputs: Signals) -> Signals:
        decoding = self.image.decoding
        outputs = np.empty((steps, len(decoding.offset)))
        first = 0
        while first < steps:
            is_waking = self.engine.ticks < self._last_start
            stride = 1 if is_waking or decoding.from_weights else self._stride
            piece = slice(first, first := min(first + stride, steps))
            self._run({name: inputs[name][piece] for name in self._inputs}, outputs[piece])
            if is_waking:
                self._wake()
        return {name: outputs[:, columns] for name, columns in self._columns.items()}

    def _run(self, inputs: Signals, outputs: Array) -> None:
        decoding, engine, steps = self.image.decoding, self.engine, len(outputs)
        outputs[:] = decoding.offset
        for group, matrix in decoding.from_weights.items():
            outputs += self._teacher.read(engine, group).ravel() @ matrix
        errors = self._teacher.errors(steps, inputs, engine.phase) if self._learned else None
        sums, voltages = engine.advance(self._coder.spikes(steps, inputs), errors)
        outputs += sums
        self._floors.check(voltages)
        if probed := decoding.from_voltages.shape[0]:
            outputs += voltages[:, :probed] @ decoding.from_voltages

    def names(self) -> list[str]:
        fields = [
            f"{group}.{field}" for group in self.image.scales for field in ("bias", "voltage")
        ]
        return [*fields, *self._learned, *self._links]

    def read(self, name: str) -> NDArray[Any]:
        if name in self._learned:
            return self._teacher.read(self.engine, self._learned[name])
        if name in self._links:
            return self.engine.read_weights(*self._links[name])
        field, compartments, unit = self._locate(name)
        return self.engine.read(field, compartments) / unit

    def write(self, name: str, values: NDArray[Any]) -> None:
        if name in self._learned:
            self._teacher.write(self.engine, self._learned[name], values)
            return
        if name in self._links:
            self.engine.write_weights(*self._links[name], values)
            return
        field, compartments, unit = self._locate(name)
        rounded = as_bias if field == "bias" else np.round
        self.engine.write(field, compartments, rounded(values * unit))

    def _locate(self, name: str) -> tuple[str, NDArray[Any], Array | float]:
        group, _, field = name.rpartition(".")
        scale, compartments = self.image.scales[group], self.image.board.compartments(group)
        if field == "bias":
            return "bias", compartments, scale.in_bias
        return "v", compartments, scale.vth

    @property
    def _host_state(self) -> State:
        """The host's live arrays."""
        owed = {"owed": self._teacher.owed} if self._learned else {}
        return self._coder.state | self._floors.state | owed

    def state(self) -> State:
        return self.engine.state() | {key: live.copy() for key, live in self._host_state.items()}

    def restore(self, state: State) -> None:
        own = self._host_state
        self.engine.restore({key: value for key, value in state.items() if key not in own})
        for key, live in own.items():
            live[:] = state[key]

    def meter(self) -> Callable[[], Mapping[str, Any]]:
        return meter_of(self.engine)

    def gauge(self) -> Callable[[], Mapping[str, Any]]:
        """Start afresh on an engine that keeps readings. The result gives those so far."""
        self.engine = engine = GaugedEngine(self.image.board, self.image.decoding.readout)
        self._begin()
        return engine.readings

    def close(self) -> None:
        """It holds nothing but memory."""
