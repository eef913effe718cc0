"""Tables as people have them, through every estimator."""

import datetime
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score
from support import ESTIMATORS, X, answers, fitted, random_mixture, seeds, y

import mixnb
from mixnb import DataWarning

pytestmark = pytest.mark.filterwarnings("ignore::mixnb.DataWarning")
FRAME = pd.DataFrame(X, columns=["a", "b"], index=np.arange(300)[::-1] + 10)


def r():
    return np.random.default_rng(1)


@pytest.fixture(params=ESTIMATORS)
def kind(request):
    return request.param


def groups_found(model, table):
    """The three groups, as each kind of estimator sees them."""
    if isinstance(model, mixnb.MixtureDensity):
        return model.mixture_.reduce(3, refine=False).responsibilities(table).argmax(axis=1)
    return np.round(model.predict(table)).astype(int)


AWKWARD = {
    "clean": X,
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
    "constant column": np.c_[X, np.full(300, 5.0)],
    "collinear": np.c_[X, X.sum(1)],
    "collinear, large": np.c_[X, X.sum(1)] * 1e6,
    "far outlier": np.r_[X, [[1e6, 1e6]]],
    "fill value": np.r_[X, [[9.97e36, 0]]],
    "thin parallel": r().normal(size=(300, 2)) * [10, 0.3] @ [[1, 1], [-1, 1]]
    + 3 * np.outer(y, [-1, 1]),
    "list": X.tolist(),
    "objects": X.astype(object),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_tables_give_the_clean_groups(kind, name):
    table = AWKWARD[name]
    model = fitted(kind, table, np.resize(y, len(table)))
    if kind == "density":
        # Mixing the columns of two groups makes rows that belong to none.
        rows = np.array(table, float)[:300]
        strangers = np.c_[rows[100:200, :1], rows[200:, 1:]]
        assert (
            model.is_anomaly(strangers, 0.03).mean() > 0.65 > 0.03 > model.is_anomaly(rows).mean()
        )
        narrowest = np.diagonal(model.mixture_.covariances, axis1=1, axis2=2)[:, :2].min(axis=0)
        assert (narrowest > 1e-5 * rows[:, :2].var(axis=0)).all()
    else:
        assert adjusted_rand_score(y, groups_found(model, table[:300])) > 0.985
    if kind == "clusterer":
        assert model.n_clusters_ == 3


def small_problem(seed):
    rng = np.random.default_rng(seed)
    table, labels = random_mixture(rng, 3, 3).components().sample(150, rng)
    return rng, table, labels


@settings(max_examples=4)
@given(seeds)
@pytest.mark.parametrize("kind", ESTIMATORS)
def test_units_offsets_and_order_change_nothing(kind, seed):
    rng, table, labels = small_problem(seed)
    table = table.round(rng.choice([0, 1, 9]))
    scale, order = 10.0 ** rng.integers(-9, 9, 3), rng.permutation(150)
    moved = (table + 100 * rng.normal(size=3)) * scale
    plain, other = (
        answers(fitted(kind, table, labels), table),
        answers(fitted(kind, moved[order], labels[order]), moved),
    )
    assert_allclose(other, plain, atol=1e-4)


@settings(max_examples=4)
@given(seeds)
@pytest.mark.parametrize("kind", ESTIMATORS)
def test_column_order_changes_nothing(kind, seed):
    rng, table, labels = small_problem(seed)
    turned = table[:, [2, 0, 1]]
    assert_allclose(
        answers(fitted(kind, turned, labels), turned),
        answers(fitted(kind, table, labels), table),
        atol=0.01,
    )


@settings(max_examples=4)
@given(seeds)
@pytest.mark.parametrize("kind", ESTIMATORS)
def test_weights_are_repeats_and_zero_is_no_row(kind, seed):
    rng, table, labels = small_problem(seed)
    weights = np.r_[0, rng.integers(0, 4, 149)]
    table[0] = 1e3
    weighted, repeated = (
        fitted(kind, table, labels, sample_weight=weights),
        fitted(kind, table.repeat(weights, 0), labels.repeat(weights)),
    )
    assert_allclose(answers(weighted, table[1:]), answers(repeated, table[1:]), atol=1e-5)


def test_arguments_are_not_modified(kind):
    table, weights, labels = (
        np.where(r().random(X.shape) < 0.1, np.nan, X),
        np.full(300, 0.5),
        y.copy(),
    )
    for array in (table, weights, labels):
        array.flags.writeable = False
    model = fitted(kind, table, labels, sample_weight=weights)
    assert np.isfinite(model.impute(table)).all() and np.isnan(table).any()


@pytest.mark.parametrize(
    "table",
    [
        pl.DataFrame(X, schema=["a", "b"]),
        pa.table({"a": X[:, 0], "b": X[:, 1]}),
        FRAME.astype("Float64"),
        FRAME.astype({"a": "float32", "b": "double[pyarrow]"}),
        FRAME.assign(a=FRAME.a.map(Decimal)),
        FRAME.assign(
            a=pd.to_datetime(FRAME.a * 1e5 + 1.7e9, unit="s", utc=True),
            b=pd.to_timedelta(FRAME.b, "h"),
        ),
        pl.DataFrame({"a": (X[:, 0] * 1e3).astype("i4"), "b": X[:, 1]}).cast({"a": pl.Date}),
    ],
    ids=["polars", "arrow", "nullable", "float32", "decimal", "times", "dates"],
)
def test_frames(kind, table):
    model = fitted(kind, table, y)
    assert adjusted_rand_score(y, groups_found(model, table)) == 1 and list(
        model.feature_names_in_
    ) == ["a", "b"]
    assert type(model.impute(table)) is type(table)
    if kind == "density":
        draws = model.sample(50)
        assert type(draws) is type(table) and model.score(draws) == pytest.approx(
            model.score(table), abs=0.6
        )


def test_columns_are_matched_by_name_and_results_keep_the_index(kind):
    model = pickle.loads(pickle.dumps(fitted(kind, FRAME, y)))
    results = model.predict_frame(FRAME[["b", "a"]].assign(note="x"))
    assert_array_equal(results.index, FRAME.index)
    assert_array_equal(results, model.predict_frame(X))
    with pytest.raises(ValueError, match=r"lacks the columns \['b'\]"):
        model.predict(FRAME[["a"]])
    with pytest.raises(ValueError, match="3 features"):
        model.predict(np.ones((4, 3)))


@pytest.mark.parametrize(
    "column", [np.array(list("uvw"))[y], pd.Categorical(y)], ids=["text", "category"]
)
def test_text_is_named_when_all_must_be_numbers(kind, column):
    table = FRAME.assign(s=column)
    model = ESTIMATORS[kind]()
    if kind != "gaussian":
        model.set_params(kinds="number")
    if kind in ("clusterer", "density"):
        with pytest.warns(DataWarning, match="left out: 's'"):
            model.fit(table)
        assert_array_equal(answers(model, table), answers(fitted(kind, FRAME, y), X))
        assert "'s'" in str(model.summary())
    else:
        with pytest.raises(ValueError, match="Column 's' holds text.*kinds='auto'"):
            model.fit(table, y)


@pytest.mark.parametrize("name", ["clusterer", "density", "classifier", "regressor"])
def test_free_text_is_left_out_and_named(name):
    with pytest.warns(DataWarning, match="left out: 's'"):
        model = fitted(name, FRAME.assign(s=[f"note {i}" for i in range(300)]), y)
    assert model.kinds_["s"] == "ignore"
    assert_array_equal(answers(model, FRAME), answers(fitted(name, FRAME, y), X))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (
            FRAME.assign(b=[*FRAME.b[:-1], "n/a"]),
            "Column 'b' is mostly numbers.*row 299 holds 'n/a'",
        ),
        (
            FRAME.assign(b=FRAME.b.map("{:.1f}".format).str.replace(".", ",")),
            "'b' is mostly numbers.*'-0,1'",
        ),
        (pl.DataFrame({"a": X[:, 0], "b": ["2"] * 299 + ["?"]}), r"row 299 holds '\?'"),
        (FRAME.assign(b=datetime.time(3)), "Column 'b'"),
        (FRAME.assign(a=np.nan, b=np.nan), "X has no values"),
        (FRAME.assign(b=np.where(y == 2, -np.inf, 1)), "infinity at row 200, column 'b'"),
        (FRAME.assign(b=1e200), "beyond the limit"),
        (FRAME[["a", "a"]], "'a' is used twice"),
        (FRAME[:0], "empty"),
        (FRAME[:1], "Too few rows"),
        (np.ones((300, 5000)), "limit is 2,000"),
    ],
)
def test_errors_name_the_cause(kind, table, message):
    with pytest.raises(ValueError, match=message):
        fitted(kind, table, y[: len(table)])


