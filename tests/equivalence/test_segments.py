"""Dendritic segments give the same plateaus, to the step, on every target."""

import numpy as np
import pytest

import neurocompile as nc
from neurocompile.target import target_names

TARGETS = [name for name in target_names() if name != "ideal"]
THRESHOLD, WINDOW, PLATEAU = 4, 3, 20


def plateaus_of(spikes, synapses):
    counts = spikes @ synapses.T
    plateaus = np.zeros((len(counts) + PLATEAU + 2, len(synapses)))
    for segment in range(len(synapses)):
        deaf_until = 0
        for step in range(len(counts)):
            window = counts[max(step - WINDOW + 1, 0) : step + 1, segment]
            if step >= deaf_until and window.sum() >= THRESHOLD:
                plateaus[step + 2 : step + 2 + PLATEAU, segment] = 1
                deaf_until = step + 2 + PLATEAU
    return plateaus[: len(counts)]


def declare(model, source, size):
    synapses = np.random.default_rng(1).random((12, size)) < 0.25
    cells = model.population("cells", 6, intercepts=0.3, max_rates=150, encoders=np.ones(6))
    model.connect(model.input("rest", 1, 0.1, range=1), cells, synapse=0.002)
    timing = {"window": WINDOW * model.dt, "plateau": PLATEAU * model.dt}
    owners = cells.neurons[np.arange(12) % 3]
    dendrites = model.segments("dendrites", owners, threshold=THRESHOLD, current=0.6, **timing)
    model.connect(source, dendrites, transform=synapses)
    for name, probed in {"sent": source, "plateaus": dendrites, "fired": cells.spikes}.items():
        model.probe(name, probed)
    return synapses


@pytest.mark.parametrize("source_kind", ["neurons", "input"])
@pytest.mark.parametrize("target", TARGETS)
def test_plateaus_follow_the_rule_and_make_their_neurons_fire(target, source_kind):
    model = nc.Model()
    if source_kind == "neurons":
        senders = model.population("senders", 40, max_rates=(40, 120))
        model.connect(model.input("u", 1, nc.signals.sine(3)), senders)
        source = senders.spikes
    else:
        source = model.input("events", 40, np.random.default_rng(0).random((600, 40)) < 0.03)
    synapses = declare(model, source, 40)
    result = nc.compile(model, target).run(0.6)
    expected = plateaus_of(result["sent"], synapses)
    assert 0.05 < expected.mean() < 0.8
    np.testing.assert_array_equal(result["plateaus"], expected)
    had_plateau = [expected[:-PLATEAU, neuron::3].any() for neuron in range(3)]
    assert result["fired"][10:].any(axis=0).tolist() == had_plateau + [False] * 3


def test_segments_refuse_a_decoded_value():
    model = nc.Model()
    x = model.population("x", 10)
    with pytest.raises(nc.ModelError, match=r"x -> dendrites.*count spikes"):
        model.connect(x, model.segments("dendrites", x.neurons[0], threshold=2))
