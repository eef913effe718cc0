from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from support import ESTIMATORS, X, random_mixture, same_partition, y

from mixnb import DataWarning, Merge, Mixture, MixtureDensity, registry
from mixnb.inference import moves


@pytest.mark.parametrize("strategy", registry.names("strategy"))
def test_any_strategy_gives_a_density(strategy):
    model = MixtureDensity(strategy=strategy).fit(X)
    assert model.n_components_ == 3 and model.score(X) == pytest.approx(-3.93, abs=0.1)


@pytest.mark.parametrize("direction", ["up", "down"])
@pytest.mark.parametrize("rule", ["evidence", "published"])
def test_the_trainer_records_its_moves(rule, direction):
    model = MixtureDensity(strategy=Merge(rule, direction)).fit(X)
    made = model.path_.to_frame()["move"]
    expected = "split" if direction == "up" else "merge" if rule == "evidence" else "prune"
    assert made[0] == "start" and expected in set(made)
    assert model.score(X) > -4
    assert same_partition(model.mixture_.reduce(3).responsibilities(X).argmax(axis=1), y)
    if rule == "evidence":
        assert model.n_components_ == 3
    else:  # it stops only once nothing is left to prune or to merge
        assert 300 * model.mixture_.weights.min() >= 8
        assert model.mixture_.merge().n_components == model.n_components_


def test_the_published_rule_joins_as_baggenstoss_does(monkeypatch):
    joins, merge_greedily = set(), moves.merge_greedily

    def spy(components, cost, join, *limits):
        joins.add(registry.name_of("join", join))
        return merge_greedily(components, cost, join, *limits)

    monkeypatch.setattr(moves, "merge_greedily", spy)
    for rule, expected in [("published", "published"), ("evidence", "exact")]:
        for size in (None, 2):
            joins.clear()
            MixtureDensity(size, strategy=Merge(rule, "down")).fit(X)
            assert joins == {expected}


@pytest.mark.parametrize(("floor", "expected"), [("bias", [5, 1.25]), ("constraint", [4, 1])])
def test_smallest_standard_deviation(floor, expected, rng):
    strategy = Merge("published", min_std=[2, 0.5], floor=floor)
    model = MixtureDensity(strategy=strategy).fit(rng.normal(size=(5000, 2)))
    assert_allclose(np.diag(model.mixture_.covariances[0]), expected, rtol=0.05)


def test_averaging_helps_on_skewed_rows(rng):
    gains = []
    for train, test in rng.lognormal(0, 0.6, (4, 2, 600, 3)):
        single = MixtureDensity(strategy=Merge(average=False), kinds="number").fit(train)
        gains.append(MixtureDensity(kinds="number").fit(train).score(test) - single.score(test))
    assert np.mean(gains) > 0.02


@pytest.mark.parametrize("kinds", ["number", "auto"])
def test_units_and_row_order_shift_the_density_exactly(kinds, rng):
    rows = rng.lognormal(0, 0.7, (400, 2))
    plain = MixtureDensity(kinds=kinds).fit(rows)
    other = MixtureDensity(kinds=kinds).fit(rng.permutation(rows) * [1e-5, 1e3] + [1, -7])
    assert plain.path_.chosen.info["move"] == ("average" if kinds == "number" else "end")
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
    for rate, slack in [(0.1, 1.3), (0.01, 1.8)]:
        assert rate / slack < model.is_anomaly(new, rate).mean() < rate * slack
    assert model.is_anomaly(new, 1e-4).mean() <= 1e-4
    assert model.is_anomaly(truth.mean() + 30 * np.sqrt(np.diag(truth.covariance()))[None], 1e-4)
    assert_array_equal(model.predict(new) == -1, model.decision_function(new) < 0)


def test_samples_differ_unless_seeded():
    first, second = (MixtureDensity(random_state=0).fit(X) for _ in range(2))
    draws = np.concatenate([first.sample() for _ in range(100)])
    assert len(np.unique(draws, axis=0)) == 100 and (second.sample() == draws[0]).all()
    assert_array_equal(first.sample(5, random_state=3), first.sample(5, random_state=3))
    assert 0.2 < (first.sample(3000)[:100, 0] > 4).mean() < 0.47


