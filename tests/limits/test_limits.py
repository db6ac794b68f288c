import os
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

import neurocompile as nc
from neurocompile.ir.hdf5 import read_tree
from neurocompile.memory import group_limits
from tests.limits.oversized import CASES

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "tests/formats/v1"
OPENERS = [nc.load, nc.Result.load, read_tree, lambda path: nc.Model().input("u", 1, path)]

needs_a_cap = pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps address space")


def output_of(*arguments):
    command = [sys.executable, "-m", *arguments]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert not done.returncode, done.stdout + done.stderr
    return done.stdout.splitlines()


@needs_a_cap
def test_what_is_too_large_is_refused_by_an_estimate_under_a_2_gb_cap():
    lines = output_of("tests.limits.oversized")
    assert len(lines) == len(CASES)
    assert [line for line in lines if " refused " not in line or "not enough" in line] == []


@needs_a_cap
def test_damaged_files_give_a_result_or_an_error():
    rows = [line.split() for line in output_of("benchmarks.fuzz", "--cases", "12")[1:]]
    assert len(rows) >= 9 and all(int(row[2]) for row in rows) and any(int(row[1]) for row in rows)


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/", {"memory.max": "2000"}),
        ("0::/job/step", {"job/memory.max": "2000", "job/step/memory.max": "max"}),
        ("4:memory:/docker/a:b\n1:cpu:/\n0::/", {"memory/memory.limit_in_bytes": "2000"}),
    ],
)
def test_a_containers_limit_is_seen(tmp_path, groups, files):
    assert not list(group_limits(tmp_path))
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert list(group_limits(tmp_path)) == [2000]


def link_out(file, other):
    file["extra"] = h5py.ExternalLink(other, "/data")


def store_outside(file, other):
    file.create_dataset("graph/extra", (4,), "u1", external=[(other, 0, 4)])


def map_from_outside(file, other):
    layout = h5py.VirtualLayout((4,), "f8")
    layout[:] = h5py.VirtualSource(other, "data", (4,))
    file.create_virtual_dataset("extra", layout)


def loop(file, other):
    file["graph/again"] = file["graph"]


def link_inside(file, other):
    file["again"] = h5py.SoftLink("/again")


def declare_much(file, other):
    file.create_dataset("graph/extra", (10**6, 10**6), "f8", chunks=(100, 100))


def declare_huge_chunks(file, other):
    file.create_dataset("extra", (1,), "f8", maxshape=(None,), chunks=(2**28,))


def nest(file, other):
    file.create_group("/".join(["deep"] * 3000))


def ask_for_a_plug_in(file, other):
    file.create_dataset("extra", (4,), "f8", compression=32001, allow_unknown_filter=True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (link_out, "points at another file"),
        (store_outside, "points at another file"),
        (map_from_outside, "points at another file"),
        (loop, "link to another of its parts"),
        (link_inside, "link to another of its parts"),
        (declare_much, r"declares 7,450\.6 GiB"),
        (declare_huge_chunks, r"declares 2\.0 GiB"),
        (nest, "nest more than 64"),
        (ask_for_a_plug_in, "plug-in"),
    ],
)
def test_a_file_that_is_not_plain_is_refused_by_every_reader(tmp_path, change, cause):
    with h5py.File(other := tmp_path / "other.h5", "w") as file:
        file["data"] = np.ones(4)
    (path := tmp_path / "file.h5").write_bytes((SAMPLES / "graph.h5").read_bytes())
    with h5py.File(path, "r+") as file:
        change(file, str(other))
    for opened in OPENERS:
        with pytest.raises(nc.FileError, match=cause):
            opened(path)


@pytest.mark.parametrize(
    ("tree", "cause"),
    [
        ("[" * 100_000 + "]" * 100_000, "RecursionError"),
        ('{"record": "Host", "fields": {"call": "exit"}}', "cannot have that call"),
        ('{"record": "Graph", "fields": {"name": "x", "dt": "0.1", "seed": 0}}', "that dt"),
        (str([{"array": "uint8", "start": 0, "shape": [4]}] * 2).replace("'", '"'), "add up"),
    ],
    ids=["deep", "code", "type", "shared"],
)
def test_a_record_holds_only_what_its_class_declares(tmp_path, tree, cause):
    with h5py.File(tmp_path / "file.h5", "w") as file:
        file.attrs.update(format=np.bytes_("neurocompile"), version=1)
        file["graph/tree"] = np.frombuffer(tree.encode(), np.uint8)
        file["graph/uint8"] = np.zeros(4, np.uint8)
    with pytest.raises(nc.FileError, match=cause):
        nc.load(tmp_path / "file.h5")


def test_text_that_would_hang_hdf5_is_refused(tmp_path):
    texts = {"empty": "", "some": "text", "many": ["row" * n for n in range(900)]}
    with h5py.File(path := tmp_path / "file.nir", "w") as file:
        file.update(texts)
    assert {name: np.asarray(text).tolist() for name, text in read_tree(path).items()} == texts
    content = bytearray(path.read_bytes())
    first_entry = content.index(b"GCOL") + 16
    content[first_entry : first_entry + 16] = bytes(16)
    path.write_bytes(content)
    with pytest.raises(nc.FileError, match="text in it"):
        nc.load(path)


def test_a_pipe_is_not_waited_on(tmp_path):
    os.mkfifo(tmp_path / "file.h5")
    with pytest.raises(nc.FileError, match="not a plain file"):
        nc.load(tmp_path / "file.h5")
