"""The Brian2 target."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from neurocompile.engine.netlist import Netlist
from neurocompile.engine.reference import FLOAT_TYPES, thread_count
from neurocompile.engine.schedule import schedule
from neurocompile.errors import TargetError
from neurocompile.ir.graph import Graph
from neurocompile.ir.learning import Plastic
from neurocompile.ir.nodes import NeuronGroup, Node
from neurocompile.maths.htm import TemporalMemory
from neurocompile.target import Target, Traits, one_of
from neurocompile_brian2.build import Toolchain
from neurocompile_brian2.device import Brian2Device
from neurocompile_brian2.equations import MODELS
from neurocompile_brian2.export import Options, export
from neurocompile_brian2.layer import Brian2Layer
from neurocompile_brian2.rules import KERNELS, LOCAL_RULES
from neurocompile_brian2.stages import Calls, Fused, stages_of
from neurocompile_brian2.tables import image_of


class Brian2(Target):
    """`precision` and `threads` are as for the reference target. The rest shape an export."""

    traits = Traits(calls_python=True)

    def __init__(
        self,
        precision: str = "exact",
        form: str = "groups",
        host: str = "refuse",
        seconds: float = 10.0,
        threads: int = 1,
    ) -> None:
        self.toolchain = Toolchain()
        self._export_options = Options(form, host, seconds)
        self.float_type = FLOAT_TYPES[one_of("precision", precision, list(FLOAT_TYPES))]
        self.threads = thread_count(threads)

    def lower(self, circuit: Graph) -> "Brian2Executable":
        require_known(circuit)
        return Brian2Executable(schedule(circuit), self.float_type, self.threads, self.toolchain)

    def lower_layer(self, memory: TemporalMemory, learns: bool) -> Brian2Layer:
        return Brian2Layer(memory, learns, self.toolchain)

    def export(self, circuit: Graph, folder: Path) -> bool:
        require_known(circuit)
        export(circuit, folder, self._export_options)
        return True


def require_known(circuit: Graph) -> None:
    """Refuses a neuron model or a learning rule that only the reference engine has."""

    def refusal(node: Node, part: object, file: str) -> TargetError:
        return TargetError(
            f"{node.origin}: the Brian2 targets have no equations for {part}.\n"
            f"Use target 'reference', or add them to neurocompile_brian2/{file}."
        )

    for group in circuit.all(NeuronGroup):
        if group.neuron.step_rule(circuit.dt)[0] not in MODELS:
            raise refusal(group, group.neuron, "equations.py")
    for plastic in circuit.all(Plastic):
        for rule in plastic.rules:
            if rule.number not in LOCAL_RULES | KERNELS:
                raise refusal(plastic, rule, "rules.py")


class Brian2Executable:
    def __init__(
        self, netlist: Netlist, float_type: type, threads: int, toolchain: Toolchain
    ) -> None:
        self.netlist, self.toolchain = netlist, toolchain
        self.stages = stages_of(netlist)
        if any(isinstance(stage, Calls) for stage in self.stages):
            threads = 1  # The others would keep a core from Python while they wait for it.
        self.image = image_of(self.stages, netlist.size, float_type, toolchain.parallel, threads)
        # All that the generator is told: sizes and kinds, and no weights or names.
        self.structure = {
            "kind": "circuit",
            "float_type": np.dtype(float_type).name,
            "signals": netlist.size,
            "has_teams": self.image.has_teams,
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
