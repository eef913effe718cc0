import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.mixture import GaussianMixture
from support import random_mixture

from mixnb import registry
from mixnb.data.batch import Batch
from mixnb.inference.fitter import Fitter
from mixnb.inference.passes import nearest_stats, stats_of_groups
from mixnb.inference.updates import MaximumLikelihood

FAMILIES = [name for name in registry.names("covariance") if name.isupper()]


@pytest.fixture
def rows(rng):
    return Batch(random_mixture(rng, 3, 3, spread=1.5).sample(400, rng))


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize("name", FAMILIES)
def test_likelihood_never_falls(rows, name, frozen):
    family, centres = registry.resolve("covariance", name), rows.values[:3]
    fitter = Fitter(rows, MaximumLikelihood(family, np.full(3, 0.01), frozen_means=frozen))
    sums, previous, history = nearest_stats(rows, centres), None, []
    for _ in range(25):
        components = fitter.maximise(sums, previous)
        sums, previous = fitter.expect(components), components
        history.append(sums.log_likelihood)
    assert np.diff(history).min() > -1e-8 and history[-1] > history[0]
    assert (components.means == centres).all() == frozen


@pytest.mark.parametrize("name", FAMILIES)
def test_parameter_count_is_the_dimension_of_the_family(name, rng):
    family, counts = registry.resolve("covariance", name), np.array([5.0, 7.0, 9.0])
    scatters = random_mixture(rng, 3, 3).covariances * counts[:, None, None]

    def estimate(scatters):
        covariances = None
        for _ in range(200):
            covariances = family.estimate(counts, scatters, covariances)
        return covariances.ravel()

    nudges = [1e-5 * (n + n.mT) for n in rng.normal(size=(24, 3, 3, 3))]
    moves = [estimate(scatters + nudge) - estimate(scatters - nudge) for nudge in nudges]
    assert np.linalg.matrix_rank(moves, tol=1e-9) == family.n_parameters(3, 3)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", ["full", "tied", "diag", "spherical"])
def test_matches_scikit_learn(rows, name):
    peer = GaussianMixture(
        3, covariance_type=name, max_iter=1, tol=0, warm_start=True, random_state=0
    )
    shares = peer.fit(rows.values).predict_proba(rows.values)
    peer.set_params(max_iter=10).fit(rows.values)
    family = registry.resolve("covariance", name)
    fitter = Fitter(
        rows, MaximumLikelihood(family, np.full(3, 1e-6)), blurred=False, max_iter=10, tol=0
    )
    fit = fitter.run(stats_of_groups(rows, shares, np.zeros((3, 3))))
    assert_allclose(fit.components.means, peer.means_, atol=1e-9)
    assert_allclose(registry.get("criterion", "bic")(fit.evidence), peer.bic(rows.values))
    assert_allclose(registry.get("criterion", "aic")(fit.evidence), peer.aic(rows.values))
