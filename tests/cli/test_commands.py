import json
import logging
import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest

import neurocompile as nc
from neurocompile.cli import main
from neurocompile.runtime.program import Program

DELAY = Path(__file__).parents[2] / "examples/delay.py"
TAXI = Path(os.environ.get("NEUROCOMPILE_DATA", "../shared/data")).resolve()
TAXI /= "nab/realKnownCause/nyc_taxi.csv"
SCRIPT = """
import warnings
import neurocompile as nc

def build(neurons=60, extra="", span=None):
    print("building")
    warnings.warn("a library's worry")
    model = nc.Model("[red]small")
    cells = model.population("cells", neurons)
    model.connect(model.input("u", 1, nc.signals.sine(2, 0.8), range=span), cells)
    model.probe("out", cells, synapse=0.02)
    if extra == "gate":
        model.connect("u", cells.neurons, transform=0.1)
    if extra == "fussy":
        calls = iter(range(100))
        model.host("fussy", lambda t, x: next(calls))
    return model
"""


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("m.py").write_text(SCRIPT)

    def run(line, *more):
        return main([*line.split(), *map(str, more)]), *capsys.readouterr()

    return run


@pytest.fixture
def facts(cli):
    def facts(line, *more):
        status, out, err = cli(line, *more, "--json")
        assert status == 0, err
        return json.loads(out)

    return facts


def test_run_reports_scores_and_writes(cli, recwarn):
    status, out, err = cli("run m.py -o out.npz --plot out.png")
    assert (status, err, recwarn.list) == (0, "", [])
    assert "[red]small" in out and "probe 'out'  NRMSE 0.0" in out
    assert np.load("out.npz")["out"].shape == (4000, 1)
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")


def test_flags_reach_the_model(facts):
    line = "run m.py --time 0.2 -p neurons=33 -O fidelity=literal -O precision=fast --seed"
    first, again, other = (facts(line, seed) for seed in (1, 1, 2))
    assert first["steps"] == 200
    assert (first["report"]["neurons"], first["report"]["fidelity"]) == (33, "literal")
    assert first["scores"] == again["scores"] != other["scores"]


def test_a_file_gives_the_input_its_range_and_the_run_its_length(facts):
    Path("u.csv").write_text("u\n300\n900\n600\n")
    answer = facts("run m.py -i u=u.csv --rate 5")
    assert answer["steps"] == 600 and answer["scores"][0]["nrmse"] < 0.1


@pytest.mark.parametrize(("extra", "reason"), [("gate", "no ideal"), ("fussy", "ideal failed")])
def test_a_run_outlives_its_ideal(facts, extra, reason):
    (score,) = facts(f"run m.py --time 0.1 -o out.csv -p extra={extra}")["scores"]
    assert score["nrmse"] is None and reason in score["remark"]
    assert len(Path("out.csv").read_text().splitlines()) == 101


@pytest.mark.parametrize("target", ["reference", "loihi"])
def test_a_compiled_file_runs_on_its_own_target(facts, target):
    facts(f"compile m.py -t {target} -o image.h5")
    facts(f"run m.py -t {target} --time 0.2 -o direct.csv")
    assert facts("run image.h5 --time 0.2 -o saved.csv")["report"]["target"] == target
    assert Path("saved.csv").read_text() == Path("direct.csv").read_text()


@pytest.mark.parametrize("command", ["run --time 0.2", "inspect", "compile -o image.h5"])
def test_the_full_report_as_a_page_and_as_json(facts, command):
    answer, has_run = facts(f"{command} m.py -t loihi --report page.html"), "run" in command
    assert "page.html" in answer["written"]
    assert answer["layout"]["cores"][0]["load"]["compartments"] == 60
    assert ("estimated_cost" in answer) == has_run
    assert ("Energy and time" in Path("page.html").read_text()) == has_run


