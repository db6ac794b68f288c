"""The Legendre Delay Network and the Modified Fourier system play back any part of a second.

python examples/time/memories.py [TARGET]
"""

import numpy as np
from presenting import SLOW_LIF, arguments, delayed, lowpass, nrmse, panels, show

import neurocompile as nc
from neurocompile.report.tuning import temporal_encoders

DURATION, SETTLED, BANDWIDTH = 30.0, 2000, 2.0
DELAYS = np.linspace(0, 1, 21)
WITHOUT_NEURONS = {"legendre": 0.03, "fourier": 0.10}


def build(basis: str = "legendre", neurons: int = 1000, seed: int = 0) -> nc.Model:
    model = nc.Model(f"{basis} memory", seed=seed)
    u = model.input("u", 1, nc.signals.noise(BANDWIDTH, rms=0.4, period=DURATION, seed=seed))
    options = {"basis": basis, "bandwidth": BANDWIDTH, "tuning": nc.TemporalTuning(), **SLOW_LIF}
    memory = nc.delay_network(model, "memory", 1, 7, neurons, DELAYS, synapse=0.1, **options)
    model.connect(u, memory, synapse=None)
    model.probe("u", u)
    model.probe("past", memory, synapse=0.05)
    return model


def errors(result: nc.Result) -> list[float]:
    smooth = lowpass(result["u"][:, 0], 0.05)
    pairs = zip(result["past"].T, DELAYS, strict=True)
    return [nrmse(past[SETTLED:], delayed(smooth, delay)[SETTLED:]) for past, delay in pairs]


def main() -> None:
    given = arguments(__file__, __doc__)
    with panels(given.plot, 2, 2) as all_axes:
        for index, (basis, reference) in enumerate(WITHOUT_NEURONS.items()):
            model, (curves, accuracy) = build(basis, seed=given.seed), all_axes[index::2]
            programs = {on: nc.compile(model, on) for on in ("ideal", given.target)}
            for on, program in programs.items():
                found = errors(program.run(DURATION))
                known = f"reference {reference:.2f} without neurons"
                show(f"{basis} on {on}", float(np.mean(found)), known)
                accuracy.plot(DELAYS, found, label=on)
            accuracy.set(xlabel="delay (s)", ylabel="NRMSE")
            if given.target != "ideal":
                ago, encoders = temporal_encoders(programs[given.target], "memory", window=1.5)
                curves.plot(ago, encoders[:, :6, 0])
            curves.set(title=f"{basis}: temporal encoders", xlabel="seconds ago")


if __name__ == "__main__":
    main()
