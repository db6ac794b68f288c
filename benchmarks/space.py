"""The figures of examples/space, as means over seeds that nothing was tuned on.

python -m benchmarks.space [FIGURE...] [-t TARGET]... [--seeds 3]

On Loihi the compiler chooses the oscillators' rates, and errors may be 1.5 times as large.
"""

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

import neurocompile as nc
from benchmarks.scripts import script_of
from benchmarks.tables import Row, Table, print_tables

FIRST_SEED = 1001
LOIHI_ALLOWANCE = 1.5
SHARES = (0.1, 0.25, 0.9)
REGRET_GOALS = {"Branin-Hoo": 4.1, "Goldstein-Price": 0.04, "Himmelblau": 0.21}
RUNS_A_SEED = 10  # where runs are quick, and differ much

example = partial(script_of, "space")


def row(label: str, values: Sequence[float], goal: str = "", is_met: Any = None) -> Row:
    figures = (f"{figure:.3g}" for figure in (np.mean(values), np.min(values), np.max(values)))
    return Row([label, *figures, goal], None if is_met is None else bool(is_met))


def allowed(error: float, target: str) -> float:
    return error * (LOIHI_ALLOWANCE if target == "loihi" else 1)


def at_most(label: str, values: Sequence[float], goal: float) -> Row:
    return row(label, values, f"<= {goal:.3g}", np.mean(values) <= goal)


def objects(target: str, seeds: range) -> Iterator[Row]:
    own = example("object_memory")
    memories = {seed: own.remember(seed) for seed in seeds}
    errors = [own.rat_error(m, own.answers(m, target, seed)) for seed, m in memories.items()]
    yield at_most("object query error", errors, allowed(0.02, target))


def cells(target: str, seeds: range) -> Iterator[Row]:
    own, kinds = example("spatial_cells"), ("grid", "place")
    runs = [own.rate_maps(own.build(kinds=kinds, seed=seed), target) for seed in seeds]
    grid, place = ([np.median(nc.ssp.gridness(maps[kind])) for maps in runs] for kind in kinds)
    yield row("gridness, grid cells", grid, ">= 1", np.mean(grid) >= 1)
    yield at_most("gridness, place cells", place, 0.3)


def agent(target: str, seeds: range) -> Iterator[Row]:
    own, goal, sparse = example("minigrid_agent"), 1 - allowed(0.08, target), []
    for share in SHARES:
        programs = {seed: nc.compile(own.build(1000, share, seed), target) for seed in seeds}
        means = [own.returns(program, seed).mean() for seed, program in programs.items()]
        label, mean = f"return, {share:.0%} active", np.mean(means)
        if share < 0.5:
            sparse.append(mean)
            yield row(label, means, f">= {goal:.2f}", mean >= goal)
        else:
            yield row(label, means, "lower", mean < min(sparse))


def integration(target: str, seeds: range) -> Iterator[Row]:
    own = example("path_integration")
    for neurons, goal in (13_500, 0.033), (5400, 0.10):
        tracks = (own.track(target, neurons, seed) for seed in seeds)
        errors = [np.linalg.norm(decoded - true, axis=1).mean() for decoded, true in tracks]
        yield at_most(f"path, {neurons:,} neurons", errors, allowed(goal, target))


def trajectory(target: str, seeds: range) -> Iterator[Row]:
    own = example("trajectory_memory")
    errors = [own.median_error(own.remembered(target, 464, seed), seed) for seed in seeds]
    yield at_most("recall, 92,800 neurons", errors, allowed(0.11, target))


def density(target: str, seeds: range) -> Iterator[Row]:
    """Its error is mostly the luck of the samples, so more seeds are shown too."""
    own, runs = example("density"), more(seeds)
    exact = [own.l1_error(own.estimate(seed)(own.GRID)) for seed in runs]
    spiking = [own.l1_error(own.in_neurons(target, seed)) for seed in runs]
    goals = {"no neurons": (exact, 0.07), "in rates": (spiking, allowed(0.07, target))}
    for label, (errors, goal) in goals.items():
        yield at_most(f"density L1, {label}", errors[: len(seeds)], goal)
        yield row(f"  over {len(runs)} seeds", errors)


def more(seeds: range) -> range:
    return range(seeds[0], seeds[0] + RUNS_A_SEED * len(seeds))


def optimiser(seeds: range) -> Iterator[Row]:
    own, runs = example("optimisation"), more(seeds)
    for name, problem in own.PROBLEMS.items():
        regrets = np.array([own.regrets(problem, seed) for seed in runs])
        yield at_most(f"{name}, average", regrets.mean(axis=1), REGRET_GOALS[name])
        label, best = f"{name}, best", regrets.min(axis=1)
        yield at_most(label, best, 0.1) if name == "Branin-Hoo" else row(label, best)


IN_NEURONS: dict[str, Callable[[str, range], Iterator[Row]]] = {
    measure.__name__: measure
    for measure in (objects, cells, agent, integration, trajectory, density)
}


def main() -> int:
    names = [*IN_NEURONS, "optimiser"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", nargs="*", default=names, help=", ".join(names))
    parser.add_argument("-t", "--target", action="append")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    given = parser.parse_args()
    if unknown := set(given.figures) - set(names):
        parser.error(f"there is no figure {unknown.pop()!r}")
    seeds = range(given.first_seed, given.first_seed + given.seeds)
    headings = ["", "mean", "least", "most", "goal"]
    measures = [measure for name, measure in IN_NEURONS.items() if name in given.figures]

    def tables() -> Iterator[Table]:
        for target in (given.target or ["reference"]) if measures else []:
            yield Table(target, headings, (r for each in measures for r in each(target, seeds)))
        if "optimiser" in given.figures:
            yield Table("regret of the optimiser", headings, optimiser(seeds))

    return print_tables(tables())


if __name__ == "__main__":
    sys.exit(main())
