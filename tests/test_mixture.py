import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from support import random_mixture, seeds

from mixnb import Mixture

TWO = Mixture([0.5, 0.5], [[0, 0], [8, 5]], [np.eye(2)] * 2, columns=["a", "b"])


def test_density_matches_scipy(rng):
    mixture = random_mixture(rng, 3, 4)
    X = mixture.sample(50, rng)
    components = zip(*mixture.components(), strict=True)
    assert_allclose(
        mixture.pdf(X), sum(p * stats.multivariate_normal(m, c).pdf(X) for p, m, c in components)
    )


@given(seeds, st.integers(2, 6))
def test_chain_rule_in_any_units(seed, d):
    rng = np.random.default_rng(seed)
    weights, means, covariances = random_mixture(rng, 3, d).components()
    scale = 10.0 ** rng.integers(-8, 8, d)
    mixture = Mixture(weights, means * scale, covariances * np.outer(scale, scale))
    given_ = rng.permutation(d)[: rng.integers(1, d)]
    x = mixture.sample(1, rng)[0]
    rest = mixture.condition(given_, x[given_]).logpdf(np.delete(x, given_))
    assert_allclose(mixture.logpdf(x), mixture.marginal(given_).logpdf(x[given_]) + rest, atol=1e-9)


def test_conditioning_far_in_the_tail():
    far = TWO.condition({"a": 1e4})
    assert far.weights.tolist() == [0, 1] and far.means[1] == 5 and far.columns == ("b",)
    assert np.isfinite(far.logpdf(5.0)) and np.isfinite(TWO.logpdf([1e139, -1e139]))


def test_samples_follow_the_density_from_the_first_row():
    draws = TWO.sample(20_000, random_state=0)
    for some in (draws, draws[:300]):
        fit = stats.kstest(some[:, 0], lambda x: (stats.norm.cdf(x) + stats.norm.cdf(x - 8)) / 2)
        assert fit.pvalue > 0.01
    assert_array_equal(draws, TWO.sample(20_000, random_state=0))
    assert (TWO.sample(5) != TWO.sample(5)).all()


def test_is_a_value():
    means = np.zeros((1, 2))
    mixture = Mixture([1], means, [np.eye(2)])
    means += 1
    mixture.components().means[:] = 2
    assert not mixture.means.any()
    with pytest.raises(ValueError, match="read-only"):
        mixture.means[0, 0] = 1
    with pytest.raises(AttributeError):
        mixture.means = means
    assert {mixture, pickle.loads(pickle.dumps(mixture)), TWO} == {mixture, TWO}


def test_frames_are_matched_by_name():
    assert TWO.logpdf(pd.DataFrame({"b": [5], "a": [8]})) == TWO.logpdf([8, 5])
    assert TWO.logpdf(pd.Series({"b": 5, "a": 8})) == TWO.logpdf([8, 5])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"weights": [0.5, -0.1]}, "Component 1 has a weight"),
        ({"weights": [0, 0]}, "Every weight is zero"),
        ({"weights": [1]}, r"means of shape \(1, d\)"),
        ({"means": [[0, 0], [np.nan, 0]]}, "Component 1 has a mean"),
        ({"covariances": [np.eye(2), [[1, 2], [2, 1]]]}, "Component 1 .* positive definite"),
        ({"covariances": [np.eye(2), np.diag([1, 0])]}, "Component 1 .* positive definite"),
        ({"covariances": [[[1, 0.5], [0, 1]], np.eye(2)]}, "Component 0 .* symmetric"),
        ({"covariances": [np.eye(3)] * 2}, r"shape \(2, 2, 2\)"),
        ({"columns": ["a", "a"]}, "different names"),
    ],
)
def test_invalid_parameters(change, message):
    with pytest.raises(ValueError, match=message):
        Mixture(**TWO.components()._asdict() | change)


def test_invalid_columns():
    with pytest.raises(ValueError, match=r"Unknown column 'c'. Choose from \['a', 'b'\]"):
        TWO.marginal("c")
    with pytest.raises(ValueError, match="nothing is left"):
        TWO.condition({"a": 0, "b": 0})
    with pytest.raises(ValueError, match="one number for each"):
        TWO.condition("a", [1, 2])


def test_a_series_is_conditioned_on_by_label(rng):
    mixture, row = (
        Mixture(*random_mixture(rng, 2, 3).components(), list("abc")),
        pd.Series({"a": 1.0, "b": 2.0}),
    )
    assert mixture.condition(["b", "a"], row) == mixture.condition({"b": 2, "a": 1})
    assert mixture.condition(row) == mixture.condition({"a": 1, "b": 2})
