"""Tables of other array libraries."""

import array_api_strict as strict
import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from support import ESTIMATORS, X, answers, fitted, random_mixture, seeds, y

import mixnb
from mixnb.data.devices import DeviceTable, to_host
from mixnb.data.source import Source
from mixnb.inference import device_pass
from mixnb.inference.passes import evaluate, statistics

ELSEWHERE = strict.Device("device1")  # NumPy may not read it directly


def on_device(values, **options):
    return strict.asarray(np.array(values), device=ELSEWHERE, **options)


def check_the_pass(convert, rng):
    table = rng.normal(1e6, 3, (2500, 4))
    table[:, 1] = 5  # a column that is not used
    weights, components = rng.random(2500), random_mixture(rng, 3, 3).components()
    host = Source(table, weights).standardised().without(np.array([3, 2400]))
    device = Source(DeviceTable(convert(table)), weights, host.coordinates, ignored=host.ignored)
    blur, clusters = np.full(3, 0.1), np.array([1, 0, 1])
    assert device.stays_on_device
    for ours, plain in zip(
        *(statistics(components, own, blur=blur) for own in (host, device)), strict=True
    ):
        assert_allclose(plain, ours, rtol=1e-7, atol=1e-6)
    found = (evaluate(components, own, clusters, probabilities=True) for own in (host, device))
    for ours, plain in zip(*found, strict=True):
        assert_allclose(*(np.delete(own, host.ignored, 0) for own in (plain, ours)), atol=1e-7)


@given(seeds)
def test_the_two_passes_agree(seed):
    check_the_pass(on_device, np.random.default_rng(seed))


def test_they_agree_in_pytorch_and_in_several_blocks(rng, monkeypatch):
    monkeypatch.setattr(device_pass, "CELLS_AT_ONCE", 1)
    check_the_pass(pytest.importorskip("torch").asarray, rng)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_every_estimator_gives_the_same_answer_on_the_same_device(kind):
    model, expected = fitted(kind, on_device(X), y), fitted(kind, X, y)
    assert_allclose(answers(model, X), answers(expected, X), atol=1e-4)
    found = model.predict(on_device(X))
    assert found.device == ELSEWHERE
    assert_allclose(to_host(found), expected.predict(X), atol=1e-4)
    assert len(model.predict_frame(on_device(X))) == 300
    assert model.score(on_device(X), y) == pytest.approx(expected.score(X, y), abs=1e-4)


@pytest.mark.parametrize("estimator", [mixnb.GaussianMixture, mixnb.BayesianGaussianMixture])
def test_iterations_and_scores_bring_no_rows_back(estimator, monkeypatch):
    read, blocks = DeviceTable.__getitem__, []
    monkeypatch.setattr(DeviceTable, "__getitem__", lambda *both: blocks.append(1) or read(*both))
    counts = []
    for max_iter in 2, 30:
        with pytest.warns(match="converge"):
            model = estimator(3, tol=0, max_iter=max_iter).fit(on_device(X))
        counts.append(len(blocks))
        blocks.clear()
    model.predict_proba(on_device(X))
    assert counts[0] == counts[1] and not blocks


def test_gaps_weights_and_other_dtypes(rng):
    gappy, weights = np.where(rng.random(X.shape) < 0.1, np.nan, X), rng.integers(1, 4, 300)
    for table in gappy, X.astype(np.float32), (10 * X).astype(np.int32), X[:, 0]:
        model = mixnb.GaussianMixture(2).fit(on_device(table), sample_weight=on_device(weights))
        expected = mixnb.GaussianMixture(2).fit(table, sample_weight=weights)
        assert_allclose(model.means_, expected.means_, atol=1e-3)
        assert_allclose(
            to_host(model.impute(on_device(table))).ravel(),
            expected.impute(table).ravel(),
            atol=1e-3,
        )
    with pytest.raises(ValueError, match="infinity at row 1"):
        mixnb.GaussianMixture().fit(on_device([[0.0], [np.inf], [1]]))


def test_a_tensor_in_main_memory_gives_tensors():
    torch = pytest.importorskip("torch")
    table = torch.tensor(np.array(X), dtype=torch.float32, requires_grad=True)
    model = mixnb.MixtureClassifier().fit(table, torch.tensor(y))
    assert torch.equal(model.predict(table), torch.tensor(y))
    assert isinstance(mixnb.GaussianMixture(3).fit(table).score_samples(table), torch.Tensor)
