"""A Legendre Memory Unit with given weights, in exact arithmetic and in spiking neurons.

python examples/time/lmu.py [TARGET]
"""

import numpy as np
from presenting import DT, arguments, nrmse, panels, show
from scipy.signal import cont2discrete

import neurocompile as nc
from neurocompile.maths.lti import legendre_delay

UNITS, ORDER, THETA, PERIOD, TOKENS = 3, 4, 6.0, 0.1, 40


def cell(seed: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Random weights stand in for trained ones. With them comes a sequence of inputs."""
    rng, weights = np.random.default_rng(seed), {}
    for part, size, strength in (("x", 1, 0.8), ("h", UNITS, 0.2), ("m", ORDER, 0.2)):
        weights[f"e_{part}"] = strength * rng.uniform(-1, 1, size)
        weights[f"W_{part}"] = rng.uniform(-1, 1, (UNITS, size)) / np.sqrt(size)
    return weights, rng.uniform(-1, 1, (TOKENS, 1))


def by_its_equations(w: dict[str, np.ndarray], sequence: np.ndarray) -> np.ndarray:
    Ad, Bd, *_ = cont2discrete((*legendre_delay(ORDER, THETA), np.eye(ORDER), 0), 1.0)
    h, m, outputs = np.zeros(UNITS), np.zeros(ORDER), []
    for x in sequence:
        m = Ad @ m + Bd[:, 0] * (w["e_x"] @ x + w["e_h"] @ h + w["e_m"] @ m)
        outputs.append(h := np.tanh(w["W_x"] @ x + w["W_h"] @ h + w["W_m"] @ m))
    return np.array(outputs)


def build(neurons: int = 1400, seed: int = 0) -> nc.Model:
    model, (weights, sequence) = nc.Model("LMU", seed=seed), cell(seed)
    x = model.input("x", 1, sequence, rate=1 / PERIOD)
    model.probe("exact", nc.legendre_memory_unit(model, "cell", x, weights, THETA, period=PERIOD))
    h = nc.legendre_memory_unit(model, "neurons", x, weights, THETA, period=PERIOD, neurons=neurons)
    model.probe("spiking", h)
    return model


def measure(
    target: str, neurons: int = 1400, seed: int = 0
) -> tuple[dict[str, float], dict[str, np.ndarray]]:
    """Of both forms: the error, and h for each input."""
    result, steps = nc.compile(build(neurons, seed), target).run(), round(PERIOD / DT)
    outputs = {
        name: result[name].reshape(TOKENS, steps, UNITS)[:, steps // 2 : -steps // 5].mean(axis=1)
        for name in ("exact", "spiking")
    }
    wanted = by_its_equations(*cell(seed))
    return {name: nrmse(h, wanted) for name, h in outputs.items()}, outputs


def main() -> None:
    given = arguments(__file__, __doc__)
    errors, outputs = measure(given.target, seed=given.seed)
    for name, error in errors.items():
        show(f"{name} cell", error, "against its equations, which score 0")
    with panels(given.plot, 1) as (axes,):
        axes.plot(outputs["spiking"])
        axes.plot(outputs["exact"], "k:")
        axes.set(title="h in spiking neurons (dotted: exact)", xlabel="input")


if __name__ == "__main__":
    main()
