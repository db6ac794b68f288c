import numpy as np
import pytest

import neurocompile as nc
from neurocompile.errors import InputError
from neurocompile.maths.htm import PoolerParameters, SpatialPooler

LOCAL = PoolerParameters(
    (12, 12),
    (10, 10),
    10,
    potential_radius=3,
    local_inhibition=True,
    boost_strength=2.0,
    stimulus_threshold=1,
)


def inputs(count, size=144):
    random = np.random.default_rng(0)
    return [random.permutation(size)[:20] for _ in range(count)]


def test_global_inhibition_and_learning_follow_the_rules():
    pooler = SpatialPooler(PoolerParameters((144,), (100,), 7))
    expected = pooler.permanences.astype(int)
    pool = expected >= 0
    assert (pool.sum(axis=1) == 72).all()
    for bits in inputs(200):
        overlaps = (expected[:, bits] >= 1000).sum(axis=1)
        winners = np.sort(np.argsort(overlaps, kind="stable")[-7:])
        assert pooler.step(bits).tolist() == winners.tolist()
        change = np.where(np.isin(np.arange(144), bits), 500, -80)
        expected[winners] = np.where(pool, np.clip(expected + change, 0, 10_000), -1)[winners]
    assert np.array_equal(pooler.permanences, expected)


def test_local_inhibition_and_pools_are_boxes():
    pooler, places = SpatialPooler(LOCAL), np.argwhere(np.ones((10, 10)))
    for place, row in zip(places, pooler.permanences, strict=True):
        pool = np.argwhere(row.reshape(12, 12) >= 0)
        assert np.abs(pool - np.floor((place + 0.5) * 1.2)).max() <= 3
    for bits in inputs(60):
        scores, winners = (pooler.permanences[:, bits] >= 1000).sum(axis=1) * pooler.boosts, []
        for column, score in enumerate(scores):
            near = np.abs(places - places[column]).max(axis=1) <= pooler.inhibition_radius
            ahead = (scores[near] > score).sum() + (near & (scores == score))[winners].sum()
            if score >= 1 and ahead < int(0.1 * near.sum() + 0.5):
                winners.append(column)
        assert winners and pooler.step(bits).tolist() == winners


def test_boosting_brings_idle_columns_into_use():
    def used(strength):
        pooler = SpatialPooler(PoolerParameters((144,), (100,), 5, boost_strength=strength))
        return len(np.unique([pooler.step(bits) for bits in inputs(4) * 50]))

    assert used(0.0) <= 25 and used(10.0) > 75


@pytest.mark.parametrize("share", [0.001, 0.0])
def test_columns_that_never_overlap_are_raised_unless_no_duty_is_asked(share):
    parameters = PoolerParameters((4,), (50,), 1, potential_share=1.0, least_duty_share=share)
    pooler = SpatialPooler(parameters)
    assert not pooler.connected[0].all()
    for _ in range(70):
        pooler.step([0])
    assert pooler.connected[0].all() == bool(share)


def test_duty_cycles_average_over_their_period():
    pooler, duty = SpatialPooler(PoolerParameters((144,), (100,), 7, duty_period=5)), np.zeros(100)
    for step, bits in enumerate(inputs(30), 1):
        duty += (np.isin(np.arange(100), pooler.step(bits)) - duty) / min(step, 5)
    np.testing.assert_allclose(pooler.active_duty, duty)


def test_resuming_is_exact_and_learning_off_changes_nothing():
    pooler, resumed, rows = SpatialPooler(LOCAL), SpatialPooler(LOCAL, seed=1), inputs(120)
    for bits in rows[:70]:
        pooler.step(bits)
    resumed.restore(pooler.state())
    for bits in rows[70:]:
        resumed.step(rows[0], learn=False)
        assert np.array_equal(pooler.step(bits), resumed.step(bits))
    np.testing.assert_equal(pooler.state(), resumed.state())
    with pytest.raises(InputError, match="boosts"):
        resumed.restore(pooler.state() | {"boosts": np.ones(3)})


def test_a_neighbourhood_too_small_for_its_density_still_has_a_winner():
    sparse = PoolerParameters((144,), (200,), 4, potential_radius=2, local_inhibition=True)
    pooler = SpatialPooler(sparse)
    assert (2 * pooler.inhibition_radius + 1) * 4 / 200 < 0.5
    for bits in inputs(60):
        scores = (pooler.permanences[:, bits] >= 1000).sum(axis=1)
        winners = pooler.step(bits)
        assert scores[winners].max() == scores.max()
        assert np.diff(winners).min() > 1


def test_a_pooler_takes_sizes_and_shapes_from_numpy():
    def columns(bits, grid, image):
        model = nc.Model("patches", seed=0)
        pooler = model.spatial_pooler("pooler", bits, grid, input_shape=image)
        model.connect(model.input("pixels", 64), pooler)
        model.probe("columns", pooler)
        pixels = np.random.default_rng(0).random((5, 64)) < 0.3
        return nc.compile(model).run(inputs={"pixels": pixels})["columns"]

    image, wanted = np.array([8, 8]), columns(64, (16, 16), (8, 8))
    assert wanted.any() and np.array_equal(columns(image.prod(), 2 * image, image), wanted)
