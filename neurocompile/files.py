"""Writing files whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from neurocompile.errors import FileError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path to write, which takes the place of `path` if the block succeeds."""
    final = Path(path).resolve()
    try:
        with tempfile.TemporaryDirectory(dir=final.parent, prefix=".neurocompile-") as folder:
            scratch = Path(folder) / final.name
            yield scratch
            scratch.replace(final)
    except OSError as error:
        raise FileError(
            f"cannot write '{path}': {error.strerror or error}.\n"
            "Choose a path in a folder that exists and has room."
        ) from error
