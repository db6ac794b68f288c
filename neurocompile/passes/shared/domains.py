"""What a population is tuned to, given the range of its input, and where it is trained."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from neurocompile.ir.nodes import Domain, Population
from neurocompile.ir.values import Box
from neurocompile.maths.arrays import Array, Indices, used_columns
from neurocompile.maths.training import ball_points, training_path
from neurocompile.target import Context

CONTROL_ROOM = 1.8  # times the range of an input, whose headroom it covers


def fixed_radius(population: Population, context: Context) -> float | None:
    """The radius that the model relies on, if any. Saturation at it is never scaled away."""
    if population.radius is not None:
        return population.radius
    if context.is_literal or population.built or population.tuning.is_thresholding:
        return 1.0 if population.range is None else float(population.range.peak.max()) or 1.0
    return None


def domain_of(population: Population, box: Box, takes_current: bool, context: Context) -> Domain:
    zero = np.zeros(population.dimensions)
    if (radius := fixed_radius(population, context)) is not None:
        return Domain(zero, zero + radius, is_ball=True)
    if population.tuning.encoders is not None:
        # The user's directions keep their meaning only if all dimensions are scaled alike.
        return Domain(zero, zero + (box.peak.max() or 1.0))
    center, scale = (zero, box.peak) if takes_current else (box.center, box.half_width)
    # The noise of a dimension that nothing drives must be nothing beside the others.
    unused_scale = 1e-6 * scale[scale > 0].min() if scale.any() else 1.0
    return Domain(center, np.where(scale > 0, scale, unused_scale), takes_offset=not takes_current)


def steered_ball(ball: Domain, controls: Indices, box: Box) -> Domain:
    """The part of a ball in which some dimensions, which only inputs set, keep to their box.

    A loop adds up the errors of its function, and neurons fit one far better over a smaller region.
    """
    center, scale, radius = ball.center.copy(), ball.scale.copy(), ball.scale[0]
    reach = CONTROL_ROOM * box.half_width[controls]
    controls = controls[(reach > 0) & (reach < radius)]
    if not controls.size or np.linalg.norm(box.peak[controls]) >= radius:
        return ball
    center[controls] = box.center[controls]
    scale[:] = np.sqrt(radius**2 - center @ center)
    scale[controls] = CONTROL_ROOM * box.half_width[controls]
    return replace(ball, center=center, scale=scale)


def unit_points(dimensions: int, domain: Domain, context: Context) -> Array:
    if context.is_literal:
        return ball_points(dimensions)
    return training_path(dimensions, domain.is_ball).points


def cluster_numbers(clusters: Sequence[Indices]) -> Indices:
    """For each dimension, which cluster it is in."""
    sizes = [len(members) for members in clusters]
    return np.arange(len(clusters)).repeat(sizes)[np.argsort(np.concatenate(clusters))]


def cluster_of(argument: csr_array, numbers: Indices) -> int:
    """Which cluster holds all that a function reads."""
    read = used_columns(argument)
    return int(numbers[read[0]]) if read.size else 0


def training_values(domain: Domain, members: Indices, context: Context) -> Array:
    """What the dimensions `members` are at each training point."""
    unit = unit_points(len(members), domain, context)
    return domain.center[members] + domain.scale[members] * unit
