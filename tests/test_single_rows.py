"""A dict, or a row taken from a frame, gets the answer that it would get as a frame of one row."""

import sqlite3

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mixnb

rng = np.random.default_rng(0)
days = rng.normal(size=200)
VISITS = pd.DataFrame(
    {
        "mass": days + 0.1 * rng.normal(size=200),
        "when": pd.Timestamp("2024-05-01") + pd.to_timedelta(days, "D"),
        "stay": pd.to_timedelta(rng.normal(5, 1, 200), "h"),
    }
)
ESTIMATORS = [mixnb.MixtureClusterer, mixnb.MixtureDensity, mixnb.GaussianMixture]


@pytest.fixture(scope="module", params=ESTIMATORS)
def model(request):
    return request.param().fit(VISITS)


@pytest.mark.parametrize("blank", VISITS.columns)
@pytest.mark.parametrize("form", [dict, pd.Series])
def test_a_row_with_a_gap_is_scored_and_filled_as_in_a_frame(model, blank, form):
    frame = VISITS[:1].copy()
    frame.loc[0, blank] = None
    row = form(frame.assign(note="kept").iloc[0, ::-1])
    assert_allclose(model.score_samples(row), model.score_samples(frame))
    filled = model.impute(row)
    assert type(filled) is form and list(filled.keys()) == list(row.keys()) and pd.isna(row[blank])
    assert all(filled[name] == cell for name, cell in row.items() if name != blank)
    expected = model.score_samples(model.impute(frame))
    assert not pd.isna(filled[blank]) and np.isclose(model.score_samples(filled), expected)


def test_a_dict_that_is_no_row_is_told_why(model):
    with pytest.raises(ValueError, match=r"lacks the columns \['stay'\]"):
        model.score_samples(dict(VISITS.iloc[0, :2]))
    with pytest.raises(ValueError, match="A dict gives one row"):
        model.score_samples(VISITS.to_dict("list"))


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_with_one_column_a_dict_is_a_row_and_a_series_is_the_column(estimator):
    model = estimator().fit(VISITS[["mass"]])
    scores = model.score_samples(VISITS[["mass"]])
    assert_allclose(model.score_samples({"mass": VISITS.mass[0]}), scores[:1])
    assert_allclose(model.score_samples(VISITS.mass), scores)


def test_a_row_from_a_database_is_read_by_its_names():
    model = mixnb.GaussianMixture().fit(pd.DataFrame({"a": days, "b": VISITS.mass + 9}))
    database = sqlite3.connect(":memory:")
    database.row_factory = sqlite3.Row
    row = database.execute("select null as b, 1.0 as a").fetchone()
    database.close()
    assert_allclose(model.score_samples(row), model.score_samples([[1.0, np.nan]]))
    assert_allclose(model.impute(row)["b"], 10, atol=0.1)


def test_an_unnamed_series_is_a_column():
    column = pd.Series(np.random.default_rng(0).normal(size=50))
    model = mixnb.GaussianMixture(2).fit(column)
    assert model.predict(column).shape == model.mixture_.logpdf(column).shape == (50,)
    assert model.impute(pd.Series([0.0, np.nan, 2.0])).notna().all(axis=None)


def test_a_row_keeps_its_label_and_is_never_read_by_position():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 2)), columns=["a", "k"])
    model = mixnb.MixtureDensity().fit(frame)
    assert model.predict_frame(frame.iloc[7]).index.tolist() == [7]
    with pytest.raises(ValueError, match=r"lacks the columns \['a'\]"):
        model.score_samples(pd.Series({"k": 1.0, "A": 2.0}))
