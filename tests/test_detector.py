"""The anomaly score, which MixtureDetector fits alone and MixtureDensity beside its density."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.metrics import roc_auc_score

from mixnb import DataWarning, MixtureDensity, MixtureDetector
from mixnb.model.strangeness import BLEND, BLEND_WIDTH, SMOOTHING, Numbers


def customers(seed, n=3000):
    rng = np.random.default_rng(seed)
    is_firm = rng.random(n) < 0.3
    return pd.DataFrame(
        {
            "sort": np.where(is_firm, "firm", "person"),
            "town": rng.zipf(1.6, n).clip(max=300).astype(str).astype(object) + "x",
            "spent": np.where(is_firm, 2000, 50) * rng.lognormal(0, 0.5, n),
            "visits": rng.poisson(3, n),
            "refunds": rng.gamma(2, 10, n) * (rng.random(n) < 0.2),
            "member": rng.random(n) < 0.1,
            "age": np.where(rng.random(n) < 0.1, np.nan, rng.normal(45, 12, n).round()),
        }
    )


TABLE, NEW = customers(0), customers(1, 20_000)


@pytest.fixture(scope="module")
def model():
    return MixtureDetector().fit(TABLE)


def test_a_columns_density_is_the_slow_sum_of_kernels(rng):
    cells, weights = rng.lognormal(size=300), rng.integers(1, 4, 300).astype(float)
    column = Numbers.of(cells, weights, least_scale=1)
    z, new = column.features(cells), np.array([0.2, 1, 4, cells.max()])
    at = column.features(new)[:, 0]
    kernels = np.average(stats.norm.pdf(at, z, SMOOTHING), axis=0, weights=weights)
    slow = (1 - BLEND) * kernels + BLEND * stats.norm.pdf(at, 0, BLEND_WIDTH)
    assert_allclose(np.exp(column.log_density(new)), slow, rtol=0.07, atol=1e-6)


@pytest.mark.parametrize("rate", [0.1, 0.01, 0.002])
def test_the_rate_holds_on_columns_of_every_kind(rate, model):
    assert 0.3 * rate < model.is_anomaly(NEW, rate).mean() < 1.3 * rate


@pytest.mark.parametrize(
    "change",
    [
        {"spent": 2000.0},
        {"spent": 1e9},
        {"visits": 60},
        {"sort": "robot"},
        {"age": 160.0},
        {"visits": -1},
        {"refunds": -3.0},
    ],
)
def test_one_wrong_cell_is_flagged(change, model):
    people = NEW[NEW.sort == "person"][:200]
    assert model.is_anomaly(people.assign(**change)).mean() > 0.9


def test_a_clump_in_the_table_ranks_as_strange_and_raises_no_false_alarms(rng):
    ordinary, clump = rng.normal(size=(2000, 6)), rng.normal(2.5, 0.1, (100, 6))
    table, is_clump = np.r_[ordinary, clump], np.arange(2100) >= 2000
    density = MixtureDensity(false_alarm_rate=0.05).fit(table)
    assert roc_auc_score(is_clump, -density.decision_function(table)) > 0.95
    assert roc_auc_score(is_clump, -density.score_samples(table)) < 0.5
    assert density.is_anomaly(rng.normal(size=(5000, 6))).mean() < 0.055


@pytest.mark.filterwarnings("error::mixnb.DataWarning")
def test_a_wide_skewed_group_is_not_taken_as_scattered():
    for seed in range(2, 22):
        assert MixtureDetector().fit(customers(seed)).is_anomaly(NEW[:4000]).mean() < 0.02


def test_the_density_ranks_ordinary_rows_as_the_detector_does(model):
    found = MixtureDensity().fit(TABLE).decision_function(NEW[:500])
    assert np.ptp((found - model.score_samples(NEW[:500]))[found > 0]) < 1e-9


def test_the_density_also_flags_what_the_score_is_too_rough_for(rng):
    level = rng.integers(40, size=3000)
    table = pd.DataFrame({"level": pd.Categorical(level), "x": level + rng.normal(0, 0.3, 3000)})
    wrong = table[2000:].assign(x=lambda own: (own.x + 20) % 40)
    assert MixtureDensity().fit(table[:2000]).is_anomaly(wrong).mean() > 0.95


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("law", ["normal", "lognormal"])
def test_a_total_that_is_slightly_wrong_is_flagged(law, noise, rng):
    parts = getattr(rng, law)(size=(3000, 4))
    table = np.c_[parts, parts[:, :2].sum(axis=1) + noise * rng.normal(size=3000)]
    model = MixtureDetector().fit(table[:2000])
    assert model.is_anomaly(table[2000:]).mean() < 0.02
    assert model.is_anomaly(table[2000:] + [0, 0, 0, 0, 0.1]).mean() > 0.95
    other = MixtureDetector().fit(table[:2000] * 7 + 100).decision_function(table[2000:] * 7 + 100)
    assert_allclose(other, model.decision_function(table[2000:]), atol=1e-5)


def test_one_wild_cell_in_a_hundred_is_flagged(rng):
    table = rng.normal(size=(2300, 100))
    table[2000:, 7] = 10
    assert MixtureDetector().fit(table[:2000]).is_anomaly(table[2000:]).all()


@pytest.mark.parametrize("shape", [(300, 5), (1000, 20)])
def test_the_fitted_rows_are_flagged_at_the_rate(shape, rng):
    flags = MixtureDetector(false_alarm_rate=0.05).fit_predict(rng.normal(size=shape))
    assert np.mean(flags == -1) == pytest.approx(0.05, abs=0.01)


def test_units_and_the_order_of_rows_and_columns_change_nothing(model):
    def changed(table):
        return table.assign(spent=table.spent / 7 - 3, age=1e4 + 12 * table.age).iloc[:, ::-1]

    other = MixtureDetector().fit(changed(TABLE).sample(frac=1, random_state=0))
    assert_allclose(other.decision_function(changed(NEW)), model.decision_function(NEW), atol=1e-5)


def test_a_weight_is_a_number_of_rows(rng):
    counts, table = rng.integers(4, size=len(TABLE)), TABLE.drop(columns="town")
    weighted = MixtureDetector().fit(table, sample_weight=counts)
    repeated = MixtureDetector().fit(table.loc[table.index.repeat(counts)])
    assert_allclose(weighted.decision_function(NEW), repeated.decision_function(NEW), atol=1e-6)
    assert weighted.is_anomaly(NEW, 0.05).mean() < 0.06


def test_a_row_that_is_much_repeated_is_ordinary(rng):
    table = np.where(rng.random((3000, 1)) < 0.3, 0, rng.normal(6, 1, (3000, 3)))
    model = MixtureDetector().fit(table)
    assert model.is_anomaly([[0, 0, 0], [6, 6, 6], [0, 6, 6], [6, 6, 12]]).tolist() == [0, 0, 1, 1]


def test_a_table_of_a_few_patterns_flags_only_a_new_one(rng):
    a, b = rng.integers(3, size=(2, 2000))
    table = pd.DataFrame({"a": a, "b": b, "same": a == b})
    model = MixtureDetector(kinds="category").fit(table)
    assert not model.is_anomaly(table).any()
    assert model.is_anomaly(table.assign(same=~table.same)).all()


def test_a_change_in_a_constant_column_is_flagged(rng):
    with pytest.warns(DataWarning, match="Constant"):
        model = MixtureDetector().fit(np.c_[rng.normal(size=500), np.full(500, 0.1)])
    assert model.is_anomaly([[0, 0.1], [0, 0.2]]).tolist() == [False, True]


def test_a_dask_array_gives_the_same_scores(rng):
    table = rng.normal(size=(3000, 3))
    lazy = da.from_array(table, chunks=(700, 3))
    found = MixtureDetector().fit(lazy).decision_function(lazy).compute()
    assert_allclose(found, MixtureDetector().fit(table).decision_function(table), atol=1e-6)


def test_it_describes_itself(model):
    assert "1% of ordinary" in model.summary().facts["Anomalies"]
    assert model.plot().get_lines()[0].get_xdata()[0] == -model.offset_
    assert sum(bar.get_height() for bar in model.plot(NEW[:50]).patches) == 50
    assert list(model.predict_frame(NEW[5:8]).index) == [5, 6, 7]
    assert model.kinds_["sort"] == "category" and model.kinds_["age"] == "number"
    assert model.score_samples(NEW[:0]).shape == (0,)
