"""Saving and pickling whole estimators: the same answers, and none of the rows."""

import base64
import copy
import datetime
import json
import os
import pickle
import re
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from importlib import metadata

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from support import ROOT, X, y

import mixnb
from mixnb.base.records import BASIC_FORMS, packed, unpacked
from mixnb.model.files import checksum

pytestmark = pytest.mark.filterwarnings("ignore::mixnb.DataWarning")
FILES = ROOT / "tests" / "files"


def customers(n, seed=0):
    """Two segments, with gaps, a gross outlier, a pile, labels, a time and a key."""
    rng = np.random.default_rng(seed)
    side = rng.integers(2, size=n)
    table = pd.DataFrame(
        {
            "id": pd.Categorical([f"person-{seed}-{i}" for i in range(n)]),
            "height": rng.normal(170 + 60 * side, 7),
            "spend": rng.lognormal(3 + side, 0.8),
            "refund": np.where(rng.random(n) < 0.5, 0, rng.exponential(20, n)),
            "score": rng.normal(5 + 8 * side),
            "=plan": np.where(rng.random(n) < 0.1 + 0.8 * side, "=gold", "<b>basic</b>"),
            "joined": pd.to_datetime(rng.normal(1.6e9, 1e7, n), unit="s", utc=True),
        },
        index=pd.MultiIndex.from_arrays([[f"row-{i}" for i in range(n)], range(n)]),
    )
    table["joined"] = table.joined.dt.tz_convert("Asia/Tokyo")
    table.loc[rng.random(n) < 0.05, "score"] = np.nan
    table.iloc[3, 1] = 91234.567891
    target = np.sin(table.spend / 8) * 3 + (table.refund > 10) * 4 + rng.normal(0, 0.3, n)
    return table, side, target.rename("value")


TABLE, SIDE, TARGET = customers(400)
NUMBERS = TABLE[["height", "spend", "score"]].to_numpy()
WIDE = np.random.default_rng(0).normal(size=(150, 40)) + 2 * (np.arange(150) % 2)[:, None]
CASES = {
    "clusterer": (mixnb.MixtureClusterer(), TABLE, None),
    "density": (mixnb.MixtureDensity(), TABLE, None),
    "detector": (mixnb.MixtureDetector(), TABLE, None),
    "regressor": (mixnb.MixtureRegressor(trees=True), TABLE, TARGET),
    "classifier": (mixnb.MixtureClassifier(), TABLE, np.array(["=no", "yes"])[SIDE]),
    "gaussian": (mixnb.GaussianMixture(2, covariance_type="VEV"), NUMBERS, None),
    "bayesian": (mixnb.BayesianGaussianMixture(4), NUMBERS, None),
    "plain clusterer": (mixnb.MixtureClusterer(kinds="number"), NUMBERS, None),
    "wide clusterer": (mixnb.MixtureClusterer(), WIDE, None),
    "clusterer by em": (mixnb.MixtureClusterer(strategy=mixnb.EM(range(1, 5))), NUMBERS, None),
    "clusterer by merge": (mixnb.MixtureClusterer(strategy="merge"), NUMBERS, None),
    "plain density": (mixnb.MixtureDensity(kinds="number"), NUMBERS, None),
    "student density": (mixnb.MixtureDensity(components="student"), NUMBERS, None),
    "plain regressor": (mixnb.MixtureRegressor(2, kinds="number"), NUMBERS, TARGET.to_numpy()),
    "joint regressor": (mixnb.MixtureRegressor(strategy="em"), TABLE, TARGET.abs().to_frame()),
    "plain classifier": (mixnb.MixtureClassifier(kinds="number"), NUMBERS, SIDE),
    "noisy gaussian": (mixnb.GaussianMixture(2, noise=True, prior=True), NUMBERS, None),
}
CALLS = (
    "predict predict_proba predict_log_proba score_samples decision_function p_values "
    "predict_quantiles predict_region"
)


@cache
def model_of(case):
    estimator, table, target = CASES[case]
    return clone(estimator).fit(table, target)


def reloaded(model, folder):
    model.save(folder / "model.json")
    return mixnb.load(folder / "model.json")


def unpickled(model, _=None):
    return pickle.loads(pickle.dumps(model))


def with_gaps(table):
    is_gap = np.random.default_rng(1).random(table.shape) < 0.2
    return table.mask(is_gap) if hasattr(table, "mask") else np.where(is_gap, np.nan, table)


