"""HTM's nodes in a model: wiring, periods, ranges, gaps, files and refusals."""

import numpy as np
import pytest

import neurocompile as nc
from neurocompile.maths import htm

VALUES = np.where(np.arange(240) % 53 == 17, np.nan, np.arange(240) % 6)
TIMES = 4 * 3600.0 * np.arange(240)
STREAM = {"value": VALUES, "time": TIMES}


def chain(**timing):
    model = nc.Model()
    value = model.input("value", range=(0, 5))
    codes = [
        model.encoder("number", value, **timing),
        model.encoder("date", model.input("time"), "date", **timing),
    ]
    pooler = model.spatial_pooler("pooler", codes, 256, active_columns=20, seed=1, **timing)
    layer = model.sequence_memory("layer", 256, 2, seed=2, **timing)
    model.connect(pooler, layer)
    rows = {"learning_period": 20, "probation": 40}
    likelihood = model.anomaly_likelihood("likelihood", layer.anomaly, value, **rows, **timing)
    model.probe("score", likelihood.log_score)
    model.probe("forecast", model.predictor("predictor", layer, value, **timing))
    model.probe("columns", pooler)
    return model


def test_a_chain_equals_its_algorithms():
    result = nc.compile(chain()).run(inputs=STREAM)
    number, date = htm.ScalarEncoder(0, 5), htm.DateEncoder()
    pooler = htm.SpatialPooler(htm.PoolerParameters((400 + date.size,), (256,), 20), 1)
    memory = htm.TemporalMemory(htm.MemoryParameters(256, 2), 2)
    likelihood = htm.AnomalyLikelihood(htm.LikelihoodParameters(20, 40))
    predictor = htm.Predictor(htm.PredictorParameters(512, 0, 5))
    for step, (value, time) in enumerate(zip(VALUES, TIMES, strict=True)):
        raw = memory.step(pooler.step(np.append(number.encode(value), 400 + date.encode(time))))
        assert result["score"][step, 0] == htm.log_score(likelihood.step(raw, value))
        assert result["forecast"][step, 0] == min(predictor.step(memory.active_cells, value), 5)
    assert result["columns"].dtype == np.int32


@pytest.mark.parametrize("timing", [{}, {"period": 0.003, "arrival": "hold"}], ids=str)
def test_a_saved_program_resumes_from_a_checkpoint(timing, tmp_path):
    program = nc.compile(chain(**timing))
    whole = program.run(inputs=STREAM)
    nc.save(program, tmp_path / "program.h5")
    with program.start() as stepper:
        stepper.advance(101, {name: rows[:101] for name, rows in STREAM.items()})
        stepper.save(tmp_path / "state.h5")
    with nc.load(tmp_path / "program.h5").start() as stepper:
        stepper.restore(tmp_path / "state.h5")
        rest = stepper.advance(139, {name: rows[101:] for name, rows in STREAM.items()})
    for name in whole:
        np.testing.assert_array_equal(rest[name], whole[name][101:])


def test_a_frozen_model_forecasts_and_learns_no_more():
    with nc.compile(chain()).start() as stepper:
        stepper.advance(240, STREAM)
        learned = stepper.learned_model(frozen=True)
    with nc.compile(learned).start() as stepper:
        forecast = stepper.advance(16, {name: rows[:16] for name, rows in STREAM.items()})
        after = stepper.learned_model()
    np.testing.assert_allclose(forecast["forecast"][2:15, 0], VALUES[3:16])
    for part, array in ("pooler", "permanences"), ("predictor", "weights"):
        np.testing.assert_array_equal(after[part].learned[array], learned[part].learned[array])


def test_a_damaged_state_is_refused_and_changes_nothing():
    with nc.compile(chain()).start() as stepper:
        damaged = stepper.state()
        damaged[next(key for key in damaged if key.endswith("layer/heard"))] = np.array([-1])
        stepper.advance(240, STREAM)
        before = stepper.state()
        with pytest.raises(nc.InputError, match=r"sequence memory 'layer'.*damaged"):
            stepper.restore(damaged)
        np.testing.assert_equal(stepper.state(), before)


