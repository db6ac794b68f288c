import numpy as np
import pytest

import neurocompile as nc


def learner(source="population", **keywords):
    """Learns the square of its input."""
    model = nc.Model(seed=2)
    u = model.input("u", 1, nc.signals.sine(1.0))
    if source == "lti":
        A, B = [[-300, 0], [50, -50]], [300, 0]
        neurons = model.lti("a", A, B, [1, 0], neurons=400, **keywords)
    else:
        neurons = model.population("a", 200, **keywords)
    model.connect(u, neurons, synapse=None)
    plastic = model.plastic("w", neurons, rule=nc.PES(2e-4))
    model.connect(plastic, plastic.error)
    model.connect(u, plastic.error, function=np.square, transform=-1)
    model.probe("y", plastic, synapse=0.02)
    model.probe("wanted", u, function=np.square, synapse=0.02)
    return model


def learned(model, target="reference", frozen=True):
    with nc.compile(model, target).start() as stepper:
        stepper.advance(8000)
        return stepper.learned_model(frozen)


def error(graph, target, duration=1.0):
    result = nc.compile(graph, target).run(duration)
    return np.sqrt(np.mean((result["y"] - result["wanted"])[100:] ** 2))


@pytest.mark.parametrize("learned_on", ["reference", "loihi"])
def test_frozen_weights_work_on_other_targets(learned_on, tmp_path):
    nc.save(learned(learner(), learned_on), tmp_path / "frozen.h5")
    graph = nc.load(tmp_path / "frozen.h5")
    with nc.compile(graph).start() as stepper:
        assert "w.weights" not in stepper.names()
    errors = [error(graph, target) for target in ("ideal", "reference", "loihi")]
    assert max(errors) < 0.07, errors


def test_learning_goes_on_from_where_it_was():
    model = learner()
    twice = learned(learned(model, frozen=False), frozen=False)
    assert error(twice, "reference", 0.4) < 0.3 * error(model, "reference", 0.4)


def test_weights_on_a_block_keep_their_meaning():
    assert error(learned(learner("lti")), "reference") < 0.09


def test_neurons_that_no_function_describes_are_kept():
    graph = learned(learner(neuron=nc.AdaptiveLIF(tau_n=0.05)))
    assert graph["a"].built.is_binding
    assert error(nc.compile(graph, seed=9), "reference") < 0.07
