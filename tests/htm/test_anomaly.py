from pathlib import Path
from runpy import run_path

import numpy as np
import pandas as pd
import pytest

import neurocompile as nc
from benchmarks import nab
from benchmarks.data import absence, nab_folder
from neurocompile.library.anomaly import raw_anomaly
from neurocompile.maths import htm
from neurocompile.maths.anomaly import ScoreParameters, Scorer
from neurocompile.maths.lti import hold, legendre_delay
from neurocompile.maths.novelty import Novelty, NoveltyParameters

EXAMPLES = Path(__file__).parents[2] / "examples"
build = run_path(str(EXAMPLES / "anomaly.py"))["build"]
ROWS, EVENT = 1200, 912


def daily(rows=ROWS):
    seconds = 1.7e9 // 86_400 * 86_400 + 1800.0 * np.arange(rows)
    noise = np.random.default_rng(0).normal(0, 0.5, rows)
    return np.column_stack([seconds, 50 + 20 * np.cos(2 * np.pi * seconds / 86_400) + noise])


def with_event():
    """A day that stays at its mean: every value is an ordinary one."""
    table = daily()
    table[EVENT : EVENT + 48, 1] = 50
    return table


def scores(table, **parameters):
    return nc.compile(build(**parameters), inputs={"stream": table}).run()["score"][:, 0]


def test_an_event_within_the_usual_range_raises_one_alarm():
    assert np.flatnonzero(scores(with_event()) >= 0.5).tolist() == [EVENT]


@pytest.mark.parametrize(
    ("rows", "glitches", "alarms"),
    [
        (0, -9999, []),
        (100, 999, []),
        (500, -9999, [500]),
        (500, 1.7e308, [500]),
        (900, -9999, [900]),
        (1100, 999, [1100]),
        (slice(5, None, 97), -9999, []),
        (slice(300, 340), -9999, [300, 315]),  # at 315 it is, for a time, too common
        ([300, *range(600, 620)], -9999, [300, 604, 620]),  # a glitch, an outage and its end
        ([200, 400, 600], [999, -9999, 65535], [200, 400, 600]),
    ],
)
def test_glitches_hide_no_event(rows, glitches, alarms):
    table = with_event()
    table[rows, 1] = glitches
    score = scores(table)
    assert np.flatnonzero(score >= 0.5).tolist() == sorted([*alarms, EVENT])
    assert score[EVENT] > 0.6


@pytest.mark.parametrize(
    ("rows", "glitch", "alarms"),
    [
        (0, -9999, []),
        (500, -9999, [500]),
        (500, 1.7e308, [500]),
        (slice(300, None, 97), 999, [300]),
    ],
)
def test_glitches_blind_neither_the_nab_code_nor_its_range_rule(rows, glitch, alarms):
    table = daily()
    table[EVENT, 1] = 75
    clean = nc.compile(build("nab"), inputs={"stream": table}).circuit["detector value"].code
    table[rows, 1] = glitch
    program = nc.compile(build("nab"), inputs={"stream": table})
    assert program.circuit["detector value"].code.resolution == pytest.approx(clean.resolution)
    certain = np.flatnonzero(program.run()["score"][:, 0] == 1)
    assert certain[certain > 48].tolist() == [*alarms, EVENT]


def test_the_range_rule_of_a_live_feed_outlasts_a_glitch_and_a_restore():
    table, parameters = daily(300), ScoreParameters(30, 70, novelty=False, range_rule=True)
    table[[100, 250], 1] = -9999, 75
    first, second = Scorer(parameters), Scorer(parameters)
    before = [first.step(0.0, value, time) for time, value in table[:200]]
    second.restore(first.state())
    score = np.array(before + [second.step(0.0, value, time) for time, value in table[200:]])
    assert (48 + np.flatnonzero(score[48:] == 1)).tolist() == [100, 250]


def test_a_burst_of_rare_flags_raises_an_alarm():
    table = daily()
    table[:, 1] = np.arange(ROWS) % 61 == 30
    table[EVENT : EVENT + 12, 1] = 1
    assert np.flatnonzero(scores(table) >= 0.5).tolist() == [EVENT + 4]


def test_the_default_knows_nothing_of_later_values():
    table = with_event()
    table[1100:, 1] *= 1000
    assert np.array_equal(scores(table)[:1100], scores(with_event())[:1100])


def test_a_far_value_that_is_common_is_no_glitch():
    table = daily()
    table[np.arange(ROWS) % 48 < 12, 1] = -500
    table[EVENT : EVENT + 12, 1] = 70
    alarms = np.flatnonzero(scores(table) >= 0.5)
    assert alarms.min() >= EVENT and alarms.max() < EVENT + 12


