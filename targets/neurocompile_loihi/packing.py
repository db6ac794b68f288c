"""Pack pieces into few cores, next to the pieces that they talk to."""

from collections import Counter

import numpy as np
from scipy.sparse import csr_array

from . import limits
from .fields import format_key
from .network import Network
from .partition import clusters
from .ragged import Ints
from .splitting import CAPACITY, Pieces

PROFILE_LIMITS = (
    limits.MAX_VTH_PROFILES,
    limits.MAX_COMPARTMENT_PROFILES,
    limits.MAX_SYNAPSE_FORMATS,
    1,  # A core has one floor for its voltages, and a piece that learns takes a whole core.
)

# How many cores with room a left-over piece tries, besides its neighbours'. Trying them all
# would take quadratic time when it is profiles that have run out.
CORES_TRIED = 64


def pack(network: Network, pieces: Pieces, traffic: csr_array) -> Ints:
    """The core of each piece. METIS proposes a cluster per core; what spills goes where it fits."""
    shares = pieces.load / CAPACITY
    cores = _Cores(network, pieces)
    spilled = []
    for cluster in clusters(traffic, shares[:, pieces.cores_needed.argmax()], even=True):
        core = cores.open()
        for piece in cluster[np.argsort(-shares[cluster].max(axis=1), kind="stable")]:
            if not cores.try_to_add(piece, core):
                spilled.append(piece)

    # Large pieces go first, as small ones can fill the gaps that they leave.
    spilled.sort(key=lambda piece: -round(4 * shares[piece].max()))
    for piece in spilled:
        candidates = [*_neighbouring_cores(piece, traffic, cores.of_piece), *cores.with_room(piece)]
        if not any(cores.try_to_add(piece, core) for core in candidates):
            cores.try_to_add(piece, cores.open())
    return cores.of_piece


def _neighbouring_cores(piece: int, traffic: csr_array, core_of: Ints) -> list[int]:
    """The cores that a piece talks to, the busiest link first."""
    edges = slice(traffic.indptr[piece], traffic.indptr[piece + 1])
    links: Counter[int] = Counter()
    for core, amount in zip(core_of[traffic.indices[edges]], traffic.data[edges], strict=True):
        links[core] += amount
    return [core for core, _ in links.most_common(CORES_TRIED) if core >= 0]


class _Cores:
    """The cores opened so far, and what is left of each."""

    def __init__(self, network: Network, pieces: Pieces) -> None:
        cut = pieces.cut
        self.of_piece = np.full(cut.n_pieces, -1)
        self._load = pieces.load
        self._room = np.tile(CAPACITY, (cut.n_pieces, 1))
        self._profiles: list[list[set]] = []
        formats = format_key(cut.exponent, cut.dense)
        piece_formats = np.split(formats, np.searchsorted(cut.piece, np.arange(1, cut.n_pieces)))
        groups = (network.groups[number] for number in pieces.group)
        profiles = np.split(pieces.profile, cut.piece_starts[1:-1])
        owner = np.full(cut.n_pieces, -1)
        owner[cut.learning_pieces] = cut.learning_pieces
        self._needs: list[tuple[set, ...]] = [
            ({group.vth}, set(own.tolist()), set(keys.tolist()), {(group.vmin, sole)})
            for group, own, keys, sole in zip(groups, profiles, piece_formats, owner, strict=True)
        ]

    def open(self) -> int:
        self._profiles.append([set() for _ in PROFILE_LIMITS])
        return len(self._profiles) - 1

    def with_room(self, piece: int) -> list[int]:
        roomy = (self._room[: len(self._profiles)] >= self._load[piece]).all(axis=1)
        return np.flatnonzero(roomy)[-CORES_TRIED:].tolist()

    def try_to_add(self, piece: int, core: int) -> bool:
        if (self._load[piece] > self._room[core]).any():
            return False
        profiles = list(map(set.union, self._profiles[core], self._needs[piece]))
        if any(len(used) > limit for used, limit in zip(profiles, PROFILE_LIMITS, strict=True)):
            return False
        self._profiles[core] = profiles
        self._room[core] -= self._load[piece]
        self.of_piece[piece] = core
        return True
