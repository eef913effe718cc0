"""GaussianMixture on a GPU, beside scikit-learn's array API path and mixnb's compiled pass.

All three get 64-bit floats and the same start. An iteration's time is the difference between a long fit
and a short one, so it leaves out what each does once. "fit" is the whole of the long fit. It needs a
CUDA device, and PyTorch or CuPy.
"""

import os
import sys

os.environ["SCIPY_ARRAY_API"] = "1"  # scikit-learn's path needs it before SciPy is imported

import numpy as np
from common import report, timed
from sklearn import config_context, mixture

import mixnb

SHAPES = [
    (100_000, 5, 8),
    (5_000_000, 5, 8),
    (2_000_000, 16, 16),
    (500_000, 64, 16),
    (100_000, 256, 10),
]
SHORT, LONG = 2, 32


def to_device(library):
    if library == "cupy":
        import cupy

        return cupy.asarray
    import torch

    return lambda values: torch.asarray(values, device="cuda")


def times(estimator, X, start):
    """Milliseconds for an iteration, a whole fit and the scores, and the mean log-likelihood."""

    def fit(max_iter):
        settings = {"tol": 0, "reg_covar": 1e-6, "max_iter": max_iter, "init_params": "random"}
        return estimator(len(start["weights_init"]), **settings, **start).fit(X)

    fit(SHORT)
    (_, short), (model, long) = (timed(fit, count, repeats=2) for count in (SHORT, LONG))
    _, scoring = timed(lambda: float(model.score_samples(X)[0]), repeats=2)
    found = {"iteration ms": 1000 * (long - short) / (LONG - SHORT), "fit ms": 1000 * long}
    return found | {"scores ms": 1000 * scoring, "likelihood": float(model.lower_bound_)}


if __name__ == "__main__":
    put, rng, lines = (
        to_device(sys.argv[1] if sys.argv[1:] else "torch"),
        np.random.default_rng(0),
        [],
    )
    for n, d, size in SHAPES:
        centres = 3 * rng.normal(size=(size, d)) / d**0.5
        X = centres[rng.integers(size, size=n)] + rng.normal(size=(n, d))
        start = {"weights_init": np.full(size, 1 / size), "means_init": X[:size].copy()}
        start["precisions_init"] = np.tile(np.eye(d), (size, 1, 1))
        found = {"mixnb, processor": times(mixnb.GaussianMixture, X, start)}
        found["mixnb, GPU"] = times(mixnb.GaussianMixture, put(X), start)
        with config_context(array_api_dispatch=True):
            moved = {name: put(values) for name, values in start.items()}
            found["scikit-learn, GPU"] = times(mixture.GaussianMixture, put(X), moved)
        lines += [{"shape": f"{n:,} x {d}, K={size}", "by": by} | own for by, own in found.items()]
    report(lines)
