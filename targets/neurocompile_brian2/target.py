"""The Brian2 target."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from neurocompile.engine.netlist import Netlist
from neurocompile.engine.schedule import schedule
from neurocompile.ir.graph import Graph
from neurocompile.maths.htm import TemporalMemory
from neurocompile.target import Target, Traits, one_of
from neurocompile_brian2.build import Toolchain
from neurocompile_brian2.device import Brian2Device
from neurocompile_brian2.export import Options, export
from neurocompile_brian2.layer import Brian2Layer
from neurocompile_brian2.stages import Fused, stages_of
from neurocompile_brian2.tables import TILE, image_of

FLOAT_TYPES = {"exact": np.float64, "fast": np.float32}


class Brian2(Target):
    """`precision="fast"` steps the neurons in single precision. The rest shape an export."""

    traits = Traits(calls_python=True)

    def __init__(
        self,
        precision: str = "exact",
        form: str = "groups",
        host: str = "refuse",
        seconds: float = 10.0,
    ) -> None:
        self.toolchain = Toolchain()
        self._export_options = Options(form, host, seconds)
        self.float_type = FLOAT_TYPES[one_of("precision", precision, list(FLOAT_TYPES))]

    def lower(self, circuit: Graph) -> "Brian2Executable":
        return Brian2Executable(schedule(circuit), self.float_type, self.toolchain)

    def lower_layer(self, memory: TemporalMemory, learns: bool) -> Brian2Layer:
        return Brian2Layer(memory, learns, self.toolchain)

    def export(self, circuit: Graph, folder: Path) -> bool:
        export(circuit, folder, self._export_options)
        return True


class Brian2Executable:
    def __init__(self, netlist: Netlist, float_type: type, toolchain: Toolchain) -> None:
        self.netlist, self.toolchain = netlist, toolchain
        self.stages = stages_of(netlist, TILE)
        self.image = image_of(self.stages, netlist.size, float_type, toolchain.parallel)
        # All that the generator is told: sizes and kinds, and no weights or names.
        self.structure = {
            "kind": "circuit",
            "float_type": np.dtype(float_type).name,
            "signals": netlist.size,
            "stages": [stage.structure for stage in self.stages],
        }
        if toolchain.builds_ahead:
            toolchain.program_for(self.structure)

    @property
    def facts(self) -> Mapping[str, Any]:
        return {"fused groups": sum(isinstance(stage, Fused) for stage in self.stages)}

    def start(self) -> Brian2Device:
        # Ask again, since the cache may have dropped it.
        program = self.toolchain.runnable(self.structure)
        return Brian2Device(program, self.netlist, self.stages, self.image)
