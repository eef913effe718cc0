import numpy as np
import pandas as pd
import pytest
import sklearn.mixture
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score
from support import X, random_mixture, same_partition, y

from mixnb import ConjugatePrior, DataWarning, GaussianMixture, Mixture
from mixnb.data.batch import Batch
from mixnb.inference.starts import k_means

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

TYPES = ["full", "tied", "diag", "spherical"]
ATTRIBUTES = [
    "weights_",
    "means_",
    "covariances_",
    "precisions_",
    "precisions_cholesky_",
    "lower_bounds_",
    "n_iter_",
    "converged_",
]
FLOWERS, SPECIES = load_iris(return_X_y=True)
GROUPS = FLOWERS.reshape(3, 50, 4)
BY_SPECIES = {
    "weights_init": np.full(3, 1 / 3),
    "means_init": GROUPS.mean(axis=1),
    "precisions_init": np.linalg.inv([np.cov(group.T, bias=True) for group in GROUPS]),
    "reg_covar": 0,
    "tol": 1e-12,
}

# Log-likelihoods of mclust 6.0.0's me(), started from the species of scikit-learn's iris.
MCLUST = {
    "EEE": -256.35404,
    "EEI": -361.42552,
    "EEV": -214.85038,
    "EII": -401.80218,
    "EVE": -234.14024,
    "EVI": -340.08558,
    "EVV": -205.53588,
    "VEE": -237.56016,
    "VEI": -339.46873,
    "VEV": -186.07328,
    "VII": -384.3141,
    "VVE": -215.24087,
    "VVI": -306.86046,
    "VVV": -180.18548,
}


@pytest.mark.parametrize("family", MCLUST)
def test_every_family_reaches_mclust(family):
    model = GaussianMixture(3, covariance_type=family, **BY_SPECIES).fit(FLOWERS)
    gain = 150 * model.score(FLOWERS) - MCLUST[family]
    assert -1e-4 < gain < (1.5 if family == "VVE" else 1e-4)  # mclust's VVE stops short


def test_prior_and_noise_match_mclust():
    with_prior = GaussianMixture(3, prior=True, **BY_SPECIES).fit(FLOWERS)
    assert 150 * with_prior.score(FLOWERS) == pytest.approx(-192.69528, abs=1e-3)
    table = np.r_[FLOWERS, 12 * np.sin(np.arange(60) ** 2).reshape(15, 4)]
    with_noise = GaussianMixture(3, noise=True, **BY_SPECIES).fit(table)
    assert 165 * with_noise.score(table) == pytest.approx(-418.98687, abs=1e-3)
    assert with_noise.noise_weight_ == pytest.approx(0.09092, abs=1e-4)


# From single rows, scikit-learn starts a tied covariance at about X'X / K; we start it at the floor.
STARTS = [(kind, init) for kind in TYPES for init in ("kmeans", "random")]
STARTS += [
    (kind, init) for kind in TYPES if kind != "tied" for init in ("k-means++", "random_from_data")
]


@pytest.mark.parametrize(("kind", "init"), STARTS)
def test_same_start_gives_scikit_learns_fit(kind, init, rng):
    table = random_mixture(rng, 3, 3).sample(400, rng)
    settings = {
        "covariance_type": kind,
        "init_params": init,
        "reg_covar": 1e-3,
        "tol": 1e-4,
        "max_iter": 60,
    }
    settings |= {"random_state": 3, "n_init": 2, "weights_init": [0.3, 0.3, 0.4]}
    ours, theirs = (
        library(3, **settings).fit(table)
        for library in (GaussianMixture, sklearn.mixture.GaussianMixture)
    )
    for name in ATTRIBUTES:
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-8, err_msg=name)
    for name in ("predict", "predict_proba", "score_samples", "score", "aic", "bic"):
        assert_allclose(
            getattr(ours, name)(table), getattr(theirs, name)(table), atol=1e-7, err_msg=name
        )
    assert_allclose(Mixture.from_sklearn(theirs).logpdf(table), theirs.score_samples(table))
    assert_allclose(ours.mixture_.to_sklearn().score_samples(table), theirs.score_samples(table))


def test_has_all_of_scikit_learns_interface():
    ours, theirs = GaussianMixture().fit(X), sklearn.mixture.GaussianMixture().fit(X)
    assert {name for name in dir(theirs) if name[0] != "_"} <= set(dir(ours))


