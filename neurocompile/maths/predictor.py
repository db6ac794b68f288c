"""One step of the Learned Legendre Predictor (Furlong, Stöckel, Stewart and Eliasmith 2022).

Two banks of Legendre memories hold the last window of the activities and of the predictions.
Between them they tell what was predicted for the present at every horizon, and from what.
"""

import numpy as np
from numba import njit
from scipy.linalg import hessenberg, solve_discrete_lyapunov

from neurocompile.maths.arrays import Array
from neurocompile.maths.lti import hold, legendre_delay, legendre_readout
from neurocompile.maths.vectors import add_scaled, copy, dot, inlined, reordering

# Neurons whose memories stay in the fastest cache while all weights from them change.
STRETCH = 256


def quadruple_products(order: int) -> Array:
    """The integrals over (0, 1) of all products of four shifted Legendre polynomials."""
    nodes, weights = np.polynomial.legendre.leggauss(2 * order)
    values = legendre_readout(order, (nodes + 1) / 2)
    return np.einsum("r,ri,rj,rk,rl->ijkl", weights / 2, *[values] * 4, optimize=True)


def ladder_of(Ad: Array, Bd: Array) -> tuple[Array, Array]:
    """(rotations, T): `step_ladder` moves a z for which T z is x[k] = Ad x[k-1] + Bd u[k].

    In coordinates that white noise drives alike, the rows of (Bd, Ad) are orthonormal. Turned to be
    triangular too, they are a product of one plane rotation for each state.
    """
    variances, axes = np.linalg.eigh(solve_discrete_lyapunov(Ad, Bd @ Bd.T))
    root = axes * np.sqrt(np.maximum(variances, 1e-14 * variances[-1]))
    rows = np.linalg.solve(root, np.hstack([Bd, Ad @ root]))
    turned, turn = hessenberg(np.vstack([np.zeros(len(Ad) + 1), rows]), calc_q=True)
    rotations, same = np.zeros((len(Ad), 2)), np.eye(len(Ad) + 1)
    carried = same[-1]
    for i in reversed(range(len(Ad))):
        rotations[i] = sine, cosine = turned[i + 1, i], turned[i + 1] @ carried
        carried = cosine * same[i] - sine * carried
    return rotations, root @ turn[1:, 1:]


def constants(step: float, order: int, share_of_window: float) -> Array:
    advance, take_in = hold(*legendre_delay(order, 1.0), share_of_window)
    projections = (2 * np.arange(order) + 1)[:, None, None, None] * quadruple_products(order)
    rotations, to_legendre = ladder_of(advance, take_in)
    parts = [step, order], advance, take_in, projections, rotations, to_legendre
    return np.concatenate([np.ravel(part) for part in parts])


def memory_size(order: int, rows: int, columns: int) -> int:
    """The memories of the predictions and of the activities, then as much again to work in."""
    return 2 * order * (rows + columns)


@reordering
def step_ladder(rotations: Array, arriving: Array, past: Array, carried: Array, order: int) -> None:
    """Take one more value into each column of `past`, which has `order` rows."""
    size = len(arriving)
    copy(past[(order - 1) * size : order * size], carried)
    for i in range(order - 1, -1, -1):
        sine, cosine = rotations[2 * i], rotations[2 * i + 1]
        own, before = past[i * size :], past[(i - 1) * size :] if i else arriving
        for n in range(size):
            first, second = before[n], carried[n]
            # The constant keeps a silent neuron's memory out of the slow subnormal numbers.
            own[n] = sine * first + cosine * second + 1e-200
            carried[n] = cosine * first - sine * second


@inlined
def five_rows(flat: Array, first: int, pitch: int) -> tuple[Array, ...]:
    rest = flat[first * pitch :]
    return rest, rest[pitch:], rest[2 * pitch :], rest[3 * pitch :], rest[4 * pitch :]


@inlined
def five(row: Array) -> tuple[float, ...]:
    return row[0], row[1], row[2], row[3], row[4]


@reordering
def plus_dot(total: float, f: tuple[float, ...], x: tuple[float, ...]) -> float:
    return total + f[0] * x[0] + f[1] * x[1] + f[2] * x[2] + f[3] * x[3] + f[4] * x[4]


@reordering
def add_product(
    total: Array, factors: Array, terms: Array, order: int, width: int, pitch: int
) -> None:
    """total += factors @ terms, all flat. `factors` is square; rows of the others are `width`
    long and `pitch` apart. Five rows take five terms at a time, since memory holds it up."""
    fives = order - order % 5
    for i in range(0, fives, 5):
        t0, t1, t2, t3, t4 = five_rows(total, i, pitch)
        for j in range(0, fives, 5):
            x0, x1, x2, x3, x4 = five_rows(terms, j, pitch)
            r0, r1, r2, r3, r4 = five_rows(factors[j:], i, order)
            f0, f1, f2, f3, f4 = five(r0), five(r1), five(r2), five(r3), five(r4)
            for n in range(width):
                x = x0[n], x1[n], x2[n], x3[n], x4[n]
                t0[n] = plus_dot(t0[n], f0, x)
                t1[n] = plus_dot(t1[n], f1, x)
                t2[n] = plus_dot(t2[n], f2, x)
                t3[n] = plus_dot(t3[n], f3, x)
                t4[n] = plus_dot(t4[n], f4, x)
    for i in range(order):
        for j in range(fives if i < fives else 0, order):
            add_scaled(total[i * pitch :], factors[i * order + j], terms[j * pitch :][:width])


@njit(cache=True, error_model="numpy", _nrt=False)
def step_predictor(
    constants: Array,
    gate: float,
    weights: Array,
    output: Array,
    activities: Array,
    observed: Array,
    memory: Array,
) -> None:
    step, order, size = gate * constants[0], int(constants[1]), len(activities)
    square = order * order
    advance, take_in = constants[2 : 2 + square], constants[2 + square : 2 + square + order]
    projections = constants[2 + square + order :]
    predictions, past = memory[: len(output) * order], memory[len(output) * order :]
    carried, changes = past[order * size :], past[2 * order * size :]
    rotations = projections[square * square :]
    to_legendre = rotations[2 * order :]

    step_ladder(rotations, activities, past, carried, order)
    for index in range(len(output)):
        own = predictions[index * order : (index + 1) * order]
        for i in range(order):
            changes[i] = dot(own, advance[i * order :]) + take_in[i] * output[index]
        copy(changes[:order], own)

    for dimension in range(len(observed) if step else 0):
        own = predictions[dimension * square : (dimension + 1) * square]
        changes[:square] = 0
        for entry in range(square):
            degree, j = divmod(entry, order)
            error = dot(own, projections[entry * square :]) - observed[dimension] * (j == degree)
            add_scaled(changes[degree * order :], -step * error, to_legendre[j * order :][:order])
        for first in range(0, size, STRETCH):
            changed, width = weights[first + dimension * order * size :], min(STRETCH, size - first)
            add_product(changed, changes, past[first:], order, width, size)
