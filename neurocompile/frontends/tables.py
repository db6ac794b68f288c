"""Reads an input's data from a file: which rows are data, and which columns are time and values."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from neurocompile.errors import FileError
from neurocompile.frontends.sheet import Sheet, read_sheet
from neurocompile.frontends.stamps import COMPACT, ONLY_CLOCK, seconds_of_counts, seconds_of_dates
from neurocompile.ir.anomaly import Stream
from neurocompile.ir.nodes import Input
from neurocompile.ir.signals import Table
from neurocompile.maths.arrays import Array

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
UNITS_PER_SECOND = {
    "s|secs?|seconds?": 1.0,
    "ms|msecs?|millis|milliseconds?": 1e3,
    "[uµμ]s|[uµμ]secs?|microseconds?": 1e6,
    "ns|nanoseconds?": 1e9,
    "mins?|minutes?": 1 / 60,
    "h|hrs?|hours?": 1 / 3600,
}
CLOCK = r"(?:t|times?|elapsed(?:[ _]?time)?)"
TIME_HEADERS = (
    rf"(?:{CLOCK}|timestamp)\s*[(\[](?P<unit>.+)[)\]]",
    rf"(?:{CLOCK}|timestamp)(?:[ _/]+|(?<=time))(?:in )?(?P<unit>{'|'.join(UNITS_PER_SECOND)})",
    rf"{CLOCK}|(?P<unit>secs?|seconds?|ms|milliseconds)",
)
NOT_DATA_HEADER = re.compile(r"|unnamed: \d+|index|date|date[ _]?time|time[ _]?stamp", re.I)
STAMP_HEADER = re.compile(r"date|date[ _]?time|time[ _]?stamp|ts|(unix|epoch).*", re.I)
DATE = re.compile(
    r"\d:\d\d|\d[-/.]\d\d?[-/.]\d|^\d{4}-\d\d$|\d{8}T\d"
    r"|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W+\d",
    re.I,
)
NO_VALUE = re.compile(r"[+-]?(nan|inf|infinity)|#?n/?a|null|none|[-?]+|#\S+[!?]", re.I)
SUMMARY = re.compile(r"(grand )?(total|sum|mean|average):?", re.I)
# A column of times that starts later than this, and later than it lasts, counts from some epoch.
LATEST_START = 1e4
# In 1973. Under a header that we do not know, only larger numbers pass for time stamps.
EARLIEST_UNNAMED_STAMP = 1e8


def read_table(path: str | os.PathLike[str], node: Input, rate: float | None = None) -> Table:
    """A table with a column of seconds is resampled. Any other has `rate` rows a second.

    A stream always has a row a step, and keeps its time stamps as data.
    """
    file = Path(path)
    try:
        if file.suffix.lower() == ".npy":
            array = read_array(file)
            return Table(with_stamps(array)) if isinstance(node, Stream) else Table(array, rate)
        if file.suffix.lower() in TEXT_SUFFIXES:
            sheet = read_sheet(file, node.name)
            is_stream = isinstance(node, Stream)
            return stream_of(sheet, node) if is_stream else table_of(sheet, node, rate)
        raise FileError(f"its kind is not known.\nUse {', '.join(TEXT_SUFFIXES)} or .npy.")
    except FileError as error:
        fault = str(error)
    except OSError as error:
        fault = f"{error.strerror}.\nCheck the path."
    except ValueError as error:
        fault = f"it is damaged ({str(error).strip()}).\nSave it again."
    raise FileError(f"{node.origin}: '{path}': {fault}")


def read_array(path: Path) -> Array:
    # Mapping reads no pickle, and allocates nothing for a header that overstates the size.
    array = np.lib.format.open_memmap(path, mode="r")
    if array.dtype.kind not in "biuf":
        raise FileError(f"it holds {array.dtype}.\nSave an array of real numbers.")
    return np.array(array, dtype=float)


def table_of(sheet: Sheet, node: Input, rate: float | None) -> Table:
    header, body = split_header(sheet, node)
    labels = labels_of(header, body)
    clock = time_column(header, body, node)
    others = [column for column in range(len(labels)) if column != clock]
    columns = named_columns(header, others, node) or numeric_columns(header, body, others)
    if len(columns) != node.size:
        wanted = node.name if node.size == 1 else f"{node.name}[0] to {node.name}[{node.size - 1}]"
        raise FileError(
            f"{counted(columns, labels)}, and the input takes {node.size}.\n"
            f"In a header, name the data {wanted}, and any column of seconds t."
        )
    refuse_doubtful_rows(body, has_header=bool(header))
    values = np.column_stack([numbers_in(body, column, labels[column]) for column in columns])
    if clock is None:
        return Table(values, rate)
    return Table(values, times=seconds_in(body, clock, header[clock]))


def stream_of(sheet: Sheet, node: Input) -> Table:
    header, body = split_header(sheet, node)
    labels = labels_of(header, body)
    stamps = stamp_columns(header, body)
    others = [column for column in range(len(labels)) if column not in stamps]
    names = {node.name.casefold(), "value"}
    named = [column for column in others if header and header[column].casefold() in names]
    numeric = numeric_columns(header, body, others)
    if len(numeric) == 2 and not stamps and numeric[0] not in named:
        is_since_1970 = np.nanmin(body.numbers[:, numeric[0]]) > EARLIEST_UNNAMED_STAMP
        if is_since_1970 or not header:
            stamps, numeric = numeric[:1], numeric[1:]
    columns = named or numeric
    if len(columns) != 1:
        raise FileError(
            f"{counted(columns, labels)}, and a stream takes one.\n"
            "In a header, name the values 'value', and the time stamps 'timestamp'."
        )
    refuse_doubtful_rows(body, has_header=bool(header))
    values = numbers_in(body, columns[0], labels[columns[0]], allow_gaps=True)
    if np.isnan(values).all():
        raise FileError(f"column {labels[columns[0]]} holds no numbers.\nGive it some values.")
    if not stamps:
        return Table(with_stamps(values))
    name = header[stamps[0]] if header else ""
    rows = np.column_stack([stamps_in(body, stamps, name, labels[stamps[0]]), values])
    if np.isnan(rows[0]).all():
        raise FileError(
            f"line {body.lines[0]} has no time stamp and no value, and may be a row of units.\n"
            "Delete it, or give it a time stamp."
        )
    return Table(rows)


def with_stamps(array: Array) -> Array:
    """Values that come alone get stamps that are all missing."""
    is_alone = array.ndim > 0 and array.shape[1:] in ((), (1,))
    return np.column_stack([np.full(len(array), np.nan), array]) if is_alone else array


def labels_of(header: list[str], body: Sheet) -> list[str]:
    return [repr(name) for name in header] or [str(i + 1) for i in range(body.cells.shape[1])]


def counted(columns: list[int], labels: list[str]) -> str:
    found = ", ".join([labels[column] for column in columns[:8]] + ["..."] * (len(columns) > 8))
    return f"it has {len(columns)} column(s) of numbers ({found or 'none'})"


def numeric_columns(header: list[str], body: Sheet, among: Sequence[int]) -> list[int]:
    return [
        column
        for column in among
        if np.isfinite(body.numbers[:, column]).any()
        and not (header and NOT_DATA_HEADER.fullmatch(header[column]))
    ]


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


def stamps_in(body: Sheet, columns: list[int], name: str, label: str) -> Array:
    texts = ["" if any(map(is_gap, cells)) else " ".join(cells) for cells in body.cells[:, columns]]
    are_numbers = np.isfinite(body.numbers[:, columns[0]]).any()
    if not are_numbers or all(COMPACT.fullmatch(text) for text in texts if text):
        return seconds_of_dates(texts, body.lines)
    counts = numbers_in(body, columns[0], label, allow_gaps=True)
    if time_unit(name) and not re.fullmatch(CLOCK, name, re.I):
        return counts / units_per_second(name)
    return seconds_of_counts(counts, body.lines)


def is_gap(cell: str) -> bool:
    return not cell or cell.casefold() == "nat" or bool(NO_VALUE.fullmatch(cell))


def split_header(sheet: Sheet, node: Input) -> tuple[list[str], Sheet]:
    """The names of the columns, if it has any, and the rows of data. Titles are dropped."""
    header, first = find_header(sheet, node)
    filled = sheet.cells[first:] != ""
    if not filled.any():
        raise FileError("it has a header and no data.\nGive it a row of numbers for each sample.")
    width = 1 + np.flatnonzero(np.array(header) != "" if any(header) else filled.any(axis=0))[-1]
    if (longer := filled[:, width:].any(axis=1)).any():
        raise FileError(
            f"line {sheet.lines[first + longer.argmax()]} has more cells than the header.\n"
            "Name every column; with decimal commas, separate the columns by semicolons."
        )
    return header[:width], sheet.part(first, width)


def find_header(sheet: Sheet, node: Input) -> tuple[list[str], int]:
    """The header is the first row with a name that we know, or else the one above the numbers."""
    has_number = np.isfinite(sheet.numbers).any(axis=1)
    if not has_number.any():
        raise FileError("it holds no numbers.\nGive it a row of numbers for each sample.")
    first = int(has_number.argmax())
    above = [names_in(list(cells)) for cells in sheet.cells[: first + 1]]
    for row, names in enumerate(above):
        if is_known_header(names, node):
            return names, row + 1
    while first and is_broken_data(list(sheet.cells[first - 1])):
        first -= 1
    is_wide = np.any(sheet.cells[first:, 1:] != "")
    has_header = first and (any(above[first - 1][1:]) or not is_wide)
    return above[first - 1] if has_header else [], first


def names_in(cells: list[str]) -> list[str]:
    """Without NumPy's comment mark, and the apostrophe that keeps a name from being a formula."""
    return [re.sub(r"^('|# *)", "", c) for c in ([*cells[1:], ""] if cells[0] == "#" else cells)]


