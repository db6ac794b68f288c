"""Neurons whose rates are a probability density. The correction is their threshold."""

import numpy as np
from numpy.typing import ArrayLike

from neurocompile.frontends.arguments import caller
from neurocompile.frontends.model import Model
from neurocompile.frontends.ports import Port
from neurocompile.ir.require import require, require_positive
from neurocompile.ir.values import Origin
from neurocompile.library.space.arguments import origin_of, require_carries
from neurocompile.maths.arrays import Array
from neurocompile.maths.ssp import Density, SspSpace


def density_neurons(
    model: Model, name: str, vector: Port, space: SspSpace, points: ArrayLike, rate: float = 50.0
) -> Port:
    """A neuron for each point, firing at `rate` Hz times the density there.

    `vector` carries a `Density.vector`, which may change during a run. A density is per unit of
    its domain, so a narrow domain needs a lower `rate`.
    """
    origin = origin_of("density neurons", name, space)
    encoders = space.encode(points).reshape(-1, space.size)
    return rectifiers(model, origin, vector, encoders, rate)


def density_neuron(
    model: Model, name: str, pointer: Port, density: Density, rate: float = 50.0
) -> Port:
    """One neuron, firing at `rate` Hz times the density at the point that `pointer` stands for."""
    origin = Origin("density neuron", name, caller())
    require(isinstance(density, Density), origin, f"its density is {density!r}", "Give a Density")
    return rectifiers(model, origin, pointer, density.vector[None], rate)


def rectifiers(model: Model, origin: Origin, source: Port, weights: Array, rate: float) -> Port:
    """Neuron i fires at rate * max(0, <weights[i], source>) Hz."""
    require_carries(model, origin, "input", source, weights.shape[1])
    require_positive(origin, "rate", rate)
    population = model.population(
        origin.name,
        *weights.shape,
        neuron="relu",
        encoders=weights,
        intercepts=0.0,
        max_rates=rate * np.linalg.norm(weights, axis=1),
        radius=1.0,
    )
    model.connect(source, population)
    return population
