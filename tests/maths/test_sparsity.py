import numpy as np
import pytest

from neurocompile.maths.sparsity import intercept_for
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