def is_broken_data(cells: list[str]) -> bool:
    """Whether a row with no number is data all the same, and must not pass for a header."""
    return any(map(NO_VALUE.fullmatch, cells)) or bool(
        cells[0][:1].isdigit() and DATE.search(cells[0])
    )


def is_known_header(names: list[str], node: Input) -> bool:
    is_from_pandas = names == ["", *map(str, range(max(len(names) - 1, 1)))]
    own = {node.name.casefold(), f"{node.name.casefold()}[0]"}
    if isinstance(node, Stream) and any(map(STAMP_HEADER.fullmatch, names)) and any(names[1:]):
        own.add("value")
    return is_from_pandas or any(time_unit(name) or name.casefold() in own for name in names)


def time_unit(name: str) -> str | None:
    """The unit that a header such as "time (ms)" states, or None if it is not one of times."""
    for pattern in TIME_HEADERS:
        if match := re.fullmatch(pattern, name, re.I):
            return (match["unit"] or "s").strip()
    return None


def time_column(header: list[str], body: Sheet, node: Input) -> int | None:
    for column, name in enumerate(header):
        if time_unit(name) and name != node.name and not DATE.search(body.cells[0, column]):
            return column
    return None


def named_columns(header: list[str], among: Sequence[int], node: Input) -> list[int]:
    """The columns that are named after the input, if all are there. The exact spelling wins."""
    indexed = [f"{node.name}[{index}]" for index in range(node.size)]
    for spelling in (str, str.casefold) if header else ():
        places = defaultdict(list)
        for column in among:
            places[spelling(header[column])].append(column)
        for wanted in (indexed, [node.name]):
            if len(found := [i for name in wanted for i in places[spelling(name)]]) >= node.size:
                return found
    return []


