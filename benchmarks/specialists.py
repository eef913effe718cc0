"""Errors, selections, variational Bayes and a filter's step, each beside its specialist package.

Every package runs with its own defaults, and is told the number of components. The likelihood is the
mean over the fitted rows, worked out here in the same way for all.
"""

import datetime

import numpy as np
import pygmmis
from astroML.density_estimation import XDGMM
from common import report, timed
from sklearn import mixture
from stonesoup.hypothesiser.distance import DistanceHypothesiser
from stonesoup.hypothesiser.gaussianmixture import GaussianMixtureHypothesiser
from stonesoup.measures import Mahalanobis
from stonesoup.mixturereducer.gaussianmixture import GaussianMixtureReducer
from stonesoup.models.measurement.linear import LinearGaussian
from stonesoup.models.transition.linear import LinearGaussianTimeInvariantTransitionModel
from stonesoup.predictor.kalman import KalmanPredictor
from stonesoup.types.detection import Detection
from stonesoup.types.state import TaggedWeightedGaussianState
from stonesoup.updater.kalman import KalmanUpdater
from stonesoup.updater.pointprocess import PHDUpdater

import mixnb
from mixnb import Mixture

rng = np.random.default_rng(0)
MOST_FOR_ASTROML = 5000  # rows; it inverts each matrix in a Python loop, and takes minutes on more


def truth_of(d, size):
    roots = np.eye(d) + 0.4 * rng.normal(size=(size, d, d)) / d**0.5
    means = 6 * rng.normal(size=(size, d)) / d**0.5
    return Mixture(rng.dirichlet(np.full(size, 8)), means, 0.6 * roots @ roots.mT)


def likelihood(found, X, S, selection):
    """The mean log-likelihood of the rows. The recorded share comes from a million draws."""
    T = found.covariances + S[:, None]
    gaps = (X[:, None] - found.means)[..., None]
    squares = (gaps.mT @ np.linalg.solve(T, gaps))[..., 0, 0]
    logs = np.log(found.weights) - (squares + np.linalg.slogdet(2 * np.pi * T)[1]) / 2
    result = np.logaddexp.reduce(logs, axis=1).mean()
    if selection is None:
        return result
    draws = found.sample(10**6, 0)
    draws += np.random.default_rng(1).normal(size=draws.shape) * S[0].diagonal() ** 0.5
    return result - np.log(selection(draws).mean())


def by_astroml(X, S, size, _):
    model = XDGMM(size, random_state=0).fit(X, S)
    return Mixture(model.alpha, model.mu, model.V)


def by_pygmmis(X, S, size, selection):
    model, has_errors = pygmmis.GMM(K=size, D=X.shape[1]), S.any()
    known = {"covar": S if has_errors else None, "sel_callback": selection}
    if selection and has_errors:
        known["covar_callback"] = lambda rows: S[0]
    pygmmis.fit(model, X, init_method="kmeans", rng=np.random.RandomState(0), **known)
    return Mixture(model.amp, model.mean, model.covar)


def by_mixnb(X, S, size, selection):
    return mixnb.GaussianMixture(size).fit(X, errors=S, selection=selection).mixture_


def observed_fits():
    for n, d, size in (500, 2, 2), (5000, 3, 4), (30_000, 5, 6):
        truth = truth_of(d, size)
        edge = truth.means[:, 0].min() - 0.3
        for case in "errors", "selection", "both":
            # With a selection, every row has the same errors, as pygmmis's callback is simplest then.
            errors = (
                rng.uniform(0.2, 1, (n, d))
                if case == "errors"
                else np.full((n, d), 0.5 * (case == "both"))
            )
            X, S = rng.normal(truth.sample(n, rng), errors), errors[:, :, None] ** 2 * np.eye(d)
            selection = None if case == "errors" else lambda rows, edge=edge: rows[:, 0] > edge
            kept = selection(X) if selection else np.ones(n, bool)
            given = X[kept], S[kept], size, selection
            ours, seconds = timed(by_mixnb, *given, repeats=2)
            for peer in [by_pygmmis] + [by_astroml] * (case == "errors" and n <= MOST_FOR_ASTROML):
                theirs, their_seconds = timed(peer, *given)
                gain = likelihood(ours, *given[:2], selection) - likelihood(
                    theirs, *given[:2], selection
                )
                line = {"table": f"{n} x {d}, K={size}", "case": case, "peer": peer.__name__[3:]}
                yield line | {
                    "seconds": seconds,
                    "times faster": their_seconds / seconds,
                    "likelihood gain": gain,
                }


