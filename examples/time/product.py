"""The product of two signals at different delays, read from one population.

python examples/time/product.py [TARGET]
"""

import numpy as np
from presenting import SLOW_LIF, arguments, delayed, lowpass, nrmse, panels, show

import neurocompile as nc

DURATION, SETTLED = 40.0, 2000
REFERENCE = {(0, 0): 0.29, (0.5, 0.5): 0.32, (0.25, 0.75): 0.31, (0, 1): 0.47}  # by delays


def build(neurons: int = 1000, training: float = 400, seed: int = 0) -> nc.Model:
    model = nc.Model("delayed product", seed=seed)
    u = model.input("u", 2, nc.signals.noise(high=1, rms=0.5, period=DURATION, seed=seed))
    signal = nc.signals.noise(high=1.2, rms=0.55, period=training, seed=1000 + seed)
    options = {"tuning": nc.TemporalTuning(radius=1, training=signal), **SLOW_LIF}
    memory = nc.delay_network(model, "memory", 1, 5, neurons, inputs=2, synapse=0.1, **options)
    model.connect(u, memory, synapse=None)
    model.probe("u", u)
    for first, second in REFERENCE:
        pair = nc.window_readout([first, second], window=1, order=5, inputs=2, bandwidth=1)[[0, 3]]
        factors = model.sum(f"factors at {first}, {second}", 2)
        model.connect(memory.state, factors, synapse=None, transform=pair)
        model.probe(f"{first}, {second}", factors, function=lambda x: x[0] * x[1], synapse=0.1)
    return model


def measure(
    model: nc.Model, target: str, duration: float = DURATION
) -> tuple[list[float], np.ndarray]:
    """For each pair of delays, the error; and the product, decoded and true."""
    result = nc.compile(model, target).run(duration)
    one, other = result["u"].T
    traces = np.array(
        [
            (result[f"{a}, {b}"][:, 0], lowpass(delayed(one, a) * delayed(other, b), 0.1))
            for a, b in REFERENCE
        ]
    )
    return [nrmse(*pair[:, SETTLED:]) for pair in traces], traces


def main() -> None:
    given = arguments(__file__, __doc__)
    errors, traces = measure(build(seed=given.seed), given.target)
    with panels(given.plot, 2, 2) as all_axes:
        for delays, error, (decoded, true), axes in zip(
            REFERENCE, errors, traces, all_axes, strict=True
        ):
            show(f"delays {delays}", error, f"reference {REFERENCE[delays]}")
            time = np.arange(10_000) / 1000
            axes.plot(time, decoded[: len(time)], label="decoded")
            axes.plot(time, true[: len(time)], "k:", label="true")
            axes.set(title=f"delays {delays} s", xlabel="time (s)")
        show("mean", float(np.mean(errors)), "reference 0.30 to 0.40")


if __name__ == "__main__":
    main()
