"""Circular convolution in neurons."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, kron

from neurocompile.frontends.arguments import as_numbers, caller
from neurocompile.frontends.model import Model
from neurocompile.frontends.ports import Port
from neurocompile.ir.require import require, require_count, require_positive
from neurocompile.ir.values import Origin
from neurocompile.library.space.arguments import require_carries
from neurocompile.maths.arrays import Array, identity
from neurocompile.maths.ssp import binding_matrix, inverse
from neurocompile.maths.ssp.algebra import analysis_matrix, synthesis_matrix

# Two complex numbers are multiplied by three real products, those of their projections on these
# directions. Each product is two squares of one value, p q = ((p + q)^2 - (p - q)^2) / 4.
ANGLES = np.pi * np.arange(3) / 3
FEWEST_NEURONS = 10  # for each square


def binding(
    model: Model,
    name: str,
    first: Port,
    second: Port | ArrayLike,
    neurons: int = 0,
    *,
    unbind: bool = False,
    magnitude: float = 1.0,
    synapse: float | None = 0.005,
    **tuning: Any,
) -> Port:
    """first (*) second, or with `unbind`, first (*) inverse(second).

    If `second` is a constant vector, this is a linear map, which takes no neurons and is folded
    into the connections on either side. Otherwise `neurons` multiply the Fourier components, which
    may be as large as `magnitude`: 1 for pointers and symbols, and n for a bundle of n of them.
    """
    origin = Origin("binding", name, caller())
    require(
        isinstance(first, Port), origin, f"it binds {first!r}", "Give a part of the model first"
    )
    size = first.reader(model.dt).shape[0]
    flip = inverse(np.eye(size)) if unbind else np.eye(size)
    if not isinstance(second, Port):
        constant = as_numbers(origin, "its constant", second)
        fault = f"its constant has shape {constant.shape}"
        require(constant.shape == (size,), origin, fault, f"It needs shape {(size,)}")
        bound = model.sum(name, size)
        model.connect(first, bound, transform=binding_matrix(flip @ constant), synapse=None)
        return bound

    require_carries(model, origin, "second vector", second, size)
    require_positive(origin, "magnitude", magnitude)
    views, outputs = products_of(size)
    require_count(origin, "neurons", neurons, least=2 * len(views) * FEWEST_NEURONS)
    squares = model.population(
        f"{name} squares", neurons, 2 * len(views), range=2 * magnitude, **tuning
    )
    model.connect(first, squares, transform=np.kron(views, [[1], [1]]), synapse=synapse)
    model.connect(second, squares, transform=np.kron(views @ flip, [[1], [-1]]), synapse=synapse)
    bound = model.sum(name, size)
    for index, column in enumerate(np.kron(outputs, [0.25, -0.25]).T):
        model.connect(squares[index], bound, function=np.square, transform=column, synapse=None)
    return bound


def products_of(size: int) -> tuple[Array, Array]:
    """V and W such that a (*) b = W @ ((V @ a) * (V @ b))."""
    phasors = identity((size - 1) // 2)
    directions = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
    doubled = 4 / 3 * np.vstack([np.cos(2 * ANGLES), np.sin(2 * ANGLES)])
    # The components with no phase are plain sums, the second with alternating signs.
    sums = np.array([np.ones(size), (-1.0) ** np.arange(size)])[: 2 - size % 2]
    views = csr_array(kron(phasors, directions)) @ analysis_matrix(size)
    outputs = synthesis_matrix(size) @ csr_array(kron(phasors, doubled))
    return np.vstack([views, sums]), np.hstack([outputs, sums.T / size])
