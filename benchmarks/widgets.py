"""Milliseconds from a control's change to a new picture, on 5,000 rows."""

import numpy as np
from common import timed

import mixnb

if __name__ == "__main__":
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 4)) + 4 * rng.normal(size=(5, 4))[rng.integers(5, size=5000)]
    many = mixnb.Mixture(np.ones(500), X[:500], [np.eye(4)] * 500)
    rem, merge, compare = mixnb.REMExplorer(X), mixnb.MergeExplorer(many), mixnb.explore(X)
    bounds = mixnb.BoundsExplorer(X[:, 0], X[:, 1])
    moves = {
        "REM threshold": (rem.controls["distance"], [0.9, 0.7, 0.6]),
        "REM pruning": (rem.controls["pruned"], [1, 2, 3]),
        "merge size": (merge.controls["size"], [3, 8, 20]),
        "bounds point": (bounds.controls["x"], [0.1, 0.5, 0.9]),
        "compare, a new rem fit": (compare.sides[0].controls["n_clusters"], ["3", "4", "5"]),
        "compare, a new em fit": (compare.sides[1].settings["covariance"], ["tied", "diag", "EII"]),
    }
    for name, (control, values) in moves.items():
        print(
            f"{name}: {1e3 * np.median([timed(setattr, control, 'value', v)[1] for v in values]):.0f} ms"
        )
