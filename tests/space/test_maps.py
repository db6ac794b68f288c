import numpy as np
import pytest

import neurocompile as nc
from neurocompile.maths import ssp
from neurocompile.maths.ssp.maps import autocorrelogram

SPACE = ssp.SspSpace.random([(-1, 1)] * 2)


def lattice(degrees):
    angles = np.radians(degrees)
    waves = np.cos(11 * SPACE.grid(40) @ [np.cos(angles), np.sin(angles)])
    return np.maximum(waves.sum(axis=-1), 0)


def test_only_a_hexagonal_lattice_scores_high():
    bump = np.exp(-np.sum((SPACE.grid(40) - 0.2) ** 2, axis=-1) / 0.05)
    maps = [lattice([10, 70, 130]), lattice([10, 100]), bump, np.zeros((40, 40))]
    hexagons, squares, place, silent = ssp.gridness(maps)
    assert hexagons > 1.3 and squares < -0.8 and abs(place) < 0.3 and silent == 0


def test_the_autocorrelogram_is_pearsons_over_the_visited_bins():
    rates = np.random.default_rng(0).exponential(size=(12, 10))
    rates[3:5, 4] = np.nan
    a, b = rates[2:, :-3].ravel(), rates[:-2, 3:].ravel()
    seen = ~np.isnan(a + b)
    correlogram = autocorrelogram(rates)
    assert correlogram[11 + 2, 9 - 3] == pytest.approx(np.corrcoef(a[seen], b[seen])[0, 1])
    assert correlogram[11, 9] == pytest.approx(1) and correlogram[1, 1] == 0


def test_rate_maps_give_the_rate_at_each_visited_place():
    path = ssp.foraging_path([(-1, 1), (-1, 0)], 100, speed=3, dt=0.01)
    spikes = 0.01 * np.column_stack([np.full(len(path), 7), 20 * (path[:, 0] > 0)])
    maps = ssp.RateMaps(SPACE, bins=20)
    for piece in np.array_split(np.arange(len(path)), 3):
        maps.add(path[piece], spikes[piece], dt=0.01)
    steady, right = maps.rates
    np.testing.assert_allclose(steady[:, :10], 7)
    assert np.isnan(steady[:, 11:]).all()
    np.testing.assert_allclose([right[2, 5], right[17, 5]], [0, 20])
    with pytest.raises(nc.InputError, match="shape"):
        maps.add(path, spikes[1:])


def test_a_smooth_path_spans_its_domain_within_its_bandwidth():
    path = ssp.smooth_path([(2, 3), (-5, 5)], 10, 0.3, dt=0.01)
    np.testing.assert_allclose([path.min(axis=0), path.max(axis=0)], [[2, -5], [3, 5]])
    assert np.abs(np.fft.rfft(path, axis=0))[4:].max() < 1e-9
