"""A target with the reference engine beside it, for the parts of a circuit that it cannot hold."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any, cast

from numpy.typing import NDArray

from neurocompile.engine.layer import LayerProcess
from neurocompile.engine.process import LowerLayer
from neurocompile.engine.reference import Reference, ReferenceDevice
from neurocompile.engine.stateful import StatefulDevice
from neurocompile.ir.graph import Graph
from neurocompile.ir.stateful import Stateful
from neurocompile.runtime.costs import Meter, per_step, together
from neurocompile.runtime.cut import AFTER, BEFORE, TARGET, Cut
from neurocompile.runtime.host import HostShare
from neurocompile.runtime.relay import Relay
from neurocompile.target import Device, Executable, Metered

PART_NAMES = {BEFORE: "before", TARGET: "target", AFTER: "after"}


class Hosted:
    def __init__(
        self, parts: Cut, executable: Executable, lower_layer: LowerLayer | None = None
    ) -> None:
        """`executable` is the target's part, and `lower_layer` its way with a sequence memory."""

        def on_host(share: Graph) -> Executable | HostShare:
            if share.all(Stateful):
                return HostShare(share, lower_layer or Reference().lower_layer)
            return Reference().lower(share)

        self.cut, self.executable = parts, executable
        self._executables = {
            PART_NAMES[index]: executable if index == TARGET else on_host(part)
            for index, part in enumerate(parts.parts)
            if part.nodes
        }

    @property
    def facts(self) -> Mapping[str, Any]:
        return self.executable.facts

    def start(self) -> "HostedDevice":
        started = ((name, executable.start()) for name, executable in self._executables.items())
        return HostedDevice(started, self.cut.returning)


class HostedDevice(Relay):
    @property
    def target(self) -> Device | None:
        """What runs the neurons, if there are any."""
        return cast(Device | None, self.runners.get(PART_NAMES[TARGET]))

    def names(self) -> Sequence[str]:
        return list(self._holders)

    def read(self, name: str) -> NDArray[Any]:
        return self._holders[name].read(name)

    def write(self, name: str, values: NDArray[Any]) -> None:
        self._holders[name].write(name, values)

    @cached_property
    def _holders(self) -> dict[str, Device]:
        """Weights that learn may lie on the host."""
        on_host = [runner for runner in self.leaves() if isinstance(runner, ReferenceDevice)]
        devices: list[Device] = [*([self.target] if self.target else []), *on_host]
        return {name: device for device in devices for name in device.names()}

    def meter(self) -> Meter:
        meters = [self.target.meter()] if isinstance(self.target, Metered) else []
        for runner in self.leaves():
            if isinstance(runner, StatefulDevice) and isinstance(runner.process, LayerProcess):
                layer, node = runner.process.circuit, runner.node
                if layer is not None and isinstance(layer, Metered):
                    ticks = layer.facts["ticks_per_symbol"] / node.period
                    meters.append(partial(per_step, layer.meter(), ticks, node.origin.part))
        return partial(together, meters)
