import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array

from neurocompile.errors import InputError, RunError, TargetError
from neurocompile_loihi.emulator import EmulatorEngine
from neurocompile_loihi.engine import Readout
from neurocompile_loihi.fast_engine import FastEngine
from neurocompile_loihi.mapping import map_network
from neurocompile_loihi.network import Network
from tests.loihi.boards import random_board, small_board
from tests.loihi.networks import group, projection, see_everything, source

pytestmark = pytest.mark.filterwarnings("error")
on_both_engines = pytest.mark.parametrize("kind", [FastEngine, EmulatorEngine])
seeds = st.integers(0, 2**32)


def quickly(examples):
    return settings(max_examples=examples, deadline=None, derandomize=True, database=None)


def random_run(seed, loud):
    """A board, a readout whose sums depend on their order, and input spikes."""
    rng = np.random.default_rng(seed)
    board = random_board(rng, loud)
    size = board.n_compartments
    decoders = csr_array(np.hstack((np.eye(size), rng.normal(size=(size, 3)))))
    return (
        board,
        Readout(decoders, rng.permutation(size)),
        rng.integers(2, size=(40, 8), dtype="u1"),
    )


def assert_same_state(one, other):
    np.testing.assert_equal(one.state(), other.state())


def start(kind, board=None):
    board = board or small_board()
    return kind(board, see_everything(board))


@quickly(80)
@given(seeds, st.booleans())
def test_the_fast_engine_equals_the_emulator(seed, loud):
    board, readout, spikes = random_run(seed, loud)
    fast, emulator = (kind(board, readout, wrap=True) for kind in (FastEngine, EmulatorEngine))
    for piece in np.split(spikes, 8):
        np.testing.assert_equal(fast.advance(piece), emulator.advance(piece))
        assert_same_state(fast, emulator)


def test_both_engines_stop_at_the_same_overflow():
    def outcome(engine, spikes):
        try:
            engine.advance(spikes)
        except RunError as error:
            return str(error)
        return "none"

    outcomes = []
    for seed in range(40):
        board, readout, spikes = random_run(seed, loud=seed % 4 == 0)
        fast, emulator = FastEngine(board, readout), EmulatorEngine(board, readout)
        outcomes.append(outcome(fast, spikes))
        assert outcome(emulator, spikes) == outcomes[-1]
        assert_same_state(fast, emulator)
    for expected in ("none", ": q overflowed", ": u overflowed"):
        assert any(expected in each for each in outcomes)


@quickly(20)
@given(seeds, st.integers(0, 40), st.permutations([FastEngine, EmulatorEngine]))
def test_a_run_saved_and_restored_equals_an_unbroken_one(seed, pause, kinds):
    board, readout, spikes = random_run(seed, loud=False)
    whole, first, second = (kind(board, readout, wrap=True) for kind in (FastEngine, *kinds))
    expected = whole.advance(spikes)
    before, saved = first.advance(spikes[:pause]), first.state()
    first.advance(spikes[:3])  # must not change what was saved
    second.restore(saved)
    after = second.advance(spikes[pause:])
    np.testing.assert_equal([np.vstack(pair) for pair in zip(before, after, strict=True)], expected)
    assert_same_state(second, whole)


@on_both_engines
def test_input_lands_in_its_own_tick_and_each_hop_takes_one(kind):
    engine = start(kind)
    spikes, voltages = engine.advance([[1], [0], [0]])
    assert np.argwhere(spikes).tolist() == [[0, 0], [1, 3]]
    assert voltages[:, 1].tolist() == [100 * 64, 1, 12 * 256]
    counts = engine.counts
    assert (counts.ticks, counts.source_spikes.tolist()) == (3, [1])
    assert_array_equal(counts.spikes, spikes.sum(axis=0))


@on_both_engines
@pytest.mark.parametrize(
    ("senders", "bias", "message"),
    [
        (2, 0, "q overflowed in its neurons at tick 1,"),
        (1, 0, "u overflowed in its neurons at tick 5,"),
        (1, 524160, r"u \+ bias overflowed in its neurons at tick 4,"),
    ],
)
def test_overflow_names_the_part_the_quantity_and_the_tick(kind, senders, bias, message):
    network = Network(
        (source("x", senders),),
        (group("calm", 3), group("loud", 2, bias=bias, decay_u=0)),
        (projection("x", "loud", [[0, 254]], 7, [0] * senders),),
    )
    with pytest.raises(RunError, match=f"(?s)population 'loud': {message}.*wider range="):
        start(kind, map_network(network)).advance(np.ones((9, senders)))


