"""Files that earlier releases wrote still open, and give the results that they gave then."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

import neurocompile as nc
from tests.formats.make import CHECKPOINT, STEPS, TARGETS


@pytest.fixture(params=sorted(Path(__file__).parent.glob("v[0-9]*")), ids=lambda path: path.name)
def folder(request):
    return request.param


def recorded(path):
    """As NumPy arrays, with no help from the reader that is under test."""
    with h5py.File(path) as file:
        return {name: file[name][()] for name in file if isinstance(file[name], h5py.Dataset)}


def assert_gives(result, path, first=0, atol=1e-9):
    expected = recorded(path)
    np.testing.assert_allclose(result.t, expected.pop("t")[first:])
    assert expected["squared"].any() and expected["anomaly"].any()
    for name, values in expected.items():
        np.testing.assert_allclose(result[name], values[first:], atol=atol, err_msg=name)


@pytest.mark.parametrize("target", TARGETS)
def test_a_program_and_its_checkpoint_run_as_they_did(folder, target):
    program, results = nc.load(folder / f"{target}.h5"), folder / f"{target}-result.h5"
    # The ideal of a saved model interpolates the samples of its function.
    atol = 1e-4 if target == "ideal" else 1e-9
    assert_gives(program.run(steps=STEPS), results, atol=atol)
    with program.start() as stepper:
        stepper.restore(folder / f"{target}-checkpoint.h5")
        assert_gives(stepper.advance(STEPS - CHECKPOINT), results, CHECKPOINT, atol)


@pytest.mark.parametrize(("name", "results"), [("graph", "reference"), ("learned", "learned")])
def test_a_graph_still_means_the_same(folder, name, results):
    """Its neurons are drawn and solved afresh, so only its layer has to agree exactly."""
    result = nc.compile(folder / f"{name}.h5").run(steps=STEPS)
    np.testing.assert_array_equal(
        result["anomaly"], recorded(folder / f"{results}-result.h5")["anomaly"]
    )
    for probe in ("filtered", "squared"):
        ideal = recorded(folder / "ideal-result.h5")[probe]
        assert np.abs(result[probe] - ideal).max() < 0.05


@pytest.mark.parametrize("version", [2])
def test_results_open_and_their_run_goes_on(version, tmp_path):
    kept = Path(__file__).parent / f"results-v{version}"
    folder = shutil.copytree(kept, tmp_path / "copy")
    expected, result = dict(np.load(folder / "longer.npz")), nc.Result.load(kept / "result.h5")
    files = {"output": folder / "result.h5", "checkpoint": folder / "checkpoint.h5"}
    longer = nc.load(folder / "program.h5").run(steps=80, resume=True, **files)
    assert list(result) == list(expected) and expected["bursts"].max() > 1
    for name, values in expected.items():
        assert values[:50].any()
        np.testing.assert_array_equal(result[name], values[:50], strict=True)
        np.testing.assert_allclose(longer[name], values, atol=1e-9)
