"""The three routines that mixnb writes itself, beside SciPy's or scikit-learn's on the same work."""

import numpy as np
from common import report, timed
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax
from sklearn.cluster import KMeans

from mixnb.components.products import log_sum
from mixnb.data.batch import Batch
from mixnb.inference.starts import k_means
from mixnb.kernels.fused_pass import in_lanes
from mixnb.kernels.gate_step import GateOptimiser, _fixed_loss

rng = np.random.default_rng(0)


def compare(job, size, ours, theirs):
    own, other = (timed(call, repeats=20)[1] for call in (ours, theirs))
    return {"job": job, "rows": size, "mixnb, ms": 1e3 * own, "times longer": other / own}


def log_sum_exp(n):
    logs = rng.normal(size=n)
    return compare("log-sum-exp", n, lambda: log_sum(logs), lambda: logsumexp(logs))


def lloyd(n):
    X = rng.normal(size=(n, 4)) + 5 * rng.integers(2, size=(n, 4))
    rows = Batch(X)
    return compare("k-means", n, lambda: k_means(rows, 8, rng), lambda: KMeans(8, n_init=1).fit(X))


def gate_steps(n, n_steps=10):
    """Ten gate steps of two L-BFGS iterations. SciPy is given the same compiled loss."""
    phi = np.c_[np.ones(n), rng.normal(size=(n, 9))]
    targets = softmax(phi @ rng.normal(size=(10, 4)), axis=1).T @ phi
    design = in_lanes(phi), in_lanes(np.ones((n, 1))), np.full(10, 0.01)
    gram, gradient = phi.T @ phi, np.empty(targets.shape)

    def loss(flat):
        value = _fixed_loss(design, flat.reshape(targets.shape), gradient)
        return value - flat @ targets.ravel(), (gradient - targets).ravel()

    def ours():
        optimiser = GateOptimiser(design, gram, np.zeros(targets.shape))
        return [optimiser.step(targets) for _ in range(n_steps)]

    def theirs():
        theta = np.zeros(targets.size)
        for _ in range(n_steps):
            theta = minimize(loss, theta, jac=True, method="L-BFGS-B", options={"maxiter": 2}).x

    return compare("L-BFGS", n, ours, theirs)


if __name__ == "__main__":
    report([job(n) for job in (log_sum_exp, lloyd, gate_steps) for n in (300, 4000)])
