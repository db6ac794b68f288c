"""Errors that are both ours and of the kind that a program written for Nengo catches."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from nengo.exceptions import NengoException

from neurocompile.errors import Error, ModelError
from neurocompile.ir.values import Origin

RANGE_HINT = "\nIn Nengo, nc.set_range(node_or_connection, (low, high)) declares it."


@cache
def both(ours: Any, theirs: Any) -> type[Error]:
    """A subclass of both, which takes just a message."""

    def __init__(self: Exception, message: str) -> None:
        Exception.__init__(self, message)

    members = {
        "__init__": __init__,
        "__str__": Exception.__str__,
        "__reduce__": lambda self: (error_of_both, (ours, theirs, str(self))),
        "__module__": ours.__module__,
    }
    return type(ours.__name__, (ours, theirs), members)


def error_of_both(ours: Any, theirs: Any, message: str) -> Error:
    return both(ours, theirs)(message)


def also(ours: type[Error], cause: Exception, message: str) -> Error:
    """An error that a handler for `cause` catches too, where Python can make such a class."""
    try:
        return error_of_both(ours, type(cause), message)
    except TypeError:
        return ours(message)


def as_nengo_error(error: Error, kind: type[NengoException]) -> Error:
    """The same fault, for a handler of Nengo's kind too, and with Nengo's way to give a range."""
    if len(type(error).__bases__) > 1:  # It is one of both already.
        return error
    hint = RANGE_HINT if "range=" in str(error) else ""
    return error_of_both(type(error), kind, f"{error}{hint}").with_traceback(error.__traceback__)


@contextmanager
def raised_as(kind: type[NengoException]) -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise as_nengo_error(error, kind) from error.__cause__


@contextmanager
def building(origin: Origin) -> Iterator[None]:
    """Nengo's objects and the user's code run in here. Their failures name the part."""
    try:
        yield
    except Error:
        raise
    except Exception as error:
        kind = "" if isinstance(error, NengoException) else f"{type(error).__name__}: "
        raise also(ModelError, error, f"{origin}: {kind}{error}") from error
