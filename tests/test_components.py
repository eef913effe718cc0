"""Components that are not Gaussians go through the one EM loop, the driver and the estimators."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_t
from support import X, same_partition, y

import mixnb
from mixnb import Mixture, Step
from mixnb.components.families import Full, count_parameters
from mixnb.components.gaussian import Gaussians
from mixnb.components.protocol import plain_evaluation
from mixnb.data.sampling import working_sample
from mixnb.data.source import Source
from mixnb.inference.criteria import Evidence
from mixnb.inference.em import gains_under, run_em
from mixnb.inference.passes import nearest_stats, statistics
from mixnb.inference.starts import k_means
from mixnb.kernels.packed import SufficientStats

DOF = 3
FLOOR = 1e-6  # so that a component on one far row still has a scale


class StudentT(NamedTuple):
    """Student's t with fixed degrees of freedom, for rows without gaps."""

    weights: np.ndarray
    means: np.ndarray
    scales: np.ndarray

    @property
    def covariances(self):
        return self.scales * DOF / (DOF - 2)

    def log_joint(self, batch):
        each = zip(self.means, self.scales, strict=True)
        logs = [multivariate_t(mean, scale, DOF).logpdf(batch.cells) for mean, scale in each]
        return np.log(self.weights) + np.reshape(logs, (len(self.weights), -1)).T

    def evaluate(self, batch, clusters=None, *, probabilities=False):
        return plain_evaluation(self.log_joint(batch), clusters)

    def statistics(self, batch, *, blur=None, diagonal=False):
        found, weights = self.evaluate(batch), batch.row_weights
        gaps = batch.cells - self.means[:, None]
        lengths = np.einsum("kna,kab,knb->kn", gaps, np.linalg.inv(self.scales), gaps)
        shares = found.table.T * weights
        pulls = shares * (DOF + batch.n_columns) / (DOF + lengths)  # far rows pull less
        return SufficientStats(
            weights @ found.log_density,
            -weights @ np.log1p(-found.uncertainty),
            shares.sum(axis=1),
            np.einsum("kn,kna->ka", pulls, gaps),
            np.einsum("kn,kna,knb->kab", pulls, gaps, gaps),
            self.means,
        )

    def sample(self, n, rng):
        picks = rng.choice(len(self.weights), n, p=self.weights)
        draws = [multivariate_t(self.means[k], self.scales[k], DOF, seed=rng).rvs() for k in picks]
        return np.reshape(draws, (n, self.means.shape[1])), picks

    def filled(self, batch, rng=None):
        return batch.cells

    # Location and scale change as a Gaussian's mean and covariance do.
    def checked(self):
        return StudentT(*Gaussians(*self).checked())

    def take(self, kept):
        return StudentT(*Gaussians(*self).take(kept))

    def marginal(self, columns):
        return StudentT(*Gaussians(*self).marginal(columns))

    def standardised(self, units):
        return StudentT(*Gaussians(*self).standardised(units))

    def restored(self, units):
        return StudentT(*Gaussians(*self).restored(units))


def update(stats, previous):
    counts = stats.counts[:, None]
    means = stats.centres + stats.shifts / counts
    scales = stats.scatters / counts[:, :, None] + FLOOR * np.eye(means.shape[1])
    return StudentT(stats.counts / counts.sum(), means, scales)


def fit_t(rows, centres):
    expect, stop = partial(statistics, rows=rows), partial(gains_under, 1e-8)
    return run_em(nearest_stats(rows, centres), expect, update, stop, n=rows.total, max_iter=300)


@dataclass(frozen=True)
class HeavyTails:
    def steps(self, problem, rng):
        rows = working_sample(problem.rows, 2000)
        for size in [problem.size] if problem.size else (1, 2, 3):
            climb = fit_t(rows, k_means(rows, size, rng, n_runs=3))
            n_parameters = count_parameters(Full(), size, rows.n_columns)
            stats = climb.stats
            evidence = Evidence(stats.log_likelihood, stats.entropy, n_parameters, rows.total)
            yield Step(Mixture.of(climb.components), evidence)


TRUTH = StudentT(np.array([0.4, 0.6]), np.array([[0.0, 0], [12, 0]]), np.array([np.eye(2)] * 2))
TAILED, GROUPS = TRUTH.sample(2000, np.random.default_rng(0))


@pytest.mark.parametrize("table", [TAILED, da.from_array(TAILED, (700, 2))], ids=["array", "dask"])
def test_the_one_loop_fits_other_components(table):
    climb = fit_t(Source(table), np.array([[2.0, 1], [9, -1]]))
    assert climb.converged and np.diff(climb.history).min() > -1e-12
    for found, true in zip(climb.components, TRUTH, strict=True):
        assert_allclose(found, true, atol=0.15)


@pytest.mark.filterwarnings("ignore::mixnb.DataWarning")
def test_other_components_keep_their_tails_in_the_users_units():
    table = TAILED * [100, 0.1] + 50
    clusterer = mixnb.MixtureClusterer(strategy=HeavyTails()).fit(table)
    density = mixnb.MixtureDensity(strategy=HeavyTails()).fit(table)
    assert clusterer.n_clusters_ == 2 and (clusterer.labels_ == GROUPS).mean() > 0.99
    far = np.array([[6.0, 40]])
    expected = Mixture.of(TRUTH).logpdf(far) - np.log(100 * 0.1)  # a Gaussian's is below -200
    for model in (clusterer, density):
        assert_allclose(model.score_samples(far * [100, 0.1] + 50), expected, atol=0.5)
        assert model.plot().collections and "2 StudentT components" in str(model.summary())
    assert density.is_anomaly(far * [100, 0.1] + 50)


def test_other_components_take_a_size_and_a_pairs_plot():
    model = mixnb.MixtureClusterer(3, strategy=HeavyTails()).fit(TAILED[::2])
    assert model.mixture_.n_components == 3 and len(model.plot("pairs").child_axes) == 3


def test_the_same_arrays_in_other_components_are_another_mixture():
    assert Mixture.of(TRUTH) == Mixture.of(TRUTH) != Mixture(*TRUTH)


@pytest.mark.parametrize("estimator", [mixnb.MixtureRegressor, mixnb.MixtureClassifier])
def test_estimators_that_need_gaussians_refuse_other_components_in_fit(estimator):
    with pytest.raises(ValueError, match="needs Gaussians, not StudentT"):
        estimator(1, strategy=HeavyTails()).fit(TAILED, GROUPS)


def test_what_is_exact_only_for_gaussians_refuses_other_components(tmp_path):
    mixture = Mixture.of(TRUTH)
    refused = {"condition": (0, 1.0), "product": (mixture,), "reduce": (1,), "modes": ()}
    for name, arguments in (refused | {"save": (tmp_path / "t.json",)}).items():
        with pytest.raises(ValueError, match="needs Gaussians, not StudentT"):
            getattr(mixture, name)(*arguments)


def test_a_plugins_subclass_of_mixture_comes_back_as_itself():
    class Tagged(Mixture):
        pass

    class Tagging:
        def steps(self, problem, rng):
            for step in mixnb.EM(3).steps(problem, rng):
                yield Step(Tagged(*step.mixture.components()))

    model = mixnb.MixtureClusterer(strategy=Tagging()).fit(X)
    assert type(model.mixture_) is Tagged and same_partition(model.labels_, y)
