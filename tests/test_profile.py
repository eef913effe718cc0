"""What sets each cluster apart, and the table of sizes."""

from itertools import combinations_with_replacement

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture
from support import X, seeds, y

import mixnb
from mixnb.clusters.contrasts import NEARLY_AS_GOOD, contrasts_of, roundest

pytestmark = pytest.mark.filterwarnings("ignore::mixnb.DataWarning")
FRAME = pd.DataFrame(X, columns=["a", "b"])


@pytest.fixture(scope="module")
def model():
    return mixnb.MixtureClusterer().fit(FRAME)


def side_of(cells, is_member):
    members = np.c_[is_member, ~is_member].astype(float)
    return contrasts_of(cells, members, np.ones(len(cells))).sides[0]


@given(seeds)
def test_the_rule_is_as_good_as_any_range(seed):
    rng = np.random.default_rng(seed)
    is_member = np.arange(60) < 20
    cells = rng.normal(rng.normal() * is_member, np.exp(rng.normal() * is_member)).round(1)
    ranges = [
        (a <= cells) & (cells <= b) for a, b in combinations_with_replacement(np.unique(cells), 2)
    ]
    best = max(abs(own[is_member].mean() - own[~is_member].mean()) for own in ranges)
    assert best - NEARLY_AS_GOOD - 1e-9 <= side_of(cells, is_member).contrast <= best + 1e-9


@given(seeds)
def test_a_cut_lies_between_its_neighbours(seed):
    rng = np.random.default_rng(seed)
    inner = rng.normal() * 10.0 ** rng.integers(-30, 30)
    outer = inner * (1 + rng.normal() * 10.0 ** rng.integers(-12, 2))
    assert 0 <= (roundest(inner, outer) - inner) / (outer - inner) < 1


PLANTED = {
    "a shift": (lambda rng, own: rng.normal(6 * own), "high planted"),
    "a tiny unit": (lambda rng, own: 1e-9 * rng.normal(-6 * own), "low planted"),
    "a long tail": (lambda rng, own: rng.lognormal(4 * own, 0.6), "high planted"),
    "a spread": (lambda rng, own: rng.normal(0, 1 + 30 * own), "extreme planted"),
    "a level": (
        lambda rng, own: np.where(own, "z", rng.choice(list("abc"), len(own))),
        "planted = z",
    ),
    "a flag": (lambda rng, own: own, "planted = True"),
}


@pytest.mark.parametrize("case", PLANTED)
def test_a_planted_column_comes_first(case, rng):
    plant, words = PLANTED[case]
    own = np.arange(600) < 200
    table = pd.DataFrame(rng.normal(size=(600, 6)) + 2 * own[:, None], columns=list("abcdef"))
    table = table.assign(loud=rng.normal(0, 1e6, 600), town=rng.choice(list("pqrstuv"), 600))
    table.insert(3, "planted", plant(rng, own))
    model = mixnb.MixtureClusterer(2).fit(table)
    profile, cluster = model.profile(), np.bincount(model.labels_[own]).argmax()
    ranking = profile.table.loc[cluster, "column"].tolist()
    assert ranking[0] == "planted" and set(ranking[-2:]) == {"loud", "town"}
    assert profile.descriptions[cluster].startswith(f"Rows with {words}")
    assert model.plot("profile").get_yticklabels()[0].get_text() == "planted"


def test_the_figures_are_those_that_a_user_would_count(model):
    table = model.profile().table.query("column == 'a'").droplevel("rank")
    groups = FRAME.a.groupby(model.labels_)
    assert_allclose(table["mean"], groups.mean(), atol=1e-3)
    assert_allclose(table["std"], groups.std(ddof=0), atol=1e-2)
    assert_allclose(table["typical"].astype(float), groups.median(), atol=0.1)
    assert model.predict(model.profile().typical).tolist() == [0, 1, 2]


def test_units_order_and_library_change_nothing(model, rng):
    columns = ["column", "contrast"]
    expected = model.profile().table[columns]
    for other in (
        (FRAME * [1e6, 1e-3] + [-7, 1e3]).sample(frac=1, random_state=0),
        pl.from_pandas(FRAME),
    ):
        found = mixnb.MixtureClusterer().fit(other).profile().table[columns]
        assert_frame_equal(found, expected, atol=1e-4)


def test_a_weight_counts_as_copies(model):
    weights = 1 + np.arange(300) % 3
    copied = model.profile(FRAME.loc[FRAME.index.repeat(weights)], np.repeat(y, weights))
    figures = ["contrast", "mean", "std", "corrected mean"]
    found = model.profile(FRAME, y, sample_weight=weights)
    assert_frame_equal(found.table[figures], copied.table[figures])


