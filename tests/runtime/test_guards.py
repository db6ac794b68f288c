import numpy as np
import pytest

import neurocompile as nc
from tests.passes.graphs import fed

pytestmark = pytest.mark.parametrize("target", ["reference", "loihi"])


def channel(target, bounds=1, **options):
    model = nc.Model()
    x = fed(model, model.input("u", range=bounds), neurons=150, **options)
    model.probe("out", x, synapse=0.02)
    return nc.compile(model, target)


def settled(program, value):
    return program.run(0.3, {"u": value})["out"][200:].mean()


def integrator(target, value):
    model = nc.Model()
    block = model.lti("tank", 0, 1, neurons=200, range=0.5)
    model.connect(model.input("u", 1, value), block, synapse=None)
    model.probe("out", block, synapse=0.02)
    return nc.compile(model, target)


def test_an_input_is_followed_into_its_headroom_and_refused_past_it(target):
    program = channel(target)
    assert settled(program, 1.3) == pytest.approx(1.3, rel=0.1)
    with pytest.raises(nc.InputError, match=r"input 'u'.* is -2 at t = 0.003 s.*\n.*range="):
        program.run(inputs={"u": [0, 0, -2]})


def test_an_integrator_that_leaves_its_range_ends_the_run(target):
    with integrator(target, 1.0).start() as stepper:
        assert stepper.advance(450)["out"][-1, 0] == pytest.approx(0.43, abs=0.06)
        with pytest.raises(nc.RunError, match=r"lti 'tank'.* left its range.*\n.*range="):
            stepper.advance(1000)
        with pytest.raises(nc.RunError, match="stopped at an error"):
            stepper.advance(1)


def test_an_integrator_that_is_pushed_gently_does_not_stick_unseen(target):
    try:
        result = integrator(target, 0.1).run(12.0)
    except nc.RunError as error:
        assert "lti 'tank'" in str(error)
    else:
        assert result["out"][-100:].mean() == pytest.approx(1.2, rel=0.2)


def test_a_broken_promise_of_a_range_ends_the_run(target):
    with pytest.raises(nc.RunError, match=r"population 'x'.* left its range"):
        settled(channel(target, bounds=5, range=1), 3.0)


def test_a_radius_saturates_and_is_not_scaled_away(target):
    program = channel(target, bounds=5, radius=1)
    assert settled(program, 0.5) == pytest.approx(0.5, abs=0.05)
    assert 1 < settled(program, 5.0) < 2.5
    assert any("saturates" in note.text for note in program.circuit.notes)


def test_a_thresholding_population_is_silent_below_its_threshold(target):
    program = channel(target, bounds=3, intercepts=(0.4, 0.9), encoders=np.ones(150))
    assert settled(program, -1.0) == settled(program, 0.3) == 0
    assert settled(program, 0.8) == pytest.approx(0.8, abs=0.1)
