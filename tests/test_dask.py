"""A Dask table gives the in-memory result, however it is cut up, and answers lazily."""

import pickle

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from support import ESTIMATORS, X, answers, fitted, y

import mixnb

pytestmark = pytest.mark.filterwarnings("ignore::mixnb.DataWarning")
ROWS = np.arange(300)
FRAME = pd.DataFrame(X, columns=["a", "b"])


@pytest.fixture(params=ESTIMATORS)
def kind(request):
    return request.param


def cut_at(frame, cuts):
    edges = [0, *sorted(cuts), len(frame)]
    parts = [frame.iloc[start:stop] for start, stop in zip(edges, edges[1:], strict=False)]
    return dd.from_delayed([dask.delayed(part) for part in parts], meta=frame.iloc[:0])


def raw_frame(kind):
    frame = FRAME.mask(np.c_[ROWS % 50 == 3, ROWS % 70 == 9], -999).assign(empty=np.nan)
    if kind != "gaussian":
        frame["id"] = np.where(ROWS < 3, np.nan, ROWS)
    if kind in ("clusterer", "density"):
        frame["note"] = pd.array([None] * 150 + ["seen"] * 150, "string")
    return frame


CUTS = st.lists(st.sampled_from([0, 0, 1, 2, 5, 100, 150, 299, 300]), min_size=1, max_size=4)


@settings(max_examples=4)
@given(CUTS, CUTS)
@pytest.mark.parametrize("kind", ESTIMATORS)
def test_partitions_change_nothing(kind, cuts, other_cuts):
    frame, labels, weights = raw_frame(kind), pd.Series(y), pd.Series(1 + ROWS % 3)
    expected = fitted(kind, frame, y, sample_weight=weights)
    lazy = cut_at(frame, cuts)
    model = fitted(kind, lazy, cut_at(labels, other_cuts), sample_weight=cut_at(weights, cuts[1:]))
    assert model._fitted.remarks == expected._fitted.remarks
    assert_allclose(np.asarray(answers(model, lazy)), answers(expected, frame), atol=1e-7)


def test_numbers_in_text_are_refused_wherever_they_start():
    frame = FRAME.assign(dose=pd.array([None] * 100 + ["2"] * 199 + ["1,5"], "string"))
    with pytest.raises(ValueError, match="row 299 holds '1,5'"):
        mixnb.MixtureClusterer().fit(cut_at(frame, [0, 100, 200]))


@pytest.mark.parametrize("seed", [0, None])
def test_each_chunk_gets_its_own_draws(kind, seed):
    model, gaps = fitted(kind, X, y), da.full((400, 2), np.nan, chunks=100)
    first, second = (model.impute(gaps, True, seed).compute() for _ in range(2))
    assert len(np.unique(first)) == 800 and np.array_equal(first, second) == (seed == 0)


def test_a_regressor_draws_on_dask():
    model = mixnb.MixtureRegressor().fit(X[:, 0], X[:, 1])
    draws = model.sample(da.full((400, 1), 8.0, chunks=100), 2).compute()
    assert len(np.unique(draws)) == 800 and draws.std() == pytest.approx(1, abs=0.25)


def test_a_mask_is_kept(kind, rng):
    gaps = rng.random(X.shape) < 0.05
    masked, blank = np.ma.array(np.where(gaps, 50, X), mask=gaps), np.where(gaps, np.nan, X)
    expected = answers(fitted(kind, blank, y), blank)
    for table in (masked, da.from_array(masked, (70, 1))):
        assert_allclose(np.asarray(answers(fitted(kind, table, y), table)), expected, atol=1e-7)


def test_a_masked_label_is_no_label():
    labels = np.ma.array(np.where(ROWS % 2, 9, y), mask=ROWS % 2)
    for own in (labels, da.from_array(labels, 70)):
        assert mixnb.MixtureClassifier().fit(X, own).classes_.tolist() == [0, 1, 2]


@pytest.fixture
def parquet(tmp_path):
    frame = FRAME.assign(label=y, weight=1 + ROWS % 2, **{f"spare{i}": X[:, 0] for i in range(6)})
    for part in range(10):
        frame[30 * part : 30 * part + 30].to_parquet(tmp_path / f"{part}.parquet")
    return dd.read_parquet(tmp_path), frame


def test_columns_of_parquet_files_line_up(kind, parquet):
    lazy, frame = parquet
    expected = fitted(kind, FRAME, y, sample_weight=frame.weight)
    model = fitted(kind, lazy[["a", "b"]], lazy["label"], sample_weight=lazy["weight"])
    joined = lazy.assign(found=model.predict(lazy[["a", "b"]])).compute()
    assert_allclose(joined.found, expected.predict(FRAME), atol=1e-7)
    score = model.score(lazy[["a", "b"]], lazy["label"], sample_weight=lazy["weight"])
    assert score == pytest.approx(expected.score(FRAME, y, sample_weight=frame.weight))


@pytest.mark.parametrize("training", [FRAME, X], ids=["frame", "array"])
@pytest.mark.parametrize("is_frame", [True, False])
def test_answers_read_nothing_until_they_are_computed(kind, is_frame, training):
    reads = []

    def counted(part):
        reads.append(len(part))
        return part

    model = fitted(kind, training, y)
    table = (
        dd.from_pandas(FRAME, 3).map_partitions(counted, meta=FRAME.iloc[:0])
        if is_frame
        else da.from_array(X, (100, 2)).map_blocks(counted, meta=X[:0])
    )
    found, _ = model.predict(table), model.impute(table)
    assert reads == []
    assert_array_equal(found.compute(scheduler="sync").round(8), model.predict(X).round(8))
    assert reads == [100] * 3


def test_a_model_that_was_fitted_on_dask_can_be_pickled(kind):
    model = pickle.loads(pickle.dumps(fitted(kind, da.from_array(X, (100, 2)), y)))
    assert_allclose(answers(model, X), answers(fitted(kind, X, y), X), atol=1e-8)


@pytest.mark.parametrize("estimator", [mixnb.MixtureClusterer, mixnb.MixtureRegressor])
def test_predict_frame_says_how_to_run_on_dask(estimator):
    frame = pd.DataFrame(X, columns=["a", "b"])
    model = estimator(1).fit(frame, X[:, 0] ** 2)
    with pytest.raises(ValueError, match="takes a table in memory"):
        model.predict_frame(dd.from_pandas(frame, npartitions=2))
