"""The Learned Legendre Predictor learns where a bouncing ball will be over the next 0.5 s.

python examples/time/ball.py [TARGET] [--context legendre|ssp] [--neuron lif] [--time SECONDS]
"""

import numpy as np
from presenting import DT, arguments, panels, show

import neurocompile as nc
from neurocompile.maths.lti import legendre_delay

DURATION, PERIOD, WINDOW, ORDER = 100.0, 2.0, 0.5, 10
LESSON_STEPS = 10
SMOOTHING = 0.015
TAU = 0.02  # any will do
HORIZONS = np.linspace(0, WINDOW, 10)
RATES = {"legendre": 2.5e-4, "ssp": 3e-4}
REFERENCE = {"legendre": 0.061, "ssp": 0.15}  # at 100 s


def position(t: np.ndarray) -> np.ndarray:
    """It sets out from (0, 1) with the velocity (2, 2), between walls at -1 and 1."""
    return 1 - np.abs((2 * t[..., None] + [1, 2]) % 4 - 2)


def build(
    context: str = "legendre",
    neuron: str = "lif-rate",
    duration: float = DURATION,
    neurons: int = 1000,
    seed: int = 0,
) -> nc.Model:
    model, t = nc.Model("bouncing ball", seed=seed), DT * (1 + np.arange(round(duration / DT)))
    ball = model.input("ball", 2, position(t))
    if context == "ssp":
        velocity = 2 * np.sign(position(t + DT / 2) - position(t))
        space = nc.SspSpace.random([(-2, 2)] * 2 + [(-10, 10)] * 2, size=63, seed=seed)
        point = model.input("point", 4, np.hstack([2 * position(t), 5 * velocity]))
        seen, size, radius = model.ssp("seen", point, space), space.size, 1
    else:
        # A loop of sums is integrated exactly.
        A, B = (np.kron(np.eye(2), part) for part in legendre_delay(ORDER, WINDOW))
        seen, size, radius = model.sum("seen", len(A)), len(A), 2
        model.connect(ball, seen, synapse=TAU, transform=TAU * B)
        model.connect(seen, seen, synapse=TAU, transform=np.eye(size) + TAU * A)
    cells = model.population(
        "cells",
        neurons,
        size,
        neuron=neuron,
        radius=radius,
        max_rates=(200, 400),
        intercepts=intercepts(neurons, size, seed),
    )
    model.connect(seen, cells, synapse=None)
    future = nc.legendre_predictor(
        model, "future", cells, ball, window=WINDOW, order=ORDER, rate=RATES[context]
    )
    # What the rule remembers changes slowly, so one large lesson does for several steps.
    lessons = model.input("lessons", 1, LESSON_STEPS * (np.arange(len(t)) % LESSON_STEPS == 0))
    model.connect(lessons, future.learn, synapse=None)
    # Spikes need smoothing, whose delay is made up for by looking that much further ahead.
    smoothing = 0.0 if neuron.endswith("rate") else SMOOTHING
    ahead = nc.window_readout(np.minimum(HORIZONS + smoothing, WINDOW), WINDOW, ORDER, inputs=2)
    model.probe("ahead", future, transform=ahead, synapse=smoothing)
    return model


def intercepts(neurons: int, dimensions: int, seed: int) -> np.ndarray:
    """One coordinate of random unit vectors in two dimensions more."""
    vectors = np.random.default_rng(seed).normal(size=(neurons, dimensions + 2))
    return vectors[:, 0] / np.linalg.norm(vectors, axis=1)


def errors(ahead: np.ndarray) -> np.ndarray:
    """For each period of the ball, the RMSE over both coordinates and all horizons."""
    steps = round(PERIOD / DT)
    true = position(DT * (1 + np.arange(steps))[:, None] + HORIZONS).swapaxes(1, 2)
    periods = ahead[: len(ahead) // steps * steps].reshape(-1, *true.shape)
    return np.sqrt(np.mean((periods - true) ** 2, axis=(1, 2, 3)))


def measure(model: nc.Model, target: str) -> tuple[np.ndarray, np.ndarray]:
    ahead = nc.compile(model, target).run()["ahead"]
    return errors(ahead), ahead


def main() -> None:
    given = arguments(__file__, __doc__, context="legendre", neuron="lif-rate", time=DURATION)
    neuron = "lif" if given.target == "loihi" else given.neuron  # It has no rate neurons.
    model = build(given.context, neuron, given.time, seed=given.seed)
    curve, ahead = measure(model, given.target)
    show(f"RMSE at {given.time:g} s", curve[-1], f"reference {REFERENCE[given.context]} at 100 s")
    with panels(given.plot, 2) as (learning, paths):
        learning.plot(PERIOD * (1 + np.arange(len(curve))), curve)
        learning.set(xlabel="time (s)", ylabel="RMSE", ylim=(0, None))
        last = np.arange(len(ahead) - round(PERIOD / DT), len(ahead))
        paths.plot(DT * last, position(DT * (last + 1))[:, 0], "k:", label="ball")
        for step in last[::250]:
            paths.plot(DT * step + HORIZONS, ahead[step, : len(HORIZONS)])
        paths.set(title="predictions, each from where it begins", xlabel="time (s)", ylabel="x")


if __name__ == "__main__":
    main()
