from dataclasses import asdict, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array

from neurocompile.errors import TargetError
from neurocompile_loihi.emulator import to_nengo_loihi
from neurocompile_loihi.mapping import map_network
from neurocompile_loihi.network import Network, Projection
from neurocompile_loihi.placement import locate
from neurocompile_loihi.ragged import owners
from neurocompile_loihi.validator import validate
from neurocompile_loihi.weights import read_weights
from tests.loihi.boards import random_board
from tests.loihi.networks import array, chain, group, loop, mantissas, projection, source


def mapped(network, **options):
    board = map_network(network, **options)
    validate(board)
    return board


def assert_holds(board, network):
    """The board has the network's compartments and exactly its weights."""
    for target in network.groups:
        members = board.compartments(target.name)
        for field in ("bias", "vth", "decay_u", "decay_v", "refract_delay"):
            assert_array_equal(getattr(board.columns, field)[members], getattr(target, field))
        assert {board.part_of(member) for member in members} <= {target.part}
        for sender in (*network.groups, *network.sources):
            expected = np.zeros((sender.size, target.size), int)
            for each in network.projections:
                if (each.source, each.target) == (sender.name, target.name):
                    rows = each.mantissas.toarray()[each.rows] * (each.rows >= 0)[:, None]
                    expected += rows << (6 + each.exponent)
            actual = read_weights(board, board.weights(), sender.name, target.name)
            assert_array_equal(actual, expected)


def all_to_all(size):
    weights = mantissas(np.random.default_rng(0), size, size)
    return Network((), (group("p", size),), (projection("p", "p", weights),))


def route_cores(board):
    """The cores at the two ends of each route on the board."""
    sender = owners(board.routes.starts)
    on_chip = sender < board.n_compartments
    receiver = board.tables.core[board.deliveries().table]
    return owners(board.core_starts)[sender[on_chip]], receiver[on_chip]


def hops(board):
    sender, receiver = route_cores(board)
    return np.abs(board.core_points()[sender] - board.core_points()[receiver]).sum()


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 2**32))
def test_random_networks_keep_their_weights(seed):
    rng = np.random.default_rng(seed)
    groups = [
        group(f"g{i}", size, 64 * (i + 1), rng.integers(99, size=size), *rng.integers(1, 60, 3))
        for i, size in enumerate([*rng.choice([0, 1, 20, 300, 1100], 3), 7])
    ]
    senders, projections = [*groups, source("x", 40)], []
    for _ in range(rng.integers(7)):
        sender, target, n_rows = rng.choice(senders), rng.choice(groups), rng.choice([2, 400])
        present = rng.random((n_rows, target.size)) < rng.choice([0, 0.01, 0.3, 1])
        weights = mantissas(rng, n_rows, target.size) * present
        rows = rng.integers(-1, n_rows, sender.size)
        projections.append(projection(sender.name, target.name, weights, rng.integers(-1, 8), rows))
    network = Network((senders[-1],), tuple(groups), tuple(projections))
    assert_holds(mapped(network), network)


@pytest.mark.parametrize(
    ("make", "arguments", "most_cores"),
    [
        (chain, (160, 100), 20),
        (array, (128, 500), 64),
        (array, (40, 600), 26),
        (loop, (1200, 6), 2),
        (loop, (10_000, 6), 16),
        (all_to_all, (1200,), 15),
    ],
)
def test_few_cores_are_used(make, arguments, most_cores):
    assert len(mapped(make(*arguments)).cores) <= most_cores


def test_equal_rows_share_an_axon_and_empty_rows_get_none():
    matrix = csr_array(([2, 4, 4, 2, 0, 2, 6], [0, 1, 1, 0, 1, 0, 1], [0, 2, 4, 5, 5, 7]))
    network = Network(
        (source("x", 6),),
        (group("p", 2),),
        (Projection("x", "p", np.array([0, 1, 2, 3, 4, -1]), matrix, 0),),
    )
    board = mapped(network)
    assert board.load.input_axons.tolist() == [2]
    assert np.diff(board.routes.starts)[board.senders("x")].tolist() == [1, 1, 0, 0, 1, 0]
    assert_holds(board, network)


def test_many_populations_can_feed_one_relay():
    network = chain(40, 400)
    summed = [replace(each, target="r0") for each in network.projections if each.source[0] == "p"]
    assert mapped(replace(network, projections=tuple(summed))).load.input_axons.sum() <= 254


def test_each_row_takes_the_cheaper_form():
    weights = np.zeros((2, 600), int)
    weights[0, [0, 599]] = 2  # sparse: one word
    weights[1, 100:164] = 2  # dense: 64 weights and a header in nine words, despite a gap
    weights[1, 120] = 0
    network = Network((source("x", 2),), (group("p", 600),), (projection("x", "p", weights),))
    assert mapped(network).load.synapse_bits.tolist() == [64 + 9 * 64]


@pytest.mark.parametrize(("field", "count", "cores"), [("vth", 17, 3), ("decay_u", 33, 2)])
def test_profiles_limit_sharing(field, count, cores):
    groups = tuple(group(f"p{i}", 2, **{field: 64 * (i + 1)}) for i in range(count))
    assert len(mapped(Network((), groups, ())).cores) == cores


