"""Each kind of column is recognised, and its probabilities are right."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from support import X, random_mixture, slow_log_joint

import mixnb
from mixnb.components.families import Full
from mixnb.components.gaussian import Gaussians
from mixnb.data.batch import Batch
from mixnb.data.categories import category_of
from mixnb.data.coding import Coding
from mixnb.data.scales import FAR_OUT
from mixnb.inference.latent_classes import ClassFitter, Tabled
from mixnb.inference.updates import MaximumLikelihood
from mixnb.kernels.windows import add_window_logs, predict_gaps

N = 1500
COLUMNS = {
    "positive": lambda rng: rng.lognormal(2, 0.8, N),
    "skewed": lambda rng: 3 - rng.gamma(2, 2, N),
    "bounded": lambda rng: rng.beta(0.5, 0.6, N),
    "piled": lambda rng: rng.lognormal(1, 0.7, N) * (rng.random(N) < 0.6),
    "count": lambda rng: rng.negative_binomial(2, 0.3, N),
    "ordinal": lambda rng: rng.choice([0.5, 1, 2, 5], N, p=[0.4, 0.1, 0.3, 0.2]),
    "flag": lambda rng: rng.random(N) < 0.3,
    "category": lambda rng: rng.choice(list("abcde"), N),
    "number": lambda rng: rng.normal(size=N),
}
MORE_SHAPES = {
    "capped": lambda rng: np.clip(rng.normal(50, 30, N), 0, 100),
    "zero in the middle": lambda rng: rng.normal(size=N) * (rng.random(N) < 0.7),
    "few counts": lambda rng: rng.poisson(0.4, N),
    "cents": lambda rng: np.round(rng.exponential(0.3, N) * (rng.random(N) < 0.5), 2),
    "negative": lambda rng: -rng.lognormal(0, 1, N),
}
SHAPES = COLUMNS | MORE_SHAPES


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_kind_is_recognised_and_listed(kind, rng):
    table = pd.DataFrame({"height": rng.normal(size=N), "x": COLUMNS[kind](rng)})
    model = mixnb.MixtureClusterer().fit(table)
    assert model.kinds_ == {"height": "number", "x": kind} and model.n_clusters_ == 1
    assert kind == "number" or model.summary().facts[f"Columns of the kind {kind}"] == "'x'"


def total_probability(model, column):
    """The sum over a column's repeated values, plus the integral between them."""
    values, counts = np.unique(column, return_counts=True)
    coding = getattr(model.mixture_.components(), "coding", None)
    scale = coding and coding.scales.get(0)
    if coding and not scale:
        return np.exp(model.score_samples(pd.DataFrame({"x": values}))).sum()
    if scale and scale.step:
        return scale.step * model.mixture_.pdf(scale.step * np.arange(-50, 5000.0)).sum()
    piles = values[counts > 3]
    edges = np.unique(model.mixture_.quantile(stats.norm.cdf(np.linspace(-5.5, 5.5, 20_001))))
    smooth = model.mixture_.pdf((edges[1:] + edges[:-1]) / 2) @ np.diff(edges)
    return smooth + (model.mixture_.pdf(piles[:, None]).sum() if len(piles) else 0)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_density_sums_to_one_and_draws_like_its_column(shape, rng):
    table = pd.DataFrame({"x": SHAPES[shape](rng)})
    model = mixnb.MixtureDensity().fit(table)
    assert total_probability(model, table.x) == pytest.approx(1, abs=2e-3)
    drawn = model.sample(20_000, random_state=0)
    assert (drawn.dtypes == table.dtypes).all()
    ranks = np.unique(pd.concat([table.x, drawn.x]), return_inverse=True)[1]
    assert stats.ks_2samp(ranks[:N], ranks[N:]).statistic < 0.04
    if table.x.dtype.kind in "if":
        assert set(np.sign(drawn.x)) <= set(np.sign(table.x))


