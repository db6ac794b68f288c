"""The GPU's network and kernels are run on the CPU, and compiled wherever nvcc is."""

import shlex
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from neurocompile.engine.reference import Reference
from neurocompile.errors import TargetError
from neurocompile.maths.htm import TemporalMemory
from neurocompile_brian2 import Brian2Cuda, cuda
from neurocompile_brian2.layer import structure_of
from tests.brian2.circuits import (
    assert_same,
    bestiary,
    loop,
    menagerie,
    menagerie_inputs,
    relay,
    school,
)
from tests.htm.side_by_side import NOTHING, SMALL, VARIANTS, SideBySide, both_ways

needs_gpu = pytest.mark.skipif(not cuda.gpu_architecture(), reason="there is no GPU")
needs_brian2cuda = pytest.mark.skipif(not find_spec("brian2cuda"), reason="it needs brian2cuda")


@pytest.fixture(
    params=[
        "cpu",
        pytest.param("mock", marks=needs_brian2cuda),
        pytest.param("gpu", marks=needs_gpu),
    ]
)
def device(request, monkeypatch):
    """With "mock", brian2cuda's own code runs on a stand-in for CUDA."""
    if request.param == "mock":
        compiler = Path(__file__).parent / "mock_cuda/nvcc.py"
        monkeypatch.setenv("CUDACXX", shlex.join([sys.executable, str(compiler)]))
        monkeypatch.setattr(cuda, "gpu_architecture", lambda: "sm_90")
    return "cpu" if request.param == "cpu" else "gpu"


@pytest.mark.parametrize("make", [menagerie, bestiary, school, loop])
def test_parallel_kernels_equal_the_reference_engine_across_a_restore(make, device):
    executable, reference = (
        Brian2Cuda(device=device).lower(make()),
        Reference().lower(make()).start(),
    )
    first, second, inputs = executable.start(), executable.start(), menagerie_inputs(300)
    assert_same(first.advance(300, inputs), reference.advance(300, inputs), 1e-9)
    second.restore(first.state())
    assert_same(second.advance(300, inputs), reference.advance(300, inputs), 1e-9)
    assert_same(*({n: d.read(n) for n in d.names()} for d in (second, reference)), 1e-9)


def test_single_precision_stays_close(device):
    inputs = menagerie_inputs(1000)
    expected = Reference().lower(menagerie()).start().advance(1000, inputs)
    results = Brian2Cuda("fast", device).lower(menagerie()).start().advance(1000, inputs)
    assert 1e-9 < np.abs(results["rates"] - expected["rates"]).max() < 1e-3
    np.testing.assert_allclose(
        results["spikes"].sum(axis=0), expected["spikes"].sum(axis=0), atol=2
    )


@both_ways
@pytest.mark.parametrize("variant", ["lowered, tie-break", "lowered, depolarise", "slots reused"])
def test_parallel_cells_and_segments_spike_as_in_the_algorithm(variant, learns, device):
    target = Brian2Cuda(device=device)
    pair = SideBySide(target, VARIANTS[variant], learns, training=0 if learns else 400)
    assert pair.run(250) > 50
    pair.run_through_disturbances()


@needs_brian2cuda
@pytest.mark.skipif(not shutil.which("nvcc"), reason="it needs nvcc")
@pytest.mark.parametrize("model", ["population", "learning", "segments"])
def test_the_cuda_project_compiles_and_links(model):
    target = Brian2Cuda("fast" if model == "population" else "exact", architecture="sm_90")
    if model == "segments":
        structure = structure_of(columns=24, cells=96, basal=4096, apical=4096)
    else:
        structure = target.lower(menagerie() if model == "population" else school()).structure
    program = target.toolchain.program_for(structure).read_bytes()
    assert program.startswith(b"\x7fELF") and b".nv_fatbin" in program
    assert b"sums_kernel" in program and b"libcurand" not in program


def test_without_a_gpu_a_run_is_refused_before_any_build(monkeypatch):
    monkeypatch.setattr(cuda, "gpu_architecture", lambda: None)
    monkeypatch.setenv("CUDACXX", "false")
    executable = Brian2Cuda().lower(relay())
    layer = Brian2Cuda().lower_layer(TemporalMemory(SMALL), True)
    assert layer.facts["basal segments"] == 0
    for start in (executable.start, lambda: layer.fire(NOTHING, NOTHING)):
        with pytest.raises(TargetError, match=r"(?s)needs an NVIDIA GPU.*-t brian2,"):
            start()


def test_a_missing_toolkit_is_named_with_the_way_out(monkeypatch):
    monkeypatch.setenv("CUDACXX", "no-such-compiler")
    with pytest.raises(
        TargetError, match=r"(?s)brian2cuda.*extra 'cuda'|no-such-compiler'.*CUDACXX"
    ):
        Brian2Cuda(architecture="sm_90").lower(relay())


@pytest.mark.parametrize(
    ("script", "found"), [("echo 12.0; echo 8.6", "sm_86"), ("echo No devices; exit 6", None)]
)
def test_the_oldest_gpu_sets_the_architecture(tmp_path, monkeypatch, script, found):
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert cuda.gpu_architecture.__wrapped__() == found
