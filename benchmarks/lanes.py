"""A model to time, as a script that the commands take too."""

from typing import Any

import neurocompile as nc

LEAK = 0.8


def product(x: Any) -> Any:
    return x[0] * x[1]


def build(scale: int = 1, neurons: int = 300) -> nc.Model:
    """Lanes side by side. Each multiplies two signals and remembers the product for a while."""
    model = nc.Model("lanes", seed=3)
    u = model.input("u", 2, nc.signals.sine([0.8, 0.5], 0.6))
    total = model.sum("total")
    for lane in range(4 * scale):
        pair = model.population(f"pair {lane}", neurons, 2)
        memory = model.population(f"memory {lane}", neurons // 2)
        model.connect(u, pair)
        model.connect(pair, memory, function=product, transform=1 - LEAK, synapse=0.05)
        model.connect(memory, memory, transform=LEAK, synapse=0.05)
        model.connect(memory, total, transform=0.25 / scale, synapse=None)
    model.probe("out", total, synapse=0.02)
    return model
