"""Every estimator takes a raw frame, and all that comes back is valid."""

import json
import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.collections import PathCollection
from numpy.testing import assert_allclose, assert_array_equal
from support import ESTIMATORS, ROOT, answers

import mixnb

FOUR = ["clusterer", "density", "classifier", "regressor"]
SIZES = pd.CategoricalDtype(["small", "medium", "large"], ordered=True)


def customers(n, seed):
    rng = np.random.default_rng(seed)
    group = rng.integers(2, size=n)
    table = {
        "height": rng.normal(6 * group, 1),
        "income": rng.lognormal(10 + group, 0.9),
        "claims": rng.lognormal(4, 1, n) * (rng.random(n) < 0.2 + 0.5 * group),
        "visits": rng.poisson(0.5 + 2 * group),
        "member": rng.random(n) < 0.2 + 0.6 * group,
        "region": np.where(rng.random(n) < 0.6 * group, "<b>$west$", rng.choice(["n", "s"], n)),
        "size": pd.Categorical.from_codes(rng.integers(2, size=n) + group, dtype=SIZES),
    }
    return pd.DataFrame(table), group


TABLE, GROUP = customers(500, 0)
NEW, NEW_GROUP = customers(200, 1)
GAPPY = NEW.convert_dtypes().mask(np.random.default_rng(2).random(NEW.shape) < 0.15)


def fit(kind, table=TABLE, y=GROUP, **options):
    return ESTIMATORS[kind]().fit(table, y, **options)


@pytest.fixture(scope="module")
def models():
    return {kind: fit(kind) for kind in FOUR}


def assert_valid(table):
    assert table.notna().all(axis=None) and (table.income > 0).all() and (table.claims >= 0).all()
    assert (table.visits >= 0).all() and set(table.region) <= set(TABLE.region)


@pytest.mark.parametrize("kind", ["clusterer", "classifier", "regressor"])
def test_the_groups_are_found_with_gaps_on_both_sides(kind):
    gappy = TABLE.mask(np.random.default_rng(0).random(TABLE.shape) < 0.1)
    found = np.round(fit(kind, gappy).predict(GAPPY))
    assert abs(np.corrcoef(found, NEW_GROUP)[0, 1]) > 0.9


@pytest.mark.parametrize("form", ["shuffled", "polars", "arrow", "dask", "objects"])
@pytest.mark.parametrize("kind", FOUR)
def test_any_form_of_the_table_gives_the_same_answers(kind, form, models):
    order = np.random.default_rng(0).permutation(500) if form == "shuffled" else np.arange(500)
    convert = {
        "polars": lambda own: pl.from_pandas(own).with_columns(
            pl.col("size").cast(pl.Enum(SIZES.categories.tolist()))
        ),
        "arrow": pa.Table.from_pandas,
        "dask": lambda own: dd.from_pandas(own, 3),
        "objects": lambda own: own.astype({"region": object, "member": object}),
    }.get(form, pd.DataFrame.copy)
    model = ESTIMATORS[kind]().set_params(kinds={"size": "ordinal"})
    model.fit(convert(TABLE.iloc[order]), GROUP[order])
    assert_allclose(answers(model, convert(NEW)), answers(models[kind], NEW), atol=1e-6)
    if kind == "density" and form in ("polars", "arrow"):
        assert model.sample(5).schema == convert(TABLE).schema


@pytest.mark.parametrize("kind", FOUR)
def test_a_weight_is_a_number_of_copies(kind):
    weights = np.random.default_rng(0).integers(3, size=500)
    copies = fit(kind, TABLE.loc[TABLE.index.repeat(weights)], GROUP.repeat(weights))
    assert_allclose(answers(fit(kind, sample_weight=weights), NEW), answers(copies, NEW), atol=1e-6)


@pytest.mark.parametrize("kind", FOUR)
def test_an_unseen_level_says_no_more_than_a_gap(kind, models):
    unseen, missing = (answers(models[kind], NEW.assign(region=own)) for own in ("moon", None))
    assert_allclose(unseen, missing, atol=1e-9)


@pytest.mark.parametrize("draw", [False, True])
@pytest.mark.parametrize("kind", FOUR)
def test_imputed_cells_are_valid_and_the_rest_is_kept(kind, draw, models):
    filled = models[kind].impute(GAPPY, draw=draw)
    assert_valid(filled)
    pd.testing.assert_frame_equal(filled.mask(GAPPY.isna()), GAPPY)
    row = models[kind].impute(NEW.iloc[0].to_dict() | {"region": None}, draw=draw)
    assert row["region"] in set(TABLE.region)


def test_a_dask_frame_is_imputed_as_a_frame(models):
    filled = models["density"].impute(dd.from_pandas(GAPPY, 2)).compute()
    assert_array_equal(filled.region, models["density"].impute(GAPPY).region)


