"""A table too long to keep in memory, which plays from a temporary file."""

import hashlib
import tempfile
import weakref
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import IO, Any, ClassVar

import numpy as np

from neurocompile.files import writing
from neurocompile.ir.signals import Table, extent_of
from neurocompile.ir.values import CODE, Box
from neurocompile.maths.arrays import Array, Indices

# Tables of up to this many values stay in memory, and longer ones come in blocks of this size.
BLOCK = 2**18


@dataclass(frozen=True, eq=False, kw_only=True)
class Spool(Table):
    """`values` and `times` are mapped from the file, and cost memory only where they are read.

    The file is a private copy, so the user's own may change or go while a program lives on.
    """

    file: IO[bytes] = field(metadata=CODE)
    ends: Array  # each column's least and greatest value
    gaps: bool
    checksum: str  # stands for the values, where reading them all would cost memory

    saved_as: ClassVar[type] = Table

    @classmethod
    def of(cls, blocks: Iterable[Table]) -> "Spool":
        """The blocks follow each other, and have the same columns and the same clock."""
        ends: list[Array] = []
        gaps, checksum = False, hashlib.sha256()
        with writing(tempfile.gettempdir()):
            file = tempfile.TemporaryFile()  # noqa: SIM115
            for block in blocks:
                values, times = block.values, block.times
                rows = values if times is None else np.column_stack([times, values])
                file.write(content := rows.tobytes())
                checksum.update(content)
                seen = np.vstack([*ends, values])
                ends, gaps = [np.fmin.reduce(seen), np.fmax.reduce(seen)], gaps or block.has_gaps
            file.flush()
        table = mapped(file, rows.dtype, values.shape[1], times is not None, block.rate)
        known: Any = {"ends": np.stack(ends), "gaps": gaps, "checksum": checksum.hexdigest()}
        spool = cls(table.values, table.rate, table.times, file=file, **known)
        weakref.finalize(spool, file.close)
        return spool

    @property
    def has_gaps(self) -> bool:  # type: ignore[override]
        return self.gaps

    def rows(self, steps: Indices, dt: float, size: int) -> Array:
        # Through a mapping of its own, whose pages are given back with it.
        form = self.values.dtype, self.values.shape[1], self.times is not None
        table = mapped(self.file, *form, self.rate)
        if table.times is not None and len(steps):
            first, last = (
                bisect_left(table.times, (k + 1) * dt) for k in (steps.min(), steps.max())
            )
            near = slice(max(first - 1, 0), last + 2)
            table = Table(table.values[near], times=table.times[near])
        return table.rows(steps, dt, size)

    def extent(self, dt: float, size: int) -> Box:
        return extent_of(self.ends, size)

    def __reduce__(self) -> tuple[Any, ...]:
        return Table, (self.values, self.rate, self.times)


def mapped(file: IO[bytes], kind: Any, size: int, has_times: bool, rate: float | None) -> Table:
    rows = np.asarray(np.memmap(file, kind, "r")).reshape(-1, has_times + size)  # type: ignore[call-overload]
    return Table(rows[:, 1:], times=rows[:, 0]) if has_times else Table(rows, rate)
