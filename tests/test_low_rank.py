"""Low-rank components against the same Gaussians stored whole, and wide tables."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.decomposition import FactorAnalysis
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics import homogeneity_score

import mixnb
from mixnb import Mixture
from mixnb.components.low_rank import LowRank
from mixnb.components.shared_factors import factors_for
from mixnb.data.batch import Batch
from mixnb.inference.directions import is_wide, principal_directions
from mixnb.inference.factors import fit_factors


def analysers(size, d, q, seed=0):
    rng = np.random.default_rng(seed)
    parts = rng.normal(size=(size, d)), rng.normal(size=(size, d, q)), rng.uniform(0.5, 2, d)
    return LowRank(np.full(size, 1 / size), *parts)


SMALL = Mixture.of(analysers(3, 7, 2))
WHOLE = Mixture(*SMALL.components())
WIDE, GROUPS = analysers(3, 120, 2).sample(900, np.random.default_rng(1))


@pytest.mark.parametrize("gaps", [0, 0.4])
def test_it_answers_as_the_whole_covariances_do(gaps, rng):
    rows = SMALL.sample(50, rng)
    rows[rng.random(rows.shape) < gaps] = np.nan
    for method in "logpdf", "responsibilities", "impute":
        assert_allclose(getattr(SMALL, method)(rows), getattr(WHOLE, method)(rows), atol=1e-9)


def test_the_gaussian_algebra_works_on_it():
    assert_allclose(SMALL.marginal([5, 0]).covariances, WHOLE.marginal([5, 0]).covariances)
    assert SMALL.condition(0, 1.0) == WHOLE.condition(0, 1.0)
    assert SMALL.reduce(2) == WHOLE.reduce(2) and SMALL + WHOLE == WHOLE + WHOLE
    assert SMALL.marginal(1).quantile(0.3) == pytest.approx(WHOLE.marginal(1).quantile(0.3))


def test_draws_follow_the_density():
    draws = SMALL.sample(100_000, random_state=0)
    assert_allclose(np.cov(draws.T), WHOLE.covariance(), atol=0.15)
    row = [1.0, np.nan, 0, 0, 2, 0, 1]
    given = WHOLE.condition([0, 2, 3, 4, 5, 6], np.delete(row, 1))
    drawn = SMALL.impute([row] * 3000, draw=True, random_state=0)[:, 1]
    assert stats.kstest(drawn, given.cdf).pvalue > 0.01


def test_a_file_keeps_it_to_the_bit_and_small(tmp_path):
    mixture = Mixture.of(analysers(2, 300, 1))
    mixture.save(tmp_path / "f.json")
    assert Mixture.load(tmp_path / "f.json") == mixture
    assert (tmp_path / "f.json").stat().st_size < 50_000


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"noise": np.zeros(7)}, "positive"),
        ({"noise": np.ones(6)}, "shapes"),
        ({"weights": 1}, "shapes"),
        ({"loadings": np.ones((3, 7))}, "shapes"),
        ({"means": np.full((3, 7), np.nan)}, "finite"),
    ],
)
def test_bad_parameters_are_refused(change, message):
    with pytest.raises(ValueError, match=message):
        Mixture.low_rank(**vars(analysers(3, 7, 2)) | change)


def test_one_component_is_scikit_learns_factor_analysis(rng):
    rows, _ = analysers(1, 10, 2).sample(500, rng)
    _, evidence = fit_factors(
        Batch(rows), analysers(1, 10, 2, seed=5), np.full(10, 1e-9), 3000, 1e-11
    )
    theirs = FactorAnalysis(2, tol=1e-9, svd_method="lapack").fit(rows).score(rows)
    assert evidence.log_likelihood / 500 == pytest.approx(theirs, abs=1e-4)


@pytest.mark.parametrize("gaps", [0, 0.2])
def test_the_likelihood_never_falls(gaps, rng):
    rows = SMALL.sample(300, rng)
    rows[rng.random(rows.shape) < gaps] = np.nan
    start, floor = analysers(3, 7, 2, seed=5), np.full(7, 1e-9)
    scores = [
        fit_factors(Batch(rows), start, floor, n, tol=0)[1].log_likelihood for n in range(1, 12)
    ]
    assert (np.diff(scores) > 0).all()


@pytest.mark.parametrize("strategy", ["rem", "merge", "em"])
def test_any_strategy_can_finish_in_factor_analysers(strategy):
    model = mixnb.MixtureClusterer(3, strategy=strategy, components="factor").fit(WIDE)
    assert ari(GROUPS, model.labels_) == 1 and model.path_.chosen.info["factors"] == 2
    assert model.score(WIDE) > Mixture.of(analysers(3, 120, 2)).logpdf(WIDE).mean()


def test_factor_analysers_keep_the_history_of_the_search():
    assert mixnb.MixtureClusterer(components="factor").fit(WIDE).plot("decision").collections


def test_the_number_of_factors_can_be_given():
    model = mixnb.MixtureDensity(3, components=mixnb.FactorAnalysers(5))
    assert model.fit(WIDE).mixture_.components().loadings.shape == (3, 120, 5)
    with pytest.raises(ValueError, match="n_factors is 5, but this table allows at most 4"):
        model.fit(WIDE[:, :4])


@pytest.mark.parametrize("components", ["factor", "student"])
def test_labels_are_refused_by_name(components):
    frame = pd.DataFrame({"a": WIDE[:, 0], "site": np.array(list("xyz"))[GROUPS]})
    with pytest.raises(ValueError, match="column 'site' is of the kind 'category'"):
        mixnb.MixtureClusterer(components=components).fit(frame)


def test_a_wide_fit_ignores_units_and_order(rng):
    rows, columns = rng.permutation(900), rng.permutation(120)
    other = (WIDE * np.exp(3 * rng.normal(size=120)) + 1e3)[rows][:, columns]
    first, second = (mixnb.MixtureClusterer().fit(table) for table in (WIDE, other))
    assert ari(GROUPS, first.labels_) == ari(first.labels_[rows], second.labels_) == 1


def test_a_wide_table_with_gaps_is_clustered(rng):
    gappy = np.where(rng.random(WIDE.shape) < 0.1, np.nan, WIDE)
    assert ari(GROUPS, mixnb.MixtureClusterer().fit_predict(gappy)) > 0.99


def test_nearly_constant_columns_do_not_take_over_the_directions(rng):
    signal = rng.normal(size=(600, 1)) + rng.normal(size=(600, 10))
    specks = np.zeros((600, 40))
    specks[:2] = 1 + rng.random((2, 40))
    table = np.c_[signal, specks]
    axes = principal_directions(Batch((table - table.mean(axis=0)) / table.std(axis=0))).axes
    assert np.sum(axes[:10, 0] ** 2) > 0.9


@pytest.mark.parametrize("n", [160, 600])
@pytest.mark.parametrize("d", [12, 25, 200])
def test_one_group_with_a_strong_factor_is_one_cluster(n, d, rng):
    table = rng.normal(size=(n, 1)) * rng.normal(size=d) + rng.normal(size=(n, d))
    assert mixnb.MixtureClusterer().fit(table).n_clusters_ == 1


def test_shared_factors_are_nearly_scikit_learns(rng):
    rows, _ = analysers(1, 12, 2).sample(2000, rng)
    covariance = np.cov(rows.T, bias=True)
    family = factors_for(covariance, 2000, is_round=False)
    theirs = FactorAnalysis(2).fit(rows).get_covariance()
    assert_allclose(family.estimate(np.ones(1), covariance[None], None)[0], theirs, atol=0.05)
    assert factors_for(np.cov(rng.normal(size=(12, 14))), 2000, is_round=False) is None


def test_which_tables_are_wide():
    assert is_wide(1e6, 33) and is_wide(39, 10)
    assert not any([is_wide(1e6, 32), is_wide(40, 10), is_wide(5, 3)])


@pytest.mark.parametrize("components", [None, "factor"])
def test_a_fit_never_holds_whole_covariances(components):
    table, groups = analysers(4, 2000, 1).sample(160, np.random.default_rng(0))
    model = mixnb.MixtureClusterer(components=components).fit(
        WIDE
    )  # so that nothing compiles below
    tracemalloc.start()
    model.fit(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert homogeneity_score(groups, model.labels_) > 0.99 and peak < 2 * 8 * 2000**2
