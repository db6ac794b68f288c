"""Ctrl-C, held back until a run is between two pieces, where it can keep all that it has."""

import signal
import threading
from _thread import interrupt_main
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from neurocompile.runtime.result import Result

# A piece that goes on for this many seconds after Ctrl-C is given up.
PATIENCE = 0.4


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a run. `result` has its steps so far, and so do its files."""

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.result = result


class Brake:
    """Inside its block the first Ctrl-C only sets `is_pulled`. A second one acts at once."""

    def __init__(self) -> None:
        self.is_pulled = self._is_in_piece = self._is_overdue = False
        self._timer = threading.Timer(PATIENCE, self._lose_patience)
        # Other threads get no signals, and a handler of the program's own is not ours to replace.
        self._is_fitted = (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        )

    def __enter__(self) -> "Brake":
        if self._is_fitted:
            signal.signal(signal.SIGINT, self._pull)
        return self

    def __exit__(self, *_: Any) -> None:
        if self.is_pulled:
            self._timer.cancel()
            self._timer.join()
        if self._is_fitted:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    @contextmanager
    def piece(self) -> Iterator[None]:
        """Work that may be given up, by a KeyboardInterrupt."""
        self._is_in_piece = True
        try:
            yield
        finally:
            self._is_in_piece = False

    def _pull(self, *_: Any) -> None:
        is_timer, self._is_overdue = self._is_overdue, False
        if not self.is_pulled:
            self.is_pulled = True
            self._timer.start()
        elif self._is_in_piece or not is_timer:
            raise KeyboardInterrupt

    def _lose_patience(self) -> None:
        self._is_overdue = True
        interrupt_main()
