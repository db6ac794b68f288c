"""Reads a column of time stamps as seconds since 1970, by the clock in which they are written."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from neurocompile.errors import FileError
from neurocompile.maths.arrays import Array, Indices
from neurocompile.maths.htm.encoders import DAY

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
SERIAL_EPOCH = 25_569  # 1 January 1970
# The year 5138. A larger count is taken to be in milliseconds, or a finer unit.
MOST_SECONDS = 1e11


def seconds_of_dates(
    texts: Sequence[str], lines: Indices, day_first: bool | None
) -> tuple[Array, str | None]:
    """The seconds, and any doubt about their dates. Their times of day are sure.

    An empty text gives NaN. A zone is dropped, since daily habits follow the local clock.
    """
    local = [ZONE.sub(r"\1", text) for text in texts]
    dated = [f"1970-01-01 {text}" if ONLY_CLOCK.fullmatch(text) else text for text in local]
    respelled, doubt = year_first(dated, lines, day_first)
    spelled = pd.Series(respelled)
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
    return seconds, doubt


def as_seconds(stamps: "pd.Series[pd.Timestamp]") -> Array:
    return np.array((stamps - pd.Timestamp(0, tz="UTC").as_unit("s")).dt.total_seconds(), float)


def year_first(
    texts: list[str], lines: Indices, day_first: bool | None
) -> tuple[list[str], str | None]:
    """Respell dates like 31/01/2024. With no one order of day and month, also say why not."""
    found = {row: match for row, text in enumerate(texts) if (match := YEAR_LAST.search(text))}
    shown = {order for match in found.values() if (order := order_shown(match)) is not None}
    # No country writes the month first with dots.
    shown = shown or ({True} if all(match[2] == "." for match in found.values()) else set())
    orders = shown if day_first is None else {day_first}
    respelled, doubt = list(texts), None
    for row, match in found.items():
        if len(orders) != 1 and not doubt and int(match[1]) != int(match[3]):
            doubt = doubt_about(texts[row], lines[row], are_mixed=bool(orders))
        is_day_first = True in orders if len(orders) == 1 else order_shown(match)
        if order_shown(match) not in (None, is_day_first):
            raise FileError(
                f"line {lines[row]}: {texts[row]!r} is no date with day_first={day_first}.\n"
                "Change that option, or leave it out."
            )
        day, month = (match[1], match[3]) if is_day_first else (match[3], match[1])
        year = match[4] if len(match[4]) == 4 else ("19" if match[4] > "68" else "20") + match[4]
        respelled[row] = YEAR_LAST.sub(f"{year}-{month:0>2}-{day:0>2}", texts[row])
    return respelled, doubt


def order_shown(date: re.Match[str]) -> bool | None:
    """Whether the day is first, where the date itself shows that."""
    first, second = int(date[1]) > 12, int(date[3]) > 12
    return None if first == second else first


def doubt_about(text: str, line: int, are_mixed: bool) -> str:
    fault = f"line {line}: {text!r} may have the day or the month first, and"
    if are_mixed:
        return f"{fault} the dates mix the two orders.\n{WAY_OUT}"
    return (
        f"{fault} no other date shows which.\n"
        "Give the stream day_first=True or day_first=False, or write dates as 2024-01-31."
    )


def seconds_of_counts(counts: Array, lines: Indices, is_headed_date: bool) -> Array:
    """Numbers of no stated unit: seconds, or finer units where seconds would be absurd."""
    known = counts[np.isfinite(counts)]
    if SERIAL_DAYS[0] < known.min() and known.max() < SERIAL_DAYS[1]:
        if is_headed_date:
            return np.round((counts - SERIAL_EPOCH) * DAY)
        raise FileError(
            f"line {lines[np.isfinite(counts).argmax()]}: the time stamp {known[0]:g} may count "
            "seconds, or a spreadsheet's days.\n"
            "Head the column 'time (s)' if they are seconds, and 'date' if they are days."
        )
    units_per_second = 1.0
    while np.median(np.abs(known)) > MOST_SECONDS * units_per_second:
        units_per_second *= 1000
    return counts / units_per_second
