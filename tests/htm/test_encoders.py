from datetime import UTC, datetime

import numpy as np
import pytest

from neurocompile.errors import InputError
from neurocompile.maths import htm


def shared(encoder, one, other):
    return len(np.intersect1d(encoder.encode(one), encoder.encode(other)))


def test_scalar_bits_slide_and_clip():
    encoder = htm.ScalarEncoder.with_radius(0, 10, radius=3, active_bits=3)
    assert encoder.size == 13
    assert [encoder.encode(x)[0] for x in (-5, 0.4, 0.5, 10, np.inf)] == [0, 0, 1, 10, 10]
    with pytest.raises(InputError, match="outside"):
        htm.ScalarEncoder(0, 1, clip=False).encode(1.1)


def test_periodic_bits_wrap():
    encoder = htm.PeriodicEncoder(0, 10, 10, 3)
    assert encoder.encode(0).tolist() == encoder.encode(-20).tolist() == [0, 1, 9]
    assert encoder.encode(9.5).tolist() == [0, 8, 9]


def test_random_codes_overlap_by_distance():
    encoder = htm.RandomEncoder(0.5)
    for value in range(-40, 40):
        assert len(np.unique(encoder.encode(value))) == 21
        assert [shared(encoder, value, value + d / 2) for d in range(22)] == [*range(21, -1, -1)]
    assert np.mean([shared(encoder, 0, value) for value in range(30, 500)]) < 1.5


def test_unknown_categories_share_the_first_block():
    encoder = htm.CategoryEncoder(3, active_bits=2)
    assert [encoder.encode(x)[0] for x in (0, 2, 3, -1, 0.5, np.inf)] == [2, 6, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("part", "moment", "first_bit"),
    [
        ({"time_of_day": 3.0}, (2024, 3, 1, 13), 12),
        ({"day_of_week": 1.0}, (2024, 3, 1, 12), 12),
        ({"season": 3.0}, (2024, 2, 1, 0), 30),
        ({"weekend": True}, (2024, 3, 1, 17), 0),
        ({"weekend": True}, (2024, 3, 1, 19), 3),
        ({"weekdays": (2,)}, (1969, 12, 31, 5), 3),
        ({"holidays": ((1, 1),)}, (2023, 12, 31, 16), 2),
        ({"holidays": ((1, 1),)}, (2024, 1, 1, 3), 3),
        ({"holidays": ((1, 1),)}, (2024, 1, 2, 16), 1),
    ],
)
def test_date_parts(part, moment, first_bit):
    encoder = htm.DateEncoder(**{"time_of_day": None, "active_bits": 3} | part)
    assert encoder.encode(datetime(*moment, tzinfo=UTC).timestamp())[0] == first_bit


@pytest.mark.parametrize(
    "encoder",
    [
        htm.ScalarEncoder(0, 1),
        htm.PeriodicEncoder(0, 1),
        htm.RandomEncoder(1.0),
        htm.CategoryEncoder(2),
        htm.DateEncoder(day_of_week=1.0, weekend=True),
    ],
)
def test_bits_ascend_within_the_size_and_nan_gives_none(encoder):
    bits = encoder.encode(1.0)
    assert encoder.fault() is None
    assert (np.diff(bits) > 0).all() and bits[-1] < encoder.size
    assert len(encoder.encode(np.nan)) == 0


def test_faults_name_the_field():
    assert "range" in htm.ScalarEncoder(1, 1).fault()
    assert "resolution" in htm.RandomEncoder(0.0).fault()
    assert "holiday" in htm.DateEncoder(holidays=((2, 30),)).fault()
