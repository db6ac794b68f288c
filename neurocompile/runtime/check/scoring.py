"""How far a run is from its yardstick: the ideal, where the model has one."""

from dataclasses import dataclass

import numpy as np

from neurocompile.errors import ModelError
from neurocompile.ir.graph import Graph, upstream
from neurocompile.ir.nodes import Host, Input, Probe, Sum
from neurocompile.ir.stateful import Stateful, direct_source, records_bits
from neurocompile.ir.synapses import Filter, Lowpass, Synapse
from neurocompile.passes.drop_neurons import needs_neurons
from neurocompile.passes.prune_dead import prune_dead
from neurocompile.runtime.check.series import Series
from neurocompile.runtime.check.trial import Trial
from neurocompile.runtime.compiler import compile
from neurocompile.runtime.program import Program
from neurocompile.runtime.result import Result
from neurocompile.target import Context

# Values are compared through at least this filter, or the score would measure only spike noise.
SMOOTHING = Lowpass(0.02)
# Two runs of a yardstick may differ by this NRMSE.
REPEATABLE = 0.01
INEXACT = "neurons or filters come before it, so it may rightly differ"
MEASURE = "NRMSE = rms(run - yardstick) / rms(yardstick), over all steps and dimensions"


@dataclass(frozen=True)
class Score:
    kind: str
    name: str
    yardstick: str | None = None
    nrmse: float | None = None  # None where nothing can be said; the remark tells why
    rmse: float | None = None
    remark: str = ""
    differing_steps: int | None = None  # where it must equal its yardstick exactly

    @property
    def part(self) -> str:
        return f"{self.kind} '{self.name}'"


def score(
    graph: Graph,
    probe: Probe,
    run: Result,
    wanted: Result,
    yardstick: str,
    floor: float = 0.0,
    lag: int = 0,
) -> Score:
    """The error is divided by the yardstick's rms, or by `floor` if that is larger.

    A run that is known to be `lag` steps late is compared with the yardstick's earlier rows.
    """
    key = probe.origin.name
    if is_exact(graph, probe):
        return exact_score([key], run, wanted, yardstick)
    if records_bits(graph, probe.name):
        return unscored(probe, INEXACT)
    expected, remarks = Series.of(wanted.probes[key]).rows(0, run.steps - lag), []
    error = Series.of(run.probes[key]).rows(lag, run.steps).minus(expected)
    if needs_smoothing(graph, probe):
        error, expected = (rows.through(SMOOTHING, graph.dt) for rows in (error, expected))
        remarks.append(f"both through a {SMOOTHING.tau * 1000:g} ms filter")
    size, rmse = expected.rms(), error.rms()
    if floor > size:
        remarks.append("small beside the terms that form it, so measured against those")
    elif not size:
        remarks.append(f"zero throughout on {yardstick}; the rms error is {rmse:.3g}")
    nrmse = rmse / max(size, floor) if size or floor else None
    return Score("probe", key, yardstick, nrmse, rmse, "; ".join(remarks))


def is_exact(graph: Graph, probe: Probe) -> bool:
    """Whether it watches a stateful node that no neurons and no filter come before."""
    if direct_source(graph, probe.name) is None:
        return False
    before = upstream(graph.links, [probe.name])
    are_exact = all(isinstance(graph[n], Input | Sum | Host | Stateful | Probe) for n in before)
    return are_exact and not any(edge.synapse for n in before for edge in graph.edges_into(n))


def exact_score(keys: list[str], run: Result, wanted: Result, yardstick: str) -> Score:
    """One score for all these probes, under the name of the first."""
    count, time = 0, np.inf
    for ours, theirs in zip(run.only(*keys).pieces(), wanted.only(*keys).pieces(), strict=True):
        # Rounding aside, since the order of a sum may differ.
        same = [np.isclose(ours[key], theirs[key], rtol=1e-12, atol=1e-9) for key in keys]
        times = ours.t[~np.hstack(same).all(axis=1)]
        count, time = count + len(times), times.min(initial=time)
    if not count:
        return Score("probe", keys[0], yardstick, 0.0, 0.0, "equal at every step", 0)
    remark = f"it differs at {count:,} of {run.steps:,} steps, first at t = {time:g} s"
    return Score("probe", keys[0], yardstick, remark=remark, differing_steps=count)


