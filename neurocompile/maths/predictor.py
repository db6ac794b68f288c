"""One step of the Learned Legendre Predictor (Furlong, Stöckel, Stewart and Eliasmith 2022).

Two banks of Legendre memories hold the last window of the activities and of the predictions.
Between them they tell what was predicted for the present at every horizon, and from what.
"""

import numpy as np
from numba import njit

from neurocompile.maths.arrays import Array
from neurocompile.maths.lti import hold, legendre_delay, legendre_readout
from neurocompile.maths.vectors import add_scaled, copy, dot, reordering


def quadruple_products(order: int) -> Array:
    """The integrals over (0, 1) of all products of four shifted Legendre polynomials."""
    nodes, weights = np.polynomial.legendre.leggauss(2 * order)
    values = legendre_readout(order, (nodes + 1) / 2)
    return np.einsum("r,ri,rj,rk,rl->ijkl", weights / 2, *[values] * 4, optimize=True)


def constants(step: float, order: int, share_of_window: float) -> Array:
    advance, take_in = hold(*legendre_delay(order, 1.0), share_of_window)
    projections = (2 * np.arange(order) + 1)[:, None, None, None] * quadruple_products(order)
    return np.concatenate([[step, order], advance.ravel(), take_in.ravel(), projections.ravel()])


def memory_size(order: int, rows: int, columns: int) -> int:
    return order * (rows + columns + max(columns, order))


@reordering
def add_product(total: Array, factors: Array, rows: Array, order: int, size: int) -> None:
    """total += factors @ rows, all flat: `factors` is square, and the others are `size` wide.

    It takes two rows of the total and five terms at a time, since memory is what holds it up.
    """
    pairs, fives = order - order % 2, order - order % 5
    for i in range(0, pairs, 2):
        first, second = total[i * size : (i + 1) * size], total[(i + 1) * size :]
        for j in range(0, fives, 5):
            f, g = factors[i * order + j :], factors[(i + 1) * order + j :]
            f0, f1, f2, f3, f4 = f[0], f[1], f[2], f[3], f[4]
            g0, g1, g2, g3, g4 = g[0], g[1], g[2], g[3], g[4]
            a, b, c = rows[j * size :], rows[(j + 1) * size :], rows[(j + 2) * size :]
            d, e = rows[(j + 3) * size :], rows[(j + 4) * size :]
            for n in range(len(first)):
                x0, x1, x2, x3, x4 = a[n], b[n], c[n], d[n], e[n]
                first[n] += f0 * x0 + f1 * x1 + f2 * x2 + f3 * x3 + f4 * x4
                second[n] += g0 * x0 + g1 * x1 + g2 * x2 + g3 * x3 + g4 * x4
    for i in range(order):
        for j in range(fives if i < pairs else 0, order):
            add_scaled(total[i * size :], factors[i * order + j], rows[j * size : (j + 1) * size])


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
    scratch = past[order * size :]

    for row in range(len(output)):
        own = predictions[row * order : (row + 1) * order]
        for i in range(order):
            scratch[i] = dot(own, advance[i * order :]) + take_in[i] * output[row]
        copy(scratch[:order], own)

    for i in range(order):
        fresh, share = scratch[i * size :], take_in[i]
        for n in range(size):
            fresh[n] = share * activities[n]
    add_product(scratch, advance, past, order, size)
    copy(scratch[: order * size], past)

    for dimension in range(len(observed) if step else 0):
        own = predictions[dimension * square : (dimension + 1) * square]
        for entry in range(square):
            is_diagonal = entry % (order + 1) == 0
            error = dot(own, projections[entry * square :]) - observed[dimension] * is_diagonal
            scratch[entry] = -step * error
        add_product(weights[dimension * order * size :], scratch, past, order, size)