def test_warm_start_carries_on():
    settings = {"init_params": "random", "random_state": 0, "tol": 0}
    stepwise = GaussianMixture(3, warm_start=True, max_iter=1, **settings).fit(X).fit(X)
    one, two = (GaussianMixture(3, max_iter=n, **settings).fit(X) for n in (1, 2))
    assert_allclose(stepwise.means_, two.means_, atol=1e-10)
    assert not np.allclose(one.means_, two.means_, atol=1e-4)


@pytest.mark.parametrize("was_fitted", [True, False])
@pytest.mark.parametrize("kind", TYPES)
def test_assigned_precision_factors_are_used(kind, was_fitted):
    theirs = sklearn.mixture.GaussianMixture(3, covariance_type=kind, random_state=0).fit(3 * X)
    ours = GaussianMixture(3, covariance_type=kind)
    ours = ours.fit(X) if was_fitted else ours
    for name in ("weights_", "means_", "precisions_cholesky_"):
        setattr(ours, name, getattr(theirs, name))
    assert_allclose(ours.score_samples(X), theirs.score_samples(X))


def test_parameters_set_by_hand():
    model = GaussianMixture(2, covariance_type="diag")
    model.weights_, model.means_, model.covariances_ = (
        [0.5, 0.5],
        np.array([[0, 0], [9, 0]]),
        np.ones((2, 2)),
    )
    assert model.predict([[8, 0]]) == 1 and model.sample(3)[0].shape == (3, 2)


@pytest.mark.parametrize("kind", [*TYPES, "VEE", "EVV", "VEI"])
@pytest.mark.parametrize(("scale", "offset"), [(1e-8, 0), (1e8, 0), (1, 1e9)])
def test_units_and_offsets(kind, scale, offset):
    plain, other = (
        GaussianMixture(3, covariance_type=kind).fit(table) for table in (X, X * scale + offset)
    )
    assert_allclose(other.covariances_ / scale**2, plain.covariances_, atol=1e-5)


def test_a_healthy_fit_is_the_exact_maximum():
    assert_allclose(GaussianMixture().fit(FLOWERS).covariances_[0], np.cov(FLOWERS.T, bias=True))


def test_no_component_on_one_grid_line():
    rounded = X.round()
    models = [GaussianMixture(size).fit(rounded) for size in range(1, 10)]
    assert min(models, key=lambda model: model.bic(rounded)).n_components == 3
    assert np.linalg.eigvalsh(models[-1].covariances_).min() > 0.15


def test_heavy_overlap_is_not_cut_short():
    rng = np.random.default_rng(2)
    x = np.r_[rng.normal(0, 1, 4000), rng.normal(2, 1, 1000)][:, None]
    model = GaussianMixture(2, init_params="kmeans", random_state=0).fit(x)
    patient = sklearn.mixture.GaussianMixture(2, tol=1e-9, max_iter=10_000, random_state=0).fit(x)
    for own in (model, GaussianMixture(2).fit(x)):
        assert own.converged_ and 5000 * (patient.score(x) - own.score(x)) < 0.5


@pytest.mark.parametrize("seed", range(8))
def test_every_seed_gives_one_order_and_the_rare_cluster(seed, rng):
    assert_allclose(
        GaussianMixture(3, random_state=seed).fit(X).means_,
        GaussianMixture(3).fit(X).means_,
        atol=1e-4,
    )
    table = np.r_[
        np.repeat([[0, 0], [8, 0], [0, 8]], 1000, 0) + rng.normal(size=(3000, 2)),
        rng.normal(8, 0.3, (10, 2)),
    ]
    labels = GaussianMixture(4, random_state=seed).fit_predict(table)
    assert np.flatnonzero(labels == labels[-1]).tolist() == list(range(3000, 3010))


def test_an_outlier_is_set_aside_or_taken_as_noise():
    table = np.r_[X, [[1e6, 1e6]]]
    with pytest.warns(DataWarning, match="row 300"):
        assert GaussianMixture(3).fit(table).outlier_rows_.tolist() == [300]
    model = GaussianMixture(3, noise=True).fit(table)
    assert same_partition(model.predict(table), np.r_[y, 3]) and model.predict(table)[-1] == -1
    assert_allclose(model.predict_proba(table).sum(axis=1), 1)
    assert 5 < (model.sample(5000)[1] == -1).sum() < 40


@pytest.mark.parametrize("name", ["weights", "means", "covariances"])
def test_frozen_parameters_stay(name):
    start = GaussianMixture(3, **BY_SPECIES | {"max_iter": 0}).fit(FLOWERS)
    model = GaussianMixture(3, frozen=[name], **BY_SPECIES).fit(FLOWERS)
    for other in ("weights", "means", "covariances"):
        assert np.allclose(getattr(model, other + "_"), getattr(start, other + "_")) == (
            other == name
        )
    assert model.score(FLOWERS) > start.score(FLOWERS)


