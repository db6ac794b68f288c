"""Finds the time stamps and the values of a stream among a table's columns."""

import re
from collections.abc import Sequence

import numpy as np

from neurocompile.errors import FileError
from neurocompile.frontends.rows import with_stamps
from neurocompile.frontends.tables.columns import (
    CLOCK,
    DATE,
    STAMP_HEADER,
    counted,
    is_gap,
    labels_of,
    numbers_in,
    numeric_columns,
    refuse_doubtful_rows,
    split_header,
    time_unit,
    units_per_second,
)
from neurocompile.frontends.tables.sheet import Sheet
from neurocompile.frontends.tables.stamps import (
    COMPACT,
    ONLY_CLOCK,
    seconds_of_counts,
    seconds_of_dates,
)
from neurocompile.ir.anomaly import Stream, Undated
from neurocompile.ir.signals import Table
from neurocompile.maths.arrays import Array

# In 1973. Under a header that we do not know, only larger numbers pass for time stamps.
EARLIEST_UNNAMED_STAMP = 1e8
ID_HEADER = re.compile(r"(?i:(.*[ _.-])?(id|idx)|row|no\.?|nr\.?|#)|.*[a-z]I[dD]")
LABEL_HEADER = re.compile(r"is[ _].*|.*(anomal|outlier|label|flag).*|class|target", re.I)


def stream_of(sheet: Sheet, node: Stream) -> Table:
    header, body = split_header(sheet, node)
    labels = labels_of(header, body)
    stamps = stamp_columns(header, body)
    others = [column for column in range(len(labels)) if column not in stamps]
    named = named_values(header, labels, others, node)
    if not stamps:
        stamps = counting_column(header, body, named)
    columns = named or likely_values(header, body, [c for c in others if c not in stamps])
    if len(columns) != 1:
        raise FileError(
            f"{counted(columns, labels)}, and a stream takes one.\n"
            "Choose one with column=, by its header or by its number from 1."
        )
    refuse_doubtful_rows(body, node, has_header=bool(header))
    values = numbers_in(body, columns[0], labels[columns[0]], allow_gaps=True)
    if not stamps:
        return Table(body.with_gaps(with_stamps(values)))
    name = header[stamps[0]] if header else ""
    seconds, doubt = stamps_in(body, stamps, name, labels[stamps[0]], node.day_first)
    if np.isnan(seconds[0]) and np.isnan(values[0]):
        raise FileError(
            f"line {body.lines[0]} has no time stamp and no value, and may be a row of units.\n"
            "Delete it, or give it a time stamp."
        )
    rows = body.with_gaps(np.column_stack([seconds, values]))
    return Undated(rows, doubt=doubt) if doubt else Table(rows)


def named_values(header: list[str], labels: list[str], among: list[int], node: Stream) -> list[int]:
    """The columns that the stream asks for, or else those headed with its name or 'value'."""
    if node.column is None:
        names = {node.name.casefold(), "value"}
        return [column for column in among if header and header[column].casefold() in names]
    wanted = str(node.column)
    found = (
        [column for column in among if header and header[column] == wanted]
        or [column for column in among if header and header[column].casefold() == wanted.casefold()]
        or [column for column in among if column + 1 == node.column]
    )
    if not found:
        raise FileError(
            f"it has no column {node.column!r} of values.\n"
            f"Give column= one of: {', '.join(labels[column] for column in among)}."
        )
    return found


def counting_column(header: list[str], body: Sheet, named: list[int]) -> list[int]:
    """Time stamps under no header that we know: the one column of numbers that acts like them."""
    everything = range(body.cells.shape[1])
    numeric = [c for c in measures(header, body, everything) if c not in named]
    beside = named or empty_columns(body, everything)
    if len(numeric) + len(beside) < 2:
        return []
    steps = {column: np.diff(numbers_of(body, column)) for column in numeric}
    late = [c for c in numeric if numbers_of(body, c).min() > EARLIEST_UNNAMED_STAMP]
    rising = [c for c in numeric if (steps[c] > 0).sum() > 2 * (steps[c] <= 0).sum()]
    steady = [c for c in rising if len(steps[c]) > 1 and np.allclose(steps[c], steps[c][0])]
    if len(numeric) + len(named) < 2:
        return steady
    if late_and_rising := [c for c in late if c in rising]:
        return late_and_rising[:1]
    first, is_pair = numeric[0], len(numeric) + len(named) == 2
    never_falls = first in rising and (steps[first] >= 0).all()
    return [first] if never_falls or (is_pair and (first in late or not header)) else steady[:1]


def likely_values(header: list[str], body: Sheet, among: list[int]) -> list[int]:
    """Columns that count or label the rows are the values only if no other has numbers."""
    numeric = measures(header, body, among)
    readings = [c for c in numeric if not (is_counter(body, c) or is_label(header, body, c))]
    return readings or numeric or empty_columns(body, among)


def measures(header: list[str], body: Sheet, among: Sequence[int]) -> list[int]:
    """The columns of numbers, less those of ids."""
    numeric = numeric_columns(header, body, among)
    return [column for column in numeric if not (header and ID_HEADER.fullmatch(header[column]))]


def empty_columns(body: Sheet, among: Sequence[int]) -> list[int]:
    return [column for column in among if all(map(is_gap, body.cells[:, column]))]


def is_counter(body: Sheet, column: int) -> bool:
    numbers = numbers_of(body, column)
    return len(numbers) > 2 and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())


def is_label(header: list[str], body: Sheet, column: int) -> bool:
    is_headed_so = header and LABEL_HEADER.fullmatch(header[column])
    return bool(is_headed_so and np.isin(numbers_of(body, column), (-1, 0, 1)).all())


def numbers_of(body: Sheet, column: int) -> Array:
    return body.numbers[np.isfinite(body.numbers[:, column]), column]


def stamp_columns(header: list[str], body: Sheet) -> list[int]:
    """One column, or a column of days and one of times of day."""
    dated, titled = [], []
    for column, cells in enumerate(body.cells.T):
        if first := next((cell for cell in cells if not is_gap(cell)), None):
            if DATE.search(first) and not np.isfinite(body.numbers[:, column]).any():
                dated.append((column, first))
            elif header and (time_unit(header[column]) or STAMP_HEADER.fullmatch(header[column])):
                titled.append(column)
    days = [column for column, first in dated if ":" not in first]
    clocks = [column for column, first in dated if ONLY_CLOCK.fullmatch(first)]
    return [days[0], clocks[0]] if days and clocks else [c for c, _ in dated[:1]] or titled[:1]


def stamps_in(
    body: Sheet, columns: list[int], name: str, label: str, day_first: bool | None
) -> tuple[Array, str | None]:
    """The seconds, and any doubt about their dates."""
    texts = ["" if any(map(is_gap, cells)) else " ".join(cells) for cells in body.cells[:, columns]]
    are_numbers = np.isfinite(body.numbers[:, columns[0]]).any()
    if not are_numbers or all(COMPACT.fullmatch(text) for text in texts if text):
        return seconds_of_dates(texts, body.lines, day_first)
    counts = numbers_in(body, columns[0], label, allow_gaps=True)
    if time_unit(name) and not re.fullmatch(CLOCK, name, re.I):
        return counts / units_per_second(name), None
    return seconds_of_counts(counts, body.lines, "date" in name.casefold()), None
