"""Runs a command, and turns whatever ends it into an exit status and at most one message."""

import atexit
import gc
import logging
import sys
import warnings
from collections.abc import Sequence
from typing import Any

import typer

from neurocompile.cli.commands import app
from neurocompile.errors import Error

BAD_INPUT, INTERRUPTED = 2, 130
OWN_LOG = logging.Filter("neurocompile")
# Typer does not export this class, and keeps it in different places from release to release.
UsageError = typer.BadParameter.__mro__[1]


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    # Collecting all that Numba and SciPy hold would delay every exit by half a second.
    atexit.register(gc.freeze)
    gc.set_threshold(100_000)  # Looking for garbage among their imports takes a fifth of a run.
    # What libraries warn of and log is addressed to us. Only our own log is for users.
    if logging.lastResort:
        logging.lastResort.addFilter(OWN_LOG)
    try:
        with warnings.catch_warnings(record=not sys.warnoptions):
            return app(words, prog_name="neurocompile", standalone_mode=False) or 0
    except (KeyboardInterrupt, typer.Abort):
        return INTERRUPTED
    except Error as error:
        message = str(error)
    except MemoryError:
        message = "there is not enough memory.\nShorten the run, or make the model smaller."
    except OSError as error:
        message = f"{error}.\nCheck the paths, and the room on the disk."
    except Exception as error:
        if not isinstance(error, UsageError):
            raise
        message = usage_message(error)
    print(f"error: {message}", file=sys.stderr)
    return BAD_INPUT


def usage_message(error: Any) -> str:
    command = error.ctx.command_path if error.ctx else "neurocompile"
    return f"{error.format_message()}\nSee '{command} --help'."
