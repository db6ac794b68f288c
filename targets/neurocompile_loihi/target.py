"""The Loihi target. Nothing here runs on a chip: the cores run on an emulator."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from neurocompile.errors import TargetError
from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import NeuronGroup
from neurocompile.maths.htm import TemporalMemory
from neurocompile.target import Executable, Target, one_of

from . import board
from .adaptation import expand_adaptation
from .alignment import align_layers
from .coding import Code
from .details import details_of
from .device import LoihiDevice
from .engine import Engine, Readout
from .fast_engine import FastEngine
from .floors import Floor
from .image import Decoding, Image, Start
from .inhibition import cut_inhibition
from .layer import FrozenLayer, LayerCores, LearningLayer
from .learned_ranges import widen_learned
from .lowering import Lowering
from .mapping import map_network
from .neurons import Membrane
from .rates import guard_rates, make_up_for_rates
from .scales import Scale
from .teacher import Lesson
from .traits import LoihiTraits


class Loihi(Target):
    """`engine="nengo-loihi"` runs the cores on that package's emulator. `chips` is a budget."""

    records = (
        *board.RECORDS,
        Image,
        Decoding,
        Readout,
        Code,
        Scale,
        Membrane,
        Start,
        Lesson,
        Floor,
    )
    passes = (
        make_up_for_rates,
        guard_rates,
        cut_inhibition,
        expand_adaptation,
        widen_learned,
        align_layers,
    )

    def __init__(self, engine: str = "fast", chips: int | None = None) -> None:
        self.engine = one_of("engine", engine, ("fast", "nengo-loihi"))
        if chips is not None and not (isinstance(chips, int) and chips > 0):
            raise TargetError(f"chips={chips!r} is not a budget.\nUse a whole number, from 1 up.")
        self.chips = chips
        self.traits = LoihiTraits(chips=chips)

    def lower(self, circuit: Graph) -> Executable:
        if not circuit.all(NeuronGroup):
            return NoCores()
        lowering = Lowering(circuit)
        return self.revive(Image.of(lowering, map_network(lowering.network, self.chips)))

    def lower_layer(self, memory: TemporalMemory, learns: bool) -> LayerCores:
        kind = LearningLayer if learns else FrozenLayer
        return kind(memory, _engine_named(self.engine), self.chips)

    def revive(self, stored: Image) -> "Cores":
        stored.check()
        if self.chips is not None and stored.board.chips > self.chips:
            raise TargetError(
                f"the image needs {stored.board.chips} chips, and chips={self.chips}.\nAllow more."
            )
        return Cores(stored, self.engine)


def _engine_named(name: str) -> type[Engine]:
    if name == "fast":
        return FastEngine
    from .emulator import EmulatorEngine

    return EmulatorEngine


@dataclass(frozen=True, eq=False)
class Cores:
    stored: Image
    engine: str

    @property
    def facts(self) -> Mapping[str, Any]:
        cores = self.stored.board
        return {
            "cores": len(cores.cores),
            "chips": cores.chips,
            "compartments": cores.n_compartments,
            "synapses": len(cores.rows.mantissa),
            "emulator": self.engine,
        }

    def details(self, circuit: Graph) -> Mapping[str, Any]:
        return details_of(self.stored, circuit)

    def start(self) -> LoihiDevice:
        kind = _engine_named(self.engine)
        return LoihiDevice(self.stored, kind(self.stored.board, self.stored.decoding.readout))


class NoCores:
    """A model without neurons is all input and output, which the host runs."""

    @property
    def facts(self) -> Mapping[str, Any]:
        return {"cores": 0, "chips": 0}

    def start(self) -> LoihiDevice:
        raise TargetError("there are no cores to start.\nGive the model a population.")
