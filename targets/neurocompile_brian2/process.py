"""Our side of the pipes to a built model. generator/serve.h is the other side."""

import select
import struct
import subprocess
import time
import weakref
from contextlib import suppress
from io import BufferedReader, BufferedWriter
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from neurocompile.errors import RunError, TargetError

# Steps, bytes sent, bytes wanted, and the name of an array.
REQUEST = struct.Struct("=3q64s")
REPLY = struct.Struct("=q")  # the bytes that follow
NOTHING = np.empty(0)
# Longer than a sleeping core takes to wake, or two sides that once slept would never meet awake.
LINGER = 400e-6  # seconds
RESTS = 100  # exchanges without lingering, after it was in vain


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
        self._requests = cast(BufferedWriter, self._child.stdin)
        self._replies = cast(BufferedReader, self._child.stdout)
        self._watcher = select.poll()
        self._watcher.register(self._replies, select.POLLIN)
        self._rests = 0
        self.close = weakref.finalize(self, end, self._child)

    @property
    def pid(self) -> int:
        return self._child.pid

    def advance(self, steps: int, sent: NDArray[Any], into: NDArray[Any]) -> None:
        """Run until the model calls the host or ends its steps, and take what it then says.

        What is sent is a row of inputs for each step, or else the answer to a call.
        """
        self._exchange(b"", steps, sent, into)

    def abandon(self) -> None:
        """In place of the answer to a call."""
        self._exchange(b"", 0, NOTHING, NOTHING)

    def ask(self, message: NDArray[Any]) -> NDArray[Any]:
        """Take one step on a message. The reply is of the same type, and of any length."""
        return self._exchange(b"", 1, message, NOTHING).view(message.dtype)

    def read(self, name: str, into: NDArray[Any]) -> None:
        self._exchange(name.encode(), 0, NOTHING, into)

    def write(self, name: str, values: NDArray[Any]) -> None:
        self._exchange(name.encode(), 0, values, NOTHING)

    def _exchange(
        self, name: bytes, steps: int, sent: NDArray[Any], wanted: NDArray[Any]
    ) -> NDArray[Any]:
        """The reply: in `wanted` if that is its size, and else as new bytes."""
        if not self.close.alive:
            raise RunError("this Brian2 run is closed, or was interrupted.\nStart a new one.")
        done = False
        try:
            self._requests.write(REQUEST.pack(steps, sent.nbytes, wanted.nbytes, name))
            self._requests.write(np.ascontiguousarray(sent).data)
            self._requests.flush()
            self._linger()
            if header := self._replies.read(REPLY.size):
                (size,) = REPLY.unpack(header)
                wanted = wanted if size == wanted.nbytes else np.empty(size, np.uint8)
                done = self._replies.readinto(wanted.data) == size
        except BrokenPipeError:
            pass  # It is told below, as any other end of the process is.
        finally:
            # After half an exchange, as on Ctrl-C, the two sides would be out of step for good.
            if not done:
                self.close()
        if not done:
            raise RunError(
                f"the Brian2 process ended in mid-run, with status {self._child.returncode}.\n"
                "It may have been killed, or have run out of memory. Start the run again."
            )
        return wanted

    def _linger(self) -> None:
        """Waking a process takes longer than a step, so it pays to stay up for a quick reply.

        When that proves vain, as it does if both sides share a core, it is left off for a while.
        """
        if self._rests:
            self._rests -= 1
            return
        until = time.perf_counter() + LINGER
        while time.perf_counter() < until:
            if self._watcher.poll(0):
                return
        self._rests = RESTS


def end(child: "subprocess.Popen[bytes]") -> None:
    child.kill()
    # Leaving the block closes the pipes and waits; a request may be stuck in a buffer.
    with suppress(BrokenPipeError), child:
        pass
    child.wait()
