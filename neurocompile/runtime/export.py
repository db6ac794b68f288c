"""Writes the folder that a target exports: whole or not at all, and never over users' edits."""

import hashlib
import re
import shutil
from collections.abc import Callable
from pathlib import Path

from neurocompile.errors import FileError
from neurocompile.files import replacing

EXPORT_MARK = ".neurocompile-export"


def write_folder(path: Path, export: Callable[[Path], object]) -> None:
    """Have `export` fill a folder. Files that the user added to an earlier export are kept."""
    is_earlier_export = (path / EXPORT_MARK).is_file()
    if path.exists() and not is_earlier_export and (path.is_file() or any(path.iterdir())):
        raise FileError(
            f"cannot write '{path}': it exists, and is not an earlier export.\n"
            "Choose a new or empty folder."
        )
    if is_earlier_export and (edited := edited_files(path)):
        raise FileError(
            f"cannot write '{path}': its {edited[0]} has been edited since it was exported.\n"
            "Rename or delete that file, or choose another folder."
        )
    with replacing(path) as scratch:
        scratch.mkdir()
        export(scratch)
        sums = [f"{checksum(file)}  {file.name}\n" for file in scratch.iterdir() if file.is_file()]
        (scratch / EXPORT_MARK).write_text("".join(sorted(sums)), "utf-8")
        if is_earlier_export:
            own, folder = {entry.name for entry in scratch.iterdir()}, path.resolve()
            shutil.copytree(
                folder,
                scratch,
                symlinks=True,
                ignore=lambda parent, _: own if Path(parent) == folder else (),
                dirs_exist_ok=True,
            )
            # No folder can replace a full one, so the old one goes out with the scratch.
            folder.rename(scratch.with_name(f"{scratch.name}.old"))


def edited_files(export: Path) -> list[str]:
    sums = re.findall(
        r"^(\w{64})  ([^/\n]+)$", (export / EXPORT_MARK).read_text("utf-8", "replace"), re.M
    )
    return [
        name for was, name in sums if (export / name).is_file() and checksum(export / name) != was
    ]


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