def results(model, table):
    found = {name: getattr(model, name)(table) for name in CALLS.split() if hasattr(model, name)}
    if not isinstance(model, mixnb.MixtureDetector):
        found["impute"] = model.impute(table)
    if isinstance(model, mixnb.MixtureDensity):
        found["explain"] = model.explain(table[:20])
        found["sample"] = model.sample(5, random_state=0)
    return found


@pytest.mark.parametrize("keep", [reloaded, unpickled])
@pytest.mark.parametrize("case", CASES)
def test_a_kept_model_is_the_same_to_the_bit(case, keep, tmp_path):
    model, table = model_of(case), CASES[case][1][:120]
    kept = keep(model, tmp_path)
    for rows in table, with_gaps(table):
        again = results(kept, rows)
        for name, result in results(model, rows).items():
            if isinstance(result, pd.DataFrame):
                assert_frame_equal(again[name], result, check_exact=True)
            else:
                assert_array_equal(again[name], result, strict=True)
    assert str(kept.summary()) == str(model.summary()) and repr(kept) == repr(model)
    assert kept.plot().has_data()
    if isinstance(model, mixnb.MixtureClusterer):
        assert_frame_equal(kept.profile().table, model.profile().table, check_exact=True)


def numbers_in_json(data):
    if isinstance(data, dict) and isinstance(data.get("cells"), str):
        return np.frombuffer(base64.b64decode(data["cells"]), data["dtype"]).tolist()
    if isinstance(data, dict | list):
        items = data.values() if isinstance(data, dict) else data
        return [number for item in items for number in numbers_in_json(item)]
    return [data] if isinstance(data, float) else []


