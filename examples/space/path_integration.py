"""Spiking oscillators follow a position for 20 s, from its velocity alone.

python examples/space/path_integration.py [TARGET] [--neurons 5400]
"""

import numpy as np
from showing import INNER_ARENA, WIDE_ARENA, panels, parser_for, rates_on, run, show

import neurocompile as nc

SPACE = nc.SspSpace.hexagonal(WIDE_ARENA, 3, 1, length_scale=0.2, scale_range=(0.5, 2))
DURATION, STILL_STEPS, SYNAPSE = 20.0, 100, 0.05
SCORED = slice(300, None, 10)
REFERENCE = {13_500: "0.065 in Nengo", 5400: "the position is lost in Nengo"}


def path_of(seed: int) -> np.ndarray:
    path = nc.ssp.smooth_path(INNER_ARENA, DURATION, bandwidth=0.2, seed=seed)
    return np.pad(path[:-STILL_STEPS], [(STILL_STEPS, 0), (0, 0)], mode="edge")


def velocity_of(path: np.ndarray) -> np.ndarray:
    return np.diff(path, axis=0, prepend=path[:1]) / 0.001


def build(neurons: int = 13_500, seed: int = 0, max_rates=(200, 400)) -> nc.Model:
    model, path = nc.Model("path integration", seed=seed), path_of(seed)
    integrator = nc.space.path_integrator(
        model,
        "integrator",
        model.input("velocity", 2, velocity_of(path)),
        SPACE,
        neurons,
        top_speed=np.linalg.norm(velocity_of(path), axis=1).max(),
        start=path[0],
        synapse=SYNAPSE,
        max_rates=max_rates,
    )
    model.probe("pointer", integrator.pointer, synapse=SYNAPSE)
    return model


def track(target: str, neurons: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The decoded and the true present positions."""
    result = nc.compile(build(neurons, seed, rates_on(target)), target).run()
    return SPACE.decode(result["pointer"][SCORED]), path_of(seed)[SCORED]


def main() -> None:
    parser = parser_for(__file__, __doc__)
    parser.add_argument("--neurons", type=int, default=13_500)
    given = parser.parse_args()
    decoded, true = track(given.target, given.neurons, given.seed)
    errors = np.linalg.norm(decoded - true, axis=1)
    show("mean error of the position", errors.mean(), REFERENCE.get(given.neurons, "none"))
    with panels(given.plot, columns=2) as (plane, course):
        plane.plot(*true.T, color="grey", label="true")
        plane.plot(*decoded.T, label="decoded")
        plane.legend()
        course.plot(np.linspace(0.3, DURATION, len(errors)), errors)
        course.set(xlabel="time (s)", ylabel="error")


if __name__ == "__main__":
    run(main)