def test_all_weights_zero(kind):
    with pytest.raises(ValueError, match="weight is zero"):
        fitted(kind, X, y, sample_weight=np.zeros(300))


@pytest.mark.parametrize("kind", ["clusterer", "density", "gaussian"])
def test_constant_and_collinear_columns_are_named(kind):
    with pytest.warns(DataWarning) as caught:
        fitted(kind, FRAME.assign(c=5, total=FRAME.a + FRAME.b), y)
    assert ["'c'" in str(caught[0].message), "full rank: 'total'" in str(caught[1].message)] == [
        True,
        True,
    ]


def test_a_flat_vector_is_one_column(kind):
    flat, column = (fitted(kind, table, y[:200]) for table in (X[:200, 0], X[:200, :1]))
    assert_array_equal(answers(flat, X[:200, 0]), answers(column, X[:200, :1]))


def test_a_far_query(kind):
    assert np.isfinite(
        fitted(kind, X, y).predict_frame(np.array([[1e4, 1e4]])).to_numpy(float)
    ).all()


def test_more_columns_than_rows(kind):
    truth = np.repeat([0, 1], 10)
    table = r().normal(size=(20, 50)) + 4 * truth[:, None]
    model = (
        mixnb.GaussianMixture(2, covariance_type="diag").fit(table)
        if kind == "gaussian"
        else fitted(kind, table, truth)
    )
    found = (
        model.mixture_.reduce(2).responsibilities(table).argmax(axis=1)
        if kind == "density"
        else groups_found(model, table)
    )
    assert adjusted_rand_score(truth, found) == 1


