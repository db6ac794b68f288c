import gc
import os
import signal
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from neurocompile.engine.reference import Reference
from neurocompile.errors import RunError, TargetError
from neurocompile.ir.graph import Graph
from neurocompile.ir.learning import PES
from neurocompile.ir.neurons import LIF
from neurocompile_brian2 import Brian2
from tests.brian2.circuits import (
    DT,
    assert_same,
    bestiary,
    crowd,
    group,
    loop,
    menagerie,
    menagerie_inputs,
    on_reference,
    relay,
    school,
)


def start(circuit, **options):
    return Brian2(**options).lower(circuit).start()


def rows(signals, first, last):
    return {name: values[first:last] for name, values in signals.items()}


def test_exact_equals_the_reference_engine():
    inputs = menagerie_inputs(3000)
    expected = on_reference(menagerie(), 3000, inputs)
    assert expected["spikes"].sum() > 10_000 and expected["bursts"].max() > 1
    assert_same(start(menagerie()).advance(3000, inputs), expected, 1e-9)


@pytest.mark.parametrize("circuit", [bestiary(), school()], ids=lambda circuit: circuit.name)
def test_every_neuron_model_and_rule_equals_the_reference_engine_across_a_restore(circuit):
    inputs, reference = menagerie_inputs(1000), Reference().lower(circuit).start()
    expected = reference.advance(1000, inputs)
    assert all(np.ptp(values, axis=0).max() > 1e-5 for values in expected.values())
    first, second = start(circuit), start(circuit)
    assert_same(first.advance(400, rows(inputs, 0, 400)), rows(expected, 0, 400), 1e-9)
    second.restore(first.state())
    assert_same(second.advance(600, rows(inputs, 400, 1000)), rows(expected, 400, 1000), 1e-9)
    assert_same(*({n: d.read(n) for n in d.names()} for d in (second, reference)), 1e-9)


def test_functions_of_the_host_are_called_within_the_step_as_on_the_reference_engine():
    heard = {"ours": [], "reference": []}
    expected = on_reference(loop(sink=lambda t, x: heard["reference"].append([t, x])), 1500, {})
    circuit = loop(sink=lambda t, x: heard["ours"].append([t, x]))
    first, second = start(circuit), start(circuit)
    assert_same(first.advance(1, {}), rows(expected, 0, 1), 1e-9)
    second.restore(first.state())
    assert_same(second.advance(1499, {}), rows(expected, 1, 1500), 1e-9)
    np.testing.assert_allclose(*([[t, *x] for t, x in log] for log in heard.values()), atol=1e-9)


def test_a_function_may_read_the_device_and_a_run_outlives_its_failure():
    def between(t, x):
        return device.read("first.voltage")[:2] / (1 if t < 0.0105 else None)

    device = start(loop(between))
    beginning, expected = device.state(), device.advance(10, {})
    with pytest.raises(RunError, match=r"'between'.* failed at t = 0\.011 s"):
        device.advance(5, {})
    device.restore(beginning)
    assert_same(device.advance(10, {}), expected)


def test_fast_is_single_precision_and_close():
    inputs = menagerie_inputs(1000)
    expected = on_reference(menagerie(), 1000, inputs)
    results = start(menagerie(), precision="fast").advance(1000, inputs)
    assert 1e-9 < np.abs(results["rates"] - expected["rates"]).max() < 1e-3
    for name in ("spikes", "bursts"):
        np.testing.assert_allclose(results[name].sum(axis=0), expected[name].sum(axis=0), atol=2)


@pytest.mark.parametrize("precision", ["exact", "fast"])
def test_pieces_on_other_devices_equal_an_unbroken_run(precision):
    executable, inputs = Brian2(precision).lower(menagerie()), menagerie_inputs(300)
    unbroken, first, second = executable.start(), executable.start(), executable.start()
    expected = unbroken.advance(300, inputs)
    for begin, end in [(0, 1), (1, 1), (1, 120), (120, 121), (121, 300)]:
        assert_same(
            first.advance(end - begin, rows(inputs, begin, end)), rows(expected, begin, end)
        )
        second.restore(first.state())
        first, second = second, first


