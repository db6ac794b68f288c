"""Nengo networks on emulated Loihi cores: `nc.Simulator` beside `nengo_loihi.Simulator`.

    python -m benchmarks.loihi_tutorials [NETWORK]... [--seeds N...]

The truth comes from `nengo.Simulator` at a quarter of the step: in direct mode or, for a network
that relies on its neurons, with ten times as many rate neurons. Stock is scored by the better of
Nengo's tuning and the one that nengo-loihi recommends. It exits with 1 if a goal is missed.
"""

import argparse
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import nengo
import numpy as np
from nengo.exceptions import BuildError
from threadpoolctl import threadpool_limits

import neurocompile as nc
from benchmarks.accuracy_models import DT, nrmse
from benchmarks.stock_loihi import TUNINGS, nengo_loihi, working_builder
from benchmarks.tables import Row, Table, error_text, print_tables
from benchmarks.tutorial_networks import TUTORIALS, Tutorial
from neurocompile.maths.arrays import Array

SHARE_OF_STOCK_GOAL = 0.5
SUBSTEPS, MORE_NEURONS = 4, 10


def output(
    simulator: Callable[[nengo.Network], Any],
    build: Callable[[], Any],
    seed: int,
    duration: float,
    defaults: Mapping[str, Any],
) -> Array:
    with nengo.Network(seed=seed) as network:
        network.config[nengo.Ensemble].update(defaults)
        probe = nengo.Probe(build())
    with simulator(network) as sim:
        sim.run(duration)
    return sim.data[probe]


def truth(tutorial: Tutorial, seed: int) -> Array:
    scale, neuron = (
        (MORE_NEURONS, nengo.LIFRate()) if tutorial.needs_neurons else (1, nengo.Direct())
    )
    simulator = partial(nengo.Simulator, dt=DT / SUBSTEPS, progress_bar=False)
    build = partial(tutorial.meant or tutorial.build, seed, scale)
    rows = output(simulator, build, seed, tutorial.duration, {"neuron_type": neuron})
    return rows[SUBSTEPS - 1 :: SUBSTEPS]


def mean_error(
    simulator: Callable[[nengo.Network], Any],
    tutorial: Tutorial,
    truths: Mapping[int, Array],
    defaults: Mapping[str, Any],
) -> float | None:
    errors, scored = [], slice(round(tutorial.scored_from / DT), None)
    for seed, wanted in truths.items():
        try:
            rows = output(
                simulator, partial(tutorial.build, seed, 1), seed, tutorial.duration, defaults
            )
        except (BuildError, nc.Error) as error:
            print(error, file=sys.stderr)
            return None
        errors.append(nrmse(rows[scored], wanted[scored]))
    return float(np.mean(errors))


def row(name: str, seeds: Sequence[int]) -> Row:
    truths = {seed: truth(TUTORIALS[name], seed) for seed in seeds}
    score = partial(mean_error, tutorial=TUTORIALS[name], truths=truths)
    ours = score(partial(nc.Simulator, target="loihi", progress_bar=False), defaults={})
    plain = score(partial(nengo.Simulator, progress_bar=False), defaults={})
    with working_builder():
        stock = partial(nengo_loihi.Simulator, target="sim")
        errors = [score(stock, defaults=tuning) for tuning in TUNINGS.values()]
    best = min(filter(None, errors), default=None)
    share = ours / best if ours and best else None
    cells = map(error_text, (ours, *errors, plain, share))
    return Row([name, *cells], share is not None and share <= SHARE_OF_STOCK_GOAL)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("networks", nargs="*", metavar="NETWORK", help=", ".join(TUTORIALS))
    parser.add_argument("--seeds", type=int, nargs="+", default=[30, 31, 32])
    arguments = parser.parse_args()
    if unknown := set(arguments.networks) - set(TUTORIALS):
        parser.error(f"there is no network {unknown.pop()!r}; choose from {', '.join(TUTORIALS)}")
    threadpool_limits(1)
    title = f"NRMSE on emulated cores, mean of seeds {arguments.seeds} (goal: half of stock's)"
    headings = ["", "loihi", *(f"stock, {name}" for name in TUNINGS), "nengo", "loihi / stock"]
    rows = (row(name, arguments.seeds) for name in arguments.networks or TUTORIALS)
    return print_tables([Table(title, headings, rows)])


if __name__ == "__main__":
    sys.exit(main())
