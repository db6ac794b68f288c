import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import neurocompile as nc
from neurocompile.errors import TargetError
from neurocompile.ir.graph import Graph
from neurocompile.ir.htm import SequenceMemory
from neurocompile.ir.nodes import Host, Input, Probe
from neurocompile.ir.signals import Sine, Table
from neurocompile.maths.htm import MemoryParameters
from neurocompile_brian2 import Brian2
from tests.brian2.circuits import (
    AWKWARD,
    DT,
    assert_same,
    bestiary,
    edge,
    loop,
    menagerie,
    menagerie_inputs,
    node,
    on_reference,
    relay,
    school,
)
from tests.htm.side_by_side import VARIANTS, stream, trained

WITHOUT_NEUROCOMPILE = """
import runpy, sys
sys.modules.update(neurocompile=None, neurocompile_brian2=None, numba=None, scipy=None)
runpy.run_path("run.py", run_name="__main__")
"""


both_forms = pytest.mark.parametrize("form", ["groups", "fused"])


def run_script(folder, *arguments):
    command = [sys.executable, "-c", WITHOUT_NEUROCOMPILE, *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def results_of(folder, *arguments):
    done = run_script(folder, *arguments)
    assert (done.returncode, done.stderr) == (0, "")
    with np.load(folder / "results.npz") as file:
        return dict(file)


def with_stored(circuit, inputs):
    return circuit.with_changed(
        replace(circuit[name], signal=Table(inputs[name])) for name in inputs
    )


def assert_exported_equals_a_run(model, folder, *arguments, inputs=None, **options):
    program = nc.compile(model, inputs=inputs)
    Brian2(**options).export(program.circuit, folder)
    results = results_of(folder, *arguments)
    program.run(steps=len(results["t"])).save(folder / "expected.npz")
    with np.load(folder / "expected.npz") as expected:
        assert_same(results, dict(expected), 1e-9)
        assert [(k, v.dtype) for k, v in results.items()] == [
            (k, v.dtype) for k, v in expected.items()
        ]
    return results


@pytest.mark.parametrize(
    ("make", "form"),
    [(menagerie, "groups"), (menagerie, "fused"), (bestiary, "fused"), (school, "groups")],
)
def test_the_script_equals_the_reference_engine(tmp_path, make, form):
    circuit, inputs = make(), menagerie_inputs(300)
    expected = on_reference(circuit, 300, inputs) | {"t": np.arange(1, 301) * DT}
    np.save(tmp_path / "kick.npy", inputs.pop("kick").ravel())
    assert Brian2(form=form).export(with_stored(circuit, inputs), tmp_path)
    assert_same(results_of(tmp_path, "-i", "kick=kick.npy"), expected, 1e-9)


def test_the_compiled_device_gives_the_same(tmp_path):
    np.save(tmp_path / "u.npy", np.sin(np.arange(200) / 20))
    model = nc.Model()
    x = model.population("double", 30)
    model.connect(model.input("u", 1), x)
    model.probe("spikes", x.spikes)
    given = ["-i", "u=u.npy", "--device", "cpp"]
    assert_exported_equals_a_run(model, tmp_path, *given, inputs={"u": tmp_path / "u.npy"})


def test_fusing_leaves_one_group_for_each_kind_of_work(tmp_path):
    def counts(populations, form):
        model = nc.Model()
        source = model.input("u", 1, 0.5)
        for index in range(populations):
            model.connect(source, source := model.population(f"stage {index}", 20))
        model.probe("out", source)
        Brian2(form=form).export(nc.compile(model, fidelity="literal").circuit, tmp_path)
        script = (tmp_path / "run.py").read_text("utf-8")
        return script.count("b2.NeuronGroup("), script.count('threshold="spikes')

    assert counts(3, "fused") == counts(9, "fused")
    assert (counts(9, "fused")[1], counts(9, "groups")[1]) == (1, 9)


HOSTILE = [
    *(AWKWARD, "'''\"\"\"\nraise SystemExit(9)", "\u202eжизнь\r{x}\\", "神経", "lambda", "b2"),
    *("data", "step", "synapses", "pre", "x_post", "N", "1st", "a", "A", "a_stateupdater"),
    *("a filter", "a__drive", "name" * 99),
]


@both_forms
def test_any_name_stays_text(tmp_path, form):
    model = nc.Model(HOSTILE[1])
    source = model.input(HOSTILE[0], 1, 0.5)
    for name in HOSTILE[1:]:
        model.connect(source, population := model.population(name, 10))
        model.probe(f"{name} ", population)
    results = assert_exported_equals_a_run(model, tmp_path, "--time", "0.03", form=form)
    assert list(results) == ["t", *(f"{name} " for name in HOSTILE[1:])]
    for file in ("run.py", "README.md"):
        assert "\u202e" not in (tmp_path / file).read_text("utf-8")


def test_the_script_can_be_watched_and_changed_as_it_says(tmp_path):
    model = nc.Model()
    cells = model.population("cells", 30)
    model.connect(model.input("u", 1, 0.5), cells)
    model.probe("spikes", cells.spikes)
    program = nc.compile(model)
    Brian2().export(program.circuit, tmp_path)
    expected = program.run(0.1)["spikes"]
    example = (tmp_path / "README.md").read_text("utf-8").split("```")[1].removeprefix("python")
    command = [sys.executable, "-c", example + "print(monitor.num_spikes)"]
    assert int(subprocess.check_output(command, cwd=tmp_path)) == expected.sum() > 0

    script, stepping = (tmp_path / "run.py").read_text("utf-8"), "    step.run(cells, LIF_STEP)\n"
    assert "cells.tau_rc = 20 * b2.ms" in script
    noise = next(line for line in script.splitlines(True) if "randn" in line)
    (tmp_path / "run.py").write_text(script.replace(stepping, noise + stepping), "utf-8")
    noisy = results_of(tmp_path, "--time", "0.1")["spikes"]
    assert (noisy != expected).any() and noisy.sum() == pytest.approx(expected.sum(), rel=0.1)


@pytest.mark.parametrize(
    ("variant", "period", "arrival", "form"),
    [
        ("lowered, tie-break", 1, "sample", "groups"),
        ("lowered, depolarise", 3, "hold", "fused"),
        ("first order", 2, "count", "groups"),
    ],
)
def test_a_frozen_layer_fires_as_in_a_run(tmp_path, variant, period, arrival, form):
    parameters = VARIANTS[variant]
    memory = trained(parameters, 400)
    memory.kill_share(0.1)
    fields = {"learn": False, "learned": memory.state(), "period": period, "arrival": arrival}
    layer = node(SequenceMemory, "layer", parameters=parameters, **fields)
    symbols, nodes, edges = list(stream(parameters, 100, seed=2)), [layer], []
    for index, port in enumerate(["columns", "feedback", "context"]):
        if size := layer.inputs[port]:
            rows = np.zeros((100, period, size))
            for step, symbol in enumerate(symbols):
                rows[step, step % period, symbol[index]] = 1
            nodes.append(node(Input, port, size=size, signal=Table(rows.reshape(-1, size))))
            edges.append(edge(port, "layer", np.eye(size), into=port))
    resets = Table(1.0 * (np.arange(100 * period)[:, None] % 23 == 0))
    nodes.append(node(Input, "reset", size=1, signal=resets))
    edges.append(edge("reset", "layer", 1.0, into="reset"))
    for port, size in layer.outputs.items():
        if port != "winner_cells":
            nodes.append(node(Probe, port, size=size))
            edges.append(edge("layer", port, np.eye(size), port))
    graph = Graph("frozen", DT, 0, tuple(nodes), tuple(edges))
    results = assert_exported_equals_a_run(graph, tmp_path, form=form)
    assert results["predicted_cells"].sum() > 100 and 0.1 < results["anomaly"].mean() < 0.9


def test_a_function_of_the_host_can_be_left_as_a_marked_input(tmp_path):
    said = {"source": [], "between": []}

    def overheard(host):
        return replace(host, call=lambda t, x: said[host.name].append(y := host.call(t, x)) or y)

    expected = on_reference(loop().with_changed(overheard(loop()[name]) for name in said), 200, {})
    Brian2(host="inputs").export(loop(), tmp_path)
    assert "# STAND-IN for host 'between'" in (tmp_path / "run.py").read_text("utf-8")
    np.save(tmp_path / "source.npy", said["source"])
    rows = ["\ufeffa,b", *(f"{a:.17g},{b:.17g}" for a, b in said["between"]), ""]
    (tmp_path / "between.csv").write_bytes("\r\n".join(rows).encode())
    results = results_of(tmp_path, "-i", "source=source.npy", "-i", "between=between.csv")
    np.testing.assert_allclose(results["out"], expected["out"], rtol=0, atol=1e-9)


@pytest.mark.parametrize("text", ["U[1],u[0]\n0.2,0.1", ",a,b\n0,0.1,0.2"])
def test_the_script_reads_a_header_as_a_run_does(tmp_path, text):
    Brian2().export(relay(2), tmp_path)
    (tmp_path / "u.csv").write_text(text)
    assert results_of(tmp_path, "-i", "u=u.csv")["out"].tolist() == [[0.2, 0.4]]


def test_an_endless_signal_is_stored_for_a_while_and_a_constant_for_good(tmp_path):
    sine = Sine(np.ones(1), np.ones(1), np.zeros(1))
    Brian2(seconds=0.25).export(relay(2, signal=sine), tmp_path)
    results = results_of(tmp_path)
    assert results["out"].shape == (250, 2)
    np.testing.assert_allclose(results["out"][:, 1], 2 * np.sin(2 * np.pi * results["t"]))
    assert "'u' ends at 0.25 s" in run_script(tmp_path, "--time", "1").stderr

    Brian2(seconds=0.25).export(relay(signal=nc.signals.steps({0.1: 3})), tmp_path)
    assert results_of(tmp_path, "--time", "0.5")["out"].ravel().tolist() == [0] * 100 + [6] * 400


EACH_IN_TURN = """
import sys, run
for line in sys.argv[1:]:
    sys.argv[1:] = line.split()
    try:
        run.main()
    except SystemExit as end:
        print(end.code)
"""


def test_the_script_refuses_bad_input(tmp_path, monkeypatch):
    Brian2().export(relay(2), tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    np.save(tmp_path / "good.npy", np.ones((5, 2)))
    np.save(tmp_path / "wide.npy", np.ones((5, 3)))
    (tmp_path / "timed.csv").write_text("Time (ms),a\n0,0.1")
    (tmp_path / "commas.csv").write_text("a,b\n0,1,0,2")
    messages = {
        "": "input 'u' needs -i",
        "-i u=wide.npy": "2 finite number",
        "-i u=absent.npy": "cannot read 'absent.npy'",
        "-i u=timed.csv": "column of times",
        "-i u=commas.csv": "columns of its header",
        "-i w=good.npy": "no input 'w'",
        "-i u=good.npy --device cpp": "--device cpp needs make",
    }
    command = [sys.executable, "-c", EACH_IN_TURN, *messages]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == ["2"] * len(messages)
    for message, line in zip(messages.values(), done.stderr.splitlines(), strict=True):
        assert message in line


@pytest.mark.parametrize(("level", "message"), [(0.9, "left its range"), (50, "past the headroom")])
def test_the_script_stops_where_a_run_does(tmp_path, level, message):
    model = nc.Model("integrator")
    total = model.lti("total", [[0]], [[10]], [[1]], neurons=50, range=(-1, 1))
    model.connect(model.input("u", 1), total, synapse=None)
    model.probe("out", total)
    program, rows = nc.compile(model), np.full(400, float(level))
    with pytest.raises(nc.Error, match=message) as refusal:
        program.run(inputs={"u": rows}, steps=len(rows))

    Brian2().export(program.circuit, tmp_path)
    np.save(tmp_path / "u.npy", rows)
    done = run_script(tmp_path, "-i", "u=u.npy")
    assert done.returncode == 2 and str(refusal.value).splitlines()[0] in done.stderr
    assert not (tmp_path / "results.npz").exists()


def test_the_script_stops_if_a_probe_grows_without_bound(tmp_path):
    Brian2().export(relay(gain=1e300), tmp_path)
    np.save(tmp_path / "u.npy", np.full(3, 1e300))
    done = run_script(tmp_path, "-i", "u=u.npy")
    assert done.returncode == 2 and "probe 'out' grew without bound" in done.stderr


@pytest.mark.parametrize(
    ("part", "message"),
    [
        (node(Host, "plant", size_in=1, size_out=1), "host 'plant': it calls Python"),
        (
            node(SequenceMemory, "layer", parameters=MemoryParameters()),
            "'layer': it grows synapses",
        ),
    ],
)
def test_what_a_script_cannot_hold_is_refused_by_name(tmp_path, part, message):
    with pytest.raises(TargetError, match=message):
        Brian2().export(relay().with_changed([part]), tmp_path)
    assert not list(tmp_path.iterdir())
