"""The first use of the kernels: Numba needs a place to keep them, and time to compile them."""

import logging
import time

from numba import njit
from numba.core import event

from neurocompile.errors import FileError

PATIENCE = 1.0  # seconds


class Announcer(event.Listener):
    def __init__(self) -> None:
        self.began: float | None = None
        self.has_spoken = False

    def on_start(self, happening: event.Event) -> None:
        is_ours = happening.data["dispatcher"].py_func.__module__.startswith("neurocompile")
        if self.has_spoken or not is_ours:
            return
        self.began = self.began or time.monotonic()
        if time.monotonic() - self.began > PATIENCE:
            self.has_spoken = True
            logging.getLogger("neurocompile").warning(
                "Compiling neurocompile's kernels for this computer. Later runs reuse them."
            )

    def on_end(self, happening: event.Event) -> None:
        """A start is all that it needs."""


def require_kernel_cache() -> None:
    try:
        njit(cache=True)(require_kernel_cache)  # This looks for the folder, and compiles nothing.
    except RuntimeError as error:
        raise FileError(
            "there is nowhere to keep the compiled kernels: neither the package's folder nor your "
            "home can be written to.\nSet NUMBA_CACHE_DIR to a folder that can."
        ) from error


require_kernel_cache()
event.register("numba:compile", Announcer())
