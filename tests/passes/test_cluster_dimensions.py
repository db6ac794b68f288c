import numpy as np
import pytest

import neurocompile as nc
from tests.passes.graphs import after


def clusters(neurons=60, fidelity="intent", **options):
    model = nc.Model()
    x = model.population("x", neurons, 3, **options)
    model.probe("out", x[[0, 2]], function=np.prod)
    graph = after("cluster_dimensions", model, fidelity=fidelity)
    return [members.tolist() for members in graph["x"].clusters]


def test_only_dimensions_that_a_function_joins_share_neurons():
    assert clusters() == [[0, 2], [1]]


@pytest.mark.parametrize(
    "options",
    [
        {"fidelity": "literal"},
        {"radius": 1.0},
        {"encoders": np.ones((60, 3))},
        {"intercepts": (0.1, 0.5)},
        {"neurons": 2},
    ],
    ids=lambda options: next(iter(options)),
)
def test_a_population_stays_joint(options):
    assert clusters(**options) == [[0, 1, 2]]
