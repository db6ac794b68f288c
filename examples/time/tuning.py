"""Bell-shaped tuning to a direction, and tuning to an orientation.

python examples/time/tuning.py [TARGET]
"""

import numpy as np
from presenting import DT, arguments, panels, show

import neurocompile as nc

TURNS = {"direction": 1, "orientation": 2}  # of the encoded vector, for one of the stimulus
ANGLES, DWELL, INTERCEPT = np.radians(np.arange(0, 360, 5)), 0.25, 0.3


def build(kind: str = "direction", neurons: int = 8, seed: int = 0) -> nc.Model:
    def encoded(angles: np.ndarray) -> np.ndarray:
        return np.column_stack([np.cos(TURNS[kind] * angles), np.sin(TURNS[kind] * angles)])

    model = nc.Model(kind, seed=seed)
    encoders = encoded(np.arange(neurons) * 2 * np.pi / neurons / TURNS[kind])
    cells = model.population(
        "cells", neurons, 2, radius=1, encoders=encoders, intercepts=INTERCEPT, max_rates=100
    )
    model.connect(model.input("stimulus", 2, encoded(ANGLES), rate=1 / DWELL), cells)
    model.probe("rates", cells.neurons)
    return model


def measure(model: nc.Model, target: str) -> tuple[float, np.ndarray]:
    """The mean width of a field in degrees, and each neuron's rate at each angle."""
    spikes = nc.compile(model, target).run()["rates"]
    rates = spikes.reshape(len(ANGLES), round(DWELL / DT), -1)[:, 20:].mean(axis=1)
    return 360 * float(np.mean(rates > 0)) / TURNS[model.name], rates


def expected_width(kind: str) -> float:
    return 2 * float(np.degrees(np.arccos(INTERCEPT))) / TURNS[kind]


def main() -> None:
    given = arguments(__file__, __doc__)
    with panels(given.plot, len(TURNS)) as all_axes:
        for kind, axes in zip(TURNS, all_axes, strict=True):
            width, rates = measure(build(kind, seed=given.seed), given.target)
            show(f"{kind}: width in degrees", width, f"in theory {expected_width(kind):.1f}")
            axes.plot(np.degrees(ANGLES), rates)
            axes.set(title=kind, xlabel="angle of the stimulus (degrees)", ylabel="rate (Hz)")


if __name__ == "__main__":
    main()
