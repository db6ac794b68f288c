import neurocompile as nc
from tests.passes.graphs import after, assert_wiring, fed, names


def two_filters():
    model = nc.Model()
    model.connect(model.input("v"), fed(model, model.input("u"), synapse=0.01), synapse=0.04)
    return model


def test_a_slower_filter_is_split_between_a_stage_and_the_neurons_own():
    assert_wiring(
        after("insert_filter_stages", two_filters(), "loihi"),
        """
        u -> x transform=[1] synapse=Lowpass(tau=0.01)
        v -> x transform=[0.25] synapse=Lowpass(tau=0.01)
        v -> x::filter0 transform=[1] synapse=Lowpass(tau=0.04)
        x::filter0 -> x transform=[0.75] synapse=Lowpass(tau=0.01)
        """,
    )


def test_an_alpha_filter_becomes_two_in_series():
    model = nc.Model()
    fed(model, model.input("u"), synapse=nc.Alpha(0.01))
    assert_wiring(
        after("insert_filter_stages", model, "loihi"),
        """
        u -> x::alpha0 transform=[1] synapse=Lowpass(tau=0.01)
        x::alpha0 -> x transform=[1] synapse=Lowpass(tau=0.01)
        """,
    )


def test_a_target_with_any_filter_gets_no_stage():
    assert names(after("insert_filter_stages", two_filters())) == ["v", "u", "x"]
