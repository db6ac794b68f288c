import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import norm

from neurocompile.maths import htm


def test_the_classifier_descends_the_softmax_error():
    classifier, weights = htm.Classifier(htm.ClassifierParameters(9, 3, 0.2)), np.zeros((9, 3))
    for bits, bucket in [([0, 4], 1), ([4, 8], 2), ([0, 4, 5], 0)] * 3:
        classifier.learn(bits, bucket)
        weights[bits] += 0.2 * (np.eye(3)[bucket] - softmax(weights[bits].sum(axis=0)))
    assert classifier.infer([4, 5]) == pytest.approx(softmax(weights[[4, 5]].sum(axis=0)))


def test_the_predictor_looks_ahead_across_a_resume():
    parameters = htm.PredictorParameters(5, 0, 50, buckets=5, horizon=2, learning_rate=0.3)
    predictor, resumed = htm.Predictor(parameters), htm.Predictor(parameters)
    assert np.isnan(predictor.step([4], np.nan))
    for step in range(50):
        predictor.step([step % 5], step % 5 * 10 + 3)
    resumed.restore(predictor.state())
    for each in predictor, resumed:
        forecasts = [each.step([step], step * 10 + 3) for step in range(5)]
        assert forecasts == pytest.approx([23, 33, 43, 3, 13])
    np.testing.assert_equal(predictor.state(), resumed.state())


def test_likelihood_equals_a_batch_computation_across_resumes():
    parameters = htm.LikelihoodParameters(learning_period=40, probation=70, history=150)
    raw = np.random.default_rng(0).random(500) * 0.2
    raw[420:440] = 1
    means = np.array([raw[max(0, row - 9) : row + 1].mean() for row in range(500)])
    tails = np.full(500, 0.5)
    for row in [70, 100, 200, 300, 400]:
        window = means[max(40, row - 150) : row]
        deviation = max(window.var(), 0.0003) ** 0.5
        tails[row:] = norm.sf(abs(means[row:] - max(window.mean(), 0.03)) / deviation)
    tails[1:][(tails[1:] <= 1e-5) & (tails[:-1] <= 1e-5)] = 1e-3
    likelihood, found = htm.AnomalyLikelihood(parameters), []
    for score in raw:
        state, likelihood = likelihood.state(), htm.AnomalyLikelihood(parameters)
        likelihood.restore(state)
        found.append(likelihood.step(score))
    assert found == pytest.approx(1 - tails, abs=1e-9)
    assert sum(htm.log_score(value) > 0.5 for value in found) == 1


def test_a_flat_stream_is_never_unusual():
    likelihood = htm.AnomalyLikelihood(htm.LikelihoodParameters())
    scores = [htm.log_score(likelihood.step(row > 450, value=7.0)) for row in range(480)]
    assert scores == pytest.approx([0.0301] * 480, abs=1e-4)
