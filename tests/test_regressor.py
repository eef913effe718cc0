import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from mixnb import MixtureRegressor, registry

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

_rng = np.random.default_rng(1)
x = _rng.uniform(-3, 3, 600)
t = _rng.choice([-1, 1], 600) * (2 + np.sin(x)) + _rng.normal(0, 0.2, 600)
QUERIES = np.linspace(-2.8, 2.8, 15)


@pytest.fixture(scope="module")
def branches():
    return MixtureRegressor().fit(x, t)


@pytest.fixture(scope="module")
def two_outputs():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(500, 2)), columns=["a", "b"])
    noise = 0.2 * rng.normal(size=(500, 2)) @ [[1, 0.8], [0, 0.6]]
    Y = pd.DataFrame({"u": X.a.abs(), "v": 100 + X.b}) + noise
    return MixtureRegressor().fit(X, Y), X, Y


def test_two_branches_give_two_modes_and_a_short_region(branches):
    modes, pieces = branches.predict_modes(QUERIES), branches.predict_region(QUERIES)
    assert np.isnan(modes[:, 2:]).all() and np.isnan(pieces[:, 2:]).all()
    assert_allclose(np.sort(modes[:, :2]), np.outer(2 + np.sin(QUERIES), [-1, 1]), atol=0.25)
    assert (np.diff(pieces[:, :2]).sum(axis=(1, 2)) < 1.8).all()


def test_every_answer_agrees_with_the_conditional_mixture(branches):
    mean, std = branches.predict(QUERIES, return_std=True)
    for i, at in enumerate(QUERIES):
        mixture = branches.conditional(at)
        assert_allclose(
            [mean[i], std[i] ** 2], [mixture.mean()[0], mixture.covariance()[0, 0]], atol=1e-9
        )
        assert_allclose(branches.log_density([at], [1.0]), mixture.logpdf(1.0))
        assert_allclose(branches.mixture_.condition(0, at).logpdf(1.0), mixture.logpdf(1.0))
        assert_allclose(branches.predict_cdf([at], [1.0]), mixture.cdf(1.0))
        assert_allclose(mixture.cdf(branches.predict_quantiles([at], [0.1, 0.7])), [[0.1, 0.7]])
        ends = branches.predict_region([at], 0.8)[0, :2]
        assert np.diff(mixture.cdf(ends)).sum() == pytest.approx(0.8, abs=1e-4)
        assert np.ptp(mixture.logpdf(ends.ravel())) < 0.05
        assert_allclose(branches.predict_region([at], 0.8, max_pieces=1), [[ends.ravel()[[0, 3]]]])
    draws = branches.sample(QUERIES, 2000, random_state=0)
    assert stats.kstest(draws[-1], mixture.cdf).pvalue > 0.01


@pytest.mark.parametrize("n", [0, 1, 7])
def test_shapes_do_not_depend_on_the_rows(n, branches, two_outputs):
    several, X, Y = two_outputs
    for model, rows, y, last in [(branches, x[:n], t[:n], ()), (several, X[:n], Y[:n], (2,))]:
        assert model.log_density(rows, y).shape == (n,)
        assert model.predict(rows).shape == model.predict(rows, True)[1].shape == (n, *last)
        assert model.predict_quantiles(rows, 0.5).shape == model.sample(rows).shape == (n, 1, *last)
        assert model.predict_modes(rows).shape == (n, 5, *last)
        assert model.predict_region(rows).shape == (n, 5, 2, *last)


def test_several_outputs_keep_their_correlation_and_names(two_outputs):
    model, X, Y = two_outputs
    at = model.conditional({"b": 0.5, "a": -1})
    assert at.columns == ("u", "v")
    assert_allclose(at.mean(), [1, 100.5], atol=0.06)
    assert_allclose(at.covariance(), [[0.04, 0.032], [0.032, 0.04]], atol=0.012)
    assert_allclose(np.cov(model.sample([[-1, 0.5]], 50_000, 0)[0].T), at.covariance(), atol=0.002)
    assert_allclose(model.predict_modes([[-1, 0.5]])[0, 0], at.modes()[0], atol=1e-5)
    assert_array_equal(model.log_density(X, Y), model.log_density(X[["b", "a"]], Y[["v", "u"]]))


@pytest.mark.parametrize("far", [1e4, -1e9, 1e100])
def test_far_queries_are_finite(branches, far):
    answers = [
        *branches.predict([far], True),
        branches.log_density([far], [0]),
        branches.predict_quantiles([far]),
    ]
    answers += [
        branches.sample([far]),
        branches.predict_modes([far])[:, 0],
        branches.predict_region([far])[:, 0],
    ]
    assert all(np.isfinite(answer).all() for answer in answers)


def test_units_and_row_order(branches, rng):
    order = rng.permutation(600)
    other = MixtureRegressor().fit(1e6 * x[order] + 1e9, 1e-4 * t[order])
    assert_allclose(
        other.log_density(1e6 * x + 1e9, 1e-4 * t),
        branches.log_density(x, t) + np.log(1e4),
        atol=1e-6,
    )


