import numpy as np
import pytest
from scipy.stats import hypergeom

import neurocompile as nc

formulas = nc.formulas


def patterns(cells, active, count=1, seed=0):
    """20,000 unions of `count` random patterns, as flags."""
    one = np.broadcast_to(np.arange(cells) < active, (count, 20_000, cells))
    return np.random.default_rng(seed).permuted(one, axis=2).any(axis=0)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ((200000, 2000, 10, 10), 9.77936e-21),
        ((200000, 2000, 20, 10), 1.64990e-15),
        ((200000, 2000, 20, 11), 1.50512e-17),
        ((65536, 40, 40, 15), 1.18881e-39),
        ((65536, 1280, 40, 15), 5.39768e-16),
        ((2048, 40, 40, 15), 3.55906e-17),
        ((64, 8, 6, 3), 2.21847e-2),
    ],
)
def test_false_match_equals_exact_values(arguments, expected):
    assert formulas.false_match(*arguments) == pytest.approx(expected, rel=1e-5, abs=0)


def test_false_matches_agree_with_sampling():
    def sampled(inputs, segments):
        return pytest.approx(((inputs & segments).sum(axis=1) >= 3).mean(), rel=0.1)

    single, union, segment = patterns(64, 8), patterns(64, 8, 3), patterns(64, 6, seed=1)
    assert formulas.false_match(64, 8, 6, 3) == sampled(single, segment)
    assert formulas.union_size(64, 8, 3) == round(union.sum(axis=1).mean())
    assert formulas.union_false_match(64, 8, 6, 3, 3) == sampled(union, segment)
    assert formulas.mixed_false_match(64, 8, 6, 3, 3) == sampled(single, patterns(64, 6, 3, seed=1))


@pytest.mark.parametrize(
    ("lost", "expected"), [(0.4, 0.9988), (0.5, 0.9597), (0.6, 0.6826), (0.75, 0.0544)]
)
def test_survival(lost, expected):
    left = (np.random.default_rng(0).random((20_000, 40)) >= lost).sum(axis=1)
    assert formulas.survival(40, 15, lost) == pytest.approx(expected, abs=1e-4)
    assert formulas.survival(40, 15, lost) == pytest.approx((left >= 15).mean(), abs=0.01)


def test_capacity_is_when_the_average_cell_is_full():
    assert formulas.capacity(32, 0.02, 200) == 320_000
    transitions, random = round(formulas.capacity(4, 0.1, 200)), np.random.default_rng(0)
    learns = (random.random((transitions, 50)) < 0.1) & (
        random.integers(4, size=(transitions, 50)) == 0
    )
    assert learns.sum(axis=0).mean() == pytest.approx(200, rel=0.05)


def test_false_match_is_the_hypergeometric_tail_at_every_edge():
    for active, synapses, threshold in np.ndindex(8, 8, 9):
        expected = hypergeom.sf(threshold - 1, 7, active, synapses)
        assert formulas.false_match(7, active, synapses, threshold) == pytest.approx(expected)
    assert formulas.false_match(2e5, np.int64(2000), 10, 10) == pytest.approx(
        9.77936e-21, abs=1e-25
    )
    assert [formulas.union_size(8, 8, 2), formulas.union_size(8, 3, 0)] == [8, 0]
    assert [formulas.survival(5, 0, 1.0), formulas.survival(5, 6, 0.0)] == [1, 0]


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("false_match", (64, 8.5, 6, 3), "active is 8.5"),
        ("false_match", (64, 80, 6, 3), "active is 80"),
        ("false_match", ("64", 8, 6, 3), "cells is '64'"),
        ("false_match", (10**9, 8, 10**8, 3), "synapses is 100000000"),
        ("union_size", (0, 0, 1), "cells is 0"),
        ("union_false_match", (64, 8, 6, 3, -1), "patterns is -1"),
        ("mixed_false_match", (64, 8, 65, 3, 2), "synapses is 65"),
        ("survival", (40, None, 0.5), "threshold is None"),
        ("survival", (40, 15, np.nan), "lost_share is nan"),
        ("capacity", (32, 0, 200), "column_sparsity is 0"),
    ],
)
def test_a_bad_argument_is_named(name, arguments, message):
    with pytest.raises(nc.InputError, match=message):
        getattr(formulas, name)(*arguments)