def test_a_row_with_gaps_is_judged_on_what_it_has():
    model, nan = MixtureDensity().fit(X), np.nan
    assert model.is_anomaly(
        [[nan, nan], [8, nan], [nan, 0], [4, nan], [nan, 20]], 0.05
    ).tolist() == [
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


@pytest.mark.parametrize(
    ("law", "shape", "rates"),
    [
        ("lognormal", (100, 3), [0.05, 0.01, 0.001]),
        ("normal", (20, 3), [0.05, 0.01]),
        ("t", (60, 2), [0.05, 0.01]),
    ],
)
def test_a_small_table_keeps_its_rate_on_average(law, shape, rates, rng):
    draw = {"lognormal": rng.lognormal, "normal": rng.normal, "t": partial(rng.standard_t, 3)}[law]
    new = draw(size=(20_000, shape[1]))
    models = [MixtureDensity().fit(draw(size=shape)) for _ in range(40)]
    for rate in rates:
        assert np.mean([model.is_anomaly(new, rate) for model in models]) <= rate
    assert np.mean([model.is_anomaly([[-60] * shape[1]]) for model in models]) > 0.9


@pytest.mark.parametrize(
    ("n", "rate", "least"), [(20, 1e-3, "0.005"), (300, 1e-4, "0.00033"), (10_000, 1e-6, "1e-05")]
)
def test_a_rate_that_the_rows_cannot_support_is_refused(n, rate, least, rng):
    model = MixtureDensity(false_alarm_rate=rate).fit(rng.standard_t(4, (n, 2)))
    with pytest.raises(ValueError, match=f"support rates from {least} up"):
        model.is_anomaly([[0, 0]])
    assert model.is_anomaly([[1e9, 0]], float(least))
    assert least in model.summary().facts["Anomalies"] and model.plot().has_data()


def with_far_rows(rng, count, d, low, high):
    centres = 8 * np.eye(3, d, k=-1)
    ordinary = centres[rng.integers(3, size=3000)] + rng.normal(size=(3000, d))
    far = rng.uniform(low, high, (20 * count, d))
    return ordinary, far[np.linalg.norm(far[:, None] - centres, axis=2).min(axis=1) > 5][:count]


@pytest.mark.parametrize("box", [(-10, 18), (-500, 500), (0, 40)])
@pytest.mark.parametrize(("count", "d"), [(90, 2), (333, 2), (90, 5)])
def test_scattered_training_rows_are_flagged(count, d, box, rng):
    ordinary, far = with_far_rows(rng, count, d, *box)
    with pytest.warns(DataWarning, match="Scattered rows"):
        model = MixtureDensity().fit(np.r_[ordinary, far])
    assert model.is_anomaly(far).mean() > 0.95
    assert 0.001 < model.is_anomaly(ordinary).mean() < 0.016


@pytest.mark.parametrize(
    "name", ["wide cluster", "very wide cluster", "small clump", "heavy tail", "skewed"]
)
def test_ordinary_rows_that_lie_far_out_are_not_taken_as_scattered(name, rng):
    normal = rng.normal(size=(23_000, 2))
    is_minor = rng.random((23_000, 1)) < 0.1
    table = {
        "wide cluster": np.where(is_minor, 20 + 3 * normal, normal),
        "very wide cluster": np.where(is_minor, 200 + 40 * normal, normal),
        "small clump": normal + 20 * is_minor,
        "heavy tail": rng.standard_t(2, (23_000, 2)),
        "skewed": np.exp(normal),
    }[name]
    assert MixtureDensity().fit(table[:3000]).is_anomaly(table[3000:]).mean() < 0.015


def test_a_few_fill_values_in_a_small_table_are_flagged():
    table = np.r_[X[::3], [[1e6, 0], [0, -1e5], [3e7, 3e7]]]
    assert MixtureDensity().fit(table).is_anomaly(table)[-3:].all()


def test_a_saved_density_keeps_the_rate_with_its_threshold(tmp_path, rng):
    rows = 100 * random_mixture(rng, 3, 2).sample(22_000, rng)
    model, new = MixtureDensity(false_alarm_rate=0.05).fit(rows[:2000]), rows[2000:]
    model.mixture_.save(tmp_path / "m.json")
    flagged = Mixture.load(tmp_path / "m.json").logpdf(new) < model.threshold()
    assert flagged.mean() == pytest.approx(0.05, abs=0.012)


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_rows_with_gaps_raise_no_more_alarms(scale, rng):
    table = scale * random_mixture(rng, 2, 4).sample(6000, rng)
    model = MixtureDensity(false_alarm_rate=0.05).fit(table[:2000])
    for n_gaps in (1, 2):
        table[:, :n_gaps] = np.nan
        assert 0.005 < model.is_anomaly(table[2000:]).mean() < 0.06


@pytest.mark.parametrize("kind", ["density", "classifier", "regressor"])
def test_a_very_wide_short_table_is_refused_at_once(kind, rng):
    with pytest.raises(ValueError, match="2,000 columns and only 60 rows"):
        ESTIMATORS[kind]().fit(rng.normal(size=(60, 2000)), np.arange(60) % 2)


def test_a_long_heavy_tailed_table_keeps_its_lowest_rates(rng):
    new = rng.standard_t(3, (1_000_000, 2))
    models = [MixtureDensity().fit(rng.standard_t(3, (10_000, 2))) for _ in range(6)]
    scores = [model.score_samples(new) for model in models]
    for rate in (1e-3, 1e-4, 1e-5):
        flagged = [own < model.threshold(rate) for own, model in zip(scores, models, strict=True)]
        assert rate / 30 < np.mean(flagged) < 1.3 * rate
