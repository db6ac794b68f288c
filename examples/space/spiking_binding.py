"""Spiking neurons bind the pointers of two moving points, which gives that of their sum.

python examples/space/spiking_binding.py [TARGET]
"""

import numpy as np
from showing import ARENA, panels, parser_for, run, show

import neurocompile as nc

SPACE = nc.SspSpace.hexagonal(ARENA, 3, 3, length_scale=0.3, scale_range=(0.5, 2))


def build(neurons: int = 8000, seed: int = 0) -> nc.Model:
    model = nc.Model("binding", seed=seed)
    first = model.input("first", 2, nc.signals.sine(0.5, 0.5, [0, np.pi / 2]))
    second = model.input("second", 2, nc.signals.sine(2.0, 0.25, [np.pi / 2, 0]))
    pointers = model.ssp("a", first, SPACE), model.ssp("b", second, SPACE)
    model.probe("bound", nc.space.binding(model, "binding", *pointers, neurons), synapse=0.01)
    return model


def main() -> None:
    given = parser_for(__file__, __doc__).parse_args()
    bound, ideal = (
        SPACE.decode(nc.compile(build(seed=given.seed), target).run(2.1)["bound"][100::5])
        for target in (given.target, "ideal")
    )
    show("distance from the ideal's sum", np.linalg.norm(bound - ideal, axis=1).mean(), "0")
    with panels(given.plot) as axes:
        axes.plot(*ideal.T, color="grey", label="ideal")
        axes.plot(*bound.T, label=given.target)
        axes.legend()


if __name__ == "__main__":
    run(main)
