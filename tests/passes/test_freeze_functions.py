import numpy as np

import neurocompile as nc
from neurocompile.passes.freeze_functions import freeze_functions
from tests.passes.graphs import applied, fed


def test_functions_get_samples_over_the_range_of_their_source():
    model = nc.Model()
    u = model.input("u", range=(0, 10))
    model.probe("decoded", fed(model, u), function=np.square)
    model.probe("on the host", u, function=np.square)
    frozen = [edge.function for edge in applied(model, freeze_functions).edges if edge.function]
    assert len(frozen) == 2
    for function in frozen:
        assert function.points.min() < 0.1 and function.points.max() > 9.9
        np.testing.assert_array_equal(function.values, function.points**2)
