"""Spikes that stand for a vector."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from neurocompile.ir.nodes import SPIKES, NeuronGroup
from neurocompile.maths.arrays import Indices, identity
from neurocompile.passes.shared.calibration import in_unit_space

from .peaks import is_tuned


@dataclass(frozen=True, eq=False)
class Stream:
    """A spike from sender i adds worth[rows[i]] to the vector."""

    name: str
    rows: NDArray[np.int32]
    worth: csr_array
    # For neurons: the rows, in an order in which neighbours fire alike.
    order: Indices | None = None
    is_raw: bool = False  # the vector has an entry for each sender


def neuron_stream(group: NeuronGroup, port: str) -> Stream:
    rows = np.arange(group.neurons, dtype=np.int32)
    is_raw = port == SPIKES
    worth = identity(group.neurons) if is_raw else group.decoder_matrix()
    if is_raw and not is_tuned(group):
        return Stream(group.name, rows, worth)
    order = []
    for cluster in group.clusters:
        _, at_center = in_unit_space(group, cluster)
        onset = (group.neuron.threshold - at_center) / np.maximum(group.gain[cluster.neurons], 1e-9)
        order.append(cluster.start + np.lexsort((onset, *np.sign(cluster.encoders[:, :3]).T)))
    return Stream(group.name, rows, worth, np.concatenate(order), is_raw)
