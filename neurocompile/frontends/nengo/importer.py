"""Imports a network: builds its parameters and translates it, unless that was just done."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from math import prod
from typing import Any

import nengo
from nengo.builder import Model
from nengo.cache import get_default_decoder_cache
from nengo.dists import Distribution
from nengo.utils.progress import Progress

from neurocompile.cache import latest_import
from neurocompile.frontends.nengo.names import Names
from neurocompile.frontends.nengo.parameters import Parameters
from neurocompile.frontends.nengo.snapshots import Snapshot, snapshot_of
from neurocompile.frontends.nengo.translation import Imported, name_of, require_seed, translate
from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import Host, Input
from neurocompile.ir.require import require_count, require_positive
from neurocompile.ir.sizes import PER_NEURON, PER_WEIGHT, require_numbers
from neurocompile.ir.streams import Stream
from neurocompile.ir.values import Origin
from neurocompile.maths.threads import one_thread
from neurocompile.memory import require_memory

MOST_NEURONS_KEPT = 200_000
FEWEST_NEURONS_FOR_THREADS = 2500  # in one ensemble


@dataclass(frozen=True, eq=False)
class Earlier:
    """An import, with all that it depended on."""

    snapshot: Snapshot
    for_parameters: tuple[float, int]
    for_graph: tuple[int, bool]
    imported: Imported


def import_nengo(
    network: nengo.Network, dt: float = 0.001, seed: int | None = None, cache: bool = True
) -> Graph:
    """`seed` takes the place of the network's own; with neither, it is 0."""
    seed = (network.seed or 0) if seed is None else seed
    require_seed(network, seed)
    return import_seeded(network, dt, seed, (seed + 1) % 2**32, cache=cache).graph


def import_seeded(
    network: nengo.Network,
    dt: float,
    seed: int,
    run_seed: int,
    *,
    looks_up: bool = False,
    cache: bool = True,
    progress: Progress | None = None,
) -> Imported:
    """With `cache`, it does not do again what it last did for the same, unchanged network."""
    model = empty_model(network, dt)
    model.seeds[network], model.seeded[network] = seed, True
    snapshot = snapshot_of(network) if cache and network.n_neurons <= MOST_NEURONS_KEPT else None
    for_parameters, for_graph, earlier = (
        (dt, seed),
        (run_seed, looks_up),
        next(iter(latest_import), None),
    )
    if (
        snapshot
        and earlier
        and earlier.for_parameters == for_parameters
        and earlier.snapshot.equals(snapshot)
        and earlier.imported.parameters.has_same_values()
    ):
        if earlier.for_graph == for_graph and can_be_shared(earlier.imported.graph):
            return earlier.imported
        parameters = earlier.imported.parameters
    else:
        parameters = built(network, model, progress)
    imported = translate(parameters, run_seed, looks_up)
    if snapshot:
        latest_import[:] = [Earlier(snapshot, for_parameters, for_graph, imported)]
    return imported


def can_be_shared(graph: Graph) -> bool:
    """Between two runs at once. Processes hold the state of one."""
    has_stream = any(isinstance(node.signal, Stream) for node in graph.all(Input))
    return not (has_stream or any(hasattr(node.call, "reset") for node in graph.all(Host)))


def empty_model(network: nengo.Network, dt: float) -> Model:
    require_positive(Origin("network", name_of(network)), "dt", dt)
    return Model(float(dt), f"{network}, dt={dt:f}", get_default_decoder_cache())


def built(
    network: nengo.Network, model: Model, progress: Progress | None, caches_all: bool = False
) -> Parameters:
    origins = Names(network).origins
    require_room(network, origins)
    parameters = Parameters(network, model, origins)
    largest = max((ensemble.n_neurons for ensemble in network.all_ensembles), default=0)
    with one_thread() if largest < FEWEST_NEURONS_FOR_THREADS else nullcontext():
        parameters.build(progress or Progress(), caches_all)
    return parameters


def require_room(network: nengo.Network, origins: Mapping[Any, Origin]) -> None:
    """Nengo draws neurons and weights before there is a graph to hold against the limits."""
    whole = Origin("network", name_of(network))
    require_count(whole, "the number of neurons", network.n_neurons, least=0)
    require_memory(PER_NEURON * network.n_neurons, str(whole), "Use fewer neurons")
    for ensemble in network.all_ensembles:
        require_numbers(origins[ensemble], "its encoders", ensemble.n_neurons * ensemble.dimensions)
    for connection in network.all_connections:
        transform = connection.transform
        if isinstance(transform, nengo.Dense) and isinstance(transform.init, Distribution):
            require_numbers(origins[connection], "its transform", prod(transform.shape), PER_WEIGHT)
