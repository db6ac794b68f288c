import numpy as np
from scipy.sparse import csr_array

from neurocompile.maths.spread import MOST_CAUSES, Spread, few_columns

NEGATED = csr_array([[-1.0]])


def around(center, half_width):
    return Spread.between(
        np.array([center - half_width], float), np.array([center + half_width], float)
    )


def test_a_value_cancels_itself_but_not_its_own_past():
    x = around(1, 2)
    assert Spread.total([x, x.mapped(NEGATED)], 1).half_width == 0
    assert Spread.total([x, x.shifted("delay", 0.01).mapped(NEGATED)], 1).half_width == 4


def test_forgetting_causes_loses_no_width():
    total = Spread.total([around(1, 1) for _ in range(MOST_CAUSES + 1)], 1)
    assert total.center == total.half_width == MOST_CAUSES + 1


def test_a_lowpass_scales_a_spread_by_its_gain_and_an_integrator_has_no_bound():
    states = around(1, 2).through_system(np.array([[-10.0]]), np.array([[30.0]]))
    np.testing.assert_allclose([states.center, states.half_width], [[3], [6]], rtol=1e-3)
    assert around(1, 2).through_system(np.zeros((1, 1)), np.ones((1, 1))) is None


def test_fewer_columns_cover_the_same_values_in_every_direction():
    rng = np.random.default_rng(0)
    causes, directions = rng.normal(size=(3, 10)), rng.normal(size=(50, 3))
    few = few_columns(causes)
    assert few.shape == (3, 3)
    assert np.all(abs(directions @ few).sum(axis=1) >= abs(directions @ causes).sum(axis=1))
