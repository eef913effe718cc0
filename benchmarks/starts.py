"""How often GaussianMixture(k) is no worse than scikit-learn's default, on varied simulated tables.

Continuous tables are judged by the log-likelihood, with a slack of a hundredth of a nat for each
free parameter. Tables with flags are judged by ARI, with a slack of 0.02, since scikit-learn's
likelihood is unbounded there.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
import sklearn.mixture
from common import timed
from sklearn.metrics import adjusted_rand_score

import mixnb

KINDS = ["plain", "noise columns", "flags", "noise columns and flags"]


def centres(rng, size, d, gap):
    """Centres on a line, on a grid or at random, no two closer than `gap`."""
    group, layout = np.arange(size), rng.integers(3)
    places = np.zeros((size, d))
    if layout == 0 or d == 1:
        places[:, 0] = group
        places[:, -1] += group % 2 * (d > 1)
    elif layout == 1:
        places[:, 0], places[:, 1] = np.divmod(group, int(size**0.5) + 1)
    else:
        places = rng.normal(size=(size, d))
    distances = np.linalg.norm(places[:, None] - places, axis=2)
    return places * gap / distances[distances > 0].min()


def table(seed):
    """A kind, its rows, and their groups. One table in four has its columns in unlike units."""
    rng, kind = np.random.default_rng(seed), KINDS[seed % 4]
    size, d = rng.integers(2, 11), rng.integers(1, 7)
    n = size * rng.choice([60, 120, 250, 600])
    groups = rng.choice(size, n, p=rng.dirichlet(np.full(size, rng.choice([4, 50]))))
    shapes = np.eye(d) + rng.choice([0, 0.4]) * rng.normal(size=(size, d, d)) / d**0.5
    spread = np.einsum("nab,nb->na", shapes[groups], rng.normal(size=(n, d)))
    columns = [centres(rng, size, d, rng.uniform(3, 8))[groups] + spread]
    if "noise" in kind:
        # Cutting an even column does raise the likelihood, so ARI cannot judge a table with one.
        is_even, shape = rng.random() < 0.5 and "flags" not in kind, (n, rng.integers(2, 11))
        columns.append(rng.uniform(-2, 2, shape) if is_even else rng.normal(size=shape))
    if "flags" in kind:
        count = rng.integers(1, 9)
        columns.append(rng.random((n, count)) < rng.choice([0.5, rng.uniform(0.1, 0.5)]))
    X = np.hstack(columns)
    return kind, X * np.exp(rng.normal(size=X.shape[1]) * (rng.random() < 0.25)), groups


def compare(seed):
    kind, X, groups = table(seed)
    size = groups.max() + 1
    ours, seconds = timed(mixnb.GaussianMixture(size).fit, X)
    theirs, their_seconds = timed(sklearn.mixture.GaussianMixture(size, random_state=seed).fit, X)
    if "flags" in kind:
        scores = [adjusted_rand_score(groups, model.predict(X)) for model in (ours, theirs)]
        slack = 0.02
    else:
        scores = [len(X) * model.score(X) for model in (ours, theirs)]
        slack = 0.01 * theirs._n_parameters()
    gain = scores[0] - scores[1]
    return {
        "seed": seed,
        "kind": kind,
        "shape": (*X.shape, int(size)),
        "gain": gain,
        "no worse": gain > -slack,
        "better": gain > slack,
        "times faster": their_seconds / seconds,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=20_000, help="lower seeds were tuned on")
    parser.add_argument("--count", type=int, default=400)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    results = pd.DataFrame(map(compare, range(options.first, options.first + options.count)))
    print(results[~results["no worse"]].round(2).to_string(index=False))
    figures = {"no worse": "mean", "better": "mean", "times faster": "median"}
    print(results.groupby("kind").agg(figures).round(3), results.agg(figures).round(3), sep="\n")
