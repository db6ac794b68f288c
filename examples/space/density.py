"""A thousand samples as one vector, and spiking neurons whose rates are their density.

python examples/space/density.py [TARGET]
"""

import numpy as np
from scipy.stats import norm
from showing import panels, parser_for, run, show

import neurocompile as nc

GRID, CELL = np.linspace(-5, 10, 1000, retstep=True)
TRUE = 0.3 * norm.pdf(GRID) + 0.7 * norm.pdf(GRID, 5)
RATE, DURATION, SETTLING_STEPS = 50.0, 3.0, 500


def estimate(seed: int) -> nc.ssp.Density:
    density, rng = nc.ssp.Density((-5, 10), length_scale=1.0), np.random.default_rng(seed)
    density.add(rng.normal(0, 1, 300))
    density.add(rng.normal(5, 1, 700))
    return density


def build(seed: int = 0) -> nc.Model:
    model, density = nc.Model("density", seed=seed), estimate(seed)
    vector = model.input("vector", density.space.size, density.vector)
    cells = nc.space.density_neurons(model, "cells", vector, density.space, GRID, RATE)
    model.probe("rates", cells.neurons, synapse=0.1)
    return model


def in_neurons(target: str, seed: int) -> np.ndarray:
    rates = nc.compile(build(seed), target).run(DURATION)["rates"]
    return rates[SETTLING_STEPS:].mean(axis=0) / RATE


def l1_error(values: np.ndarray) -> float:
    return float(np.abs(values - TRUE).sum() * CELL)


def main() -> None:
    given = parser_for(__file__, __doc__).parse_args()
    density, rates = estimate(given.seed), in_neurons(given.target, given.seed)
    show("L1 error of the estimate", l1_error(density(GRID)), "0.095")
    show("L1 error of the neurons' rates", l1_error(rates), "none")
    show("entropy, nats", density.entropy, "2.04; truly 2.014")
    with panels(given.plot, side=5.0) as axes:
        axes.plot(GRID, rates, ".", markersize=2, label=f"rates / {RATE:g} Hz")
        axes.plot(GRID, density.quasi(GRID), label="quasi-probability")
        axes.plot(GRID, TRUE, "k--", label="true")
        axes.legend()


if __name__ == "__main__":
    run(main)
