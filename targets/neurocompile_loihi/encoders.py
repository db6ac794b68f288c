"""Encoders as weights. They are quantised before decoders are solved, so the weights are exact."""

import numpy as np
from scipy.sparse import csr_array

from neurocompile.ir.nodes import NeuronGroup
from neurocompile.maths.arrays import Array, Indices

from .rounding import WEIGHT_STEPS, Word, exponent_for, step_of

# Weights have a least step, so the fewer units an encoder spans, the less a spike can be worth.
SPANS = (31, 63, WEIGHT_STEPS)
UNITS_IN_THE_WEAKEST = 3
STEEPEST = 10  # times the median gain


def quantised(encoders: Array) -> Array:
    """Each column as whole multiples of a unit: as few of them as keep its weakest entry right."""
    # One neuron with an intercept near 1 would take the whole range, and round the others to zero.
    steepness = np.linalg.norm(encoders, axis=1, keepdims=True)
    steepest = STEEPEST * np.median(steepness[steepness > 0]) if steepness.any() else 1.0
    encoders = encoders * (steepest / np.maximum(steepness, steepest))
    weakest, peak = np.abs(encoders).min(axis=0), np.abs(encoders).max(axis=0)
    spans = np.array(SPANS)[:, None]
    span = np.where(spans * weakest >= UNITS_IN_THE_WEAKEST * peak, spans, SPANS[-1]).min(axis=0)
    unit = np.where(peak > 0, peak, 1.0) / span
    return np.round(encoders / unit) * unit


def in_units(column: Array) -> tuple[Array, float]:
    """A quantised column as whole numbers, and their unit."""
    peak = float(np.abs(column).max()) or 1.0
    for span in SPANS:
        counts = column * (span / peak)
        if np.abs(counts - np.round(counts)).max() < 1e-6:
            break
    return np.round(counts), peak / span


def encoder_weights(
    group: NeuronGroup, in_q: float, used: Indices, least_worth: Array
) -> tuple[Word, Array]:
    """The weights from a count code of the dimensions `used`, and what a spike is then worth."""
    columns = {
        dimension: (np.arange(cluster.start, cluster.stop), column)
        for cluster in group.clusters
        for dimension, column in zip(cluster.dimensions.tolist(), cluster.encoders.T, strict=True)
    }
    neurons = [columns[dimension][0] for dimension in used.tolist()]
    counts, units = zip(*(in_units(columns[d][1]) for d in used.tolist()), strict=True)
    per_worth = in_q * np.array(units)
    # Encoders that span few units leave room in the mantissa to fit each dimension's range.
    room = WEIGHT_STEPS // np.array([max(np.abs(count).max(), 1) for count in counts])
    exponent = exponent_for((least_worth * per_worth / room).max(), group.origin)
    factors = np.maximum(np.ceil(least_worth * per_worth / step_of(exponent)), 1)

    rows = [
        2 * sign * f * count for f, count in zip(factors, counts, strict=True) for sign in (1, -1)
    ]
    targets = np.concatenate([places for places in neurons for _ in range(2)])
    starts = np.cumsum([0, *map(len, rows)])
    mantissas = csr_array(
        (np.concatenate(rows).astype(np.int32), targets, starts), shape=(len(rows), group.neurons)
    )
    return (mantissas, exponent), factors * step_of(exponent) / per_worth
