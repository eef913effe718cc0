"""The contract that every registered strategy keeps, and the driver around them."""

import _thread
import dataclasses
import pickle
import sys
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import X, random_mixture, recovers, same_partition, y

from mixnb import Mixture, MixtureClusterer, Step, registry
from mixnb.base.threads import in_parallel
from mixnb.inference import progress

pytestmark = pytest.mark.filterwarnings("ignore::mixnb.DataWarning")


@pytest.fixture(params=registry.names("strategy"))
def strategy(request):
    return registry.resolve("strategy", request.param)


def fit(strategy, table, n_clusters=None, **options):
    return MixtureClusterer(n_clusters, strategy=strategy, random_state=0).fit(table, **options)


def test_is_a_frozen_value(strategy):
    assert pickle.loads(pickle.dumps(strategy)) == strategy
    with pytest.raises(dataclasses.FrozenInstanceError):
        strategy.anything = 1


def test_refuses_a_bad_value_of_every_setting(strategy):
    for setting in dataclasses.fields(strategy):
        with pytest.raises(ValueError, match="nonsense"):
            dataclasses.replace(strategy, **{setting.name: "nonsense"})


def test_finds_clean_clusters_and_repeats_itself(strategy):
    model = fit(strategy, X)
    assert recovers(model, y) and model.mixture_ == fit(strategy, X).mixture_
    assert model.path_.chosen in model.path_.steps
    for step in model.path_:
        assert np.isfinite(step.score) and step.mixture.weights.sum() == pytest.approx(1)


@pytest.mark.parametrize("size", [1, 2, 5])
def test_honours_a_fixed_size(strategy, size):
    assert fit(strategy, X, size).n_clusters_ == size


def test_ignores_row_order_and_units(strategy, rng):
    table = random_mixture(rng, 3, 3).sample(200, rng)
    order = rng.permutation(200)
    scale = np.array([1e-6, 1, 1e7]) if getattr(strategy, "standardise", True) else np.ones(3)
    plain, other = fit(strategy, table), fit(strategy, (table[order] + 100) * scale)
    assert_array_equal(plain.labels_[order], other.labels_)
    assert_allclose(other.mixture_.means / scale - 100, plain.mixture_.means, atol=1e-5)


def test_weights_are_repeats(strategy, rng):
    weights = rng.integers(0, 4, len(X))
    weighted, repeated = (
        fit(strategy, X, sample_weight=weights),
        fit(strategy, X.repeat(weights, 0)),
    )
    assert same_partition(weighted.labels_.repeat(weights), repeated.labels_)
    assert_allclose(weighted.mixture_.covariances, repeated.mixture_.covariances, atol=1e-6)


@pytest.mark.parametrize(
    "table",
    [
        np.r_[X, np.tile(X[0], (200, 1))],
        np.repeat(X[::100], 20, axis=0),
        np.c_[X, np.full(300, 5.0)],
        np.c_[X, X.sum(axis=1)] * 1e6,
        np.ones((50, 2)),
        X[:2],
        X.reshape(6, 100),
    ],
    ids=[
        "one row repeated",
        "three rows",
        "constant",
        "collinear",
        "all equal",
        "two rows",
        "wide",
    ],
)
def test_is_never_singular(strategy, table):
    model = fit(strategy, table)
    assert np.isfinite(model.score_samples(table)).all()
    assert_allclose(model.predict_proba(table).sum(axis=1), 1)


def test_a_bar_shows_on_long_fits_only(capsys, monkeypatch):
    MixtureClusterer(progress=False).fit(X)  # so that there is no compiling to announce
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(progress, "PATIENCE", 1e6)
    MixtureClusterer().fit(X)
    monkeypatch.setattr(progress, "PATIENCE", 0)
    MixtureClusterer(progress=False).fit(X)
    assert capsys.readouterr() == ("", "")
    MixtureClusterer().fit(X)
    assert "Fitting by rem" in capsys.readouterr().err


def test_an_interrupt_stops_every_worker_and_keeps_the_last_fit():
    started, stopped = [], threading.Semaphore(0)

    class Endless:
        def steps(self, problem, rng):
            components = Mixture([1], [[0, 0]], [np.eye(2)]).components()

            def spin(task):
                started.append(task)
                try:
                    if task == 0:
                        _thread.interrupt_main()
                    for _ in range(10**7 if task else 1):
                        components.statistics(problem.rows)
                finally:
                    stopped.release()

            return in_parallel(spin, range(4))

    model = MixtureClusterer().fit(X)
    with pytest.raises(KeyboardInterrupt):
        model.set_params(strategy=Endless()).fit(X[:100])
    assert all(stopped.acquire(timeout=20) for _ in started)
    assert recovers(model, y)


def test_a_strategy_that_misses_the_size_is_reported():
    class One:
        def steps(self, problem, rng):
            yield Step(Mixture([1], [[0, 0]], [np.eye(2)]))

    with pytest.raises(ValueError, match=r"'One' found no model of size 3. Its sizes were \[1\]"):
        fit(One(), X, 3)


def test_scores_are_in_the_users_units():
    model = fit("em", X * 1000)
    likelihood = model.path_.chosen.evidence.log_likelihood
    assert likelihood == pytest.approx(model.score(X * 1000) * 300, abs=0.1)