@on_both_engines
def test_written_fields_take_effect(kind):
    engine = start(kind)
    engine.write("bias", [2, 4], [100, 200])
    engine.write("v", [2], 3 * 4096)
    engine.write("u", [4], -7)
    assert engine.read("u", [4, 2]).tolist() == [-7, 0]
    engine.advance([[0]])
    assert engine.read("v", [2, 4]).tolist() == [103, 200]
    assert engine.board.columns.bias[2] == 0


@on_both_engines
def test_weights_are_read_written_and_saved(kind):
    engine = start(kind)
    weights = engine.read_weights("a", "b")
    assert (weights // 128)[:, [0, 2, 5]].tolist() == [[60, -4, 6], [60, -4, 16], [0, 0, 0]]
    weights[:2, 2] = 512
    engine.write_weights("a", "b", weights)
    engine.write_weights("x", "a", [[12800, 128, 0]])
    restored = start(kind)
    restored.restore(engine.state())
    for each in (engine, restored):
        assert_array_equal(each.read_weights("a", "b"), weights)
        _, voltages = each.advance([[1], [0]])
        assert (voltages[0, 1], voltages[1, 5]) == (128, 512)


def changed(row, column, value):
    weights = start(FastEngine).read_weights("a", "b")
    weights[row, column] = value
    return weights


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda e: e.advance(np.zeros((3, 2))), r"Give \(ticks, 1\)"),
        (lambda e: e.read("q", [0]), "no field 'q'"),
        (lambda e: e.read("u", [11]), "numbered 0..10"),
        (lambda e: e.write("u", [0, 1], [1, 2, 3]), "shape"),
        (lambda e: e.write("u", [0], 2**23), "cannot hold 8388608"),
        (lambda e: e.write("v", [0], np.nan), "whole numbers"),
        (lambda e: e.write("bias", [0, 1], [2, 4097]), "cannot hold 4097"),
        (lambda e: e.read_weights("a", "x"), "no group of compartments named 'x'"),
        (lambda e: e.write_weights("a", "b", np.zeros((8, 3))), r"Give \(3, 8\)"),
        (lambda e: e.write_weights("a", "b", changed(2, 1, 256)), r"\[2, 1\] needs a new synapse"),
        (lambda e: e.write_weights("a", "b", changed([0, 1], 0, 128)), "not an even mantissa"),
        (lambda e: e.write_weights("a", "b", changed([0, 1], 0, 2**15)), "not an even mantissa"),
        (lambda e: e.write_weights("a", "b", changed(0, 0, 256)), "shared row"),
        (lambda e: e.write_weights("a", "b", changed([0, 1], 0, [0, 256])), "shared row"),
        (lambda e: e.restore({"u": np.zeros(11)}), "needs"),
        (lambda e: e.restore(e.state() | {"v": np.zeros(12)}), "'v' has shape"),
        (lambda e: e.restore(e.state() | {"ticks": 4, "spiked": np.full(11, 2)}), "hold 2"),
        (lambda e: e.restore(e.state() | {"weights": np.ones(8)}), "cannot hold 1"),
        (lambda e: FastEngine(e.board, Readout(csr_array((3, 1)), [])), "needs 11 rows"),
        (lambda e: FastEngine(e.board, Readout(csr_array((11, 1)), [-1])), "numbered 0..10"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(act, message):
    engine = start(FastEngine)
    with pytest.raises(InputError, match=message):
        act(engine)
    assert_same_state(engine, start(FastEngine))


def test_a_damaged_board_never_reaches_the_kernel():
    board = small_board()
    board.rows.target[3] = 60
    with pytest.raises(TargetError):
        start(FastEngine, board)


def test_nengo_loihi_is_imported_late_and_quietly():
    script = (
        "import sys\n"
        "from neurocompile_loihi.emulator import EmulatorEngine\n"
        "from tests.loihi import boards, networks\n"
        "assert 'nengo_loihi' not in sys.modules\n"
        "board = boards.small_board()\n"
        "EmulatorEngine(board, networks.see_everything(board))\n"
    )
    root = __file__.rpartition("tests")[0]
    done = subprocess.run([sys.executable, "-Wd", "-c", script], cwd=root, capture_output=True)
    assert done.returncode == 0 and b"Warning" not in done.stderr
