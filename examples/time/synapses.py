"""One Legendre memory, realised with alpha synapses, mixed time constants and adapting neurons.

python examples/time/synapses.py [TARGET]
"""

import numpy as np
from presenting import SLOW_LIF, arguments, nrmse, panels, show

import neurocompile as nc

DURATION, SETTLED = 20.0, 2000
KINDS = {
    "alpha synapses": {"synapse": nc.Alpha(0.05)},
    "mixed time constants": {"synapse": nc.Mixed((0.025, 0.05, 0.1, 0.15, 0.2))},
    "adaptive LIF": {"synapse": 0.1, "neuron": nc.AdaptiveLIF(tau_n=0.1, inc_n=0.02)},
}
# Of a plain solve in current space, and of the classic mapping.
REFERENCE = dict(zip(KINDS, [(0.16, 1.59), (0.14, 0.33), (0.22, 0.92)], strict=True))


def build(kind: str = "alpha synapses", neurons: int = 200, seed: int = 0) -> nc.Model:
    model = nc.Model(kind, seed=seed)
    u = model.input("u", 1, nc.signals.noise(high=1, rms=0.4, period=DURATION, seed=seed))
    options = {"tuning": nc.TemporalTuning(radius=1), **SLOW_LIF, **KINDS[kind]}
    memory = nc.delay_network(model, "memory", window=1, order=5, neurons=neurons, **options)
    model.connect(u, memory, synapse=None)
    model.probe("state", memory.state, synapse=0.1)
    return model


def measure(model: nc.Model, target: str, duration: float = DURATION) -> tuple[float, np.ndarray]:
    """The error of the state; and that state, decoded and ideal."""
    states = np.array([nc.compile(model, on).run(duration)["state"] for on in (target, "ideal")])
    return nrmse(*states[:, SETTLED:]), states


def main() -> None:
    given = arguments(__file__, __doc__)
    with panels(given.plot, len(KINDS)) as all_axes:
        for kind, axes in zip(KINDS, all_axes, strict=True):
            error, (decoded, ideal) = measure(build(kind, seed=given.seed), given.target)
            show(kind, error, "reference {}; classic mapping {}".format(*REFERENCE[kind]))
            time = np.arange(6000) / 1000
            axes.plot(time, decoded[:6000])
            axes.plot(time, ideal[:6000], "k:", linewidth=1)
            axes.set(title=f"{kind} (dotted: ideal)", xlabel="time (s)", ylabel="state")


if __name__ == "__main__":
    main()
