"""P-values, and the cells that are to blame."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import kstest

import mixnb
from mixnb.components.gaussian import Gaussians
from mixnb.model.blame import BLAMED, surprises

pytestmark = pytest.mark.filterwarnings("ignore::mixnb.DataWarning")


def homes(rng, n):
    """Columns of several kinds, which all follow one hidden size."""
    size = rng.normal(size=n)
    noise = 0.25 * rng.normal(size=(6, n))
    return pd.DataFrame(
        {
            "area": 100 + 20 * (size + noise[0]),
            "price": np.exp(12 + 0.6 * (size + noise[1])),
            "tax": 1e-3 * (size + noise[2]),
            "heating": 5e4 - 3e3 * (size + noise[3]),
            "garden": np.maximum(size + noise[4], 0) * 40,
            "sort": np.where(size + noise[5] > 0, "house", "flat"),
        }
    )


TRAIN, FRESH = homes(np.random.default_rng(0), 3000), homes(np.random.default_rng(1), 4000)


@pytest.fixture(scope="module")
def model():
    return mixnb.MixtureDensity().fit(TRAIN)


@pytest.mark.parametrize("estimator", [mixnb.MixtureDensity, mixnb.MixtureDetector])
@pytest.mark.parametrize("columns", [list(TRAIN), ["area", "tax"], ["price"]], ids=len)
def test_p_values_are_uniform_on_ordinary_rows(estimator, columns):
    p = estimator().fit(TRAIN[columns]).p_values(FRESH)
    assert kstest(p, "uniform").statistic < 0.045  # chance alone reaches 0.04 once in a hundred
    assert 0.003 < (p < 0.01).mean() < 0.018 and 0.035 < (p < 0.05).mean() < 0.065


@pytest.mark.parametrize("estimator", [mixnb.MixtureDensity, mixnb.MixtureDetector])
def test_complete_rows_do_not_stand_out_from_a_table_with_gaps(estimator, rng):
    rows = 0.8 * rng.normal(size=(9000, 1)) + 0.6 * rng.normal(size=(9000, 6))
    gappy = np.where(rng.random(rows.shape) < 0.3, np.nan, rows)
    model = estimator().fit(gappy[:3000])
    for fresh in rows[3000:], gappy[3000:]:
        assert 0.03 < (model.p_values(fresh) < 0.05).mean() < 0.068


def test_a_value_is_not_blamed_because_the_table_happened_to_skip_it(rng):
    size = rng.normal(size=400)
    table = np.c_[size, size + 0.5 * rng.normal(size=400)].round(1)
    model = mixnb.MixtureDensity().fit(table[table[:, 0] != 0.2])
    assert model.explain([[0.2, 0.2]]).to_numpy().max() < 1


@pytest.mark.parametrize("rate", [1e-4, 0.002, 0.01, 0.05, 0.3])
def test_a_p_value_is_the_least_rate_that_flags_the_row(rate, model, rng):
    rows = FRESH.assign(area=FRESH.area + rng.normal(0, 15, len(FRESH)))
    rows.loc[::5, "tax"] = np.nan
    p = model.p_values(rows)
    is_clear = np.abs(p / rate - 1) > 1e-3
    assert_array_equal((p < rate)[is_clear], model.is_anomaly(rows, rate)[is_clear])
    assert p.min() >= 3.3e-5 and p.max() <= 1


def test_p_values_are_lazy_on_dask():
    table = TRAIN[["area", "tax"]].to_numpy()[:300]
    model = mixnb.MixtureDensity().fit(table)
    assert_allclose(model.p_values(da.from_array(table, (100, 2))).compute(), model.p_values(table))


def test_a_gaussian_cell_has_the_textbook_surprise(rng):
    covariance = 0.5 + 0.5 * np.eye(3)
    rows, precision = rng.normal(size=(5, 3)), np.linalg.inv(covariance)
    z = rows @ precision / np.sqrt(precision.diagonal())
    expected = (z**2 + np.log(2 * np.pi / precision.diagonal())) / 2
    assert_allclose(
        surprises(Gaussians(np.ones(1), np.zeros((1, 3)), covariance[None]), rows), expected
    )


@pytest.mark.parametrize("gap", [None, "heating"])
@pytest.mark.parametrize("column", ["area", "price", "tax", "garden", "sort"])
def test_a_corrupted_cell_is_found_first(column, gap, model):
    """Small homes get a large home's cell, which is ordinary in its own column."""
    small, large = FRESH.nsmallest(600, "area")[300:], FRESH.nlargest(600, "area")[300:]
    rows = small.assign(**{column: large[column].to_numpy()} | ({gap: np.nan} if gap else {}))
    found = model.explain(rows)
    assert found.index.equals(rows.index) and list(found) == list(TRAIN)
    assert (found.idxmax(axis=1) == column).mean() > 0.97
    cells = found.expected[found.expected.column == column]
    assert len(cells) > 0.9 * len(found.expected)  # the innocent cells are cleared
    assert (cells.value == rows.loc[cells.index, column]).all()
    truth = small.loc[cells.index, column]
    if column == "sort":
        assert (cells.expected == truth).all()
    else:
        assert (cells.expected - truth).abs().median() <= 0.3 * TRAIN[column].std()


def test_ordinary_cells_are_seldom_blamed(model):
    assert (model.explain(FRESH[:500]) > BLAMED).to_numpy().mean() < 0.005


def test_two_wrong_cells_and_a_new_level(model):
    row = dict(FRESH.iloc[0]) | {"tax": 1.0, "sort": "castle"}
    cells = model.explain(row).expected
    assert cells.column.tolist() == ["tax", "sort"] and cells.value.tolist() == [1.0, "castle"]
    from_polars = model.explain(pl.DataFrame([row])).expected
    assert from_polars.value.tolist() == [1.0, "castle"]


def test_a_clump_of_faults_that_was_fitted_is_still_blamed(rng):
    table = rng.normal(size=(2000, 3))
    table[:12] = rng.normal([0, 6, 0], 0.05, (12, 3))
    assert (mixnb.MixtureDensity().fit(table).explain(table[:12]).idxmax(axis=1) == 1).all()


def test_blame_has_no_units():
    table, rows = TRAIN[["area", "tax", "garden"]][:500], FRESH[["area", "tax", "garden"]][:50]
    found = [
        mixnb.MixtureDensity().fit(table * unit).explain(rows * unit)
        for unit in (1, [1e3, 1e-4, 7])
    ]
    assert_allclose(*found, atol=1e-3)


def test_the_dummies_of_a_category_are_blamed_together(rng):
    level = rng.integers(3, size=1500)
    table = np.c_[np.eye(3)[level], rng.normal(8 * level, size=(2, 1500)).T]
    cells = mixnb.MixtureDensity().fit(table).explain([[1, 0, 0, 16, 16]]).expected
    assert cells.column.tolist() == [0, 1, 2] and cells.expected.tolist() == [0, 0, 1]


def test_an_explanation_is_a_frame(model):
    found = model.explain(FRESH[:3].assign(area=1e4))
    assert pickle.loads(pickle.dumps(found)).expected.equals(found.expected)
    assert found.round(1).add_suffix(" blame").join(FRESH).shape == (3, 12)
    assert model.explain(FRESH[:0]).expected.empty
