import csv
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

import neurocompile as nc
from neurocompile.cli import main
from neurocompile.cli.arguments import as_values
from neurocompile.sweeps.grid import grid_of

distributed = pytest.importorskip("distributed")

SCRIPT = """
import os, time
import numpy as np
import neurocompile as nc
from neighbour import gain

def build(neurons=40, label="plain"):
    print("building")
    model = nc.Model(seed=3)
    cells = model.population("cells", neurons)
    model.connect(model.input("u", 1, nc.signals.sine(5, 0.8)), cells)
    model.probe("out", cells, transform=gain(), synapse=0.02)
    return model

def metrics(result, label="plain"):
    time.sleep(float(os.environ.get("DAWDLE", 0)))
    return {"peak": result["out"].max(), "draw": np.random.rand(), "=said": label}
"""
NEIGHBOUR = "def gain():\n    return float(open('gain.txt').read())\n"
GRID = {"parameters": {"neurons": [0, 20, 160]}, "targets": ["reference", "loihi"], "seeds": 2}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    monkeypatch.chdir(home)
    for name, text in {"m.py": SCRIPT, "neighbour.py": NEIGHBOUR, "gain.txt": "2"}.items():
        (home / name).write_text(text)
    return home


@pytest.fixture(scope="module")
def threads():
    """A cluster inside this process, which is quick to start."""
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    sizes = {"n_workers": 1, "threads_per_worker": 2, "processes": False, "protocol": "tcp"}
    with distributed.LocalCluster(
        host="127.0.0.1", dashboard_address=None, scheduler_kwargs=quiet, **sizes
    ) as cluster:
        yield {"scheduler": cluster.scheduler_address, "attach": ["gain.txt"], "duration": 0.2}


def test_a_grid_gives_a_tidy_table_and_a_plot(threads, folder):
    table = nc.sweep("m.py", **GRID, **threads, folder="out")
    assert list(table.columns[:8]) == [
        *("neurons", "target", "seed", "status"),
        *("error", "total_neurons", "cores", "energy"),
    ]
    failed, done = table[table.neurons == 0], table[table.neurons > 0]
    assert len(table) == 12 and set(failed.status) == {"failed"} and set(done.status) == {"done"}
    assert failed.message.str.contains("population 'cells'.*neurons is 0").all()
    loihi = done[done.target == "loihi"].groupby("neurons")[["error", "energy"]].median()
    assert loihi.error[160] < loihi.error[20] and loihi.energy[160] > loihi.energy[20]
    assert done.error.nunique() == 8
    direct = nc.compile("m.py", seed=1).run(0.2)["out"].max()
    del sys.modules["neighbour"]
    assert nc.sweep("m.py", seeds=[1], **threads).peak.item() == direct
    written = pd.read_csv("out/results.csv")
    np.testing.assert_allclose(written.error, table.error, rtol=1e-12)
    assert (folder / "out/plot.png").read_bytes().startswith(b"\x89PNG")


def test_only_what_is_new_or_has_changed_is_run(threads, folder):
    def reused(neurons, **more):
        return nc.sweep("m.py", {"neurons": neurons}, folder="out", **threads | more).attrs[
            "reused"
        ]

    assert [reused([20]), reused([30, 20, 0]), reused(np.array([0, 20, 30]))] == [0, 1, 2]
    for point in (folder / "out/points").iterdir():
        point.write_text(point.read_text()[:40])
    assert [reused(20), reused(20), reused(20, duration=0.1)] == [0, 1, 0]
    for name in ("m.py", "neighbour.py", "gain.txt"):
        (folder / name).write_text((folder / name).read_text() + "\n")
        assert reused(20) == 0


def test_every_target_takes_the_option_of_the_cache():
    points = grid_of(None, {"cache": False}, ["ideal", "loihi"], None)
    assert [point.options for point in points] == [{"cache": False}] * 2


def test_a_sweep_resumes_inside_an_attached_folder(threads):
    given = threads | {"attach": ".", "folder": "out"}
    assert [nc.sweep("m.py", **given).attrs["reused"] for _ in range(2)] == [0, 1]


def test_a_script_with_a_model_and_a_build_means_what_it_does_in_a_run(threads, folder):
    (folder / "m.py").write_text(f"{SCRIPT}\nmodel = build(neurons=25)\n")
    assert nc.sweep("m.py", seeds=2, **threads).total_neurons.tolist() == [25, 25]
    assert nc.sweep("m.py", {"neurons": 30}, **threads).total_neurons.tolist() == [30]


def test_functions_take_the_place_of_a_script_and_an_experiment_that_of_a_run(threads):
    def build(gain):
        model = nc.Model()
        model.probe("y", model.input("u", 1, range=9), transform=gain)
        return model

    def experiment(program, rounds, seed):
        with program.start() as stepper:
            value = 1.0
            for _ in range(rounds):
                value = stepper.advance(1, {"u": value})["y"].item()
        return {"reached": value + seed}

    grid = {"gain": [0.5, 2], "rounds": [1, 3]}
    table = nc.sweep(build, grid, experiment=experiment, seeds=[10], **threads)
    assert table.reached.tolist() == [10.5, 10.125, 12, 18]
    table = nc.sweep(
        build(2), inputs={"u": 3}, metrics=lambda result: {"y": result["y"]}, **threads
    )
    assert "metric 'y' is a ndarray" in table.message.item()


