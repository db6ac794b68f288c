"""Tells whether a network is as it was, so that what was made of it can be used again."""

import hashlib
from dataclasses import dataclass, field
from functools import cache
from operator import is_
from typing import Any

import nengo
import numpy as np
from nengo.base import NengoObject, ObjView
from nengo.connection import LearningRule
from nengo.ensemble import Neurons
from nengo.params import FrozenObject, iter_params
from nengo.transforms import ChannelShape
from scipy.sparse import issparse

from neurocompile.frontends.nengo.ranges import RANGE
from neurocompile.frontends.nengo.sharing import is_library, reach_of

PLAIN = {int, float, bool, str, type(None), slice}


@dataclass(frozen=True, eq=False)
class Snapshot:
    """All that a network holds, by identity, with a digest of the contents of its arrays."""

    values: list[Any] = field(default_factory=list)
    lengths: list[int] = field(default_factory=list)  # of the parts of each
    arrays: Any = field(default_factory=hashlib.sha256)

    def equals(self, other: "Snapshot") -> bool:
        return (
            (self.lengths, self.arrays.digest()) == (other.lengths, other.arrays.digest())
            and len(self.values) == len(other.values)
            and all(map(is_, self.values, other.values))
        )


def snapshot_of(network: nengo.Network) -> Snapshot | None:
    """None if something in it could change unseen, such as a solver of the user's own."""
    snapshot, waiting, seen = Snapshot(), [network], set()
    for value in waiting:  # The list grows on the way.
        if type(value) in PLAIN or id(value) in seen:
            continue
        seen.add(id(value))
        if (parts := parts_of(value, snapshot)) is None:
            return None
        snapshot.lengths.append(len(parts))
        waiting += parts
    snapshot.values.extend(waiting)
    return snapshot


def parts_of(value: Any, snapshot: Snapshot) -> list[Any] | None:
    """Those to look into. What need not be looked into is added to the snapshot."""
    kind: type = type(value)
    if (names := parameters_of(kind)) is not None:
        return [vars(value).get(RANGE), *(getattr(value, name) for name in names)]
    match value:
        case tuple() | list():
            return [*value]
        case dict():
            return [*value, *value.values()]
        case np.ndarray() | np.generic():
            snapshot.arrays.update(str(value.shape).encode() + value.tobytes())
            return []
        case nengo.Network():
            snapshot.values.extend([*vars(value), *vars(value).values()])  # These give names.
            return [value.label, value.seed, *value.objects.values()]
        case ObjView():
            return [value.obj, value.slice]
        case Neurons() | LearningRule():
            return []
        case _ if isinstance(value, ChannelShape) or issparse(value):
            return [vars(value)]
        case _ if callable(value) and not isinstance(value, FrozenObject):
            snapshot.values.extend(reach_of(value).met)
            return []
    return None


@cache
def parameters_of(kind: type) -> list[str] | None:
    """For a class of whose objects an import keeps nothing else."""
    is_nengos = issubclass(kind, FrozenObject) and is_library(kind.__module__)
    is_known = is_nengos or issubclass(kind, NengoObject | nengo.Process)
    return list(iter_params(kind)) if is_known else None