def test_a_strong_prior_wins():
    model = GaussianMixture(prior=ConjugatePrior(1e9, [1, 2], 1e12, 1e12 * np.eye(2))).fit(X)
    assert_allclose([*model.means_, *model.covariances_[0]], [[1, 2], [1, 0], [0, 1]], atol=1e-5)


def test_bootstrap_errors_match_theory():
    table = GaussianMixture(3).fit(X).bootstrap(X, 300)
    assert_allclose(table.loc["mean", "standard_error"], 0.1, rtol=0.25)
    assert_allclose(table.loc["weight", "standard_error"], (2 / 9 / 300) ** 0.5, rtol=0.2)
    assert table["estimate"].between(table["low"], table["high"]).all()


def test_likelihood_ratio_test_stops_at_the_true_size():
    two, three = (GaussianMixture(size).fit(X).likelihood_ratio_test(X, 19) for size in (2, 3))
    assert two.p_value == 0.05 < three.p_value


def test_samples_and_frames():
    frame = pd.DataFrame(X, columns=["a", "b"], index=np.arange(300) + 7)
    model = GaussianMixture(3, random_state=0).fit(frame)
    draws, labels = model.sample(300)
    assert (model.predict(draws) == labels).mean() > 0.99 and len(set(labels[:30])) == 3
    assert (model.sample(300)[0] != draws).all()
    assert_array_equal(model.predict_frame(frame).index, frame.index)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_components": 301}, "Too few rows"),
        ({"n_components": 20_000}, "at most 10,000 fit"),
        ({"covariance_type": "VVX"}, "Choose from"),
        ({"tol": -1}, "tol must be"),
        ({"init_params": "best"}, "init_params must be"),
        ({"frozen": "means"}, "list frozen"),
        ({"frozen": ["means"]}, "give means_init"),
        ({"means_init": [[0, 0, 0]]}, "shape"),
        ({"precisions_init": [-np.eye(2)]}, "positive"),
        ({"n_components": 100, "reg_covar": 0}, "ill-defined"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        GaussianMixture(**settings).fit(X)


def test_a_constant_column_beside_a_missing_cell():
    with pytest.warns(DataWarning, match="Constant"):
        assert_allclose(
            GaussianMixture().fit([[1, 1], [2, 1], [np.nan, 1]]).means_, [[1.5, 1]], atol=0.01
        )


def groups_in_a_line(rng, size, n):
    groups, table = rng.integers(size, size=n), rng.normal(size=(n, 6))
    table[:, :2] += 6 * np.c_[groups, groups % 2]
    return table, groups


@pytest.mark.parametrize("seed", range(8))
def test_noise_columns_give_no_worse_a_fit_than_scikit_learns(seed):
    table, groups = groups_in_a_line(np.random.default_rng(seed), 8, 2000)
    ours = GaussianMixture(8).fit(table)
    theirs = sklearn.mixture.GaussianMixture(8, random_state=seed).fit(table)
    assert 2000 * (ours.score(table) - theirs.score(table)) > -0.5
    assert adjusted_rand_score(groups, ours.predict(table)) > 0.99


@pytest.mark.parametrize("kind", ["full", "diag", "tied"])
@pytest.mark.parametrize("seed", range(8))
def test_unrelated_flags_hide_no_groups(seed, kind):
    rng = np.random.default_rng(seed)
    table, groups = groups_in_a_line(rng, 3, 200)
    table = np.c_[table, rng.integers(2, size=(200, 8))]
    labels = GaussianMixture(3, covariance_type=kind).fit_predict(table)
    assert adjusted_rand_score(groups, labels) > 0.98


@pytest.mark.parametrize("seed", range(4))
def test_k_means_ends_where_scikit_learns_would(seed):
    rng = np.random.default_rng(seed)
    weights = rng.integers(1, 5, 300).astype(float)
    centres = k_means(Batch(X.copy(), weights), 3, rng, n_runs=3)
    theirs = KMeans(3, init=centres, n_init=1).fit(X, sample_weight=weights)
    assert_allclose(centres, theirs.cluster_centers_)
    assert same_partition(theirs.labels_, y)


def test_parameters_that_were_set_by_hand_can_be_drawn_but_not_streamed():
    model = GaussianMixture()
    model.weights_, model.means_, model.covariances_ = np.ones(1), np.zeros((1, 2)), np.eye(2)[None]
    assert model.plot().has_data() and model.plot(X).has_data()
    with pytest.raises(ValueError, match="set by hand"):
        model.partial_fit(X)
