"""Place, grid, border and object-vector cells: neurons whose encoders are made of pointers.

Each takes a pointer of the animal's position, and `tuning` as for a population. Intercepts are in
shares of the strongest input that a cell of its kind gets.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from neurocompile.frontends.model import Model
from neurocompile.frontends.ports import Port
from neurocompile.ir.require import require, require_count, require_positive
from neurocompile.ir.values import Origin
from neurocompile.library.space.arguments import origin_of, require_carries
from neurocompile.maths.arrays import Array
from neurocompile.maths.ssp import SspSpace, unbind
from neurocompile.maths.ssp.algebra import from_phasors, normalised
from neurocompile.maths.ssp.outline import outline

RATES, INTERCEPTS = (20.0, 40.0), (0.0, 0.4)
# Away from its field, a vector cell's input is held to this share, which is under its threshold.
SIDE_LOBES, VECTOR_INTERCEPTS = 0.35, (0.45, 0.65)
LONGEST_OUTLINE = 50.0  # Past this, a field is a small difference of large inputs.
NEAREST = 0.25  # of the reach


class Cells(NamedTuple):
    population: Port
    preferred: Array  # for each cell: a centre of its fields, or the vector from there to a thing


def place_cells(
    model: Model, name: str, pointer: Port, space: SspSpace, neurons: int, **tuning: Any
) -> Cells:
    """Each fires round one point of the domain."""
    _, rng = checked_start(model, "place cells", name, pointer, space, neurons)
    centres = scattered(space, neurons, rng)
    return Cells(tuned(model, name, pointer, space.encode(centres), 1.0, tuning), centres)


def grid_cells(
    model: Model, name: str, pointer: Port, space: SspSpace, neurons: int, **tuning: Any
) -> Cells:
    """Each sees one module of a hexagonal space, in turn, and so fires on a lattice."""
    origin, rng = checked_start(model, "grid cells", name, pointer, space, neurons)
    rows, corners = space.frequencies, space.dimensions + 1
    is_hexagonal = not len(rows) % corners and np.allclose(
        rows.reshape(-1, corners, space.dimensions).sum(axis=1) / np.abs(rows).max(), 0
    )
    require(is_hexagonal, origin, "its space has no modules", "Use nc.SspSpace.hexagonal(...)")
    centres = scattered(space, neurons, rng)
    modules = np.arange(neurons) % (len(rows) // corners)
    is_seen = np.arange(len(rows)) // corners == modules[:, None]
    encoders = from_phasors(space.phasors(centres) * is_seen, space.size, rest=0.0)
    peak = np.sqrt(2 * corners / space.size)
    return Cells(tuned(model, name, pointer, encoders, peak, tuning), centres)


def object_vector_cells(
    model: Model,
    name: str,
    pointer: Port,
    space: SspSpace,
    neurons: int,
    *,
    objects: ArrayLike,
    reach: float,
    **tuning: Any,
) -> Cells:
    """Each fires where any of the points `objects` lies at its own vector, up to `reach` away."""
    kind = "object-vector cells"
    return vector_cells(model, kind, name, pointer, space, neurons, objects, reach, tuning)


def border_cells(
    model: Model,
    name: str,
    pointer: Port,
    space: SspSpace,
    neurons: int,
    *,
    wall: ArrayLike,
    reach: float,
    **tuning: Any,
) -> Cells:
    """Each fires in a band beside the region that the points `wall` cover, up to `reach` away."""
    return vector_cells(model, "border cells", name, pointer, space, neurons, wall, reach, tuning)


def vector_cells(
    model: Model,
    kind: str,
    name: str,
    pointer: Port,
    space: SspSpace,
    neurons: int,
    points: ArrayLike,
    reach: float,
    tuning: dict[str, Any],
) -> Cells:
    """<phi(v), things (*) inv(phi(x))> is linear in phi(x), so the binding folds into encoders."""
    origin, rng = checked_start(model, kind, name, pointer, space, neurons)
    require_positive(origin, "reach", reach)
    places = space.as_points(points).reshape(-1, space.dimensions)
    require(len(places), origin, "it is given no points", "Give at least one")
    # A cell whose field lies outside the domain would never fire, so its vector is turned round.
    anchors = places[rng.integers(len(places), size=neurons)]
    lengths = reach * rng.uniform(NEAREST, 1, (neurons, 1))
    vectors = lengths * normalised(rng.standard_normal((neurons, space.dimensions)))
    low, high = space.domain.T
    vectors[(anchors - vectors < low) | (anchors - vectors > high)] *= -1
    things = outline(space, places, reach, SIDE_LOBES)
    fault = f"an SSP of size {space.size} cannot tell its points from other places"
    way_out = "Use a larger size, or fewer points"
    require(things is not None and np.linalg.norm(things) < LONGEST_OUTLINE, origin, fault, way_out)
    assert things is not None
    peak = float(np.median(space.similarity(normalised(things), places)))
    encoders = unbind(things, space.shift(vectors))
    tuning = {"intercepts": VECTOR_INTERCEPTS} | tuning
    return Cells(tuned(model, name, pointer, encoders, peak, tuning), vectors)


def checked_start(
    model: Model, kind: str, name: str, pointer: Port, space: SspSpace, neurons: int
) -> tuple[Origin, np.random.Generator]:
    """Checks what all cells take. Gives their origin, and the source of their random fields."""
    origin = origin_of(kind, name, space)
    require_carries(model, origin, "pointer", pointer, space.size)
    require_count(origin, "neurons", neurons)
    return origin, model.graph.random(f"{name} fields")


def scattered(space: SspSpace, count: int, rng: np.random.Generator) -> Array:
    low, high = space.domain.T
    return rng.uniform(low, high, (count, space.dimensions))


def tuned(
    model: Model, name: str, pointer: Port, encoders: Array, peak: float, tuning: dict[str, Any]
) -> Port:
    usual: dict[str, Any] = {"max_rates": RATES, "intercepts": INTERCEPTS, "radius": peak}
    population = model.population(name, *encoders.shape, encoders=encoders, **usual | tuning)
    model.connect(pointer, population)
    return population
