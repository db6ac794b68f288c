"""On every target, a sequence memory's cells are those of the algorithm, at every step."""

from pathlib import Path

import numpy as np
import pytest

import neurocompile as nc
from neurocompile.maths.htm import MemoryParameters, TemporalMemory
from neurocompile.target import target_names

pytestmark = pytest.mark.parametrize("target", target_names())

STEPS, SEED, COLUMNS, CELLS, OUTSIDE = 150, 5, 48, 4, 12
OPTIONS = {
    "activation_threshold": 4,
    "matching_threshold": 3,
    "sample": 6,
    "max_synapses": 8,
    "increment": 0.2,
    "context_size": OUTSIDE,
    "feedback_size": OUTSIDE,
    "lowered_threshold": 3,
}
PORTS = ("active_cells", "winner_cells", "predicted_cells", "predicted_columns", "apical_cells")


def stream():
    random, steps = np.random.default_rng(0), np.arange(STEPS)
    words = np.array([[0, 1, 2, 3, 7], [4, 1, 2, 5, 6]])
    chosen = np.repeat(random.integers(2, size=STEPS // 5), 5)
    columns = np.arange(COLUMNS) // 6 == words[chosen, steps % 5][:, None]
    announced = np.arange(OUTSIDE) // 6 == chosen[:, None]
    return {
        "columns": columns ^ (random.random(columns.shape) < 0.01),
        "feedback": announced & (random.random((STEPS, 1)) < 0.6),
        "context": announced & (random.random((STEPS, 1)) < 0.2),
        "reset": (steps % 15 == 0)[:, None],
        "learn": (steps % 40 < 34)[:, None],
        "kill_share": 0.15 * (steps >= 103)[:, None],
        "kill_cells": np.outer(steps == 122, np.arange(COLUMNS * CELLS) % 11 == 0),
    }


def declared(mode="tie-break"):
    model = nc.Model()
    layer = model.sequence_memory("layer", COLUMNS, CELLS, seed=SEED, apical_mode=mode, **OPTIONS)
    for port, rows in stream().items():
        model.connect(model.input(port, rows.shape[1]), getattr(layer, port))
    for port in (*PORTS, "anomaly"):
        model.probe(port, getattr(layer, port))
    return model


def algorithm(mode="tie-break"):
    return TemporalMemory(MemoryParameters(COLUMNS, CELLS, apical_mode=mode, **OPTIONS), SEED)


def rows(first, last):
    return {port: data[first:last] for port, data in stream().items()}


def assert_follows(result, memory, inputs, learns=True):
    for step in range(result.steps):
        on = {port: np.flatnonzero(data[step]) for port, data in inputs.items()}
        memory.kill_share(inputs["kill_share"][step, 0])
        memory.kill(on["kill_cells"])
        if len(on["reset"]):
            memory.reset()
        learn = learns and len(on["learn"]) > 0
        anomaly = memory.step(on["columns"], learn, feedback=on["feedback"], context=on["context"])
        assert result["anomaly"][step, 0] == anomaly, step
        for port in PORTS:
            found = np.flatnonzero(result[port][step])
            assert found.tolist() == getattr(memory, port).tolist(), (step, port)
    assert result["apical_cells"].any() and (result["anomaly"] == 0).any()


@pytest.mark.parametrize("mode", ["tie-break", "depolarise"])
def test_learning_on_line(target, mode):
    result = nc.compile(declared(mode), target).run(inputs=stream())
    assert_follows(result, algorithm(mode), stream())


def test_trained_on_reference_and_deployed_frozen(target, tmp_path):
    memory = algorithm()
    with nc.compile(declared()).start() as stepper:
        assert_follows(stepper.advance(92, rows(0, 92)), memory, rows(0, 92))
        nc.save(stepper.learned_model(frozen=True), tmp_path / "learned.h5")
    memory.reset()
    result = nc.compile(tmp_path / "learned.h5", target).run(inputs=rows(92, STEPS))
    assert_follows(result, memory, rows(92, STEPS), learns=False)


def test_a_checkpoint_resumes_in_mid_sequence(target, tmp_path):
    program, memory = nc.compile(declared(), target), algorithm()
    with program.start() as stepper:
        assert_follows(stepper.advance(67, rows(0, 67)), memory, rows(0, 67))
        assert_follows(stepper.advance(40, rows(67, 107)), memory, rows(67, 107))
        stepper.save(tmp_path / "checkpoint.h5")
    with program.start() as stepper:
        stepper.restore(tmp_path / "checkpoint.h5")
        assert_follows(stepper.advance(43, rows(107, STEPS)), memory, rows(107, STEPS))


def test_the_report_says_what_runs_where(target):
    report = nc.compile(declared(), target).report
    (work,) = report.on_host
    assert ("learning of" in work) == (target not in ("ideal", "reference"))
    assert bool(report.cores) == (target == "loihi")


def test_context_and_feedback_tell_abcd_from_xbcy(target, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples" / "htm")
    from context import CASES, outcomes

    assert list(outcomes(target)) == [(case, case.active, case.predicted) for case in CASES]


def test_neurons_feed_a_layer_and_follow_it(target):
    model, period = nc.Model(), 0.1
    sensor = model.population("sensor", 200)
    model.connect(model.input("u", 1, lambda t: 0.6 if (t - 1e-4) % 0.2 < 0.1 else -0.6), sensor)
    code = model.encoder("code", range=(-0.3, 0.3), size=40, active_bits=20, period=period)
    model.connect(sensor, code, synapse=0.01)
    layer = model.sequence_memory("layer", 40, 1, period=period)
    model.connect(code, layer)
    surprise, expected = model.population("surprise", 200), model.population("expected", 200)
    model.connect(layer.anomaly, surprise)
    model.connect(layer.predicted_columns, expected, transform=np.repeat([-3.0, 3.0], 20) / 20)
    model.probe("surprise", surprise, synapse=0.02)
    model.probe("expected", expected, synapse=0.02)
    result = nc.compile(model, target).run(1.6)
    np.testing.assert_allclose(result["surprise"][[390, 1590], 0], [1, 0], atol=0.1)
    np.testing.assert_allclose(result["expected"][[390, 1490, 1590], 0], [0, 3, -3], atol=0.4)