def test_an_adaptive_code_keeps_its_resolution_past_a_glitch():
    values = np.append(np.tile([10.0, 15.0, 20.0], 20), [-9999, 10, 11, 20])
    model = nc.Model()
    model.probe("bits", model.encoder("code", model.input("u", 1, values), "adaptive", buckets=50))
    bits = nc.compile(model).run()["bits"]
    assert np.array_equal(bits[-3], bits[57])
    assert 11 <= bits[-3] @ bits[-2] <= 18
    assert bits[-3] @ bits[-1] == 0


def test_the_usual_distance_forgets():
    values = np.random.default_rng(0).random(1500)
    novelties = []
    for spike in 0.5, 100.0:
        values[100] = spike
        novelty = Novelty(NoveltyParameters((1,), history=50, learning_period=10))
        novelties.append([novelty.step(value, np.nan) for value in values][-50:])
    np.testing.assert_allclose(*novelties, rtol=0.01)


@pytest.mark.parametrize("preset", ["default", "nab"])
def test_a_saved_detector_is_fitted_to_each_series(tmp_path, preset):
    nc.save(nc.compile(build(preset), inputs={"stream": daily(200)}), path := tmp_path / "it.h5")
    other = daily(400) * [1, 0.001]
    expected = scores(other, preset=preset)
    compiled = nc.compile(path, inputs={"stream": other}).run()
    given = nc.load(path).run(inputs={"stream": other})
    assert np.array_equal(compiled["score"][:, 0], expected)
    assert np.array_equal(given["score"][:, 0], expected)


@pytest.mark.parametrize("preset", ["default", "nab"])
def test_a_score_uses_no_later_row(preset):
    table, changed = daily(600), daily(600)
    changed[400:] = changed[400:][::-1]
    before, after = scores(table, preset=preset), scores(changed, preset=preset)
    assert np.array_equal(before[:400], after[:400])
    assert not np.array_equal(before[400:], after[400:])


def test_the_range_and_length_are_those_of_the_series():
    table = np.column_stack([np.arange(4.0), [1050, np.nan, 1000, 1130]])
    circuit = nc.compile(build("nab"), inputs={"stream": table}).circuit
    assert circuit["detector"].parameters.rows == 4
    assert circuit["detector value"].code.resolution == pytest.approx(1.4)


def test_units_do_not_matter():
    table = with_event()
    np.testing.assert_allclose(scores(table * [1, 2.0**-30]), scores(table), atol=1e-6)


def test_the_nab_preset_is_the_log_score_and_the_range_rule():
    table = daily(600)
    table[500, 1] = 75
    model = nc.Model(dt=1.0)
    raw_score = raw_anomaly(model, "detector", stream := model.stream("stream", table), None, "nab")
    plain = model.anomaly_likelihood(
        "plain", raw_score, stream[1], probation=90, learning_period=45
    )
    model.probe("log", plain.log_score)
    log_score = nc.compile(model).run()["log"][:, 0]
    assert np.array_equal(scores(table, preset="nab", range_rule=False), log_score)
    ruled = scores(table, preset="nab")
    assert (48 + np.flatnonzero((ruled != log_score)[48:])).tolist() == [500]
    assert ruled[500] == 1


def test_the_benchmark_scores_what_the_example_gives():
    for preset, rule in nab.GOALS:
        result = nc.compile(nab.build(preset), inputs={"stream": daily(300)}).run()
        assert np.array_equal(result[f"{preset} {rule}"][:, 0], scores(daily(300), preset=preset))


def test_a_table_with_gaps_has_a_score_for_each_row(tmp_path):
    table = with_event()
    table[[0, 300, 301], 1], table[400, 0], table[500, 0] = np.nan, np.nan, table[499, 0]
    frame = pd.DataFrame({"timestamp": pd.to_datetime(table[:, 0], unit="s"), "x": table[:, 1]})
    frame.to_csv(tmp_path / "in.csv", index=False)
    score = scores(tmp_path / "in.csv")
    assert len(score) == ROWS and score.argmax() == EVENT
    assert score[[0, 300, 301]].tolist() == [0, 0, 0] and score[400] > 0


@pytest.mark.parametrize("values", [[3.0], [np.nan] * 5, [0.0] * 300, [1e12] * 300])
def test_a_constant_series_raises_no_alarm(values):
    table = np.column_stack([np.full(len(values), np.nan), values])
    assert scores(table).max() < 0.5


