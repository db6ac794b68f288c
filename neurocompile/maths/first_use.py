"""Says what a first run waits for, while Numba compiles kernels that it has not yet cached."""

import logging
import time

from numba.core import event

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


event.register("numba:compile", Announcer())
