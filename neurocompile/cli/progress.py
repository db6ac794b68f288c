"""The progress bar. It shows only in a terminal, and leaves nothing behind."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from neurocompile.runtime.check.trial import Progress


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
    )
    terminal = console.Console(stderr=True)
    with progress.Progress(
        *columns, console=terminal, transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task("compiling", total=None)

        def show(target: str, done: int, steps: int) -> None:
            if bar.tasks[0].finished:
                bar.reset(task)
            bar.update(task, description=f"running on {target}", completed=done, total=steps)

        yield show
