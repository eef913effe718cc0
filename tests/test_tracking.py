"""Measurements, and mixtures as intensities."""

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from support import X, random_mixture, seeds

import mixnb
from mixnb import Mixture

THREE = Mixture([0.5, 2, 0.01], [[0, 0], [5, 1], [9, 9]], [np.eye(2)] * 3, ["a", "b"])


@given(seeds)
def test_one_component_takes_a_kalman_step(seed):
    rng = np.random.default_rng(seed)
    prior, noise = random_mixture(rng, 1, 4), random_mixture(rng, 1, 2)
    (mean,), (P,), H, z, (R,) = (
        prior.means,
        prior.covariances,
        rng.normal(size=(2, 4)),
        noise.means[0],
        noise.covariances,
    )
    S = H @ P @ H.T + R
    gain = P @ H.T @ np.linalg.inv(S)
    posterior, log_likelihood = prior.update(z, H, R)
    assert_allclose(posterior.means[0], mean + gain @ (z - H @ mean), atol=1e-10)
    assert_allclose(posterior.covariances[0], P - gain @ H @ P, atol=1e-10)
    assert log_likelihood == pytest.approx(multivariate_normal(H @ mean, S).logpdf(z))


@given(seeds)
def test_an_update_is_bayes_rule(seed):
    rng = np.random.default_rng(seed)
    prior, H, z, x = (
        3 * random_mixture(rng, 4, 3),
        rng.normal(size=(1, 3)),
        0.7,
        rng.normal(size=(5, 3)),
    )
    posterior, log_likelihood = prior.update(z, H, 0.5)
    joint = prior.logpdf(x) + multivariate_normal(z, 0.5).logpdf(x @ H.T)
    assert_allclose(posterior.logpdf(x) + log_likelihood, joint, atol=1e-8)


def test_a_very_exact_or_very_far_report_does_no_harm():
    posterior, log_likelihood = THREE.update([1e4, 0], np.eye(2), 1e-18 * np.eye(2))
    assert posterior.weights.tolist() == [0, 0, 1] and -1e8 < log_likelihood < -1e7
    assert_allclose(posterior.covariances[2], 1e-18 * np.eye(2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2], [[1, 0]], 1), "z must be"),
        ((1, [[1, 0]], -1), "R must be"),
        ((np.nan, [[1, 0]], 1), "finite"),
    ],
)
def test_a_bad_measurement(arguments, message):
    with pytest.raises(ValueError, match=message):
        THREE.update(*arguments)


def test_scaling_pruning_and_selecting():
    assert np.float64(2) * THREE == THREE * 2 == THREE / 0.5 != THREE
    assert (2 * THREE).weights.tolist() == [1, 4, 0.02]
    assert THREE.prune(0.5) == THREE.select([0, 1]) == THREE.select(THREE.weights > 0.1)
    assert THREE.select(slice(None, None, -1)).weights.tolist() == [0.01, 2, 0.5]
    assert THREE.select(-1).means.tolist() == [[9, 9]] and THREE.select(1).columns == ("a", "b")
    assert 0 * THREE == THREE.prune(5) == THREE.select([]) == Mixture.empty(2, ["a", "b"])
    for call in (lambda: THREE * -1), (lambda: THREE.select([3])), (lambda: THREE.prune(np.nan)):
        with pytest.raises(ValueError, match="must be|Cannot select"):
            call()


@pytest.mark.parametrize("options", [{"components": "student"}, {"components": "factor"}, {}])
def test_any_components_can_be_scaled_and_selected(options):
    table = np.c_[X, np.exp(X[:, 0] / 3)]
    mixture = mixnb.MixtureDensity(2, strategy="em", **options).fit(table).mixture_
    parts = [3 * mixture.select(k) for k in (0, 1)]
    assert_allclose(sum(part.pdf(table) for part in parts), 3 * mixture.pdf(table))


def test_an_empty_intensity_goes_through_a_filter(tmp_path):
    empty = Mixture.empty(2, ["a", "b"])
    assert empty + THREE == THREE + empty == THREE and empty + empty == empty
    assert (
        empty.affine(np.eye(2)).n_components == empty.affine(1, noise=np.eye(2)).n_components == 0
    )
    assert 2 * empty == empty.prune(1) == empty.reduce(3) == empty.merge() == empty
    assert empty.update(1, [[1, 0]], 1) == (empty, -np.inf) and empty.total_weight == 0
    assert_array_equal(empty.pdf(X[:2]), [0, 0])
    empty.save(tmp_path / "m.json")
    assert Mixture.load(tmp_path / "m.json") == empty and "n_components=0" in empty._repr_html_()


NEED_A_COMPONENT = {
    "sample": (),
    "mean": (),
    "modes": (),
    "normalised": (),
    "entropy": (),
    "closeness": (),
    "to_sklearn": (),
    "plot": (),
    "responsibilities": ([0, 0],),
    "impute": ([0, np.nan],),
    "condition": ({0: 1},),
    "product": (THREE,),
    "kl_divergence": (THREE,),
    "l2_distance": (THREE,),
}


@pytest.mark.parametrize("name", NEED_A_COMPONENT)
def test_an_empty_intensity_refuses_the_rest(name):
    with pytest.raises(ValueError, match="empty"):
        getattr(Mixture.empty(2), name)(*NEED_A_COMPONENT[name])
