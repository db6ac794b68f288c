"""A spiking Legendre Delay Network, which plays its input back half a second later.

neurocompile run examples/delay.py -t loihi --plot out.png
"""

import neurocompile as nc


def build(neurons: int = 1200, order: int = 6, window: float = 0.5) -> nc.Model:
    model = nc.Model("delay", seed=0)
    u = model.input("u", 1, nc.signals.noise(high=2.0, rms=0.3))
    memory = nc.delay_network(model, "memory", window=window, order=order, neurons=neurons)
    model.connect(u, memory, synapse=None)
    model.probe("delayed", memory, synapse=0.02)
    return model
