import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from support import X, random_mixture

from mixnb import Merge, MixtureDensity, registry


@pytest.mark.parametrize("strategy", registry.names("strategy"))
def test_any_strategy_gives_a_density(strategy):
    model = MixtureDensity(strategy=strategy).fit(X)
    assert model.n_components_ == 3 and model.score(X) == pytest.approx(-3.93, abs=0.1)


@pytest.mark.parametrize("direction", ["up", "down"])
@pytest.mark.parametrize("rule", ["evidence", "published"])
def test_the_trainer_records_its_moves(rule, direction):
    model = MixtureDensity(strategy=Merge(rule, direction)).fit(X)
    moves = model.path_.to_frame()["move"]
    expected = "split" if direction == "up" else "merge" if rule == "evidence" else "prune"
    assert moves[0] == "start" and expected in set(moves)
    assert model.score(X) > -4 and (model.n_components_ == 3 or rule == "published")


@pytest.mark.parametrize(("floor", "expected"), [("bias", [5, 1.25]), ("constraint", [4, 1])])
def test_smallest_standard_deviation(floor, expected, rng):
    strategy = Merge("published", min_std=[2, 0.5], floor=floor)
    model = MixtureDensity(strategy=strategy).fit(rng.normal(size=(5000, 2)))
    assert_allclose(np.diag(model.mixture_.covariances[0]), expected, rtol=0.05)


def test_averaging_helps_on_skewed_rows(rng):
    train, test = rng.lognormal(0, 0.6, (2, 600, 3))
    single = MixtureDensity(strategy=Merge(average=False)).fit(train)
    assert MixtureDensity().fit(train).score(test) > single.score(test) + 0.02


def test_units_and_row_order_shift_the_density_exactly(rng):
    rows = rng.lognormal(0, 0.7, (400, 2))
    plain = MixtureDensity().fit(rows)
    other = MixtureDensity().fit(rng.permutation(rows) * [1e-5, 1e3] + [1, -7])
    assert plain.path_.chosen.info["move"] == "average"
    shifted = other.score_samples(rows * [1e-5, 1e3] + [1, -7]) + np.log(1e-2)
    assert_allclose(shifted, plain.score_samples(rows), atol=1e-5)


def test_heavy_tails_and_a_fill_value(rng):
    train, test = rng.standard_t(1.5, (2, 3000, 2))
    model = MixtureDensity().fit(np.r_[train, [[1e30, 0]]])
    assert np.median(stats.t(1.5).logpdf(test).sum(axis=1) - model.score_samples(test)) < 0.05
    assert model.score(test) > stats.t(1.5).logpdf(test).sum(axis=1).mean() - 0.3
    assert model.is_anomaly([[1e30, 0]])


@pytest.mark.parametrize("d", [2, 20])
def test_false_alarm_rates_hold_on_new_rows(d, rng):
    truth = random_mixture(rng, 2, d)
    model, new = MixtureDensity().fit(truth.sample(1500, rng)), truth.sample(200_000, rng)
    for rate, slack in [(0.1, 1.3), (0.01, 1.8), (1e-4, 5)]:
        assert rate / slack < model.is_anomaly(new, rate).mean() < rate * slack
    assert_array_equal(model.predict(new) == -1, model.decision_function(new) < 0)


def test_samples_differ_unless_seeded():
    first, second = (MixtureDensity(random_state=0).fit(X) for _ in range(2))
    draws = np.concatenate([first.sample() for _ in range(100)])
    assert len(np.unique(draws, axis=0)) == 100 and (second.sample() == draws[0]).all()
    assert_array_equal(first.sample(5, random_state=3), first.sample(5, random_state=3))
    assert 0.2 < (first.sample(3000)[:100, 0] > 4).mean() < 0.47


def test_a_row_with_gaps_is_judged_on_what_it_has():
    model, nan = MixtureDensity().fit(X), np.nan
    assert model.is_anomaly([[nan, nan], [8, nan], [nan, 0], [4, nan], [nan, 20]]).tolist() == [
        0,
        0,
        0,
        1,
        1,
    ]


@pytest.mark.parametrize("settings", [{"strategy": "em"}, {"n_components": 1}])
def test_false_alarms_without_the_strategys_own_held_out_rows(settings, rng):
    rows = rng.normal(size=(5200, 30))
    assert MixtureDensity(**settings).fit(rows[:200]).is_anomaly(rows[200:], 0.05).mean() < 0.1
