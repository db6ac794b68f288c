import numpy as np
import pytest

from neurocompile.maths.interpolation import interpolant
from neurocompile.maths.solvers import ridge
from neurocompile.maths.training import ball_points, training_path


@pytest.mark.parametrize("shape", [(30, 8), (8, 30)])
def test_ridge_solves_the_normal_equations(shape):
    rng = np.random.default_rng(0)
    activities, targets = rng.normal(size=shape), rng.normal(size=(shape[0], 2))
    gram = activities.T @ activities + shape[0] * 0.1**2 * np.eye(shape[1])
    expected = np.linalg.solve(gram, activities.T @ targets)
    np.testing.assert_allclose(ridge(activities, targets, 0.1), expected)


def test_silent_neurons_get_zero_decoders():
    assert not ridge(np.zeros((5, 3)), np.ones((5, 1)), 0.0).any()


def test_the_training_path_covers_the_range_in_each_dimension():
    points = training_path(2, False).points
    assert np.all(points.min(axis=0) < -1) and np.all(points.max(axis=0) > 1)


def test_ball_points_fill_the_ball_evenly():
    norms = np.linalg.norm(ball_points(3), axis=1)
    assert norms.max() <= 1
    assert np.mean(norms**3) == pytest.approx(0.5, abs=0.03)


def test_interpolation_copes_with_unlike_units_and_a_constant_column():
    def product(x):
        return x[:, :1] * x[:, 1:2]

    rng, units = np.random.default_rng(0), np.array([1e6, 1e-6, 0])
    points, asked = rng.uniform(-1, 1, (300, 3)) * units, rng.uniform(-0.8, 0.8, (20, 3)) * units
    np.testing.assert_allclose(
        interpolant(points, product(points))(asked), product(asked), atol=2e-3
    )


def test_interpolation_along_a_line_and_from_one_point():
    line = interpolant(np.array([[0.0], [2], [1]]), np.array([[0.0], [0], [4]]))
    np.testing.assert_allclose(line(np.array([[0.5], [1.75]])), [[2], [1]])
    point = interpolant(np.ones((3, 1)), np.full((3, 1), 7.0))
    np.testing.assert_array_equal(point(np.zeros((2, 1))), [[7], [7]])