def test_the_probabilities_of_related_discrete_columns_sum_to_one(rng):
    z = rng.normal(size=(600, 1)) + 0.6 * rng.normal(size=(600, 3))
    table = pd.DataFrame({"a": np.digitize(z[:, 0], [-1, 0, 1]), "b": np.digitize(z[:, 1], [0, 1])})
    table["c"] = np.where(z[:, 2] > 0, "high", "low")
    every = pd.DataFrame(
        itertools.product(range(4), range(3), ["high", "low"]), columns=list("abc")
    )
    chances = np.exp(mixnb.MixtureDensity().fit(table).score_samples(every))
    seen = table.value_counts(normalize=True).reindex(pd.MultiIndex.from_frame(every), fill_value=0)
    assert chances.sum() == pytest.approx(1, abs=1e-5)
    assert_allclose(chances, seen, atol=0.03)


def test_a_lognormal_density_includes_the_jacobian(rng):
    model = mixnb.MixtureDensity().fit(rng.lognormal(3, 1, 5000))
    at = np.geomspace(2, 200, 30)
    assert_allclose(model.score_samples(at), stats.lognorm(1, scale=np.e**3).logpdf(at), atol=0.12)


def test_the_upper_quantiles_of_mostly_zeros(rng):
    claims = rng.lognormal(7, 1.3, 40_000) * (rng.random(40_000) < 0.11)
    levels = np.array([0.95, 0.999])
    truth = stats.lognorm(1.3, scale=np.e**7).ppf((levels - 0.89) / 0.11)
    mixture = mixnb.MixtureDensity().fit(claims).mixture_
    assert_allclose(mixture.quantile(levels), truth, rtol=0.15)
    assert mixture.quantile(0.85) == 0 and mixture.cdf(0) == pytest.approx(0.89, abs=0.01)


def test_one_window_among_points_is_exact(rng):
    _, means, covariances = random_mixture(rng, 1, 4).components()
    low, high = np.array([[0.3, -0.5, np.nan, 1.0]]), np.array([[0.3, 0.7, np.nan, 1.0]])
    logs = np.zeros((1, 1))
    add_window_logs(low, high, means, covariances, logs)
    mixture = mixnb.Mixture([1], means, covariances)
    given = mixture.condition([0, 3], [0.3, 1.0])
    mass = np.diff(given.marginal(0).cdf([-0.5, 0.7]))
    assert_allclose(logs[0], mixture.marginal([0, 3]).logpdf([0.3, 1.0]) + np.log(mass))
    draws = given.sample(400_000, 0)
    inside = draws[(draws[:, 0] > -0.5) & (draws[:, 0] < 0.7), 1]
    centres, spreads = predict_gaps(low, high, np.zeros(1, np.intp), means, covariances)
    assert_allclose([centres[0, 2], spreads[0, 2, 2]], [inside.mean(), inside.var()], atol=0.03)


@pytest.mark.parametrize("window", [(-FAR_OUT, -45), (40, 40.001), (-1e-9, 1e-9), (8, FAR_OUT)])
def test_a_window_far_out_keeps_its_log_probability(window):
    logs, (low, high) = np.zeros((1, 1)), np.array(window, float).reshape(2, 1, 1)
    add_window_logs(low, high, np.zeros((1, 1)), np.ones((1, 1, 1)), logs)
    middle = np.clip(0, *window)
    expected = stats.norm.logpdf(middle) - stats.truncnorm(*window).logpdf(middle)
    assert logs.item() == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize("size", [1, 3, 11])
