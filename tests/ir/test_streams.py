import numpy as np

from neurocompile.ir.streams import Cycle, Gaussian
from neurocompile.ir.synapses import Filter


def test_a_cycle_holds_each_row_and_starts_again():
    rows = Cycle(np.array([[1.0], [2.0]]), hold=0.003).rows(np.arange(8), 0.001, 1)
    assert rows[:, 0].tolist() == [1, 1, 1, 2, 2, 2, 1, 1]


def test_a_streams_rows_do_not_depend_on_the_order_of_asking():
    noise = Gaussian(0.0, 1.0, seed=5, filter=Filter((0.5,), (1.0, -0.5), analog=False))
    whole = noise.rows(np.arange(6000), 0.001, 2)
    draws = np.random.RandomState(5).normal(size=(2, 2))
    np.testing.assert_allclose(whole[1], draws[1] / 2 + draws[0] / 4)
    for first, stop in ((10, 20), (20, 30), (5000, 5005), (0, 3)):
        np.testing.assert_allclose(noise.rows(np.arange(first, stop), 0.001, 2), whole[first:stop])
