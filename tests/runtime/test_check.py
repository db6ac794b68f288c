from dataclasses import replace

import numpy as np
import pytest

import neurocompile as nc
from neurocompile.engine.reference import Reference
from neurocompile.runtime.check.scoring import beside_ideal
from neurocompile.runtime.check.trial import Trial

FAST = {"precision": "fast"}  # which makes it differ from the reference that is a yardstick


def chain(signal=None, **middle):
    """Declared against the flow, so that the order of the scores has to be worked out."""
    model = nc.Model()
    last, second = model.population("last", 80), model.population("middle", 80, **middle)
    model.connect(model.input("u", 1, signal or nc.signals.sine(2, 0.8)), model.sum("junction"))
    model.connect("junction", model.population("first", 80), synapse=None)
    model.connect("first", second)
    model.connect(second, last)
    model.probe("out", last, synapse=0.02)
    return model


def scores_of(outcome):
    return {score.name: score for score in outcome.scores["reference"]}


def test_a_sound_model_passes_with_its_parts_in_flow_order():
    outcome = nc.check(chain(), duration=1.0)
    assert outcome.passed
    assert list(scores_of(outcome)) == ["junction", "first", "middle", "last", "out"]
    assert 0.002 < scores_of(outcome)["out"].nrmse < 0.08
    assert not replace(outcome, tolerance=0.001).passed


def test_a_planted_fault_is_found_where_it_is(monkeypatch):
    lower = Reference.lower

    def lower_badly(self, circuit):
        edges = [
            replace(e, transform=e.transform / 2) if (e.target, e.source) == fault else e
            for e in circuit.edges
        ]
        return lower(self, circuit.with_parts(edges=edges) if self.traits.has_neurons else circuit)

    fault = ("middle", "first")
    monkeypatch.setattr(Reference, "lower", lower_badly)
    outcome = nc.check(chain(), duration=1.0)
    assert outcome.first_divergence("reference").nrmse == pytest.approx(0.5, abs=0.05)
    assert "population 'middle' is the first to diverge" in str(outcome)


def test_probes_are_scored_on_the_program_without_taps():
    model = chain()
    result = nc.compile(model).run(1.0)
    ideal = nc.compile(model, "ideal").run(1.0)["out"]
    wanted = np.linalg.norm(result["out"] - ideal) / np.linalg.norm(ideal)
    assert scores_of(nc.check(model, duration=1.0))["out"].nrmse == pytest.approx(wanted)
    assert beside_ideal(model.graph, result, Trial(1000, {}))[0][0].nrmse == pytest.approx(wanted)


def test_noise_spikes_cancellation_and_dead_parts_are_no_divergence():
    model = chain()
    model.probe("raw", "first")
    model.probe("spikes", model.population("watched", 40).spikes)
    model.connect("u", "watched")
    model.connect("junction", model.population("difference", 80), transform=-1)
    model.connect("first", "difference")
    model.probe("zero", "difference", synapse=0.02)
    model.connect("u", model.population("dead", 1))
    outcome = nc.check(model, duration=1.0)
    scores = scores_of(outcome)
    assert outcome.passed
    assert "20 ms" in scores["raw"].remark
    assert "the terms" in scores["difference"].remark and "the terms" in scores["zero"].remark
    assert scores["spikes"].nrmse is None and scores["watched"].yardstick == "ideal"
    assert "dead" not in scores and "population 'dead'" in outcome.notes[0]


def learning(rate):
    model = nc.Model(seed=1)
    before, after, error = (model.population(name, 100) for name in ("before", "after", "error"))
    model.connect(model.input("u", 1, nc.signals.sine(1, 0.8)), before)
    weights = model.plastic("weights", before, 1, rule=nc.PES(rate))
    model.connect(weights, after)
    model.connect(after, error)
    model.connect(before, error, function=np.square, transform=-1)
    model.connect(error, weights.error)
    model.probe("out", after, synapse=0.02)
    model.probe("left", error, synapse=0.02)
    return model


@pytest.mark.parametrize("rate", [2e-6, 1e-3], ids=["output near zero", "error near zero"])
def test_sound_learning_is_no_divergence(rate):
    outcome = nc.check(learning(rate), "loihi", duration=2.0)
    assert max(score.nrmse for score in outcome.scores["loihi"]) < 0.12


