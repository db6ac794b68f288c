import numpy as np
import pytest

import neurocompile as nc
from neurocompile.engine.reference import Reference
from neurocompile.runtime.cut import AFTER, TARGET, cut
from neurocompile.runtime.hosted import Hosted
from tests.passes.graphs import fed


class Plant:
    def __init__(self):
        self.times = []

    def reset(self):
        self.times.clear()

    def __call__(self, t, x):
        self.times.append(t)
        return 0.3 - 0.5 * x


def closed_loop(function, synapse=0.01):
    model = nc.Model()
    plant = model.host("plant", function)
    x = fed(model, plant, neurons=100, synapse=synapse)
    model.connect(x, plant, synapse=synapse)
    model.probe("out", x, synapse=0.02)
    return model


@pytest.mark.parametrize("target", ["ideal", "reference", "loihi"])
def test_a_host_function_is_reset_called_once_a_step_and_closes_the_loop(target):
    plant = Plant()
    program = nc.compile(closed_loop(plant), target)
    program.run(0.01)
    result = program.run(0.3)
    np.testing.assert_allclose(plant.times, result.t)
    assert result["out"][200:].mean() == pytest.approx(0.2, abs=0.03)


def test_the_cut_leaves_only_neurons_on_the_target():
    parts = cut(nc.compile(closed_loop(Plant()), "loihi").circuit)
    declared = [[node.name for node in part.nodes if "::" not in node.name] for part in parts.parts]
    assert declared == [["plant"], ["x"], []]
    assert "out::probe" in parts.parts[-1]
    assert list(parts.returning.values()) == [1]


def test_an_encoder_takes_no_learning_or_loop_from_a_target_that_can_hold_them():
    model, space = closed_loop(Plant()), nc.SspSpace.random([(-1, 1)], size=5, seed=0)
    code = model.ssp("code", model.input("u", 1, 0.3), space)
    model.connect(code, "x", transform=np.full((1, 5), 0.1))
    guess = model.plastic("guess", "x", 1, rule=nc.PES(), range=(-2, 2))
    model.connect("plant", guess.error)
    model.probe("learned", guess)
    program = nc.compile(model)
    parts = cut(program.circuit, Reference.traits)
    assert all(name in parts.parts[TARGET] for name in ("x", "plant", "guess"))
    assert not parts.parts[AFTER].nodes and not parts.returning

    least = cut(program.circuit)
    hosted = Hosted(least, Reference().lower(least.parts[TARGET]))
    with nc.Stepper(program.circuit, hosted.start()) as stepper:
        expected = stepper.advance(100)["learned"]
    assert expected.any()
    np.testing.assert_allclose(program.run(0.1)["learned"], expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("fidelity", ["intent", "literal"])
def test_a_cut_circuit_gives_what_the_whole_one_does(fidelity):
    model = closed_loop(Plant())
    model.connect(model.input("u", 1, nc.signals.sine(5, 0.3)), "x", function=np.sin, delay=0.002)
    model.probe("plant", "plant", function=np.square, synapse=nc.Alpha(0.01))
    program = nc.compile(model, fidelity=fidelity)
    parts, whole = cut(program.circuit), program.run(0.2)
    hosted = Hosted(parts, Reference().lower(parts.parts[TARGET]))
    with nc.Stepper(program.circuit, hosted.start()) as stepper:
        pieces = stepper.advance(200)
    for name, values in whole.items():
        np.testing.assert_allclose(pieces[name], values, atol=1e-9)


class FailsToReset(Plant):
    def reset(self):
        raise KeyError("no such device")


@pytest.mark.parametrize("target", ["reference", "loihi"])
@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda t, x: 1 / 0, "ZeroDivisionError"),
        (lambda x: x, "TypeError"),
        (lambda t, x: [1, 2], "gave 2 number"),
        (lambda t, x: None, "gave"),
        (lambda t, x: 5.0, "headroom"),
        (FailsToReset(), "KeyError"),
    ],
)
def test_a_failing_host_function_is_named(function, message, target):
    with pytest.raises(nc.RunError, match=rf"^host 'plant' .*{message}.*\n."):
        nc.compile(closed_loop(function), target).run(0.01)


def test_brian2_closes_the_loop_through_the_host_as_the_reference_does(tmp_path, monkeypatch):
    monkeypatch.setenv("NEUROCOMPILE_CACHE", str(tmp_path))
    reference, brian2 = (
        nc.compile(closed_loop(Plant()), target).run(0.2) for target in ("reference", "brian2")
    )
    np.testing.assert_allclose(brian2["out"], reference["out"], rtol=0, atol=1e-9)
