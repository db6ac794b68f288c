"""A target with the reference engine beside it, for the parts of a circuit that it cannot hold."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurocompile.engine.reference import Reference
from neurocompile.maths.arrays import Array
from neurocompile.runtime.cut import AFTER, BEFORE, TARGET, Cut
from neurocompile.target import Device, Executable, Metered, Signals, State

PART_NAMES = {BEFORE: "before", TARGET: "target", AFTER: "after"}


class Hosted:
    def __init__(self, parts: Cut, executable: Executable) -> None:
        """`executable` is the target's part."""
        self.cut, self.executable = parts, executable
        self._executables: dict[int, Executable] = {
            index: executable if index == TARGET else Reference().lower(part)
            for index, part in enumerate(parts.parts)
            if part.nodes
        }

    @property
    def facts(self) -> Mapping[str, Any]:
        return self.executable.facts

    def start(self) -> "HostedDevice":
        devices = {index: executable.start() for index, executable in self._executables.items()}
        return HostedDevice(devices, self.cut.returning)


class HostedDevice:
    def __init__(self, devices: dict[int, Device], returning: dict[str, int]) -> None:
        self.devices = devices
        self._returning: dict[str, Array] = {
            name: np.zeros((1, size)) for name, size in returning.items()
        }

    def advance(self, steps: int, inputs: Signals) -> Signals:
        if not self._returning:
            return self._advance_all(steps, inputs)
        rows = [
            self._advance_all(1, {name: data[step : step + 1] for name, data in inputs.items()})
            for step in range(steps)
        ]
        return {name: np.concatenate([row[name] for row in rows]) for name in rows[0]}

    def _advance_all(self, steps: int, inputs: Signals) -> Signals:
        known = {**inputs, **self._returning}
        outputs: dict[str, Array] = {}
        for device in self.devices.values():
            produced = device.advance(steps, known)
            outputs.update(produced)
            known.update(produced)
        self._returning = {name: outputs[name] for name in self._returning}
        return outputs

    def names(self) -> Sequence[str]:
        return self.devices[TARGET].names() if TARGET in self.devices else []

    def read(self, name: str) -> NDArray[Any]:
        return self.devices[TARGET].read(name)

    def write(self, name: str, values: NDArray[Any]) -> None:
        self.devices[TARGET].write(name, values)

    def state(self) -> State:
        state = {f"returning/{name}": row.copy() for name, row in self._returning.items()}
        for index, device in self.devices.items():
            state |= {f"{PART_NAMES[index]}/{key}": value for key, value in device.state().items()}
        return state

    def restore(self, state: State) -> None:
        def under(prefix: str) -> State:
            return {
                k.removeprefix(prefix): v.copy() for k, v in state.items() if k.startswith(prefix)
            }

        self._returning = under("returning/")
        for index, device in self.devices.items():
            device.restore(under(f"{PART_NAMES[index]}/"))

    def meter(self) -> Callable[[], Mapping[str, Any]]:
        target = self.devices.get(TARGET)
        return target.meter() if isinstance(target, Metered) else dict

    def close(self) -> None:
        for device in self.devices.values():
            device.close()