def test_columns_that_were_not_fitted(model, rng):
    sizes = pd.Categorical.from_codes(y, ["S", "M", "L"], ordered=True)
    table = FRAME.assign(id=range(300), size=sizes, paid=10.0 * y, empty=np.nan)
    table["when"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.normal(300 * y, 20), "D")
    table.loc[::10, "paid"] = -999
    before = table.copy()
    profile = model.profile(table, others=np.where(y == 1, "yes", "no"))
    own = profile.table.loc[model.labels_[100]].set_index("column")
    assert set(own.index[~own.fitted]) == {"size", "paid", "when", "outcome"}
    assert own.rule[["size", "outcome"]].tolist() == ["M", "yes"] and "2024-" in own.rule["when"]
    assert own["mean"]["paid"] == pytest.approx(10, abs=0.01)
    assert profile.descriptions.equals(model.profile().descriptions) and table.equals(before)


def test_an_outcome_is_not_blurred_by_uncertain_rows(rng):
    side = rng.integers(2, size=20_000)
    table = rng.normal(size=(20_000, 2)) + 1.6 * side[:, None]
    outcome = rng.normal(10 * side, 3)
    model = mixnb.MixtureClusterer(2, strategy="em").fit(table)
    found = model.profile(table, outcome).table.query("~fitted")
    assert outcome[model.labels_ == 1].mean() < 9
    assert_allclose(found["corrected mean"], [0, 10], atol=0.25)
    chances = model.predict_proba(table)
    assert_allclose(found["mean"], outcome @ chances / chances.sum(axis=0))


def test_an_outcome_of_the_fitted_columns_gets_no_impossible_figure(rng):
    side = rng.integers(2, size=20_000)
    table = rng.normal(size=(20_000, 2)) + 1.6 * side[:, None]
    flag = table.sum(axis=1) > 1.6
    found = mixnb.MixtureClusterer(2, strategy="em").fit(table).profile(table, flag).table
    found = found.query("~fitted")
    assert_allclose(found["mean"], [flag[side == 0].mean(), flag[side == 1].mean()], atol=0.02)
    assert found[["corrected mean", "corrected share"]].isna().all(axis=None)


@pytest.mark.parametrize(
    "extra",
    [{"id": [f"C{i}" for i in range(300)]}, {"customer_id": range(300)}, {"ratio": np.inf}],
    ids=lambda extra: next(iter(extra)),
)
def test_a_lone_column_of_no_use_is_left_out(extra, model):
    assert_frame_equal(model.profile(FRAME.assign(**extra)).table, model.profile(FRAME).table)


def test_survey_weights_are_not_more_rows(rng):
    weights, outcome = rng.uniform(1, 199, 300), rng.normal(size=300)
    model = mixnb.MixtureClusterer().fit(X, sample_weight=weights)
    errors = model.profile(X, outcome, sample_weight=weights).table["standard error"].dropna()
    assert errors.between(0.08, 0.15).all()
    for found in model.compare_sizes(), model.compare_sizes(X, 4, sample_weight=weights):
        assert found.BIC.idxmin() == 3 and found.rows.between(150, 300).all()


def test_the_centres_count_a_flag_that_repeats_a_category():
    table = FRAME.assign(town=np.array(["p", "q", "r"])[y], is_q=y == 1)
    model = mixnb.MixtureClusterer().fit(table)
    expected = table.is_q.groupby(model.labels_).mean()
    assert_allclose(model.summary().tables["Centres"].is_q.astype(float), expected, atol=1e-3)


@pytest.mark.parametrize("zone", [None, "America/New_York", "Asia/Tokyo"])
def test_a_rule_on_dates_is_a_filter(zone, model, rng):
    days = pd.to_timedelta(rng.normal(np.where(y == 1, 200, 0), 50), "D")
    times = (pd.Timestamp("2024-01-01", tz=zone) + days).to_series(FRAME.index, "joined")
    line = model.profile(FRAME, times).table.query("~fitted").loc[model.labels_[100]].iloc[0]
    first = pd.Timestamp(line.rule.removeprefix("on or after "), tz=zone)
    assert first == first.normalize() and line.typical == line.typical.normalize()
    assert line["in cluster"] == pytest.approx((times[y == 1] >= first).mean(), abs=1e-3)


def test_each_row_can_be_given_a_short_name(model):
    named = FRAME.assign(segment=model.profile().names[model.labels_])
    assert named.segment[100] == f"{model.labels_[100]}: high a, low b"


