"""One step of the Learned Legendre Predictor (Furlong, Stöckel, Stewart and Eliasmith 2022).

Two banks of Legendre memories hold the last window of the activities and of the predictions.
Between them they tell what was predicted for the present at every horizon, and from what.
"""

import numpy as np
from numba import njit

from neurocompile.maths.arrays import Array
from neurocompile.maths.lti import hold, legendre_delay, legendre_readout
from neurocompile.maths.vectors import add_scaled, copy, dot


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
    return order * (rows + columns + max(columns, 1))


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

    scratch[: order * size] = 0
    for i in range(order):
        add_scaled(scratch[i * size :], take_in[i], activities)
        for j in range(order):
            add_scaled(scratch[i * size :], advance[i * order + j], past[j * size : (j + 1) * size])
    copy(scratch[: order * size], past)

    for row in range(len(output)):
        dimension, degree = divmod(row, order)
        own = predictions[dimension * square : (dimension + 1) * square]
        for j in range(order):
            error = dot(own, projections[(degree * order + j) * square :])
            error -= observed[dimension] * (j == degree)
            add_scaled(weights[row * size :], -step * error, past[j * size : (j + 1) * size])
