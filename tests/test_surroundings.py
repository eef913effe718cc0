"""mixnb among its surroundings: Ctrl-C, containers, logs, scikit-learn's settings and plugins."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import warnings
from dataclasses import dataclass
from types import SimpleNamespace

import joblib
import numba
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import ESTIMATORS, ROOT, X, fitted, y
from threadpoolctl import threadpool_limits

import mixnb
from mixnb.base import threads
from mixnb.inference import progress

pytestmark = pytest.mark.filterwarnings("ignore::mixnb.DataWarning")


@pytest.fixture(params=ESTIMATORS)
def kind(request):
    return request.param


def in_python(program, **variables):
    command = [sys.executable, "-c", program]
    run = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run.stdout.strip()


@pytest.mark.parametrize("job", ["fit", "predict"])
def test_ctrl_c_is_always_a_keyboard_interrupt(kind, job, rng):
    table = np.where(rng.random((1500, 20)) < 0.1, np.nan, rng.normal(size=(1500, 20)))
    labels = np.arange(1500) % 2
    model = fitted(kind, table[:60], labels[:60])
    model.predict(table[:5])
    with threadpool_limits(1):
        for delay in rng.uniform(0.02, 0.1, 5):
            timer = threading.Timer(delay, signal.raise_signal, [signal.SIGINT])
            with pytest.raises(KeyboardInterrupt):
                timer.start()
                for _ in range(1000):
                    fitted(kind, table, labels) if job == "fit" else model.predict(table)
            timer.join()


def test_it_runs_where_no_cache_can_be_written():
    program = """
from numba.core import caching
def refuse(self):
    raise PermissionError
caching._CacheLocator.ensure_cache_path = refuse
import mixnb
print(mixnb.Mixture([1], [0], [1]).pdf(0).round(4))
"""
    assert in_python(program) == "[0.3989]"


@pytest.mark.parametrize("quota", [1, 3])
def test_a_cpu_quota_limits_the_threads(quota, monkeypatch):
    assert threads._usable_cores() == joblib.cpu_count()  # which reads a container's quota
    monkeypatch.setattr(threads, "_usable_cores", lambda: quota)
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 8)
    monkeypatch.setattr(numba, "get_num_threads", lambda: 8)
    threads.thread_limit()  # loads the libraries whose limits are set next
    with threadpool_limits(8):
        assert threads.thread_limit() == quota


def test_a_log_gets_no_bar_and_a_terminal_counts_iterations(kind, capsys, monkeypatch):
    monkeypatch.setattr(progress, "PATIENCE", 0)
    fitted(kind, X, y)
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    fitted(kind, X, y)
    assert re.search(r"Fitting .*: [1-9]\d* EM iterations", capsys.readouterr().err)


@pytest.mark.parametrize("through_a_pipeline", [False, True])
def test_warnings_point_at_the_caller(kind, through_a_pipeline):
    model = ESTIMATORS[kind]()
    model = make_pipeline("passthrough", model) if through_a_pipeline else model
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.fit(np.c_[X, np.ones(300)], y)
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("kind", ["clusterer", "density", "classifier", "regressor"])
def test_a_summary_counts_every_row(kind):
    assert "301 rows" in fitted(kind, np.r_[X, [[1e6, 0]]], np.r_[y, 0]).summary().title


def test_a_pipeline_scores_with_metadata_routing(kind):
    pipeline = make_pipeline(StandardScaler(), ESTIMATORS[kind]()).fit(X, y)
    expected, weights = pipeline.score(X, y), 1 + np.arange(300) % 3
    with sklearn.config_context(enable_metadata_routing=True):
        assert pipeline.score(X, y) == expected
        pipeline[-1].set_score_request(sample_weight=True)
        weighted = pipeline.score(X, y, sample_weight=weights)
    assert weighted == pytest.approx(pipeline.score(X.repeat(weights, 0), y.repeat(weights)))


def test_an_estimator_shows_as_text_when_asked(kind):
    for model in (ESTIMATORS[kind](), fitted(kind, X, y)):
        assert "text/html" in model._repr_mimebundle_()
        with sklearn.config_context(display="text"):
            assert model._repr_mimebundle_() == {"text/plain": repr(model)}


KEYS = (
    "held_out,held out,converged,family,status,experts,fits,directions,noise columns,graph,role,bic"
)


@pytest.mark.parametrize("value", [-3.2, False, "stalled"])
@pytest.mark.parametrize("kind", ["clusterer", "density", "classifier", "regressor"])
def test_a_plugins_info_is_never_acted_on(kind, value):
    @dataclass
    class Chatty:
        info: dict

        def steps(self, problem, rng):
            for step in mixnb.EM(range(1, 4)).steps(problem, rng):
                yield mixnb.Step(step.mixture, info=self.info)

    quiet, chatty = (
        ESTIMATORS[kind](strategy=Chatty(info)).fit(X, y)
        for info in ({}, dict.fromkeys(KEYS.split(","), value))
    )
    assert chatty.summary().facts == quiet.summary().facts
    assert np.array_equal(chatty.predict(X), quiet.predict(X))
    if kind != "classifier":
        assert chatty.plot("criterion").get_xlabel() == "components"
        assert (chatty.path_.to_frame()["held_out"] == value).all()


@dataclass
class Unhashable:
    diagonal: bool = False

    def estimate(self, counts, scatters, previous):
        return scatters / counts[:, None, None]

    def n_parameters(self, n_components, d):
        return n_components * d * (d + 1) // 2


@pytest.mark.parametrize(
    "model",
    [
        mixnb.MixtureDensity(strategy=mixnb.Merge(families=[Unhashable()])),
        mixnb.MixtureClusterer(strategy=mixnb.Merge(families=[Unhashable(), "VVI"])),
        mixnb.MixtureClusterer(strategy=mixnb.REM(families=[Unhashable()])),
        mixnb.MixtureDensity(strategy=mixnb.EM(covariance=Unhashable())),
        mixnb.GaussianMixture(3, covariance_type=Unhashable()),
    ],
)
def test_a_family_may_be_a_plain_dataclass(model):
    assert model.fit(X).mixture_.n_components == 3 and "3" in str(model.summary())


@pytest.mark.parametrize("name", [np.nan, np.inf, ("a", np.nan)])
def test_a_name_that_json_lacks_is_saved_as_valid_json(name, tmp_path):
    mixture = mixnb.Mixture([1], [[0, 0]], [np.eye(2)], [name, "b"])
    mixture.save(tmp_path / "m.json")
    json.loads((tmp_path / "m.json").read_text(), parse_constant=pytest.fail)
    assert mixnb.Mixture.load(tmp_path / "m.json") == mixture


def test_no_stored_output_holds_a_path():
    for path in (ROOT / "nbs").rglob("*.ipynb"):
        for cell in json.loads(path.read_text("utf-8"))["cells"]:
            assert not re.search(r"/[\w/.-]+\.py\b", json.dumps(cell.get("outputs"))), path


def test_a_nan_name_in_a_frame_is_fitted_and_saved(tmp_path):
    mixture = mixnb.MixtureDensity().fit(pd.DataFrame(X, columns=["a", np.nan])).mixture_
    mixture.save(tmp_path / "m.json")
    assert np.array_equal(mixnb.Mixture.load(tmp_path / "m.json").logpdf(X), mixture.logpdf(X))


def test_a_logger_may_stand_in_for_standard_error(monkeypatch):
    monkeypatch.setattr(sys, "stderr", SimpleNamespace(write=len, flush=int))
    assert mixnb.MixtureClusterer().fit(X).n_clusters_ == 3