def needs_smoothing(graph: Graph, probe: Probe) -> bool:
    synapses = [edge.synapse for edge in graph.edges_into(probe.name)]
    return any((smoothing_time(synapse) or 0) < SMOOTHING.tau for synapse in synapses)


def smoothing_time(synapse: object) -> float | None:
    """None for what has no time constant: a mix, taps, or a filter that does not smooth."""
    smooths = synapse.is_smoothing if isinstance(synapse, Filter) else True
    return synapse.tau if isinstance(synapse, Synapse) and smooths else None


def watches_neurons(graph: Graph, probe: Probe) -> bool:
    return any(map(needs_neurons, graph.edges_into(probe.name)))


def without_neuron_probes(graph: Graph) -> Graph:
    dropped = {probe.name for probe in graph.all(Probe) if watches_neurons(graph, probe)}
    return graph.restricted_to({node.name for node in graph.nodes} - dropped)


def why_no_ideal(graph: Graph) -> str | None:
    for edge in prune_dead(without_neuron_probes(graph), Context()).edges:
        if needs_neurons(edge):
            return f"{edge.origin.part} deals with single neurons"
        if edge.function and edge.function.call is None:
            return f"the function of {edge.origin.part} is only samples"
    return None


def run_yardstick(program: Program, trial: Trial) -> Result:
    """A comparison means nothing if host functions carry state from one run to the next."""
    result = trial.run(program)
    if hosts := [host for host in program.graph.all(Host) if not hasattr(host.call, "reset")]:
        again = trial.run(program)
        pairs = ([Series.of(each.probes[key]) for each in (result, again)] for key in result)
        if any(second.minus(first).rms() > REPEATABLE * first.rms() for first, second in pairs):
            raise ModelError(
                f"{' or '.join(str(host.origin) for host in hosts)} answers differently in each "
                "run, so runs cannot be compared.\n"
                "Give its function a method reset(), which puts back its state and random seed. "
                "In Nengo, make it a nengo.Process."
            )
    return result


def beside_ideal(graph: Graph, result: Result, trial: Trial) -> tuple[list[Score], Result | None]:
    """A score for each probe of a finished run, and the ideal's run. This never fails."""
    comparable, ideal, reason = without_neuron_probes(graph), None, None
    if missing := why_no_ideal(graph):
        reason = f"there is no ideal: {missing}"
    elif comparable.all(Probe):
        try:
            ideal = run_yardstick(compile(comparable, "ideal"), trial)
        except Exception as error:  # The run itself is good, and its user must get it.
            reason = f"the ideal failed: {' '.join(str(error).splitlines()) or repr(error)}"
    scores = [
        score(graph, probe, result, ideal, "ideal")
        if ideal is not None and probe.name in comparable
        else unscored(probe, reason if probe.name in comparable else None)
        for probe in graph.all(Probe)
        if probe.limits is None
    ]
    return scores, ideal


def unscored(probe: Probe, reason: str | None = None) -> Score:
    return Score("probe", probe.origin.name, remark=reason or "single neurons have no ideal")


def score_table(scores: list[Score]) -> str:
    width = max((len(s.part) for s in scores), default=0)
    lines = []
    for s in scores:
        figure = "not scored" if s.nrmse is None else f"NRMSE {s.nrmse:.4f} against {s.yardstick}"
        figure = f"not equal to {s.yardstick}" if s.differing_steps else figure
        lines.append(f"  {s.part:<{width}}  {figure}" + (f" ({s.remark})" if s.remark else ""))
    return "\n".join(lines)
