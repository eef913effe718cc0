"""Time per EM iteration beside scikit-learn, on overlapping clusters with full covariances.

Each figure is the difference between a long fit and a short one, so starts are not counted.
"""

import numpy as np
from common import report, timed
from sklearn.mixture import GaussianMixture

import mixnb

SHAPES = [(300, 4, 3), (200_000, 2, 16), (100_000, 8, 16), (50_000, 32, 16), (10_000, 128, 8)]


def per_iteration(make, X, extra):
    short, long = (timed(make(n).fit, X, repeats=3)[1] for n in (10, 10 + extra))
    return (long - short) / extra


def compare(n, d, size):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d)) + rng.normal(0, 2 / d**0.5, (size, d))[rng.integers(size, size=n)]

    def ours(rounds):
        em = mixnb.EM(size, init="k-means++", n_init=1, max_iter=rounds, tol=0)
        return mixnb.MixtureClusterer(strategy=em, random_state=0, progress=False)

    def theirs(rounds):
        return GaussianMixture(
            size, init_params="k-means++", max_iter=rounds, tol=0, random_state=0
        )

    extra = 2000 if n < 1000 else 20
    mine, peer = per_iteration(ours, X, extra), per_iteration(theirs, X, extra)
    return {
        "shape": f"{n} x {d}, {size}",
        "ms": 1e3 * mine,
        "peer ms": 1e3 * peer,
        "ratio": peer / mine,
    }


if __name__ == "__main__":
    report([compare(*shape) for shape in SHAPES])
