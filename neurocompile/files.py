"""Writing files whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from neurocompile.errors import FileError

FilePath = str | os.PathLike[str]


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a scratch path to write, which takes the place of `path` if the block succeeds."""
    final = Path(path).resolve()
    with (
        writing(path),
        tempfile.TemporaryDirectory(".part", ".neurocompile-", final.parent) as room,
    ):
        scratch = Path(room) / final.name
        yield scratch
        if scratch.is_file():
            # Some file systems tell of a full disk only now.
            with scratch.open("r+b") as file:
                os.fsync(file.fileno())
        scratch.replace(final)


@contextmanager
def writing(path: FilePath) -> Iterator[None]:
    """What the system refuses is told under the name that the user gave."""
    try:
        yield
    except OSError as error:
        raise FileError(
            f"cannot write '{path}': {error.strerror or error}.\n"
            "Choose a path in a folder that exists and has room."
        ) from error
