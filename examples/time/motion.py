"""A neuron whose temporal encoder is a drifting Gabor patch prefers motion downwards.

python examples/time/motion.py [TARGET] [--pixels N]
"""

import numpy as np
from matplotlib.colors import CenteredNorm
from presenting import DT, arguments, panels, show

import neurocompile as nc

FREQUENCY = 1.5  # cycles a unit, and so a second
WINDOW = 3.0  # seconds, by which the encoder has died out
DURATION, SETTLED = 7.0, 3000
FRAME_RATE, CONTRAST = 100, 0.8
FULL_RESPONSE = np.pi * 0.25**2 * 0.5  # to a grating that matches


def coordinates(pixels: int) -> tuple[np.ndarray, np.ndarray]:
    across, up = np.meshgrid(*[np.linspace(-1, 1, pixels)] * 2)
    return across.ravel(), up.ravel()


def encoder(pixels: int) -> np.ndarray:
    """A row of pixels for each 10 ms ago."""
    across, up = coordinates(pixels)
    ago = np.arange(0, WINDOW + 0.005, 0.01)[:, None]
    envelope = np.exp(-(across**2 + up**2) / (2 * 0.25**2) - ago / 0.5) * (2 / (pixels - 1)) ** 2
    return envelope * np.cos(2 * np.pi * FREQUENCY * (up - ago))


def grating(speed: float, pixels: int, duration: float = DURATION) -> np.ndarray:
    times = np.arange(round(duration * FRAME_RATE))[:, None] / FRAME_RATE
    return CONTRAST * np.sin(2 * np.pi * FREQUENCY * (coordinates(pixels)[1] - speed * times))


def build(neurons: int = 200, pixels: int = 15, seed: int = 0) -> nc.Model:
    model = nc.Model("motion", seed=seed)
    image = model.input("image", pixels**2, grating(-1, pixels), rate=FRAME_RATE, range=1)
    cells = nc.temporal_population(model, "cells", [encoder(pixels)], WINDOW, helpers=neurons - 1)
    model.connect(image, cells, synapse=None)
    model.probe("drive", cells, synapse=0.02, transform=1 / FULL_RESPONSE)
    model.probe("rate", cells.neurons[0], synapse=0.05)
    return model


def measure(model: nc.Model, target: str, pixels: int = 15) -> tuple[float, dict[str, nc.Result]]:
    """How many times as strongly a grating drives the first neuron when it moves down as up."""
    program = nc.compile(model, target)
    results = {
        name: program.run(inputs={"image": grating(speed, pixels)}, rate=FRAME_RATE)
        for name, speed in (("down", -1), ("up", 1))
    }
    wave = np.exp(2j * np.pi * FREQUENCY * DT * np.arange(round(DURATION / DT) - SETTLED))
    down, up = (abs(wave @ result["drive"][SETTLED:, 0]) for result in results.values())
    return float(down / up), results


def main() -> None:
    given = arguments(__file__, __doc__, pixels=15)
    ratio, results = measure(
        build(pixels=given.pixels, seed=given.seed), given.target, given.pixels
    )
    show("amplitude, down over up", ratio, "in theory 9.5")
    with panels(given.plot, 3) as (field, drive, rate):
        middle = encoder(101).reshape(-1, 101, 101)[:, :, 50]
        field.imshow(
            middle.T,
            aspect="auto",
            origin="lower",
            extent=(0, WINDOW, -1, 1),
            cmap="RdBu",
            norm=CenteredNorm(),
        )
        field.set(title="temporal encoder", xlabel="seconds ago", ylabel="height")
        for name, result in results.items():
            drive.plot(result.t, result["drive"], label=name)
            rate.plot(result.t, result["rate"], label=name)
        drive.set(ylabel="drive, decoded")
        rate.set(xlabel="time (s)", ylabel="rate (Hz)")


if __name__ == "__main__":
    main()
