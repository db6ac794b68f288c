import numpy as np
import pytest

from benchmarks.nab_scoring import PROFILES, Scored, result

WINDOWS = [(300, 349), (700, 749)]


def sigmoid(position):
    return 2 / (1 + np.exp(5 * position)) - 1


def scored(detections):
    scores = np.zeros(1000)
    scores[list(detections)] = list(detections.values())
    return [Scored(scores, WINDOWS)]


@pytest.mark.parametrize("profile", PROFILES.values(), ids=PROFILES)
def test_each_kind_of_detection_counts_as_the_benchmark_says(profile):
    false_positive, false_negative = profile
    # In probation, before any window, twice in a window, just after it, and long after it.
    corpus = scored(dict.fromkeys([10, 200, 320, 330, 359, 600], 1.0))
    total = (
        sigmoid(-30 / 50) / sigmoid(-1) + false_positive * (sigmoid(10 / 49) - 2) - false_negative
    )
    expected = 100 * (total + 2 * false_negative) / (2 + 2 * false_negative)
    assert result(corpus, profile, threshold=0.5) == pytest.approx(expected)


def test_the_best_threshold_is_found():
    corpus = scored({300: 0.6, 340: 0.9, 700: 0.7, 200: 0.5})
    assert result(corpus, PROFILES["standard"]) == pytest.approx(100)
    assert result(corpus, PROFILES["standard"], threshold=0.8) < 50
    assert result(scored({}), PROFILES["standard"]) == 0
