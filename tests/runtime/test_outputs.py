import csv

import h5py
import numpy as np
import pytest

import neurocompile as nc
from neurocompile.runtime.export import write_folder
from neurocompile.runtime.result import formats


def result_of(steps=5, **sizes):
    rng = np.random.default_rng(0)
    scales = 10.0 ** rng.integers(-20, 20, (steps, 1))
    probes = {name: scales * rng.normal(size=(steps, size)) for name, size in sizes.items()}
    return nc.Result(probes, 0.001, steps)


@pytest.mark.parametrize(("suffix", "opened"), [(".npz", np.load), (".H5", h5py.File)])
def test_arrays_come_back_under_any_name(tmp_path, suffix, opened):
    result = result_of(file=2, allow_pickle=1, **{"größe x": 3})
    result.save(tmp_path / f"out{suffix}")
    with opened(tmp_path / f"out{suffix}") as file:
        assert list(file) == ["t", *result]
        for name, values in {"t": result.t, **result}.items():
            np.testing.assert_array_equal(file[name], values)


def test_a_slash_makes_no_group(tmp_path):
    result_of(**{"a": 1, "a/b": 1, ".": 1}).save(tmp_path / "out.h5")
    with h5py.File(tmp_path / "out.h5") as file:
        assert list(file) == ["t", "a", "a%2Fb", "%2E"]


def test_csv_has_a_column_for_each_dimension_and_no_formula(tmp_path):
    result_of(a=1, b=2, **{"=1+1": 1, "x,y": 1}).save(tmp_path / "out.csv")
    header = next(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert header == ["t", "a", "b[0]", "b[1]", "'=1+1", "x,y"]


@pytest.mark.parametrize(("name", "size"), [("u", 1), ("-u", 3), ("time", 1), ("7", 1)])
def test_csv_reads_back_exactly(tmp_path, monkeypatch, name, size):
    monkeypatch.setattr(formats, "CELLS_AT_A_TIME", 100)
    result = result_of(300, other=2, **{name: size})
    result.save(tmp_path / "out.csv")
    model = nc.Model()
    model.probe("echo", model.input(name, size, tmp_path / "out.csv"))
    np.testing.assert_array_equal(nc.compile(model, "ideal").run()["echo"], result[name])


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def fill_the_disk(path, arrays):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setitem(formats.WRITERS, ".csv", fill_the_disk)
    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(nc.FileError, match="No space left"):
        result_of(a=1).save(tmp_path / "out.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def exporting(text):
    return lambda folder: (folder / "run.py").write_text(text)


def test_an_export_is_replaced_whole_and_keeps_what_the_user_added(tmp_path):
    def fail(folder):
        exporting("half")(folder)
        raise nc.TargetError("no")

    folder = tmp_path / "project"
    write_folder(folder, exporting("first"))
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(nc.TargetError):
        write_folder(folder, fail)
    assert (folder / "run.py").read_text() == "first"
    write_folder(folder, exporting("second"))
    assert [(folder / name).read_text() for name in ("run.py", "notes.txt")] == ["second", "mine"]
    assert list(tmp_path.iterdir()) == [folder]


def test_an_edited_export_is_never_written_over(tmp_path):
    write_folder(tmp_path, exporting("ours"))
    (tmp_path / "run.py").write_text("mine")
    with pytest.raises(nc.FileError, match=r"its run\.py has been edited"):
        write_folder(tmp_path, exporting("ours"))
    (tmp_path / "run.py").rename(tmp_path / "mine.py")
    write_folder(tmp_path, exporting("ours"))
    assert [(tmp_path / name).read_text() for name in ("run.py", "mine.py")] == ["ours", "mine"]


def test_another_folder_is_never_written_over(tmp_path):
    (tmp_path / "run.py").write_text("mine")
    with pytest.raises(nc.FileError, match="not an earlier export"):
        write_folder(tmp_path, exporting("ours"))
    assert (tmp_path / "run.py").read_text() == "mine"
