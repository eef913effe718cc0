"""What each column is taken for: keys, codes for gaps, empty columns and times."""

import datetime
import warnings

import dateutil.tz
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits
from support import ESTIMATORS, X, answers, fitted, y

import mixnb
from mixnb import DataWarning

pytestmark = pytest.mark.filterwarnings("ignore::mixnb.DataWarning")
FRAME = pd.DataFrame(X, columns=["a", "b"])
ROWS = np.arange(300)


@pytest.fixture(params=ESTIMATORS)
def kind(request):
    return request.param


KEYS = {
    "plain": ROWS,
    "one blank": np.where(ROWS == 7, np.nan, ROWS),
    "one repeated": np.r_[0, ROWS[:-1]],
    "three rows each": ROWS // 3,
    "nullable": pd.array([None, *ROWS[1:]], "Int64"),
    "too large for a float": 2**60 + ROWS,
    "text": [f"P{row}" for row in ROWS],
    "digits as text": [f"{row:04}" for row in ROWS],
}


@pytest.mark.parametrize("form", KEYS)
@pytest.mark.parametrize("kind", ["clusterer", "density", "classifier", "regressor"])
def test_a_key_is_left_out_and_named(kind, form):
    with pytest.warns(DataWarning, match="left out: 'id'"):
        model = fitted(kind, FRAME.assign(id=KEYS[form])[["a", "id", "b"]], y)
    expected = answers(fitted(kind, FRAME, y), FRAME)
    assert_array_equal(answers(model, FRAME.assign(id=ROWS[::-1] + 1000)), expected)
    assert_array_equal(answers(model, np.c_[X[:, 0], ROWS, X[:, 1]]), expected)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("heat_index", 70 + ROWS % 40),
        ("store_id", y),
        ("price_index", 1000 + 13 * ROWS),
        ("id", X[:, 0] ** 2),
    ],
)
def test_a_measurement_with_the_name_of_a_key_is_used(name, values):
    assert name in mixnb.MixtureDensity().fit(FRAME.assign(**{name: values})).mixture_.columns


@pytest.mark.parametrize("code", [-999, 9999, -99, -999.9, 999.99])
@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_an_all_nines_code_is_a_gap(kind, code, dtype, rng):
    gaps = rng.random(X.shape) < 0.03
    coded, blank = FRAME.mask(gaps, code).astype(dtype), FRAME.mask(gaps).astype(dtype)
    with pytest.warns(DataWarning, match=f"missing cells: {code} in 'a', {code} in 'b'"):
        model = fitted(kind, coded, y)
    assert_array_equal(answers(model, coded), answers(fitted(kind, blank, y), blank))
    assert model.impute(coded).abs().max().max() < 15
    if kind == "clusterer":
        assert model.n_clusters_ == 3


def test_several_codes_in_one_column_and_a_code_that_only_new_rows_bring():
    table = X.copy()
    table[:9, 0] = [-999, -9999, 999] * 3
    model = mixnb.MixtureClusterer().fit(table)
    assert model.n_clusters_ == 3 and not model.outliers_.any()
    assert_array_equal(model.predict_proba([[8, -999]]), model.predict_proba([[8, np.nan]]))


def test_nines_that_are_not_far_stay_numbers(rng):
    table = np.c_[
        np.r_[99, 99, rng.integers(18, 90, 298)], np.r_[999, 999, rng.uniform(0, 900, 298)]
    ]
    with warnings.catch_warnings(action="error"):
        assert_allclose(mixnb.GaussianMixture().fit(table).means_[0], table.mean(axis=0))


def test_a_row_whose_target_is_a_code_is_left_out():
    target = np.where(ROWS % 10 == 0, -999, X.sum(axis=1))
    with pytest.warns(DataWarning, match="y is a code for a missing value: -999"):
        model = mixnb.MixtureRegressor().fit(X, target)
    assert_allclose(model.predict(X), X.sum(axis=1), atol=0.05)
    assert model.score(X, target) > 0.999


def test_an_outlier_does_not_hide_a_code():
    table = np.where(ROWS[:, None] % 20 == [3, 4], -999, X)
    table[0, 0] = 5000
    assert mixnb.MixtureClusterer().fit(table).n_clusters_ == 3


def test_a_common_99_is_a_code_only_when_it_is_very_far_out(rng):
    answer, price = rng.choice([1, 2, 3, 4, 5, 99], 300), rng.choice([9, 19, 29, 99], 300)
    model = mixnb.MixtureDensity().fit(np.c_[answer, price, rng.normal(37, 0.5, 300)])
    assert model.summary().facts["Codes read as missing cells"] == "99 in 0"
    assert model.is_anomaly([[99, 19, 37], [3, 19, 99]]).tolist() == [False, True]


def test_a_batch_is_judged_with_the_earlier_rows(rng):
    model = mixnb.GaussianMixture().partial_fit(rng.uniform(600, 1400, 1000))
    assert model.partial_fit([900, 902, 999, 999]).score_samples([999]) < -5
    assert model.partial_fit([-9999, -9999]).means_ == pytest.approx(1000, abs=30)


def test_scikit_learns_start_takes_a_code_as_a_number():
    table = np.where(ROWS[:, None] % 20 == 0, -999, X)
    model = mixnb.GaussianMixture(init_params="kmeans").fit(table)
    assert_allclose(model.means_[0], table.mean(axis=0))


