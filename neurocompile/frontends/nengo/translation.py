"""From a network whose parameters are built to a graph, part by part."""

from collections import defaultdict
from dataclasses import dataclass

import nengo
from nengo.connection import LearningRule

from neurocompile.frontends.nengo.calls import ProcessCall
from neurocompile.frontends.nengo.connections import Connections, Learned
from neurocompile.frontends.nengo.ensembles import add_ensemble
from neurocompile.frontends.nengo.errors import building
from neurocompile.frontends.nengo.members import rules_of
from neurocompile.frontends.nengo.nodes import Nodes, add_input
from neurocompile.frontends.nengo.parameters import Parameters
from neurocompile.frontends.nengo.probes import Probes
from neurocompile.frontends.nengo.ranges import RANGE
from neurocompile.frontends.nengo.seeds import ProcessSeeds
from neurocompile.frontends.nengo.uses import find_uses
from neurocompile.frontends.nengo.wiring import Wiring
from neurocompile.ir.graph import Graph
from neurocompile.ir.require import require_count
from neurocompile.ir.values import Origin


@dataclass(frozen=True, eq=False)
class Imported:
    graph: Graph
    parameters: Parameters
    shapes: dict[nengo.Probe, tuple[int, ...]]  # of one sample
    looked_up: dict[nengo.Probe, Learned]  # probes of weights that are not in the graph
    promised: set[Origin]  # those whose range the user has set
    draws_at_random: bool  # whether another seed for the run gives another graph


def name_of(network: nengo.Network) -> str:
    return str(network.label or "network")


def require_seed(network: nengo.Network, seed: int) -> None:
    require_count(Origin("network", name_of(network)), "seed", seed, least=0, most=2**32 - 1)


def translate(parameters: Parameters, run_seed: int, looks_up: bool = False) -> Imported:
    """`run_seed` is the simulator's, which processes with no seed of their own draw from.

    If the caller `looks_up` learned weights that are seldom sampled, they get no probe.
    """
    network, model, origins = parameters.network, parameters.model, parameters.origins
    require_seed(network, run_seed)
    seeds = ProcessSeeds(network, origins, run_seed)
    wiring = Wiring(model.dt, seeds.seed_of)
    ensembles = {}
    for ensemble, uses in find_uses(parameters).items():
        with building(origin := origins[ensemble]):
            ensembles[ensemble] = neurons = add_ensemble(wiring, parameters, ensemble, uses)
            if ensemble.noise is not None and neurons.current is not neurons.value:
                seed = seeds.seed_of(ensemble.noise, origin)
                call = ProcessCall(origin, ensemble.noise, (0, ensemble.n_neurons), model.dt, seed)
                noise = add_input(wiring, wiring.inner(origin, "noise"), call)
                wiring.connect(origin, noise, neurons.current)
    nodes = Nodes(wiring, parameters)
    connections = Connections(wiring, parameters, nodes, ensembles)
    probes = Probes(connections, looks_up)
    encoder_rules: dict[nengo.Ensemble, list[LearningRule]] = defaultdict(list)
    for connection in network.all_connections:
        if rules := rules_of(connection, "encoders"):
            encoder_rules[connection.post_obj] += rules
    for add, members in (
        (nodes.add, network.all_nodes),
        (lambda post: connections.learn_encoders(post, encoder_rules[post]), encoder_rules),
        (connections.prepare, network.all_connections),
        (connections.join, network.all_connections),
        (probes.add, network.all_probes),
    ):
        for member in members:
            with building(origins[member]):
                add(member)
    graph = wiring.graph(name_of(network), int(model.seeds[network]))
    promised = {origin for member, origin in origins.items() if RANGE in vars(member)}
    return Imported(graph, parameters, probes.shapes, probes.looked_up, promised, seeds.were_drawn)
