"""The parts of the default strategy that turn components into clusters, and choose the columns."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint, minimize
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score as ari

import mixnb
from mixnb.clusters.humps import one_hump, poisson_score
from mixnb.clusters.ridgeline import join_components
from mixnb.components.families import Full
from mixnb.data.batch import Batch
from mixnb.data.sampling import working_sample
from mixnb.data.source import Source
from mixnb.inference.criteria import Evidence, bic
from mixnb.inference.fitter import Fit
from mixnb.inference.floor import spacing_floor
from mixnb.strategies.rem.columns import uninformative_columns
from mixnb.strategies.rem.vote import Judge, unjoined, vote


def fit(X, **settings):
    return mixnb.MixtureClusterer(strategy=mixnb.REM(**settings), progress=False).fit(X)


def dull_columns(X):
    rows = Source(X).standardised()
    return uninformative_columns(working_sample(rows, len(X)), rows)


def in_noise(seed, n=400, extra=11):
    rng = np.random.default_rng(seed)
    truth = rng.integers(5, size=n)
    places = np.array([[0, 0], [6, 1], [1, 6], [7, 7], [13, 4]])
    return np.c_[places[truth] + rng.normal(size=(n, 2)), rng.normal(size=(n, extra))], truth


@pytest.mark.parametrize("seed", range(5))
def test_one_hump_matches_a_general_optimiser(seed):
    rng = np.random.default_rng(seed)
    seen = rng.poisson(rng.uniform(1, 40, 6).repeat(3)).astype(float)
    slow = minimize(
        lambda eta: np.exp(eta).sum() - seen @ eta,
        np.full(18, np.log(seen.mean())),
        jac=lambda eta: np.exp(eta) - seen,
        constraints=LinearConstraint(np.diff(np.eye(18), 2, axis=0), ub=0),
        method="SLSQP",
    )
    assert poisson_score(seen, one_hump(seen)) == pytest.approx(-slow.fun, abs=0.05)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([0, 0, 0, 1e-6, 0.3, 1, 7, 300, 1e6]), min_size=1, max_size=48))
def test_one_hump_is_never_worse_than_a_flat_line(counts):
    seen = np.array(counts, float)
    flat = np.full(len(seen), seen.mean() + 1e-9)
    assert poisson_score(seen, one_hump(seen)) >= poisson_score(seen, flat) - 0.05


@pytest.mark.parametrize("seed", range(4))
def test_a_wide_group_beside_a_tight_one_stays_apart(seed):
    rng = np.random.default_rng(seed)
    t = 2.5 + rng.gamma(2, 3, (50, 1))
    leaving = t * [1, 0, 0, 0] + (0.8 + 0.15 * t) * rng.normal(size=(50, 4))
    X = np.r_[rng.normal(size=(150, 4)), leaving]
    assert ari(np.arange(200) >= 150, fit(X).labels_) > 0.75


@pytest.mark.parametrize("seed", range(3))
def test_heavy_tails_go_to_their_own_clusters(seed):
    rng = np.random.default_rng(seed)
    truth = np.arange(800) % 4
    X = 8 * np.eye(4)[truth] + rng.normal(size=(800, 4)) / np.sqrt(rng.chisquare(4, (800, 1)) / 4)
    model = fit(X)
    assert model.n_clusters_ == 4
    assert ari(truth, model.labels_) > 0.97
    # Every cluster has layers of its own, in place of one wide component over them all.
    assert np.bincount(model.component_clusters_).min() >= 2
    assert np.array_equal(model.predict(X), model.labels_)


def test_a_sharp_column_is_blurred_less_than_a_noisy_one():
    rng = np.random.default_rng(0)
    X = np.c_[np.arange(300) % 2 * 20 + rng.normal(size=300), rng.normal(size=(300, 8))]
    floor = spacing_floor(working_sample(Source(X).standardised(), 300))
    assert floor[0] < 0.2 * floor[1:].min()


@pytest.mark.parametrize("extra", [11, 60])
@pytest.mark.parametrize("seed", range(3))
def test_noise_columns_hide_nothing(seed, extra):
    X, truth = in_noise(seed, extra=extra)
    model = fit(X)
    assert ari(truth, model.labels_) > 0.95
    assert np.allclose(model.mixture_.mean(), X.mean(axis=0), atol=1e-3)
    assert np.allclose(model.mixture_.covariance().diagonal()[2:], X.var(axis=0)[2:], rtol=0.2)


def test_the_summary_names_the_noise_columns():
    X, _ = in_noise(0, extra=2)
    frame = pd.DataFrame(X, columns=["a", "b", "<i>", "d"])
    frame.insert(0, "constant", 1.0)
    frame.insert(0, "text", "word")
    with pytest.warns(mixnb.DataWarning):
        assert fit(frame).summary().facts["Columns that show no groups"] == "'<i>', 'd'"
    assert fit(X).summary().facts["Columns that show no groups"] == "2, 3"


def test_screening_ignores_units_and_order():
    (X, _), rng = in_noise(0), np.random.default_rng(1)
    rows, columns = rng.permutation(len(X)), rng.permutation(13)
    other = (X * np.exp(3 * rng.normal(size=13)) + 100)[rows][:, columns]
    assert ari(fit(X).labels_[rows], fit(other).labels_) == 1


def test_screening_copes_with_rows_that_have_only_noise():
    X, truth = in_noise(0)
    X[np.random.default_rng(1).random(X.shape) < 0.1] = np.nan
    X[:5, :2] = np.nan
    model, known = fit(X), np.isfinite(X[:, :2]).all(axis=1)
    assert ari(truth[known], model.labels_[known]) > 0.95
    assert model.predict_proba(X[:5]).max() < 0.5


def test_a_rare_cluster_is_found_in_a_column_that_the_sample_calls_noise():
    X, truth = in_noise(0, n=200_000, extra=4)
    X[:25, -1] += 12
    X[:25, :2] = np.random.default_rng(1).normal(size=(25, 2))
    labels = fit(X).labels_
    assert len(set(labels[:25])) == 1 and (labels == labels[0]).sum() == 25
    assert ari(truth, labels) > 0.97


def test_a_comb_is_not_dull():
    rng = np.random.default_rng(0)
    truth = np.arange(480) % 24
    X = np.c_[7 * (truth % 3), 7 * (truth // 3), np.zeros((480, 3))] + rng.normal(size=(480, 5))
    dull = dull_columns(X)
    assert dull.tolist() == [False, False, True, True, True]


def test_rounded_noise_is_dull():
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(0, 2, (900, 3)).round(), rng.integers(10, size=(900, 3))]
    assert dull_columns(X).all()


@pytest.mark.parametrize("levels", [2, 4])
@pytest.mark.parametrize("size", [3, 5])
def test_a_size_is_met_when_only_a_short_scale_passes_the_screen(levels, size):
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=(200, 3)), rng.integers(levels, size=200)]
    assert mixnb.MixtureClusterer(size).fit(X).n_clusters_ == size


def test_columns_that_tell_only_together_are_kept():
    rng = np.random.default_rng(0)
    (way, level), t = rng.integers(2, size=(2, 800)), rng.normal(size=800)
    X = np.c_[t, np.where(way, t, -t), 6 * level] + rng.normal(size=(800, 3)) * [0, 0.2, 1]
    assert ari(2 * way + level, fit(X).labels_) > 0.75


def test_a_fixed_size_still_leaves_noise_out():
    X, truth = in_noise(1)
    model = mixnb.MixtureClusterer(5).fit(X)
    assert (
        ari(truth, model.labels_) > 0.95 and "Columns that show no groups" in model.summary().facts
    )


@pytest.mark.parametrize("n", [57, 100, 151, 400])
def test_the_screen_ignores_a_columns_sign(n):
    X = np.random.default_rng(n).uniform(size=(n, 300)) ** 1.15
    one, other = (dull_columns(x) for x in (X, -X))
    assert np.array_equal(one, other) and 0 < one.sum() < 300


@pytest.mark.parametrize("seed", range(4))
def test_very_heavy_tails_make_no_cluster_of_their_own(seed):
    rng = np.random.default_rng(seed)
    spread = rng.normal(size=(4000, 2)) / np.sqrt(rng.chisquare(2.5, (4000, 1)) / 2.5)
    assert fit(np.array([[0, 0], [10, 0], [5, 9]])[np.arange(4000) % 3] + spread).n_clusters_ == 3


def fit_of(rows, centres, log_likelihood):
    components = mixnb.Mixture(np.ones(len(centres)), centres, np.ones(len(centres))).components()
    return Fit(
        components,
        components.statistics(rows),
        Evidence(log_likelihood, 0, 1, 300),
        Full(),
        1,
        True,
    )


def test_the_vote_prefers_the_partition_that_good_models_share(rng):
    rows = Batch((rng.normal(size=300) + 8 * (np.arange(300) % 3))[:, None])
    loner = fit_of(rows, [0, 12], -100)
    agreeing = [fit_of(rows, [0, 8, 16 + shift], -101 - shift) for shift in (0.2, 0, 0.1)]
    winner, *others, last = vote(Judge(rows, bic), [loner, *agreeing], unjoined)
    assert winner.fit is agreeing[1] and last.fit is loner
    assert last.support < 0.8 < min(ballot.support for ballot in others)


@pytest.mark.parametrize(("lead", "winner"), [(2.9, 0), (3.1, 1)])
def test_one_component_is_beaten_only_by_strong_evidence(lead, winner, rng):
    rows = Batch(rng.normal(size=(300, 1)))
    fits = [fit_of(rows, [0], -100), fit_of(rows, [-1, 1], lead - 100)]
    assert vote(Judge(rows, bic), fits, unjoined)[0].fit is fits[winner]


def test_the_default_strategy_holds_a_vote():
    flowers = load_iris().data
    assert (fit(flowers).n_clusters_, fit(flowers, vote=False).n_clusters_) == (3, 2)


@pytest.mark.parametrize("share", [0.005, 0.01])
@pytest.mark.parametrize("seed", range(3))
def test_a_small_group_beside_a_large_heavy_tailed_one_is_found(seed, share):
    rng = np.random.default_rng(seed)
    centres, shapes = rng.normal(0, 3, (7, 11)), np.eye(11) + 0.15 * rng.normal(size=(7, 11, 11))
    centres[6] = centres[0] + 9 / 11**0.5 * rng.choice([-1, 1], 11)
    truth = rng.choice(7, 80_000, p=[0.4 - share, 0.2, 0.15, 0.1, 0.1, 0.05, share])
    spread = np.einsum("nab,nb->na", shapes[truth], rng.standard_t(4, (80_000, 11)))
    labels = fit(centres[truth] + spread).labels_
    assert ari(truth == 6, labels == np.bincount(labels[truth == 6]).argmax()) > 0.9


@pytest.mark.parametrize("name", ["rare flag", "counts", "skewed", "heavy tails"])
def test_a_long_table_of_one_group_is_one_cluster(name, rng):
    table = {
        "rare flag": np.c_[rng.normal(size=(40_000, 3)), rng.random(40_000) < 0.03],
        "counts": np.c_[rng.normal(size=(40_000, 2)), rng.poisson(2, 40_000)],
        "skewed": rng.exponential(size=(40_000, 3)),
        "heavy tails": rng.standard_t(3, (40_000, 3)),
    }[name]
    assert fit(table).n_clusters_ == 1


@pytest.mark.parametrize("n", [15_000, 40_000])
def test_the_levels_of_a_count_make_no_small_clusters(n):
    rng = np.random.default_rng(0)
    assert fit(np.c_[rng.normal(size=(n, 2)), rng.poisson(2, n)]).n_clusters_ == 1


def test_rounding_error_does_not_decide_between_ridges_that_tie():
    X = np.random.default_rng(53).lognormal(size=(1000, 3))
    model = mixnb.GaussianMixture(12, init_params="kmeans", random_state=0, tol=1e-3).fit(X)
    first, *others = (
        join_components(Batch(X + offset), model.mixture_.affine(1, offset).components())
        for offset in range(6)
    )
    assert all(ari(first, other) == 1 for other in others)
