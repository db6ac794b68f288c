"""Memories of a window of the past: the Legendre Delay Network (Voelker and Eliasmith 2018), and
the Modified Fourier system (Stöckel 2021)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurocompile.frontends.arguments import as_numbers, caller
from neurocompile.frontends.model import Model
from neurocompile.frontends.ports import Port
from neurocompile.ir.require import require, require_count, require_positive
from neurocompile.ir.values import Origin
from neurocompile.maths import lti
from neurocompile.maths.arrays import Array

SYSTEMS = {"legendre": lti.legendre_delay, "fourier": lti.fourier_delay}
READOUTS = {"legendre": lti.legendre_readout, "fourier": lti.fourier_readout}
# Beyond that order the Fourier basis is too near to dependent on its window.
MOST_ORDERS = {"legendre": 1000, "fourier": 101}
MOST_STATES = 4000


def delay_network(
    model: Model,
    name: str,
    window: float,
    order: int,
    neurons: int,
    delays: ArrayLike | None = None,
    *,
    inputs: int = 1,
    basis: str = "legendre",
    bandwidth: float | None = None,
    **options: Any,
) -> Port:
    """An LTI block that remembers `window` seconds of each input, as `order` coefficients.

    It gives each input in turn at all of `delays` seconds ago: by default, a whole window ago.
    With a `bandwidth` those read-outs are fitted to inputs of up to that many Hz. The options are
    those of `Model.lti`.
    """
    origin = Origin("lti", name, caller())
    A, B = window_system(origin, window, order, inputs, basis)
    C = readout(
        origin, window if delays is None else delays, window, order, inputs, basis, bandwidth
    )
    return model.lti(name, A, B, C, neurons=neurons, **options)


def fourier_network(
    model: Model,
    name: str,
    window: float,
    order: int,
    neurons: int,
    delays: ArrayLike | None = None,
    **options: Any,
) -> Port:
    """A `delay_network` in the Modified Fourier basis, whose order is odd."""
    return delay_network(model, name, window, order, neurons, delays, basis="fourier", **options)


def window_readout(
    delays: ArrayLike,
    window: float,
    order: int,
    inputs: int = 1,
    basis: str = "legendre",
    bandwidth: float | None = None,
) -> Array:
    """The transform from a delay network's `.state` to each input in turn at these delays."""
    return readout(
        Origin("read-out", basis, caller()), delays, window, order, inputs, basis, bandwidth
    )


def check_window(origin: Origin, window: float, order: int, inputs: int, basis: str) -> None:
    is_known = isinstance(basis, str) and basis in SYSTEMS
    require(is_known, origin, f"basis is {basis!r}", f"Use one of: {', '.join(SYSTEMS)}")
    require_positive(origin, "window", window)
    require_count(origin, "order", order, most=MOST_ORDERS[basis])
    require_count(origin, "inputs", inputs, most=MOST_STATES // order)
    way_out = "Use an odd one: a constant, and pairs of a sine and a cosine"
    require(basis != "fourier" or order % 2, origin, f"order is {order}", way_out)


def window_system(
    origin: Origin, window: float, order: int, inputs: int, basis: str = "legendre"
) -> tuple[Array, Array]:
    check_window(origin, window, order, inputs, basis)
    A, B = SYSTEMS[basis](order, window)
    return np.kron(np.eye(inputs), A), np.kron(np.eye(inputs), B)


def readout(
    origin: Origin,
    delays: ArrayLike,
    window: float,
    order: int,
    inputs: int,
    basis: str,
    bandwidth: float | None,
) -> Array:
    check_window(origin, window, order, inputs, basis)
    fractions = as_numbers(origin, "delays", delays).ravel() / window
    inside = fractions.size and np.all(np.abs(fractions - 0.5) <= 0.5 + 1e-9)
    require(inside, origin, "a time lies outside its window", f"Use 0 to {window:g} s")
    if bandwidth is None:
        return np.kron(np.eye(inputs), READOUTS[basis](order, fractions))
    require_positive(origin, "bandwidth", bandwidth)
    fitted = lti.fitted_readout(*SYSTEMS[basis](order, 1.0), fractions, bandwidth * window)
    return np.kron(np.eye(inputs), fitted)
