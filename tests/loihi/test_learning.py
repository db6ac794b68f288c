from dataclasses import replace

import numpy as np
import pytest

import neurocompile as nc
from neurocompile.ir.learning import PES, RLS
from neurocompile_loihi import twister
from neurocompile_loihi.board import LearningTable
from neurocompile_loihi.emulator import nengo_loihi_model
from neurocompile_loihi.network import Learning
from neurocompile_loihi.validator import validate

TIMES = 0.001 * np.arange(4000)[:, None]


def taught(rule=PES(5e-4), size=1.0, neurons=80, dimensions=1, **options):  # noqa: B008
    """The host works out the error, so that only the read-out differs between targets."""
    model = nc.Model()
    u = model.input("u", dimensions, 0.8 * np.sin(6 * TIMES + np.arange(dimensions)))
    source = model.population("source", neurons, dimensions)
    model.connect(u, source)
    learned = model.plastic("w", source, dimensions, rule=rule, **options)
    model.connect(learned, learned.error)
    model.connect(u, learned.error, transform=-size)
    model.probe("out", learned, synapse=0.02)
    model.probe("activities", source.neurons, synapse=0.02)
    model.probe("wanted", u, synapse=0.02, transform=size)
    return model, learned


def late_error(result):
    out, wanted = result["out"][-1000:], result["wanted"][-1000:]
    return np.linalg.norm(out - wanted) / np.linalg.norm(wanted)


def assert_learns_as_on_reference(program, duration):
    wanted = late_error(nc.compile(program.graph, "reference").run(duration))
    assert late_error(program.run(duration)) < min(1.2 * wanted, 0.15)


def test_the_twister_gives_numpys_numbers():
    key, place, words = twister.seeded(3), np.full(1, twister.WORDS), np.empty(1500, np.uint32)
    for piece in np.split(words, [1, 700]):
        twister.draw(key, place, piece)
    fractions = [twister.fraction(words, index) for index in range(750)]
    assert fractions == np.random.RandomState(3).rand(750).tolist()


@pytest.mark.parametrize("size", [1.0, 30.0])
def test_the_cores_learn_an_output_of_any_size(size):
    program = nc.compile(taught(size=size)[0], "loihi")
    assert program.stored.board.learning
    assert_learns_as_on_reference(program, 4.0)


@pytest.mark.parametrize(("rate", "gate"), [(1e-5, 1.0), (1e-4, 0.25), (-2e-3, 0.01)])
def test_weights_change_as_the_rule_says(rate, gate):
    model = nc.Model()
    source = model.population("source", 60, radius=1)
    model.connect(model.input("u", signal=0.5), source)
    learned = model.plastic("w", source, 2, rule=PES(rate))
    model.connect(model.input("error", 2, signal=[0.3, -0.6]), learned.error, synapse=None)
    model.connect(model.input("gate", signal=gate), learned.learn, synapse=None)
    model.probe("activities", source.neurons, synapse=0.005)
    model.probe("out", learned)
    with nc.compile(model, "loihi").start() as stepper:
        spikes = stepper.advance(4000)["activities"].sum(axis=0) * 0.001
        weights = stepper.read("w.weights")
    wanted = -rate * gate / 60 * np.outer([0.3, -0.6], spikes)
    assert np.sum(weights * wanted) / np.sum(wanted**2) == pytest.approx(1, abs=0.05)


def test_weights_are_read_written_and_probed_in_the_models_units():
    weights = np.random.default_rng(0).uniform(-1e-4, 3e-4, (1, 80))
    model, learned = taught(PES(0.0), weights=weights)
    model.probe("weights", learned.weights)
    with nc.compile(model, "loihi").start() as stepper:
        for given in (weights, -weights):
            np.testing.assert_allclose(stepper.read("w.weights"), given, atol=1e-6)
            result = stepper.advance(600)
            np.testing.assert_allclose(result["weights"][-1:], given, atol=1e-6)
            wanted = (result["activities"] @ given.T)[200:].mean()
            assert result["out"][200:].mean() == pytest.approx(wanted, rel=0.03)
            stepper.write("w.weights", -weights)
        with pytest.raises(nc.InputError, match=r"plastic 'w' holds weights of up to.*\n."):
            stepper.write("w.weights", 1.0)


def test_both_engines_learn_the_same_bits_and_take_each_others_checkpoints(tmp_path):
    nc.save(nc.compile(taught(neurons=40, dimensions=2)[0], "loihi"), tmp_path / "image.h5")
    fast, slow = (
        nc.compile(tmp_path / "image.h5", engine=engine).start()
        for engine in ("fast", "nengo-loihi")
    )
    np.testing.assert_array_equal(fast.advance(101)["out"], slow.advance(101)["out"])
    np.testing.assert_equal(fast.state(), slow.state())
    fast.save(tmp_path / "checkpoint.h5")
    wanted = fast.advance(50)["out"]
    slow.advance(2)
    slow.restore(tmp_path / "checkpoint.h5")
    np.testing.assert_array_equal(np.vstack([slow.advance(n)["out"] for n in (1, 49)]), wanted)
    np.testing.assert_equal(fast.state(), slow.state())
    assert fast.read("w.weights").any()


def test_a_read_out_that_spans_cores_learns_on_both_engines():
    program = nc.compile(taught(neurons=1500, dimensions=3)[0], "loihi")
    assert len(program.stored.board.learning) > 1
    assert_learns_as_on_reference(program, 3.0)
    fast, slow = (nc.compile(program, engine=name).start() for name in ("fast", "nengo-loihi"))
    np.testing.assert_array_equal(fast.advance(13)["out"], slow.advance(13)["out"])
    np.testing.assert_equal(fast.state(), slow.state())


def test_nengo_loihi_accepts_cores_that_learn():
    from nengo_loihi.hardware.allocators import Greedy
    from nengo_loihi.hardware.validate import validate_board

    cores = nengo_loihi_model(nc.compile(taught()[0], "loihi"))
    validate_board(Greedy()(cores, n_chips=1))
    assert sum(synapse.learning for block in cores.blocks for synapse in block.synapses) == 1


def test_weights_that_wind_up_behind_a_radius_do_not_overflow():
    model = nc.Model()
    source, target = model.population("source", 80), model.population("target", 80, radius=1)
    model.connect(model.input("u", signal=0.5), source)
    learned = model.plastic("w", source, rule=PES(1e-3))
    model.connect(learned, target)
    model.connect(model.input("error", signal=-1.0), learned.error)
    model.probe("out", target, synapse=0.02)
    assert 1 < nc.compile(model, "loihi").run(3.0)["out"][-500:].mean() < 2


def test_other_rules_run_on_the_host():
    program = nc.compile(taught(RLS(), size=3.0)[0], "loihi")
    assert program.report.on_host == ["plastic 'w'"] and not program.stored.board.learning
    assert_learns_as_on_reference(program, 2.0)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda each: LearningTable(each.table - 1, each.rule), "has to span all"),
        (lambda each: LearningTable(999, each.rule), "damaged in its learning"),
        (lambda each: LearningTable(each.table, Learning(5, 128, 40)), "rate 40"),
    ],
)
def test_the_validator_checks_what_learns(change, fault):
    board = nc.compile(taught()[0], "loihi").stored.board
    with pytest.raises(nc.TargetError, match=fault):
        validate(replace(board, learning=tuple(map(change, board.learning))))
