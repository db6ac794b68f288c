import numpy as np
import pytest

from neurocompile.errors import InputError
from neurocompile_loihi.cost import estimate
from neurocompile_loihi.engine import Counts
from tests.loihi.boards import small_board

# In 10 ticks, x0 spikes 7 times, a0 4 times, a1 twice and b0 3 times. That makes
#   synaptic events  14 dense on core 0; sparse, 3 on core 0 and 6 * 3 + 2 = 20 on core 1
#   updates          a0, a1, b0, b2, b5 and the biased b7 are active; a2 and four of b are not
#   messages         8 from core 0 to core 1, 3 back, and 7 from the host to core 0
#   hops             2 east-west and 1 north-south for each of the 11 messages between cores
COUNTS = Counts(10, np.array([4, 2, 0, 3, 0, 0, 0, 0, 0, 0, 0]), np.array([7]))
PICOJOULES, NANOSECONDS = 1e-12 / 10, 1e-9 / 10


def close_to(value):
    return pytest.approx(value, rel=1e-12, abs=0)


def test_events_are_counted():
    events = estimate(small_board(), COUNTS).events
    assert events == {
        "synaptic events": 37,
        "updates": 110,
        "spikes": 9,
        "messages": 18,
        "hops": 33,
    }


def test_davies_prices():
    cost = estimate(small_board(), COUNTS, "davies-2018")
    a = 17 * 23.6 + 20 * 81 + 10 * 52 + 8 * (1.7 + 2 * 3.0 + 4.0)
    b = 20 * 23.6 + 40 * 81 + 40 * 52 + 3 * (1.7 + 2 * 3.0 + 4.0)
    assert cost.by_part["population 'a'"].energy == close_to(a * PICOJOULES)
    assert cost.by_part["lti 'b'"].energy == close_to(b * PICOJOULES)
    assert cost.energy == close_to((a + b) * PICOJOULES)

    busy = 20 * 3.5 + 40 * 8.4 + 40 * 5.3 + 3 * (2.1 + 2 * 4.1 + 6.5)
    barriers = 10 * (113 + (465 - 113) / 31)
    assert cost.busiest_core == 1
    assert cost.by_part["lti 'b'"].time == close_to(busy * NANOSECONDS)
    assert cost.time == close_to((busy + barriers) * NANOSECONDS)


def test_sana_fe_prices():
    cost = estimate(small_board(), COUNTS, "sana-fe")
    expected = {  # the energy of both cores, and the time of core 1
        "synaptic events": (14 * 35.5 + 23 * 33.6, 20 * 4.7),
        "updates": (110 * 51.2 + 60 * 21.6, 80 * 6.0 + 40 * 3.7),
        "spikes": (9 * 69.3, 3 * 30),
        "messages": (11 * 111, 3 * 5.1 + 8 * 16),
        "hops": (22 * 3.0 + 11 * 4.2, 6 * 4.1 + 3 * 6.5),
        "barrier": (0, 10 * 1000),
    }
    assert cost.by_operation.keys() == expected.keys()
    for operation, (energy, time) in expected.items():
        assert cost.by_operation[operation].energy == close_to(energy * PICOJOULES)
        assert cost.by_operation[operation].time == close_to(time * NANOSECONDS)


@pytest.mark.parametrize(
    ("counts", "profile", "message"),
    [
        (COUNTS, "loihi-2", "Choose from davies-2018, sana-fe"),
        (Counts(0, COUNTS.spikes, COUNTS.source_spikes), "sana-fe", "before a run"),
        (Counts(10, COUNTS.spikes[1:], COUNTS.source_spikes), "sana-fe", "other cores"),
    ],
)
def test_bad_arguments_are_refused(counts, profile, message):
    with pytest.raises(InputError, match=message):
        estimate(small_board(), counts, profile)
