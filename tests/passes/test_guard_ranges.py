import pytest

import neurocompile as nc
from tests.passes.graphs import after, assert_wiring, fed


def test_only_inputs_that_reach_neurons_get_limits():
    model = nc.Model()
    model.probe("out", fed(model, model.input("u", range=(0, 4))))
    model.probe("echo", model.input("v"))
    graph = after("guard_ranges", model)
    assert graph["u"].limits.low < 0 and graph["u"].limits.high > 4
    assert graph["v"].limits is None
    assert "x::guard" not in graph


def test_a_promised_range_is_watched_through_a_filter():
    model = nc.Model()
    fed(model, model.input("u"), synapse=0.1, range=0.5)
    graph = after("guard_ranges", model)
    assert_wiring(
        graph,
        """
        u -> x transform=[1] synapse=Lowpass(tau=0.1)
        u -> x::guard transform=[1] synapse=Lowpass(tau=0.1)
        """,
    )
    assert 0.5 < graph["x::guard"].limits.high.item() < 1


@pytest.mark.parametrize(("target", "is_limited"), [("reference", False), ("loihi", True)])
def test_literal_inputs_are_limited_only_where_spikes_code_them(target, is_limited):
    model = nc.Model()
    fed(model, model.input("u"))
    assert (after("guard_ranges", model, target, "literal")["u"].limits is not None) == is_limited
