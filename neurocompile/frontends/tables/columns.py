"""What all tables share: which row is the header, what it calls times, and a column's numbers."""

import re
from collections.abc import Sequence

import numpy as np

from neurocompile.errors import FileError
from neurocompile.frontends.tables.sheet import Sheet
from neurocompile.ir.anomaly import Stream
from neurocompile.ir.nodes import Input
from neurocompile.maths.arrays import Array, Indices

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
    return header[:width], sheet.part(first, width, has_header=bool(header))


def find_header(sheet: Sheet, node: Input) -> tuple[list[str], int]:
    """The header is the first row with a name that we know, or else the one above the numbers."""
    has_number = np.isfinite(sheet.numbers).any(axis=1)
    if isinstance(node, Stream) and not has_number.any():
        has_number = np.array([is_broken_data(list(cells)) for cells in sheet.cells], bool)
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
    if isinstance(node, Stream) and isinstance(node.column, str):
        own.add(node.column.casefold())
    return is_from_pandas or any(time_unit(name) or name.casefold() in own for name in names)


def time_unit(name: str) -> str | None:
    """The unit that a header such as "time (ms)" states, or None if it is not one of times."""
    for pattern in TIME_HEADERS:
        if match := re.fullmatch(pattern, name, re.I):
            return (match["unit"] or "s").strip()
    return None


def labels_of(header: list[str], body: Sheet) -> list[str]:
    return [repr(name) for name in header] or [str(i + 1) for i in range(body.cells.shape[1])]


def counted(columns: list[int], labels: list[str]) -> str:
    found = ", ".join([labels[column] for column in columns[:8]] + ["..."] * (len(columns) > 8))
    if not columns:
        return "it has no column of numbers"
    return f"it has {len(columns)} column{'s' if len(columns) > 1 else ''} of numbers ({found})"


def numeric_columns(header: list[str], body: Sheet, among: Sequence[int]) -> list[int]:
    return [
        column
        for column in among
        if np.isfinite(body.numbers[:, column]).any()
        and not (header and NOT_DATA_HEADER.fullmatch(header[column]))
    ]


def refuse_doubtful_rows(body: Sheet, node: Input, has_header: bool) -> None:
    """Rows that would read as numbers without complaint, and may well not be samples."""
    first, last, lines = list(body.cells[0]), list(body.cells[-1]), body.lines
    if len(first) == 1 and len(missing := lines_that_may_be_gaps(body, node)):
        raise FileError(
            f"line {missing[0]} is empty, which in a single column may be a missing value.\n"
            + ("Write NaN there, or delete it." if node.takes_gaps else "Fill it or delete it.")
        )
    is_counting = len(first) > 1 and first == [str(column) for column in range(len(first))]
    if is_counting and not has_header and all("." in cell for cell in last):
        raise FileError(
            f"line {lines[0]} may be data, or may number the columns.\n"
            "Start the file with a header of names."
        )
    if ends_in_footer(body) or any(map(SUMMARY.fullmatch, last)):
        raise FileError(
            f"line {lines[-1]} starts with {last[0]!r}, and looks like a summary.\n"
            "Delete it, or label it like the other rows."
        )


def ends_in_footer(body: Sheet) -> bool:
    """Whether the last row alone does not start with a date, or with a number."""
    starts, is_number = body.cells[:, 0], np.isfinite(body.numbers[:, 0])
    if DATE.search(starts[0]):
        return not DATE.search(starts[-1])
    is_numbered = min(body.cells.shape) > 1 and is_number[:-1].all()
    return bool(is_numbered and not (is_number[-1] or is_gap(starts[-1])))


def lines_that_may_be_gaps(body: Sheet, node: Input) -> Indices:
    """pandas writes a lone missing value as "", and a spreadsheet as a blank line."""
    if not node.takes_gaps:
        return body.hollow_lines
    every_line = np.arange(body.lines[0], body.lines[-1])
    return np.setdiff1d(every_line, np.append(body.lines, body.hollow_lines))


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
    refuse_mixed_units(body, column, label)
    return numbers


def refuse_mixed_units(body: Sheet, column: int, label: str) -> None:
    """Beside 50%, 0.5 may be a half or a two-hundredth."""
    cells = body.cells[:, column]
    if "%" in "".join(cells):
        is_bare = np.array([not cell.endswith("%") for cell in cells])
        if (is_bare := is_bare & (np.abs(body.numbers[:, column]) > 0)).any():
            row = is_bare.argmax()
            raise FileError(
                f"line {body.lines[row]}, column {label}: {cells[row]!r} is among percentages.\n"
                "Write all of the column with %, or none of it."
            )


def units_per_second(name: str) -> float:
    unit = time_unit(name) or ""
    factors = [n for units, n in UNITS_PER_SECOND.items() if re.fullmatch(units, unit, re.I)]
    if not factors:
        raise FileError(f"column {name!r}: its unit is not known.\nUse s, ms, us, ns, min or h.")
    return factors[0]
