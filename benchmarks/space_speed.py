"""The oscillators beside Nengo, the optimiser beside scikit-learn, and a closed loop's cost.

OPENBLAS_NUM_THREADS=1 python -m benchmarks.space_speed

Nengo runs the textbook networks, an ensemble for each oscillator, with as many neurons as ours and
its optimiser on. Its inputs are worked out beforehand, and ours are encoded during the run. Neither
build uses a cache. Times are CPU times of this process; Nengo's runs are timed over 2 s and scaled.

A step of an optimiser is all from one sample to the next: the update, and the search for a point.
The Gaussian process has a Matern-5/2 kernel, and climbs its acquisition by L-BFGS-B from one start.
It is timed both as scikit-learn fits by default, with its length scale, and with that held fixed.
"""

import sys
import warnings
from collections.abc import Callable, Iterator
from time import process_time
from typing import Any

import nengo
import numpy as np
from scipy.optimize import minimize
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from threadpoolctl import threadpool_limits

import neurocompile as nc
from benchmarks.space import FIRST_SEED, example
from benchmarks.tables import Row, Table, print_tables

NENGO_SECONDS, TAU = 2.0, 0.05
NETWORK_GOAL, OPTIMISER_GOAL, MOST_GROWTH = 5, 10, 1.25
SAMPLES, LONG_HISTORY, TIMED_STEPS, LOOP_STEPS = 250, 2500, 200, 2000


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    began = process_time()
    return work(), process_time() - began


def nengo_integrator() -> nengo.Network:
    own = example("path_integration")
    path = own.path_of(FIRST_SEED)
    space = nc.SspSpace.hexagonal(own.SPACE.domain, 3, 3, 0.3, scale_range=(0.5, 2))
    speeds = own.velocity_of(path) @ space.frequencies.T
    top, start = np.abs(speeds).max(), space.phasors(path[0]).view(float)

    def feedback(state: Any) -> tuple[float, float]:
        x, y, speed = state[0], state[1], top * state[2]
        radius = max(np.hypot(x, y), 1e-9)
        pull = (1 - radius**2) / radius
        return x + TAU * (pull * x - speed * y), y + TAU * (pull * y + speed * x)

    with nengo.Network(seed=FIRST_SEED) as network:
        turning = nengo.Node(nengo.processes.PresentInput(speeds / top, 0.001))
        kick, output = nengo.Node(lambda t: start * (t <= TAU)), nengo.Node(size_in=len(start))
        for j in range(len(space.frequencies)):
            cells, pair = nengo.Ensemble(500, 3, radius=np.sqrt(2)), slice(2 * j, 2 * j + 2)
            nengo.Connection(turning[j], cells[2], synapse=TAU)
            nengo.Connection(kick[pair], cells[:2], synapse=TAU)
            nengo.Connection(cells, cells[:2], function=feedback, synapse=TAU)
            nengo.Connection(cells[:2], output[pair], synapse=None)
        nengo.Probe(output, synapse=TAU)
    return network


def nengo_memory() -> nengo.Network:
    own = example("trajectory_memory")
    spacetime = own.spacetime_of(464, FIRST_SEED)
    phasors = spacetime.without_last_axis.phasors(own.path_of(FIRST_SEED)).view(float)
    pole = np.exp(-0.001 / TAU)
    with nengo.Network(seed=FIRST_SEED) as network:
        here = nengo.Node(nengo.processes.PresentInput(TAU * phasors, 0.001))
        array = nengo.networks.EnsembleArray(200, 464, ens_dimensions=2, radius=3)
        nengo.Connection(here, array.input, synapse=TAU)
        for cells, speed in zip(array.ensembles, spacetime.frequencies[:, -1], strict=True):
            z = (np.exp((1j * speed - 0.02) * 0.001) - pole) / (1 - pole)
            turn = [[z.real, -z.imag], [z.imag, z.real]]
            nengo.Connection(cells, cells, transform=turn, synapse=TAU)
        nengo.Probe(array.output, synapse=TAU)
    return network


