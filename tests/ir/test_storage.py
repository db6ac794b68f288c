from dataclasses import fields, is_dataclass

import h5py
import numpy as np
import pytest
from scipy.sparse import csr_array

import neurocompile as nc
from neurocompile.ir.signals import Table
from neurocompile.ir.storage import VERSION, read_record, write_records
from tests.passes.graphs import fed


def halve(t, x):
    return x / 2


def everything():
    model = nc.Model("всё 'quoted'", seed=2**62, dt=0.002)
    signals = {
        "table": Table(np.array([[0.0], [0.5]]), times=np.array([0.0, 9.0])),
        "noise": nc.signals.noise(),
        "sine": nc.signals.sine(),
        "a/b": nc.signals.pulse(1, 0.01),
        "clock": np.sin,
    }
    total = model.sum("total")
    for name, signal in signals.items():
        model.connect(model.input(name, 1, signal, range=2), total, transform=0.1, synapse=None)
    x = fed(model, total, neurons=6, neuron="relu", radius=2, encoders=[1, -1] * 3)
    y = fed(model, x, "y", 3, synapse=nc.Alpha(0.01), max_rates=[90, 80, 70], intercepts=(-1, 0))
    block = model.lti("block", -5, 5, 2, 0.5, neurons=20, synapse=0.05, range=3)
    host = model.host("host", halve, range=50)
    model.connect(x, block, function=np.tanh, delay=0.004)
    model.connect(total, y.neurons, function=np.cos)
    model.connect(block, host)
    for name, source in {"h": host, "s": y.spikes, "v": y.voltage, "x": block.state}.items():
        model.probe(name, source)
    return model


def assert_equal(loaded, saved):
    if is_dataclass(saved):
        assert type(loaded) is type(saved)
        for field in fields(saved):
            kept = None if "code" in field.metadata else getattr(saved, field.name)
            assert_equal(getattr(loaded, field.name), kept)
    elif isinstance(saved, tuple):
        for pair in zip(loaded, saved, strict=True):
            assert_equal(*pair)
    elif isinstance(saved, csr_array):
        assert_equal(loaded.toarray(), saved.toarray())
    else:
        np.testing.assert_array_equal(loaded, saved, strict=True)


@pytest.fixture(scope="module")
def program():
    return nc.compile(everything())


@pytest.fixture
def path(tmp_path, program):
    nc.save(program, tmp_path / "saved.h5")
    return tmp_path / "saved.h5"


@pytest.mark.parametrize("level", ["graph", "circuit"])
def test_every_field_of_every_kind_of_node_comes_back(program, level, tmp_path):
    write_records(tmp_path / "record.h5", {level: getattr(program, level)})
    assert_equal(read_record(tmp_path / "record.h5", level), getattr(program, level))


def test_a_program_runs_as_before_once_its_functions_are_bound(program, path):
    loaded = nc.load(path, functions={"host": halve, "clock": np.sin}).run(0.1)
    for name, values in program.run(0.1).items():
        np.testing.assert_allclose(loaded[name], values, atol=1e-4)


@pytest.mark.parametrize(
    ("functions", "message"),
    [
        ({"clock": np.sin}, r"(?s)host 'host'.*nc.load"),
        ({"host": halve}, r"(?s)input 'clock'.*nc.load"),
        ({"ghost": halve}, r"(?s)'ghost'.*host"),
    ],
)
def test_a_function_that_is_not_bound_is_named(path, functions, message):
    with pytest.raises(nc.Error, match=message):
        nc.load(path, functions=functions).run(0.01)


def test_a_function_is_kept_as_samples_that_the_ideal_interpolates(tmp_path):
    model = nc.Model()
    model.probe("out", fed(model, model.input("u", 1, nc.signals.sine(5, 3))), function=np.cos)
    nc.save(model, tmp_path / "model.h5")
    assert nc.load(tmp_path / "model.h5").edges[-1].function.call is None
    runs = [nc.compile(source, "ideal").run(0.2) for source in (model, tmp_path / "model.h5")]
    np.testing.assert_allclose(runs[1]["out"], runs[0]["out"], atol=1e-3)


def test_a_saved_function_is_not_extrapolated_in_silence(tmp_path):
    model = nc.Model()
    model.probe("out", fed(model, model.input("u"), neurons=200), function=np.square, synapse=0.02)
    nc.save(model, tmp_path / "model.h5")
    try:
        result = nc.compile(tmp_path / "model.h5", inputs={"u": 10.0}).run(0.3)
    except nc.Error as error:
        assert "probe 'out'" in str(error)
    else:
        assert result["out"][-50:].mean() == pytest.approx(100, rel=0.1)


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.99])
def test_a_truncated_file_is_refused(path, kept):
    content = path.read_bytes()
    path.write_bytes(content[: int(kept * len(content))])
    with pytest.raises(nc.FileError, match=r"saved.h5' is damaged.*\nSave it again"):
        nc.load(path)


def test_a_changed_byte_is_refused_or_changes_nothing(program, path):
    content, refusals = path.read_bytes(), 0
    for place in np.linspace(0, len(content) - 1, 25).astype(int):
        path.write_bytes(content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :])
        try:
            assert_equal(nc.load(path).circuit, program.circuit)
        except nc.FileError:
            refusals += 1
    assert refusals


def test_foreign_missing_and_newer_files_are_refused(path, tmp_path):
    with h5py.File(tmp_path / "foreign.h5", "w") as file:
        file["graph"] = [1, 2, 3]
    with h5py.File(path, "r+") as file:
        file.attrs["version"] = VERSION + 1
    messages = {
        "foreign.h5": "no graph",
        "missing.h5": "no file",
        "saved.h5": "version",
        ".": "open",
    }
    for name, message in messages.items():
        with pytest.raises(nc.FileError, match=message):
            nc.load(tmp_path / name)


def test_a_failed_write_leaves_the_old_file_whole(program, path, monkeypatch):
    def fail(*arguments, **options):
        raise OSError(28, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(h5py.Group, "create_dataset", fail)
    with pytest.raises(nc.FileError, match=r"saved.h5': No space"):
        nc.save(program, path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_only_models_and_programs_can_be_saved(program, tmp_path):
    with pytest.raises(nc.Error, match="Result"):
        nc.save(program.run(0.01), tmp_path / "result.h5")


def test_a_saved_ideal_program_is_still_the_ideal(tmp_path):
    model = nc.Model()
    model.probe("out", fed(model, model.input("u")))
    nc.save(nc.compile(model, "ideal"), tmp_path / "ideal.h5")
    assert nc.compile(tmp_path / "ideal.h5").settings.target == "ideal"
