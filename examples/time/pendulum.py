"""PES learns a pendulum's present angle from its torque, and from its angle 0.75 s ago.

python examples/time/pendulum.py [TARGET] [--time SECONDS]
"""

import math

import numpy as np
from presenting import DT, SLOW_LIF, arguments, nrmse, panels, show
from scipy.signal import butter, sosfilt

import neurocompile as nc

DURATION, DELAY, GRAVITY = 200.0, 0.75, 9.81
RATE, LAST_SHARE = 3e-3, 0.1
FROZEN_SHARE = 0.1
RADIUS = 0.7  # Slow inputs move few states, so that neurons seldom get further than this.
REFERENCE = {"both": "0.20 after 1000 s", "torque": "0.50", "angle": "1.15"}


class Pendulum:
    """Of 1 kg and 1 m, with no friction. It gives its angle, less `center`, in units of `unit`."""

    def __init__(self, center: float = 0.0, unit: float = 1.0) -> None:
        self.center, self.unit = center, unit
        self.reset()

    def reset(self) -> None:
        self.angle, self.speed = 0.3, 0.0

    def __call__(self, t: float, torque: np.ndarray) -> float:
        self.speed += DT * (float(torque[0]) - GRAVITY * math.sin(self.angle))
        self.angle += DT * self.speed
        return (self.angle - self.center) / self.unit


def center_and_unit(values: np.ndarray) -> tuple[float, float]:
    return float(values.mean()), float(np.percentile(np.abs(values - values.mean()), 95))


def experiment(duration: float, seed: int) -> tuple[np.ndarray, Pendulum, np.ndarray]:
    """The torque of each step, a plant scaled by a dry run, and the rate's share in each step."""
    white = np.random.default_rng(seed).standard_normal(round(duration / DT))
    torque = sosfilt(butter(4, 0.2, fs=1 / DT, output="sos"), white)
    torque = torque[:, None] * 1.5 / np.sqrt(np.mean(torque**2))
    plant = Pendulum()
    angles = np.array([plant(0.0, row) for row in torque.tolist()])
    # A high rate learns fast and follows the latest error; a falling one ends on the average.
    progress = np.linspace(0, 1 / (1 - FROZEN_SHARE), len(torque))
    shares = np.where(progress < 1, 1 - (1 - LAST_SHARE) * progress, 0)
    return torque, Pendulum(*center_and_unit(angles)), shares


def build(
    heard: str = "both", duration: float = DURATION, neurons: int = 1000, seed: int = 0
) -> nc.Model:
    model = nc.Model("pendulum", seed=seed)
    torques, pendulum, shares = experiment(duration, seed)
    torque = model.input("torque", 1, torques)
    plant = model.host("plant", pendulum, range=2)
    model.connect(torque, plant, synapse=None)

    training = nc.signals.noise(high=0.7, rms=0.6, period=100, seed=1000 + seed)
    options = {"tuning": nc.TemporalTuning(radius=RADIUS, training=training), **SLOW_LIF}
    memory = nc.delay_network(model, "memory", 1, 5, neurons, inputs=2, synapse=0.1, **options)
    if heard != "angle":
        center, unit = center_and_unit(torques)
        sensed = model.input("sensed torque", 1, (torques - center) / unit)
        model.connect(sensed, memory[0], synapse=None)
    if heard != "torque":
        model.connect(plant, memory[1], synapse=None, delay=DELAY)

    guess = model.plastic("guess", memory, rule=nc.PES(RATE))
    model.connect(guess, guess.error, synapse=0.02)
    model.connect(plant, guess.error, synapse=0.02, transform=-1)
    model.connect(model.input("share of the rate", 1, shares), guess.learn, synapse=None)
    model.probe("predicted", guess, synapse=0.02)
    model.probe("angle", plant, synapse=0.02)
    return model


def frozen_error(predicted: np.ndarray, angle: np.ndarray) -> float:
    frozen = round(FROZEN_SHARE * len(angle))
    return nrmse(predicted[-frozen:], angle[-frozen:])


def measure(model: nc.Model, target: str) -> tuple[float, nc.Result]:
    result = nc.compile(model, target).run()
    return frozen_error(result["predicted"], result["angle"]), result


def main() -> None:
    given = arguments(__file__, __doc__, time=DURATION)
    with panels(given.plot, len(REFERENCE)) as all_axes:
        for (heard, reference), axes in zip(REFERENCE.items(), all_axes, strict=True):
            error, result = measure(build(heard, given.time, seed=given.seed), given.target)
            show(f"learning frozen, input: {heard}", error, f"reference {reference}")
            last = slice(-round(FROZEN_SHARE * len(result.t)), None)
            axes.plot(result.t[last], result["predicted"][last], label="predicted")
            axes.plot(result.t[last], result["angle"][last], "k:", label="angle")
            axes.set(title=f"input: {heard}", xlabel="time (s)")


if __name__ == "__main__":
    main()
