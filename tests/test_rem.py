import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import KernelDensity
from support import X, random_mixture, recovers, seeds, slow_log_joint, y

from mixnb import Mixture, MixtureClusterer, PublishedREM
from mixnb.data.batch import Batch
from mixnb.inference.peaks import published_graph
from mixnb.strategies.rem.overlap import log_overlaps, log_tail
from mixnb.strategies.rem.pruning import costs_of, first_to_empty

EYE = np.eye(2)
IRIS = load_iris()


@pytest.mark.parametrize(
    ("p", "mean", "covariances", "expected"),
    [
        (0.5, [2, 0], [EYE, EYE], [0.158655254, 0.158655254]),
        (0.3, [2, 0], [EYE, EYE], [0.282188955, 0.077274062]),
        (0.5, [0, 0], [EYE, 4 * EYE], [0.157490131, 0.370039475]),
        (0.1, [0, 0], [EYE, 4 * EYE], [1, 0]),
        (0.4, [2, 1], [[[1, 0.5], [0.5, 2]], [[2, -0.3], [-0.3, 0.5]]], [0.268702675, 0.081421675]),
        (0.5, [0, 0], [EYE, EYE], [0.5, 0.5]),
    ],
)
def test_overlap_reference_values(p, mean, covariances, expected):
    components = Mixture([p, 1 - p], [[0, 0], mean], covariances).components()
    assert_allclose(np.exp(log_overlaps(components)), expected, atol=1e-9)


@pytest.mark.parametrize("apart", [100, 1e4, 1e7])
def test_overlap_far_apart(apart):
    components = Mixture([0.5, 0.5], [[0, 0], [apart, 0]], [EYE, EYE]).components()
    expected = -1254.831361 if apart == 100 else stats.norm.logsf(apart / 2)
    assert_allclose(log_overlaps(components), expected, rtol=1e-9)


@pytest.mark.parametrize("d", [1, 3, 40, 300])
@pytest.mark.parametrize("level", [0.3, 1.0, 3.0])
def test_tail_matches_the_noncentral_chi_square(d, level):
    # sum (z + 1)**2 > c is sum (z**2 + 2 z) + d - c > 0.
    c, ones = level * 2 * d, np.ones(d)
    assert_allclose(log_tail(d - c, ones, -ones, -np.inf), stats.ncx2.logsf(c, d, d), atol=1e-7)
    assert_allclose(log_tail(c - d, -ones, ones, -np.inf), stats.ncx2.logcdf(c, d, d), atol=1e-7)


@given(seeds, st.integers(1, 12))
def test_overlap_matches_simulation(seed, d):
    rng, n = np.random.default_rng(seed), 20_000
    mixture = random_mixture(rng, 4, d, spread=1 / np.sqrt(d))
    for v, delta in enumerate(np.exp(log_overlaps(mixture.components()))):
        draws = rng.multivariate_normal(mixture.means[v], mixture.covariances[v], n)
        joint = slow_log_joint(mixture, draws)
        seen = (joint > joint[:, [v]]).mean(axis=0).max()
        assert abs(seen - delta) < 4.5 * np.sqrt(delta * (1 - delta) / n) + 2 / n


def test_pruning_reference_values():
    components = Mixture([0.5, 0.2, 0.3], [0, 2, 6], [1, 1, 1]).components()
    costs = costs_of(Batch(np.array([[-1], [0.5], [1.5], [2.5], [5], [7]])), components)
    assert_allclose(
        np.exp(log_overlaps(components)), [0.07240024, 0.29395933, 0.01780441], atol=1e-8
    )
    gone, theta, prices = first_to_empty(costs, log_overlaps(components), np.ones(6))
    assert gone == 1 and theta == pytest.approx(81.242437) and theta / 6 == pytest.approx(13.540406)
    assert (costs + prices).argmin(axis=1).tolist() == [0, 0, 0, 0, 2, 2]


@pytest.mark.parametrize("seed", range(150))
def test_theta_matches_a_check_of_every_breakpoint(seed):
    rng = np.random.default_rng(seed)
    n, size = rng.integers(3, 25), rng.integers(2, 6)
    costs, delta = rng.random((n, size)), rng.random(size)
    with np.errstate(invalid="ignore"):
        crossings = (costs[:, :, None] - costs[:, None]) / (delta - delta[:, None])
    for t in np.r_[0, np.unique(crossings[crossings > 0])]:
        owners = (costs + (t + 1e-9) * delta).argmin(axis=1)
        if (empty := np.setdiff1d(range(size), owners)).size:
            break
    gone, theta, prices = first_to_empty(costs, np.log(delta), np.ones(n))
    assert gone == empty[delta[empty].argmax()] and theta == pytest.approx(t * n)
    assert_array_equal((costs + prices).argmin(axis=1), owners)


@pytest.mark.parametrize("log_delta", [-1.0, -np.inf])
def test_equal_overlaps_leave_theta_undefined(log_delta):
    costs = np.array([[0.0, 5], [0, 5], [1, 0]])
    gone, theta, _ = first_to_empty(costs, np.full(2, log_delta), np.ones(3))
    assert gone == 1 and np.isnan(theta)


