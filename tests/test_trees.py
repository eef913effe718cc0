"""The regressor's guess by boosted trees, its doubt away from the data, and its expert tables."""

import json
import pickle

import lightgbm
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mixnb import DataWarning, Mixture, MixtureRegressor
from mixnb.base.records import packed, unpacked
from mixnb.model.files import MODEL_FORMS, checksum
from mixnb.strategies.conditional.boosting import trees_of


def timetable(seed, n=2000):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"hour": rng.integers(24, size=n), "warmth": rng.normal(size=n)})
    X["day"] = rng.choice(["work", "rest", "feast"], n)
    X["idle"] = rng.normal(size=n)
    mean = 100 + 80 * (X.hour.isin([3, 8, 12, 17, 21]) & (X.day == "work")) + 20 * X.warmth
    return X, mean + rng.normal(0, 5, n), mean


X, y, _ = timetable(0)
NEW, NEW_Y, NEW_MEAN = timetable(1)


@pytest.fixture(scope="module")
def steps():
    return MixtureRegressor().fit(X, y)


def uses_trees(model):
    return "Trees" in model.summary().facts


def covered(model, X, y, level=0.9):
    return np.mean(np.abs(2 * model.predict_cdf(X, y) - 1) < level)


def test_the_arrays_predict_as_lightgbm_does(rng):
    x = rng.normal(size=(400, 3))
    outputs = np.sin(3 * x[:, 0]) * x[:, 1], np.full(400, 2.0), x[:, 2]  # a constant makes no split
    boosters = [lightgbm.train({"verbose": -1}, lightgbm.Dataset(x, own), 9) for own in outputs]
    trees, new = trees_of(boosters), rng.normal(size=(200, 3))
    trees.check(3)
    assert_allclose(trees.total(new), np.mean([own.predict(new) for own in boosters], axis=0))


def test_steps_are_followed_and_the_intervals_hold(steps):
    plain = MixtureRegressor(trees=False).fit(X, y)
    error, plain_error = (np.abs(own.predict(NEW) - NEW_MEAN).mean() for own in (steps, plain))
    assert uses_trees(steps) and not uses_trees(plain) and error < 0.5 * plain_error
    assert covered(steps, NEW, NEW_Y) == pytest.approx(0.9, abs=0.035)


@pytest.mark.parametrize("shape", [np.sin, np.positive, np.zeros_like])
def test_a_smooth_curve_gets_no_trees_unless_asked(shape, rng):
    x = rng.uniform(-3, 3, 800)
    output = shape(x) + 0.2 * rng.normal(size=800)
    assert not uses_trees(MixtureRegressor().fit(x, output))
    assert uses_trees(MixtureRegressor(trees=True).fit(x, output))


@pytest.mark.parametrize("settings", [{"n_components": 2}, {"strategy": "bounds"}])
def test_a_model_that_was_asked_for_gets_no_trees(settings):
    assert not uses_trees(MixtureRegressor(**settings).fit(X[:400], y[:400]))


def test_a_wrong_setting_is_named():
    with pytest.raises(ValueError, match="trees must be one of"):
        MixtureRegressor(trees="yes").fit(X, y)


def test_two_branches_survive_the_trees(rng):
    model = MixtureRegressor().fit(X, y + rng.choice([-25, 25], len(y)))
    modes = np.sort(model.predict_modes(NEW[:100], max_modes=2))
    assert uses_trees(model) and np.nanmedian(np.diff(modes)) == pytest.approx(50, abs=6)


def test_units_and_the_order_of_rows_and_columns_change_nothing(steps, rng):
    def changed(table):
        return table.assign(warmth=1e4 + table.warmth / 30, hour=60 * table.hour).iloc[:, ::-1]

    order = rng.permutation(len(X))
    other = MixtureRegressor().fit(changed(X).iloc[order], 7 * y.iloc[order] + 1e5)
    assert_allclose((other.predict(changed(NEW)) - 1e5) / 7, steps.predict(NEW), atol=1e-4)


def test_a_table_that_is_given_twice_does_not_flatter_the_trees():
    model = MixtureRegressor().fit(pd.concat([X, X]), pd.concat([y, y]))
    assert covered(model, NEW, NEW_Y) > 0.85


def test_a_gap_costs_what_its_input_was_worth(steps):
    _, usual = steps.predict(NEW, return_std=True)
    _, without_idle = steps.predict(NEW.assign(idle=np.nan), return_std=True)
    assert np.median(without_idle) < 1.5 * np.median(usual)
    for name in "hour", "warmth":
        assert covered(steps, NEW.assign(**{name: np.nan}), NEW_Y) > 0.84


