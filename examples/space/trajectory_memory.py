"""Spiking oscillators remember a path of 10 s, and recall where it was at each age.

python examples/space/trajectory_memory.py [TARGET] [--oscillators 128]
"""

import numpy as np
from showing import INNER_ARENA, WIDE_ARENA, panels, parser_for, rates_on, run, show

import neurocompile as nc

DURATION, SYNAPSE, NEURONS_EACH = 10.0, 0.05, 200
AGES = np.linspace(0.25, 9.75, 39)


def path_of(seed: int) -> np.ndarray:
    return nc.ssp.smooth_path(INNER_ARENA, DURATION, bandwidth=0.3, seed=seed)


def spacetime_of(oscillators: int, seed: int) -> nc.SspSpace:
    return nc.SspSpace.random([*WIDE_ARENA, (0, DURATION)], 2 * oscillators + 1, 0.5, seed=seed)


def build(oscillators: int = 464, seed: int = 0, max_rates=(200, 400)) -> nc.Model:
    model = nc.Model("trajectory memory", seed=seed)
    memory = nc.space.trajectory_memory(
        model,
        "memory",
        model.input("position", 2, path_of(seed)),
        spacetime_of(oscillators, seed),
        NEURONS_EACH * oscillators,
        synapse=SYNAPSE,
        max_rates=max_rates,
    )
    model.probe("phasors", memory.phasors, synapse=SYNAPSE)
    return model


def remembered(target: str, oscillators: int, seed: int) -> np.ndarray:
    result = nc.compile(build(oscillators, seed, rates_on(target)), target).run()
    return spacetime_of(oscillators, seed).assemble(result["phasors"][-1])


def median_error(memory: np.ndarray, seed: int) -> float:
    recalled = nc.ssp.recall(spacetime_of(len(memory) // 2, seed), memory, AGES)
    true = path_of(seed)[-1 - np.round(1000 * AGES).astype(int)]
    return float(np.median(np.linalg.norm(recalled - true, axis=1)))


def main() -> None:
    parser = parser_for(__file__, __doc__)
    parser.add_argument("--oscillators", type=int, default=464)
    given = parser.parse_args()
    memory = remembered(given.target, given.oscillators, given.seed)
    show("median error of recall", median_error(memory, given.seed), "0.11")
    spacetime, path = spacetime_of(given.oscillators, given.seed), path_of(given.seed)[::-1]
    ages, plane = np.linspace(0, DURATION, 200), spacetime.without_last_axis
    maps = plane.similarity(nc.ssp.moments(spacetime, memory, ages), plane.grid(61))
    with panels(given.plot, columns=2) as row:
        for axis, axes in enumerate(row):
            extent = 0, DURATION, *plane.domain[axis]
            axes.imshow(maps.max(axis=2 - axis).T, origin="lower", extent=extent, aspect="auto")
            axes.plot(np.arange(len(path)) / 1000, path[:, axis], "w--", label="true")
            axes.set(xlabel="age (s)", ylabel="xy"[axis], title="similarity to the memory")
            axes.legend()


if __name__ == "__main__":
    run(main)