@pytest.mark.parametrize("convert", [np.asarray, lambda rows: da.from_array(rows, (20_000, 3))])
def test_a_rare_cluster_in_a_long_table_is_described(convert, rng):
    table = rng.normal(size=(60_000, 3))
    table[:60, 1] += 9
    model = mixnb.MixtureClusterer().fit(convert(table))
    profile, rare = model.profile(), model.predict(table[:1]).item()
    assert profile.descriptions[rare].startswith("Rows with high column 1")
    assert profile.table.loc[(rare, 1), "mean"] == pytest.approx(table[:60, 1].mean(), abs=0.01)
    assert "sample" in profile.facts["Measured on"]


def test_one_cluster_and_a_missing_one(model, rng):
    lone = mixnb.MixtureClusterer().fit(rng.normal(size=(200, 2)))
    assert (
        lone.profile().descriptions.tolist() == ["All of the rows"] and lone.plot("profile").images
    )
    assert model.profile(FRAME[:200]).descriptions[model.labels_[-1]] == "No rows"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"others": y}, "Pass X too"),
        ({"X": FRAME, "others": "a"}, "Pass the column"),
        ({"X": FRAME, "others": y[:5]}, "others has 5"),
        ({"X": FRAME, "others": pd.Series(y)[::-1]}, "another order"),
        ({"X": FRAME, "others": np.full(300, np.nan)}, "no column to describe"),
        ({"X": da.from_array(np.array(X))}, "in memory"),
    ],
)
def test_bad_arguments(arguments, message, model):
    with pytest.raises(ValueError, match=message):
        model.profile(**arguments)


def test_sizes_agree_with_scikit_learn():
    table = X * 100
    found = mixnb.MixtureClusterer(strategy="em", kinds="number").fit(table).compare_sizes()
    assert found.index.tolist() == [1, 2, 3, 4, 5, 6] and found.chosen.idxmax() == 3
    for size in 1, 3:
        peer = GaussianMixture(size, reg_covar=0, tol=1e-8, random_state=0)
        assert found.BIC[size] == pytest.approx(peer.fit(table).bic(table), abs=0.5)
        assert found.AIC[size] == pytest.approx(peer.aic(table), abs=0.5)
    assert found["smallest cluster"][3] == pytest.approx(1 / 3)
    assert found.notes["Why 3"] == "it has the lowest BIC of these."


def test_each_line_is_the_fit_of_that_size(model):
    line, other = model.compare_sizes(sizes=[4]).loc[4], mixnb.MixtureClusterer(4).fit(FRAME)
    chances = other.predict_proba(FRAME).clip(1e-300)
    assert line["log-likelihood"] == pytest.approx(other.score_samples(FRAME).sum())
    entropy = -(chances * np.log(chances)).sum() / (300 * np.log(4))
    assert line["relative entropy"] == pytest.approx(1 - entropy)


def test_sizes_count_the_columns_that_the_search_left_out(rng):
    table = np.c_[X, rng.normal(size=(300, 2)), np.ones(300)]
    table[7] = [1e5, 0, 0, 0, 1]
    model = mixnb.MixtureClusterer(strategy=mixnb.REM(families=["VVV"])).fit(table)
    found, usual = model.compare_sizes(table, [1]), np.delete(table, 7, axis=0)
    assert found.parameters.tolist() == [5 + 4, 17 + 4]
    parts = [usual[:, :2], usual[:, 2:3], usual[:, 3:4]]
    by_hand = [multivariate_normal(p.mean(axis=0), np.cov(p.T, ddof=0)).logpdf(p) for p in parts]
    assert found["log-likelihood"][1] == pytest.approx(np.sum(by_hand), abs=0.1)
    assert_frame_equal(found, model.compare_sizes(sizes=[1]), atol=1e-3)


def test_latent_classes_have_the_textbook_figures(rng):
    side = rng.integers(2, size=1000)
    answers = (rng.random((1000, 6)) < 0.15 + 0.7 * side[:, None]).astype(int)
    found = mixnb.MixtureClusterer().fit(answers).compare_sizes(sizes=[1, 3])
    shares = answers.mean(axis=0)
    independent = 1000 * (shares * np.log(shares) + (1 - shares) * np.log(1 - shares)).sum()
    assert found["log-likelihood"][1] == pytest.approx(independent)
    assert (
        found.parameters.tolist() == [6, 13, 20]
        and found.BIC.idxmin() == found.chosen.idxmax() == 2
    )


def test_a_choice_against_bic_is_explained():
    given = mixnb.MixtureClusterer(2).fit(X).compare_sizes(sizes=[3])
    assert given.notes["Why 2"].startswith("you asked for 2, and BIC is lowest at 3")
    few = mixnb.MixtureClusterer().fit(X[:4]).compare_sizes()
    assert few.index.max() <= 4 and few.chosen.sum() == 1
