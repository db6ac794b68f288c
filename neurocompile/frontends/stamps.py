"""Reads a column of time stamps as seconds since 1970, by the clock in which they are written."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from neurocompile.errors import FileError
from neurocompile.maths.arrays import Array, Indices

WAY_OUT = "Write time stamps as 2024-01-31 23:59:00, or as seconds since 1970."
YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?![\d./-])")
COMPACT = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\d{4}|\d{6})?")
ONLY_CLOCK = re.compile(r"\d\d?:[\d:.,]+\s*([ap]m)?", re.I)
ZONE = re.compile(
    r"(:\d\d(?:[.,]\d+)?(?:\s*[AaPp][Mm])?)\s*(?:Z|[A-Z]{1,3}T|UTC)?\s*(?:[+-]\d\d(?::?\d\d)?)?$"
)
YEAR = re.compile(r"\d{4}|[-/. ]\d\d(?![:\d])")
# Spreadsheets count days from 1900, and these are the years 1954 to 2119.
SERIAL_DAYS = (20_000, 80_000)
# The year 5138. A larger count is taken to be in milliseconds, or a finer unit.
MOST_SECONDS = 1e11


def seconds_of_dates(texts: Sequence[str], lines: Indices) -> Array:
    """An empty text gives NaN. A zone is dropped, since daily habits follow the local clock."""
    local = [ZONE.sub(r"\1", text) for text in texts]
    dated = [f"1970-01-01 {text}" if ONLY_CLOCK.fullmatch(text) else text for text in local]
    spelled = pd.Series(year_first(dated, lines))
    stamps = pd.to_datetime(spelled, format="ISO8601", errors="coerce", utc=True)
    seconds = as_seconds(stamps)
    if (other := np.isnan(seconds)).any():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            stamps = pd.to_datetime(spelled[other], format="mixed", errors="coerce", utc=True)
        seconds[other] = as_seconds(stamps)
    # The parser would make a date of a bare word or number, such as "now".
    seconds[[not YEAR.search(text) for text in spelled]] = np.nan
    if (wrong := np.isnan(seconds) & np.array([bool(text) for text in texts])).any():
        row = int(wrong.argmax())
        raise FileError(f"line {lines[row]}: {texts[row]!r} is not a time stamp.\n{WAY_OUT}")
    return seconds


def as_seconds(stamps: "pd.Series[pd.Timestamp]") -> Array:
    return np.array((stamps - pd.Timestamp(0, tz="UTC").as_unit("s")).dt.total_seconds(), float)


def year_first(texts: list[str], lines: Indices) -> list[str]:
    """Respell dates like 31/01/2024, in the one order of day and month that fits them all."""
    found = {row: match for row, text in enumerate(texts) if (match := YEAR_LAST.search(text))}
    day_first = any(int(match[1]) > 12 for match in found.values())
    month_first = any(int(match[3]) > 12 for match in found.values())
    # No country writes the month first with dots.
    day_first |= not month_first and all(match[2] == "." for match in found.values())
    in_doubt = [row for row, match in found.items() if int(match[1]) != int(match[3])]
    if in_doubt and day_first == month_first:
        cause = "the dates mix the two orders" if day_first else "no other date shows which"
        raise FileError(
            f"line {lines[in_doubt[0]]}: {texts[in_doubt[0]]!r} may have the day or the month "
            f"first, and {cause}.\n{WAY_OUT}"
        )
    respelled = list(texts)
    for row, match in found.items():
        day, month = (match[1], match[3]) if day_first else (match[3], match[1])
        year = match[4] if len(match[4]) == 4 else ("19" if match[4] > "68" else "20") + match[4]
        respelled[row] = YEAR_LAST.sub(f"{year}-{month:0>2}-{day:0>2}", texts[row])
    return respelled


def seconds_of_counts(counts: Array, lines: Indices) -> Array:
    """Numbers of no stated unit: seconds, or finer units where seconds would be absurd."""
    known = counts[np.isfinite(counts)]
    if SERIAL_DAYS[0] < known.min() and known.max() < SERIAL_DAYS[1]:
        raise FileError(
            f"line {lines[np.isfinite(counts).argmax()]}: the time stamp {known[0]:g} may count "
            f"seconds, or a spreadsheet's days.\n{WAY_OUT} Or head the column 'time (s)'."
        )
    units_per_second = 1.0
    while np.median(np.abs(known)) > MOST_SECONDS * units_per_second:
        units_per_second *= 1000
    return counts / units_per_second
