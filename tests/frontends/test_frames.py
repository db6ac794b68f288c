"""An input takes pandas' tables and series as it takes files."""

import numpy as np
import pandas as pd
import pytest

import neurocompile as nc
from neurocompile.frontends.inputs import as_rows, as_signal

SECONDS, VALUES = 1.7e9 + 300 * np.arange(4), np.array([0.1, np.nan, 1e-7, 1234.567])
STAMPS = pd.to_datetime(SECONDS, unit="s")


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"when": STAMPS, "cpu": VALUES}),
        pd.DataFrame({"value": VALUES, "timestamp": SECONDS}),
        pd.DataFrame({"host": "a", "cpu": VALUES}, index=STAMPS.tz_localize("Asia/Tokyo")),
        pd.DataFrame(np.column_stack([SECONDS, VALUES]), index=[7, 8, 20, 21]),
        pd.Series(VALUES, STAMPS),
    ],
)
def test_stamps_and_values_are_found_wherever_they_stand(frame):
    node, wanted = nc.Model("watch").stream("load").node, np.column_stack([SECONDS, VALUES])
    np.testing.assert_array_equal(as_signal(node, frame).values, wanted)
    np.testing.assert_array_equal(as_rows(node, frame), wanted)


def test_two_columns_of_readings_are_refused():
    frame = pd.DataFrame({"when": STAMPS, "cpu": VALUES, "memory": VALUES})
    with pytest.raises(nc.Error, match="column="):
        nc.Model("watch").stream("load", frame)


RAMP = pd.DataFrame({"t": [0.0, 0.5, 1.0], "u": [0.0, 0.25, 0.5]})


@pytest.mark.parametrize(
    "frame", [RAMP, RAMP.set_index("t")["u"], RAMP["u"].set_axis(pd.to_timedelta(RAMP["t"], "s"))]
)
def test_a_plain_input_keeps_a_frames_times(frame):
    table = as_signal(nc.Model().input("u").node, frame)
    np.testing.assert_array_equal(np.column_stack([table.times, table.values]), RAMP)


def test_a_frame_with_a_column_for_each_dimension_is_an_array():
    table = as_signal(nc.Model().input("u", 2).node, RAMP, rate=5)
    assert (table.times, table.rate, table.values.tolist()) == (None, 5, RAMP.values.tolist())


@pytest.mark.parametrize("unit", ["m", "s", "ns"])
def test_dates_and_durations_are_seconds_whatever_their_unit(unit):
    node, seconds = nc.Model().input("u").node, 60.0 * np.arange(28_000_000, 28_000_004)
    dates = seconds.astype("datetime64[s]").astype(f"datetime64[{unit}]")
    for data in (dates, pd.Series(dates), pd.DatetimeIndex(dates), dates - np.datetime64(0, unit)):
        np.testing.assert_array_equal(as_signal(node, data).values[:, 0], seconds)


def test_a_stream_takes_values_alone():
    rows = as_signal(nc.Model().stream("load").node, VALUES).values
    np.testing.assert_array_equal(rows, np.column_stack([np.full(4, np.nan), VALUES]))