@pytest.mark.parametrize(
    "table",
    [
        FRAME.assign(empty=np.nan)[["a", "empty", "b"]],
        FRAME.assign(empty=None),
        FRAME.assign(empty=pd.Categorical([None] * 300)),
        pl.DataFrame({"empty": [None] * 300, "a": X[:, 0], "b": X[:, 1]}),
        pa.table({"a": X[:, 0], "b": X[:, 1], "empty": pa.nulls(300)}),
        np.c_[X[:, 0], np.full(300, np.nan), X[:, 1]],
    ],
    ids=["pandas", "objects", "category", "polars", "arrow", "array"],
)
def test_an_empty_column_is_left_out_and_named(kind, table):
    with pytest.warns(DataWarning, match="Empty columns left out: ('empty'|1)"):
        model = fitted(kind, table, y)
    assert_array_equal(answers(model, table), answers(fitted(kind, X, y), X))
    assert model.impute(table).shape == table.shape and "Empty" in str(model.summary())


def test_a_refit_reads_its_columns_as_the_first_did():
    table = FRAME.assign(empty=np.nan).mask(np.c_[ROWS < 5, ROWS < 0, ROWS < 0], -999)
    warm, stream = mixnb.GaussianMixture(3, warm_start=True), mixnb.GaussianMixture(3)
    for model in (warm.fit(table).fit(table), stream.partial_fit(table).partial_fit(table)):
        assert model.means_.min() > -1 and model.predict(table[["b", "a"]]).shape == (300,)
        assert_array_equal(model.predict(table.to_numpy()), model.predict(table))


@pytest.mark.parametrize("kind", ["clusterer", "density", "gaussian"])
def test_a_rare_flag_is_no_combination_of_other_columns(kind):
    flags = np.zeros((12_000, 2))
    flags[:6000] = 1
    flags[0, 1] = 0
    table = np.c_[np.random.default_rng(0).normal(size=12_000), flags]
    assert "combinations" not in str(fitted(kind, table, y).summary())


def test_the_digits_have_full_rank():
    facts = mixnb.GaussianMixture().fit(load_digits().data).summary().facts
    assert "Constant columns" in facts and not any("combinations" in name for name in facts)


def test_a_data_array_is_an_array(kind):
    table, labels = xarray.DataArray(X, dims=["row", "column"]), xarray.DataArray(y)
    expected = answers(fitted(kind, X, y), X)
    for own in (table, table.chunk(row=70)):
        model = fitted(kind, own, labels, sample_weight=xarray.DataArray(np.ones(300)))
        assert_allclose(answers(model, own), expected, atol=1e-8)


DAYS = pd.Timestamp("2024-01-01 09:00") + pd.to_timedelta((X[:, 0] * 30).round(), "D")
MORNINGS = pd.Series(DAYS).mask(ROWS == 5)
TIMES = {
    "nanoseconds": MORNINGS.astype("M8[ns]") + pd.Timedelta(1, "ns"),
    "Tokyo": MORNINGS.dt.tz_localize("Asia/Tokyo").dt.as_unit("ns") + pd.Timedelta(1, "ns"),
    "dateutil": MORNINGS.dt.tz_localize(dateutil.tz.gettz("Europe/Paris")),
    "offset": MORNINGS.dt.tz_localize(datetime.timezone(datetime.timedelta(hours=2))),
    "seconds": MORNINGS.astype("M8[s]"),
    "Arrow seconds": MORNINGS.astype("timestamp[s][pyarrow]"),
    "Arrow Tokyo": MORNINGS.dt.tz_localize("Asia/Tokyo").astype(
        pd.ArrowDtype(pa.timestamp("ms", "Asia/Tokyo"))
    ),
    "date32": MORNINGS.dt.normalize().astype(pd.ArrowDtype(pa.date32())),
    "date64": MORNINGS.dt.normalize().astype(pd.ArrowDtype(pa.date64())),
    "duration": (MORNINGS - MORNINGS[0]).astype("duration[s][pyarrow]"),
    "large integers": pd.Series(2**60 + 1 + (X[:, 0] * 1e15).astype(int), dtype="Int64").mask(
        ROWS == 5
    ),
}
LIBRARIES = {
    "pandas": (lambda frame: frame, lambda frame: frame.dtypes["a"]),
    "arrow": (pa.Table.from_pandas, lambda table: table["a"].type),
    "polars": (pl.from_pandas, lambda frame: frame["a"].dtype),
}


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("form", TIMES)
def test_times_keep_their_type_and_their_observed_cells(form, library):
    convert, type_of = LIBRARIES[library]
    table = convert(FRAME.assign(a=TIMES[form]))
    density = mixnb.MixtureDensity().fit(table)
    filled, draws = density.impute(table), density.sample(200)
    assert type_of(filled) == type_of(table)
    assert type_of(draws) == type_of(table) or form == "large integers"
    assert filled["a"][6:].equals(table["a"][6:]) and filled["a"][:5].equals(table["a"][:5])
    assert np.isfinite(density._read(filled).values).all()
    assert density.score(draws) == pytest.approx(density.score(table), abs=0.4)
    assert "3 clusters" in str(mixnb.MixtureClusterer().fit(table).summary())


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_summary_and_a_sample_keep_the_zone(library):
    times = pd.Timestamp("2024-01-01 09:30", tz="Asia/Tokyo") + pd.to_timedelta(X[:100, 0], "min")
    table = LIBRARIES[library][0](pd.DataFrame({"at": times}))
    centre = mixnb.MixtureClusterer().fit(table).summary().tables["Centres"]["at"][0]
    drawn = pa.table(mixnb.MixtureDensity().fit(table).sample(3))["at"].to_pandas()[0]
    for time in (centre, drawn):
        assert (time.hour, str(time.tzinfo)) == (9, "Asia/Tokyo")


@pytest.mark.parametrize("form", ["Arrow seconds", "date64", "dateutil", "large integers"])
def test_every_estimator_reads_them(kind, form):
    table = FRAME.assign(a=TIMES[form])
    model = fitted(kind, table, y)
    assert np.isfinite(answers(model, model.impute(table))).all()
