import numpy as np

import neurocompile as nc
from neurocompile.passes.lift_functions import lift_functions
from tests.passes.graphs import applied, assert_wiring


def test_only_a_function_that_no_neurons_decode_gets_a_node():
    model = nc.Model()
    x = model.population("x", 10)
    model.connect(model.input("u", 2)[1], x, function=np.cos, transform=2, delay=0.002)
    model.probe("out", x, function=np.sin)
    assert_wiring(
        applied(model, lift_functions),
        """
        u -> u::function0 transform=[0 1]
        u::function0 -> x transform=[2] synapse=Lowpass(tau=0.005) delay=2
        x -> out::probe transform=[1] function=sin argument=[1]
        """,
    )
