"""`nc.sweep`."""

import tempfile
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, closing
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd

from neurocompile.errors import InputError, RunError
from neurocompile.files import FilePath
from neurocompile.sweeps.folder import CONTENTS, Folder, columns_of
from neurocompile.sweeps.grid import SEED, TARGET, Point, Row, grid_of
from neurocompile.sweeps.study import Hook, Plan, Study, is_path


def sweep(
    model: Any,
    parameters: Mapping[str, Any] | None = None,
    *,
    seeds: int | Iterable[int] | None = None,
    targets: str | Iterable[str] | None = None,
    options: Mapping[str, Any] | None = None,
    folder: FilePath | None = None,
    duration: float | None = None,
    inputs: Mapping[str, Any] | None = None,
    rate: float | None = None,
    ideal: bool = True,
    metrics: Hook | None = None,
    experiment: Hook | None = None,
    scheduler: Any = None,
    workers: int | None = None,
    attach: Iterable[FilePath] = (),
    progress: Callable[[int, int], None] | None = None,
) -> pd.DataFrame:
    """Run every combination of parameters, options, targets and seeds. Gives a row for each.

    `model` is a script, a function that builds a model, or anything else that `compile` takes.
    `metrics(result)` adds columns, and `experiment(program)` takes the place of the plain run.
    Points are stored in `folder` as they finish, and those that are there already are not run.

    `scheduler` is a Dask address, cluster or client; by default, `workers` local processes. It is
    sent the script, the modules beside it that it imports, the inputs, and the files in `attach`.
    """
    if not (find_spec("distributed") and find_spec("cryptography")):
        raise InputError("sweeps need Dask.\nInstall it: pip install 'neurocompile[cluster]'.")
    if not (workers is None or (isinstance(workers, int) and workers > 0 and scheduler is None)):
        raise InputError(
            f"workers is {workers!r}.\nGive a number of local processes, or else a scheduler."
        )
    if not (isinstance(inputs, Mapping | None) and (folder is None or is_path(folder))):
        raise InputError("inputs or folder is of the wrong kind.\nPass {name: data}, and a path.")
    points = grid_of(parameters, options, targets, seeds)
    plan = Plan(model, metrics, experiment, dict(inputs or {}), duration, rate, ideal)
    written = [] if folder is None else [Path(folder).resolve() / name for name in CONTENTS]
    study = Study.of(plan, [attach] if is_path(attach) else attach, written)
    digest = study.digest()
    with study.opened(points[0]) as opened:
        opened.check(points[0].parameters)
    with ExitStack() as stack:
        place = stack.enter_context(tempfile.TemporaryDirectory()) if folder is None else folder
        ledger = Ledger(Folder(place), {point: point.key(digest) for point in points})
        if waiting := ledger.waiting():
            from neurocompile.sweeps.cluster import outcomes

            finishing = stack.enter_context(closing(outcomes(study, waiting, scheduler, workers)))
            try:
                for point, row in finishing:
                    ledger.enter(point, row)
                    if progress:
                        progress(len(ledger.outcomes), len(points))
            except (KeyboardInterrupt, RunError):
                if ledger.outcomes:
                    ledger.write_table()
                raise
        table = ledger.write_table()
        table.attrs["reused"] = len(points) - len(waiting)
        if folder is not None:
            from neurocompile.sweeps.plot import plot_sweep

            plot_sweep(ledger.folder.plot, table, ledger.settings)
        return table


class Ledger:
    """The outcomes so far of a grid's points."""

    def __init__(self, folder: Folder, keys: dict[Point, str]) -> None:
        self.folder, self._keys = folder, keys
        self.outcomes = {point: row for point, key in keys.items() if (row := folder.finished(key))}
        named = (name for point in keys for name in point.row if name not in (TARGET, SEED))
        self.settings = list(dict.fromkeys([*named, TARGET, SEED]))

    def waiting(self) -> list[Point]:
        return [point for point in self._keys if point not in self.outcomes]

    def enter(self, point: Point, outcome: Row) -> None:
        self.folder.store(self._keys[point], point.row, outcome)
        self.outcomes[point] = outcome

    def write_table(self) -> pd.DataFrame:
        """In the grid's order, whatever order the points finished in."""
        rows = [
            point.row | self.outcomes[point] | {n: v for n, v in point.row.items() if v is not None}
            for point in self._keys
            if point in self.outcomes
        ]
        columns = columns_of(self.settings, rows)
        self.folder.write_table(columns, rows)
        return pd.DataFrame(
            [{n: v for n, v in row.items() if v is not None} for row in rows], columns=columns
        )
