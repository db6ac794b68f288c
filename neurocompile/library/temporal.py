"""Populations whose neurons are each tuned to a curve over the past of their input."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurocompile.frontends.arguments import as_numbers, caller
from neurocompile.frontends.model import Model
from neurocompile.frontends.ports import Port
from neurocompile.ir.require import require, require_count, require_finite, require_positive
from neurocompile.ir.temporal import TemporalTuning
from neurocompile.ir.values import Origin
from neurocompile.maths.arrays import Array
from neurocompile.maths.kernels import MOST_PATTERNS, as_system
from neurocompile.maths.training import unit_vectors

MOST_LOST = 0.1
# A time cell's curve has died out after this many times its peak.
FIELD_LENGTH, FIELD_SAMPLES = 4.0, 2000
WIDEST_SPREAD = 100
# A curve weaker than this share of the strongest is fitted as if it were that strong.
FAINTEST = 0.1
# Neurons hold a state by themselves if there are this many for each dimension, and the mean of
# their unit encoders is no longer than this: else all of them fall silent on one side.
ENOUGH_PER_STATE, MOST_LEANING = 20, 0.3
HELPERS_PER_STATE, MOST_HELPERS = 160, 1000


def temporal_population(
    model: Model,
    name: str,
    encoders: ArrayLike,
    window: float,
    *,
    helpers: int | None = None,
    radius: float | None = None,
    training: Any = None,
    tolerance: float = 0.01,
    **options: Any,
) -> Port:
    """Neuron i stands for the integral of <encoders[i, s], the input s seconds ago>, and gives it.

    `encoders` has shape (neurons, samples) or (neurons, samples, inputs), with samples evenly from
    now to `window` seconds ago. A neuron reaches its maximum rate where that integral is `radius`.
    The block keeps the states that matter more than `tolerance` times as much as the first. If
    the neurons are too few or too alike to hold those, `helpers` with random encoders follow them:
    by default, as many as the states need. The other options are those of `Model.lti`.
    """
    origin = Origin("lti", name, caller())
    require_positive(origin, "window", window)
    if helpers is not None:
        require_count(origin, "helpers", helpers, least=0, most=10**6)
    require_positive(origin, "tolerance", tolerance)
    require(tolerance < 1, origin, f"tolerance is {tolerance}", "Use a share below 1")
    curves = as_numbers(origin, "encoders", encoders)
    require_finite(origin, "encoders", curves)
    is_shaped = curves.ndim in (2, 3) and curves.size and curves.shape[1] > 1
    way_out = "Give (neurons, samples) or (neurons, samples, inputs), with two samples or more"
    require(is_shaped, origin, f"encoders has shape {curves.shape}", way_out)
    curves = np.atleast_3d(curves)
    require(curves.any(axis=(1, 2)).all(), origin, "an encoder is zero", "Give each neuron a curve")
    sizes = np.linalg.norm(curves, axis=(1, 2))[:, None]
    boosts = np.maximum(FAINTEST * sizes.max() / sizes, 1)
    A, B, E, lost = as_system(boosts[..., None] * curves, window, tolerance)
    E = E / boosts
    fault = f"its encoders cannot be realised: a linear memory leaves a residual of {lost:.2f}"
    way_out = f"Use smoother curves, a shorter window, and at most {MOST_PATTERNS} spatial patterns"
    require(lost <= MOST_LOST, origin, fault, way_out)
    helpers = helpers_for(E) if helpers is None else helpers
    directions = unit_vectors(model.graph.random(f"{name} helpers"), helpers, len(A))
    held = np.vstack([E, np.linalg.norm(E, axis=1).mean() * directions])
    tuning = TemporalTuning(held, radius, training)
    return model.lti(name, A, B, E, neurons=len(held), tuning=tuning, **options)


def helpers_for(encoders: Array) -> int:
    neurons, states = encoders.shape
    leaning = np.linalg.norm(np.mean(encoders.T / np.linalg.norm(encoders, axis=1), axis=1))
    is_enough = neurons >= ENOUGH_PER_STATE * states and leaning <= MOST_LEANING
    return 0 if is_enough else min(HELPERS_PER_STATE * states, MOST_HELPERS)


def time_cells(model: Model, name: str, peaks: ArrayLike, **options: Any) -> Port:
    """A neuron for each of `peaks`, which answers a pulse most that many seconds later.

    The later its field, the wider. A negative peak makes a neuron that answers a negative pulse.
    The options are those of `temporal_population`.
    """
    origin = Origin("lti", name, caller())
    times = as_numbers(origin, "peaks", peaks).reshape(-1, 1)
    require_finite(origin, "peaks", times)
    widths = np.abs(times)
    is_spread = times.size and 0 < widths.max() <= WIDEST_SPREAD * widths.min()
    way_out = f"Give times other than zero, within a factor of {WIDEST_SPREAD} of each other"
    require(is_spread, origin, "its peaks cannot share one memory", way_out)
    window = FIELD_LENGTH * float(widths.max())
    ago = np.linspace(0, window, FIELD_SAMPLES) / widths
    return temporal_population(model, name, ago / times * np.exp(-(ago**2) / 2), window, **options)
