"""The graphs and traces that come with the NIR paper."""

import os
from pathlib import Path

import nir
import numpy as np
import pytest

from neurocompile.frontends.nir import import_nir
from neurocompile.runtime.nir_export import export_nir
from tests.nir_graphs.graphs import assert_same, run
from tests.nir_graphs.oracle import stepped

FOLDER = Path(os.environ.get("NEUROCOMPILE_DATA", "../shared/data")).resolve() / "nir"
BRAILLE, CNN = FOLDER / "braille_noDelay_bias_zero.nir", FOLDER / "cnn_sinabs.nir"

pytestmark = pytest.mark.skipif(not FOLDER.exists(), reason="NEUROCOMPILE_DATA holds no nir/")


@pytest.mark.parametrize("integration", ["euler", "exponential"])
@pytest.mark.parametrize(
    ("name", "steps"), [("norse", [460, 510, 710, 760]), ("rockpool", [460, 520, 720, 780])]
)
def test_the_single_neuron_spikes_at_the_known_steps(name, steps, integration):
    inputs = {"input": np.loadtxt(FOLDER / "lif_exact.csv", delimiter=",")[:, :1]}
    result = run(FOLDER / f"lif_{name}.nir", inputs, dt=1e-4, integration=integration)
    assert np.flatnonzero(result["output"]).tolist() == steps


@pytest.mark.parametrize("target", ["reference", "brian2"])
def test_the_braille_layer_equals_snntorchs_raster(target):
    result = run(BRAILLE, {"input": np.load(FOLDER / "braille_input.npy")}, target, dt=1e-4)
    wanted = np.load(FOLDER / "snntorch_activity_noDelay_bias_zero.npy")
    np.testing.assert_array_equal(result["lif1.lif"], wanted)
    assert result["output"].sum(axis=0).argmax() == 1


def test_the_cnn_follows_its_equations():
    inputs = {"input": 1.0 * (np.random.default_rng(0).random((20, 2 * 34 * 34)) < 0.1)}
    wanted = stepped(nir.read(CNN), inputs, 1)
    assert wanted["output"].any()
    assert_same(run(CNN, inputs), wanted)


def test_a_file_that_the_nir_package_refuses_is_written_so_that_it_loads(tmp_path):
    export_nir(import_nir(FOLDER / "lif_rockpool.nir", dt=1e-4), tmp_path / "lif.nir")
    assert nir.read(tmp_path / "lif.nir").metadata["dt"] == 1e-4
