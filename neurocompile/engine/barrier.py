"""Where the threads of a kernel wait for each other. Steps are too short for a lock."""

import sys
from typing import Any

from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from neurocompile.maths.arrays import Indices

SPINS = 2000

give_way = types.ExternalFunction(
    "SwitchToThread" if sys.platform == "win32" else "sched_yield", types.int32()
)


@intrinsic
def fetch_and_add(_: Any, counter: Any, amount: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = cgutils.create_struct_proxy(counter)(context, builder, arguments[0])
        return builder.atomic_rmw("add", array.data, arguments[1], "seq_cst")

    return types.int64(counter, types.int64), generate


@njit(cache=True, _nrt=False)
def meet(arrivals: Indices, threads: int) -> None:
    """Return once all threads have come here as often as this one."""
    everyone = (fetch_and_add(arrivals, 1) // threads + 1) * threads
    spins = 0
    while fetch_and_add(arrivals, 0) < everyone:
        spins += 1
        if spins > SPINS:
            give_way()  # The others may be waiting for this very core.