def test_all_rows_equal():
    for model in (mixnb.MixtureClusterer(), mixnb.MixtureDensity(), mixnb.GaussianMixture()):
        with pytest.warns(DataWarning, match="Constant"):
            assert_allclose(model.fit(np.ones((50, 2))).mixture_.means, [[1, 1]])
    with pytest.raises(ValueError, match="only 3 distinct rows"):
        mixnb.GaussianMixture(5).fit(np.repeat(X[::100], 20, 0))


@pytest.mark.parametrize("name", ["id", "customer_id", "Unnamed: 0", "userId"])
def test_a_key_column_is_left_out(name):
    with pytest.warns(DataWarning, match=f"left out: '{name}'"):
        model = mixnb.MixtureDensity().fit(
            FRAME.assign(**{name: np.arange(300), "grid": np.arange(300)})
        )
    assert model.mixture_.columns == ("a", "b", "grid")


def test_dates_in_a_summary_and_a_condition():
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(FRAME.a, "D")
    model = mixnb.MixtureClusterer().fit(FRAME.assign(a=days))
    assert "2024-01-0" in str(model.summary())
    assert model.mixture_.condition({"a": pd.Timestamp("2024-01-09")}).weights[2] > 0.999
    assert model.predict(FRAME.assign(a=days).iloc[100]) == model.labels_[100]


def test_survey_weights_do_not_shatter_the_groups():
    weights = r().lognormal(5, 1, 300).round()
    assert mixnb.MixtureClusterer().fit(X, sample_weight=weights).n_clusters_ == 3
    assert mixnb.MixtureDensity().fit(X, sample_weight=weights).score(X) > -4.1


def test_a_column_of_mostly_zeros_does_not_split_the_groups():
    rng = r()
    assert (
        mixnb.MixtureClusterer()
        .fit(np.c_[X, rng.exponential(5, 300) * (rng.random(300) < 0.3)])
        .n_clusters_
        == 3
    )


def test_a_series_in_another_order_is_refused(kind):
    shuffled = pd.Series(y + 1, FRAME.index).sort_index()
    with pytest.raises(ValueError, match="index in another order"):
        fitted(kind, FRAME, shuffled, sample_weight=shuffled)


@pytest.mark.parametrize("kind", ["clusterer", "classifier", "regressor", "gaussian"])
def test_another_value_in_a_constant_column_changes_no_prediction(kind):
    table = np.c_[X, np.full(300, 5.0)]
    table[::9, 0] = np.nan
    model = fitted(kind, table, y)
    assert_array_equal(model.predict(table + [0, 0, 2019]), model.predict(table))