def test_a_conditional_fit_is_no_density(branches):
    for ask in (
        lambda m: m.marginal(0),
        lambda m: m.logpdf([0, 0]),
        lambda m: m.sample(),
        lambda m: m.reduce(2),
    ):
        with pytest.raises(ValueError, match="no density"):
            ask(branches.mixture_)


@pytest.mark.parametrize("strategy", registry.names("strategy"))
def test_any_strategy_finds_a_line_on_a_yes_no_input(strategy, rng):
    X = np.c_[rng.normal(size=400), rng.integers(2, size=400)]
    y = X @ [2, 1] + 0.3 * rng.normal(size=400)
    mean, std = MixtureRegressor(strategy=strategy).fit(X, y).predict([[1, 0], [-1, 1]], True)
    assert_allclose(mean, [2, -1], atol=0.15)
    assert_allclose(std, 0.3, atol=0.1)


def test_intervals_are_calibrated_when_the_spread_changes(rng):
    X = rng.uniform(0, 3, (6000, 2))
    y = np.sin(2 * X[:, 0]) + (0.1 + 0.3 * X[:, 1]) * rng.normal(size=6000)
    low, high = (
        MixtureRegressor().fit(X[:1000], y[:1000]).predict_quantiles(X[1000:], [0.05, 0.95]).T
    )
    inside = (low < y[1000:]) & (y[1000:] < high)
    assert 0.86 < inside.mean() < 0.94 and inside[X[1000:, 1] > 2.5].mean() > 0.82


@pytest.mark.filterwarnings("ignore::mixnb.DataWarning")
@pytest.mark.parametrize(
    ("X", "y", "expected"),
    [
        (x, np.full(600, 7.0), 7),
        (np.ones(600), 7 + 0.01 * t, 7),
        (x, 3 * x + 4, 7),
        (np.c_[x, x], 3 * x + 4, 7),
        ([0, 2], [4, 10], 7),
    ],
    ids=["constant y", "constant x", "no noise", "collinear", "two rows"],
)
def test_degenerate_tables(X, y, expected):
    assert MixtureRegressor().fit(X, y).predict(np.ones((1, np.ndim(X)))) == pytest.approx(
        expected, abs=0.02
    )


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (t[:5], "600 rows"),
        (np.where(x > 2, np.nan, t), "y has a missing value"),
        (["a"] * 600, "y holds text"),
        (None, "requires y"),
    ],
)
def test_bad_targets(y, message):
    with pytest.raises(ValueError, match=message):
        MixtureRegressor().fit(x, y)


@pytest.mark.parametrize("wild", [60, 3000, 1e30])
def test_a_mistyped_target_changes_nothing(wild, rng):
    y = x + 0.1 * rng.normal(size=600)
    with pytest.warns(match="outliers set aside: row 0"):
        model = MixtureRegressor().fit(x, np.r_[wild, y[1:]])
    assert_allclose(model.predict([1.0], return_std=True), [[1], [0.1]], atol=0.02)


def test_a_long_tail_keeps_its_weight(rng):
    y = rng.lognormal(0, 2, 600)
    y[:4] = [60, 100, 350, 900] * (np.sort(y)[-4] / 100 * np.ones(4))
    with pytest.warns(match="outliers set aside"):
        model = MixtureRegressor(kinds="number").fit(x, y)
    for own in model, MixtureRegressor().fit(x, y):
        assert own.log_density([0.0], [y.max()]) > -20


def test_a_rare_flag_with_a_large_effect(rng):
    flag = 1.0 * (np.arange(1000) < 5)
    X = np.c_[rng.normal(size=1000), flag]
    model = MixtureRegressor().fit(X, X @ [1, 50] + 0.1 * rng.normal(size=1000))
    assert_allclose(model.predict([[0, 1], [0, 0]]), [50, 0], atol=0.5)


@pytest.mark.parametrize(("n", "p"), [(200, 20), (200, 50), (100, 150)])
def test_intervals_hold_with_many_inputs(n, p, rng):
    X = rng.normal(size=(n + 2000, p))
    y = X[:, :5].sum(axis=1) + rng.normal(size=len(X))
    low, high = MixtureRegressor().fit(X[:n], y[:n]).predict_quantiles(X[n:], [0.05, 0.95]).T
    assert 0.83 < np.mean((low < y[n:]) & (y[n:] < high)) < 0.96


@pytest.mark.parametrize("strategy", ["softmax", "bounds", "merge"])
def test_the_order_of_inputs_with_gaps_changes_nothing(strategy, rng):
    x = rng.normal(size=(500, 4))
    target = np.abs(x[:, 0]) + x[:, 1] * x[:, 2] + 0.3 * rng.normal(size=500)
    x[rng.random(x.shape) < 0.05] = np.nan
    plain, turned = (
        MixtureRegressor(strategy=strategy).fit(x[:, order], target).predict(x[:, order])
        for order in ([0, 1, 2, 3], [3, 2, 1, 0])
    )
    assert_allclose(turned, plain, atol=1e-6)
