"""Time cells: after a pulse neurons fire in turn, and the later a field, the wider it is.

python examples/time/time_cells.py [TARGET]
"""

import numpy as np
from presenting import DT, arguments, panels, show
from scipy.stats import spearmanr

import neurocompile as nc
from neurocompile.maths.lti import fourier_delay, legendre_delay

START, END, TAU = 0.2, 5.2, 0.1
STRETCH = 3  # the hand-specified cells run this many times slower than their curves say
REFERENCE = {"hand-specified": "0.86 to 0.93", "legendre": "0.48", "fourier": "0.34 to 0.49"}


def build(kind: str = "hand-specified", neurons: int = 200, seed: int = 0) -> nc.Model:
    model, rng = nc.Model(f"{kind} time cells", seed=seed), np.random.default_rng(seed)
    pulse = model.input("pulse", 1, nc.signals.pulse(10, 0.1))
    if kind == "hand-specified":
        widths = 0.1 + 2 * (1 - np.linspace(0, 1, neurons) ** 0.33)
        signs, bias = rng.choice([-1, 1], neurons), rng.uniform(-10, 10, neurons)
        cells = nc.time_cells(
            model,
            "cells",
            STRETCH * signs * widths,
            helpers=0,
            radius=1,
            neuron="relu",
            max_rates=100 + bias,  # J = 100 xi + bias
            intercepts=-bias / 100,
            synapse=STRETCH * TAU,
            training=nc.signals.noise(high=1, rms=0.7, period=200, seed=1000 + seed),
        )
        model.connect(pulse, cells, synapse=None)
        model.probe("rates", cells.neurons[np.flatnonzero(signs > 0)], synapse=0.2)
        return model
    # These are wired by the classic mapping, and the pulse drives them past their radius.
    A, B = (legendre_delay if kind == "legendre" else fourier_delay)(order=7, window=5.0)
    tuning = {
        "max_rates": (50, 100),
        # Steeper Fourier cells would pass 1,000 Hz, and on Loihi fire once a step at most.
        "intercepts": (-1, 0.4 if kind == "fourier" else 0.9),
        "encoders": rng.normal(size=(neurons, 7)),
    }
    cells = model.population("cells", neurons, 7, neuron="relu", radius=1, **tuning)
    model.connect(pulse, cells, synapse=TAU, transform=TAU * B * (13.5 if kind == "fourier" else 1))
    model.connect(cells, cells, synapse=TAU, transform=np.eye(7) + TAU * A)
    model.probe("rates", cells.neurons, synapse=0.2)
    return model


def measure(model: nc.Model, target: str) -> tuple[float, np.ndarray]:
    """The rank correlation of peak time and width; and the fields, in the order of their peaks."""
    rates = nc.compile(model, target).run(END)["rates"][round(START / DT) :].T
    active = rates[rates.max(axis=1) > 0]
    fields = active / active.max(axis=1, keepdims=True)
    peaks, widths = fields.argmax(axis=1), np.sum(fields > 0.5, axis=1)
    return float(spearmanr(peaks, widths).statistic), fields[np.argsort(peaks)]


def main() -> None:
    given = arguments(__file__, __doc__)
    with panels(given.plot, 1, len(REFERENCE)) as all_axes:
        for (kind, reference), axes in zip(REFERENCE.items(), all_axes, strict=True):
            correlation, fields = measure(build(kind, seed=given.seed), given.target)
            show(f"{kind}, {len(fields)} active", correlation, f"reference {reference}")
            axes.imshow(fields[:, ::10], aspect="auto", extent=(START, END, len(fields), 0))
            axes.set(title=kind, xlabel="time (s)", ylabel="neuron, by peak time")


if __name__ == "__main__":
    main()
