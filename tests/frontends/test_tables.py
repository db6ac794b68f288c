import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import neurocompile as nc
from neurocompile.frontends.tables.files import read_file

TIMES, VALUES = [0.0, 0.5, 1.25], [1.5, -2.0, 1234.25]


@pytest.fixture
def read(tmp_path):
    def read(content, size=1, name="u", file="data.csv"):
        path = tmp_path / file
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_file(path, nc.Model().input(name, size).node, 50.0)

    return read


WITH_SECONDS = {
    "clean": "t,u\n0,1.5\n0.5,-2\n1.25,1234.25\n",
    "decimal commas": "t;u\n0;1,5\n0,5;-2\n1,25;1.234,25\n",
    "semicolons with points": "t;u\n0;1.5\n0.5;-2\n1.25;1234.25\n",
    "tabs": "t\tu\n0\t1.5\n0.5\t-2\n1.25\t1234.25",
    "from Windows": "\ufeffTime,Value\r\n0,1.5\r\n0.5,-2\r\n1.25,1234.25\r\n",
    "a title": "Run 3; left, then right\n\nSECONDS,x\n0,1.5\n0.5,-2\n1.25,1234.25\n",
    "empty rows": "t,u\n\n0,1.5\n,\n0.5,-2\n1.25,1234.25\n\n\n",
    "quotes": '"time (s)","a, b"\n"0","1.5"\n"0.5","-2"\n"1.25","1,234.25"\n',
    "milliseconds": "Time [ms],x\n0,1.5\n500,-2\n1250,1234.25\n",
    "savetxt": "# time_ms x\n0 1.5e0\n5e2  -2\n1250 1234.25\n",
    "money": 't,u\n0,$1.50\n0.5,-$2\n1.25,"$1,234.25"\n',
    "per cent": "t;u\n0;1,5 %\n0,5;-2%\n1,25;1234,25%\n",
    "a code fence": "```csv\nt,u\n0,1.5\n0.5,-2\n1.25,1234.25\n```\n",
    "an index": ",t,x\n0,0,1.5\n1,0.5,-2\n2,1.25,1234.25\n",
    "other columns": "v,U,t,note\n7,1.5,0,a\n,-2,0.5,\n9,1234.25,1.25,b\n",
    "a label in Latin-1": "t,°C\n0,1.5\n0.5,-2\n1.25,1234.25\n".encode("latin-1"),
    "UTF-16": "t\tu\r\n0\t1,5\r\n0,5\t-2\r\n1,25\t1234,25\r\n".encode("utf-16"),
}


@pytest.mark.parametrize("form", WITH_SECONDS)
def test_a_column_of_seconds_gives_the_times(read, form):
    table = read(WITH_SECONDS[form])
    assert (table.times.tolist(), table.values.ravel().tolist()) == (TIMES, VALUES)


