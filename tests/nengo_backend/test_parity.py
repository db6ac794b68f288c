"""With the same seed, every probe reads as in `nengo.Simulator`, spikes included."""

import nengo
import numpy as np
import pytest

import neurocompile as nc
from tests.nengo_backend.networks import NETWORKS, made

SECONDS = 0.25


def recorded(simulator, fill, **options):
    network = made(fill)
    with simulator(network, progress_bar=False, **options) as sim:
        sim.run(SECONDS)
    return {f"{index}: {p.attr}": sim.data[p] for index, p in enumerate(network.all_probes)}


def assert_same(ours, theirs):
    for name, wanted in theirs.items():
        assert ours[name].shape == wanted.shape, name
        tolerance = 1e-9 * max(np.abs(wanted).max(), 1e-9)
        np.testing.assert_allclose(ours[name], wanted, rtol=0, atol=tolerance, err_msg=name)


@pytest.mark.parametrize("name", NETWORKS)
def test_reference_equals_nengo(name):
    fill = NETWORKS[name]
    assert_same(recorded(nc.Simulator, fill), recorded(nengo.Simulator, fill))
