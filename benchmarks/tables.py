"""Plain tables, printed a row at a time, since a row can take a minute to measure."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from benchmarks.speed import verdict

LABEL_WIDTH = 24
LEAST_WIDTH = 9


class Row(NamedTuple):
    cells: Sequence[str]
    is_met: bool | None = None  # None where there is no goal


class Table(NamedTuple):
    title: str
    headings: Sequence[str]
    rows: Iterable[Row]

    def line(self, row: Row) -> str:
        label, *figures = row.cells
        widths = [max(LEAST_WIDTH, len(heading)) for heading in self.headings[1:]]
        cells = [figure.rjust(width) for figure, width in zip(figures, widths, strict=True)]
        judged = "" if row.is_met is None else verdict(row.is_met)
        return "  ".join(["", label.ljust(LABEL_WIDTH), *cells, judged]).rstrip()


def print_tables(tables: Iterable[Table]) -> int:
    """Gives the exit status: 1 if a goal is missed."""
    is_missed = False
    for table in tables:
        print(table.title, table.line(Row(table.headings)), sep="\n", flush=True)
        for row in table.rows:
            print(table.line(row), flush=True)
            is_missed |= row.is_met is not None and not row.is_met
        print()
    return int(is_missed)


def error_text(error: float | None) -> str:
    return "no result" if error is None else f"{error:.3f}"