def variational_iterations():
    for n, d, size in (200_000, 5, 10), (1_000_000, 3, 8), (20_000, 30, 10):
        X = truth_of(d, size).sample(n, rng)
        for family in "full", "tied", "diag", "spherical":
            each = []
            for estimator in mixnb.BayesianGaussianMixture, mixture.BayesianGaussianMixture:
                settings = {
                    "n_components": size,
                    "covariance_type": family,
                    "tol": 0,
                    "reg_covar": 1e-6,
                }
                settings |= {"init_params": "random_from_data", "random_state": 0}
                counts = (2, 62) if estimator.__module__.startswith("mixnb") else (2, 7)
                short, long = (
                    timed(estimator(**settings, max_iter=m).fit, X, repeats=2)[1] for m in counts
                )
                each.append((long - short) / (counts[1] - counts[0]))
            yield {
                "table": f"{n} x {d}, K={size}",
                "family": family,
                "ms": 1000 * each[0],
                "times faster": each[1] / each[0],
            }


F, Q, H, R = np.eye(4) + np.eye(4, k=2), 0.01 * np.eye(4), np.eye(2, 4), np.eye(2)
DETECTION, CLUTTER, FAINT, KEPT = 0.9, 1e-3, 1e-4, 50


def our_step(intensity, reports):
    predicted = intensity.affine(F, noise=Q)
    intensity = (1 - DETECTION) * predicted
    for z in reports:
        posterior, log_likelihood = predicted.update(z, H, R)
        mass = DETECTION * np.exp(log_likelihood)
        intensity += posterior * (mass / (mass + CLUTTER))
    return intensity.prune(FAINT).reduce(KEPT, refine=False).total_weight


def their_step(intensity, reports):
    """Stone Soup's step, as its GM-PHD tutorial builds it, with a gate of four deviations."""
    then, sensor = datetime.datetime(2000, 1, 1), LinearGaussian(4, (0, 1), R)
    now, updater = then + datetime.timedelta(seconds=1), KalmanUpdater(sensor)
    predictor = KalmanPredictor(
        LinearGaussianTimeInvariantTransitionModel(transition_matrix=F, covariance_matrix=Q)
    )
    gate = DistanceHypothesiser(predictor, updater, Mahalanobis(), missed_distance=4)
    parts = enumerate(zip(*intensity.components(), strict=True))
    states = [
        TaggedWeightedGaussianState(m, P, timestamp=then, weight=w, tag=str(k))
        for k, (w, m, P) in parts
    ]
    detections = {Detection(z, timestamp=now, measurement_model=sensor) for z in reports}
    phd = PHDUpdater(
        updater, clutter_spatial_density=CLUTTER, prob_detection=DETECTION, prob_survival=1
    )
    reducer = GaussianMixtureReducer(prune_threshold=FAINT, max_number_components=KEPT)

    def step():
        hypotheses = GaussianMixtureHypothesiser(gate, order_by_detection=True).hypothesise(
            states, detections, timestamp=now
        )
        return sum(
            float(state.weight) for state in reducer.reduce(phd.update(hypotheses).components)
        )

    return timed(step)


def filter_steps():
    means = np.c_[rng.uniform(0, 200, (KEPT, 2)), rng.normal(size=(KEPT, 2))]
    intensity = Mixture(np.full(KEPT, 0.5), means, [np.eye(4)] * KEPT)
    for count in 1, 10, 40:
        reports = rng.normal((means @ F.T @ H.T)[:count])
        ours, seconds = timed(our_step, intensity, reports, repeats=5)
        theirs, their_seconds = min(
            (their_step(intensity, reports) for _ in range(3)), key=lambda pair: pair[1]
        )
        line = {"reports": count, "ms": 1000 * seconds, "times faster": their_seconds / seconds}
        yield line | {"targets": ours, "their targets": theirs}


if __name__ == "__main__":
    for lines in filter_steps, variational_iterations, observed_fits:
        report(list(lines()))
