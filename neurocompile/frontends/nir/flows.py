"""What flows along a NIR edge, as a sum of delayed linear maps of the things that hold state."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.sparse import block_diag, csr_array

from neurocompile.frontends.nir.parts import CONVOLVING, POOLING, WEIGHTED, Part
from neurocompile.frontends.nir.windows import BYTES_A_WEIGHT, window_of
from neurocompile.ir.graph import Note, inner_name
from neurocompile.ir.nodes import VALUE
from neurocompile.ir.verify import LONGEST_DELAY
from neurocompile.maths.arrays import Array
from neurocompile.memory import require_memory


class Tap(NamedTuple):
    """A port of a node, as it was `delay` steps before."""

    node: str
    port: str = VALUE
    delay: int = 0


Flow = dict[Tap, csr_array]

ONE = Tap(inner_name("bias", "one"))  # an input that is always 1


def total(flows: Iterable[Flow]) -> Flow:
    summed: Flow = {}
    for flow in flows:
        for tap, matrix in flow.items():
            summed[tap] = summed[tap] + matrix if tap in summed else matrix
    return {tap: matrix for tap, matrix in summed.items() if matrix.data.any()}


def constant(values: Array) -> Flow:
    return {ONE: sparse(values[:, None])} if values.any() else {}


def sparse(matrix: Array) -> csr_array:
    """SciPy takes several times as long, since it goes by way of coordinates."""
    is_used = matrix != 0
    columns = np.broadcast_to(np.arange(matrix.shape[1], dtype=np.int32), matrix.shape)
    starts = np.append(0, np.cumsum(is_used.sum(axis=1)))
    return csr_array((matrix[is_used], columns[is_used], starts), shape=matrix.shape)


def is_diagonal(matrix: csr_array) -> bool:
    is_square = matrix.shape[0] == matrix.shape[1]
    return is_square and np.count_nonzero(matrix.data) == np.count_nonzero(matrix.diagonal())


def amplified(flow: Flow, gains: Array) -> Flow:
    """With each entry times its gain."""
    flow = {tap: matrix.copy() for tap, matrix in flow.items()}
    for matrix in flow.values():
        matrix.data *= np.repeat(gains, np.diff(matrix.indptr))
        matrix.eliminate_zeros()
    return flow


def product(matrix: csr_array, earlier: csr_array, part: Part) -> csr_array:
    size = earlier.shape[0]
    if earlier.shape[1] == earlier.nnz == size and np.all(earlier.diagonal() == 1):
        return matrix
    products = int(np.diff(earlier.indptr)[matrix.indices].sum())
    needed = BYTES_A_WEIGHT * min(products, matrix.shape[0] * earlier.shape[1])
    way_out = "Put neurons between it and the linear nodes before it, or make them smaller"
    require_memory(needed, str(part.origin), way_out)
    return matrix @ earlier


def through(part: Part, flow: Flow, dt: float, notes: list[Note]) -> Flow:
    """What a part with no state of its own makes of a flow."""
    if part.kind == "Delay":
        steps = delay_steps(part, dt, notes)
        return total(delayed(amplified(flow, steps == n), n) for n in np.unique(steps).tolist())
    if part.kind == "Scale":
        return total([amplified(flow, part.each("scale"))])
    if part.kind in WEIGHTED:
        weight = part.numbers("weight")
        blocks = [sparse(block) for block in weight.reshape(-1, *weight.shape[-2:])]
        matrix = csr_array(block_diag(blocks, "csr")) if len(blocks) > 1 else blocks[0]
    elif part.kind in CONVOLVING or part.kind in POOLING:
        matrix = window_of(part, part.shape_in).matrix()
    else:
        return flow
    mapped = {tap: product(matrix, earlier, part) for tap, earlier in flow.items()}
    return total([mapped, constant(bias_of(part))])


def delayed(flow: Flow, steps: int) -> Flow:
    return {tap._replace(delay=tap.delay + steps): matrix for tap, matrix in flow.items()}


def bias_of(part: Part) -> Array:
    if part.kind != "Affine" and part.kind not in CONVOLVING:
        return np.zeros(part.size_out)
    bias = part.numbers("bias", 0.0)
    is_per_channel = part.kind in CONVOLVING
    needed = part.shape_out[0 if is_per_channel else -1]
    if bias.size not in (1, needed, needed if is_per_channel else part.size_out):
        part.refuse(f"its bias has shape {bias.shape}", f"Give it {needed} entries")
    spread = np.repeat if is_per_channel else np.tile
    return spread(bias.ravel(), part.size_out // bias.size)


def delay_steps(part: Part, dt: float, notes: list[Note]) -> Array:
    exact = part.each("delay") / dt
    if exact.min() < 0 or exact.max() > LONGEST_DELAY:
        fault = f"its delays run from {exact.min():g} to {exact.max():g} steps"
        part.refuse(fault, f"Keep them from 0 to {LONGEST_DELAY:,} steps, or give another dt")
    steps = np.rint(exact)
    if not np.allclose(steps, exact, rtol=1e-6, atol=1e-6):
        text = f"its delays are rounded by up to {np.abs(steps - exact).max():.2g} steps"
        notes.append(Note(part.origin, text))
    return steps.astype(int)
