"""How reliably a segment recognises sparse patterns (Hawkins & Ahmad 2016, equation 1)."""

from math import comb

from scipy.special import bdtrc

from neurocompile.errors import InputError


def false_match(cells: int, active: int, synapses: int, threshold: int) -> float:
    """The chance that `active` random cells hit at least `threshold` of a segment's synapses."""
    if not (0 <= active <= cells and 0 <= synapses <= cells):
        raise InputError(f"active cells and synapses must each number from 0 to {cells}.")
    # Placing the synapses among the cells gives the same tail with far smaller integers.
    hits = range(max(threshold, 0), min(synapses, active) + 1)
    ways = sum(comb(active, hit) * comb(cells - active, synapses - hit) for hit in hits)
    return ways / comb(cells, synapses)


def union_size(cells: int, active: int, patterns: int) -> int:
    """The expected number of cells in a union of random patterns, rounded."""
    return round(cells * (1 - (1 - active / cells) ** patterns))


def union_false_match(
    cells: int, active: int, synapses: int, threshold: int, patterns: int
) -> float:
    """About the chance that a union of unrelated patterns activates a segment."""
    return false_match(cells, union_size(cells, active, patterns), synapses, threshold)


def mixed_false_match(
    cells: int, active: int, synapses: int, threshold: int, patterns: int
) -> float:
    """About the chance of a false match on a segment with `synapses` from each of `patterns`."""
    return false_match(cells, active, union_size(cells, synapses, patterns), threshold)


def survival(synapses: int, threshold: int, lost_share: float) -> float:
    """The chance that a segment still knows its pattern after a share of all cells is lost."""
    if not 0 <= lost_share <= 1:
        raise InputError(f"the share of cells lost is {lost_share}. Use one from 0 to 1.")
    return float(bdtrc(threshold - 1, synapses, 1 - lost_share)) if threshold <= synapses else 0.0


def capacity(cells_per_column: int, column_sparsity: float, patterns_per_cell: float) -> float:
    """How many transitions a layer can store."""
    return cells_per_column / column_sparsity * patterns_per_cell
