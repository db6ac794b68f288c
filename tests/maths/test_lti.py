import numpy as np
import pytest
from scipy.linalg import expm, solve_continuous_lyapunov
from scipy.signal import cont2discrete

from neurocompile.maths.lti import (
    hold,
    impulse_areas,
    legendre_delay,
    legendre_readout,
    quiet_basis,
)


def test_legendre_matrices_of_order_three():
    A, B = legendre_delay(3, 0.5)
    np.testing.assert_array_equal(0.5 * A, [[-1, -1, -1], [3, -3, -3], [-5, 5, -5]])
    np.testing.assert_array_equal(0.5 * B[:, 0], [1, -3, 5])


def test_legendre_impulse_response_of_order_seven_at_half_the_window():
    A, B = legendre_delay(7, 1.0)
    expected = [0.8987, -0.2910, -2.9151, -0.3414, 3.5416, 1.3114, -1.4275]
    np.testing.assert_allclose(expm(A / 2) @ B[:, 0], expected, atol=5e-5)


def test_a_constant_fills_only_the_first_legendre_coefficient():
    A, B = legendre_delay(9, 0.3)
    np.testing.assert_allclose(-np.linalg.solve(A, B)[:, 0], np.eye(9)[0], atol=1e-12)


def test_the_readout_holds_the_shifted_polynomials():
    expected = [[1, -1, 1, -1], [1, 0, -0.5, 0], [1, 1, 1, 1]]
    np.testing.assert_allclose(legendre_readout(4, np.array([0, 0.5, 1])), expected)


@pytest.mark.parametrize("unit", [1e-12, 1.0, 1e12])
def test_hold_is_scipys_zero_order_hold_in_any_unit(unit):
    A, B = legendre_delay(4, 0.1)
    expected = cont2discrete((A, B, np.eye(4), np.zeros((4, 1))), 0.01)
    Ad, Bd = hold(A, unit * B, 0.01)
    np.testing.assert_allclose(Ad, expected[0], rtol=1e-11)
    np.testing.assert_allclose(Bd / unit, expected[1], rtol=1e-11)


def test_impulse_areas_add_up_to_the_steady_gain_of_a_stiff_system():
    areas = impulse_areas(np.diag([-1.0, -1e4]), np.array([[2.0], [3e4]]))
    np.testing.assert_allclose(areas.sum(axis=1)[:, 0], [2, 3], rtol=1e-3)


@pytest.mark.parametrize("A", [[[0.0]], [[1.0]], [[0.0, -1.0], [1.0, 0.0]]])
def test_a_response_that_never_dies_has_no_areas(A):
    assert impulse_areas(np.array(A), np.ones((len(A), 1))) is None


def test_the_quiet_basis_is_uncorrelated_and_starts_with_the_output():
    (A, B), C = legendre_delay(4, 0.2), np.ones((1, 4))
    T = quiet_basis(A, B, C)
    covariance = T @ solve_continuous_lyapunov(A, -B @ B.T) @ T.T
    np.testing.assert_allclose(covariance / covariance[0, 0], np.eye(4), atol=1e-9)
    np.testing.assert_allclose(C @ np.linalg.inv(T), [[1, 0, 0, 0]], atol=1e-9)