@given(seeds, st.integers(12, 200), st.integers(1, 5), st.booleans())
def test_decision_graph_matches_all_pairs(seed, n, d, gridded):
    values = np.random.default_rng(seed).normal(size=(n, d))
    values = (values * 3).round() if gridded else values
    distances = cdist(values, values)
    radius = np.sort(distances)[:, 4]
    order = np.argsort(radius, kind="stable")
    expected = np.full(n, distances[order[0]].max())
    for place, i in enumerate(order[1:], 1):
        expected[i] = distances[i, order[:place]].min()
    graph = published_graph(values, np.ones(n), n_neighbors=5)
    assert_allclose(np.exp(-graph.log_density), radius)
    assert_allclose(graph.distance, expected)


def test_kernel_density_matches_scikit_learn():
    graph = published_graph(X, np.ones(300), "kernel", bandwidth=0.7)
    assert_allclose(graph.log_density, KernelDensity(bandwidth=0.7).fit(X).score_samples(X))
    strategy = PublishedREM(density="kernel", exemplars=3)
    assert recovers(MixtureClusterer(strategy=strategy).fit(X), y)


@pytest.mark.parametrize("criterion", ["aic", "bic", "icl"])
@pytest.mark.parametrize(
    "choice",
    [
        {"density_threshold": 2, "distance_threshold": 1},
        {"exemplars": 3},
        {"exemplars": [112, 7, 99]},
    ],
)
def test_published_iris(choice, criterion):
    strategy = PublishedREM(n_neighbors=12, criterion=criterion, **choice)
    model = MixtureClusterer(strategy=strategy).fit(IRIS.data)
    assert model.path_.chosen.info["exemplars"].tolist() == [7, 99, 112]
    assert_array_equal(model.mixture_.means, IRIS.data[[7, 99, 112]])
    assert adjusted_rand_score(IRIS.target, model.labels_) == pytest.approx(0.904, abs=5e-4)


@pytest.mark.parametrize(("count", "size"), [(3, 3), (4, 3), (5, 3), (6, 4), (8, 4), (10, 5)])
def test_published_path_is_nested(count, size):
    model = MixtureClusterer(strategy=PublishedREM(n_neighbors=12, exemplars=count)).fit(IRIS.data)
    sets = [set(step.info["exemplars"]) for step in model.path_]
    assert [len(s) for s in sets] == list(range(count, 0, -1))
    assert all(later < earlier for earlier, later in zip(sets, sets[1:], strict=False))
    assert model.mixture_.n_components == size


@pytest.mark.parametrize(("n", "d"), [(30, 1), (100, 2), (2000, 2), (300, 5), (500, 20), (200, 60)])
def test_one_gaussian_is_one_cluster(n, d, rng):
    assert MixtureClusterer().fit(random_mixture(rng, 1, d).sample(n, rng)).n_clusters_ == 1


def test_long_groups_side_by_side(rng):
    truth = np.repeat([0, 1, 2], 70)
    table = (
        rng.normal(size=(210, 1)) * [15, 12, 18, 14]
        + 6 * np.eye(4)[truth]
        + rng.normal(size=(210, 4)) * 0.7
    )
    assert recovers(MixtureClusterer().fit(table), truth)


def test_crossing_lines_stay_apart_and_a_bar_stays_whole(rng):
    lines = rng.normal(size=(2, 200, 2)) * [[[4, 0.2]], [[0.2, 4]]]
    assert MixtureClusterer().fit(np.concatenate(lines)).n_clusters_ == 2
    bar = np.r_[rng.uniform([0, 0], [20, 1], (600, 2)), rng.normal([10, 7], 1, (200, 2))]
    assert recovers(MixtureClusterer().fit(bar), np.repeat([0, 1], [600, 200]))


def test_a_wide_table_with_two_telling_columns(rng):
    table = np.c_[X, rng.normal(size=(300, 60))]
    model = MixtureClusterer().fit(table)
    assert recovers(model, y) and model.mixture_.n_features == 62
    assert_allclose(model.cluster_centers_[model.labels_[100], :2], [8, 0], atol=0.4)


def test_twelve_rows_and_two_hundred_clusters(rng):
    assert recovers(MixtureClusterer().fit(X[94:106] + np.repeat([0, 5], 6)[:, None]), y[94:106])
    places = 12.0 * np.c_[np.arange(200) % 15, np.arange(200) // 15]
    assert recovers(
        MixtureClusterer().fit(places.repeat(15, axis=0) + rng.normal(size=(3000, 2))),
        np.arange(200).repeat(15),
    )


def test_a_cluster_too_rare_for_the_sample(rng):
    table = np.r_[
        rng.normal(size=(150_000, 3)) + 9 * rng.integers(2, size=(150_000, 1)),
        rng.normal([9, 0, 0], 0.5, (15, 3)),
    ]
    labels = MixtureClusterer().fit_predict(table)
    assert labels.max() == 2 and np.flatnonzero(labels == labels[-1]).tolist() == list(
        range(150_000, 150_015)
    )


def test_stability_tells_solid_from_arbitrary():
    assert (MixtureClusterer().fit(X).stability(X, 5)["stability"] > 0.99).all()
    assert MixtureClusterer(4).fit(X[:100]).stability(X[:100], 5)["stability"].mean() < 0.75
