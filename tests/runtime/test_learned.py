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
    model.connect(model.input("on", 1, 1.0), plastic.learn, synapse=None)
    model.probe("y", plastic, synapse=0.02)
    return model


def learned(model, target="reference", frozen=True):
    """The model after six periods of learning, and the next period with learning off."""
    with nc.compile(model, target).start() as stepper:
        stepper.advance(6000)
        after = stepper.advance(1000, {"on": 0.0})["y"]
        assert after.std() > 0.2
        return stepper.learned_model(frozen), after


def distance(graph, target, after, **keywords):
    given = nc.compile(graph, target, **keywords).run(2.0, {"on": 0.0})["y"][1000:]
    return np.sqrt(np.mean((given - after)[100:] ** 2))


@pytest.mark.parametrize("learned_on", ["reference", "loihi"])
def test_frozen_weights_work_on_other_targets(learned_on, tmp_path):
    graph, after = learned(learner(), learned_on)
    nc.save(graph, tmp_path / "frozen.h5")
    graph = nc.load(tmp_path / "frozen.h5")
    with nc.compile(graph).start() as stepper:
        assert "w.weights" not in stepper.names()
    distances = [distance(graph, target, after) for target in ("ideal", "reference", "loihi")]
    assert max(distances) < 0.03, distances


def test_learning_goes_on_from_where_it_was():
    once, first = learned(learner(), frozen=False)
    twice, second = learned(once, frozen=False)
    assert distance(twice, "reference", second) < 0.02 < distance(twice, "reference", first)


def test_weights_on_a_block_keep_their_meaning():
    graph, after = learned(learner("lti"))
    assert distance(graph, "reference", after) < 0.03


def test_neurons_that_no_function_describes_are_kept():
    graph, after = learned(learner(neuron=nc.AdaptiveLIF(tau_n=0.05)))
    assert graph["a"].built.is_binding
    assert distance(graph, "reference", after, seed=9) < 0.02
