import numpy as np
import pytest

import neurocompile as nc
from tests.passes.graphs import fed


@pytest.fixture(scope="module", params=["reference", "loihi"])
def program(request):
    model = nc.Model()
    x = fed(model, model.input("u", 2), dimensions=2)
    model.probe("out", x, synapse=0.01)
    return nc.compile(model, request.param)


def test_a_single_vector_is_held_and_time_goes_on(program):
    with program.start() as stepper:
        stepper.advance(3, {"u": [0.5, -0.5]})
        piece = stepper.advance(2, {"u": [0.5, -0.5]})
        assert stepper.time == pytest.approx(0.005)
    whole = program.run(inputs={"u": np.tile([0.5, -0.5], (5, 1))})
    np.testing.assert_array_equal(piece["out"], whole["out"][3:])
    np.testing.assert_array_equal(piece.t, whole.t[3:])


def test_restoring_undoes_steps_and_writes_as_often_as_asked(program):
    with program.start() as stepper:
        stepper.advance(20, {"u": 0.5})
        state = stepper.state()
        expected = stepper.advance(20, {"u": -0.5})["out"]
        for _ in range(2):
            stepper.write("x.bias", 0.0)
            stepper.restore(state)
            np.testing.assert_array_equal(stepper.advance(20, {"u": -0.5})["out"], expected)


def test_a_write_stays_in_its_own_stepper(program):
    with program.start() as first:
        before = first.read("x.bias").copy()
        first.write("x.bias", 0.0)
    with program.start() as second:
        np.testing.assert_array_equal(second.read("x.bias"), before)


MISUSES = {
    "negative steps": lambda stepper: stepper.advance(-1),
    "too few rows": lambda stepper: stepper.advance(5, {"u": np.zeros((3, 2))}),
    "past the headroom": lambda stepper: stepper.advance(5, {"u": 9}),
    "inputs without names": lambda stepper: stepper.advance(5, np.zeros((5, 2))),
    "unknown array": lambda stepper: stepper.read("y.bias"),
    "wrong shape": lambda stepper: stepper.write("x.bias", [1, 2]),
    "NaN": lambda stepper: stepper.write("x.bias", np.nan),
    "foreign state": lambda stepper: stepper.restore({"steps done": np.array(3)}),
}


@pytest.mark.parametrize("name", MISUSES)
def test_a_refused_call_leaves_the_stepper_as_it_was(program, name):
    with program.start() as stepper:
        with pytest.raises(nc.InputError, match=r"\n."):
            MISUSES[name](stepper)
        piece = stepper.advance(10, {"u": 0.5})
    np.testing.assert_array_equal(piece["out"], program.run(0.01, {"u": 0.5})["out"])


def test_a_closed_stepper_says_so(program):
    with program.start() as stepper:
        pass
    with pytest.raises(nc.RunError, match=r"is closed.\n.*program.start"):
        stepper.advance(1, {"u": 0})
