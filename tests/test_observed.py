"""Known measurement errors, and rows that were never recorded."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.stats import kstest, multivariate_normal, norm
from support import X, random_mixture, seeds

import mixnb
from mixnb import Mixture
from mixnb.components.measured import Measured
from mixnb.data.batch import Batch

TRUTH = Mixture([0.6, 0.4], [[0, 0], [4, 1]], [[[1, 0.5], [0.5, 1]], [[0.25, 0], [0, 0.5]]])
MODELS = {
    "gaussian": lambda: mixnb.GaussianMixture(2),
    "density": mixnb.MixtureDensity,
    "clusterer": mixnb.MixtureClusterer,
}


def in_view(rows):
    return (rows[:, 0] > -0.5) * np.where(rows[:, 1] > 1.3, 0.4, 1.0)


def observed(rng, n, *, has_errors=True, has_selection=False):
    rows, errors = TRUTH.sample(n, rng), rng.uniform(0.2, 1, (n, 2)) * has_errors
    rows += errors * rng.normal(size=rows.shape)
    kept = rng.random(n) < (in_view(rows) if has_selection else 1)
    return rows[kept], {"errors": errors[kept], "selection": in_view if has_selection else None}


@given(seeds)
def test_the_pass_is_the_textbook_one(seed):
    rng = np.random.default_rng(seed)
    d = rng.integers(1, 5)
    (shares, means, V), weights = (own := random_mixture(rng, 3, d).components()), rng.random(40)
    rows, S = rng.normal(size=(40, d)), random_mixture(rng, 40, d).covariances
    rows[rng.random(rows.shape) < 0.2] = np.nan
    logs, truths, spreads = np.empty((40, 3)), np.empty((40, 3, d)), np.empty((40, 3, d, d))
    for i, k in np.ndindex(40, 3):
        seen = np.eye(d)[np.isfinite(rows[i])]
        T, gap = seen @ (V[k] + S[i]) @ seen.T, seen @ np.nan_to_num(rows[i] - means[k])
        logs[i, k] = np.log(shares[k]) + (multivariate_normal(cov=T).logpdf(gap) if len(T) else 0)
        gain = V[k] @ seen.T @ np.linalg.inv(T)
        truths[i, k], spreads[i, k] = gain @ gap, V[k] - gain @ seen @ V[k]
    totals = np.logaddexp.reduce(logs, axis=1)
    r, squares = np.exp(logs - totals[:, None]), spreads + truths[..., None] * truths[:, :, None]

    measured, batch = Measured(own, S), Batch(rows, weights)
    stats = measured.statistics(batch)
    assert stats.log_likelihood == pytest.approx(weights @ totals)
    assert_allclose(stats.shifts, np.einsum("i,ik,ika->ka", weights, r, truths), atol=1e-9)
    assert_allclose(stats.scatters, np.einsum("i,ik,ikab->kab", weights, r, squares), atol=1e-9)
    assert_allclose(measured.evaluate(batch).table, r, atol=1e-10)
    mean = np.einsum("ik,ika->ia", r, means + truths)
    variance = (
        np.einsum("ik,ika->ia", r, np.einsum("ikaa->ika", spreads) + (means + truths) ** 2)
        - mean**2
    )
    assert_allclose(measured.denoised(batch), [mean, np.sqrt(variance)], atol=1e-8)


@pytest.mark.parametrize(
    "how", [(True, False), (False, True), (True, True)], ids=["errors", "selection", "both"]
)
@pytest.mark.parametrize("kind", MODELS)
def test_the_truth_is_recovered(kind, how, rng):
    rows, known = observed(rng, 12_000, has_errors=how[0], has_selection=how[1])
    found = MODELS[kind]().fit(rows, **known).mixture_
    assert found.n_components == 2
    slack = 2 if all(how) else 1  # together, they double the sampling error
    assert_allclose(found.weights, TRUTH.weights, atol=0.03 * slack)
    assert_allclose(found.means, TRUTH.means, atol=0.1 * slack)
    assert_allclose(found.covariances, TRUTH.covariances, atol=0.12 * slack)


def test_a_selection_gives_the_exact_maximum_likelihood(rng):
    half = np.abs(rng.normal(size=5000))

    def misfit(guess):
        mean, deviation = guess
        return norm.logsf(0, mean, deviation) - norm.logpdf(half, mean, deviation).mean()

    best = minimize(misfit, [0.5, 1], method="Nelder-Mead", tol=1e-10)
    model = mixnb.GaussianMixture().fit(half[:, None], selection=lambda rows: rows[:, 0] > 0)
    assert misfit([model.means_.item(), model.covariances_.item() ** 0.5]) - best.fun < 1e-4
    assert model.lower_bound_ == pytest.approx(-best.fun, abs=2e-3)


@pytest.mark.parametrize("kind", MODELS)
def test_nothing_to_allow_for_gives_the_plain_fit(kind):
    plain = MODELS[kind]().fit(X)
    assert MODELS[kind]().fit(X, errors=np.zeros((300, 2, 2))).mixture_ == plain.mixture_
    assert_array_equal(plain.score_samples(X, errors=0), plain.score_samples(X))


def test_tiny_errors_and_a_selection_of_everything_give_the_plain_fit_too():
    plain, known = (
        mixnb.GaussianMixture(3).fit(X),
        {"errors": 1e-9, "selection": lambda rows: np.ones(len(rows))},
    )
    found = mixnb.GaussianMixture(3).fit(X, **known)
    assert_allclose(found.covariances_, plain.covariances_, atol=1e-8)
    assert found.bic(X, **known) == pytest.approx(plain.bic(X), abs=0.5)


@pytest.mark.parametrize("kind", MODELS)
def test_units_order_gaps_and_weights(kind, rng):
    rows, known = observed(rng, 600, has_selection=kind == "gaussian")
    errors, weights = known["errors"], 1 + np.arange(len(rows)) % 2
    if not known["selection"]:
        rows[::9, 1] = np.nan
    expected = MODELS[kind]().fit(rows, sample_weight=weights, **known).mixture_
    order, scale = rng.permutation(np.arange(len(rows)).repeat(weights)), np.array([1e-5, 1e4])
    selection = known["selection"] and (lambda own: in_view(own / scale - 7))
    moved = {"errors": errors[order] * scale, "selection": selection}
    found = MODELS[kind]().fit((rows[order] + 7) * scale, **moved).mixture_
    assert_allclose(found.means / scale - 7, expected.means, atol=2e-3)


def test_frames_are_matched_by_name_and_come_back_whole(rng, tmp_path):
    rows, known = observed(rng, 800)
    table = pd.DataFrame(rows, np.arange(800) + 5, ["a", "b"]).assign(id=range(800))
    errors = pd.DataFrame(known["errors"], table.index, ["a", "b"])[["b", "a"]]
    with pytest.warns(mixnb.DataWarning, match="'id'"):
        model = mixnb.MixtureClusterer().fit(table, errors=errors)
    assert_array_equal(model.labels_, model.predict(rows, errors=known["errors"]))
    denoised = model.denoise(table, errors)
    assert denoised.id.equals(table.id)
    assert_allclose(
        denoised[["a", "b"]], model.denoise(rows, known["errors"][:, :, None] ** 2 * np.eye(2))
    )
    model.save(tmp_path / "model.json")
    loaded = mixnb.load(tmp_path / "model.json")
    assert loaded.predict_frame(table, errors=errors).equals(
        model.predict_frame(table, errors=errors)
    )
    assert "measurement errors" in loaded.summary().facts["Allows for"]
    with pytest.raises(ValueError, match="allows for measurement errors"):
        loaded.compare_sizes(table)


def test_denoised_rows_are_as_sure_as_they_say(rng):
    true, errors = TRUTH.sample(4000, rng), rng.uniform(0.2, 2, (4000, 2))
    rows = rng.normal(true, errors)
    means, deviations = (
        mixnb.GaussianMixture(2).fit(rows, errors=errors).denoise(rows, errors, True)
    )
    assert np.std((means - true) / deviations) == pytest.approx(1, abs=0.05)


def test_a_badly_measured_row_is_no_anomaly(rng):
    (rows, known), (fresh, more) = observed(rng, 3000), observed(rng, 3000)
    model = mixnb.MixtureDensity().fit(rows, **known)
    assert kstest(model.p_values(fresh, errors=more["errors"]), "uniform").statistic < 0.06
    assert 0.003 < model.is_anomaly(fresh).mean() < 0.02  # measured as the fitted rows were
    assert 0.003 < model.is_anomaly(TRUTH.sample(3000, rng), errors=0).mean() < 0.025
    assert model.predict([[0, 9], [0, 9]], errors=[[0.1, 0.1], [0.1, 6]]).tolist() == [-1, 1]


@pytest.mark.parametrize("worst", [30, 1e6, None])
@pytest.mark.parametrize("make", [*MODELS.values(), lambda: mixnb.MixtureClusterer(2)])
def test_badly_measured_rows_do_not_spoil_the_start(make, worst, rng):
    errors = 10 ** rng.uniform(-1, 2, (2000, 2))
    if worst:
        errors = np.where(np.arange(2000)[:, None] < 100, worst, [0.1, 0.1])
    rows = rng.normal(TRUTH.sample(2000, rng), errors)
    assert_allclose(make().fit(rows, errors=errors).mixture_.means, TRUTH.means, atol=0.2)


def test_an_even_chance_of_being_recorded_changes_nothing():
    found = mixnb.GaussianMixture(3).fit(X, selection=lambda rows: np.full(len(rows), 0.5))
    assert_allclose(found.covariances_, mixnb.GaussianMixture(3).fit(X).covariances_, atol=0.01)


def test_gaps_are_refused_only_where_the_selection_looks(rng):
    rows = np.c_[np.abs(rng.normal(size=8000)), rng.normal(size=8000)]
    rows[::5, 1], model = np.nan, mixnb.GaussianMixture()
    assert np.abs(model.fit(rows, selection=lambda own: own[:, 0] > 0).means_).max() < 0.15
    rows[3, 0] = np.nan
    with pytest.raises(ValueError, match="missing in row 3"):
        model.fit(rows, selection=lambda own: own[:, 0] > 0)


def test_bic_allows_for_the_selection_or_says_that_it_must(rng):
    rows, known = observed(rng, 3000, has_errors=False, has_selection=True)
    models = [mixnb.GaussianMixture(size).fit(rows, **known) for size in (1, 2, 3)]
    assert np.argmin([model.bic(rows, **known) for model in models]) == 1
    for call in models[1].bic, models[1].partial_fit:
        with pytest.raises(ValueError, match="allows for rows that were never recorded"):
            call(rows)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_narrow_windows_get_enough_probes_and_a_warning(rng):
    def in_a_window(rows):
        return (np.abs(rows - rows.round()) < 0.05).all(axis=1)

    rows = rng.normal(0, 1.5, (300_000, 2))
    with pytest.warns(mixnb.DataWarning, match="only 1% of a component is in view"):
        model = mixnb.GaussianMixture(max_iter=100).fit(
            rows[in_a_window(rows)], selection=in_a_window
        )
    assert_allclose(model.means_, 0, atol=0.15)
    assert_allclose(model.covariances_[0], 2.25 * np.eye(2), atol=0.35)


def test_errors_for_every_row_at_once():
    table, model = pd.DataFrame(X, columns=["a", "b"]), mixnb.GaussianMixture(3)
    expected = model.fit(table, errors=[0.1, 0.7]).covariances_
    for errors in pd.Series({"b": 0.7, "a": 0.1}), {"b": 0.7, "a": 0.1}, np.diag([0.01, 0.49]):
        assert_allclose(model.fit(table, errors=errors).covariances_, expected)
    for errors, message in (
        (table.abs()[::-1], "another order"),
        (table.add_suffix("_err"), "by position"),
    ):
        with pytest.raises(ValueError, match=message):
            model.fit(table, errors=errors)


def spoilt(errors, row, value):
    errors = np.array(errors)
    errors[row] = value
    return {"errors": errors}


ONES, EYES = np.ones((300, 2)), np.tile(np.eye(2), (300, 1, 1))


@pytest.mark.parametrize(
    ("known", "message"),
    [
        (spoilt(ONES, 7, -1), "negative standard deviation at row 7"),
        (spoilt(ONES, 8, np.nan), "missing or infinite value.* at row 8"),
        (spoilt(EYES, 9, [[1, 2], [2, 1]]), "not positive semi-definite at row 9"),
        (spoilt(EYES, 9, [[1, 0.5], [0, 1]]), "not symmetric at row 9"),
        ({"errors": ONES[:299]}, "row 299 has none"),
        ({"errors": np.ones((300, 3))}, r"\(3,\) at row 0"),
        ({"errors": [[1, 1]] * 5 + [[1]] + [[1, 1]] * 294}, "at row 5"),
        ({"selection": lambda rows: rows[:, 0] != X[11, 0]}, "row 11 could not"),
        ({"selection": lambda rows: rows > 0}, "one number for each row"),
        ({"selection": lambda rows: np.full(len(rows), 2)}, "from 0 to 1"),
    ],
)
@pytest.mark.parametrize("kind", MODELS)
def test_bad_arguments_name_the_row(kind, known, message):
    with pytest.raises(ValueError, match=message):
        MODELS[kind]().fit(X, **known)


def test_what_cannot_take_errors_says_so():
    lazy, labelled = da.from_array(np.array(X)), pd.DataFrame(X).assign(town=["a", "b"] * 150)
    for call, message in [
        (lambda: mixnb.GaussianMixture().fit(lazy, errors=1), "memory"),
        (lambda: mixnb.GaussianMixture().fit(X).predict(lazy, errors=1), "memory"),
        (lambda: mixnb.GaussianMixture(noise=True).fit(X, errors=1), "noise=True"),
        (lambda: mixnb.MixtureDensity().fit(labelled, errors=1), "'town' is of the kind"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