def test_draws_are_valid_and_can_hold_columns_fixed(models):
    drawn = models["density"].sample(3000, random_state=0)
    assert_valid(drawn)
    assert (drawn.dtypes == TABLE.dtypes).all() and drawn.merge(TABLE).empty
    western = models["density"].sample(1000, 0, given={"region": "<b>$west$", "visits": 2})
    assert set(western.region) == {"<b>$west$"} and set(western.visits) == {2}
    assert western.height.mean() == pytest.approx(6, abs=0.4)
    for impossible in {"region": "moon"}, {"visits": 2.5}, {"income": -5}:
        with pytest.raises(ValueError, match="never seen"):
            models["density"].sample(given=impossible)


def test_drawn_dummies_have_exactly_one_on():
    table = pd.get_dummies(TABLE[["height", "region"]])
    model = mixnb.MixtureDensity().fit(table)
    assert (model.sample(2000).iloc[:, 1:].sum(axis=1) == 1).all()
    assert (model.sample(200, given={"region_n": True}).iloc[:, 1:].sum(axis=1) == 1).all()
    chances = model.mixture_.marginal("region_n").pdf([0, 1])
    assert_allclose(chances, [1 - table.region_n.mean(), table.region_n.mean()], atol=0.02)


def test_anomalies_keep_their_rate_and_ignore_units(models):
    many, _ = customers(3000, 3)
    flagged = models["density"].is_anomaly(many, 0.05)
    assert 0.02 < flagged.mean() < 0.065
    rescaled = fit("density", TABLE.assign(claims=TABLE.claims * 1024))
    assert_array_equal(rescaled.is_anomaly(many.assign(claims=many.claims * 1024), 0.05), flagged)
    assert models["density"].is_anomaly(NEW.assign(visits=-1)).all()


def test_a_mixture_answers_in_the_users_terms(models):
    mixture = models["density"].mixture_
    drawn = mixture.sample(40_000, 0)
    numbers = ["height", "visits", "member"]
    assert_allclose(mixture.marginal(numbers).mean(), drawn[numbers].mean(), atol=0.05)
    assert_allclose(mixture.marginal(numbers).covariance(), drawn[numbers].cov(), atol=0.15)
    given = mixture.condition({"region": "n", "size": "small"}).marginal("visits")
    like = drawn.query("region == 'n' and size == 'small'").visits
    assert_allclose(given.cdf([0, 1.5]), [(like == 0).mean(), (like <= 1).mean()], atol=0.02)
    assert mixture.marginal("size").quantile([0.01, 0.99]).tolist() == ["small", "large"]
    small = mixture.reduce(2)
    assert small.n_components == 2 and mixture.kl_divergence(small, 2000).value < 0.3
    assert_valid(small.sample(500))


@pytest.mark.parametrize("name", ["to_sklearn", "modes", "affine", "product"])
def test_gaussian_algebra_names_the_remedy(name, models):
    mixture = models["clusterer"].mixture_
    arguments = {"affine": [2], "product": [mixture]}.get(name, [])
    with pytest.raises(ValueError, match='kinds="number"'):
        getattr(mixture, name)(*arguments)
    assert mixture.marginal("height").affine(2).n_features == 1


@pytest.mark.parametrize("kind", ["clusterer", "density", "regressor"])
def test_a_saved_mixture_is_the_same(kind, models, tmp_path):
    mixture = models[kind].mixture_
    mixture.save(tmp_path / "m.json")
    loaded = mixnb.Mixture.load(tmp_path / "m.json")
    assert json.loads((tmp_path / "m.json").read_text())["version"] == 2 and loaded == mixture
    if kind == "regressor":
        expected = models[kind].predict(NEW[:1])
        assert_allclose(loaded.condition(NEW.iloc[0]).mean(), expected, atol=0.01)
    else:
        assert_array_equal(loaded.logpdf(GAPPY), mixture.logpdf(GAPPY))
    copy = pickle.loads(pickle.dumps(models[kind]))
    assert_array_equal(answers(copy, NEW), answers(models[kind], NEW))


def test_a_file_of_version_2_opens():
    mixture = mixnb.Mixture.load(ROOT / "tests/files/version-2.json")
    assert mixture.kinds == ("piled", "category")
    assert_allclose(mixture.pdf({"paid": 0, "way": "cash"}), 0.25 * 0.5 * 0.8 + 0.75 * 0.5 * 0.4)


def test_a_stream_learns_a_new_level(rng):
    model = mixnb.MixtureDensity().partial_fit(TABLE[["height", "region"]])
    model.partial_fit(pd.DataFrame({"height": rng.normal(20, 1, 250), "region": "east"}))
    drawn = model.sample(3000, random_state=0)
    assert (drawn.region == "east").mean() == pytest.approx(1 / 3, abs=0.04)
    assert drawn.height[drawn.region == "east"].median() == pytest.approx(20, abs=0.3)


TARGETS = {
    "positive": lambda rng, x: rng.lognormal(x, 0.7),
    "count": lambda rng, x: rng.poisson(np.exp(x)),
    "piled": lambda rng, x: rng.lognormal(2, 1, len(x)) * (x + rng.normal(size=len(x)) > 1),
}


