"""What the model asked of its filters and neurons, beside what the target gave it."""

from dataclasses import dataclass

import numpy as np

from neurocompile.errors import Error
from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph
from neurocompile.ir.neurons import LIF, Discrete
from neurocompile.ir.nodes import Lti, NeuronGroup, Population
from neurocompile.ir.values import Uniform
from neurocompile.maths.arrays import Array
from neurocompile.passes.pipeline import pipeline, run_passes
from neurocompile.passes.realise_filters import realise_filters
from neurocompile.passes.sample_tuning import completed, sample_tuning
from neurocompile.runtime.check.scoring import smoothing_time
from neurocompile.runtime.program import Program
from neurocompile.target import Context


@dataclass(frozen=True)
class TimeConstant:
    """Of a synapse, in seconds. One that the compiler added or chose was not declared."""

    part: str
    into: str
    declared: float | None
    compensated: float
    realised: float


@dataclass(frozen=True)
class Neurons:
    """The maximum rates are the least and the greatest, in Hz."""

    name: str
    part: str
    neurons: int
    low: float
    high: float
    tau_rc: float | None
    tau_ref: float | None
    rates_are_declared: bool
    requested_rates: tuple[float, float]
    realised_rates: tuple[float, float]


@dataclass(frozen=True)
class Realised:
    time_constants: list[TimeConstant]
    neurons: list[Neurons]
    remark: str = ""

    @classmethod
    def of(cls, program: Program) -> "Realised":
        """A circuit keeps only the outcome, so the passes ahead of the solve are run again."""
        if not program.circuit.all(NeuronGroup):
            return cls([], [])
        passes, context = pipeline(program.settings.make_target()), program.settings.context()
        tuning, rounding = passes.index(sample_tuning), passes.index(realise_filters)
        try:
            untuned = run_passes(program.graph, passes[:tuning], context)
            unrounded = run_passes(untuned, passes[tuning:rounding], context)
            rounded = run_passes(unrounded, [realise_filters], context)
        except Error as error:  # A saved program has lost the code of its functions.
            return cls([], [], f"the passes cannot be run again: {str(error).splitlines()[0]}")
        return cls(
            time_constants(program.graph, unrounded, rounded),
            [
                neurons(population, group, program.circuit.dt, context)
                for population in untuned.all(Population)
                if population.name in program.circuit
                and isinstance(group := program.circuit[population.name], NeuronGroup)
                and not isinstance(group.neuron, Discrete)  # It has no tuning to realise.
            ],
        )


def time_constants(declared: Graph, compensated: Graph, realised: Graph) -> list[TimeConstant]:
    parts: list[Edge | Lti] = [*declared.edges, *declared.all(Lti)]
    asked = {part.origin: tau for part in parts if (tau := smoothing_time(part.synapse))}
    found = []
    for wanted, held in zip(compensated.edges, realised.edges, strict=True):
        is_guard = getattr(compensated[wanted.target], "limits", None) is not None
        if wanted.synapse and held.synapse and not is_guard:
            origin = next((origin for origin in wanted.origins if origin in asked), wanted.origin)
            into = wanted.target.removesuffix("::probe")
            taus = asked.get(origin), wanted.synapse.tau, held.synapse.tau
            found.append(TimeConstant(origin.part, into, *taus))
    return list(dict.fromkeys(found))


def neurons(population: Population, group: NeuronGroup, dt: float, context: Context) -> Neurons:
    neuron, box = group.neuron, group.domain.box
    requested = completed(population, dt, context).max_rates
    assert requested is not None
    top_current = group.gain + group.bias + group.encoder_matrix() @ box.center
    return Neurons(
        name=group.name,
        part=group.origin.part,
        neurons=group.neurons,
        low=float(box.low.min()),
        high=float(box.high.max()),
        tau_rc=neuron.tau_rc if isinstance(neuron, LIF) else None,
        tau_ref=neuron.tau_ref if isinstance(neuron, LIF) else None,
        rates_are_declared=population.tuning.max_rates is not None,
        requested_rates=ends(requested),
        realised_rates=ends(context.traits.rates(neuron, top_current, dt)),
    )


def ends(spread: Uniform | Array) -> tuple[float, float]:
    if isinstance(spread, Uniform):
        return float(spread.low), float(spread.high)
    return float(np.min(spread)), float(np.max(spread))
