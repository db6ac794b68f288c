import pickle
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy.sparse import csr_array

import neurocompile as nc
from neurocompile.ir.synapses import Lowpass
from neurocompile.runtime.check.series import Series
from neurocompile.runtime.result import recorded


@pytest.fixture(scope="module")
def result():
    model = nc.Model()
    u = model.input("u", 1, nc.signals.sine(3, 0.8))
    cells = model.population("cells", 200)
    bursts = model.population("bursts", 4, neuron="relu", max_rates=(2500, 3000))
    rates = model.population("rates", 4, neuron="lif-rate")
    for population in (cells, bursts, rates):
        model.connect(u, population)
    model.probe("spikes", cells.spikes)
    model.probe("in/Hz", cells.neurons[:3])
    model.probe("counts", bursts.spikes)
    model.probe("steady", rates.neurons)
    model.probe("filtered", cells.spikes[:2], synapse=0.01)
    return nc.compile(model).run(2.0)


@pytest.fixture
def stored(result, tmp_path, monkeypatch):
    monkeypatch.setattr(recorded, "STEPS_A_PIECE", 333)
    result.save(tmp_path / "out.h5")
    return nc.Result.load(tmp_path / "out.h5")


def test_a_file_gives_back_every_value(result, stored):
    assert (list(stored), stored.dt, stored.steps) == (list(result), 0.001, 2000)
    assert stored.spikes == result.spikes == {"spikes": 1, "in/Hz": 1000, "counts": 1}
    assert result["counts"].max() > 1
    for name in result:
        np.testing.assert_array_equal(stored[name], result[name])
        np.testing.assert_array_equal(stored.window(700, 1400)[name], result[name][700:1400])
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(stored))[name], result[name])


def test_spikes_are_events_that_scipy_reads(result, tmp_path):
    result.only("spikes").save(tmp_path / "out.h5")
    assert (tmp_path / "out.h5").stat().st_size < result["spikes"].nbytes / 20
    with h5py.File(tmp_path / "out.h5") as file:
        group = file["spikes"]
        parts = group["value"][:], group["neuron"][:], group["starts"][:]
        matrix = csr_array(parts, shape=(len(file["t"]), group.attrs["size"]))
    np.testing.assert_array_equal(matrix.toarray(), result["spikes"])


@pytest.mark.parametrize("name", ["in/Hz", "counts"])
def test_events_and_spike_trains_hold_each_spike_at_its_time(result, stored, name):
    counts = np.rint(result[name] / result.spikes[name]).astype(int)
    times, neurons = stored.events(name)
    trains = stored.spike_trains(name)
    assert len(trains) == counts.shape[1] and float(trains[0].t_stop) == 2.0
    for neuron, train in enumerate(trains):
        expected = np.repeat(result.t, counts[:, neuron])
        np.testing.assert_array_equal(times[neurons == neuron], expected)
        np.testing.assert_array_equal(train.rescale("s").magnitude, expected)


def test_what_is_not_spikes_has_no_events(result):
    with pytest.raises(nc.InputError, match="'filtered' does not record spikes"):
        result.events("filtered")


def test_results_of_version_1_load():
    path = Path(__file__).parents[1] / "formats/v1/loihi-result.h5"
    loaded = nc.Result.load(path)
    with h5py.File(path) as file:
        assert ["t", *loaded] == list(file) and loaded.dt == 0.001
        np.testing.assert_array_equal(loaded.t, file["t"])
        np.testing.assert_array_equal(loaded["cells"], file["cells"])
    with pytest.raises(nc.FileError, match=r"nc\.Result\.load"):
        nc.load(path)


def test_a_filtered_series_is_the_same_however_it_is_read(monkeypatch):
    monkeypatch.setattr(recorded, "STEPS_A_PIECE", 333)
    rows, synapse = np.random.default_rng(0).normal(size=(3000, 2)), Lowpass(0.02)
    expected, pole = np.zeros_like(rows), synapse.pole(0.001)
    for step, row in enumerate(rows):
        expected[step] = pole * expected[step - 1] + (1 - pole) * row
    filtered = Series.of(rows).through(synapse, 0.001)
    np.testing.assert_allclose(np.vstack(list(filtered.pieces())), expected, atol=1e-14)
    np.testing.assert_allclose(filtered.read(2000, 2010), expected[2000:2010], atol=1e-14)
    assert filtered.rms() == pytest.approx(np.sqrt(np.mean(expected**2)))