@pytest.mark.parametrize("ends", [(30, 70), None])
def test_a_live_feed_resumes_exactly_and_may_leave_its_range(ends):
    table = with_event()
    table[1100, 1] = 1e300
    table[1150:, 1] *= 10  # so that the unit changes
    program = nc.compile(build(range=ends))
    with program.start() as stepper:
        whole = stepper.advance(ROWS, {"stream": table})["score"]
    with program.start() as first, program.start() as second:
        first.advance(EVENT + 2, {"stream": table[: EVENT + 2]})
        second.restore(first.state())
        rest = second.advance(ROWS - EVENT - 2, {"stream": table[EVENT + 2 :]})["score"]
    assert np.array_equal(rest, whole[EVENT + 2 :])
    assert whole.argmax() == 1100


def test_a_saved_detector_scores_the_same(tmp_path):
    program = nc.compile(build(), inputs={"stream": daily(200)})
    nc.save(program, tmp_path / "detector.h5")
    assert np.array_equal(
        nc.compile(tmp_path / "detector.h5").run()["score"], program.run()["score"]
    )


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"range": (5, 5)}, r"anomaly detector 'detector'.*range is \(5, 5\).*\n.*low below high"),
        ({"day_first": "yes"}, "day_first is 'yes'"),
        ({"preset": "nab"}, "stream 'stream'.* has no data.*needs its range"),
        ({"preset": "best"}, "no preset 'best'"),
        ({"range_rule": "off"}, "range_rule is 'off'"),
    ],
)
def test_what_is_missing_or_wrong_is_named(parameters, message):
    with pytest.raises(nc.Error, match=message):
        nc.compile(build(**parameters))


def test_only_a_much_stronger_event_breaks_the_quiet():
    table = daily()
    table[[900, 920, 940, 1100], 1] += [30, -30, 300, -500]
    scorer = Scorer(ScoreParameters(30, 70, ROWS))
    score = np.array([scorer.step(0.0, value, time) for time, value in table])
    assert np.flatnonzero(score >= 0.5).tolist() == [900, 940, 1100]


def test_novelty_is_the_distance_to_the_nearest_kept_window():
    window, history, rows = 4, 30, 100
    values, times = np.random.default_rng(1).random((2, rows)) * [[1], [86_400]]
    advance, drive = hold(*legendre_delay(3, window), 1.0)
    states = [np.array([values[0], 0, 0])]
    for value in values:
        states.append(advance @ states[-1] + drive[:, 0] * value)
    shapes, angles = np.array(states[1:]) / np.sqrt([1, 3, 5]), 2 * np.pi * times / 86_400
    ratios = []
    for points in shapes, np.column_stack([shapes, 0.1 * np.cos(angles), 0.1 * np.sin(angles)]):
        nearest = np.zeros(rows)
        for row in range(window, rows):
            earlier = points[max(row - history + 1, 0) : row - window + 1]
            nearest[row] = np.linalg.norm(earlier - points[row], axis=1).min()
        means = [0.0]
        for count, distance in enumerate(nearest[10 : rows - window], 1):
            means.append(means[-1] + (distance**2 - means[-1]) / min(count, history))
        usual = np.sqrt(means[20 - window - 9 :])
        ratios.append(nearest[20:] / (np.array(usual) + 0.003))
    novelty = Novelty(NoveltyParameters((window,), order=3, history=history, learning_period=10))
    found = list(map(novelty.step, values, times))
    np.testing.assert_allclose(found[20:], np.sqrt(np.mean(np.square(ratios), axis=0)), rtol=1e-4)


def test_random_codes_across_a_range_share_only_what_their_distance_gives():
    encoder, codes = htm.RandomEncoder(1.0), np.zeros((160, 400))
    for bucket, code in enumerate(codes):
        code[encoder.encode(bucket - 80.0)] = 1
    distance = np.abs(np.subtract.outer(np.arange(160), np.arange(160)))
    assert np.array_equal(codes @ codes.T, np.maximum(21 - distance, 0))


def taxi_errors(table, first):
    taxi = run_path(str(EXAMPLES / "taxi.py"))
    result = nc.compile(taxi["build"](), inputs={"stream": table}).run()
    count, methods = taxi["forecasts"](result, first)
    return {name: taxi["error"](count, forecast) for name, forecast in methods.items()}


def test_the_forecast_learns_a_daily_cycle():
    errors = taxi_errors(daily() * [1, 400], first=900)
    assert errors["sequence memory"] < errors["latest value"] / 3


def test_the_taxi_forecast_is_near_the_weekly_baseline():
    if reason := absence(table := nab_folder() / "realKnownCause" / "nyc_taxi.csv"):
        pytest.skip(reason)
    errors = taxi_errors(table, first=5000)
    assert errors["same time last week"] == pytest.approx(0.1235, abs=1e-4)
    assert errors["sequence memory"] < 0.145
