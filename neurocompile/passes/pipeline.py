"""The passes, in order."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from neurocompile.ir.graph import Graph
from neurocompile.ir.verify import verify
from neurocompile.maths.threads import one_thread
from neurocompile.memory import within_memory
from neurocompile.passes.add_hops import add_hops
from neurocompile.passes.amplify_controls import amplify_controls
from neurocompile.passes.check_neurons import check_neurons
from neurocompile.passes.check_sizes import check_sizes
from neurocompile.passes.cluster_dimensions import cluster_dimensions
from neurocompile.passes.compensate_delays import compensate_delays
from neurocompile.passes.compensate_loops import compensate_loops
from neurocompile.passes.drop_neurons import drop_neurons
from neurocompile.passes.expand_filters import expand_filters
from neurocompile.passes.expand_lti import expand_lti
from neurocompile.passes.expand_segments import expand_segments
from neurocompile.passes.fit_open_ranges import fit_open_ranges
from neurocompile.passes.fold_sums import fold_sums
from neurocompile.passes.guard_ranges import guard_ranges
from neurocompile.passes.imitate_faster_filters import imitate_faster_filters
from neurocompile.passes.imitate_input_filters import imitate_input_filters
from neurocompile.passes.infer_ranges import infer_ranges
from neurocompile.passes.insert_filter_stages import insert_filter_stages
from neurocompile.passes.integrate_loops import integrate_loops
from neurocompile.passes.keep_unit_radii import keep_unit_radii
from neurocompile.passes.lift_functions import lift_functions
from neurocompile.passes.linearise_functions import linearise_functions
from neurocompile.passes.measure_streams import measure_streams
from neurocompile.passes.merge_edges import merge_edges
from neurocompile.passes.observe_blocks import observe_blocks
from neurocompile.passes.prune_dead import prune_dead
from neurocompile.passes.rate_false_matches import rate_false_matches
from neurocompile.passes.realise_filters import realise_filters
from neurocompile.passes.redo_decoders import redo_decoders
from neurocompile.passes.release_built import release_built
from neurocompile.passes.sample_tuning import sample_tuning
from neurocompile.passes.solve_currents import solve_currents
from neurocompile.passes.solve_decoders import solve_decoders
from neurocompile.target import Context, Pass, Target

SIMPLIFY: list[Pass] = [
    prune_dead,
    check_sizes,
    release_built,
    expand_filters,
    linearise_functions,
    observe_blocks,
    amplify_controls,
    expand_lti,
    fold_sums,
    merge_edges,
    measure_streams,
    fit_open_ranges,
    rate_false_matches,
]

TO_NEURONS: list[Pass] = [
    lift_functions,
    expand_segments,
    keep_unit_radii,
    check_neurons,
    redo_decoders,
    imitate_input_filters,
    insert_filter_stages,
    cluster_dimensions,
    check_sizes,  # again, now that it is known which neurons share dimensions
    infer_ranges,
    guard_ranges,
    integrate_loops,
    solve_currents,
    sample_tuning,
    add_hops,
    imitate_faster_filters,
    compensate_loops,
    compensate_delays,
    realise_filters,
    solve_decoders,
]

LAST_TO_READ_SIGNALS: Pass = guard_ranges

TO_IDEAL: list[Pass] = [drop_neurons, lift_functions, integrate_loops]


def pipeline(target: Target) -> list[Pass]:
    return [*SIMPLIFY, *(TO_NEURONS if target.traits.has_neurons else TO_IDEAL), *target.passes]


@contextmanager
def collector_paused() -> Iterator[None]:
    """Passes make many objects and few cycles. Looking for those would take a sixth of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def run_passes(graph: Graph, passes: Sequence[Pass], context: Context) -> Graph:
    """The graph that they leave, verified after each."""
    with (
        within_memory(f"model '{graph.name}'", "Make it smaller"),
        collector_paused(),
        one_thread(),  # Results then do not depend on the number of cores.
    ):
        verify(graph)
        for apply in passes:
            graph, before = apply(graph, context), graph
            if graph is not before:
                verify(graph, verified=before)
    return graph