def test_the_pass_with_categories_against_the_formula(size, gaps, rng):
    gaussians, cells = random_mixture(rng, size, 2).components(), rng.normal(size=(700, 2))
    cells[rng.random(700) < gaps, 0] = np.nan
    codes = np.where(rng.random((700, 2)) < gaps, np.nan, rng.integers(3, size=(700, 2)))
    three = category_of(np.arange(3.0)[:, None], np.ones(3))
    coding = Coding(("category",) * 2, {}, {(0,): three, (1,): three})
    tables, weights = rng.dirichlet(np.ones(3), (size, 2)), rng.random(700)
    rule = MaximumLikelihood(Full(), np.zeros(2))
    fitter = ClassFitter(Batch(cells, weights), coding.coded(codes).lines, coding, rule)
    found = fitter.expect(Tabled(gaussians, tables.reshape(size, 6)))

    alone = slow_log_joint(Gaussians(*gaussians).marginal(np.array([1])), cells[:, 1:])
    logs = np.where(np.isnan(cells[:, :1]), alone, slow_log_joint(gaussians, np.nan_to_num(cells)))
    dummies = (codes[:, :, None] == np.arange(3)).reshape(700, 6)
    joint = np.exp(logs + dummies @ np.log(tables.reshape(size, 6)).T)
    assert_allclose(found.log_likelihood, weights @ np.log(joint.sum(axis=1)))
    assert_allclose(found.counts, (joint.T / joint.sum(axis=1) * weights) @ dummies, atol=1e-9)


@pytest.mark.parametrize(
    "table",
    [
        X,
        np.round(X / 2),
        np.random.default_rng(0).uniform(size=(4000, 3)),
        np.random.default_rng(0).normal(size=(900, 2)) + 6 * (np.arange(900) < 90)[:, None],
        np.random.default_rng(0).normal(size=(980, 2))
        + 10 * np.indices((7, 7)).reshape(2, -1).T.repeat(20, 0),
    ],
    ids=["groups", "rounded", "even", "skewed by a small group", "a grid of groups"],
)
def test_plain_tables_stay_plain_and_get_the_same_fit(table):
    auto, plain = (mixnb.MixtureClusterer(kinds=kinds).fit(table) for kinds in ("auto", "number"))
    assert set(auto.kinds_.values()) == {"number"} and auto.mixture_ == plain.mixture_


def test_a_mistyped_cell_is_an_outlier_and_no_tail(rng):
    table = np.c_[rng.normal(size=400), rng.lognormal(size=400)]
    table[3, 0], table[8, 1] = 1e6, -1e6
    with pytest.warns(mixnb.DataWarning, match="row 3, 8"):
        model = mixnb.MixtureClusterer().fit(table)
    assert model.kinds_ == {0: "number", 1: "positive"} and model.n_clusters_ == 1


def test_kinds_can_be_given_by_name_position_or_object(rng):
    table = pd.DataFrame({"id": np.arange(300) % 30, "x": rng.normal(5, 1, 300), "junk": "1,5"})
    wanted = {"id": "category", "x": mixnb.registry.get("column", "positive")(), "junk": "ignore"}
    model = mixnb.MixtureDensity(kinds=wanted).fit(table)
    assert model.kinds_ == {"id": "category", "x": "positive", "junk": "ignore"}
    again = mixnb.MixtureDensity(kinds=model.kinds_).fit(table)
    assert_array_equal(again.score_samples(table), model.score_samples(table))
    cells = table[["id", "x"]].to_numpy()
    by_position = mixnb.MixtureDensity(kinds={0: "ignore"}).fit(cells)
    assert by_position.kinds_ == {0: "ignore", 1: "number"}
    assert by_position.score(cells) == mixnb.MixtureDensity().fit(table.x).score(table.x)


@pytest.mark.parametrize(
    ("kinds", "message"),
    [
        ({"z": "count"}, "kinds names the column 'z'"),
        ("money", "Unknown column 'money'. Choose from"),
        (None, "kinds must be 'auto', one kind, or a mapping"),
        ("ignore", "would leave no column"),
        ({"x": "count"}, "Column 'x' cannot be of the kind 'count'"),
        ({"x": "positive"}, "Column 'x' cannot be of the kind 'positive'"),
        ({"x": "flag"}, "Column 'x' cannot be of the kind 'flag'"),
        ({"s": "ordinal"}, "make it an ordered categorical"),
    ],
)
def test_a_kind_that_cannot_be_is_refused(kinds, message, rng):
    table = pd.DataFrame({"x": rng.normal(size=50), "s": rng.choice(list("uvw"), 50)})
    with pytest.raises(ValueError, match=message):
        mixnb.MixtureClusterer(kinds=kinds).fit(table)