@pytest.mark.parametrize(
    ("arrival", "taken"), [("sample", [None, 1]), ("hold", [2, 1]), ("count", [3, 4])]
)
def test_what_a_period_makes_of_its_steps(arrival, taken):
    model = nc.Model()
    options = {"categories": 5, "active_bits": 1, "period": 0.003, "arrival": arrival}
    model.probe("bits", model.encoder("code", model.input("u"), "category", **options))
    values = [1, 2, np.nan, 3, 0, 1, 4]
    with nc.compile(model).start() as stepper:
        bits = [stepper.advance(1, {"u": value})["bits"][0] for value in values]
    first, second = ([] if value is None else [value + 1] for value in taken)
    assert [np.flatnonzero(row).tolist() for row in bits] == [[]] * 2 + [first] * 3 + [second] * 2
    np.testing.assert_array_equal(nc.compile(model).run(inputs={"u": values})["bits"], bits)


@pytest.mark.parametrize("target", ["ideal", "reference"])
def test_two_layers_in_a_loop_equal_their_algorithms(target):
    model, options = nc.Model(), {"columns": 60, "cells": 2, "seed": 0}
    lower = model.sequence_memory("lower", feedback_size=120, **options)
    upper = model.sequence_memory("upper", **options)
    model.connect(model.input("columns", 60), lower)
    model.connect(lower.predicted_columns, upper)
    model.connect(upper, lower.feedback, delay=model.dt)
    model.probe("apical", lower.apical_cells)
    columns = np.arange(60) // 20 == np.arange(50)[:, None] % 3
    result = nc.compile(model, target).run(inputs={"columns": columns})
    below = htm.TemporalMemory(htm.MemoryParameters(60, 2, feedback_size=120))
    above = htm.TemporalMemory(htm.MemoryParameters(60, 2))
    for row, apical in zip(columns, result["apical"], strict=True):
        below.step(np.flatnonzero(row), feedback=above.active_cells)
        above.step(below.predicted_columns)
        np.testing.assert_array_equal(np.flatnonzero(apical), below.apical_cells)
    assert result["apical"].any()


def test_a_classifier_labels_what_it_was_taught():
    model = nc.Model()
    code = model.encoder("code", model.input("u", range=(0, 2)), "random", buckets=100)
    model.probe("label", model.classifier("classifier", code, model.input("label"), categories=3))
    values = np.arange(60) % 3
    labels = np.where(np.arange(60) < 30, 2 - values, np.nan)
    result = nc.compile(model).run(inputs={"u": values, "label": labels})
    np.testing.assert_array_equal(result["label"][30:, 0], 2 - values[30:])


def test_an_inferred_range_is_guarded_and_a_declared_one_clips():
    def last_bit(**options):
        model = nc.Model()
        code = model.encoder("code", **options)
        model.connect(model.input("u"), code, transform=10)
        model.probe("bits", code)
        program = nc.compile(model)
        return lambda value: np.flatnonzero(program.run(inputs={"u": [value] * 2})["bits"][0])[-1]

    inferred = last_bit()
    assert [inferred(-1), inferred(0), inferred(1.2)] == [20, 210, 399]
    with pytest.raises(nc.InputError, match=r"encoder 'code'.*is 70, past the headroom"):
        inferred(7)
    assert last_bit(range=(-10, 10))(7) == 399