def test_an_outlier_is_named_by_its_own_row():
    with pytest.warns(DataWarning, match="outliers set aside: row 1234"):
        model = MixtureRegressor().fit(X, y.where(y.index != 1234, 1e7))
    assert uses_trees(model) and np.abs(model.predict(NEW) - NEW_MEAN).mean() < 4


def test_several_outputs_each_get_a_guess():
    model = MixtureRegressor().fit(X, pd.DataFrame({"a": 3.0, "b": y, "c": X.idle + y % 1}))
    assert_allclose(model.predict(NEW)[:, 0], 3)
    assert np.abs(model.predict(NEW)[:, 1] - NEW_MEAN).mean() < 4
    assert model.mixture_.columns[-5:-3] == ("trees' guess at b", "trees' guess at c")


@pytest.mark.parametrize("warmth", [0.3, 9])
def test_a_saved_model_predicts_as_the_estimator_does(warmth, steps, tmp_path):
    row = {"hour": 8, "warmth": warmth, "day": "work", "idle": 0.1}
    steps.mixture_.save(tmp_path / "m.json")
    loaded = Mixture.load(tmp_path / "m.json")
    assert loaded == steps.mixture_
    expected = steps.predict_quantiles(row, [0.1, 0.9])[0]
    assert_allclose(loaded.condition(row).quantile([0.1, 0.9]), expected, rtol=1e-6)
    assert_array_equal(pickle.loads(pickle.dumps(steps)).predict(NEW), steps.predict(NEW))


@pytest.mark.parametrize(("key", "wrong"), [("links", 0), ("columns", 99), ("roots", -(10**9))])
def test_unsound_trees_are_refused(key, wrong, steps, tmp_path):
    steps.mixture_.save(file := tmp_path / "m.json")
    content = json.loads(file.read_text())
    guesses = unpacked(content["mixture"]["terms"]["guesses"], MODEL_FORMS)
    getattr(guesses.each[0].trees, key)[0] = wrong
    content["mixture"]["terms"]["guesses"] = packed(guesses, MODEL_FORMS)
    file.write_text(json.dumps(content | {"crc32": checksum(content["mixture"])}))
    with pytest.raises(ValueError, match="trees are not sound"):
        Mixture.load(file)