def test_a_plain_run_estimates_its_cost_and_works_out_no_more(cli, monkeypatch):
    monkeypatch.delattr("neurocompile.report.findings.replay")
    monkeypatch.delattr("neurocompile.report.findings.Realised")
    monkeypatch.delattr("neurocompile_loihi.target.details_of")
    out = cli("run m.py -t loihi --time 0.2")[1]
    for words in ("Estimated", "davies-2018", "sana-fe", "synaptic events", "population 'cells'  "):
        assert words in out
    assert "Estimated" not in cli("run m.py --time 0.2")[1]


def test_no_ideal_rules_out_every_second_run(facts):
    assert facts("run m.py --time 0.1")["headroom"]["parts"]
    answer = facts("run m.py --time 0.1 --no-ideal --report page.html")
    assert not answer["scores"] and not answer["headroom"]["parts"]


@pytest.mark.parametrize("target", ["ideal", "reference", "loihi"])
def test_a_faint_input_gets_a_warning(cli, facts, target):
    line = f"run m.py -t {target} --time 0.5 -p span="
    assert "input 'u' used only 4.0% of its range" in cli(f"{line}(-20,20)")[1]
    assert len(facts(f"{line}(-20,20)")["warnings"]) == 1
    assert not facts(f"{line}(-15,15)")["warnings"]


def test_a_range_that_does_not_matter_gets_no_warning(facts):
    assert not facts("run m.py --time 0.1 -p span=(-20,20) -O fidelity=literal")["warnings"]


def test_only_our_own_log_is_shown(cli, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])  # pytest's
    says = "logging.getLogger('neurocompile').warning('ours'); logging.getLogger('x').error('not')"
    Path("m.py").write_text(f"import logging; {says}{SCRIPT}")
    assert cli("inspect m.py")[2] == "ours\n"


def test_a_table_in_place_of_the_model_is_told_apart(cli):
    Path("u.csv").write_text("1\n2\n")
    assert "'u.csv' is not a model" in cli("run u.csv")[2]


def test_the_version_is_shown(cli):
    assert cli("--version")[:2] == (0, f"neurocompile {version('neurocompile')}\n")


def test_an_input_may_lie_in_the_home_folder(facts, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    np.save("u.npy", np.linspace(0, 1, 7))
    assert facts("run m.py -t ideal -i u=~/u.npy")["steps"] == 7


def test_brian2_compiles_to_a_folder(facts):
    facts("compile m.py -t brian2 -o project")
    assert Path("project/run.py").is_file()


def test_a_model_goes_to_nir_and_runs_from_there(cli, facts):
    assert facts("compile m.py -o model.nir")["written"] == ["model.nir"]
    np.save("u.npy", np.full(50, 0.5))
    assert facts("run model.nir -i u=u.npy -O dt=0.001 -O cache=false")["steps"] == 50


def test_the_cache_can_be_cleared(cli, monkeypatch):
    monkeypatch.setenv("NEUROCOMPILE_CACHE", "cache")
    Path("cache/circuits").mkdir(parents=True)
    Path("cache/circuits/entry").write_text("kept")
    assert cli("clear-cache")[0] == 0 and not Path("cache/circuits/entry").exists()


def test_check_exits_1_on_divergence(cli, facts):
    assert facts("check m.py --time 0.5")["passed"]
    status, out, _ = cli("check m.py --time 0.5 -p neurons=1")
    assert status == 1 and "population 'cells' is the first to diverge" in out
    assert cli("check m.py --time 0.5 -p neurons=1 --tolerance 5")[0] == 0


def test_inspect_shows_each_level(cli, facts):
    assert "Population cells neurons=60" in cli("inspect m.py --draw graph.svg")[1]
    assert "<svg" in Path("graph.svg").read_text()
    circuit = facts("inspect m.py -t reference")
    assert circuit["report"]["neurons"] == 60
    assert "NeuronGroup" in [node["kind"] for node in circuit["nodes"]]
    assert "Sum cells" in cli("inspect m.py -t ideal --after drop_neurons")[1]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("walk", "No such command"),
        ("run", "MODEL"),
        ("run m.py --fast", "--fast"),
        ("run m.py --time soon", "--time"),
        ("run m.py --time nan", "nan"),
        ("run m.py --time -1", "-1"),
        ("run m.py --time 1e9", "GiB"),
        ("run m.py --seed -1", "seed"),
        ("run m.py --rate 5", "-i NAME=FILE"),
        ("run absent.py", "absent.py"),
        ("run broken.py", "broken.py:2: ZeroDivisionError"),
        ("run damaged.h5", "damaged"),
        ("run m.py -t chip", "no target 'chip'"),
        ("run m.py -i u", "NAME=FILE"),
        ("run m.py -i v=u.csv", "no input 'v'"),
        ("run m.py -i u=u.csv", "u.csv"),
        ("run m.py -i u=u.csv -o u.csv", "reads it"),
        ("run m.py -p size=3", "size"),
        ("run m.py -p neurons=1 -p neurons=2", "twice"),
        ("run m.py -O seed=3", "-O seed"),
        ("run m.py -O fidelity=high", "intent, literal"),
        ("run m.py -O precision=[1]", "exact, fast"),
        ("run broken.py -o out.xlsx", ".npz, .csv, .h5"),
        ("run broken.py --plot nowhere/out.png", "no folder"),
        ("run broken.py --report page.pdf", ".html"),
        ("compile m.py -t loihi -o a.html --report a.html", "-o names it too"),
        ("inspect m.py --after prune_dead --report page.html", "--after"),
        ("compile m.py -o image.h5", "--target"),
        ("compile m.py -t ideal -o other.py", "script"),
        ("check m.py --tolerance -1", "tolerance"),
        ("inspect m.py --after polish", "prune_dead"),
    ],
)
def test_bad_input_gets_exit_2_and_one_message(cli, line, cause):
    Path("broken.py").write_text("x = 1\nx / 0\n")
    Path("damaged.h5").write_bytes(b"\x89HDF\r\n\x1a\n" + bytes(50))
    status, out, err = cli(line)
    assert (status, out.replace("building\n", "")) == (2, "")
    assert err.startswith("error: ") and cause in err and len(err.splitlines()) == 2


