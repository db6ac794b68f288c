"""Networks in the style of Nengo's tutorials, written as a Nengo user would, with nothing declared.

Each function fills in the network that is open, and gives the object to probe. `scale` multiplies
the numbers of neurons. None connects to a slice of an ensemble, which nengo-loihi cannot build.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import nengo
import numpy as np
from nengo.processes import Piecewise

from benchmarks.accuracy_models import DT, noise, with_peak

TAU = 0.1


def wave(seed: int, duration: float, dimensions: int = 1, peak: float = 0.9) -> nengo.Node:
    rows = with_peak(noise(seed, duration, 2.0, 1.0, dimensions), peak)
    return nengo.Node(lambda t: rows[min(int(t / DT - 1e-6), len(rows) - 1)])


def steps(seed: int, times: list[float], low: float, high: float, size: int = 1) -> nengo.Node:
    levels = np.random.default_rng(seed).uniform(low, high, (len(times), size))
    return nengo.Node(Piecewise(dict(zip(times, levels, strict=True))))


def fed(source: Any, neurons: int, **options: Any) -> nengo.Ensemble:
    ensemble = nengo.Ensemble(neurons, source.size_out, **options)
    nengo.Connection(source, ensemble)
    return ensemble


def channel(seed: int, scale: int) -> Any:
    return fed(fed(wave(seed, 2), 100 * scale), 100 * scale)


def squaring(seed: int, scale: int) -> Any:
    squared = nengo.Ensemble(100 * scale, 1)
    nengo.Connection(fed(wave(seed, 2), 100 * scale), squared, function=np.square)
    return squared


def multiplication(seed: int, scale: int) -> Any:
    both, product = nengo.Ensemble(220 * scale, 2, radius=15), nengo.Ensemble(100 * scale, 1, 100)
    for index in range(2):
        factor = steps(seed + 100 * index, [0, 0.4, 0.8, 1.2, 1.6], -10, 10)
        nengo.Connection(fed(factor, 100 * scale, radius=10), both, transform=np.eye(2)[:, [index]])
    nengo.Connection(both, product, function=lambda x: x[0] * x[1])
    return product


def pushes(seed: int, size: float) -> nengo.Node:
    """Its integral goes up, down past zero, and back."""
    up, down, back = size * np.random.default_rng(seed).uniform(0.8, 1, 3) * [1, -1.6, 1]
    return nengo.Node(Piecewise({0: 0, 0.2: up, 1: 0, 1.5: down, 2.3: 0, 3: back, 3.5: 0}))


def integrator(seed: int, scale: int) -> Any:
    memory = nengo.Ensemble(100 * scale, 1)
    nengo.Connection(pushes(seed, 1.0), memory, transform=TAU, synapse=TAU)
    nengo.Connection(memory, memory, synapse=TAU)
    return memory


def controlled_integrator(seed: int, scale: int) -> Any:
    memory = nengo.Ensemble(225 * scale, 2, radius=1.5)
    nengo.Connection(pushes(seed, 1.0), memory, transform=[[TAU], [0]], synapse=TAU)
    nengo.Connection(nengo.Node(Piecewise({0: 1, 2.6: 0.5})), memory, transform=[[0], [1]])
    nengo.Connection(memory, memory, function=lambda x: [x[0] * x[1], 0], synapse=TAU)
    return memory[0]


def oscillator(seed: int, scale: int) -> Any:
    state = nengo.Ensemble(200 * scale, 2)
    nengo.Connection(nengo.Node(Piecewise({0: [0.8, 0], 0.1: [0, 0]})), state, synapse=TAU)
    nengo.Connection(state, state, transform=[[1, 1], [-1, 1]], synapse=TAU)
    return state


def gating(seed: int, scale: int) -> Any:
    gated = fed(wave(seed, 2), 100 * scale)
    gate = fed(nengo.Node(Piecewise({0: 0, 0.5: 1, 1: 0, 1.4: 1, 1.6: 0})), 100 * scale)
    nengo.Connection(gate, gated.neurons, transform=[[-2.5]] * gated.n_neurons)
    return gated


def ensemble_array(seed: int, scale: int) -> Any:
    first, second = (nengo.networks.EnsembleArray(50 * scale, 4) for _ in range(2))
    nengo.Connection(wave(seed, 2, 4), first.input)
    nengo.Connection(first.output, second.input)
    return second.output


def basal_ganglia(seed: int, scale: int) -> Any:
    rng = np.random.default_rng(seed)
    utilities = {0.5 * turn: rng.permutation([0.8, 0.4, 0.2]) for turn in range(4)}
    selector = nengo.networks.BasalGanglia(3, 100 * scale)
    nengo.Connection(nengo.Node(Piecewise(utilities)), selector.input, synapse=None)
    return selector.output


def learned_channel(seed: int, scale: int, is_learned: bool = False) -> Any:
    before = fed(wave(seed, 10), 100 * scale)
    if is_learned:
        return fed(before, 100 * scale)
    after, error = nengo.Ensemble(100 * scale, 1), nengo.Ensemble(100 * scale, 1)
    link = nengo.Connection(before, after, function=lambda x: 0, learning_rule_type=nengo.PES())
    nengo.Connection(after, error)
    nengo.Connection(before, error, transform=-1)
    nengo.Connection(error, link.learning_rule)
    return after


@dataclass(frozen=True)
class Tutorial:
    build: Callable[[int, int], Any]
    duration: float
    needs_neurons: bool = False  # It has no meaning as mathematics alone.
    meant: Callable[[int, int], Any] | None = None  # what it is to become, if it learns
    scored_from: float = 0.0


TUTORIALS = {
    "channel": Tutorial(channel, 2),
    "squaring": Tutorial(squaring, 2),
    "multiplication": Tutorial(multiplication, 2),
    "integrator": Tutorial(integrator, 4),
    "controlled integrator": Tutorial(controlled_integrator, 4),
    "oscillator": Tutorial(oscillator, 2),
    "inhibitory gating": Tutorial(gating, 2, needs_neurons=True),
    "ensemble array": Tutorial(ensemble_array, 2),
    "basal ganglia": Tutorial(basal_ganglia, 2, needs_neurons=True),
    "learned channel": Tutorial(
        learned_channel, 10, meant=lambda *given: learned_channel(*given, True), scored_from=8
    ),
}
