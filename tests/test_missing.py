import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from support import ESTIMATORS, X, answers, fitted, random_mixture, seeds, slow_log_joint, y

from mixnb import GaussianMixture, MixtureClusterer, MixtureRegressor, registry
from mixnb.data.batch import Batch

GAPPY = np.where(np.random.default_rng(1).random(X.shape) < 0.1, np.nan, X)


@given(seeds, st.integers(1, 6), st.integers(1, 4), st.booleans())
def test_pass_matches_row_by_row_conditioning(seed, d, size, diagonal):
    rng = np.random.default_rng(seed)
    components = random_mixture(rng, size, d, spread=1).components()
    table, weights = components.sample(60, rng)[0], rng.random(60)
    table[rng.random(table.shape) < 0.3] = np.nan
    likelihoods, filled, scatters = [], [], np.zeros((size, d, d))
    for row, weight in zip(table, weights, strict=True):
        seen = np.flatnonzero(~np.isnan(row))
        joint = slow_log_joint(components.marginal(seen), row[None, seen])[0]
        gains = components.covariances[:, :, seen] @ np.linalg.inv(
            components.marginal(seen).covariances
        )
        gaps = (gains @ (row - components.means)[:, seen, None])[:, :, 0]
        shares = np.exp(joint - logsumexp(joint))
        rest = components.covariances - gains @ components.covariances[:, seen]
        scatters += weight * shares[:, None, None] * (gaps[:, :, None] * gaps[:, None] + rest)
        likelihoods.append(logsumexp(joint))
        filled.append(shares @ (components.means + gaps))
    rows = Batch(table, weights)
    sums = components.statistics(rows, diagonal=diagonal)
    assert_allclose(components.evaluate(rows).log_density, likelihoods, atol=1e-10)
    assert_allclose(sums.log_likelihood, weights @ likelihoods)
    assert_allclose(sums.scatters, scatters * (np.eye(d) if diagonal else 1), atol=1e-9)
    assert_allclose(components.filled(rows), filled, atol=1e-10)


def test_one_gaussian_reaches_the_closed_form(rng):
    # With gaps in one column only, the maximum is a regression on the complete rows (Anderson, 1957).
    table = random_mixture(rng, 1, 2).sample(400, rng)
    table[table[:, 0] > np.median(table[:, 0]), 1] = np.nan
    line = np.polyfit(*table[~np.isnan(table[:, 1])].T, 1)
    model = GaussianMixture(tol=1e-13, max_iter=5000).fit(table)
    assert_allclose(model.means_[0, 1], np.polyval(line, table[:, 0].mean()), atol=1e-4)
    assert np.diff(model.lower_bounds_).min() > -1e-12


def test_draws_follow_the_conditional(rng):
    mixture = random_mixture(rng, 3, 3, spread=1)
    draws, truth = (
        mixture.impute(np.tile([np.nan, 0.5, np.nan], (100_000, 1)), True, 0),
        mixture.condition(1, 0.5),
    )
    assert (draws[:, 1] == 0.5).all()
    assert_allclose(draws[:, ::2].mean(axis=0), truth.mean(), atol=0.02)
    assert_allclose(np.cov(draws[:, ::2].T), truth.covariance(), atol=0.05)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_every_row_gets_a_result(kind):
    model, whole = fitted(kind, GAPPY, y), np.isfinite(GAPPY).all(axis=1)
    assert (
        np.isfinite(answers(model, GAPPY)).all()
        and np.isfinite(answers(fitted(kind, X, y), GAPPY)).all()
    )
    assert np.median(np.abs(answers(model, X[whole]) - answers(fitted(kind, X, y), X[whole]))) < 0.1
    assert_array_equal(model.impute(GAPPY)[whole], X[whole])
    assert (
        (model.impute(GAPPY, draw=True) != model.impute(GAPPY, draw=True))[~whole].any(axis=1).all()
    )


@pytest.mark.parametrize("strategy", registry.names("strategy"))
def test_means_stay_close_under_any_strategy(strategy):
    found, complete = (
        MixtureClusterer(strategy=strategy).fit(table).cluster_centers_ for table in (GAPPY, X)
    )
    assert len(found) == 3 and np.linalg.norm(found[:, None] - complete, axis=2).min(
        axis=0
    ).max() < (0.6 if "pub" in strategy else 0.3)


def test_a_missing_input_widens_the_prediction(rng):
    inputs = rng.normal(size=(1500, 2))
    model = MixtureRegressor().fit(inputs, inputs @ [1, 2] + 0.1 * rng.normal(size=1500))
    mean, std = model.predict([[1, 1], [1, np.nan], [np.nan, np.nan]], return_std=True)
    assert_allclose(mean, [3, 1, 0], atol=0.2)
    assert_allclose(std, [0.1, 2, 5**0.5], rtol=0.15)


@pytest.mark.filterwarnings("ignore::mixnb.DataWarning")
def test_impute_keeps_the_rest_of_a_frame():
    days = pd.to_datetime(GAPPY[:, 1] * 1e6, unit="s", utc=True).as_unit("us")
    frame = pd.DataFrame(
        {"a": pd.array(GAPPY[:, 0], "Float64"), "when": days, "n": y, "note": "x"}
    ).set_axis(np.arange(300) % 7)
    model = MixtureClusterer().fit(frame)
    filled = model.impute(frame)
    assert not filled.isna().any(axis=None) and frame.isna().any(axis=None)
    assert (
        filled[["n", "note"]].equals(frame[["n", "note"]]) and filled.when.dtype == frame.when.dtype
    )
    assert (filled.when == frame.when)[frame.when.notna()].all()
    assert_allclose(model.impute(pl.from_pandas(frame))["a"], filled.a.to_numpy(float))


def test_the_gaps_filled_for_a_start_follow_an_offset_and_a_unit():
    moved = Batch(GAPPY * [1e3, 1e-3] + [1e9, 5]).values
    assert_allclose((moved - [1e9, 5]) / [1e3, 1e-3], Batch(GAPPY).values, atol=1e-6)


@pytest.mark.filterwarnings("ignore::mixnb.DataWarning")
@pytest.mark.parametrize("seed", range(4))
def test_a_constant_column_beside_gaps_and_fractional_weights(seed):
    rng = np.random.default_rng(seed)
    table = np.c_[rng.normal(size=(200, 2)), np.full(200, 7.0)]
    table[::9, 0] = np.nan
    model = GaussianMixture(2).fit(table, sample_weight=rng.uniform(size=200))
    assert_allclose(model.means_[:, 2], 7)
