"""Values as active bits. Encoders hold no state. Each has a `size`, and NaN gives no bits."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property, lru_cache
from math import ceil, floor, isfinite, isnan

import numpy as np

from neurocompile.errors import InputError
from neurocompile.maths.arrays import Indices
from neurocompile.maths.htm.bits import NO_BITS, draw, kernel
from neurocompile.maths.htm.checks import Parameters


@lru_cache(maxsize=4096)
def _run(start: int, length: int) -> Indices:
    """Adjacent bits. They are shared, since making them takes longer than all else here."""
    bits = np.arange(start, start + length)
    bits.flags.writeable = False
    return bits


@dataclass(frozen=True)
class _Ranged(Parameters):
    minimum: float
    maximum: float
    size: int = 400
    active_bits: int = 21

    def _faults(self) -> Iterator[str]:
        yield from self._range(self.minimum, self.maximum)
        yield from self._whole("active_bits")
        yield from self._whole("size", least=self.active_bits + 1)


@dataclass(frozen=True)
class ScalarEncoder(_Ranged):
    """A run of adjacent bits that slides with the value.

    A value out of range counts as the nearer end, or with `clip=False` is an error.
    """

    clip: bool = True

    @classmethod
    def with_radius(
        cls, minimum: float, maximum: float, radius: float, active_bits: int = 21
    ) -> "ScalarEncoder":
        """Values that are `radius` apart share no bits."""
        buckets = ceil((maximum - minimum) * active_bits / radius)
        return cls(minimum, maximum, buckets + active_bits, active_bits)

    def encode(self, value: float) -> Indices:
        low, high = self.minimum, self.maximum
        if not low <= value <= high:
            if isnan(value):
                return NO_BITS
            if not self.clip:
                raise InputError(
                    f"{value:g} is outside the encoder's range, {low:g} to {high:g}. "
                    "Widen the range, or use clip=True."
                )
            value = min(max(value, low), high)
        resolution = (high - low) / (self.size - self.active_bits)
        return _run(floor((value - low) / resolution + 0.5), self.active_bits)


@dataclass(frozen=True)
class PeriodicEncoder(_Ranged):
    """A run of bits on a ring. Values wrap, so `maximum` is `minimum`; infinity gives no bits."""

    @classmethod
    def with_radius(
        cls, minimum: float, maximum: float, radius: float, active_bits: int = 21
    ) -> "PeriodicEncoder":
        return cls(minimum, maximum, ceil(active_bits * (maximum - minimum) / radius), active_bits)

    def encode(self, value: float) -> Indices:
        if not isfinite(value):
            return NO_BITS
        period = self.maximum - self.minimum
        centre = floor((value - self.minimum) % period * self.size / period)
        start = (centre - self.active_bits // 2) % self.size
        bits = np.arange(start, start + self.active_bits)
        if (wrapped := start + self.active_bits - self.size) > 0:
            bits[:wrapped] -= start
            bits[wrapped:] -= wrapped
        return bits


@dataclass(frozen=True)
class RandomEncoder(Parameters):
    """The random distributed scalar encoder, which needs no range. Infinity gives no bits.

    Buckets d apart share `active_bits` - d bits, or none. Only those more than about 0.4 `size`
    apart share a few by chance.
    """

    resolution: float
    size: int = 400
    active_bits: int = 21
    origin: float = 0.0  # the centre of bucket 0
    seed: int = 0

    def encode(self, value: float) -> Indices:
        if not isfinite(value):
            return NO_BITS
        # Beyond this many buckets, floats no longer tell neighbours apart.
        bucket = floor(min(max((value - self.origin) / self.resolution + 0.5, -(2**53)), 2**53))
        bits = np.empty(self.active_bits, np.int64)
        _scatter(bucket, self.size, self.seed, bits)
        return bits

    def _faults(self) -> Iterator[str]:
        yield from self._positive("resolution")
        yield from self._real("origin")
        yield from self._whole("active_bits")
        yield from self._whole("size", least=4 * self.active_bits)
        yield from self._whole("seed", least=0, most=2**63 - 1)


@kernel
def _scatter(bucket: int, size: int, seed: int, bits: Indices) -> None:
    """Each bit has a block to itself, so none collide. A step of one bucket moves one of them."""
    width = len(bits)
    for block in range(width):
        start, end = block * size // width, (block + 1) * size // width
        turn, key = (bucket + block) // width, draw(seed, block)
        # Successive turns draw from different groups of places, so a bit is slow to come back.
        # Blocks differ in their number of groups, so that few come back together.
        places = end - start
        groups = places // 2 + block % max(places - places // 2 - 1, 1)
        group = turn % groups
        place = group + groups * (draw(key, turn) % ((places - group + groups - 1) // groups))
        bits[block] = start + (place + key) % places


@dataclass(frozen=True)
class CategoryEncoder(Parameters):
    """A block of bits for each of the codes 0 to `categories` - 1, after one for any other."""

    categories: int
    active_bits: int = 21

    @property
    def size(self) -> int:
        return (self.categories + 1) * self.active_bits

    def encode(self, value: float) -> Indices:
        if isnan(value):
            return NO_BITS
        block = int(value) + 1 if 0 <= value < self.categories and value == int(value) else 0
        return _run(block * self.active_bits, self.active_bits)

    def _faults(self) -> Iterator[str]:
        yield from self._whole("categories", "active_bits")


DAY = 86_400
EPOCH = date(1970, 1, 1).toordinal()
FRIDAY_EVENING = 4.75  # in days since Monday began
CYCLES = {"time_of_day": 24, "day_of_week": 7, "season": 366}  # in the units of each radius


@dataclass(frozen=True)
class DateEncoder(Parameters):
    """POSIX seconds, read as UTC, in the chosen parts laid end to end in this order.

    A time outside the years 1 to 9999 is an error.
    """

    time_of_day: float | None = 4.0  # the radius in hours
    day_of_week: float | None = None  # the radius in days
    season: float | None = None  # the radius in days; 91.5 is usual
    weekend: bool = False  # from Friday after 18:00
    weekdays: tuple[int, ...] = ()  # whether it is one of these days; Monday is 0
    holidays: tuple[tuple[int, int], ...] = ()  # (month, day); ramps over the days either side
    active_bits: int = 21  # in each part

    @property
    def size(self) -> int:
        return sum(encoder.size for encoder in self._parts.values())

    @property
    def is_daily(self) -> bool:
        """Whether it reads nothing but the time of day."""
        return list(self._parts) == ["time_of_day"]

    def encode(self, value: float) -> Indices:
        if isnan(value):
            return NO_BITS
        if not 1 <= EPOCH + value / DAY < date.max.toordinal() + 1:
            raise InputError(f"{value:g} is not a date. Give times in seconds since 1970.")
        days, seconds = divmod(value, DAY)
        day, pieces, offset = date.fromordinal(EPOCH + int(days)), [], 0
        for part, encoder in self._parts.items():
            pieces.append(encoder.encode(self._reading(part, day, seconds)) + offset)
            offset += encoder.size
        return np.concatenate(pieces)

    @cached_property
    def _parts(self) -> dict[str, ScalarEncoder | PeriodicEncoder]:
        width = self.active_bits
        parts: dict[str, ScalarEncoder | PeriodicEncoder] = {}
        for name, period in CYCLES.items():
            if (radius := getattr(self, name)) is not None:
                parts[name] = PeriodicEncoder.with_radius(0, period, radius, width)
        for name in "weekend", "weekdays", "holidays":
            if getattr(self, name):
                parts[name] = ScalarEncoder(0, 1, 2 * width, width)
        return parts

    def _reading(self, part: str, day: date, seconds: float) -> float:
        match part:
            case "time_of_day":
                return seconds / 3600
            case "day_of_week":
                return day.weekday() + seconds / DAY
            case "season":
                return day.timetuple().tm_yday - 1
            case "weekend":
                return day.weekday() + seconds / DAY > FRIDAY_EVENING
            case "weekdays":
                return day.weekday() in self.weekdays
        ramps = {0: 1.0, 1: seconds / DAY, -1: 1 - seconds / DAY}
        return max(level * self._is_holiday(day.toordinal() + gap) for gap, level in ramps.items())

    def _is_holiday(self, ordinal: int) -> bool:
        day = date.fromordinal(min(max(ordinal, 1), date.max.toordinal()))
        return (day.month, day.day) in self.holidays

    def _faults(self) -> Iterator[str]:
        yield from self._whole("active_bits")
        for name, period in CYCLES.items():
            if getattr(self, name) is not None:
                yield from self._real(name, least=period / 10_000, most=period / 2)
        if not (isinstance(self.weekdays, tuple) and set(self.weekdays) <= set(range(7))):
            yield f"weekdays is {self.weekdays!r}. Use a list, of 0 for Monday up to 6 for Sunday."
        if not isinstance(self.holidays, tuple):
            yield f"holidays is {self.holidays!r}. Use a list of (month, day)."
        for holiday in self.holidays:
            try:
                date(2000, *holiday)
            except (TypeError, ValueError):
                yield f"the holiday {holiday!r} is no day of the year. List each as (month, day)."
        if not self._parts:
            yield "the date encoder has no parts. Choose one, such as time_of_day=4."
