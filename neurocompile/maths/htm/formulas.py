"""How reliably a segment recognises sparse patterns (Hawkins & Ahmad 2016, equation 1)."""

from math import comb, expm1, inf, log1p
from numbers import Real

from scipy.special import bdtrc

from neurocompile.errors import InputError

__all__ = [
    "capacity",
    "false_match",
    "mixed_false_match",
    "survival",
    "union_false_match",
    "union_size",
]

MOST_CELLS = 10**12
# The sums are exact, and their integers grow with the synapses.
MOST_SYNAPSES = 10_000


def false_match(cells: int, active: int, synapses: int, threshold: int) -> float:
    """The chance that `active` random cells hit at least `threshold` of a segment's synapses."""
    cells = _whole("cells", cells, 1, MOST_CELLS)
    active = _whole("active", active, 0, cells)
    synapses = _whole("synapses", synapses, 0, min(cells, MOST_SYNAPSES))
    fewest = max(_whole("threshold", threshold), synapses - (cells - active))
    # Placing the synapses among the cells gives the same tail with far smaller integers.
    ways, term = 0, comb(active, fewest) if fewest <= synapses else 0
    term *= comb(cells - active, max(synapses - fewest, 0))
    for hits in range(fewest, min(synapses, active) + 1):
        ways += term
        term *= (active - hits) * (synapses - hits)
        term //= (hits + 1) * (cells - active - synapses + hits + 1)
    return ways / comb(cells, synapses)


def union_size(cells: int, active: int, patterns: int) -> int:
    """The expected number of cells in a union of random patterns, rounded."""
    cells = _whole("cells", cells, 1, MOST_CELLS)
    active, patterns = _whole("active", active, 0, cells), _whole("patterns", patterns)
    if active == cells:
        return cells if patterns else 0
    return round(-cells * expm1(patterns * log1p(-active / cells)))


def union_false_match(
    cells: int, active: int, synapses: int, threshold: int, patterns: int
) -> float:
    """About the chance that a union of unrelated patterns activates a segment."""
    return false_match(cells, union_size(cells, active, patterns), synapses, threshold)


def mixed_false_match(
    cells: int, active: int, synapses: int, threshold: int, patterns: int
) -> float:
    """About the chance of a false match on a segment with `synapses` from each of `patterns`."""
    _whole("synapses", synapses, 0, _whole("cells", cells, 1, MOST_CELLS))
    return false_match(cells, active, union_size(cells, synapses, patterns), threshold)


def survival(synapses: int, threshold: int, lost_share: float) -> float:
    """The chance that a segment still knows its pattern after a share of all cells is lost."""
    synapses = _whole("synapses", synapses, 0, MOST_SYNAPSES)
    threshold, lost_share = _whole("threshold", threshold), _number("lost_share", lost_share, 1)
    return float(bdtrc(threshold - 1, synapses, 1 - lost_share)) if threshold <= synapses else 0.0


def capacity(cells_per_column: int, column_sparsity: float, patterns_per_cell: float) -> float:
    """How many transitions a layer can store."""
    cells = _whole("cells_per_column", cells_per_column, 1)
    if not (sparsity := _number("column_sparsity", column_sparsity, 1)):
        raise InputError("column_sparsity is 0.\nUse the share of active columns, such as 0.02.")
    return cells / sparsity * _number("patterns_per_cell", patterns_per_cell, inf)


def _whole(name: str, value: object, least: int = 0, most: int = MOST_CELLS) -> int:
    if not (isinstance(value, Real) and least <= float(value) <= most and float(value) % 1 == 0):
        raise InputError(f"{name} is {value!r}.\nUse a whole number from {least} to {most:,}.")
    return int(float(value))


def _number(name: str, value: object, most: float) -> float:
    if not (isinstance(value, Real) and 0 <= float(value) <= most):
        raise InputError(f"{name} is {value!r}.\nUse a number from 0 to {most:g}.")
    return float(value)
