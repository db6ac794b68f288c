"""Carries a study's code and files to workers that share no file system with us."""

import hashlib
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from importlib.metadata import entry_points
from inspect import getmodule
from modulefinder import ModuleFinder
from pathlib import Path
from typing import Any

from neurocompile.errors import FileError, InputError
from neurocompile.memory import require_memory

# Workers have these packages installed, even where a script lies beside their source.
INSTALLED = sorted({e.module.partition(".")[0] for e in entry_points(group="neurocompile.targets")})

Locate = Callable[[Path], Path]


def pickled(value: Any, functions: Iterable[Any] = ()) -> bytes:
    """With the code of these functions' own modules, which a worker may be unable to import."""
    import cloudpickle

    homes = {getmodule(getattr(function, "func", function)) for function in functions}
    own = [home for home in homes if home and is_users(home)]
    own = [m for m in own if m.__name__ not in cloudpickle.list_registry_pickle_by_value()]
    try:
        for module in own:
            cloudpickle.register_pickle_by_value(module)
        return cloudpickle.dumps(value)
    except Exception as error:
        raise InputError(
            f"the sweep cannot be sent to its workers ({type(error).__name__}: {error}).\n"
            "Make that object inside build() or experiment(), or pass the path of a script."
        ) from error
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)


def is_users(module: Any) -> bool:
    file = Path(getattr(module, "__file__", None) or sys.prefix)
    is_installed = any(map(file.is_relative_to, (sys.prefix, sys.base_prefix)))
    return not is_installed and module.__name__.partition(".")[0] not in INSTALLED


def neighbours_of(script: Path) -> list[Path]:
    """The modules in its folder that it imports, at any depth."""
    finder = ModuleFinder([str(script.parent)], excludes=INSTALLED)
    try:
        finder.run_script(str(script))
    except (SyntaxError, ImportError, AttributeError):
        # It cannot follow a package that has no __init__.py, or a module that does not parse.
        return sorted(script.parent.glob("*.py")) + sorted(script.parent.glob("[!.]*/*.py"))
    files = (getattr(module, "__file__", None) for module in finder.modules.values())
    return sorted(Path(file) for file in files if file)


def digest_of(files: Iterable[Path]) -> str:
    whole = hashlib.sha256()
    for path in files:
        if not path.is_file():
            raise FileError(f"there is no file '{path}'.\nCheck the path.")
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()


@dataclass(frozen=True)
class Luggage:
    """Files by their absolute paths, and the working folder that they were named from."""

    contents: dict[Path, bytes]
    folder: Path

    @classmethod
    def of(cls, files: list[Path]) -> "Luggage":
        needed = 3 * sum(path.stat().st_size for path in files)
        require_memory(needed, "sending the files", "Let the script read them itself", InputError)
        return cls({path: path.read_bytes() for path in files}, Path.cwd())

    @contextmanager
    def unpacked(self) -> Iterator[Locate]:
        """In a new folder, where they lie to each other and to the working folder as at home."""
        with tempfile.TemporaryDirectory() as room:

            def locate(path: Path) -> Path:
                return Path(room).resolve().joinpath(*path.parts[1:])

            locate(self.folder).mkdir(parents=True, exist_ok=True)
            for path, content in self.contents.items():
                locate(path).parent.mkdir(parents=True, exist_ok=True)
                locate(path).write_bytes(content)
            with chdir(locate(self.folder)):
                yield locate


@contextmanager
def forgetting(files: Iterable[Path]) -> Iterator[None]:
    """Modules that the block imports from these files are imported afresh the next time."""
    before, names = set(sys.modules), set(map(str, files))
    try:
        yield
    finally:
        for name in sys.modules.keys() - before:
            if getattr(sys.modules[name], "__dict__", {}).get("__file__") in names:
                del sys.modules[name]
