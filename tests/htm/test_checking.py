"""What `check`, the report and the plot make of a layer, and which layers are refused."""

import numpy as np
import pytest

import neurocompile as nc
from neurocompile.passes.rate_false_matches import FalseMatch, false_matches
from neurocompile.report.findings import examine
from neurocompile.report.traces import plot_run, probe_panels
from neurocompile.runtime.result.bits import PackedBits
from neurocompile_loihi.layer import LayerCores

LETTERS = np.arange(64) // 16 == (np.arange(40) % 4)[:, None]


def letters(signal=None, columns=64, **options):
    model = nc.Model()
    layer = model.sequence_memory("layer", columns, 4, **options)
    model.connect(model.input("columns", columns, signal), layer)
    model.probe("predicted", layer.predicted_columns)
    model.probe("anomaly", layer.anomaly)
    return model, layer


def test_with_no_data_a_layer_is_checked_on_a_short_sequence_that_it_learns(monkeypatch):
    model, layer = letters(columns=512)
    for port in "reset", "learn", "kill_share":
        model.connect(model.input(port), getattr(layer, port))
    fire, active = LayerCores.fire, []

    def watched(cores, columns, feedback):
        cells, apical = fire(cores, columns, feedback)
        active.append((len(columns), len(cells)))
        return cells, apical

    monkeypatch.setattr(LayerCores, "fire", watched)
    outcome = nc.check(model, "loihi")
    assert outcome.passed and outcome.duration == pytest.approx(0.12)
    assert {s.name: s.differing_steps for s in outcome.scores["loihi"]} == dict.fromkeys(
        ["layer", "predicted", "anomaly"], 0
    )
    assert active[0] == (40, 160) and active[-1][1] < 60


def test_one_wrong_cell_in_one_step_fails_the_check_and_names_the_layer(monkeypatch):
    fire = LayerCores.fire

    def faulty(cores, columns, feedback):
        cells, apical = fire(cores, columns, feedback)
        return cells[1:] if cores._memory.steps == 39 else cells, apical

    monkeypatch.setattr(LayerCores, "fire", faulty)
    outcome = nc.check(letters(LETTERS)[0], "loihi")
    assert not outcome.passed
    assert outcome.verdict("loihi") == (
        "loihi: sequence memory 'layer' is the first to diverge from ideal: "
        "it differs at 1 of 40 steps, first at t = 0.04 s."
    )


def test_bits_that_neurons_decide_need_not_be_equal():
    model = nc.Model()
    model.connect(model.input("u", 1, nc.signals.sine(2)), sensor := model.population("x", 100))
    model.connect(sensor, code := model.encoder("code", size=200), synapse=0.02)
    model.probe("bits", code)
    outcome = nc.check(model, duration=0.5)
    assert outcome.passed
    assert [s.name for s in outcome.scores["reference"] if s.nrmse is None] == ["code", "bits"]


def test_products_of_probed_bits_count_them():
    model, layer = letters(np.ones((300, 64), bool), learn=False)
    model.probe("cells", layer.active_cells)
    cells = nc.compile(model).run()["cells"]
    assert cells[0] @ cells[1] == 256 and (cells.T @ cells == 300).all()


@pytest.mark.parametrize(("target", "reruns"), [("reference", False), ("loihi", True)])
def test_only_what_a_target_holds_is_run_again_as_the_ideal(target, reruns):
    program = nc.compile(letters(LETTERS)[0], target)
    assert (examine(program, program.run()).run.ideal is not None) == reruns
    assert program.report.neurons == 256
    assert program.report.facts.get("chips") == (1 if target == "loihi" else None)


def test_bits_are_plotted_as_rasters_and_nothing_is_filtered(tmp_path):
    program = nc.compile(letters(LETTERS)[0])
    result = program.run()
    predicted, anomaly = probe_panels(program, result, result, [])
    assert predicted.is_bits and predicted.shown == 64 and not anomaly.is_bits
    assert np.array_equal(anomaly.values.whole(), result["anomaly"])
    plot_run(tmp_path / "run.svg", program, result, {"columns": LETTERS}, result)
    assert (tmp_path / "run.svg").read_text().count("<image") == 2


def test_the_false_match_probability_is_a_number():
    (rate,) = false_matches(letters(columns=2048)[0].graph)
    expected = (nc.formulas.false_match(8192, active, 40, 15) for active in (40, 160))
    assert rate == FalseMatch("layer", 40, *expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": 14}, r"columns \(14\) is below activation_threshold"),
        ({"segment_budget": 1}, r"segment_budget \(1\) is below activation_threshold"),
        ({"signal": LETTERS & (np.arange(64) % 2 == 0)}, "gets 8 active columns"),
        ({"keep_winners": "no"}, "keep_winners is 'no'. Use True or False"),
        ({"evict_weakest": None}, "evict_weakest is None"),
    ],
)
def test_a_layer_that_cannot_learn_as_asked_is_refused(options, message):
    with pytest.raises(nc.ModelError, match=f"sequence memory 'layer'.*{message}"):
        nc.compile(letters(**options)[0])


def test_a_run_with_too_few_active_columns_is_refused_unless_nothing_learns():
    sparse = {"columns": np.eye(64)}
    with pytest.raises(nc.ModelError, match="gets 1 active columns"):
        nc.compile(letters()[0]).run(inputs=sparse)
    assert nc.compile(letters(learn=False)[0]).run(inputs=sparse)["anomaly"].all()


def test_a_switch_of_any_node_must_be_true_or_false():
    with pytest.raises(nc.ModelError, match="local_inhibition is 'no'"):
        nc.Model().spatial_pooler("pooler", 100, local_inhibition="no")
    with pytest.raises(nc.ModelError, match="clip is 'false'"):
        nc.Model().encoder("code", range=(0, 1), clip="false")


def test_with_no_data_every_node_of_a_detector_is_checked():
    model = nc.Model(dt=1.0)
    model.probe("score", nc.anomaly_detector(model, "it", model.stream("stream")))
    outcome = nc.check(model)
    assert outcome.duration == 120
    assert [s.differing_steps for s in outcome.scores["reference"]] == [0] * 6


def test_packed_bits_read_back_as_they_were_written():
    bits = (np.random.default_rng(0).random((9, 13)) < 0.5).astype(np.int32)
    packed = PackedBits(bits.shape, bits.dtype)
    packed[:4], packed[4:] = bits[:4], bits[4:]
    for rows in slice(2, 5), slice(0, 0), slice(None), slice(7, None):
        np.testing.assert_array_equal(packed[rows], bits[rows], strict=True)