def test_a_target_that_does_not_learn_diverges(monkeypatch):
    lower = Reference.lower

    def lower_deaf(self, circuit):
        edges = [e for e in circuit.edges if e.target_port != "error"]
        return lower(
            self, circuit.with_parts(edges=edges) if self.float_type is np.float32 else circuit
        )

    monkeypatch.setattr(Reference, "lower", lower_deaf)
    outcome = nc.check(learning(3e-4), duration=2.0, **FAST)
    assert not outcome.passed and scores_of(outcome)["after"].nrmse > 0.5


def test_a_radius_that_is_too_small_is_the_first_divergence():
    outcome = nc.check(chain(radius=0.1), duration=1.0)
    scores = outcome.scores["reference"]
    assert outcome.first_divergence("reference") is scores[2]
    assert f"{scores[2].part} goes past its radius" in str(outcome)


def test_thresholding_is_held_against_the_reference():
    outcome = nc.check(chain(intercepts=(0.5, 0.9)), duration=1.0, **FAST)
    assert outcome.passed
    assert [s.yardstick for s in outcome.scores["reference"]] == ["ideal"] * 2 + ["reference"] * 3


def test_a_radius_that_is_never_reached_keeps_the_ideal():
    assert scores_of(nc.check(chain(radius=1.0), duration=0.5))["out"].yardstick == "ideal"


def test_a_model_with_no_ideal_says_so():
    model = chain()
    model.connect("u", model.population("gated", 40).neurons, transform=-1)
    model.probe("gate", "gated")
    outcome = nc.check(model, duration=0.5)
    assert "single neurons: the yardstick is reference" in outcome.notes[0]
    assert "nothing could be scored" in outcome.verdict("reference")


def test_an_input_with_no_data_gets_noise_in_its_range():
    seen = []
    model = nc.Model()
    model.connect(
        model.input("u", range=(10, 20)),
        model.host("spy", lambda t, x: seen.append(x[0]) or x),
        synapse=None,
    )
    assert "input 'u' got slow noise" in nc.check(model).notes[0]
    assert 10 <= min(seen) < 13 and 17 < max(seen) <= 20


def test_a_random_function_of_time_plays_the_same_in_every_run():
    rng = np.random.default_rng(0)
    assert nc.check(chain(lambda t: rng.uniform(-1, 1)), duration=0.5, tolerance=0.5).passed


class Counter:
    count = 0

    def __call__(self, t, x):
        self.count += 1
        return self.count


class ResettingCounter(Counter):
    def reset(self):
        self.count = 0


def test_a_host_function_with_state_needs_a_reset():
    def counting(function):
        model = nc.Model()
        model.probe("count", model.host("counter", function), synapse=0.02)
        return model

    assert scores_of(nc.check(counting(ResettingCounter()), duration=0.1))["counter"].nrmse < 1e-9
    with pytest.raises(nc.ModelError, match=r"host 'counter'.*\n.*reset"):
        nc.check(counting(Counter()), duration=0.1)


def test_an_option_goes_to_the_targets_that_have_it():
    assert nc.check(chain(), ["ideal", "reference"], 0.5, **FAST).passed
    with pytest.raises(nc.TargetError, match="no option 'colour'"):
        nc.check(chain(), ["ideal", "reference"], colour="red")


def test_a_trained_network_is_checked_spike_for_spike_and_layer_by_layer(monkeypatch):
    import nir

    def layer():
        ones = np.ones(4)
        return nir.LIF(tau=0.005 * ones, r=5 * ones, v_leak=0 * ones, v_threshold=ones)

    random = np.random.default_rng(0)
    weights = [nir.Linear(random.random((4, 4))) for _ in range(2)]
    graph = nir.NIRGraph.from_list(weights[0], layer(), weights[1], layer())
    inputs = {"input": (random.random((200, 4)) < 0.3).astype(float)}
    outcome = nc.check(graph, "loihi", inputs=inputs, dt=0.001)
    assert outcome.passed
    assert [s.name for s in outcome.scores["loihi"] if s.nrmse is not None][:2] == ["lif", "lif_1"]

    run = Trial.run

    def with_a_stray_spike(trial, program):
        result = run(trial, program)
        if program.settings.target == "brian2":
            result["lif_1"][100, 0] += 1
        return result

    monkeypatch.setattr(Trial, "run", with_a_stray_spike)
    first = nc.check(graph, "brian2", inputs=inputs, dt=0.001).first_divergence("brian2")
    assert (first.name, first.differing_steps) == ("lif_1", 1)
