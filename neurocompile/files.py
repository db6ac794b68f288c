"""Writing files whole or not at all."""

import os
import tempfile
from collections.abc import Collection, Iterator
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


def require_writable(path: FilePath, suffixes: Collection[str] = ()) -> None:
    """Refuse a file that cannot be written, before any time is spent on what it is to hold."""
    file = Path(path)
    if suffixes and file.suffix.lower() not in suffixes:
        fault, way_out = "its kind is not known", f"End its name in one of: {', '.join(suffixes)}"
    elif not file.parent.is_dir():
        fault, way_out = f"there is no folder '{file.parent}'", "Make it, or choose another path"
        if file.parts[0].startswith("~"):
            way_out = "Only a shell knows ~: write the path in full, or use Path.expanduser()"
    elif not os.access(file.parent, os.W_OK):
        fault, way_out = "its folder is read-only", "Choose another path"
    elif suffixes and file.is_dir():
        fault, way_out = "it is a folder", "Give the name of a file"
    else:
        return
    raise FileError(f"cannot write '{path}': {fault}.\n{way_out}.")
