"""A sweep's folder: a small file for each finished point, the table and the plot."""

import json
from pathlib import Path
from typing import Any

from neurocompile.errors import FileError
from neurocompile.files import FilePath, replacing, writing
from neurocompile.runtime.result.formats import csv_line
from neurocompile.sweeps.grid import MESSAGE, STATUS, Cell, Row
from neurocompile.sweeps.work import DONE

TABLE, PLOT, POINTS = CONTENTS = ("results.csv", "plot.png", "points")


class Folder:
    def __init__(self, path: FilePath) -> None:
        self.path = Path(path).absolute()  # Workers in threads of ours change the working folder.
        self.table, self.plot, self._points = (self.path / name for name in CONTENTS)
        if not self._points.is_dir() and (self.table.exists() or self.plot.exists()):
            raise FileError(
                f"cannot write '{path}': it has a {TABLE} or a {PLOT} that no sweep wrote.\n"
                "Choose a new or empty folder."
            )
        with writing(path):
            self._points.mkdir(parents=True, exist_ok=True)

    def finished(self, key: str) -> Row | None:
        """None for a point that has to be run: it is new, it failed, or its file is damaged."""
        try:
            outcome = json.loads((self._points / f"{key}.json").read_bytes())["outcome"]
            is_sound = all(isinstance(cell, Cell) for cell in outcome.values())
            return outcome if is_sound and outcome[STATUS] == DONE else None
        except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return None

    def store(self, key: str, point: Row, outcome: Row) -> None:
        with replacing(self._points / f"{key}.json") as scratch:
            scratch.write_text(json.dumps({"point": point, "outcome": outcome}, indent=1))

    def write_table(self, columns: list[str], rows: list[Row]) -> None:
        lines: list[Any] = [columns, *([row.get(column) for column in columns] for row in rows)]
        with replacing(self.table) as scratch:
            scratch.write_text("".join(map(csv_line, lines)), "utf-8", "backslashreplace", "")


def columns_of(settings: list[str], rows: list[Row]) -> list[str]:
    usual = ["error", "total_neurons", "cores", "energy"]
    own = (name for row in rows for name in row if name != MESSAGE)
    return list(dict.fromkeys([*settings, STATUS, *usual, *own, MESSAGE]))