def refuse_doubtful_rows(body: Sheet, has_header: bool) -> None:
    """Rows that would read as numbers without complaint, and may well not be samples."""
    first, last, lines = list(body.cells[0]), list(body.cells[-1]), body.lines
    if len(first) == 1 and (gaps := np.flatnonzero(np.diff(lines) > 1)).size:
        raise FileError(
            f"line {lines[gaps[0]] + 1} is empty, which in a single column may be a missing "
            "value.\nFill it or delete it."
        )
    is_counting = len(first) > 1 and first == [str(column) for column in range(len(first))]
    if is_counting and not has_header and all("." in cell for cell in last):
        raise FileError(
            f"line {lines[0]} may be data, or may number the columns.\n"
            "Start the file with a header of names."
        )
    if (DATE.search(first[0]) and not DATE.search(last[0])) or any(map(SUMMARY.fullmatch, last)):
        raise FileError(
            f"line {lines[-1]} starts with {last[0]!r}, and looks like a summary.\n"
            "Delete it, or label it like the other rows."
        )


def numbers_in(body: Sheet, column: int, label: str, allow_gaps: bool = False) -> Array:
    numbers, in_doubt = body.numbers[:, column], body.is_ambiguous[:, column]
    wrong = ~np.isfinite(numbers)
    if allow_gaps:
        wrong[wrong] = [not is_gap(cell) for cell in body.cells[wrong, column]]
    if (wrong := wrong | in_doubt).any():
        row = wrong.argmax()
        cell, place = body.cells[row, column], f"line {body.lines[row]}, column {label}"
        if in_doubt[row]:
            raise FileError(
                f"{place}: {cell!r} may have a decimal mark or a mark of thousands.\n"
                "Save it with commas between columns, decimal points and no marks of thousands."
            )
        fault = f"{cell!r} is not a finite number" if cell else "the cell is empty"
        raise FileError(f"{place}: {fault}.\nPut a number there, or delete the row.")
    return numbers


def units_per_second(name: str) -> float:
    unit = time_unit(name) or ""
    factors = [n for units, n in UNITS_PER_SECOND.items() if re.fullmatch(units, unit, re.I)]
    if not factors:
        raise FileError(f"column {name!r}: its unit is not known.\nUse s, ms, us, ns, min or h.")
    return factors[0]


def seconds_in(body: Sheet, column: int, name: str) -> Array:
    factor = units_per_second(name)
    times = numbers_in(body, column, repr(name)) / factor
    if (backwards := np.flatnonzero(np.diff(times) <= 0)).size:
        before, after = body.cells[backwards[0] : backwards[0] + 2, column]
        raise FileError(
            f"line {body.lines[backwards[0] + 1]}: the time {after} does not come after {before}.\n"
            "Sort the rows by time, and keep one row for each time."
        )
    if not 0 <= times[0] <= max(LATEST_START, times[-1] - times[0]):
        raise FileError(
            f"line {body.lines[0]}: column {name!r} starts at {body.cells[0, column]}, and a run "
            "at 0.\nCount time from 0, or name the column 'timestamp' and give a rate."
        )
    return times
