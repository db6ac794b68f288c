"""How much of its range each input and each group of neurons used in a run."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from neurocompile.ir.graph import Graph, inner_name
from neurocompile.ir.nodes import VALUE, Input, NeuronGroup, Probe
from neurocompile.ir.values import Box
from neurocompile.maths.arrays import Array
from neurocompile.passes.guard_ranges import calm
from neurocompile.runtime.check.trial import Trial, played
from neurocompile.runtime.faint import share_used
from neurocompile.runtime.hosted import HostedDevice
from neurocompile.runtime.program import Program
from neurocompile.runtime.settings import Settings
from neurocompile.target import Gauged, Traits

STEPS_AT_A_TIME = 1000


@dataclass(frozen=True)
class Use:
    """`used` is the share of the range that the values spanned, zero included, in the dimension
    that spanned most. `outside` is the share of steps in which the value was past the range."""

    name: str
    part: str
    low: float
    high: float
    least: float
    greatest: float
    used: float
    outside: float


@dataclass(frozen=True)
class Replay:
    uses: list[Use] = field(default_factory=list)
    readings: Mapping[str, Any] = field(default_factory=dict)  # the target's own
    remark: str = ""  # why there is nothing


class Watch:
    """The extremes of a value, kept piece by piece."""

    def __init__(self, node: Input | NeuronGroup, box: Box, is_ball: bool = False) -> None:
        self.node, self.box, self.is_ball = node, box, is_ball
        self.seen = Box(np.full_like(box.low, np.inf), np.full_like(box.low, -np.inf))
        self.steps = self.steps_outside = 0

    def see(self, rows: Array) -> None:
        low, high = rows.min(axis=0), rows.max(axis=0)
        self.seen = Box(np.minimum(self.seen.low, low), np.maximum(self.seen.high, high))
        if self.is_ball:
            outside = np.linalg.norm((rows - self.box.center) / self.box.half_width, axis=1) > 1
        else:
            outside = ((rows < self.box.low) | (rows > self.box.high)).any(axis=1)
        self.steps += len(rows)
        self.steps_outside += int(outside.sum())

    def use(self) -> Use:
        return Use(
            name=self.node.name,
            part=self.node.origin.part,
            low=float(self.box.low.min()),
            high=float(self.box.high.max()),
            least=float(self.seen.low.min()),
            greatest=float(self.seen.high.max()),
            used=share_used(self.seen, self.box),
            outside=self.steps_outside / self.steps,
        )


def input_uses(circuit: Graph, trial: Trial) -> list[Use]:
    uses = []
    for node in circuit.all(Input):
        if node.range is not None and node.name in trial.signals and circuit.edges_from(node.name):
            watch = Watch(node, node.range)
            for rows in played(circuit, node.name, trial.signals[node.name], trial.steps).pieces():
                watch.see(rows)
            uses.append(watch.use())
    return uses


def replay(program: Program, trial: Trial) -> Replay:
    """Run the same neurons again, with a probe on what arrives at each group. This never fails."""
    if not program.circuit.all(NeuronGroup):
        return Replay()
    try:
        return watched_run(program, trial)
    except Exception as error:  # The first run is good, and its user must get its report.
        return Replay(remark=f"a second run failed: {' '.join(str(error).split()) or repr(error)}")


def watched_run(program: Program, trial: Trial) -> Replay:
    circuit, watches = with_watches(program.circuit)
    settings = program.settings
    if settings.make_target().traits == Traits():
        # Its neurons are those of the reference engine, which needs no second build.
        settings = Settings(fidelity=settings.fidelity)
    with Program(program.graph, circuit, settings).start() as stepper:
        device = stepper.device
        if isinstance(device, HostedDevice):
            device = device.target or device
        readings = device.gauge() if isinstance(device, Gauged) else dict
        while stepper.step < trial.steps:
            piece = stepper.advance(min(STEPS_AT_A_TIME, trial.steps - stepper.step), trial.signals)
            for name, watch in watches.items():
                watch.see(piece[name])
            if trial.progress:
                trial.progress(f"{settings.target}, for the report", stepper.step, trial.steps)
        return Replay([watch.use() for watch in watches.values()], readings())


def with_watches(circuit: Graph) -> tuple[Graph, dict[str, Watch]]:
    probes, edges, watches = [], list(circuit.edges), {}
    for group in circuit.all(NeuronGroup):
        if arriving := [e for e in circuit.edges_into(group.name) if e.target_port == VALUE]:
            name = inner_name(group.name, "watch")
            origin = replace(group.origin, name=name)
            probes.append(Probe(name=name, origin=origin, size=group.dimensions))
            edges += [replace(edge, target=name, synapse=calm(edge, circuit)) for edge in arriving]
            watches[name] = Watch(group, group.domain.box, group.domain.is_ball)
    return circuit.with_changed(probes).with_parts(edges=edges), watches
