"""The variational mixture, against scikit-learn's."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import mixture
from support import X, random_mixture, same_partition, y

from mixnb import BayesianGaussianMixture, MixtureClusterer

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
ROWS = random_mixture(np.random.default_rng(0), 3, 3).sample(500, 0)
THEIRS = {
    "n_components": 5,
    "reg_covar": 1e-6,
    "init_params": "kmeans",
    "max_iter": 100,
    "random_state": 0,
}
FAMILIES = "full", "tied", "diag", "spherical"


def assert_agree(ours, theirs):
    for name in (name for name in vars(theirs) if name.endswith("_")):
        mine, reference = getattr(ours, name), getattr(theirs, name)
        if "lower_bound" in name:  # scikit-learn wraps a tied fit's bound in an array
            reference = np.reshape(reference, np.shape(mine))
        assert np.shape(mine) == np.shape(reference), name
        assert_allclose(mine, reference, rtol=1e-7, atol=1e-7, err_msg=name)
    for call in "predict", "predict_proba", "score_samples", "score":
        assert_allclose(getattr(ours, call)(ROWS), getattr(theirs, call)(ROWS), atol=1e-7)


def both(**options):
    return (
        own(**THEIRS | options)
        for own in (BayesianGaussianMixture, mixture.BayesianGaussianMixture)
    )


@pytest.mark.parametrize("prior", ["dirichlet_process", "dirichlet_distribution"])
@pytest.mark.parametrize("family", FAMILIES)
def test_it_agrees_with_scikit_learn(family, prior):
    models = both(covariance_type=family, weight_concentration_prior_type=prior)
    assert_agree(*(model.fit(ROWS) for model in models))


@pytest.mark.parametrize(
    "options",
    [
        {"init_params": "random", "n_init": 3},
        {"init_params": "k-means++", "weight_concentration_prior": 1e-4},
        {"init_params": "random_from_data", "mean_prior": [1, 2, 3], "mean_precision_prior": 0.1},
        {"covariance_prior": 0.5 + np.eye(3), "degrees_of_freedom_prior": 7},
        {"covariance_prior": [1.0, 2, 3], "covariance_type": "diag"},
        {"covariance_prior": 2.0, "covariance_type": "spherical"},
        {"warm_start": True, "max_iter": 3},
    ],
    ids=lambda options: next(iter(options)),
)
def test_its_options_agree_too(options):
    assert_agree(*(model.fit(ROWS).fit(ROWS) for model in both(**options)))


def test_units_order_weights_and_dask_change_nothing(rng):
    weights, scale = rng.integers(1, 4, 500), np.array([1e-6, 1, 1e5])
    expected = BayesianGaussianMixture(4).fit(ROWS, sample_weight=weights)
    moved = (rng.permutation(ROWS.repeat(weights, 0)) + 50) * scale
    for table in moved, da.from_array(moved, (600, 3)):
        found = BayesianGaussianMixture(4).fit(table)
        assert_allclose(found.means_ / scale - 50, expected.means_, atol=1e-5)


def test_spare_components_fade_and_the_bound_rises_with_gaps(rng):
    gappy = np.where(rng.random(X.shape) < 0.1, np.nan, X)
    model = BayesianGaussianMixture(7).fit(np.c_[gappy, np.ones(300)])
    assert (model.weights_ > 0.02).sum() == 3 and np.diff(model.lower_bounds_).min() > -0.01
    assert same_partition(model.predict(np.c_[X, np.ones(300)]), y)
    assert "3 Gaussian components in use" in model.summary().title and model.plot().has_data()


@pytest.mark.parametrize(
    "options",
    [
        {"covariance_type": "VEV"},
        {"degrees_of_freedom_prior": 2},
        {"mean_prior": [0]},
        {"covariance_prior": -np.eye(3)},
        {"weight_concentration_prior": 0},
        {"weight_concentration_prior_type": "flat"},
    ],
    ids=lambda options: next(iter(options)),
)
def test_a_bad_setting_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        BayesianGaussianMixture(**options).fit(ROWS)


@pytest.mark.parametrize("n", [600, 30_000])
def test_the_strategy_finds_the_size(n, rng):
    groups = np.arange(n) % 5
    table = rng.normal(size=(n, 3)) + 12 * np.eye(5, 3)[groups] - 12 * (groups == 4)[:, None]
    model = MixtureClusterer(strategy="variational", kinds="number").fit(table)
    assert model.mixture_.n_components == 5
    assert_array_equal(np.sort(np.bincount(model.labels_)), n // 5)


def test_the_strategy_finds_groups_in_many_columns(rng):
    table = rng.normal(size=(600, 25)) + 6 * (np.arange(600) % 3)[:, None]
    assert MixtureClusterer(strategy="variational").fit(table).n_clusters_ == 3
