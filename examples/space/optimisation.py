"""Bayesian optimisation of three test functions, with one setting. It uses no neurons.

python examples/space/optimisation.py
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from showing import panels, parser_for, run, show

import neurocompile as nc

SAMPLES = 260


def branin_hoo(x, y):
    valley = y - 5.1 * x**2 / (4 * np.pi**2) + 5 * x / np.pi - 6
    return -(valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x) + 10)


def goldstein_price(x, y):
    first = 1 + (x + y + 1) ** 2 * (19 - 14 * x + 3 * x**2 - 14 * y + 6 * x * y + 3 * y**2)
    second = 30 + (2 * x - 3 * y) ** 2 * (18 - 32 * x + 12 * x**2 + 48 * y - 36 * x * y + 27 * y**2)
    return -first * second / 1e5


def himmelblau(x, y):
    return -((x**2 + y - 11) ** 2 + (x + y**2 - 7) ** 2 + x + y) / 100


class Problem(NamedTuple):
    function: Callable[[float, float], float]
    domain: list[tuple[float, float]]
    maximum: float
    published_average: float  # regret
    published_best: float


PROBLEMS = {
    "Branin-Hoo": Problem(branin_hoo, [(-5, 10), (0, 15)], -0.397887, 8.3, 1.55),
    "Goldstein-Price": Problem(goldstein_price, [(-2, 2)] * 2, -3e-5, 0.070, 2.3e-4),
    "Himmelblau": Problem(himmelblau, [(-5, 5)] * 2, 0.0707623, 0.26, 0.020),
}


def regrets(problem: Problem, seed: int) -> np.ndarray:
    optimiser, values = nc.ssp.Optimiser(problem.domain, seed=seed), []
    for _ in range(SAMPLES):
        point = optimiser.ask()
        values.append(problem.function(*point))
        optimiser.tell(point, values[-1])
    return problem.maximum - np.array(values)


def main() -> None:
    given = parser_for(__file__, __doc__, has_target=False).parse_args()
    with panels(given.plot, columns=3) as row:
        for axes, (name, problem) in zip(row, PROBLEMS.items(), strict=True):
            regret = regrets(problem, given.seed)
            show(f"{name}: average regret", regret.mean(), f"{problem.published_average:g}")
            show(f"{name}: best regret", regret.min(), f"{problem.published_best:g}")
            axes.semilogy(regret.cumsum() / np.arange(1, SAMPLES + 1), label="average so far")
            axes.semilogy(np.minimum.accumulate(regret), label="best so far")
            axes.set(title=name, xlabel="sample", ylabel="regret")
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_formatter("")
            axes.legend()


if __name__ == "__main__":
    run(main)
