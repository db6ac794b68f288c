import numpy as np
import pytest

import neurocompile as nc
from neurocompile.runtime import memo


@pytest.fixture(params=["memory", "file"])
def compiles(request, monkeypatch, tmp_path):
    """Compiles and runs; `.made` counts the times that the passes ran to their end."""
    monkeypatch.setenv("NEUROCOMPILE_CACHE", str(tmp_path))
    monkeypatch.setattr(memo, "WORTH_A_FILE", 0 if request.param == "file" else np.inf)
    made = memo.made

    def counted(*arguments):
        run.made += 1
        return made(*arguments)

    def run(model, *arguments, **keywords):
        if request.param == "file" or not run.made:
            memo.living.clear()
        return nc.compile(model, *arguments, **keywords).run(0.05)["y"]

    run.made = 0
    monkeypatch.setattr(memo, "made", counted)
    return run


def channel(function=None, gain=1.0, signal=0.5, host=None):
    model = nc.Model()
    model.connect(model.input("u", 1, signal), model.population("a", 30), transform=gain)
    if host:
        model.connect("a", model.host("h", host))
    model.probe("y", "h" if host else "a", function=function)
    return model


@pytest.mark.parametrize("target", ["reference", "loihi"])
@pytest.mark.parametrize("function", [None, np.square])
def test_unchanged_model_is_compiled_once(compiles, target, function):
    first, second = (compiles(channel(function), target) for _ in range(2))
    assert compiles.made == 1
    np.testing.assert_array_equal(first, second)


def test_any_change_is_seen(compiles):
    power = [2]

    def raised(x):
        return x ** power[0]

    def check(model, **keywords):
        fresh = nc.compile(model, cache=False, **keywords).run(0.05)["y"]
        np.testing.assert_array_equal(compiles(model, **keywords), fresh)

    check(channel(raised))
    power[0] = 4
    check(channel(raised))
    for keywords in ({}, {"seed": 1}, {"fidelity": "literal"}, {"precision": "fast"}):
        check(channel(), **keywords)
    check(channel(gain=-1.0))
    check(channel(signal=0.4))


def test_code_that_runs_is_the_new_model_s(compiles):
    compiles(channel(signal=lambda t: 0.5, host=lambda t, x: x))
    changed = channel(signal=lambda t: -0.5, host=lambda t, x: 3 * x)
    wanted = nc.compile(changed, cache=False).run(0.05)["y"]
    np.testing.assert_array_equal(compiles(changed), wanted)
    assert compiles.made == 1


def test_damaged_entry_is_made_again(monkeypatch, tmp_path):
    monkeypatch.setenv("NEUROCOMPILE_CACHE", str(tmp_path))
    monkeypatch.setattr(memo, "WORTH_A_FILE", 0)
    memo.living.clear()
    wanted = nc.compile(channel()).run(0.05)["y"]
    (entry,) = (tmp_path / "circuits").iterdir()
    entry.write_bytes(b"damaged")
    memo.living.clear()
    np.testing.assert_array_equal(nc.compile(channel()).run(0.05)["y"], wanted)


def test_code_inside_a_loop_without_neurons_still_runs(compiles):
    def looped():
        model = channel()
        state = model.sum("state")
        model.connect("u", state, synapse=0.01)
        model.connect(state, state, function=lambda x: -(x**3), synapse=0.01)
        model.connect(state, "a")
        return model

    np.testing.assert_array_equal(compiles(looped()), compiles(looped()))
