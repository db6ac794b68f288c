"""Whatever shapes a linear stage is taken apart into, it is still the matrix."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import neurocompile as nc
from neurocompile.engine import kernel, packing


def mixed_matrix(rng, rows, columns):
    """With diagonals, dense stretches, scattered entries and empty rows."""
    matrix = np.zeros((rows, columns))
    for _ in range(rng.integers(3)):
        matrix += np.eye(rows, columns, rng.integers(-5, 6)) * rng.normal(size=(rows, 1))
    for row in rng.integers(rows, size=rng.integers(4)):
        start, stop = sorted(rng.integers(columns + 1, size=2))
        matrix[row, start:stop] = rng.normal(size=stop - start)
    return matrix + (rng.random(matrix.shape) < rng.choice([0, 0.01, 0.3, 1])) * rng.normal()


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(1, 70), st.integers(1, 70))
def test_transforms_of_spikes_and_values(seed, rows, columns):
    rng = np.random.default_rng(seed)
    of_values, of_spikes = (mixed_matrix(rng, rows, columns) for _ in range(2))
    values = rng.uniform(-1, 1, (12, columns))
    model = nc.Model()
    neurons, total = model.population("a", columns), model.sum("total", rows)
    model.connect(model.input("u", columns, values), total, transform=of_values, synapse=None)
    model.connect(neurons.spikes, total, transform=of_spikes, synapse=None)
    model.probe("spikes", neurons.spikes)
    model.probe("total", total)
    result = nc.compile(model, fidelity="literal").run(steps=12)
    wanted = values @ of_values.T + result["spikes"] @ of_spikes.T
    np.testing.assert_allclose(result["total"], wanted, atol=1e-12)


@pytest.mark.parametrize("threads", [2, 3])
def test_threads_change_nothing(threads):
    model = nc.Model()
    mixing = np.random.default_rng(0).normal(size=(160, 160)) / 40
    model.connect(model.input("u", 160, np.full(160, 0.3)), model.population("a", 4000, 160))
    second = model.population("b", 3200, 160)
    model.connect("a", second, transform=mixing)
    model.probe("b", "b")
    model.probe("spikes", second.spikes)
    alone, shared = (nc.compile(model, threads=count) for count in (1, threads))
    with shared.start() as stepper:
        assert len(stepper.device._shares) == threads
    for name in ("b", "spikes"):
        np.testing.assert_array_equal(shared.run(steps=30)[name], alone.run(steps=30)[name])


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_one_large_population_with_full_weights_is_shared_and_still_right(threads, monkeypatch):
    model, rng = nc.Model(), np.random.default_rng(0)
    pool = model.population("pool", 3001, 5, radius=1.0, neuron=nc.AdaptiveLIF())
    after = model.population("after", 90)
    model.connect(model.input("u", 5, np.full(5, 0.3)), pool)
    model.connect(model.input("drive", 3001, rng.normal(0, 0.1, 3001)), pool.neurons)
    model.connect(pool.spikes, after.neurons, transform=rng.normal(0, 0.01, (90, 3001)))
    probes = {"value": pool, "spikes": pool.spikes, "voltage": pool.voltage, "next": after.spikes}
    for name, source in probes.items():
        model.probe(name, source)
    program = nc.compile(model, fidelity="literal", threads=threads)
    shared = program.run(steps=40)
    with program.start() as stepper:
        kinds = [set(share[:, 0]) for share in stepper.device._shares]
        assert [own >= {kernel.NEURONS, kernel.EVENTS} for own in kinds] == [True] * len(kinds)
        assert len(kinds) == threads * (threads > 1)
    monkeypatch.setattr(packing, "LARGEST_PIECE", 10**6)
    whole = nc.compile(model, fidelity="literal").run(steps=40)
    for name in probes:
        assert whole[name].any()
        np.testing.assert_allclose(shared[name], whole[name], atol=1e-12)


def test_threads_round_alike_when_a_neuron_fires_several_times_in_a_step():
    model, rng = nc.Model(), np.random.default_rng(0)
    pool = model.population("pool", 500, neuron=nc.ReLU(), max_rates=(5000, 9000))
    weights = rng.normal(size=(300, 500))
    weights[1] = 0  # So only the second thread's rows are consecutive.
    model.probe("sums", pool.spikes, transform=weights)
    alone, shared = (nc.compile(model, threads=count).run(steps=20)["sums"] for count in (1, 2))
    assert alone.any()
    np.testing.assert_array_equal(shared, alone)


def test_threads_must_be_a_count():
    with pytest.raises(nc.TargetError, match="threads is 0"):
        nc.compile(nc.Model(), threads=0)
