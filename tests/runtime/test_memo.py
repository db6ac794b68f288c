import pickle

import numpy as np
import pytest

import neurocompile as nc
from neurocompile import cache
from neurocompile.passes.solve_decoders import solve_decoders
from neurocompile.runtime.memo import entries, recall


@pytest.fixture
def compiles(monkeypatch, tmp_path):
    """Compiles and runs; `.made` counts the times that the passes ran to their end."""
    monkeypatch.setenv("NEUROCOMPILE_CACHE", str(tmp_path))
    monkeypatch.setattr(recall, "WORTH_A_FILE", 0)
    run_passes = recall.run_passes

    def counted(graph, passes, context):
        run.made += solve_decoders in passes
        return run_passes(graph, passes, context)

    def run(model, *arguments, **keywords):
        return nc.compile(model, *arguments, **keywords).run(0.05)["y"]

    run.made = 0
    monkeypatch.setattr(recall, "run_passes", counted)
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
    check(same := channel(raised))
    power[0] = 3
    check(same)
    for keywords in ({}, {"seed": 1}, {"fidelity": "literal"}, {"precision": "fast"}):
        check(channel(), **keywords)
    check(channel(gain=-1.0))
    check(channel(signal=0.4))


def test_code_that_runs_is_the_new_model_s(compiles):
    compiles(channel(signal=lambda t: 0.5, host=lambda t, x: x))
    changed = channel(signal=lambda t: -0.5, host=lambda t, x: 3 * x)
    recalled = compiles(changed)
    assert compiles.made == 1
    np.testing.assert_array_equal(recalled, compiles(changed, cache=False))


def test_the_same_model_needs_no_file(compiles, monkeypatch):
    monkeypatch.setattr(recall, "WORTH_A_FILE", np.inf)
    model = channel(np.square)
    np.testing.assert_array_equal(compiles(model), compiles(model))
    assert compiles.made == 1


@pytest.mark.parametrize("damage", [lambda _: b"", lambda data: data[:-40] + data[-39:]])
def test_damaged_entry_is_made_again(compiles, tmp_path, damage):
    wanted = compiles(channel())
    (entry,) = (tmp_path / cache.CIRCUITS).iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    np.testing.assert_array_equal(compiles(channel()), wanted)
    compiles(channel())
    assert compiles.made == 2


def test_an_entry_builds_only_records_and_arrays():
    data = pickle.dumps(print)
    with pytest.raises(pickle.UnpicklingError):
        entries.from_bytes(entries.checksum(data) + data, [])


def test_a_function_that_draws_numbers_acts_as_if_there_were_no_cache(compiles):
    def noisy(seed):
        rng = np.random.default_rng(seed)
        return channel(lambda x: x**2 + rng.normal(0, 0.1))

    compiles(noisy(1))
    np.testing.assert_array_equal(compiles(noisy(2)), compiles(noisy(2), cache=False))


def test_a_neuron_class_of_the_user_s_may_have_changed(compiles):
    def with_rates_times(factor):
        class Own(nc.LIF):
            def rates(self, current):
                return factor * super().rates(current)

        model = nc.Model()
        model.connect(model.input("u", 1, 0.5), model.population("a", 30, neuron=Own()))
        model.probe("y", "a")
        return compiles(model, fidelity="literal")

    np.testing.assert_allclose(with_rates_times(1), 2 * with_rates_times(2), atol=1e-3)


def test_code_inside_a_loop_without_neurons_still_runs(compiles):
    def looped():
        model = channel()
        state = model.sum("state")
        model.connect("u", state, synapse=0.01)
        model.connect(state, state, function=lambda x: -(x**3), synapse=0.01)
        model.connect(state, "a")
        return model

    np.testing.assert_array_equal(compiles(looped()), compiles(looped()))


def test_a_changed_training_function_is_seen(compiles):
    def trained_at(frequency):
        model = nc.Model()
        tuning = nc.TemporalTuning(training=lambda t: 0.2 * np.sin(frequency * t))
        memory = nc.delay_network(model, "memory", 0.1, 2, 20, tuning=tuning)
        model.connect(model.input("u", 1, nc.signals.sine(5, 0.2)), memory)
        model.probe("y", memory)
        return model

    compiles(trained_at(30))
    np.testing.assert_array_equal(compiles(trained_at(40)), compiles(trained_at(40), cache=False))


@pytest.mark.parametrize("target", ["reference", "brian2"])
def test_a_recalled_circuit_is_not_scheduled_again(compiles, monkeypatch, target):
    first = compiles(channel(host=lambda t, x: 2 * x), target)
    monkeypatch.setattr("neurocompile.engine.schedule.Scheduler", None)
    np.testing.assert_array_equal(compiles(channel(host=lambda t, x: -2 * x), target), -first)
