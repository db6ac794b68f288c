import numpy as np

import neurocompile as nc
from neurocompile.passes.merge_edges import merge_edges
from tests.passes.graphs import applied, assert_wiring


def side_by_side(*options):
    model = nc.Model()
    u, junction = model.input("u"), model.sum("s")
    for given in options:
        model.connect(u, junction, **{"synapse": None} | given)
    return applied(model, merge_edges)


def test_like_edges_add_up_and_unlike_ones_stay_apart():
    unlike = {"delay": 0.001}, {"synapse": 0.01}, {"function": np.cos}
    assert_wiring(
        side_by_side({"transform": 2}, {"transform": 3}, *unlike),
        """
        u -> s transform=[5]
        u -> s transform=[1] delay=1
        u -> s transform=[1] synapse=Lowpass(tau=0.01)
        u -> s transform=[1] function=cos argument=[1]
        """,
    )


def test_edges_that_cancel_are_dropped():
    assert side_by_side({"transform": 2}, {"transform": -2}).edges == ()
