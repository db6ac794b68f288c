"""What `neurocompile sweep` does."""

from pathlib import Path
from typing import Any

from neurocompile.cli.job import Job
from neurocompile.cli.progress import progress_bar
from neurocompile.sweeps.api import sweep
from neurocompile.sweeps.folder import PLOT, TABLE
from neurocompile.sweeps.grid import MESSAGE, STATUS
from neurocompile.sweeps.work import FAILED

MOST_ROWS, MOST_MESSAGES = 40, 5


def run_sweep(job: Job, folder: Path, seeds: int | None, **rest: Any) -> tuple[str, Any]:
    """The job's parameters and options are lists. `rest` goes to `nc.sweep` as it is."""
    first = job.seed or 0
    with progress_bar() as progress:
        table = sweep(
            job.model,
            job.parameters,
            options=job.options,
            seeds=None if (seeds, job.seed) == (None, None) else range(first, first + (seeds or 1)),
            inputs=job.inputs,
            rate=job.rate,
            folder=folder,
            progress=progress and (lambda done, total: progress("Dask", done, total)),
            **rest,
        )
    messages = table[MESSAGE][table[STATUS] == FAILED]
    shown = table.drop(columns=MESSAGE).dropna(axis="columns", how="all")
    written = [str(folder / TABLE), str(folder / PLOT)]
    counts = {"points": len(table), "reused": table.attrs["reused"], "failed": len(messages)}
    lines = [
        shown.to_string(index=False, max_rows=MOST_ROWS, na_rep="", float_format="{:.4g}".format),
        "",
        "{points:,} points: {reused:,} from an earlier run, {failed:,} failed.".format(**counts),
        *(f"  {n:,} with: {text}" for text, n in messages.value_counts()[:MOST_MESSAGES].items()),
        f"Wrote {' and '.join(written)}.",
    ]
    is_finite = table.notna() & ~table.isin([float("inf"), -float("inf")])
    rows = table.astype(object).where(is_finite, None)  # JSON has no NaN and no infinity.
    return "\n".join(lines), lambda: counts | {"rows": rows.to_dict("records"), "written": written}
