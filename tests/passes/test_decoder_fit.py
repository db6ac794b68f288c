import numpy as np
import pytest

import neurocompile as nc


@pytest.mark.parametrize("fidelity", ["intent", "literal"])
@pytest.mark.parametrize("unit", [2.0**-150, 2.0**-40, 2.0**140])
def test_a_function_is_decoded_alike_in_any_unit(fidelity, unit):
    model = nc.Model()
    model.connect(model.input("u", 1, nc.signals.sine(5)), model.population("a", 40))
    model.probe("y", "a", function=lambda x: [x[0] ** 3, unit * x[0] ** 3])
    usual, scaled = nc.compile(model, fidelity=fidelity).run(0.1)["y"].T
    assert usual.any()
    np.testing.assert_allclose(scaled / unit, usual, atol=1e-3)
