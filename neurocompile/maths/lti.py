"""Linear time-invariant systems: dx/dt = A x + B u, y = C x + D u."""

import numpy as np
from numba import njit
from scipy.linalg import expm, matrix_balance, solve_continuous_lyapunov

from neurocompile.maths.arrays import Array

# A mode that takes longer than this to fall by a factor e counts as one that never does.
LONGEST_TIME_CONSTANT = 100.0
MOST_RESPONSE_SAMPLES = 20_000
FOURIER_SLOWING = 1.1
FITTED_FREQUENCIES = 200


def hold(A: Array, B: Array, duration: float) -> tuple[Array, Array]:
    """(Ad, Bd) with x(t + duration) = Ad x(t) + Bd u, exact while u is constant."""
    states, inputs = B.shape
    # Scaling B keeps the units of u from deciding how often expm squares its argument.
    unit = np.abs(B).max(initial=0.0) or 1.0
    joint = np.zeros((states + inputs, states + inputs))
    joint[:states] = np.hstack([A, B / unit]) * duration
    exponential = expm(joint)
    return exponential[:states, :states], exponential[:states, states:] * unit


def slowest_decay(A: Array) -> float:
    """The rate, a second, at which its slowest mode dies out. Negative if one grows."""
    return float(-np.linalg.eigvals(A).real.max())


def never_forgets(A: Array) -> bool:
    return slowest_decay(A) < 1 / LONGEST_TIME_CONSTANT


@njit(cache=True)
def extremes(Ad: Array, Bd: Array, u: Array) -> Array:
    """The lowest and the highest value of each state of x[k] = Ad x[k-1] + Bd u[k], from rest."""
    x, before, seen = np.zeros(len(Ad)), np.zeros(len(Ad)), np.zeros((2, len(Ad)))
    for step in range(len(u)):
        x, before = before, x
        for i in range(len(x)):
            x[i] = 0
            for j in range(len(x)):
                x[i] += Ad[i, j] * before[j]
            for j in range(u.shape[1]):
                x[i] += Bd[i, j] * u[step, j]
            seen[0, i], seen[1, i] = min(seen[0, i], x[i]), max(seen[1, i], x[i])
    return seen


def impulse_areas(A: Array, B: Array) -> Array | None:
    """The impulse response, integrated over short spans that cover all time.

    The result has shape (states, spans, inputs). With each |u| <= 1, a read-out c of the state
    never exceeds the sum of |c @ areas|. None if the response does not die out.
    """
    poles = np.linalg.eigvals(A)
    if poles.real.max() > -1 / LONGEST_TIME_CONSTANT:
        return None
    spans_per_size = 32
    span, elapsed, response = 0.1 / np.abs(poles).max(), 0.0, B
    advance, integrate = hold(A, np.eye(len(A)), span)
    areas: list[Array] = []
    # Repeated poles outlast their time constant, by about one for each repeat.
    while (alive := poles[-poles.real * elapsed < 9 + 2 * np.sqrt(len(A))]).size:
        if len(areas) > MOST_RESPONSE_SAMPLES:
            return None
        for _ in range(spans_per_size):
            areas.append(integrate @ response)
            response = advance @ response
        elapsed += spans_per_size * span
        if 2 * span <= (longest := 0.4 / np.abs(alive).max()):
            span, advance, integrate = 2 * span, advance @ advance, integrate + advance @ integrate
        elif span != longest:
            span, (advance, integrate) = longest, hold(A, np.eye(len(A)), longest)
    return np.stack(areas, axis=1)


def legendre_delay(order: int, window: float) -> tuple[Array, Array]:
    """(A, B) whose state holds the last `window` seconds of u as Legendre coefficients."""
    row, column = np.indices((order, order))
    rate = (2 * np.arange(order) + 1)[:, None] / window
    A = rate * np.where(row < column, -1.0, (-1.0) ** (row - column + 1))
    return A, rate * (-1.0) ** np.arange(order)[:, None]


def legendre_readout(order: int, fractions: Array) -> Array:
    """C that reads u at the given fractions of the window: 0 is now, 1 the oldest point."""
    return np.polynomial.legendre.legvander(2 * fractions - 1, order - 1)


def fourier_basis(order: int, fractions: Array) -> Array:
    """A constant, then sines and cosines in turn. They are a little too slow to be periodic."""
    angles = fractions[:, None] * fourier_speeds(order)
    waves = np.stack([np.sin(angles), np.cos(angles)], axis=2).reshape(len(fractions), -1)
    return np.column_stack([np.full(len(fractions), np.sqrt(0.5)), waves])


def fourier_speeds(order: int) -> Array:
    return 2 * np.pi * np.arange(1, order // 2 + 1) / FOURIER_SLOWING


def fourier_readout(order: int, fractions: Array) -> Array:
    """As `legendre_readout`, for `fourier_delay`."""
    nodes, weights = np.polynomial.legendre.leggauss(4 * order + 20)
    basis = fourier_basis(order, (nodes + 1) / 2)
    return np.linalg.solve(basis.T * (weights / 2) @ basis, fourier_basis(order, fractions).T).T


def fourier_delay(order: int, window: float) -> tuple[Array, Array]:
    """(A, B) of the Modified Fourier system: oscillators, less the input that leaves the window."""
    turning, sines = np.zeros((order, order)), np.arange(1, order, 2)
    turning[sines, sines + 1] = fourier_speeds(order)
    newest, oldest = fourier_basis(order, np.array([0.0, 1.0]))
    erasure = np.outer(oldest, fourier_readout(order, np.ones(1)))
    return (turning - turning.T - erasure) / window, newest[:, None] / window


def fitted_readout(A: Array, B: Array, delays: Array, bandwidth: float) -> Array:
    """C that best reads one input `delays` seconds ago, if its spectrum is flat up to there."""
    s = 2j * np.pi * bandwidth * np.linspace(0, 1, FITTED_FREQUENCIES)[:, None]
    states = np.linalg.solve(s[:, None] * np.eye(len(A)) - A, B[None])[..., 0]
    wanted = np.exp(-s * delays)
    rows, targets = (np.vstack([part.real, part.imag]) for part in (states, wanted))
    # States that such an input barely moves hold only noise.
    return np.linalg.lstsq(rows, targets, rcond=1e-3)[0].T


def quiet_basis(A: Array, B: Array, C: Array) -> Array:
    """T such that noise on the coordinates T x, each at its own full scale, disturbs y little.

    The coordinates are uncorrelated under a white input, so that no read-out is a small difference
    of large values, and the first of them span y. If there are none such, T is the identity.
    """
    same = np.eye(len(A))
    if never_forgets(A):
        return same
    # Companion forms span many decades, which the solver could not resolve.
    A, scaling = matrix_balance(A, permute=False)
    B, C = B / np.diag(scaling)[:, None], C @ scaling
    covariance = solve_continuous_lyapunov(A, -B @ B.T)
    deviation = np.sqrt(np.abs(np.diag(covariance)))
    if (
        not deviation.all()
        or np.linalg.eigvalsh(covariance / np.outer(deviation, deviation))[0] < 1e-8
    ):
        return same
    root = np.linalg.cholesky(covariance)
    turn = np.linalg.qr((C @ root).T, mode="complete")[0] if len(C) < len(A) else same
    # A common factor changes nothing, and this one makes the first coordinate y[0] itself.
    size = (C[0] @ root @ turn[:, 0] if len(C) < len(A) else 0.0) or 1.0
    return size * turn.T @ np.linalg.inv(root) / np.diag(scaling)
