"""The drop-in against nengo.Simulator: build and run together, with warm caches, on one thread.

    python -m benchmarks.nengo_speed [NETWORK]... [--repeats N] [--target TARGET] [--cpu]

Both read Nengo's cache of decoders; circuits are compiled afresh. It exits with 1 if a goal is
missed, or if the two simulators' outputs differ.
"""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial

import nengo
import numpy as np
from nengo.processes import WhiteSignal
from threadpoolctl import threadpool_limits

import neurocompile as nc
from benchmarks.tables import Row, Table, print_tables

SECONDS, TOLERANCE = 10.0, 1e-6


def single_ensemble() -> nengo.Probe:
    ensemble = nengo.Ensemble(100, 1)
    nengo.Connection(nengo.Node(lambda t: np.sin(2 * np.pi * t)), ensemble)
    return nengo.Probe(ensemble, synapse=0.01)


def circular_convolution() -> nengo.Probe:
    convolution = nengo.networks.CircularConvolution(200, 64)
    for operand in (convolution.input_a, convolution.input_b):
        nengo.Connection(nengo.Node(WhiteSignal(SECONDS, 2, rms=1 / 8), size_out=64), operand)
    return nengo.Probe(convolution.output, synapse=0.02)


def basal_ganglia() -> nengo.Probe:
    actions = 16
    ganglia, thalamus = nengo.networks.BasalGanglia(actions), nengo.networks.Thalamus(actions)
    utilities = nengo.Node(lambda t: 0.2 + 0.6 * (np.arange(actions) == int(2 * t) % actions))
    nengo.Connection(utilities, ganglia.input)
    nengo.Connection(ganglia.output, thalamus.input)
    return nengo.Probe(thalamus.output, synapse=0.02)


def learning_channel() -> nengo.Probe:
    dimensions = 4
    pre, post, error = (nengo.Ensemble(1000, dimensions) for _ in range(3))
    nengo.Connection(nengo.Node(WhiteSignal(SECONDS, 2, rms=0.3), size_out=dimensions), pre)
    learned = nengo.Connection(pre, post, transform=0.0, learning_rule_type=nengo.PES())
    nengo.Connection(post, error)
    nengo.Connection(pre, error, transform=-1)
    nengo.Connection(error, learned.learning_rule)
    return nengo.Probe(post, synapse=0.02)


# With how many times as fast as Nengo each is to be.
GOALS = {single_ensemble: 1, circular_convolution: 3, basal_ganglia: 3, learning_channel: 3}


def compare(fill: Callable[[], nengo.Probe], arguments: argparse.Namespace) -> Row:
    with nengo.Network(seed=arguments.seed) as network:
        probe = fill()
    clock = time.process_time if arguments.cpu else time.perf_counter
    simulators = nengo.Simulator, partial(nc.Simulator, target=arguments.target, cache=False)
    with simulators[1](network, progress_bar=False) as warming:
        warming.step()
    best, outputs = [np.inf, np.inf], []
    for _ in range(arguments.repeats):
        for index, simulator in enumerate(simulators):
            began = clock()
            with simulator(network, progress_bar=False) as sim:
                sim.run(SECONDS)
            outputs.append(sim.data[probe])
            best[index] = min(best[index], clock() - began)
    ratio, difference = best[0] / best[1], np.abs(outputs[0] - outputs[1]).max()
    figures = [f"{best[0]:.2f}", f"{best[1]:.2f}", f"{ratio:.1f}", f"{difference:.0e}"]
    is_met = ratio >= GOALS[fill] and difference < TOLERANCE
    return Row([fill.__name__, f"{network.n_neurons:,}", *figures], is_met)


def main() -> int:
    known = {fill.__name__: fill for fill in GOALS}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("networks", nargs="*", metavar="NETWORK", help=", ".join(known))
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--target", default="reference")
    parser.add_argument("--cpu", action="store_true", help="time this process, not the clock")
    arguments = parser.parse_args()
    if unknown := set(arguments.networks) - set(known):
        parser.error(f"there is no network {min(unknown)!r}")
    rows = (compare(known[name], arguments) for name in arguments.networks or known)
    headings = ["network", "neurons", "Nengo (s)", "ours (s)", "times", "difference"]
    with threadpool_limits(1):
        return print_tables([Table(f"Build and {SECONDS:g} s of simulation", headings, rows)])


if __name__ == "__main__":
    sys.exit(main())
