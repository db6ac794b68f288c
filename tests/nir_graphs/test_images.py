"""Data for an image input come in the image's own shape, or flat."""

import h5py
import nir
import numpy as np
import pytest

import neurocompile as nc
from tests.nir_graphs.graphs import chain

SHAPE = (2, 3, 4)


@pytest.fixture(scope="module")
def program():
    return nc.compile(chain(SHAPE, nir.Scale(np.ones(SHAPE))))


@pytest.mark.parametrize("row", [SHAPE, (1, *SHAPE), (24,), (1, 24)])
def test_frames_are_flattened_in_c_order(program, row):
    flat = np.random.default_rng(0).random((5, 24))
    result = program.run(inputs={"input": flat.reshape(5, *row)})
    assert np.array_equal(result["output"], flat)


@pytest.mark.parametrize(("name", "steps"), [("a.npy", 5), ("long.npy", 12_000), ("a.h5", 5)])
def test_files_of_frames(program, tmp_path, name, steps):
    frames, path = np.random.default_rng(0).random((steps, *SHAPE)), tmp_path / name
    if path.suffix == ".npy":
        np.save(path, frames)
    else:
        with h5py.File(path, "w") as file:
            file["frames"] = frames
    assert np.array_equal(program.run(inputs={"input": path})["output"], frames.reshape(steps, -1))


def test_one_image_is_held_for_the_whole_run(program):
    image = np.random.default_rng(0).random(SHAPE)
    result = program.run(steps=3, inputs={"input": image})
    assert np.array_equal(result["output"], [image.ravel()] * 3)


def test_channels_last_are_refused_by_a_saved_program_too(program, tmp_path):
    nc.save(program, tmp_path / "program.h5")
    with pytest.raises(nc.Error, match=r"\(steps, 2, 3, 4\) or \(steps, 24\)"):
        nc.load(tmp_path / "program.h5").run(inputs={"input": np.zeros((5, 3, 4, 2))})
