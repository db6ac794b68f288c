import numpy as np
import pytest

import neurocompile as nc
from neurocompile.passes.linearise_functions import linearise_functions
from tests.passes.graphs import applied, assert_wiring


def test_a_linear_function_joins_the_slice_and_the_transform():
    model = nc.Model()
    model.probe("out", model.input("u", 3)[1:], function=lambda v: v[0] - 2 * v[1], transform=3)
    assert_wiring(
        model.graph,
        """
        u -> out::probe transform=[3] function=lambda argument=[0 1 0; 0 0 1]
        """,
    )
    assert_wiring(applied(model, linearise_functions), "u -> out::probe transform=[0 3 -6]")


NOT_LINEAR = {
    "offset": lambda v: v + 1e-6,
    "rectifier": lambda v: np.maximum(v, 0),
    "distant clip": lambda v: np.clip(v, -1e6, 1e6),
    "tiny dead zone": lambda v: np.where(abs(v) < 1e-8, 0, v),
    "faint cube": lambda v: v + 1e-15 * v**3,
    "half defined": lambda v: np.sqrt(v) ** 2,
}


@pytest.mark.parametrize("name", NOT_LINEAR)
def test_a_nearly_linear_function_stays_a_function(name):
    model = nc.Model()
    model.probe("out", model.input("u"), function=NOT_LINEAR[name])
    assert applied(model, linearise_functions).edges[0].function.call is NOT_LINEAR[name]


def test_a_notch_inside_the_declared_range_is_not_overlooked():
    model = nc.Model()
    u = model.input("u", 1, 50.0, range=(0, 100))
    model.probe("out", u, function=lambda v: np.where(abs(v - 50) < 2, 0, v))
    assert nc.compile(model, "ideal").run(steps=1)["out"].item() == 0