@pytest.mark.parametrize("circuit", [menagerie(), school()], ids=lambda circuit: circuit.name)
def test_arrays_are_read_and_written_as_on_the_reference_engine(circuit):
    devices = ours, reference = start(circuit), Reference().lower(circuit).start()
    inputs = menagerie_inputs(100)
    assert ours.names() == reference.names()
    for name in reference.names():
        changed = 0.9 * reference.read(name)
        for device in devices:
            device.write(name, changed)
    assert_same(ours.advance(100, inputs), reference.advance(100, inputs), 1e-9)
    assert_same(*({name: d.read(name) for name in d.names()} for d in devices), 1e-9)


def test_threads_change_nothing():
    circuit, inputs = crowd(), menagerie_inputs(200)
    executable = Brian2(threads=3).lower(circuit)
    teams = [
        name
        for name, cuts in executable.image.fixed.items()
        if name.endswith(".cuts") and len(cuts) == 4
    ]
    assert {name.partition("_")[0] for name in teams} == {"linear", "neurons"}
    shared = executable.start().advance(200, inputs)
    assert_same(shared, on_reference(circuit, 200, inputs), 1e-9)
    # The same build serves one thread, given no cuts.
    executable.image.fixed.update({name: executable.image.fixed[name][[0, -1]] for name in teams})
    assert_same(shared, executable.start().advance(200, inputs))


def test_a_neuron_model_or_rule_with_no_equations_is_refused_by_name(tmp_path):
    class Quadratic(LIF):
        def step_rule(self, dt):
            return 99, ()

    class Covariance(PES):
        number = 99

    circuit = school()
    for changed, message in [
        (replace(circuit["pre"], neuron=Quadratic()), r"(?s)'pre'.*Quadratic.*equations\.py"),
        (replace(circuit["pes"], rules=(Covariance(),)), r"(?s)'pes'.*Covariance.*rules\.py"),
    ]:
        for attempt in (Brian2().lower, partial(Brian2().export, folder=tmp_path)):
            with pytest.raises(TargetError, match=message):
                attempt(circuit.with_changed([changed]))


def test_neurons_run_with_no_inputs_or_probes():
    alone = Graph("alone", DT, 0, (group(np.random.default_rng(0), "a", LIF(), [(9, 1, 0)]),))
    ours, reference = start(alone), Reference().lower(alone).start()
    assert ours.advance(2500, {}) == reference.advance(2500, {}) == {}
    np.testing.assert_allclose(ours.read("a.voltage"), reference.read("a.voltage"), atol=1e-9)


def test_transfers_larger_than_a_pipe_do_not_block():
    values = np.random.default_rng(0).random((700_001, 1))
    assert np.array_equal(start(relay()).advance(len(values), {"u": values})["out"], 2 * values)


def test_a_dead_process_is_a_run_error():
    device = start(relay())
    os.kill(device.process.pid, signal.SIGKILL)
    with pytest.raises(RunError, match="ended in mid-run, with status -9"):
        device.advance(1, {"u": np.ones((1, 1))})
    with pytest.raises(RunError, match="closed"):
        device.state()


def test_the_process_ends_when_closed_or_collected():
    with closing(start(relay())) as closed:
        collected = start(relay())
        ids = closed.process.pid, collected.process.pid
    del collected
    gc.collect()
    for pid in ids:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


def test_the_process_ends_with_its_parent_which_never_imports_brian2():
    script = """
import os, sys
from neurocompile_brian2 import Brian2
from tests.brian2.circuits import relay
device = Brian2().lower(relay()).start()
os._exit(7 + ("brian2" in sys.modules))
"""
    # The device inherits standard error, so this returns only once the device has gone too.
    root = Path(__file__).parents[2]
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=root, capture_output=True, timeout=120
    )
    assert done.returncode == 7, done.stderr
