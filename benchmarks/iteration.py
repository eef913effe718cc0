"""Time per EM iteration through GaussianMixture.fit, and how many times longer each peer takes.

Clusters overlap. Each figure is the difference between a long fit and a short one from the same
given start, so the start is not counted. gmmx works in float32 whatever it is given.
"""

from functools import partial

import numpy as np
import sklearn.mixture
from common import report, timed

import mixnb

SHAPES = [(300, 4, 3), (200_000, 2, 16), (100_000, 8, 16), (50_000, 32, 16), (10_000, 128, 8)]
BETWEEN = [(2000, 3, 5), (20_000, 5, 10), (30_000, 16, 6), (20_000, 64, 8)]


def overlapping(n, d, size):
    rng = np.random.default_rng(0)
    means = rng.normal(0, 2 / d**0.5, (size, d))
    return rng.normal(size=(n, d)) + means[rng.integers(size, size=n)], means


def start_for(means, family):
    size, d = means.shape
    precisions = {
        "full": np.tile(np.eye(d), (size, 1, 1)),
        "tied": np.eye(d),
        "diag": np.ones((size, d)),
    }
    return {
        "weights_init": np.full(size, 1 / size),
        "means_init": means,
        "precisions_init": precisions[family],
    }


def by_class(library, X, means, family, rounds):
    settings = {"covariance_type": family, "max_iter": rounds, "tol": 0, "reg_covar": 1e-6}
    library.GaussianMixture(len(means), **settings, **start_for(means, family)).fit(X)


def by_mlpack(X, means, family, rounds):
    import mlpack

    options = {
        "diagonal_covariance": family == "diag",
        "tolerance": 0.0,
        "kmeans_max_iterations": 1,
        "seed": 1,
    }
    mlpack.gmm_train(input_=X.astype(float), gaussians=len(means), max_iterations=rounds, **options)


def by_gmmx(X, means, family, rounds):
    import gmmx

    start = start_for(means, family)
    model = gmmx.GaussianMixtureModelJax.from_squeezed(
        means, start["precisions_init"], start["weights_init"], family
    )
    result = gmmx.EMFitter(max_iter=rounds, tol=0).fit(x=X, gmm=model)
    assert int(result.n_iter) == rounds


def by_pomegranate(X, means, family, rounds):
    import torch
    from pomegranate.distributions import Normal
    from pomegranate.gmm import GeneralMixtureModel

    starts = zip(
        means.astype(X.dtype),
        start_for(means, family)["precisions_init"].astype(X.dtype),
        strict=True,
    )
    parts = [Normal(mean, covariance, family) for mean, covariance in starts]
    GeneralMixtureModel(parts, max_iter=rounds, tol=-np.inf).fit(torch.from_numpy(X))


OURS = partial(by_class, mixnb)
PEERS = {
    "scikit-learn": partial(by_class, sklearn.mixture),
    "mlpack": by_mlpack,
    "gmmx": by_gmmx,
    "pomegranate": by_pomegranate,
}


def per_iteration(fit, X, means, family="full"):
    """Milliseconds."""
    extra = int(np.clip((3e8 if fit is OURS else 3e6) / (X.size * len(means)), 8, 3000))
    repeats = 3 if fit is OURS or len(X) < 5000 else 2  # the first call warms up, and gmmx compiles
    short, long = (
        timed(fit, X, means, family, rounds, repeats=repeats)[1] for rounds in (2, 2 + extra)
    )
    return 1e3 * (long - short) / extra


def compare(n, d, size, family="full", dtype="float64", peers=tuple(PEERS)):
    X, means = overlapping(n, d, size)
    row = {"shape": f"{n} x {d}, {size}", "family": family, "type": dtype}
    row["ms"] = per_iteration(OURS, X.astype(dtype), means, family)
    for name in ["scikit-learn"] if family == "tied" else peers:  # only it has that family
        if name == "gmmx" and d > 8:  # it has hung on wider tables
            continue
        row[name] = per_iteration(PEERS[name], X.astype(dtype), means, family) / row["ms"]
    return row


def with_gaps(n):
    X, means = overlapping(n, 10, 8)
    gappy = np.where(np.random.default_rng(1).random(X.shape) < 0.1, np.nan, X)
    return {
        "rows x 10": n,
        "10% missing, over complete": per_iteration(OURS, gappy, means)
        / per_iteration(OURS, X, means),
    }


if __name__ == "__main__":
    report(
        [compare(*shape) for shape in SHAPES]
        + [compare(*shape, peers=["scikit-learn"]) for shape in BETWEEN]
    )
    others = [("diag", "float64"), ("tied", "float64"), ("full", "float32")]
    report([compare(*shape, *other) for other in others for shape in SHAPES[::2]])
    report([with_gaps(n) for n in (2000, 20_000, 200_000)])
