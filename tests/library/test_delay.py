import numpy as np
import pytest

import neurocompile as nc


def test_a_delay_network_gives_its_input_at_each_delay():
    model, delays = nc.Model(), np.array([0.0, 0.1, 0.25])
    memory = nc.delay_network(model, "memory", 0.25, 8, neurons=80, delays=delays)
    model.connect(model.input("u", 1, nc.signals.sine(2.0)), memory, synapse=None)
    model.probe("out", memory)
    result = nc.compile(model, "ideal").run(1.5)
    expected = np.sin(4 * np.pi * (result.t[:, None] - delays))
    np.testing.assert_allclose(result["out"][1000:], expected[1000:], atol=0.01)


@pytest.mark.parametrize(
    "fault",
    [
        {"window": 0},
        {"order": 0},
        {"order": 2.5},
        {"delays": 0.3},
        {"delays": np.nan},
        {"delays": []},
    ],
    ids=str,
)
def test_bad_arguments_are_refused_by_name(fault):
    with pytest.raises(nc.ModelError, match=r"lti 'memory' \(test_delay.py:\d+\).*\n."):
        nc.delay_network(nc.Model(), "memory", **{"window": 0.2, "order": 4, "neurons": 9} | fault)
