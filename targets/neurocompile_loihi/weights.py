"""The weights between two groups as one matrix, wherever their synapses lie on the board."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurocompile.errors import InputError

from . import limits
from .board import Board
from .fields import is_legal_weight
from .ragged import Ints, ranges, totals


class _Links(NamedTuple):
    """Each use of a synapse by a (source, target) pair, which is a flat index of the matrix."""

    shape: tuple[int, int]
    pair: Ints
    synapse: Ints
    users: Ints  # how many routes on the whole board drive the synapse

    def matrix(self, weights: NDArray[np.int32]) -> Ints:
        n_pairs = self.shape[0] * self.shape[1]
        return totals(self.pair, weights[self.synapse], n_pairs).reshape(self.shape)


def read_weights(board: Board, weights: NDArray[np.int32], source: str, target: str) -> Ints:
    return _links(board, source, target).matrix(weights)


def write_weights(
    board: Board, weights: NDArray[np.int32], source: str, target: str, wanted: Ints
) -> None:
    """Change `weights` in place. Where a pair has several synapses, the first takes the change."""
    links = _links(board, source, target)
    name = f"Weights from {source!r} to {target!r}"
    if wanted.shape != links.shape:
        raise InputError(f"{name} have shape {wanted.shape}. Give {links.shape}.")

    def require(holds: NDArray[np.bool_], pairs: Ints, fault: str) -> None:
        if not holds.all():
            row, column = np.unravel_index(pairs[holds.argmin()], links.shape)
            raise InputError(f"{name}: {wanted[row, column]} at [{row}, {column}] {fault}.")

    change = (wanted - links.matrix(weights)).ravel()
    pairs = np.flatnonzero(change)
    linked, first_link = np.unique(links.pair, return_index=True)
    require(np.isin(pairs, linked), pairs, "needs a new synapse. Compile again to add one")

    link = first_link[np.searchsorted(linked, pairs)]
    synapses = links.synapse[link]
    values = weights[synapses] + change[pairs]
    require(
        is_legal_weight(values, board.synapse_exponents()[synapses]),
        pairs,
        f"is not an even mantissa within +-{limits.MAX_MANTISSA} at its synapse's exponent",
    )
    _, same, agreeing = np.unique(
        np.column_stack((synapses, values)), axis=0, return_inverse=True, return_counts=True
    )
    require(
        agreeing[same] == links.users[link],
        pairs,
        "is in a shared row. Give all who share it the same value, or compile again",
    )
    weights[synapses] = values


def _links(board: Board, source: str, target: str) -> _Links:
    senders, targets = board.senders(source), board.compartments(target)
    deliveries = board.deliveries()
    fan_out = np.diff(board.routes.starts)[senders]
    routes = ranges(board.routes.starts[senders], fan_out)
    lengths = deliveries.length[routes]
    route = np.repeat(routes, lengths)
    row = np.repeat(np.repeat(np.arange(len(senders)), fan_out), lengths)
    synapse = ranges(deliveries.first_synapse[routes], lengths)
    column_of = np.full(board.n_compartments, -1)
    column_of[targets] = np.arange(len(targets))
    column = column_of[deliveries.origin[route] + board.rows.target[synapse]]
    _, driven, drivers = np.unique(
        deliveries.first_synapse, return_inverse=True, return_counts=True
    )
    hit = column >= 0
    pair = row[hit] * len(targets) + column[hit]
    return _Links((len(senders), len(targets)), pair, synapse[hit], drivers[driven[route[hit]]])