@pytest.mark.parametrize(
    "content",
    [
        "1.5\n-2\n1234.25\n",
        "u\n1.5\n\n-2\n  \n1234.25\n",
        "Title\nvalue\n1.5\n-2\n1234.25\n",
        "u\n1,5\n-2\n1234,25\n",
        pd.DataFrame(VALUES).to_csv(),
        "time,x\n2020-01-02 00:30,1.5\n2020-01-02 01:00,-2\n2020-01-02 01:30,1234.25\n",
        "Title\n01/02/2020,1.5\n02/02/2020,-2\n03/02/2020,1234.25\n",
        "when;x\n1.2.2020;1,5\n2.2.2020;-2\n3.2.2020;1234,25\n",
        'Time,x\n"Jan 2, 2020",1.5\n"Jan 3, 2020",-2\n"Jan 4, 2020",1234.25\n',
        "Date,x\n20200102,1.5\n20200103,-2\n20200104,1234.25\n",
    ],
)
def test_any_other_table_plays_at_the_rate(read, content):
    table = read(content)
    assert (table.times, table.rate, table.values.ravel().tolist()) == (None, 50.0, VALUES)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("t,u\n0,1\n1,\n2,3\n", "line 3, column 'u': the cell is empty"),
        ("Title\n\nt,u\n0,1\n\n1,NaN\n", "line 6, column 'u': 'NaN'"),
        ('t,u,note\n0,1,"a\nb"\n1,high,c\n', "line 4, column 'u': 'high'"),
        ("value\nn/a\n1\n2\n", "line 2.*'n/a'"),
        ("2020-01-01,\n2020-01-02,2\n2020-01-03,3\n", "line 1.*empty"),
        ('u\n1\n""\n2\n', "line 3 is empty"),
        ("t,u\n0,50%\n1,0.5\n", "line 3.*'0.5' is among percentages"),
        ("id,u\n1,5\n2,6\nSumme,11\n", "line 4.*summary"),
        ("u\n1\n1e999\n", "line 3"),
        ("t,u\n0,1\n2,1\n1,1\n", "line 4: the time 1 does not come after 2"),
        ("t,u\n0,1\n0,2\n", "line 3: the time 0"),
        ("t,u\n0 s,1\n1 s,2\n", "line 2, column 't'"),
        ("time,u\n1600000000,1\n1600000001,2\n", "line 2.*starts at 1600000000"),
        ("time (weeks),u\n0,1\n1,2\n", "unit is not known"),
        ("t;u\n0;1.234\n1;2.500\n", "line 2.*'1.234' may have"),
        ('t,u\n0,"1,234"\n1,7\n', "line 2.*'1,234' may have"),
        ("t,u\n0,1,5\n1,2,5\n", "line 2 has more cells"),
        ("a,b\n1,2\n", r"2 columns of numbers \('a', 'b'\), and the input takes 1"),
        ("day,u\n2020-01-01,1\n2020-01-02,2\nSumme,3\n", "line 4.*summary"),
        (",u\n0,1\n1,2\nTotal,3\n", "line 4.*summary"),
        ("t,u\n", "no numbers"),
        ("", "no numbers"),
        ('t,u\n0,"1\n', "damaged"),
        ("t,u\n0,1\n".encode("utf-16-le"), "not UTF-8"),
        (None, "No such file"),
    ],
)
def test_a_fault_is_named_and_never_read_past(read, content, message):
    with pytest.raises(nc.FileError, match=f"input 'u'.*data.csv.*{message}.*\n."):
        read(content)


def test_named_columns_come_in_the_order_of_their_indices(read):
    assert read("u[1],x,u[0]\n1,2,3\n", size=2).values.tolist() == [[3, 1]]


def test_columns_that_pandas_numbered_are_not_taken_for_data(read):
    with pytest.raises(nc.FileError, match="line 1 may be data"):
        read(pd.DataFrame([[0.5, 1.5]]).to_csv(index=False), size=2)


def test_an_input_may_be_called_like_the_clock(read):
    table = read("T,t\n20,0\n21,1\n", name="T")
    assert (table.times.tolist(), table.values.ravel().tolist()) == ([0, 1], [20, 21])


def test_npy_is_read_without_pickle(read, tmp_path):
    np.save(tmp_path / "good.npy", np.arange(3))
    np.save(tmp_path / "code.npy", np.array([{}]))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "good.npy").read_bytes()[:-4])
    (tmp_path / "empty.npy").touch()
    assert read(None, file="good.npy").values.tolist() == [[0], [1], [2]]
    for file in ("code.npy", "cut.npy", "empty.npy", "data.xlsx"):
        with pytest.raises(nc.FileError, match=file):
            read(None, file=file)


def test_the_taxi_counts(read):
    folder = Path(os.environ.get("NEUROCOMPILE_DATA", "../shared/data"))
    if not (path := folder / "nab/realKnownCause/nyc_taxi.csv").exists():
        pytest.skip(f"{path} is absent: set NEUROCOMPILE_DATA to the folder that holds nab/")
    table = read(None, file=path.resolve())
    assert table.length(0.001) == 206_400
    np.testing.assert_array_equal(table.values[:, 0], pd.read_csv(path)["value"])


