"""Models and runs that are too large, each tried in a process of its own under a 2 GB cap.

python -m tests.limits.oversized
"""

import numpy as np

import neurocompile as nc
from benchmarks.confined import confined

MILLION = 10**6


def fed(neurons=100, dimensions=1, signal=0.1, target="reference", connect=(), **options):
    model = nc.Model()
    cells = model.population("x", neurons, dimensions, **options)
    model.connect(model.input("u", dimensions, signal), cells, **dict(connect))
    model.probe("y", cells, synapse=0.01)
    return nc.compile(model, target, cache=False)


def joined(transform):
    model = nc.Model()
    first, second = model.population("x", MILLION), model.population("z", MILLION)
    model.connect(first.neurons, second.neurons, transform=transform)


def many_populations():
    model = nc.Model()
    for index in range(50):
        model.probe(f"y{index}", model.population(f"x{index}", 50 * MILLION))
    nc.compile(model)


def outer_product():
    model = nc.Model()
    wide, narrow = model.input("u", MILLION, 0.1), model.sum("s")
    model.connect(wide, narrow, transform=np.ones((1, MILLION)), synapse=None)
    model.probe("y", narrow, transform=np.ones((MILLION, 1)))
    nc.compile(model).run(steps=1)


def plain(size, delay=0.0, synapse=None):
    model = nc.Model()
    model.connect(model.input("u", size, 0.1), model.sum("s", size), delay=delay, synapse=synapse)
    model.probe("y", "s")
    return nc.compile(model)


def block(states):
    model = nc.Model()
    A = np.broadcast_to(-1.0, (states, states))
    model.probe("y", model.lti("x", A, np.ones(states), neurons=100))
    nc.compile(model)


def layer(columns, cells=32, bits=None):
    model = nc.Model()
    source = model.input("u", bits or columns, 0.0)
    if bits:
        source = model.spatial_pooler("p", source, columns)
    model.connect(source, memory := model.sequence_memory("x", columns, cells))
    model.probe("y", memory.anomaly)
    nc.compile(model).run(steps=1)


def classifier():
    model = nc.Model()
    model.probe("y", model.classifier("x", model.input("u", 10**5, 0.0), categories=MILLION))
    nc.compile(model).run(steps=1)


def learning():
    model = nc.Model()
    model.probe("y", model.plastic("w", model.population("x", 30_000), rule=nc.RLS()))
    nc.compile(model).run(steps=1)


CASES = {
    "10^10 neurons": lambda: fed(10**10),
    "10^8 neurons": lambda: fed(10**8),
    "10^8 neurons on Loihi": lambda: fed(10**8, target="loihi"),
    "many large populations": many_populations,
    "10^8 dimensions": lambda: fed(100, 10**8),
    "10^6 neurons in 10^4 joint dimensions": lambda: fed(MILLION, 10**4, radius=1.0),
    "a dense 10^6 by 10^6": lambda: joined(np.broadcast_to(0.1, (MILLION, MILLION))),
    "a dense 10^6 by 10^6 of integers": lambda: joined(np.broadcast_to(1, (MILLION, MILLION))),
    "a dense 10^6 by 10^6 of lists": lambda: joined([[0.1] * MILLION] * MILLION),
    "a product of 10^6 by 10^6": outer_product,
    "10^6 states": lambda: block(MILLION),
    "8,000 states": lambda: block(8000),
    "a wide and long delay": lambda: plain(10**4, delay=1000.0),
    "an input of 10^8 dimensions": lambda: plain(10**8),
    "10^10 rows of input": lambda: fed(signal=np.broadcast_to(0.1, (10**10, 1))),
    "noise with a period of years": lambda: fed(signal=nc.signals.noise(1.0, period=1e8)),
    "10^10 cells": lambda: layer(10**8, 100),
    "10^8 cells": lambda: layer(MILLION, 100),
    "a pooler of 10^6 by 10^6": lambda: layer(MILLION, 1, MILLION),
    "a pooler of 10^4 by 10^5": lambda: layer(10**4, 1, 10**5),
    "a classifier of 10^5 by 10^6": classifier,
    "least squares on 30,000 neurons": learning,
    "a run of 10^10 steps": lambda: plain(1).run(steps=10**10),
    "a run of 10^15 steps to disk": lambda: plain(1).run(steps=10**15, spill=True),
    "a piece of 10^10 steps": lambda: plain(1).start().advance(10**10),
}

if __name__ == "__main__":
    fed().run(steps=1)
    for name, case in CASES.items():
        outcome = confined(case, seconds=10)
        print(f"{name:<40}{outcome.kind:<9}{outcome.seconds:5.1f} s  {outcome.text[:150]}")
