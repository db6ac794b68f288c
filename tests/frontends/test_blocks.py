import h5py
import numpy as np
import pandas as pd
import pytest

import neurocompile as nc
from neurocompile.frontends.tables import arrays, files, text
from neurocompile.frontends.tables.files import read_file
from neurocompile.ir.anomaly import Undated
from neurocompile.ir.signals import Table
from neurocompile.ir.spool import Spool

RANDOM = np.random.default_rng(0)
VALUES = RANDOM.normal(size=900).round(5)
TIMES = np.cumsum(RANDOM.uniform(0.0005, 0.004, 900)).round(6)
SECONDS = pd.Timestamp("2024-03-03").timestamp() + 1200 * np.arange(900)
STAMPS = pd.to_datetime(SECONDS, unit="s")
ROWS = [f"{t},{value}" for t, value in zip(TIMES, VALUES, strict=True)]
TEXTS = {
    "times": "\n".join(["t,u", *ROWS]),
    "no header": "\n".join(map(str, VALUES)) + "\n\n\n",
    "as a spreadsheet saves it": "\ufeffLog;\r\n;\r\nTime (s);U\r\n"
    + "\r\n;\r\n".join(row.replace(",", ";").replace(".", ",") for row in ROWS),
}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(files, "LARGE_FILE", 100)
    monkeypatch.setattr(text, "TEXT_BLOCK", 2000)
    monkeypatch.setattr(arrays, "BLOCK", 100)


def read_whole(path, rate=None):
    return text.read_text(path, echo().graph["u"], rate)


def echo(signal=None, rate=None):
    model = nc.Model()
    model.probe("u again", model.input("u", 1, signal, rate=rate))
    return model


def assert_plays_as(path, table, rate=None):
    model = echo(path, rate)
    assert isinstance(spool := model.graph["u"].signal, Spool)
    assert str(spool.extent(0.001, 1)) == str(table.extent(0.001, 1))
    path.write_bytes(b"")  # The model has its own copy.
    nc.save(model, path.with_name("model.h5"))
    expected = nc.compile(echo(table), "ideal").run()["u again"]
    for source in (model, path.with_name("model.h5")):
        np.testing.assert_array_equal(nc.compile(source, "ideal").run()["u again"], expected)


@pytest.mark.parametrize("name", TEXTS)
def test_text_in_blocks_plays_as_it_does_whole(tmp_path, name):
    (path := tmp_path / "u.csv").write_bytes(TEXTS[name].encode())
    assert_plays_as(path, read_whole(path, 300), 300)


def test_arrays_in_blocks_play_as_they_do_whole(tmp_path):
    np.save(path := tmp_path / "u.npy", VALUES.astype(np.float32))
    assert_plays_as(path, Table(VALUES.astype(np.float32).astype(float)[:, None], 300), 300)
    (csv := tmp_path / "u.csv").write_text(TEXTS["times"])
    with h5py.File(path := tmp_path / "u.h5", "w") as file:
        file.update(t=TIMES, u=VALUES, other=-VALUES)
    assert_plays_as(path, read_whole(csv))


def stream_from(path, stamps):
    rows = (f"{stamp},{value}" for stamp, value in zip(stamps, VALUES, strict=True))
    path.write_text("\n".join(["timestamp,value", *rows]))
    return read_file(path, nc.Model().stream("u").node)


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M", "%d/%m/%Y %H:%M", "%m/%d/%y %H:%M"])
def test_a_stream_in_blocks_keeps_its_stamps(tmp_path, form):
    # Most blocks do not show whether the day or the month is first.
    stream = stream_from(tmp_path / "u.csv", STAMPS.strftime(form))
    assert isinstance(stream, Spool)
    np.testing.assert_array_equal(stream.values, np.column_stack([SECONDS, VALUES]))


def test_dates_in_doubt_are_not_settled_by_a_block(tmp_path):
    day_first, month_first = (STAMPS.strftime(f"{order}/%Y %H:%M") for order in ("%d/%m", "%m/%d"))
    for stamps in ([*day_first[:800], *month_first[800:]], [*day_first[:450]] * 2):
        assert isinstance(stream_from(tmp_path / "u.csv", stamps), Undated)


@pytest.mark.parametrize("has_stamps", [True, False])
def test_a_stream_comes_in_blocks_from_an_array(tmp_path, has_stamps):
    rows = np.column_stack([SECONDS if has_stamps else SECONDS * np.nan, VALUES])
    np.save(path := tmp_path / "u.npy", rows if has_stamps else VALUES)
    stream = read_file(path, nc.Model().stream("u").node)
    assert isinstance(stream, Spool)
    np.testing.assert_array_equal(stream.values, rows)


def test_a_fault_is_named_by_its_line_wherever_a_block_ends(tmp_path):
    for row in range(160, 200):
        lines = ["t,u", *ROWS[:row], *ROWS[row - 1 : 260]]
        (tmp_path / "u.csv").write_text("\n".join(lines))
        with pytest.raises(nc.FileError, match=f"line {row + 2}: the time"):
            echo(tmp_path / "u.csv")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"u": np.where(np.arange(900) == 512, np.nan, VALUES)}, "row 512"),
        ({"u": np.zeros((900, 2))}, r"shape \(900, 2\)"),
        ({"u": VALUES, "t": TIMES[::-1]}, "do not rise"),
        ({"a": VALUES, "b": VALUES}, "a, b"),
        ({"u": "text"}, "real numbers"),
    ],
)
def test_faulty_arrays_are_refused(tmp_path, content, cause):
    with h5py.File(tmp_path / "u.h5", "w") as file:
        file.update(content)
    with pytest.raises(nc.Error, match=cause):
        echo(tmp_path / "u.h5")
