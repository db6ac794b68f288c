import nengo
import numpy as np
import pytest

import neurocompile as nc
from tests.passes.graphs import fed


@pytest.mark.parametrize("target", ["reference", "loihi"])
def test_a_step_stays_level_past_the_radius(target):
    model = nc.Model()
    x = fed(model, model.input("u", range=(-5, 5)), neurons=60, radius=1)
    model.probe("out", x, function=np.sign, synapse=0.02)
    out = nc.compile(model, target).run(inputs={"u": np.repeat([-5, 2.5, 5], 400)})["out"]
    np.testing.assert_allclose(out.reshape(3, -1)[:, 200:].mean(axis=1), [-1, 1, 1], atol=0.04)


def test_given_decoders_do_past_the_radius_what_they_do_in_nengo():
    with nengo.Network(seed=1) as net:
        x, out = nengo.Ensemble(100, 1), nengo.Node(size_in=1)
        nengo.Connection(nengo.Node(5), x)
        nengo.Connection(x, out, function=np.sign, solver=nengo.solvers.LstsqL2nz())
        probe = nengo.Probe(out, synapse=0.02)
    levels = []
    for target in ("loihi", "reference"):
        with nc.Simulator(net, target=target, progress_bar=False) as sim:
            sim.run(0.4)
        levels.append(sim.data[probe][200:].mean())
    assert levels[0] == pytest.approx(levels[1], rel=0.1)


def test_a_small_limit_cycle_in_a_wide_radius_keeps_its_size_and_speed():
    def feedback(x):
        return x + 0.1 * (10 * np.array([-x[1], x[0]]) + (1 - x @ x) * x)

    model = nc.Model()
    x = model.population("x", 400, 2, radius=4)
    model.connect(model.input("kick", 2, lambda t: [0.5 * (t < 0.2), 0]), x, synapse=0.1)
    model.connect(x, x, function=feedback, synapse=0.1)
    model.probe("out", x, synapse=0.01)
    out = nc.compile(model, "loihi").run(5.0)["out"][3000:] @ [1, 1j]
    assert abs(out).mean() == pytest.approx(1, abs=0.04)
    assert np.angle(out[1:] / out[:-1]).mean() / 0.001 == pytest.approx(10, abs=0.06)