def test_formats_limit_sharing():
    groups = tuple(group(f"p{i}", 2) for i in range(8))
    links = tuple(projection(f"p{i}", f"p{i}", [[2, 2], [0, 0]], i) for i in range(8))
    assert len(mapped(Network((), groups, links)).cores) == 2


def test_dense_rows_give_way_when_formats_are_short():
    weights = np.zeros((2, 99), int)
    weights[0, [0, 98]] = weights[1, :50] = 2
    links = tuple(projection("x", "p", weights, exponent) for exponent in range(7))
    network = Network((source("x", 2),), (group("p", 99),), links)
    board = mapped(network)
    assert (len(board.cores), board.tables.dense.any()) == (1, False)
    assert_holds(board, network)


def test_senders_are_split_when_output_slots_run_out():
    targets = [group(f"t{i}", 1) for i in range(8)]
    links = tuple(projection("p", each.name, [[2]], rows=[0] * 1000) for each in targets)
    assert len(mapped(Network((), (group("p", 1000), *targets), links)).cores) == 2


def test_talkative_groups_share_a_core():
    board = mapped(chain(64, 100, np.random.default_rng(1).permutation(64)))
    sender, receiver = route_cores(board)
    # The best cuts are after relays, at 16 routes each. Listed order would cut about 55 links.
    assert (sender != receiver).sum() <= 2 * 16 * (len(board.cores) - 1)


@pytest.mark.parametrize(("length", "chips"), [(100, 1), (200, 2)])
def test_placement_beats_the_listed_order(length, chips):
    board = mapped(chain(length, 1000, np.random.default_rng(1).permutation(length)))
    listed = np.argsort(np.argsort(board.columns.group[board.core_starts[:-1]]))
    sites = zip(board.cores, *locate(listed), strict=True)
    naive = replace(board, cores=tuple(replace(core, chip=c, x=x, y=y) for core, c, x, y in sites))
    assert board.chips == chips
    assert hops(board) < hops(naive) / 6


def test_mapping_is_deterministic():
    np.testing.assert_equal(*(asdict(map_network(chain(60, 300))) for _ in range(2)))


def test_a_budget_that_is_just_enough_is_met():
    assert mapped(array(256, 500), chips=1).chips == 1


def test_a_refusal_names_compartments_and_the_largest_parts():
    network = Network((), (group("small", 2000), group("large", 130_000)), ())
    message = r"(?s)runs out of compartments.*'large' \(130,000\), population 'small'.*chips=2"
    with pytest.raises(TargetError, match=message):
        map_network(network, chips=1)


def test_a_refusal_names_the_scarcest_resource():
    targets = tuple(group(f"t{i}", 1) for i in range(130))
    links = tuple(projection("hub", each.name, [[2]], rows=[0] * 4100) for each in targets)
    with pytest.raises(TargetError, match=r"runs out of output slots.*in population 'hub'"):
        map_network(Network((), (*targets, group("hub", 4100)), links), chips=1)


@pytest.mark.parametrize(
    ("links", "message"),
    [
        ([projection("p", "p", [[2]], e) for e in range(8)], "'p': one .* 8 synapse formats"),
        ([projection("p", "p", [[3]])], "not an even number"),
        ([projection("p", "p", [[2**16]])], "not an even number"),
        ([projection("p", "p", [[2]], 8)], "exponent outside"),
        ([projection("p", "p", [[2, 2]])], "sizes of its ends"),
        ([projection("p", "p", [[2]], rows=[1])], "row that it does not have"),
        ([projection("p", "nowhere", [[2]])], "does not lead"),
    ],
)
def test_impossible_projections_are_refused(links, message):
    with pytest.raises(TargetError, match=message):
        map_network(Network((), (group("p", 1),), tuple(links)))


@pytest.mark.parametrize(
    ("groups", "chips", "message"),
    [
        ((), None, "no neurons"),
        ((group("p", 1),), 0, "at least one chip"),
        ((group("p", 1), group("p", 2)), None, "same name"),
    ],
)
def test_impossible_requests_are_refused(groups, chips, message):
    with pytest.raises(TargetError, match=message):
        map_network(Network((), groups, ()), chips)


def test_nengo_loihi_accepts_our_boards_and_agrees_on_their_load():
    boards = [map_network(chain(12, 100)), map_network(loop(1200, 6))]
    boards += [random_board(np.random.default_rng(seed), loud=True) for seed in range(8)]
    models = [to_nengo_loihi(board) for board in boards]
    from nengo_loihi.builder.validate import validate_model
    from nengo_loihi.hardware.allocators import Greedy
    from nengo_loihi.hardware.validate import validate_board

    for board, model in zip(boards, models, strict=True):
        validate_model(model)
        validate_board(Greedy()(model, n_chips=1))
        theirs = [[used for used, _ in block.utilization().values()] for block in model.blocks]
        assert_array_equal(np.column_stack(board.load[:4]), theirs)
