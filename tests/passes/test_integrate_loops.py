import neurocompile as nc
from tests.passes.graphs import after, assert_wiring, fed


def test_a_linear_loop_becomes_its_exact_update():
    model = nc.Model(dt=0.01)
    x = fed(model, model.input("u"), synapse=0.1)
    model.connect(x, x, synapse=0.1)
    assert_wiring(
        after("integrate_loops", model, "ideal"),
        """
        u -> 'x::loop input' transform=[0; 1]
        'x::loop state' -> 'x::loop input' transform=[1; 0] delay=1
        'x::loop input' -> 'x::loop state' transform=[1 0.1]
        'x::loop state' -> x transform=[1]
        """,
    )


def test_a_host_function_in_a_loop_sees_the_step_before():
    model = nc.Model()
    host = model.host("h", lambda t, x: x)
    model.connect(fed(model, host), host, synapse=None)
    assert_wiring(
        after("integrate_loops", model, "ideal"),
        """
        h -> x transform=[1] synapse=Lowpass(tau=0.005)
        x -> h transform=[1] hops=1
        """,
    )
