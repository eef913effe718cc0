import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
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


SAME_LABELS = {
    "tiny units": X * 1e-8,
    "large units": X * 1e8,
    "mixed units": X * [1e-4, 1e4],
    "huge offset": X + 1e9,
    "nanosecond times": np.c_[X[:, 0] * 3.6e12 + 1.7e18, X[:, 1]],
    "float32 with offset": (X + 1e4).astype("f4"),
    "large noise column": np.c_[X, r().normal(0, 1e3, 300)],
    "one row repeated": np.r_[X, np.tile(X[0], (60, 1))],
    "every row tripled": np.tile(X, (3, 1)),
    "integers": np.round(X).astype(int),
    "coarse integers": np.round(X / 2).astype(int),
    "collinear": np.c_[X, X.sum(1)],
    "collinear, large": np.c_[X, X.sum(1)] * 1e6,
    "far outlier": np.r_[X, [[1e6, 1e6]]],
    "fill value": np.r_[X, [[9.97e36, 0]]],
    "thin parallel": r().normal(size=(300, 2)) * [10, 0.3] @ [[1, 1], [-1, 1]]
    + 3 * np.outer(y, [-1, 1]),
    "list": X.tolist(),
    "polars": pl.DataFrame(X, schema=["a", "b"]),
    "arrow": pa.table({"a": X[:, 0], "b": X[:, 1]}),
}


@pytest.mark.parametrize("name", SAME_LABELS)
def test_awkward_tables_give_the_clean_clusters(name):
    assert recovers(MixtureClusterer().fit(SAME_LABELS[name]), y)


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
    table = SAME_LABELS["far outlier"]
    model = MixtureClusterer().fit(table)
    assert np.flatnonzero(model.outliers_).tolist() == [300] and "position 300" in str(
        model.summary()
    )
    assert_array_equal(model.predict(table), model.labels_)


def test_a_constant_column_is_named_and_sways_nothing(clean):
    with pytest.warns(DataWarning, match="'site'"):
        model = MixtureClusterer().fit(FRAME.assign(site=np.where(y, 0.3, 0.1 + 0.2)))
    assert_array_equal(model.predict(FRAME.assign(site=1e12)), clean.labels_)
    assert_allclose(model.mixture_.marginal("site").means, 0.3)


def test_weights_that_sum_to_one_are_relative(clean):
    model = MixtureClusterer().fit(X, sample_weight=np.full(300, 1 / 300))
    assert_allclose(model.mixture_.covariances, clean.mixture_.covariances)


def test_columns_are_matched_by_name(clean):
    assert_array_equal(clean.predict(FRAME[["b", "a"]].assign(note="x")), clean.labels_)
    assert_array_equal(pickle.loads(pickle.dumps(clean)).predict(X), clean.labels_)
    with pytest.raises(ValueError, match=r"lacks the columns \['b'\]"):
        clean.predict(FRAME[["a"]])
    with pytest.raises(ValueError, match="3 features"):
        clean.predict(np.ones((4, 3)))


def test_a_far_query(clean):
    assert np.isfinite(clean.score_samples([[1e4, 1e4]]))
    assert clean.predict_proba([[1e4, 1e4]]).sum() == pytest.approx(1)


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
        (X[:1], {}, "Too few rows"),
        (np.repeat(X[::100], 20, 0), {"n_clusters": 5}, "only 3 distinct rows"),
        (np.r_[X, [[0, np.inf]]], {}, "infinity at row 300, column 1"),
        (FRAME.assign(b=1e200), {}, "row 0, column 'b'"),
        ([["a", "b"], ["c", "d"]], {}, "text"),
        (FRAME.assign(kind="u"), {}, "Column 'kind' holds text"),
        (FRAME[["a", "a"]], {}, "'a' is used twice"),
        ([[1, 2], [3]], {}, "differ in length"),
        (X + 1j, {}, "omplex"),
        (np.ones((4, 2, 2)), {}, r"shape \(4, 2, 2\)"),
        (np.ones((4, 5000)), {}, "limit is 2,000"),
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