@pytest.mark.parametrize("strategy", ["softmax", "bounds", "merge"])
@pytest.mark.parametrize("kind", TARGETS)
def test_a_target_gets_valid_and_calibrated_answers(kind, strategy, rng):
    x = rng.normal(size=4500)
    y = TARGETS[kind](rng, x)
    model = mixnb.MixtureRegressor(strategy=strategy).fit(x[:1500], y[:1500])
    x, y = x[1500:], y[1500:]
    assert model.kinds_["y"] == kind
    quantiles, region = model.predict_quantiles(x, [0.01, 0.9]), model.predict_region(x)
    for values in quantiles, region[np.isfinite(region)], model.sample(x, 2):
        assert values.min() >= 0 and (kind != "count" or (values % 1 == 0).all())
    assert (y < quantiles[:, 1]).mean() < 0.92 and (y <= quantiles[:, 1]).mean() > 0.88
    assert ((region[..., 0] <= y[:, None]) & (y[:, None] <= region[..., 1])).any(1).mean() > 0.88
    assert model.predict(x).mean() == pytest.approx(y.mean(), rel=0.2)
    draws = model.sample([0.5], 100_000, random_state=0)
    assert_allclose(np.ravel(model.predict([0.5], True)), [draws.mean(), draws.std()], rtol=0.1)
    if kind != "positive":
        assert_allclose(np.exp(model.log_density([0.5], [0])), (draws == 0).mean(), atol=0.01)
        assert_allclose(model.predict_cdf([0.5], [0]), (draws == 0).mean(), atol=0.01)


def test_a_curved_output_does_not_explode_beyond_the_data(rng):
    x = rng.normal(size=1000)
    y = rng.lognormal(x, 0.3)
    near, far = mixnb.MixtureRegressor(1).fit(x, y).predict([2.0, 30])
    assert near == pytest.approx(np.exp(2.045), rel=0.1) and y.max() < far < 20 * y.max()


@pytest.mark.parametrize("kind", FOUR)
def test_constants_and_32_bit_floats_change_nothing(kind, rng):
    table = pd.DataFrame({"flag": np.where(GROUP, 0.1, 0.7), "dose": rng.integers(1, 5, 500) / 10})
    table = table.assign(visits=TABLE.visits, constant=3, text="same")
    model = fit(kind, table)
    narrow = table.astype({"flag": "float32", "dose": "float32"})
    assert_allclose(answers(model, narrow), answers(model, table), atol=1e-4)


def test_a_plain_output_that_presses_against_zero_stays_above_it(rng):
    x = rng.normal(size=1000)
    y = np.abs(3 + x + rng.normal(size=1000))
    model = mixnb.MixtureRegressor().fit(x, y)
    assert model.kinds_["y"] == "number" and model.predict_quantiles(x, [0.01]).min() > 0
    assert mixnb.MixtureRegressor().fit(x, y + 9).predict_quantiles([-30.0], [0.5]) < 0


def test_hundreds_of_levels_keep_their_signal(rng):
    level = np.arange(9000) % 300
    table, effects = pd.DataFrame({"level": level}, dtype="category"), rng.normal(size=300)
    y = 3 * effects[level] + rng.normal(size=9000)
    assert mixnb.MixtureRegressor().fit(table[:6000], y[:6000]).score(table[6000:], y[6000:]) > 0.85
    assert (
        mixnb.MixtureClassifier().fit(table, effects[level] > 0).score(table, effects[level] > 0)
        == 1
    )


def test_many_levels_predict_without_leaking(rng):
    town, effects = rng.integers(60, size=4000), rng.normal(0, 2, 60)
    table = pd.DataFrame({"town": town, "street": rng.integers(600, size=4000)}).astype("category")
    y = effects[town] + rng.normal(size=4000)
    mean, std = mixnb.MixtureRegressor().fit(table[:3000], y[:3000]).predict(table[3000:], True)
    assert (y[3000:] - mean).std() < 1.08 and std.mean() == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize("columns", [None, ["region", "income"], ["claims", "visits"], "size"])
@pytest.mark.parametrize("plot", ["clusters", "density", "uncertainty", "pairs"])
def test_plots_show_units_and_levels(plot, columns, models):
    ax = models["clusterer"].plot(plot, columns=columns)
    ax.figure.canvas.draw()  # a level with dollar signs must not be read as mathematics
    if columns == ["region", "income"] and plot != "pairs":
        assert [tick.get_text() for tick in ax.get_xticklabels()] == ["<b>$west$", "n", "s"]
        incomes = np.concatenate([own.get_offsets()[:, 1] for own in ax.findobj(PathCollection)])
        assert ax.get_yscale() == "log" and set(TABLE.income) <= set(incomes.tolist())


def test_a_level_stays_text_in_a_summary(models):
    for shown in models["clusterer"].summary(), models["clusterer"].mixture_:
        assert "&lt;b&gt;" in shown._repr_html_() and "<b>$" not in shown._repr_html_()
