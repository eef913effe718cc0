"""Tables and slow, obvious mathematics that several test files share."""

from pathlib import Path

import numpy as np
from hypothesis import strategies as st
from scipy.linalg import solve_triangular
from sklearn.metrics import adjusted_rand_score

import mixnb
from mixnb import Mixture

ROOT = Path(__file__).parent.parent
seeds = st.integers(0, 2**31)

# Three clean, round clusters.
y = np.repeat([0, 1, 2], 100)
X = np.array([[0, 0], [8, 0], [0, 8]])[y] + np.random.default_rng(0).normal(size=(300, 2))
X.flags.writeable = False


def random_mixture(rng, size, d, spread=2.0):
    roots = np.eye(d) + 0.5 * rng.normal(size=(size, d, d)) / np.sqrt(d)
    covariances = roots @ roots.mT + 0.1 * np.eye(d)
    return Mixture(
        rng.dirichlet(np.full(size, 5)), spread * rng.normal(size=(size, d)), covariances
    )


def slow_log_joint(components, rows):
    columns = []
    for weight, mean, covariance in zip(
        components.weights, components.means, components.covariances, strict=True
    ):
        root = np.linalg.cholesky(covariance)
        z = solve_triangular(root, (rows - mean).T, lower=True)
        constant = np.log(weight) - np.log(np.diag(root) * np.sqrt(2 * np.pi)).sum()
        columns.append(constant - (z**2).sum(axis=0) / 2)
    return np.array(columns).T


def same_partition(first, second):
    return adjusted_rand_score(first, second) == 1


def recovers(model, truth):
    labels = model.labels_[: len(truth)]
    return model.n_clusters_ == len(set(truth)) and adjusted_rand_score(truth, labels) > 0.99


ESTIMATORS = {
    "clusterer": mixnb.MixtureClusterer,
    "density": mixnb.MixtureDensity,
    "classifier": mixnb.MixtureClassifier,
    "regressor": mixnb.MixtureRegressor,
    "gaussian": lambda: mixnb.GaussianMixture(len(set(y))),
}


def fitted(kind, table, labels, **options):
    """Any of the estimators, fitted. The regressor's target is the labels as numbers."""
    model = ESTIMATORS[kind]()
    if kind == "gaussian" and not hasattr(labels, "dask"):
        model.set_params(n_components=max(1, len(np.unique(labels))))
    return model.fit(table, labels if kind in ("classifier", "regressor") else None, **options)


def answers(model, table):
    """Numbers for each row that do not depend on the units of the table."""
    if isinstance(model, mixnb.MixtureRegressor):
        return model.predict(table)
    if isinstance(model, mixnb.MixtureDensity):
        return model.score_samples(table) - model.score_samples(table).mean()
    return np.asarray(model.predict_proba(table)).max(axis=1)
