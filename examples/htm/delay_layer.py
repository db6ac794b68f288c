"""A layer watches a spiking delay network, learns its rhythm, and notices when that changes.

python examples/htm/delay_layer.py loihi

The neurons step every millisecond, and the encoders, pooler and layer every 50.
"""

import numpy as np
from letters import arguments, plot

import neurocompile as nc

PERIOD, CHANGE, DURATION = 0.05, 30.0, 33.0


def rhythm(time: float) -> float:
    return 0.8 * np.sin(2 * np.pi * time * (1.0 if time < CHANGE else 1.6))


def build(seed: int = 0) -> nc.Model:
    model = nc.Model("delay layer", seed=seed)
    delays = [0.1, 0.25, 0.4]
    memory = nc.delay_network(model, "memory", window=0.4, order=6, neurons=900, delays=delays)
    model.connect(model.input("u", 1, rhythm), memory, synapse=None)
    encoders = []
    for tap, delay in enumerate(delays):
        encoder = model.encoder(f"{delay:g} s ago", range=(-1, 1), size=100, period=PERIOD)
        model.connect(memory[tap], encoder, synapse=0.02)
        encoders.append(encoder)
    pooler = model.spatial_pooler("pooler", encoders, 1024, learn=False, period=PERIOD)
    layer = model.sequence_memory("layer", 1024, 4, preset="nupic", period=PERIOD)
    model.connect(pooler, layer)
    model.probe("delayed", memory[-1], synapse=0.02)
    model.probe("anomaly", layer.anomaly)
    return model


def main() -> None:
    given = arguments(__file__, __doc__)
    result = nc.compile(build(given.seed), given.target).run(DURATION)
    anomaly, since = result["anomaly"][:, 0], result.t - CHANGE
    print(f"mean raw anomaly before the change: {anomaly[(since > -3) & (since < 0)].mean():.2f}")
    print(f"and after it: {anomaly[since > 0].mean():.2f} (0 is all predicted, 1 is nothing)")
    with plot(given.plot, xlabel="time (s)", title=f"A rhythm changes, on {given.target}") as axes:
        axes.plot(result.t, result["delayed"], color="lightgrey", label="decoded from spikes")
        axes.plot(result.t, anomaly, label="raw anomaly")


if __name__ == "__main__":
    main()
