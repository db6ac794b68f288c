"""The Legendre Memory Unit (Voelker, Kajić and Eliasmith 2019), run from trained weights."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from neurocompile.frontends.arguments import as_numbers, as_steps, caller
from neurocompile.frontends.model import Model
from neurocompile.frontends.ports import Port
from neurocompile.ir.require import require, require_array, require_count, require_positive
from neurocompile.ir.values import Origin
from neurocompile.library.delay import window_system
from neurocompile.maths.arrays import Array
from neurocompile.maths.lti import hold

NAMES = ("e_x", "e_h", "e_m", "W_x", "W_h", "W_m")
# Spikes pass a synapse of this share of a period, and a delay makes up the rest.
SMOOTHED_SHARE, FEWEST_SPIKING_STEPS = 0.1, 20
NEURONS_PER_STATE = 8


def legendre_memory_unit(
    model: Model,
    name: str,
    source: Port | str,
    weights: Mapping[str, ArrayLike],
    theta: float,
    *,
    period: float | None = None,
    neurons: int | None = None,
    range: float = 1.0,
) -> Port:
    """Gives h, for a `source` that holds each x for `period` seconds: by default, one step.

        u = e_x x + e_h h + e_m m;    m = Ad m + Bd u;    h = tanh(W_x x + W_h h + W_m m)

    `weights` has those six by name, and `theta` is the memory's window in periods. With no
    `neurons` it is exact arithmetic. With them, h is right in the second half of each period, and
    `range` promises that m stays within (-range, range).
    """
    origin, start = Origin("LMU", name, caller()), model._port(source)
    given = checked(origin, weights, start.reader(model.dt).shape[0])
    hidden, order = given["W_m"].shape
    steps = 1 if period is None else as_steps(origin, "period", period, model.dt)
    require_count(
        origin, "its period in steps", steps, 1 if neurons is None else FEWEST_SPIKING_STEPS
    )
    require_positive(origin, "theta", theta)
    require_positive(origin, "range", range)
    Ad, Bd = hold(*window_system(origin, theta, order, 1), 1.0)
    # The state is m and the argument of tanh, both from x and from the m and h of a period ago.
    spread = np.vstack([np.eye(order), given["W_m"]])
    below = np.eye(order + hidden, hidden, -order)
    from_x = spread @ Bd * given["e_x"] + below @ given["W_x"]
    from_h = spread @ Bd * given["e_h"] + below @ given["W_h"]
    from_m = spread @ (Ad + Bd * given["e_m"])

    synapse, smoothed = None, 0
    if neurons is None:
        state = model.sum(f"{name} state", order + hidden)
    else:
        require_count(origin, "neurons", neurons, least=NEURONS_PER_STATE * (order + hidden))
        smoothed = round(SMOOTHED_SHARE * steps)
        synapse = (smoothed + 0.5) * model.dt
        reach = np.concatenate([np.full(order, range), argument_reach(given, range)])
        state = model.population(f"{name} state", neurons, order + hidden, range=(-reach, reach))
    output, delay = model.sum(name, hidden), (steps - smoothed) * model.dt
    model.connect(start, state, synapse=synapse, transform=from_x)
    model.connect(state[:order], state, synapse=synapse, transform=from_m, delay=delay)
    # Units that are read one by one get neurons of their own.
    for units in [np.arange(hidden)] if neurons is None else np.arange(hidden)[:, None]:
        model.connect(state[order + units], output[units], synapse=None, function=np.tanh)
    model.connect(output, state, synapse=synapse, transform=from_h, delay=delay)
    return output


def argument_reach(given: dict[str, Array], size: float) -> Array:
    """A bound on the argument of tanh, were x and m within that size."""
    totals = {key: np.abs(given[key]).sum(axis=1) for key in NAMES[3:]}
    return np.maximum(size * (totals["W_x"] + totals["W_m"]) + totals["W_h"], 1e-6)


def checked(origin: Origin, weights: Mapping[str, ArrayLike], inputs: int) -> dict[str, Array]:
    is_whole = isinstance(weights, Mapping) and set(weights) == set(NAMES)
    require(is_whole, origin, "its weights are not the cell's", f"Give exactly: {', '.join(NAMES)}")
    given = {key: as_numbers(origin, key, weights[key]) for key in NAMES}
    is_matrix = given["W_m"].ndim == 2 and given["W_m"].size
    require(is_matrix, origin, f"W_m has shape {given['W_m'].shape}", "Give (units, order)")
    hidden, order = given["W_m"].shape
    for part, size in zip("xhm", (inputs, hidden, order), strict=True):
        given[f"e_{part}"] = given[f"e_{part}"].ravel()
        require_array(origin, f"e_{part}", given[f"e_{part}"], (size,))
        require_array(origin, f"W_{part}", given[f"W_{part}"], (hidden, size))
    return given
