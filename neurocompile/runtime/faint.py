"""Finds inputs that use so little of their range that the noise of neurons drowns them."""

import logging
from collections.abc import Mapping

from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import Input
from neurocompile.ir.signals import Signal, Table
from neurocompile.ir.values import Box

FAINT = 0.05
FEWEST_ROWS = 100  # Fewer may be just the start of a signal.


def share_used(seen: Box, room: Box) -> float:
    """The share of the room that values span, zero included, in the dimension that spans most."""
    spans, rooms = seen.with_zero().half_width, room.with_zero().half_width
    return float((spans[rooms > 0] / rooms[rooms > 0]).max()) if rooms.any() else 1.0


def warn_of_faint_tables(graph: Graph, circuit: Graph, signals: Mapping[str, Signal]) -> bool:
    """Whether it found, and warned of, data far inside a range that the compiler had to guess."""
    open_inputs = {node.name: node for node in graph.all(Input) if node.range is None}
    for node in circuit.all(Input):
        signal = signals.get(node.name)
        is_new = node.name in open_inputs and signal is not node.signal
        # Only an input whose range neurons were tuned to has limits.
        if is_new and isinstance(signal, Table) and node.limits and node.range:
            used = share_used(signal.extent(circuit.dt, node.size), node.range)
            if 0 < used < FAINT and len(signal.values) >= FEWEST_ROWS:
                logging.getLogger("neurocompile").warning(
                    f"{node.origin}: its data use only {used:.1%} of the range {node.range} that "
                    "was assumed, so the result will be noisy.\n"
                    "Compile with inputs=..., or declare its range."
                )
                return True
    return False
