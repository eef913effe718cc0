"""All 14 covariance families beside mclust's `me`, from the same start (needs R and mclust).

Both run to a relative change of 1e-8.
"""

import sys

import numpy as np
from common import in_r, report, timed
from sklearn.datasets import load_breast_cancer, load_iris

import mixnb

FAMILIES = [name for name in mixnb.registry.names("covariance") if name.isupper()]
ME = """
start <- mstepVVV(X, unmap(y))$parameters
z <- estepVVV(X, start)$z
for (name in c({names})) {{
  seconds <- system.time(for (i in 1:{repeats}) fit <- me(X, name, z, control = emControl(tol = c(1e-8, 1e-8))))
  cat(fit$loglik, seconds[["elapsed"]] / {repeats}, "")
}}
"""


def start_from(X, y):
    groups = [X[y == k] for k in np.unique(y)]
    return {
        "weights_init": [len(group) / len(X) for group in groups],
        "means_init": [group.mean(axis=0) for group in groups],
        "precisions_init": np.linalg.inv([np.cov(group.T, bias=True) for group in groups]),
    }


def compare(title, X, y, repeats):
    peer = in_r(ME.format(names=str(FAMILIES)[1:-1], repeats=repeats), X=X, y=y).reshape(-1, 2)
    rows = []
    for name, (likelihood, seconds) in zip(FAMILIES, peer, strict=True):
        tol = 1e-8 * abs(np.nan_to_num(likelihood, nan=len(X))) / len(X)
        model = mixnb.GaussianMixture(
            len(set(y)), covariance_type=name, reg_covar=0, tol=tol, **start_from(X, y)
        )
        mine = timed(model.fit, X, repeats=3)[1]
        gain = model.score(X) * len(X) - likelihood
        rows.append(
            {
                title: name,
                "mclust": f"{likelihood:.4f}",
                "ours less": gain,
                "ms": 1e3 * mine,
                "faster": seconds / mine,
            }
        )
    report(rows)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    compare("iris", *load_iris(return_X_y=True), repeats=20)
    y = rng.integers(6, size=5000)
    roots = np.eye(8) + 0.15 * rng.normal(size=(6, 8, 8))
    compare(
        "5000 x 8",
        rng.normal(size=(6, 8))[y] + np.einsum("nab,nb->na", roots[y], rng.normal(size=(5000, 8))),
        y,
        1,
    )
    if "--wdbc" in sys.argv:  # mclust needs several minutes
        compare("wdbc", *load_breast_cancer(return_X_y=True), repeats=1)
