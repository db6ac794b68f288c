"""Paths through a box, with a row for each step."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d

from neurocompile.errors import ModelError
from neurocompile.maths.arrays import Array
from neurocompile.maths.ssp import checks

MOST_STEPS = 10**8
KNOTS = 8  # for each straight stretch of a foraging path


def smooth_path(
    domain: ArrayLike, duration: float, bandwidth: float, *, dt: float = 0.001, seed: int = 0
) -> Array:
    """Along each axis, noise with a flat spectrum up to `bandwidth` Hz, which spans the domain."""
    (low, high), steps = checks.as_domain(domain).T, count_steps(duration, dt)
    harmonics = min(int(checks.positive("bandwidth", bandwidth) * duration + 1e-9), steps // 2)
    if not harmonics:
        raise ModelError(
            f"no wave of up to {bandwidth:g} Hz fits in {duration:g} s.\nRaise one of the two."
        )
    waves = checks.generator(seed).standard_normal((harmonics + 1, 2 * len(low))).view(complex)
    path = np.fft.irfft(waves, steps, axis=0)
    return np.clip(low + (high - low) * (path - path.min(axis=0)) / np.ptp(path, axis=0), low, high)


def foraging_path(
    domain: ArrayLike, duration: float, speed: float, *, dt: float = 0.001, seed: int = 0
) -> Array:
    """At a steady speed, in wide curves and bouncing off the walls. It covers the domain."""
    (low, high), steps = checks.as_domain(domain).T, count_steps(duration, dt)
    rng, width = checks.generator(seed), high - low
    stride = checks.positive("speed", speed) * dt
    places = np.arange(steps) * min(KNOTS * stride / (width.min() / 4), 1)
    knots = np.arange(int(places[-1]) + 2)
    courses = gaussian_filter1d(rng.standard_normal((len(low), len(knots))), KNOTS)
    headings = np.column_stack([np.interp(places, knots, course) for course in courses])
    strides = stride * headings / np.linalg.norm(headings, axis=1, keepdims=True)
    unfolded = rng.uniform(size=len(low)) * width + np.cumsum(strides, axis=0)
    return low + np.abs(unfolded % (2 * width) - width)


def count_steps(duration: float, dt: float) -> int:
    steps = round(checks.positive("duration", duration) / checks.positive("dt", dt))
    return checks.whole("the number of steps", steps, least=2, most=MOST_STEPS)
