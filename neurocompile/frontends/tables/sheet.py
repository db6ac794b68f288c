"""The cells of a delimited text file, as text and as numbers, with the line that each came from."""

import io
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neurocompile.maths.arrays import Array, Indices

# A comma comes last, since beside any of the others it is a decimal mark.
SEPARATORS = ("\t", ";", "|", ",", r"\s+")
OTHER_MARK = {".": ",", ",": "."}
NUMBER = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{other}'\u2019\s]\d{{3}})+)([{mark}]\d*)?"
        r"([eE][+-]?\d+)?"
    )
    for mark, other in OTHER_MARK.items()
}
CODE_FENCE = re.compile(r"^```\w*$", re.M)
# A sign of per cent or of money only names the unit: 51.2% is 51.2.
UNIT_SIGN = re.compile(r"^([+-]?)[$€£¥]\s?|\s?[%$€£¥]$")


@dataclass(frozen=True, eq=False)
class Sheet:
    """Rows and columns that are wholly empty are left out."""

    cells: NDArray[np.object_]
    numbers: Array  # NaN where a cell is no number
    lines: Indices
    is_ambiguous: NDArray[np.bool_]  # like 1,234, where no other cell shows the decimal mark
    hollow_lines: Indices  # those left out that are not blank: they hold separators or quotes

    def part(self, first_row: int, width: int, has_header: bool) -> "Sheet":
        """Hollow lines above the header and below the data are only a spreadsheet's margins."""
        kept, hollow = np.s_[first_row:, :width], self.hollow_lines
        hollow = hollow[(self.lines[first_row - has_header] < hollow) & (hollow < self.lines[-1])]
        lines = self.lines[first_row:]
        return Sheet(self.cells[kept], self.numbers[kept], lines, self.is_ambiguous[kept], hollow)

    def with_gaps(self, rows: Array) -> Array:
        """These rows, one for each of the sheet's, and a row of NaN for each hollow line."""
        return np.insert(rows, np.searchsorted(self.lines, self.hollow_lines), np.nan, axis=0)


def sheet_of(text: str, name: str) -> Sheet:
    """A line that holds just `name` heads a single column, whose commas separate nothing."""
    text = CODE_FENCE.sub("", text.replace("\u2212", "-"))
    lines = text.split("\n")
    separator = separator_of([line for line in lines if line.strip()], name)
    frame = pd.read_csv(
        io.StringIO(text),
        sep=separator,
        names=range(1 + max(len(re.split(pattern_of(separator), line)) for line in lines)),
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    codes, spellings = pd.factorize(frame.to_numpy().ravel())
    codes = codes.reshape(frame.shape)
    breaks = np.array([cell.count("\n") for cell in spellings], int)[codes].sum(axis=1)
    first_lines = np.cumsum(1 + breaks) - breaks
    texts = np.array([cell.strip() for cell in spellings], object)
    filled = (texts != "")[codes]
    rows = filled.any(axis=1)
    codes = codes[rows][:, filled.any(axis=0)]
    numbers, is_ambiguous = as_numbers(texts, usual_mark="," if separator == ";" else ".")
    hollow = np.array([line for line in first_lines[~rows] if lines[line - 1].strip(" ")], int)
    return Sheet(texts[codes], numbers[codes], first_lines[rows], is_ambiguous[codes], hollow)


def separator_of(lines: list[str], name: str) -> str:
    """The first that most of the last lines hold: titles and headers do not decide."""
    sample = [re.sub(r'"[^"]*"', "_", line).strip(" ") for line in lines[-20:]]
    for separator in SEPARATORS:
        if sum(bool(re.search(pattern_of(separator), line)) for line in sample) > len(sample) / 2:
            break
    else:
        separator = ","
    return ";" if separator == "," and lines[:1] == [name] else separator


def pattern_of(separator: str) -> str:
    return re.escape(separator) if len(separator) == 1 else separator


def as_numbers(texts: NDArray[np.object_], usual_mark: str) -> tuple[Array, NDArray[np.bool_]]:
    """With the decimal mark that makes sense of more cells; and the cells that stay in doubt."""
    other_mark = OTHER_MARK[usual_mark]
    usual = np.array([as_number(text, usual_mark) for text in texts])
    in_doubt = np.array([other_mark in text for text in texts], bool)
    if not in_doubt.any():
        return usual, in_doubt
    other = np.array([as_number(text, other_mark) for text in texts])
    lead = np.isfinite(other).sum() - np.isfinite(usual).sum()
    return other if lead > 0 else usual, in_doubt & np.isfinite(usual) & (lead == 0)


def as_number(text: str, mark: str) -> float:
    match = NUMBER[mark].fullmatch(text) or NUMBER[mark].fullmatch(UNIT_SIGN.sub(r"\1", text))
    if not match:
        return np.nan
    text, is_grouped = match[0], match[2] is not None
    return float((re.sub(rf"[^\d{mark}eE+-]", "", text) if is_grouped else text).replace(mark, "."))
