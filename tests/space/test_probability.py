import pickle

import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm

import neurocompile as nc
from neurocompile.maths import ssp

GRID, CELL = np.linspace(-5, 10, 1000, retstep=True)


def mixture(seed, **options):
    rng, density = np.random.default_rng(seed), ssp.Density((-5, 10), 1.0, **options)
    samples = np.append(rng.normal(0, 1, 300), rng.normal(5, 1, 700))
    density.add(samples)
    return density, samples


def test_the_quasi_probability_is_the_sinc_kernel_estimate():
    density, samples = mixture(0, shrink=False)
    expected = np.sinc(GRID[:, None] - samples).mean(axis=1)
    np.testing.assert_allclose(density.quasi(GRID), expected, atol=0.004)
    assert density.quasi(GRID).min() < 0
    np.testing.assert_allclose(
        density(GRID), np.maximum(density.quasi(GRID) - density.offset, 0), atol=1e-12
    )


def test_the_density_integrates_to_one_and_is_near_the_truth():
    true = 0.3 * norm.pdf(GRID) + 0.7 * norm.pdf(GRID, 5)
    densities = [mixture(seed)[0] for seed in range(30)]
    values = np.array([density(GRID) for density in densities])
    np.testing.assert_allclose(values.sum(axis=1) * CELL, 1, atol=1e-3)
    assert np.abs(values - true).sum(axis=1).mean() * CELL < 0.07
    assert np.mean([density.entropy for density in densities]) == pytest.approx(2.014, abs=0.02)


def test_updates_on_line_give_what_a_batch_gives():
    whole, samples = mixture(0)
    density = ssp.Density((-5, 10), 1.0)
    density.add(samples[:300])
    assert density(0.0) > 0.3 and density(5.0) < 0.02
    for sample in samples[300:]:
        density.add(sample)
    np.testing.assert_allclose(density.vector, whole.vector, atol=1e-12)


def test_a_density_of_two_axes_in_their_own_units():
    true = multivariate_normal([100, 0], [[400, 1], [1, 0.01]])
    density = ssp.Density([(0, 220), (-0.6, 0.5)], [15, 0.08])
    density.add(true.rvs(5000, 0))
    grid = density.space.grid(60)
    assert np.abs(density(grid) - true.pdf(grid)).sum() / true.pdf(grid).sum() < 0.08
    assert density.entropy == pytest.approx(true.entropy(), abs=0.1)


def test_regression_is_the_gaussian_process_of_its_kernel():
    space, rng = ssp.SspSpace.random([(0, 3)] * 2, 101), np.random.default_rng(0)
    x, y, asked = rng.uniform(0, 3, (40, 2)), rng.normal(size=40), rng.uniform(0, 3, (9, 2))
    regression = ssp.Regression(space, prior=2.0, noise=0.3)
    regression.add(x, y)
    across = 4 * space.similarity(space.encode(asked), x)
    gains = across @ np.linalg.inv(4 * space.similarity(space.encode(x), x) + 0.09 * np.eye(40))
    mean, variance = regression.predict(asked)
    np.testing.assert_allclose(mean, gains @ y)
    np.testing.assert_allclose(variance, 4.09 - np.sum(gains * across, axis=1))


@pytest.mark.parametrize(("scale", "level"), [(1, 0), (1e-9, 0), (1e6, 1e9)])
@pytest.mark.parametrize("dimensions", [1, 2, 4])
def test_the_optimiser_finds_a_minimum_in_any_units(dimensions, scale, level):
    optimiser = ssp.Optimiser([(1000, 1200)] * dimensions, minimise=True)
    best = optimiser.run(lambda x: level + scale * np.sum((x - 1130) ** 2), 40 * dimensions)
    np.testing.assert_allclose(best.point, 1130, atol=3)


def test_the_optimiser_leaves_a_plateau_and_never_repeats_its_best_point():
    optimiser, asked = ssp.Optimiser([(0, 1)] * 2), []

    def corner(point):
        asked.append(tuple(point))
        return max(point.sum() - 1.7, 0)

    assert optimiser.run(corner, 150).value == pytest.approx(0.3)
    assert asked.count((1, 1)) == 1


def test_under_declared_noise_the_regret_falls_well_below_the_noise():
    regrets = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        optimiser = ssp.Optimiser([(-1, 1)] * 2, noise=0.1, seed=seed)
        for _ in range(100):
            regret = np.sum(((point := optimiser.ask()) - 0.4) ** 2)
            optimiser.tell(point, rng.normal(-regret, 0.1))
        regrets.append(regret)
    assert np.mean(regrets) < 0.04


def test_the_optimiser_keeps_no_history():
    optimiser, sizes = ssp.Optimiser([(0, 1)] * 2), []
    for _ in range(2):
        optimiser.run(lambda x: np.sin(9 * x).sum(), 50)
        sizes.append(len(pickle.dumps(optimiser)))
    assert sizes[1] == pytest.approx(sizes[0], abs=16)


@pytest.mark.parametrize(
    ("fails", "message"),
    [
        (lambda: ssp.Density((0, 1), 0.1)(0.5), "no samples"),
        (lambda: ssp.Density((0, 1), 0.1).add([0.5, 2]), "outside the encoded domain"),
        (lambda: mixture(0)[0](11), "outside the encoded domain"),
        (lambda: ssp.Density([(0, 100)] * 3, 1), "too small"),
        (lambda: ssp.Optimiser((0, 1)).tell(0.5, np.nan), "NaN"),
        (lambda: ssp.Optimiser((0, 1)).tell(1.5, 0), "outside the encoded domain"),
        (lambda: ssp.Optimiser((0, 1)).tell([0.1, 0.2], [1, 2]), "one point"),
        (lambda: ssp.Optimiser((0, 1)).run(lambda x: None, 1), "the value"),
        (lambda: ssp.Optimiser([(0, 1)] * 4, size=5), "too small"),
    ],
)
def test_bad_arguments_are_named(fails, message):
    with pytest.raises(nc.Error, match=message):
        fails()