def test_intervals_are_not_narrowed_when_the_noise_dwarfs_the_trees_error(rng):
    x = rng.uniform(0, 6, (30_000, 5))
    output = 3 * (x[:, 0] // 1 % 2) + 2 * (x[:, 1] > 3) + 1.5 * rng.normal(size=30_000)
    model = MixtureRegressor().fit(x[:10_000], output[:10_000])
    assert uses_trees(model)
    for level in 0.5, 0.9, 0.99:
        assert covered(model, x[10_000:], output[10_000:], level) == pytest.approx(level, abs=0.02)


@pytest.mark.parametrize("seed", [0, 1, 3])
@pytest.mark.filterwarnings("ignore:Gross outliers")
def test_one_wild_miss_by_a_rival_does_not_count_against_the_trees(seed):
    rng = np.random.default_rng(seed)
    x = np.c_[rng.lognormal(0, 2, 4000), rng.uniform(0, 6, 4000)]
    output = np.log(x[:, 0]) + 2 * (x[:, 1] // 1 % 2) + 0.3 * rng.normal(size=4000)
    assert uses_trees(MixtureRegressor().fit(x[:2000], output[:2000]))


def test_a_sharp_peak_of_errors_does_not_make_the_middle_interval_too_wide(rng):
    shares = []
    for own in rng.spawn(5):  # without calibration, the mean is 0.56
        x = own.uniform(0, 3, (11_000, 2))
        output = np.sin(2 * x[:, 0]) + 0.3 * own.laplace(size=11_000)
        model = MixtureRegressor().fit(x[:1000], output[:1000])
        shares.append(covered(model, x[1000:], output[1000:], 0.5))
    assert np.mean(shares) == pytest.approx(0.5, abs=0.035)


def test_trees_that_cannot_be_grown_are_reported():
    with pytest.warns(DataWarning, match="No trees were grown"):
        MixtureRegressor(trees=True).fit(X[:30], y[:30])


def test_intervals_hold_with_trees_and_many_inputs(rng):
    x = rng.normal(size=(2300, 100))
    output = x[:, :5].sum(axis=1) + np.abs(x[:, 0]) + rng.normal(size=2300)
    model = MixtureRegressor(trees=True).fit(x[:300], output[:300])
    assert covered(model, x[300:], output[300:]) > 0.84


@pytest.mark.parametrize("settings", [{}, {"n_components": 4}, {"strategy": "bounds"}])
def test_the_spread_grows_away_from_the_data(settings, rng):
    x = np.r_[rng.uniform(0, 3, 300), rng.uniform(7, 10, 300)]
    model = MixtureRegressor(**settings).fit(x, np.sin(x) + 0.1 * rng.normal(size=600))
    inside, gap, near, far = model.predict([1.5, 5, 12, 20], return_std=True)[1]
    assert inside < 0.2 and gap > 1.5 * inside and 1.5 * inside < near < far / 3


def test_a_straight_line_is_doubted_only_by_its_noise(rng):
    x = rng.normal(size=1000)
    model = MixtureRegressor().fit(x, 50 * x + rng.normal(size=1000))
    mean, std = model.predict([6.0], return_std=True)
    assert mean == pytest.approx(300, abs=1) and 2 < std < 6


def test_a_price_far_from_the_data_has_the_mean_of_its_draws(rng):
    x = rng.uniform(0, 6, 1000)
    model = MixtureRegressor().fit(x, np.exp(np.sin(2 * x) + 0.4 * rng.normal(size=1000)))
    mean, std = model.predict([7.0], return_std=True)
    draws = model.sample([7.0], 400_000, random_state=0)
    assert_allclose([mean[0], std[0]], [draws.mean(), draws.std()], rtol=0.05)


@pytest.fixture(scope="module")
def two_lines():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"price": rng.uniform(100, 500, 1500), "town": rng.choice(["a", "b"], 1500)}
    )
    is_second = rng.random(1500) < 0.3
    output = np.where(
        is_second, 4 + 0.02 * table.price, 5 - 0.01 * table.price + (table.town == "a")
    )
    output += np.where(is_second, 0.5, 0.2) * rng.normal(size=1500)
    return MixtureRegressor(2, kinds={"y": "number"}).fit(table, output), table, output, is_second


def test_the_table_has_each_experts_line_in_the_users_units(two_lines):
    found = two_lines[0].expert_table().sort_values("share")
    assert list(found) == ["share", "intercept", "price", "town=b", "noise std"]
    assert_allclose(found, [[0.3, 4, 0.02, 0, 0.5], [0.7, 6, -0.01, -1, 0.2]], atol=0.15)
    assert_allclose(found.price, [0.02, -0.01], rtol=0.03)


def test_each_rows_expert_follows_bayess_rule(two_lines):
    model, table, output, is_second = two_lines
    lines = model.expert_table()
    means = lines.intercept.values + np.c_[table.price, table.town == "b"] @ lines.values[:, 2:4].T
    noise = lines["noise std"].values
    slow = model.expert_probabilities(table) / noise
    slow *= np.exp(-(((output[:, None] - means) / noise) ** 2) / 2)
    found = model.expert_probabilities(table, output)
    assert_allclose(found, slow / slow.sum(axis=1, keepdims=True), atol=0.01)
    assert (
        np.mean((model.predict_expert(table, output) == lines.share.idxmin()) == is_second) > 0.99
    )
    assert model.predict_expert(table[:3].assign(price=np.nan)).shape == (3,)


def test_one_expert_is_least_squares_for_each_output(rng):
    x = np.c_[rng.normal(1000, 5, 500), np.full(500, 2.0), rng.normal(size=500)]
    outputs = x @ [[1, 0], [0, 0], [2, -3]] + rng.normal(size=(500, 2))
    with pytest.warns(DataWarning, match="Constant"):
        found = MixtureRegressor(1).fit(x, outputs).expert_table()
    expected = np.linalg.lstsq(np.c_[np.ones(500), x[:, [0, 2]]], outputs)[0].T
    assert_allclose(found[["intercept", "x0", "x2"]], expected, rtol=1e-3, atol=0.03)
    assert list(found.index) == [(0, "y0"), (0, "y1")] and not found.x1.any()


def test_lines_that_would_mislead_are_refused(steps, rng):
    with pytest.raises(ValueError, match="average of several fits"):
        steps.expert_table()
    model = MixtureRegressor(2).fit(X, rng.lognormal(X.warmth))
    with pytest.raises(ValueError, match="hidden value"):
        model.expert_table()
    assert model.expert_probabilities(NEW).shape == (2000, 2)
