from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import neurocompile as nc
from benchmarks.accuracy_models import bank, delay_network
from neurocompile.cli import main
from neurocompile.ir.storage import write_records
from neurocompile_loihi.emulator import nengo_loihi_model
from neurocompile_loihi.fast_engine import FastEngine
from neurocompile_loihi.gauges import GaugedEngine
from neurocompile_loihi.limits import Q_LIMIT, U_LIMIT
from tests.equivalence.models import CASES

SCRIPT = """
import neurocompile as nc

model = nc.Model("pair")
x, y = model.population("x", 60), model.population("y", 40)
model.connect(model.input("u", 1, nc.signals.sine(5, 0.8)), x)
model.connect(x, y, function=lambda v: v**2)
model.probe("spikes", y.spikes)
"""


@pytest.fixture(scope="module")
def channel():
    return nc.compile(CASES["channel"].model(), "loihi")


@pytest.mark.parametrize(
    ("make", "sizes", "most"),
    [(bank, (40, 100), 8), (bank, (16, 500), 10), (delay_network, (), 12)],
)
def test_few_cores_are_used(make, sizes, most):
    report = nc.compile(make(0, *sizes).model, "loihi").report
    assert report.neurons / 1024 <= report.cores <= most


@pytest.mark.parametrize(
    "name", ["product", "two_synapses", "declared_delay", "delay_network", "neurons_onto_neurons"]
)
def test_nengo_loihi_accepts_lowered_models(name):
    program = nc.compile(CASES[name].model(), "loihi")
    model = nengo_loihi_model(program)
    from nengo_loihi.builder.validate import validate_model
    from nengo_loihi.hardware.allocators import Greedy
    from nengo_loihi.hardware.validate import validate_board

    validate_model(model)
    board = Greedy()(model, n_chips=1)
    validate_board(board)
    assert board.n_cores_per_chip == [program.report.cores]
    assert sum(block.n_neurons for block in model.blocks) == program.report.facts["compartments"]


def test_other_targets_have_no_nengo_loihi_model():
    with pytest.raises(nc.TargetError, match="no Loihi cores"):
        nengo_loihi_model(nc.compile(CASES["channel"].model()))


def test_a_model_over_its_budget_is_refused():
    """Its neurons would fit one chip, and the repeaters that make its delay would not."""
    model = nc.Model()
    small, big = model.population("small", 500), model.population("big", 500)
    model.connect(model.input("u"), small)
    model.connect(small.neurons, big.neurons, transform=1e-4, delay=0.3)
    model.probe("out", big)
    with pytest.raises(nc.TargetError, match=r"out of compartments.*in population 'big' \("):
        nc.compile(model, "loihi", chips=1)
    assert nc.compile(model, "loihi", chips=2).report.facts["chips"] == 2


@pytest.mark.parametrize("engine", ["fast", "nengo-loihi"])
def test_an_image_gives_the_same_spikes_without_its_source(tmp_path, monkeypatch, engine):
    monkeypatch.chdir(tmp_path)
    (source := tmp_path / "pair.py").write_text(SCRIPT)
    wanted = nc.compile(source, "loihi").run(0.2)["spikes"]
    assert main(["compile", "pair.py", "-t", "loihi", "-o", "image.h5"]) == 0
    source.unlink()
    assert main(["run", "image.h5", "--time", "0.2", "-O", f"engine={engine}", "-o", "s.npz"]) == 0
    assert wanted.any()
    assert_array_equal(np.load("s.npz")["spikes"], wanted)


@pytest.mark.parametrize("damage", ["cut short", "a changed weight"])
def test_damaged_bytes_are_an_error(channel, tmp_path, damage):
    nc.save(channel, path := tmp_path / "image.h5")
    content = bytearray(path.read_bytes())
    if damage == "cut short":
        del content[len(content) // 2 :]
    else:
        content[content.index(channel.stored.board.rows.mantissa[:64].tobytes())] ^= 2
    path.write_bytes(content)
    with pytest.raises(nc.Error, match="damaged"):
        nc.compile(path).run(0.01)


@pytest.mark.parametrize("what", ["input codes", "decoding", "scales", "cores"])
def test_an_image_at_odds_with_itself_is_an_error(channel, tmp_path, what):
    image = channel.stored
    wider = replace(image.codes[0], entries=np.zeros(9, int), scales=np.ones(9))
    fault = {
        "input codes": {"codes": (wider,)},
        "decoding": {"decoding": replace(image.decoding, offset=np.zeros(9))},
        "scales": {"scales": {"stranger": image.scales["x"]}},
        "cores": {"board": replace(image.board, cores=())},
    }[what]
    records = {name: getattr(channel, name) for name in ("graph", "circuit", "settings")}
    write_records(path := tmp_path / "image.h5", records | {"stored": replace(image, **fault)})
    with pytest.raises(nc.Error, match=f"damaged in its {what}"):
        nc.load(path)


def test_gauges_read_what_the_cores_hold(channel):
    board, readout = channel.stored.board, channel.stored.decoding.readout
    spikes = np.random.default_rng(0).random((50, board.n_sources)) < 0.2
    gauged, plain = GaugedEngine(board, readout), FastEngine(board, readout)
    gauged.advance(spikes)
    members, currents = board.compartments("x"), []
    for row in spikes:
        plain.advance(row[None])
        currents.append(plain.read("u", members))
    currents = np.array([currents, currents + plain.read("bias", members)])
    arriving = spikes @ plain.read_weights(board.spike_sources[0].name, "x")
    (x,) = (group for group in gauged.readings()["groups"] if group["name"] == "x")
    assert (x["q"], x["u"]) == (abs(arriving).max() / Q_LIMIT, abs(currents).max() / U_LIMIT)


def test_an_overdriven_relay_shows_its_backlog():
    program = nc.compile(CASES["integrator"].model(), "loihi")
    board, readout = program.stored.board, program.stored.decoding.readout
    (relay,) = (group.name for group in board.groups if group.role == "relay")
    members = board.compartments(relay)
    engine = GaugedEngine(board, readout)
    engine.write("u", members, np.repeat([1, -1], len(members) // 2) * U_LIMIT // 2)
    engine.advance(np.zeros((2, board.n_sources)))
    (found,) = (group["relay"] for group in engine.readings()["groups"] if "relay" in group)
    assert (found["levels"], found["full"]) == (len(members) // 2, 1.0) and found["backlog"] > 0


def test_too_many_neurons_for_the_budget_are_refused_before_they_are_drawn():
    model = nc.Model()
    model.population("small", 1000)
    model.population("huge", 90_000_000)
    with pytest.raises(nc.TargetError, match=r"compartments.*population 'huge' \(90,000,000\)"):
        nc.compile(model, "loihi", chips=2)
