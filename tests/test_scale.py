"""Tables that are worked through in blocks: memory maps, Dask, and streams."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import ESTIMATORS, answers, fitted, random_mixture

import mixnb
from mixnb.data import blocks, source

pytestmark = pytest.mark.filterwarnings("ignore::mixnb.DataWarning")

_rng = np.random.default_rng(0)
TRUTH = random_mixture(_rng, 3, 3, spread=4)
X, LABELS = TRUTH.components().sample(3000, _rng)
X[_rng.random(X.shape) < 0.01] = np.nan
X[1234] = 1e7
WEIGHTS = _rng.integers(0, 3, 3000) + (np.arange(3000) == 1234)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_a_memory_map_in_blocks_gives_the_same_fit(kind, tmp_path, monkeypatch):
    expected = answers(fitted(kind, X, LABELS), X[:500])
    np.save(tmp_path / "x.npy", X)
    for module in (source, blocks):
        monkeypatch.setattr(module, "SMALL_CELLS", 8999)
    monkeypatch.setattr(blocks, "BLOCK_CELLS", 2000)
    model = fitted(kind, np.load(tmp_path / "x.npy", mmap_mode="r"), LABELS)
    # The regressor's gates magnify the rounding of the hidden values that its labels are given.
    assert_allclose(answers(model, X[:500]), expected, atol=1e-3 if kind == "regressor" else 1e-8)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_dask_gives_the_same_fit_and_lazy_answers(kind):
    expected, lazy = fitted(kind, X, LABELS, sample_weight=WEIGHTS), da.from_array(X, (700, 2))
    model = fitted(kind, lazy, da.from_array(LABELS, 1000), sample_weight=da.from_array(WEIGHTS))
    assert_allclose(answers(model, X[:500]), answers(expected, X[:500]), atol=1e-8)
    for method in ("predict", "predict_proba", "score_samples", "impute", "predict_region"):
        if hasattr(model, method):
            result = getattr(model, method)(lazy)
            assert isinstance(result, da.Array)
            assert_allclose(result.compute(), getattr(model, method)(X), atol=1e-8)
    if kind == "regressor":
        assert_allclose(
            model.log_density(lazy, da.from_array(LABELS)).compute(), model.log_density(X, LABELS)
        )
        assert_allclose(
            model.predict(lazy, return_std=True)[1].compute(), model.predict(X, True)[1]
        )


def test_a_dask_frame_keeps_its_names():
    frame = pd.DataFrame(X, columns=list("abc")).assign(id=range(len(X)))
    model, expected = (
        mixnb.MixtureClusterer().fit(table) for table in (dd.from_pandas(frame, 4), frame)
    )
    assert model.mixture_.columns == ("a", "b", "c") and np.flatnonzero(
        model.outliers_.compute()
    ) == [1234]
    assert_array_equal(model.labels_.compute(), expected.labels_)
    assert_array_equal(
        model.predict(dd.from_pandas(frame[list("cba")], 3)).compute(), expected.labels_
    )


def test_a_cluster_that_loses_a_worker():
    from dask.distributed import Client

    options = {"n_components": 3, "max_iter": 8, "tol": 0, "noise": True}
    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as client:

        class Unlucky(mixnb.registry.get("covariance", "full")):
            calls = 0

            def estimate(self, *arguments):
                Unlucky.calls += 1
                if Unlucky.calls == 4:
                    client.cluster.sync(next(iter(client.cluster.workers.values())).kill)
                return super().estimate(*arguments)

        start = {
            "means_init": TRUTH.means,
            "precisions_init": np.linalg.inv(TRUTH.covariances),
            "weights_init": TRUTH.weights,
        }
        with pytest.warns(match="did not converge"):
            model = mixnb.GaussianMixture(covariance_type=Unlucky(), **options, **start).fit(
                da.from_array(X, (500, 3)).persist()
            )
            expected = mixnb.GaussianMixture(**options, **start).fit(X)
    assert Unlucky.calls > 4
    assert_allclose(model.covariances_, expected.covariances_, atol=1e-9)


def test_a_long_table_is_sampled_fairly(rng):
    table = np.r_[rng.normal(size=(60_000, 2)), np.full((40_000, 2), 3.0)]
    sample = source.Source(table).standardised().distinct(1000)
    assert sample.weights[(sample.raw == 3).all(axis=1)].sum() == pytest.approx(40_000, rel=0.06)
    assert sample.total == pytest.approx(100_000) and 500 < len(sample) <= 1000
    assert_array_equal(table[sample.origin], sample.raw)


@pytest.mark.parametrize("make", [lambda: mixnb.GaussianMixture(3), mixnb.MixtureDensity])
@pytest.mark.parametrize("first", ["fit", "partial_fit"])
def test_a_stream_sorted_by_cluster_is_not_forgotten(make, first, rng):
    table, labels = TRUTH.components().sample(40_000, rng)
    batches, model = np.split(table[np.argsort(labels)], 8), make()
    getattr(model, first)(batches[0])
    for batch in batches[1:]:
        model.partial_fit(batch)
    assert TRUTH.kl_divergence(model.mixture_).value < 0.005
    assert_allclose(model.mixture_.mean(), table.mean(axis=0), atol=0.01)


def test_a_stream_keeps_its_noise_and_the_meaning_of_its_weights(rng):
    table = np.r_[TRUTH.sample(400, rng), rng.uniform(-40, 40, (100, 3))]
    assert mixnb.GaussianMixture(3, noise=True).fit(table).partial_fit(
        table[:5]
    ).noise_weight_ == pytest.approx(0.2, abs=0.03)
    model = mixnb.GaussianMixture().partial_fit(table[:100], sample_weight=np.full(100, 0.1))
    model.partial_fit(table[:100] + 10, sample_weight=np.full(100, 0.9))
    assert_allclose(model.means_[0], table[:100].mean(axis=0) + 9)
