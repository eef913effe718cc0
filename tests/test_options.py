"""A prior, noise and acceleration reach each strategy that runs EM."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import X, recovers, y

import mixnb

PUBLISHED = partial(mixnb.PublishedREM, standardise=True)
STRATEGIES = [mixnb.EM, mixnb.Merge, mixnb.REM, PUBLISHED, mixnb.Softmax, mixnb.Bounds]
OPTIONS = ["prior", "noise", "accelerate"]


@pytest.mark.parametrize("option", OPTIONS)
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_an_option_does_no_harm_to_clean_clusters_in_any_units(strategy, option):
    plain, scaled = (
        mixnb.MixtureClusterer(strategy=strategy(**{option: True})).fit(table)
        for table in (X, X * [1e4, 1e-3] + 7)
    )
    assert recovers(plain, y) and (plain.labels_ == scaled.labels_).all()
    assert_allclose(plain.mixture_.weights, scaled.mixture_.weights, rtol=1e-6)
    with pytest.raises(ValueError, match=f"{option} must be one of"):
        strategy(**{option: "yes"})


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_noise_keeps_stray_rows_from_widening_the_clusters(strategy, rng):
    table = np.r_[X, rng.uniform(-12, 20, (60, 2))]
    widest = {
        noise: mixnb.MixtureClusterer(3, strategy=strategy(noise=noise))
        .fit(table)
        .mixture_.covariances.max()
        for noise in (False, True)
    }
    assert widest[True] < 1.7 and widest[False] > 3


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_the_prior_gives_mclusts_most_probable_variance(strategy, rng):
    x = rng.normal(size=12)
    plain, with_prior = (
        mixnb.MixtureClusterer(1, strategy=strategy(prior=prior)).fit(x).mixture_.covariances.item()
        for prior in (False, True)
    )
    # Lambda is the sample variance and the prior adds 6 to the count: (11 + 1) / 18 against 11 / 12.
    # Published REM leaves its exemplar out and freezes the mean, which lowers the ratio further.
    assert 0.55 < with_prior / plain < 0.8


def test_acceleration_reaches_the_same_optimum_in_fewer_iterations(rng):
    x = np.r_[rng.normal(0, 1, 4000), rng.normal(2, 1, 1000)]
    plain, quick = (
        mixnb.MixtureDensity(strategy=mixnb.EM(2, tol=1e-9, max_iter=5000, accelerate=accelerate))
        .fit(x)
        .path_.chosen
        for accelerate in (False, True)
    )
    assert quick.run.iterations < plain.run.iterations / 2
    assert_allclose(quick.evidence.log_likelihood, plain.evidence.log_likelihood, atol=0.05)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_density_refuses_noise_that_it_could_not_keep(strategy):
    for estimator in (mixnb.MixtureDensity, mixnb.MixtureRegressor):
        with pytest.raises(ValueError, match="noise=True is for clusters and classes"):
            estimator(strategy=strategy(noise=True)).fit(X, X[:, 0] ** 2)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_the_path_shows_the_share_of_the_noise(strategy, rng):
    table = np.r_[X, rng.uniform(-12, 20, (len(X) // 3, 2))]
    model = mixnb.MixtureClusterer(strategy=strategy(noise=True)).fit(table)
    assert_allclose(model.path_.chosen.info["noise"], 0.25, atol=0.04)
    assert "noise" not in mixnb.MixtureClusterer(strategy=strategy()).fit(X).path_.to_frame()


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_prior_stands_when_the_noise_takes_every_row(strategy):
    table = np.random.default_rng(0).normal(size=(40, 20))
    model = mixnb.MixtureClusterer(strategy=strategy(prior=True, noise=True)).fit(table)
    assert model.n_clusters_ == 1


@pytest.mark.parametrize(
    "fields",
    [
        {"family": "diag"},
        {"run": (5, False)},
        {"evidence": "final"},
        {"role": "Final"},
        {"clusters": np.zeros(300, int)},
        {"info": None},
        {"mixture": None},
    ],
    ids=lambda fields: next(iter(fields)),
)
def test_a_step_with_a_wrong_field_is_refused_by_name(fields):
    mixture = mixnb.Mixture([1], [[0, 0]], [np.eye(2)])
    with pytest.raises((TypeError, ValueError), match=f"A step's {next(iter(fields))} must"):
        mixnb.Step(**{"mixture": mixture} | fields)


def test_a_gap_does_not_send_a_row_to_the_noise(rng):
    table = np.r_[X, rng.uniform(-12, 20, (30, 2))]
    model = mixnb.GaussianMixture(3, noise=True).fit(table)
    height = np.ptp(table[:, 1])
    far = model.score_samples([[np.nan, 19.9], [np.nan, np.nan]])
    assert_allclose(far, [np.log(model.noise_weight_ / height), 0], atol=1e-9)
    table[::2, 0] = np.nan
    assert mixnb.GaussianMixture(3, noise=True).fit(table).noise_weight_ < 0.15
