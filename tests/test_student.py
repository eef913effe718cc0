"""Student t components, against SciPy and against slow, obvious versions."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import minimize
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score as ari
from support import random_mixture

import mixnb
from mixnb import Mixture
from mixnb.components.families import Full, Tied
from mixnb.components.student import in_layers
from mixnb.data.batch import Batch
from mixnb.data.source import Source
from mixnb.inference.passes import nearest_stats
from mixnb.inference.tails import TailFitter
from mixnb.inference.updates import MaximumLikelihood

PARTS = random_mixture(np.random.default_rng(0), 3, 4).components()
TAILED = Mixture.student(*PARTS, dof=3.5)
APART = Mixture.student([0.4, 0.6], [[0, 0], [12, 0]], [np.eye(2)] * 2, dof=3)
ROWS, GROUPS = APART.components().sample(2000, np.random.default_rng(0))


def slow_pdf(row):
    seen = np.isfinite(row)
    return sum(
        weight * stats.multivariate_t(mean[seen], scale[np.ix_(seen, seen)], 3.5).pdf(row[seen])
        for weight, mean, scale in zip(*PARTS, strict=True)
    )


def test_the_density_is_scipys_with_and_without_gaps(rng):
    rows = 30 * rng.normal(size=(40, 4))
    assert_allclose(TAILED.pdf(rows), [slow_pdf(row) for row in rows], rtol=1e-9)
    rows[:, 1:][rng.random((40, 3)) < 0.4] = np.nan
    assert_allclose(TAILED.pdf(rows), [slow_pdf(row) for row in rows], rtol=1e-9)
    assert TAILED.logpdf([[np.nan] * 4]) == pytest.approx(0)


def test_a_conditional_is_the_joint_over_the_marginal(rng):
    row = 5 * rng.normal(size=4)
    expected = TAILED.logpdf(row) - TAILED.marginal([0, 2]).logpdf(row[[0, 2]])
    assert_allclose(TAILED.condition([0, 2], row[[0, 2]]).logpdf(row[[1, 3]]), expected)


def test_draws_and_quantiles_follow_the_distribution_function():
    one = TAILED.marginal(1)
    assert stats.kstest(TAILED.sample(5000, random_state=0)[:, 1], one.cdf).pvalue > 0.01
    chances = np.array([[1e-9, 0.3], [0.5, 1 - 1e-6]])
    assert_allclose(one.cdf(one.quantile(chances)), chances, rtol=1e-8)
    assert one.quantile([0, 1]).tolist() == [-np.inf, np.inf]


def test_imputations_follow_the_conditional():
    row, given = [9.0, np.nan, -7, 1], TAILED.condition([0, 2, 3], [9, -7, 1])
    assert TAILED.impute([row])[0, 1] == pytest.approx(given.mean().item())
    drawn = TAILED.impute([row] * 4000, draw=True, random_state=0)[:, 1]
    assert stats.kstest(drawn, given.cdf).pvalue > 0.01


@pytest.mark.parametrize("shares", [[1.0], [0.7, 0.26, 0.04]])
def test_layers_keep_the_moments(shares):
    layers = Mixture.of(in_layers(TAILED.components(), shares))
    assert_allclose(layers.mean(), TAILED.mean())
    assert_allclose(layers.covariance(), TAILED.covariance())


def test_a_file_keeps_it_to_the_bit(tmp_path):
    TAILED.save(tmp_path / "t.json")
    assert Mixture.load(tmp_path / "t.json") == TAILED != Mixture.student(*PARTS, dof=4)


@pytest.mark.parametrize("dof", [2, -1, np.inf, np.nan, "four"])
def test_bad_degrees_of_freedom_are_refused(dof):
    with pytest.raises(ValueError, match="dof"):
        Mixture.student(*PARTS, dof=dof)


def fit_t(rows, centres, family=Full):
    rule = MaximumLikelihood(family(), np.full(2, 1e-12))
    return TailFitter(rows, rule, max_iter=500, tol=1e-11).run(nearest_stats(rows, centres))


@pytest.mark.parametrize("gaps", [0, 0.3])
def test_em_ends_where_a_general_optimiser_does(gaps, rng):
    rows = ROWS[GROUPS == 0][:300] @ [[1, 0.8], [0, 1]]
    rows[rng.random(300) < gaps, 1] = np.nan

    def cost(v):
        root = np.array([[v[2], 0], [v[3], v[4]]])
        return -Mixture.student([1], [v[:2]], [root @ root.T], 2 + np.exp(v[5])).logpdf(rows).sum()

    best = minimize(cost, [0, 0, 1, 0, 1, 0])
    fit = fit_t(Batch(rows), np.zeros((1, 2)))
    assert fit.evidence.log_likelihood == pytest.approx(-best.fun, abs=0.01)
    assert_allclose(fit.components.means[0], best.x[:2], atol=2e-3)


def test_blocks_and_weights_give_the_plain_fit():
    centres, times = np.array([[1.0, 0], [11, 0]]), 1 + np.arange(500) % 3
    repeated = ROWS[:500].repeat(times, axis=0)
    sources = (
        Source(repeated),
        Source(da.from_array(repeated, (300, 2))),
        Source(ROWS[:500], 1.0 * times),
    )
    first, *others = (fit_t(rows, centres, Tied) for rows in sources)
    for other in others:
        assert other.dof == pytest.approx(first.dof)
        assert_allclose(other.components.covariances, first.components.covariances, rtol=1e-6)


@pytest.mark.parametrize("strategy", ["rem", "merge", "em"])
def test_any_strategy_can_finish_in_t_components(strategy):
    table = ROWS * [100, 0.1] + 50
    model = mixnb.MixtureClusterer(strategy=strategy, components="student").fit(table)
    assert model.mixture_.n_components == 2 and ari(GROUPS, model.labels_) > 0.98
    assert model.mixture_.components().dof == pytest.approx(3, abs=0.5)
    assert "2 Student t components" in str(model.summary()) and model.plot().collections


def test_a_density_of_t_components_keeps_its_false_alarm_rate():
    model = mixnb.MixtureDensity(components="student", false_alarm_rate=0.05).fit(ROWS)
    new = APART.sample(20_000, random_state=1)
    assert model.score(new) == pytest.approx(APART.logpdf(new).mean(), abs=0.01)
    assert model.is_anomaly(new).mean() == pytest.approx(0.05, abs=0.015)
    assert model.partial_fit(new[:100]).mixture_.components().dof < 4


def test_a_given_size_is_kept():
    assert mixnb.MixtureClusterer(3, strategy="em", components="student").fit(ROWS).n_clusters_ == 3


@pytest.mark.parametrize(("n", "d"), [(300, 33), (100, 30), (200, 100)])
def test_t_components_keep_the_groups_of_a_wide_table(n, d, rng):
    groups = np.arange(n) % 3
    table = 4 * rng.normal(size=(3, d))[groups] + rng.normal(size=(n, d))
    assert ari(groups, mixnb.MixtureClusterer(components="student").fit_predict(table)) == 1


def test_light_tails_leave_the_strategys_size_alone():
    assert mixnb.MixtureClusterer(components="student").fit(load_iris().data).n_clusters_ == 3


def test_the_summary_says_when_gaussians_are_layers_of_t_components():
    assert "layers of Student t's" in mixnb.MixtureClusterer().fit(ROWS).summary().facts["Model"]


def test_without_joins_every_component_is_a_cluster():
    model = mixnb.MixtureClusterer(strategy=mixnb.REM(join=False)).fit(ROWS)
    assert model.mixture_.n_components == model.n_clusters_
