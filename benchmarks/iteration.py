"""Time per EM iteration through GaussianMixture.fit, beside scikit-learn and mlpack.

Clusters overlap. Each figure is the difference between a long fit and a short one from the same
given start, so the start is not counted.
"""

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


def per_iteration(library, X, means, family="full"):
    size, d = means.shape
    precisions = {
        "full": np.tile(np.eye(d), (size, 1, 1)),
        "tied": np.eye(d),
        "diag": np.ones((size, d)),
    }
    start = {
        "weights_init": np.full(size, 1 / size),
        "means_init": means,
        "precisions_init": precisions[family],
    }
    extra = int(np.clip((2e8 if library is mixnb else 1e7) / (X.size * size), 6, 2000))

    def seconds(rounds):
        model = library.GaussianMixture(
            size, covariance_type=family, max_iter=rounds, tol=0, reg_covar=1e-6, **start
        )
        return timed(model.fit, X, repeats=3 if library is mixnb or len(X) < 5000 else 1)[1]

    return 1e3 * (seconds(2 + extra) - seconds(2)) / extra


def by_mlpack(X, size, family):
    import mlpack

    def seconds(rounds):
        options = {
            "diagonal_covariance": family == "diag",
            "tolerance": 0.0,
            "kmeans_max_iterations": 1,
            "seed": 1,
        }
        return timed(
            lambda: mlpack.gmm_train(
                input_=X.copy(), gaussians=size, max_iterations=rounds, **options
            )
        )[1]

    extra = 500 if len(X) < 5000 else 6
    return 1e3 * (seconds(2 + extra) - seconds(2)) / extra


def compare(n, d, size, family="full", dtype="float64"):
    X, means = overlapping(n, d, size)
    mine, peer = (
        per_iteration(library, X.astype(dtype), means, family)
        for library in (mixnb, sklearn.mixture)
    )
    other = by_mlpack(X, size, family) if family != "tied" and dtype == "float64" else np.nan
    shape = f"{n} x {d}, {size}"
    return {
        "shape": shape,
        "family": family,
        "type": dtype,
        "ms": mine,
        "x scikit-learn": peer / mine,
        "x mlpack": other / mine,
    }


def with_gaps(n):
    X, means = overlapping(n, 10, 8)
    gappy = np.where(np.random.default_rng(1).random(X.shape) < 0.1, np.nan, X)
    return {
        "rows x 10": n,
        "10% missing, over complete": per_iteration(mixnb, gappy, means)
        / per_iteration(mixnb, X, means),
    }


if __name__ == "__main__":
    report([compare(*shape) for shape in SHAPES + BETWEEN])
    others = [("diag", "float64"), ("tied", "float64"), ("full", "float32")]
    report([compare(*shape, *other) for other in others for shape in SHAPES[::2]])
    report([with_gaps(n) for n in (2000, 20_000, 200_000)])