@pytest.fixture
def read_stream(tmp_path):
    def read_stream(content, **options):
        (path := tmp_path / "stream.csv").write_text(content)
        return read_file(path, nc.Model().stream("stream", **options).node, 50.0)

    return read_stream


STAMPS = [1706745540, 1706792700]  # 23:59 on 31 January 2024, and 13:05 on the next day
STAMPED = {
    "clean": "timestamp,value\n2024-01-31 23:59:00,1.5\n2024-02-01 13:05:00,-2\n",
    "no header": "2024-01-31T23:59,1.5\n2024-02-01T13:05:00.000,-2\n",
    "zones": "when,x\n2024-01-31T23:59:00+01:00,1.5\n2024-02-01 13:05:00 UTC,-2\n",
    "day first": "Zeit;Wert\n31.01.2024 23:59;1,5\n01.02.2024 13:05;-2\n",
    "month first": "value,date\n1.5,1/31/24 11:59 PM\n-2,2/1/24 1:05 PM\n",
    "month names": 'Load\n\ndate,x\n"Jan 31, 2024 23:59",1.5\n1 February 2024 13:05,-2\n',
    "two columns": "date,time,value,other\n31/01/2024,23:59,1.5,7\n01/02/2024,13:05,-2,8\n",
    "compact": "timestamp,x\n202401312359,1.5\n202402011305,-2\n",
    "seconds": ",timestamp,x\n0,1706745540,1.5\n1,1706792700,-2\n",
    "milliseconds": "time,x\n1706745540000,1.5\n1706792700000,-2\n",
    "an unknown header": "when,value\n1706745540,1.5\n1706792700,-2\n",
    "unknown headers": "load,when\n1.5,1706745540\n-2,1706792700\n",
    "ids and labels": "id,when,x,is_anomaly\n7,1706745540,1.5,0\n9,1706792700,-2,1\n",
    "per cent": "timestamp,cpu\n2024-01-31 23:59,1.5%\n2024-02-01 13:05,-2%\n",
    "a spreadsheet's days": "Date,x\n45322.999306,1.5\n45323.545139,-2\n",
    "margins": "Load,\n,\ntimestamp,x\n2024-01-31 23:59,1.5\n\n2024-02-01 13:05,-2\n,\n,\n",
    "bare seconds": "1706745540 1.5\n1706792700 -2\n",
}


@pytest.mark.parametrize("content", STAMPED.values(), ids=STAMPED)
def test_a_stream_takes_its_time_stamps(read_stream, content):
    table = read_stream(content)
    assert table.values.tolist() == [[STAMPS[0], 1.5], [STAMPS[1], -2]]
    assert table.length(0.001) == 2


def test_a_stream_keeps_every_row_in_the_order_of_the_file(read_stream):
    table = read_stream("timestamp,value\n00:02,\n00:01,1\n00:01,NaN\n,2\n09:00,inf\n")
    expected = [[120, np.nan], [60, 1], [60, np.nan], [np.nan, 2], [32400, np.nan]]
    np.testing.assert_array_equal(table.values, expected)
    np.testing.assert_array_equal(read_stream("x\n1\n2\n").values, [[np.nan, 1], [np.nan, 2]])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("2024-02-30,1\n2024-03-01,2", "line 2: '2024-02-30' is not a time stamp"),
        ("2024-02-01,1\nnow,2\n2024-02-03,2", "line 3: 'now' is not a time stamp"),
        ("-,-\n2024-02-01,1", "line 2 .* may be a row of units"),
        ("45322.5,1\n45322.6,2", "spreadsheet's days"),
        ("2024-02-01,1\n2024-02-02,high", "line 3, column 'x': 'high'"),
    ],
)
def test_a_stream_names_what_it_cannot_read(read_stream, rows, message):
    with pytest.raises(nc.FileError, match=message):
        read_stream(f"timestamp,x\n{rows}\n")


