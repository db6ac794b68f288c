"""The checkpoint file: a stepper's state, that of its host functions, and whose they are."""

from dataclasses import dataclass, fields
from typing import Any

from neurocompile.errors import FileError
from neurocompile.files import FilePath
from neurocompile.ir.storage import read_records, write_records


@dataclass(frozen=True)
class Progress:
    """What a checkpoint tells of the run that wrote it."""

    run: str  # its file of results bears the same mark
    is_finished: bool
    recording: str = ""  # that file's name, which is compared and never opened
    changed: tuple[str, ...] = ()  # the functions that changed, and have no state() to tell how


@dataclass(frozen=True, eq=False)
class Checkpoint:
    state: Any
    circuit: str | None = None  # its digest
    hosts: dict[str, Any] | None = None
    progress: Progress | None = None

    @classmethod
    def read(cls, path: FilePath) -> "Checkpoint":
        found = cls(*read_records(path, [field.name for field in fields(cls)], [Progress]))
        if not (
            isinstance(found.state, dict)
            and isinstance(found.hosts, dict | None)
            and isinstance(found.progress, Progress | None)
        ):
            raise FileError(
                f"'{path}' is not a checkpoint.\nPass a file that stepper.save or a run wrote."
            )
        return found

    def write(self, path: FilePath) -> None:
        write_records(path, {name: part for name, part in vars(self).items() if part is not None})
