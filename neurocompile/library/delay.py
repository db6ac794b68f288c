"""The Legendre Delay Network (Voelker and Eliasmith 2018)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurocompile.frontends.arguments import as_numbers, caller
from neurocompile.frontends.model import Model
from neurocompile.frontends.ports import Port
from neurocompile.ir.values import Origin
from neurocompile.ir.verify import require, require_count, require_positive
from neurocompile.maths.lti import legendre_delay, legendre_readout


def delay_network(
    model: Model,
    name: str,
    window: float,
    order: int,
    neurons: int,
    delays: ArrayLike | None = None,
    **options: Any,
) -> Port:
    """An LTI block that remembers `window` seconds of its input, as `order` coefficients.

    It gives that input `delays` seconds ago: by default, a whole window ago. The options are those
    of `Model.lti`.
    """
    origin = Origin("lti", name, caller())
    require_positive(origin, "window", window)
    require_count(origin, "order", order, most=1000)
    fractions = as_numbers(origin, "delays", window if delays is None else delays).ravel() / window
    inside = fractions.size and np.all((fractions >= 0) & (fractions <= 1))
    require(inside, origin, "a delay lies outside its window", f"Use 0 to {window:g} s")
    A, B = legendre_delay(order, window)
    return model.lti(name, A, B, legendre_readout(order, fractions), neurons=neurons, **options)