def test_ctrl_c_is_quiet(cli, monkeypatch):
    def interrupt(*arguments, **keywords):
        raise KeyboardInterrupt

    monkeypatch.setattr(Program, "run", interrupt)
    status, _, err = cli("run m.py -t ideal -o out.csv")
    assert (status, err.strip(), Path("out.csv").exists()) == (130, "", False)


def test_a_terminal_gets_a_progress_bar(cli, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    assert "running on ideal" in cli("run m.py -t ideal")[2]


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "neurocompile.cli", "run", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--plot" in done.stdout and "typer" in done.stderr and "numpy" not in done.stderr


@pytest.mark.skipif(not TAXI.exists(), reason="NEUROCOMPILE_DATA does not hold the NAB taxi counts")
def test_the_delay_network_on_taxi_counts(facts):
    answer = facts("run -t loihi --rate 50 -o out.csv --plot out.png", DELAY, "-i", f"u={TAXI}")
    assert answer["report"]["cores"] >= 2 and answer["scores"][0]["nrmse"] < 0.05
    assert len(Path("out.csv").read_text().splitlines()) == 1 + 206_400


def test_a_nir_file_may_be_named_as_hdf5(facts):
    facts("compile m.py -o m.nir")
    Path("m.h5").write_bytes(Path("m.nir").read_bytes())
    assert facts("inspect m.h5")["edges"] == facts("inspect m.nir")["edges"] != []
    assert nc.load("m.h5").dt == nc.compile("m.h5", dt=0.001).graph.dt


@pytest.mark.parametrize(
    "synapse", ["[0.02, 0], [0.02, 1]", "[1], [1, 0]", "[0.5, -0.5, 0], [1], analog=False"]
)
def test_a_filter_with_no_time_constant_is_scored_and_reported(facts, synapse):
    Path("m.py").write_text(SCRIPT.replace("synapse=0.02", f"synapse=nc.Filter({synapse})"))
    answer = facts("run m.py --time 0.3 --report m.html")
    assert "20 ms filter" in answer["scores"][0]["remark"]
    assert ">filter<" in Path("m.html").read_text("utf-8")
