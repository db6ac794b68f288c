"""Tries a call in a forked process with little memory and time, and tells how that ended."""

import os
import resource
import signal
import traceback
from collections.abc import Callable
from dataclasses import dataclass

import neurocompile as nc

CAP = 2 * 2**30
RESULT, REFUSED, FAULT, CRASH, HANG = KINDS = ("result", "refused", "fault", "crash", "hang")


@dataclass(frozen=True)
class Outcome:
    kind: str
    text: str
    seconds: float  # of CPU time


def confined(call: Callable[[], object], seconds: int) -> Outcome:
    """A fault is any exception but an `nc.Error`, and an index out of bounds even under one."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))
            signal.setitimer(signal.ITIMER_PROF, seconds)
            signal.alarm(20 * seconds)
            os.write(writer, " ".join(ending_of(call)).encode()[:4000])
        finally:
            os._exit(0)
    os.close(writer)
    _, status, usage = os.wait4(child, 0)
    with os.fdopen(reader, errors="replace") as pipe:
        kind, _, text = pipe.read().partition(" ")
    if not kind:
        number = -os.waitstatus_to_exitcode(status)
        kind, text = HANG if number in (signal.SIGPROF, signal.SIGALRM) else CRASH, f"{number}"
    return Outcome(kind, text, usage.ru_utime + usage.ru_stime)


def ending_of(call: Callable[[], object]) -> tuple[str, str]:
    try:
        call()
    except nc.Error as error:
        # These are the words of Numba's own bounds check.
        if "index is out of bounds" not in f"{error} {error.__cause__}":
            return REFUSED, " ".join(str(error).split())
        return FAULT, described(error.__cause__ or error)
    except Exception as error:
        return FAULT, described(error)
    return RESULT, ""


def described(error: BaseException) -> str:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if "neurocompile" in f.filename]
    places = " < ".join(f"{f.filename.rpartition('/')[2]}:{f.lineno}" for f in frames[:-4:-1])
    return f"{places}: {type(error).__name__}: {' '.join(str(error).split())}"