def test_the_command_line_keeps_text_as_text(threads, capsys):
    line = "sweep m.py -p label==1+1,a;@b -O precision=exact,fast -t ideal,reference --time 0.1"
    words = [*line.split(), "--attach", "gain.txt", "--scheduler", threads["scheduler"]]
    assert main([*words, "-o", "out", "--seed", "4", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)["rows"]
    assert [row["precision"] for row in rows[::2]] == [None, "exact", "fast"]
    assert {row["seed"] for row in rows} == {4}
    header, first, second, *_ = csv.reader(Path("out/results.csv").read_text().splitlines())
    assert "'=said" in header and (first[0], second[0]) == ("'=1+1", "a;'@b")
    assert main([*words, "-o", "out", "-p", "neurons=0"]) == 1
    assert "6 failed" in capsys.readouterr().out


def test_values_are_parted_at_commas_outside_brackets():
    assert as_values("1,2.5,None") == [1, 2.5, None]
    assert as_values("(0,1),lif, true,'a,b'") == [(0, 1), "lif", True, "a,b"]
    assert len(grid_of({"a": [1, 1, 1.0, True]}, None, None, None)) == 3


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("m.py -p size=1,2", "no parameter 'size'"),
        ("m.py -p seed=1,2", "column 'seed'"),
        ("m.py -t chip", "no target 'chip'"),
        ("m.py -t reference -O precision=exact,low", "exact, fast"),
        ("m.py --seeds 1000000000000", "100,000 points"),
        ("m.py --seeds 0", "--seeds"),
        ("m.py --workers 0", "workers"),
        ("m.py -i u=absent.csv", "absent.csv"),
        ("absent.py", "absent.py"),
        ("neighbour.py", "no model"),
        ("m.py -o gain.txt", "cannot write"),
        ("m.py --scheduler pigeon://127.0.0.1:1", "no Dask scheduler"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(line, cause, capsys):
    assert main(["sweep", "-o", "out", *line.split()]) == 2
    assert cause in capsys.readouterr().err


def until(holds, seconds=120):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_real_cluster_with_no_shared_files_outlives_a_worker(threads, tmp_path, folder):
    expected = nc.sweep("m.py", **GRID, **threads, folder=tmp_path / "expected")
    (away := tmp_path / "away").mkdir()
    address = away / "scheduler.json"

    def start(words):
        command = [sys.executable, "-m", "distributed.cli.dask_" + words[0], *words[1:]]
        command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command += ["--scheduler-file", address]
        environment = os.environ | {"DAWDLE": "0.3", "DASK_TEMPORARY_DIRECTORY": str(away)}
        return subprocess.Popen(command, cwd=away, env=environment, stderr=subprocess.DEVNULL)

    worker = ["worker", "--no-nanny", "--nthreads", "1"]
    processes = [start(["scheduler", "--port", "0"]), start(worker), start(worker)]

    def sabotage(done, total):
        if done == 1:
            for name in ("m.py", "neighbour.py", "gain.txt"):
                (folder / name).unlink()
        if done == 3:
            processes[1].kill()

    try:
        with distributed.Client(scheduler_file=str(address), timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            remote = threads | {"scheduler": client.scheduler.address}
        table = nc.sweep("m.py", **GRID, **remote, folder="out", progress=sabotage)
    finally:
        for process in processes:
            process.kill()
            process.wait()
    pd.testing.assert_frame_equal(table, expected, check_exact=True)


UNGUARDED = """
import os, time
import neurocompile as nc

def experiment(x):
    while x == 5 and os.path.exists("hold"):
        time.sleep(0.05)
    if x == 2:
        os._exit(1)
    return {"square": x * x}

table = nc.sweep(None, {"x": [5, 3, 4, 2]}, experiment=experiment, folder="out", workers=2)
print(table.attrs["reused"])
"""


def test_a_local_sweep_keeps_to_loopback_and_resumes_after_a_kill(folder):
    (folder / "go.py").write_text(UNGUARDED)
    (folder / "hold").touch()
    first = psutil.Popen([sys.executable, "go.py"], stderr=subprocess.DEVNULL)
    try:
        until(lambda: list(folder.glob("out/points/*.json")))
        family = [first, *first.children(recursive=True)]
        listening = [c.laddr.ip for c in first.net_connections() if c.status == "LISTEN"]
    finally:
        first.send_signal(signal.SIGKILL)
        first.wait()
    assert set(listening) == {"127.0.0.1"}
    until(lambda: not any(p.is_running() and p.status() != "zombie" for p in family))
    (folder / "hold").unlink()
    second = subprocess.run([sys.executable, "go.py"], capture_output=True, text=True, check=True)
    assert int(second.stdout) >= 1 and "Traceback" not in second.stderr
    table = pd.read_csv("out/results.csv")
    assert table.square.tolist()[:3] == [25, 9, 16] and "worker died" in table.message[3]
