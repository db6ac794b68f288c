"""Reads an input's data from a file: which rows are data, and which columns are time and values."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from neurocompile.errors import FileError
from neurocompile.frontends.sheet import Sheet, read_sheet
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
DATE = re.compile(
    r"\d:\d\d|\d[-/.]\d\d?[-/.]\d|^\d{4}-\d\d$|\d{8}T\d"
    r"|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W+\d",
    re.I,
)
NO_VALUE = re.compile(r"[+-]?(nan|inf|infinity)|#?n/?a|null|none|[-?]+|#\S+[!?]", re.I)
SUMMARY = re.compile(r"(grand )?(total|sum|mean|average):?", re.I)
# A column of times that starts later than this, and later than it lasts, counts from some epoch.
LATEST_START = 1e4


def read_table(path: str | os.PathLike[str], node: Input, rate: float | None = None) -> Table:
    """A table with a column of seconds is resampled. Any other has `rate` rows a second."""
    file = Path(path)
    try:
        if file.suffix.lower() == ".npy":
            return Table(read_array(file), rate)
        if file.suffix.lower() in TEXT_SUFFIXES:
            return table_of(read_sheet(file, node.name), node, rate)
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
    labels = [repr(name) for name in header] or [str(i + 1) for i in range(body.cells.shape[1])]
    clock = time_column(header, body, node)
    others = [column for column in range(len(labels)) if column != clock]
    numeric = [
        column
        for column in others
        if np.isfinite(body.numbers[:, column]).any()
        and not (header and NOT_DATA_HEADER.fullmatch(header[column]))
    ]
    columns = named_columns(header, others, node) or numeric
    if len(columns) != node.size:
        found = ", ".join([labels[column] for column in columns[:8]] + ["..."] * (len(columns) > 8))
        wanted = node.name if node.size == 1 else f"{node.name}[0] to {node.name}[{node.size - 1}]"
        raise FileError(
            f"it has {len(columns)} column(s) of numbers ({found or 'none'}), and the input takes "
            f"{node.size}.\nIn a header, name the data {wanted}, and any column of seconds t."
        )
    refuse_doubtful_rows(body, has_header=bool(header))
    values = np.column_stack([numbers_in(body, column, labels[column]) for column in columns])
    if clock is None:
        return Table(values, rate)
    return Table(values, times=seconds_in(body, clock, header[clock]))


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


def numbers_in(body: Sheet, column: int, label: str) -> Array:
    numbers, in_doubt = body.numbers[:, column], body.is_ambiguous[:, column]
    if (wrong := ~np.isfinite(numbers) | in_doubt).any():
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


def seconds_in(body: Sheet, column: int, name: str) -> Array:
    unit = time_unit(name) or ""
    factors = [n for units, n in UNITS_PER_SECOND.items() if re.fullmatch(units, unit, re.I)]
    if not factors:
        raise FileError(f"column {name!r}: its unit is not known.\nUse s, ms, us, ns, min or h.")
    times = numbers_in(body, column, repr(name)) / factors[0]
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
