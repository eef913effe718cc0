import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from support import random_mixture, seeds

from mixnb import Mixture

GRID = np.linspace(-30, 30, 60_001)


def test_moments_and_affine_maps(rng):
    mixture, A = random_mixture(rng, 3, 3), rng.normal(size=(2, 3))
    draws = mixture.sample(400_000, rng) @ A.T + [1, 2] + rng.normal(size=(400_000, 2))
    mapped = mixture.affine(A, [1, 2], noise=np.eye(2))
    assert_allclose(mapped.mean(), draws.mean(axis=0), atol=0.03)
    assert_allclose(mapped.covariance(), np.cov(draws.T), atol=0.1)
    with pytest.raises(ValueError, match="not independent"):
        mixture.affine(A[[0, 0]])


@given(seeds, st.integers(1, 4))
def test_products_sums_and_pools_are_pointwise(seed, d):
    rng = np.random.default_rng(seed)
    scale = np.diag(10.0 ** rng.integers(-6, 6, d))
    f, g = (random_mixture(rng, size, d, spread=1).affine(scale) for size in (2, 3))
    X = f.sample(20, rng)
    assert_allclose(f.product(g, normalise=False).logpdf(X), f.logpdf(X) + g.logpdf(X), atol=1e-8)
    assert_allclose((f + g).pdf(X), f.pdf(X) + g.pdf(X))
    assert_allclose(Mixture.pool([f + f, g], [1, 3]).pdf(X), f.pdf(X) / 4 + 3 * g.pdf(X) / 4)


def test_a_product_of_far_apart_mixtures_still_normalises():
    assert Mixture([1], [0], [1]).product(Mixture([1], [1000], [1])) == Mixture([1], [500], [0.5])


def test_columns_are_aligned_by_name(rng):
    f = Mixture(*random_mixture(rng, 3, 2).components(), ["a", "b"])
    assert f.cauchy_schwarz_divergence(f.marginal(["b", "a"])) < 1e-12


@given(seeds)
def test_one_column_against_a_grid(seed):
    rng = np.random.default_rng(seed)
    f, g = random_mixture(rng, 4, 1), random_mixture(rng, 2, 1)
    p, q = f.pdf(GRID), g.pdf(GRID)

    def integral(values):
        return np.trapezoid(values, GRID)

    assert f.l2_distance(g) ** 2 == pytest.approx(integral((p - q) ** 2))
    cosine = integral(p * q) / np.sqrt(integral(p * p) * integral(q * q))
    assert f.cauchy_schwarz_divergence(g) == pytest.approx(-np.log(cosine))
    exact = -integral(p * f.logpdf(GRID)), integral(p * (f.logpdf(GRID) - g.logpdf(GRID)))
    for (value, error), truth in zip((f.entropy(), f.kl_divergence(g)), exact, strict=True):
        assert abs(value - truth) < 4.5 * error < 0.1 * max(abs(truth), 1)
    assert f.cdf(0) == pytest.approx(np.trapezoid(p[:30_001], GRID[:30_001]), abs=1e-6)
    levels = np.r_[1e-12, rng.random(5), 1 - 1e-9]
    assert_allclose(f.cdf(f.quantile(levels)), levels, rtol=1e-9)
    peaks = np.flatnonzero((p[1:-1] > p[:-2]) & (p[1:-1] > p[2:])) + 1
    assert_allclose(f.modes()[:, 0], GRID[peaks[np.argsort(-p[peaks])]], atol=1e-3)


def test_quantiles_at_the_ends_and_across_a_gap():
    apart = Mixture([2, 2], [0, 1e6], [1, 1e-6])
    expected = [-np.inf, stats.norm.ppf(0.2), 1e6, np.inf]
    assert_allclose(apart.quantile([0, 0.1, 0.75, 1]), expected, rtol=1e-12)
    assert apart.cdf(apart.quantile(0.5)) == pytest.approx(0.5) and np.ndim(apart.cdf(0.0)) == 0
    with pytest.raises(ValueError, match="from 0 to 1; got 50"):
        apart.quantile(50)


@pytest.mark.parametrize(
    ("mixture", "count"),
    [
        (Mixture([1, 1], [-1, 1], [1, 1]), 1),  # a perfectly flat top
        (Mixture([1, 1, 0.01], [-2, 2, 0], [1, 1, 1]), 2),  # a mean in the valley
        (Mixture([1, 0], [0, 9], [1, 1]), 1),
        (Mixture([1, 1], [1e9, 1e9 + 3], [1, 1]), 2),
        (Mixture([1, 1], [[0, 0], [1, 1]], [np.diag([1, 0.02]), np.diag([0.02, 1])]), 3),
    ],
)
def test_awkward_modes(mixture, count):
    assert np.isfinite(mixture.modes()).all() and len(mixture.modes()) == count
