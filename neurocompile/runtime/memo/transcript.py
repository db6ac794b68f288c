"""What passes asked of the user's functions. Only asking again tells whether those have changed."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from neurocompile.errors import Error
from neurocompile.ir.values import Function, Origin, caller
from neurocompile.maths.arrays import Array


class Exchange(NamedTuple):
    place: int  # of the function, in the model's code
    size: int
    points: Array
    values: Array | None  # None if it failed


class Transcript:
    def __init__(self, code: Sequence[Any]) -> None:
        self.exchanges: list[Exchange] = []
        self._code, self._places = code, {id(item): place for place, item in enumerate(code)}
        self._replies: deque[Array | None] = deque()

    def confirms(self, earlier: Sequence[Exchange]) -> bool:
        """Whether the functions still give these replies.

        If not, passes will ask the same up to that point, and get the replies that were just
        given. So a function that draws random numbers acts as if there were no cache.
        """
        for place, size, points, values in earlier:
            try:
                reply = Function(Origin("", ""), size, self._code[place]).called_at(points)
            except Error:
                reply = None
            self._replies.append(reply)
            if not is_same(reply, values):
                return False
        self.exchanges = list(earlier)
        return True

    @contextmanager
    def recording(self) -> Iterator[None]:
        token = caller.set(self._ask)
        try:
            yield
        finally:
            caller.reset(token)

    def _ask(self, function: Function, points: Array) -> Array:
        if (place := self._places.get(id(function.call))) is None:
            return function.called_at(points)  # A pass made it.
        reply = self._replies.popleft() if self._replies else None
        try:
            if reply is None:
                reply = function.called_at(points)
            return reply.copy()
        finally:
            self.exchanges.append(Exchange(place, function.size, points.copy(), reply))


def is_same(reply: Array | None, earlier: Array | None) -> bool:
    if reply is None or earlier is None:
        return reply is earlier
    return np.array_equal(reply, earlier, equal_nan=True)
