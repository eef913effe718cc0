import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from support import X, recovers, same_partition, y

from mixnb import DataWarning, Mixture, MixtureClusterer, Step

FRAME = pd.DataFrame(X, columns=["a", "b"])


def r():
    return np.random.default_rng(1)


@pytest.fixture(scope="module")
def clean():
    return MixtureClusterer().fit(FRAME)


OTHER_CLUSTERS = {
    "more columns than rows": (
        r().normal(size=(20, 50)) + 4 * np.repeat([0, 1], 10)[:, None],
        [10] * 2,
    ),
    "small cluster": (np.r_[X, r().normal(12, 0.5, (6, 2))], [100, 100, 100, 6]),
    "rare cluster": (
        np.r_[
            X[::100].round().repeat(1000, 0) + r().normal(size=(3000, 2)),
            r().normal(8, 0.3, (10, 2)),
        ],
        [1000, 1000, 1000, 10],
    ),
    "rare cluster very far away": (
        np.r_[
            np.repeat([[0, 0], [9, 0]], 1500, 0) + r().normal(size=(3000, 2)),
            r().normal(1e4, 1, (10, 2)),
        ],
        [1500, 1500, 10],
    ),
    "twelve": (
        np.repeat(10.0 * np.c_[np.arange(12) % 4, np.arange(12) // 4], 30, 0)
        + r().normal(size=(360, 2)),
        [30] * 12,
    ),
    "one": (X[:100], [100]),
    "flat vector": (X[:200, 0], [100, 100]),
}


@pytest.mark.parametrize("name", OTHER_CLUSTERS)
def test_other_structures(name):
    table, sizes = OTHER_CLUSTERS[name]
    assert recovers(MixtureClusterer().fit(table), np.repeat(range(len(sizes)), sizes))


def test_an_outlier_is_flagged_and_labelled():
    table = np.r_[X, [[1e6, 1e6]]]
    with pytest.warns(DataWarning, match="outliers set aside: row 300"):
        model = MixtureClusterer().fit(table)
    assert np.flatnonzero(model.outliers_).tolist() == [300] and "row 300" in str(model.summary())
    assert_array_equal(model.predict(table), model.labels_)


def test_a_constant_column_is_named_and_sways_nothing(clean):
    with pytest.warns(DataWarning, match="'site'"):
        model = MixtureClusterer().fit(FRAME.assign(site=np.where(y, 0.3, 0.1 + 0.2)))
    assert_array_equal(model.predict(FRAME.assign(site=1e12)), clean.labels_)
    assert_allclose(model.mixture_.marginal("site").means, 0.3)


def test_weights_that_sum_to_one_are_relative(clean):
    model = MixtureClusterer().fit(X, sample_weight=np.full(300, 1 / 300))
    assert_allclose(model.mixture_.covariances, clean.mixture_.covariances)


def test_everything_speaks_of_joined_clusters(rng):
    core, halo = rng.normal(0, 1, (1500, 2)), rng.normal(0, 3, (1500, 2))
    table = np.r_[core, halo, rng.normal(30, 1, (500, 2))]
    model = MixtureClusterer(strategy="merge").fit(table)
    assert model.mixture_.n_components > model.n_clusters_ == 2
    shares = model.mixture_.responsibilities(table) @ np.eye(2)[model.component_clusters_]
    assert_allclose(model.predict_proba(table), shares, atol=1e-12)
    assert_array_equal(shares.argmax(axis=1), model.labels_)
    assert_allclose(model.uncertainty_, 1 - shares.max(axis=1), atol=1e-12)
    assert_array_equal(model.uncertainty_, model.predict_uncertainty(table))
    assert_array_equal(model.summary().tables["Clusters"]["rows"], np.bincount(model.labels_))
    assert [text.get_text() for text in model.plot().texts] == ["0", "1"]


def test_a_cluster_with_no_rows_is_absorbed():
    class Shadowed:
        def steps(self, problem, rng):
            yield Step(Mixture([0.001, 0.5, 0.5], [-1.01, -1, 1], [0.1, 0.1, 0.1]))

    model = MixtureClusterer(strategy=Shadowed()).fit(X[:200, 0])
    assert model.component_clusters_.tolist() == [0, 0, 1] and same_partition(
        model.labels_, y[:200]
    )


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (np.empty((0, 2)), {}, "empty"),
        ([], {}, "empty"),
        (pd.DataFrame(), {}, "empty"),
        (np.repeat(X[::100], 20, 0), {"n_clusters": 5}, "only 3 distinct rows"),
        ([["a", "b"], ["c", "d"]], {}, "text"),
        ([[1, 2], [3]], {}, "differ in length"),
        (X + 1j, {}, "omplex"),
        (np.ones((4, 2, 2)), {}, r"shape \(4, 2, 2\)"),
        (X, {"n_clusters": 0}, "n_clusters must be"),
        (X, {"n_clusters": 2.5}, "n_clusters must be"),
        (X, {"strategy": "rim"}, "Choose from"),
        (X, {"random_state": "x"}, "random_state must be"),
    ],
)
def test_errors_name_the_cause(table, options, message):
    with pytest.raises(ValueError, match=message):
        MixtureClusterer(**options).fit(table)


@pytest.mark.parametrize(
    ("weights", "message"),
    [(np.zeros(300), "zero"), (np.ones(3), r"shape \(300,\)"), (1.0 - y, "-1.0 at row 200")],
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=message):
        MixtureClusterer().fit(X, sample_weight=weights)


@pytest.mark.parametrize(
    "call", [lambda m: m.predict(X), lambda m: m.summary(), lambda m: m.plot()]
)
def test_before_fitting(call):
    with pytest.raises(NotFittedError):
        call(MixtureClusterer())