@pytest.mark.parametrize(
    "content",
    [
        "step,load\n0,5\n60,3\n120,4\n",
        "load,step\n5,0\n3,60\n4,120\n",
        "n,time,load,Label,sensorId\n1,0,5,0,17\n2,60,3,1,4\n3,120,4,0,17\n",
    ],
)
def test_a_stream_finds_its_columns_by_what_they_hold(read_stream, content):
    assert read_stream(content).values.tolist() == [[0, 5], [60, 3], [120, 4]]


def test_a_stream_with_two_columns_of_readings_is_told_which(read_stream):
    content = "time,cpu,Disk\n0,5,1\n60,3,9\n120,4,7\n"
    for unclear in content, "cpu,Disk\n5,1\n3,9\n4,7\n":
        with pytest.raises(nc.FileError, match=r"'cpu', 'Disk'.*\n.*column="):
            read_stream(unclear)
    for column in "disk", 3:
        assert read_stream(content, column=column).values[:, 1].tolist() == [1, 9, 7]
    with pytest.raises(nc.FileError, match=r"no column 'net'.*\n.*'cpu', 'Disk'"):
        read_stream(content, column="net")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("time,x\n,\n60,1\n,\n\n120,2\n", [[np.nan] * 2, [60, 1], [np.nan] * 2, [120, 2]]),
        ("timestamp,value\n00:01,\n00:02,\n", [[60, np.nan], [120, np.nan]]),
        ("when,x\n00:01,\n00:02,NA\n", [[60, np.nan], [120, np.nan]]),
        ("step,x\n0,\n60,\n120,\n", [[0, np.nan], [60, np.nan], [120, np.nan]]),
        ('x\n1\n""\n2\n', [[np.nan, 1], [np.nan, np.nan], [np.nan, 2]]),
    ],
)
def test_a_stream_keeps_rows_that_hold_no_value(read_stream, content, expected):
    np.testing.assert_array_equal(read_stream(content).values, expected)


def test_any_input_that_takes_gaps_reads_them_from_a_table(tmp_path):
    (path := tmp_path / "data.csv").write_text("u,note\n1,a\n,b\n,\n0,c\n")
    model = nc.Model()
    model.probe("bits", model.encoder("code", model.input("u", range=(0, 1))))
    assert nc.compile(model).run(inputs={"u": path})["bits"].sum(axis=1).tolist() == [21, 0, 0, 21]


def clock_bits(stamps, day_first=None, late=False, **parts):
    model = nc.Model(dt=1.0)
    stream = model.stream("stream", None if late else stamps, day_first=day_first)
    model.probe("bits", model.encoder("clock", stream[0], "date", **parts))
    return nc.compile(model).run(inputs={"stream": stamps} if late else None)["bits"]


@pytest.mark.parametrize("late", [False, True], ids=["declared", "given to the run"])
def test_day_and_month_need_settling_only_where_dates_are_read(tmp_path, late):
    (path := tmp_path / "stream.csv").write_text("01/02/2024 06:00,1\n01/03/2024 18:00,2\n")
    in_february = np.array([[1706767200, 1], [1709316000, 2]])
    assert np.array_equal(clock_bits(path, late=late), clock_bits(in_february))
    with pytest.raises(nc.FileError, match=r"line 1: .* day or the month first.*\n.*day_first="):
        clock_bits(path, late=late, day_of_week=1)
    expected = clock_bits(in_february, day_of_week=1)
    assert np.array_equal(clock_bits(path, True, late, day_of_week=1), expected)
    assert not np.array_equal(clock_bits(path, False, late, day_of_week=1), expected)

    path.write_text("13/02/2024,1\n02/14/2024,2\n")
    with pytest.raises(nc.FileError, match="mix the two orders"):
        clock_bits(path, late=late, day_of_week=1)
    with pytest.raises(nc.FileError, match="line 2: '02/14/2024' is no date with day_first=True"):
        clock_bits(path, True, late)