def network_rows(name: str, peer: nengo.Network) -> Iterator[Row]:
    own = example(name)
    model = own.build(seed=FIRST_SEED)
    program, our_build = timed(lambda: nc.compile(model, cache=False))
    program.run(0.01)
    _, our_run = timed(program.run)
    uncached = nengo.builder.Model(decoder_cache=nengo.cache.NoDecoderCache())
    simulator, build = timed(lambda: nengo.Simulator(peer, model=uncached, progress_bar=False))
    with simulator:
        run = timed(lambda: simulator.run(NENGO_SECONDS))[1] * own.DURATION / NENGO_SECONDS
    label = name.replace("_", " ")
    yield compared(f"{label}: run", our_run, run, NETWORK_GOAL)
    yield compared("  build", our_build, build)
    yield compared("  both", our_build + our_run, build + run)


def compared(label: str, ours: float, theirs: float, goal: float | None = None) -> Row:
    cells = [label, f"{ours:.3g}", f"{theirs:.3g}", f"{theirs / ours:.1f}x"]
    return Row(cells, None if goal is None else theirs / ours >= goal)


def process_step(points: Any, values: Any, domain: Any, seed: int, **options: Any) -> None:
    process = GaussianProcessRegressor(Matern(nu=2.5), alpha=1e-6, normalize_y=True, **options)
    process.fit(points, values)

    def cost(point: Any) -> float:
        mean, deviation = process.predict(point[None], return_std=True)
        return -(mean[0] + 14.5 * deviation[0])

    start = np.random.default_rng(seed).uniform(*np.transpose(domain))
    minimize(cost, start, method="L-BFGS-B", bounds=domain)


def optimiser_rows() -> Iterator[Row]:
    problem = example("optimisation").PROBLEMS["Branin-Hoo"]
    optimiser, points, values = nc.ssp.Optimiser(problem.domain, seed=FIRST_SEED), [], []

    def function(point: Any) -> float:
        points.append(point)
        values.append(problem.function(*point))
        return values[-1]

    def milliseconds_at(history: int) -> float:
        optimiser.run(function, history - TIMED_STEPS // 2 - len(points))
        return 1000 * timed(lambda: optimiser.run(function, TIMED_STEPS))[1] / TIMED_STEPS

    early, late = milliseconds_at(SAMPLES), milliseconds_at(LONG_HISTORY)
    known = points[:SAMPLES], values[:SAMPLES], problem.domain

    def peer(**options: Any) -> float:
        with warnings.catch_warnings(action="ignore"):
            return 100 * timed(lambda: [process_step(*known, s, **options) for s in range(10)])[1]

    yield compared(f"at {SAMPLES} samples", early, peer(), OPTIMISER_GOAL)
    yield compared("  its length scale fixed", early, peer(optimizer=None))
    yield Row([f"at {LONG_HISTORY} samples", f"{late:.3g}", "", ""], late < MOST_GROWTH * early)


def loop_rows() -> Iterator[Row]:
    state = {"state": np.array([1.0, 2.0, 3.0])}
    with nc.compile(example("minigrid_agent").build()).start() as stepper:
        stepper.advance(1, state)
        singly = timed(lambda: [stepper.advance(1, state) for _ in range(LOOP_STEPS)])[1]
        at_once = timed(lambda: stepper.advance(LOOP_STEPS, state))[1]
    yield Row(["the agent's neurons", *(f"{1e6 * t / LOOP_STEPS:.0f}" for t in (singly, at_once))])


def tables() -> Iterator[Table]:
    peers = {"path_integration": nengo_integrator, "trajectory_memory": nengo_memory}
    rows = (row for name, peer in peers.items() for row in network_rows(name, peer()))
    yield Table("Seconds", ["", "ours", "Nengo", "ratio"], rows)
    yield Table("Milliseconds a step", ["", "ours", "scikit-learn", "ratio"], optimiser_rows())
    yield Table("Microseconds a step", ["", "one at a time", "in one piece"], loop_rows())


if __name__ == "__main__":
    threadpool_limits(1)
    sys.exit(print_tables(tables()))
