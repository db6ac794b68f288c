"""Our side of the pipes to a built model. generator/serve.h is the other side."""

import struct
import subprocess
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurocompile.errors import RunError, TargetError

# Steps, bytes sent, bytes wanted, and the name of an array.
REQUEST = struct.Struct("=3q64s")
NOTHING = np.empty(0)


class Process:
    """It ends when it is closed or collected, or when our death closes its standard input."""

    def __init__(self, program: Path) -> None:
        try:
            # In a group of its own, so that Ctrl-C at a prompt leaves an idle device alone.
            self._child = subprocess.Popen(
                [program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0
            )
        except OSError as error:
            raise TargetError(
                f"target 'brian2' cannot start its build '{program}': {error.strerror}.\n"
                "Delete that file, or set NEUROCOMPILE_CACHE to a folder that allows programs."
            ) from error
        self.close = weakref.finalize(self, end, self._child)

    @property
    def pid(self) -> int:
        return self._child.pid

    def advance(self, inputs: NDArray[Any], outputs: NDArray[Any]) -> None:
        """Fill a row of `outputs` for each row of `inputs`."""
        self._exchange("", len(inputs), inputs, outputs)

    def read(self, name: str, into: NDArray[Any]) -> None:
        self._exchange(name, 0, NOTHING, into)

    def write(self, name: str, values: NDArray[Any]) -> None:
        self._exchange(name, 0, values, NOTHING)

    def _exchange(self, name: str, steps: int, sent: NDArray[Any], wanted: NDArray[Any]) -> None:
        if not self.close.alive:
            raise RunError("this Brian2 run is closed, or was interrupted.\nStart a new one.")
        requests: Any = self._child.stdin
        replies: Any = self._child.stdout
        done = b""
        try:
            with suppress(BrokenPipeError):
                requests.write(REQUEST.pack(steps, sent.nbytes, wanted.nbytes, name.encode()))
                requests.write(np.ascontiguousarray(sent))
                requests.flush()
                replies.readinto(wanted)
                done = replies.read(1)
        finally:
            # After half an exchange, as on Ctrl-C, the two sides would be out of step for good.
            if not done:
                self.close()
        if not done:
            raise RunError(
                f"the Brian2 process ended in mid-run, with status {self._child.returncode}.\n"
                "It may have been killed, or have run out of memory. Start the run again."
            )


def end(child: "subprocess.Popen[bytes]") -> None:
    child.kill()
    # Leaving the block closes the pipes and waits; a request may be stuck in a buffer.
    with suppress(BrokenPipeError), child:
        pass
    child.wait()
