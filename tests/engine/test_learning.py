"""Each rule against its equation, stepped in plain NumPy."""

import numpy as np
import pytest

import neurocompile as nc

DT, STEPS, ROWS, COLUMNS = 0.001, 40, 3, 20


def pes(rule, W, given, memory):
    return -rule.rate * DT / COLUMNS * np.outer(given["error"], given["pre"])


def rls(rule, W, given, memory):
    P = memory.get("P", np.eye(COLUMNS) * rule.rate * DT / COLUMNS)
    gain = P @ given["pre"] / (1 + given["pre"] @ P @ given["pre"])
    memory["P"] = P - np.outer(gain, given["pre"] @ P)
    return -np.outer(given["error"], gain)


def bcm(rule, W, given, memory):
    post = given["post"]
    return rule.rate * DT * np.outer(post * (post - given["threshold"]), given["pre"])


def oja(rule, W, given, memory):
    post = given["post"][:, None]
    return rule.rate * DT * (post * given["pre"] - rule.beta * post**2 * W)


def voja(rule, W, given, memory):
    return rule.rate * DT * given["post"][:, None] * (given["pre"] - W)


CASES = [
    (nc.PES(300.0), pes, ["error"]),
    (nc.RLS(2000.0), rls, ["error"]),
    (nc.BCM(5.0), bcm, ["post", "threshold"]),
    (nc.Oja(5.0, beta=0.7), oja, ["post"]),
    (nc.Voja(5.0), voja, ["post"]),
]


@pytest.mark.parametrize(("rule", "change", "ports"), CASES, ids=[c[1].__name__ for c in CASES])
def test_rule_follows_its_equation(rule, change, ports):
    rng = np.random.default_rng(0)
    W = rng.normal(size=(ROWS, COLUMNS))
    data = {port: rng.uniform(-1, 1, (STEPS, ROWS)) for port in ports}
    data["pre"] = rng.uniform(-1, 1, (STEPS, COLUMNS))
    model = nc.Model()
    x = model.input("pre", COLUMNS, data["pre"])
    plastic = model.plastic("w", x, ROWS, rule=rule, weights=W, pre_synapse=None)
    for port in ports:
        model.connect(model.input(port, ROWS, data[port]), getattr(plastic, port), synapse=None)
    model.probe("y", plastic)
    model.probe("weights", plastic.weights)
    model.probe("later", x, synapse=0.01)
    result = nc.compile(model).run(steps=STEPS)

    first, memory = W, {}
    for step in range(STEPS):
        given = {port: rows[step] for port, rows in data.items()}
        np.testing.assert_allclose(result["y"][step], W @ given["pre"], atol=1e-12)
        np.testing.assert_allclose(result["weights"][step], W.ravel(), atol=1e-12)
        W = W + change(rule, W, given, memory)
    assert np.abs(W - first).max() > 0.01


def channel(rate=2e-4, gate=None):
    model = nc.Model(seed=1)
    u = model.input("u", 1, nc.signals.sine(1.0))
    model.connect(u, model.population("a", 100))
    plastic = model.plastic("w", "a", rule=nc.PES(rate))
    model.connect(plastic, plastic.error)
    model.connect(u, plastic.error, transform=-1)
    if gate is not None:
        model.connect(model.input("gate", 1, gate), plastic.learn, synapse=None)
    model.probe("y", plastic, synapse=0.02)
    return model


def test_gate_stops_learning():
    with nc.compile(channel(gate=lambda t: float(t < 0.1))).start() as stepper:
        stepper.advance(100)
        learned = stepper.read("w.weights")
        stepper.advance(100)
        assert learned.any()
        np.testing.assert_array_equal(stepper.read("w.weights"), learned)


def test_state_holds_the_weights():
    program = nc.compile(channel())
    with program.start() as first, program.start() as second:
        first.advance(200)
        second.restore(first.state())
        np.testing.assert_array_equal(first.advance(50)["y"], second.advance(50)["y"])


def test_divergence_ends_with_a_message():
    with pytest.raises(nc.RunError, match=r"(?s)plastic 'w'.*diverges.*lower rate"):
        nc.compile(channel(rate=-1e-2)).run(2.0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rule": "pes"}, "no rule"),
        ({"rule": nc.PES(np.nan)}, "rate is nan"),
        ({"weights": np.ones((2, 3))}, "weights has shape"),
        ({"rule": nc.LegendrePredictor(order=4)}, "multiple of 4"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    model = nc.Model()
    with pytest.raises(nc.ModelError, match=message):
        model.plastic("w", model.population("a", 10), **arguments)


def test_read_out_can_learn_a_function_that_joins_dimensions():
    model = nc.Model()
    u = model.input("u", 2, nc.signals.noise(high=5, rms=0.5))
    model.connect(u, model.population("a", 200, 2), synapse=None)
    plastic = model.plastic("w", "a", rule=nc.RLS(), range=3)
    model.connect(plastic, plastic.error)
    model.connect(u, plastic.error, function=np.prod, transform=-1)
    model.probe("y", plastic, synapse=0.02)
    model.probe("wanted", u, function=np.prod, synapse=0.02)
    result = nc.compile(model).run(10.0)
    assert np.std((result["y"] - result["wanted"])[-2000:]) < 0.3 * np.std(result["wanted"])
