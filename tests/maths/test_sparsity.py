import numpy as np
import pytest

from neurocompile.maths.sparsity import intercept_for, intercepts_over
from neurocompile.maths.training import unit_vectors


@pytest.mark.parametrize(
    ("share", "dimensions", "intercept"),
    [(0.1, 3, 0.8), (0.1, 16, 0.3271), (0.01, 257, 0.1448), (0.75, 257, -0.0422), (0.1, 1, 0.8)],
)
def test_known_intercepts(share, dimensions, intercept):
    assert intercept_for(share, dimensions) == pytest.approx(intercept, abs=1e-4)


@pytest.mark.parametrize("dimensions", [2, 5, 40])
@pytest.mark.parametrize("share", [0.05, 0.5, 0.9])
def test_that_share_of_random_encoders_is_active(share, dimensions):
    encoders = unit_vectors(np.random.default_rng(0), 40_000, dimensions)
    active = encoders[:, 0] > intercept_for(share, dimensions)
    assert active.mean() == pytest.approx(share, abs=0.007)


def test_each_neuron_is_active_for_that_share_of_given_values():
    rng = np.random.default_rng(0)
    encoders, values = unit_vectors(rng, 7, 3), rng.exponential(size=(1000, 3))
    active = values @ encoders.T > intercepts_over(0.2, encoders, values)
    np.testing.assert_allclose(active.mean(axis=0), 0.2)