def numbers_in_bytes(raw):
    """Every float that the bytes could hold, at any offset and in either byte order."""
    ends = [(start, start + (len(raw) - start) // 8 * 8) for start in range(8)]
    return np.concatenate([np.frombuffer(raw[a:b], t) for a, b in ends for t in ("<f8", ">f8")])


def cells_found(case, numbers):
    """The table's own cells that occur among some numbers, apart from its ends and its medians."""
    _, table, target = CASES[case]
    columns = list(pd.DataFrame(table).select_dtypes("float").to_numpy().T)
    columns += [np.ravel(target)] if "regressor" in case else []
    numbers, found = np.sort(np.array(numbers, float)), []
    for column in columns:
        ranked = np.sort(column[np.isfinite(column)])
        named = [0, 1, -2, -1, *range(len(ranked) // 2 - 1, len(ranked) // 2 + 2)]
        cells = np.setdiff1d(ranked, [0, *ranked[named]])
        slack = 1e-12 * np.abs(cells)  # a cell may have been standardised and restored
        is_found = np.searchsorted(numbers, cells - slack) < np.searchsorted(numbers, cells + slack)
        found += cells[is_found].tolist()
    return found


@pytest.mark.parametrize("case", CASES)
def test_no_cell_of_the_table_is_kept(case, tmp_path):
    model = model_of(case)
    model.save(tmp_path / "model.json")
    text, raw = (tmp_path / "model.json").read_text(), pickle.dumps(model)
    assert not cells_found(case, numbers_in_json(json.loads(text)))
    assert not cells_found(case, numbers_in_bytes(raw))
    assert not re.search(rb"person-|row-\d", text.encode() + raw)
    # The search does find cells where there are some.
    assert len(cells_found(case, numbers_in_bytes(pickle.dumps(model.with_rows())))) > 300


@pytest.mark.parametrize("case", ["clusterer", "density", "regressor"])
def test_a_heavy_weight_does_not_make_a_cell_a_level(case, rng):
    estimator, table, target = CASES[case]
    model = clone(estimator).fit(table, target, sample_weight=rng.uniform(200, 3000, len(table)))
    assert len(cells_found(case, numbers_in_bytes(pickle.dumps(model)))) <= 3  # weighted medians


def test_a_new_fit_leaves_its_rows_behind_again():
    model = mixnb.GaussianMixture().fit(X[:5]).with_rows().fit(X)
    assert X[10].tobytes() not in pickle.dumps(model)


@pytest.mark.parametrize("kinds", ["auto", "number"])
def test_a_lone_outlier_is_not_the_centre_of_a_component(kinds):
    table = np.r_[X, [[300.123, 7.456]]]
    mixture = mixnb.MixtureDensity(kinds=kinds).fit(table).mixture_
    assert np.abs(mixture.means - table[-1]).min() > 1e-3 and mixture.logpdf(table[-1]) > -20


@pytest.mark.parametrize("n", [80, 600])
def test_a_wide_regressor_keeps_one_gaussian_for_its_gaps(n, rng):
    table = rng.normal(size=(n, 1)) + 0.3 * rng.normal(size=(n, 110))
    frame, target = pd.DataFrame(table).assign(shop=["a", "b"] * (n // 2)), table.mean(axis=1)
    kept = unpickled(mixnb.MixtureRegressor(trees=False).fit(frame, target))
    assert kept._model.joint.n_components == 1
    assert np.std(kept.predict(with_gaps(frame[:30])) - target[:30]) < 0.1
    assert kept.impute(with_gaps(frame[:30])).notna().all(axis=None)


def test_a_stream_leaves_its_rows_behind_and_goes_on(tmp_path):
    model = mixnb.GaussianMixture(3).partial_fit(X[::2])
    assert X[10].tobytes() not in pickle.dumps(model)
    whole, loaded = unpickled(model.with_rows()), reloaded(model, tmp_path)
    for own in model, whole, loaded:
        own.partial_fit(X[1::2])
    assert_array_equal(whole.means_, model.means_)
    assert_allclose(loaded.means_, model.means_, atol=0.05)


def test_lazy_labels_would_carry_the_table_and_are_left_behind():
    model = mixnb.MixtureClusterer().fit(da.from_array(np.array(X), (100, 2)))
    assert X[10].tobytes() not in pickle.dumps(model)
    assert_array_equal(unpickled(model).predict(X), model.labels_)


def test_a_pickle_keeps_labels_and_candidates():
    model = model_of("plain clusterer")
    kept = unpickled(model)
    assert_array_equal(kept.labels_, model.labels_)
    assert kept.path_.chosen.mixture == model.mixture_ and kept.plot("criterion").lines
    assert_array_equal(kept.path_.outliers.origin, [3])
    with pytest.raises(ValueError, match="with_rows"):
        kept.plot("decision")
    assert unpickled(model.with_rows()).plot("decision").has_data()


def test_keeping_a_model_takes_nothing_from_it(tmp_path):
    model = mixnb.MixtureClusterer().fit(X)
    reloaded(model, tmp_path), unpickled(model), model.with_rows()
    for own in model, copy.copy(model), copy.deepcopy(model):
        assert sum(len(dots.get_offsets()) for dots in own.plot().collections[:3]) == len(X)
    assert X[10].tobytes() not in pickle.dumps(model)


def test_a_loaded_model_says_what_it_lacks(tmp_path):
    loaded = reloaded(reloaded(mixnb.MixtureClusterer().fit(X), tmp_path), tmp_path)
    with pytest.raises(AttributeError, match="predict_frame"):
        _ = loaded.labels_
    for call, remedy in [
        (lambda: loaded.plot("criterion"), "does not keep"),
        (lambda: loaded.plot("uncertainty"), "Pass some"),
        (loaded.compare_sizes, r"compare_sizes\(X\)"),
    ]:
        with pytest.raises(ValueError, match=remedy):
            call()
    assert loaded.plot("uncertainty", X).has_data() and loaded.plot("pairs").child_axes
    assert loaded.compare_sizes(X, [2]).chosen.tolist() == [False, True]
    assert len(loaded.fit(X[:200]).labels_) == 200 and "2 clusters" in loaded.summary().title


def test_a_pickle_from_another_version_is_warned_of(monkeypatch):
    raw = pickle.dumps(model_of("gaussian"))
    monkeypatch.setattr(metadata, "version", lambda _: "99.0")
    with pytest.warns(mixnb.VersionWarning, match="99.0"):
        pickle.loads(raw)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_other_frames_keep_their_types_and_lose_their_keys(convert, tmp_path):
    table = convert(TABLE.reset_index(drop=True).astype({"=plan": "category"}))
    model = mixnb.MixtureDensity(2, strategy="em").fit(table)
    for kept in reloaded(model, tmp_path), unpickled(model):
        assert kept.sample(9, random_state=0).equals(model.sample(9, random_state=0))
        assert b"person-" not in pickle.dumps(kept.with_rows())


@pytest.mark.parametrize(
    "column",
    [
        pd.array(np.arange(300) % 7, "Int32"),
        pd.array(np.arange(300) % 3 == 0, "boolean"),
        pd.array(X[:, 0], "float32[pyarrow]"),
        pd.cut(X[:, 0], 3),
        pd.Categorical(np.arange(300) % 3, ordered=True),
        pd.array(np.array(["a", "b", "c"])[y], "string"),
        pd.to_timedelta(X[:, 0], "D"),
        pd.period_range("2020-01", periods=3, freq="M")[y].astype("category"),
    ],
    ids=lambda column: str(column.dtype),
)
def test_pandas_types_come_back(column, tmp_path):
    table = pd.DataFrame({("a", 1): X[:, 1], pd.Timestamp("2020-01-01"): column})
    model = mixnb.MixtureDensity(2, strategy="em").fit(table)
    assert_frame_equal(reloaded(model, tmp_path).sample(9, 0), model.sample(9, 0))


@pytest.mark.parametrize(
    "value",
    [
        (1, "a", (None, True)),
        {1: 2.5, (0, 1): [-np.inf]},
        b"\x00\xff",
        Decimal("0.10"),
        datetime.date(2020, 2, 29),
        datetime.timedelta(-1, 5, 7),
        np.datetime64("2020-01-01T00:00:00.000000001"),
        pd.Timestamp("2020-01-01 00:00:00.000000001", tz="Asia/Tokyo"),
        pd.Timedelta(1),
        pd.Period("2020Q2"),
        pd.Interval(pd.Timestamp(0), pd.Timestamp(10**9), "left"),
        range(1, 9, 2),
    ],
    ids=lambda value: type(value).__name__,
)
def test_values_come_back_with_their_types(value):
    again = unpacked(
        json.loads(json.dumps(packed(value, BASIC_FORMS), allow_nan=False)), BASIC_FORMS
    )
    assert again == value and type(again) is type(value)


@dataclass(frozen=True)
class Halves:
    column: int = 0

    def steps(self, problem, rng):
        yield from mixnb.EM(2).steps(problem, rng)


def test_settings_are_saved_where_they_can_be(tmp_path):
    rem = mixnb.REM(families=["EEE"], tails=False)
    model = mixnb.MixtureClusterer(strategy=rem, random_state=np.random.default_rng(0)).fit(X)
    loaded = reloaded(model, tmp_path)
    assert loaded.strategy == rem and loaded.random_state is None

    loaded = reloaded(mixnb.MixtureClusterer(strategy=Halves(1)).fit(X), tmp_path)
    assert set(loaded.predict(X)) == {0, 1} and "Halves" in str(loaded.summary())
    with pytest.raises(ValueError, match="Halves that was not saved"):
        loaded.fit(X)


def test_assigned_parameters_are_saved(tmp_path):
    model = mixnb.GaussianMixture(3).fit(X)
    model.means_ = model.means_ + 1
    assert_array_equal(reloaded(model, tmp_path).score_samples(X), model.score_samples(X))


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    file = tmp_path / "model.json"
    model_of("gaussian").save(file)
    before = file.read_bytes()
    with pytest.raises(NotFittedError):
        mixnb.MixtureClusterer().save(file)
    monkeypatch.setattr(os, "fsync", lambda _: os.stat(tmp_path / "no space"))
    with pytest.raises(OSError, match="no space"):
        model_of("detector").save(file)
    assert file.read_bytes() == before and os.listdir(tmp_path) == ["model.json"]


def naming(kind):
    def spoil(text):
        whole = json.loads(text.replace('"is": "Fitted"', f'"is": "{kind}"'))
        return json.dumps(whole | {"crc32": checksum(whole["estimator"])})

    return spoil


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: text.replace("0.4", "0.5", 1), "checksum"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "newer.*Upgrade"),
        (lambda _: (FILES / "version-1.json").read_text(), "Open it with mixnb.Mixture.load"),
        (naming("os.system"), "unknown type 'os.system'"),
        (naming("Units"), "damaged"),
    ],
)
def test_bad_files(spoil, message, tmp_path):
    model_of("clusterer").save(file := tmp_path / "model.json")
    file.write_text(spoil(file.read_text()))
    with pytest.raises(ValueError, match=message):
        mixnb.load(file)


def test_a_pickle_is_not_opened(tmp_path):
    (tmp_path / "model.pkl").write_bytes(pickle.dumps(model_of("gaussian")))
    with pytest.raises(ValueError, match="not a saved estimator"):
        mixnb.load(tmp_path / "model.pkl")


@pytest.mark.parametrize("name", list(CASES)[:7])
def test_files_of_version_1_open(name):
    kept = json.loads((FILES / "estimators-1" / "answers.json").read_text())
    model, rows = mixnb.load(FILES / "estimators-1" / f"{name}.json"), pd.DataFrame(kept["rows"])
    for call, expected in kept[name].items():
        assert_allclose(getattr(model, call)(rows), expected, rtol=1e-7, atol=1e-12)
    assert model.summary().facts and model.plot().has_data()
    assert name != "clusterer" or len(model.profile().descriptions) == 2