@pytest.mark.parametrize(
    ("usual", "far", "ends"),
    [
        ([10, 20, 30], [-9999], (5, 30)),
        ([10, 20, 30], [-9999, 999, 65535], (5, 35)),
        ([-30, -20, -10], [3.4e38], (-30, -5)),
        ([0] * 40 + [1], [-9999], (-0.25, 1)),  # The rare flag is no glitch.
        ([10, 20, 30], [80], (10, 80)),  # It does no harm.
        ([5], [1000], (5, 1000)),  # There is nothing else to tell apart.
    ],
)
def test_glitches_do_not_stretch_an_inferred_range(usual, far, ends):
    model = nc.Model()
    model.probe("bits", code := model.encoder("code"))
    model.connect(model.input("u"), code, transform=2)
    program = nc.compile(model, inputs={"u": np.append(np.resize(usual, 100), [*far, np.nan])})
    code, bits = program.circuit["code"].code, program.run()["bits"]
    assert (code.minimum / 2, code.maximum / 2) == pytest.approx(ends)
    assert not (bits[:100] @ bits[100:].T).any()


def test_a_forecast_tells_ordinary_values_apart_and_still_foresees_a_far_one():
    model, phase = nc.Model(), np.arange(300) % 25
    values = np.where(phase == 24, 5000, phase % 6)
    code = model.encoder("phase", model.input("time", 1, phase), "category", categories=25)
    predictor = model.predictor("predictor", code, model.input("u", 1, values), learning_rate=0.1)
    model.probe("forecast", predictor)
    np.testing.assert_allclose(nc.compile(model).run()["forecast"][-51:-1, 0], values[-50:])


def test_gaps_may_reach_only_encoders():
    model = chain()
    model.probe("seen", "value")
    with pytest.raises(nc.InputError, match=r"input 'value'.*row 17"):
        nc.compile(model).run(inputs=STREAM)
    gappy = model.input("gappy", 1, VALUES, gaps=True)
    model.encoder("fine", gappy)
    with pytest.raises(nc.ModelError, match=r"input 'gappy' hold NaN"):
        model.connect(gappy, model.population("x", 10))


def test_check_and_the_report_know_a_layer():
    assert nc.check(chain(), "reference", inputs=STREAM).passed
    model = nc.Model()
    model.sequence_memory("layer")
    assert "false-match probability 1.19e-39" in repr(nc.compile(model).report)


def starved(model):
    pooler = model.spatial_pooler("pooler", 100, 64, active_columns=5)
    model.connect(pooler, model.sequence_memory("bad", 64))
    nc.compile(model)


@pytest.mark.parametrize(
    ("declare", "fault"),
    [
        (lambda m: m.sequence_memory("bad", sample=10), "cannot learn"),
        (lambda m: m.sequence_memory("bad", preset="book"), "no preset"),
        (lambda m: m.sequence_memory("bad", smaple=20), "no option 'smaple'"),
        (lambda m: m.sequence_memory("bad", period=0.0015), "its period"),
        (lambda m: m.sequence_memory("bad", arrival="mean"), "arrival is"),
        (lambda m: m.sequence_memory("bad").predicted, "has no predicted"),
        (lambda m: m.connect(m.input("u"), m.sequence_memory("bad").feedback), "takes no feedback"),
        (lambda m: m.encoder("bad", kind="periodic"), "range cannot be inferred"),
        (lambda m: m.encoder("bad", minimum=0, maximum=9), r"no option 'minimum'.*\n.*range="),
        (lambda m: m.predictor("bad", 10, maximum=9), r"no option 'maximum'.*\n.*range="),
        (lambda m: m.encoder("bad", kind="date", weekdays=3), "weekdays is 3"),
        (lambda m: m.encoder("bad", kind="date", holidays=True), "holidays is True"),
        (lambda m: m.encoder("bad", kind="category"), "needs categories="),
        (lambda m: m.encoder("bad", m.input("u", 2)), "is given 2"),
        (lambda m: m.spatial_pooler("bad", []), "number of bits"),
        (starved, "gets 5 active columns"),
    ],
)
def test_what_cannot_work_is_refused_by_name(declare, fault):
    with pytest.raises(nc.ModelError, match=rf"'bad' \(test_nodes.py:\d+\).*{fault}"):
        declare(nc.Model())
