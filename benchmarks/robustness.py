"""How often one Gaussian is one cluster, whether many clusters are all found, and how steady K is."""

import numpy as np
from common import timed
from suite import suite, turn

import mixnb


def count(X, **settings):
    return mixnb.MixtureClusterer(strategy=mixnb.REM(**settings), progress=False).fit(X).n_clusters_


if __name__ == "__main__":
    rng, misses = np.random.default_rng(0), []
    for trial in range(200):
        n, d = (
            rng.choice([12, 20, 30, 50, 100, 200, 500, 2000, 10_000]),
            rng.choice([1, 2, 3, 5, 8, 13, 20, 60, 100]),
        )
        X = rng.normal(size=(n, d)) @ (
            turn(rng, d) * np.exp(rng.normal(size=(d, 1))) if trial % 2 else np.eye(d)
        )
        misses += [(int(n), int(d))] * (count(X) > 1)
    print(
        f"one Gaussian is one cluster in {200 - len(misses)} of 200; misses at (rows, columns) {misses}"
    )
    for d, rows in [(2, 20), (2, 200), (5, 30), (20, 30)]:
        places = (
            12.0 * np.c_[np.arange(200) % 15, np.arange(200) // 15]
            if d == 2
            else rng.normal(0, 60 / d**0.5, (200, d))
        )
        found, seconds = timed(
            count, places.repeat(rows, axis=0) + rng.normal(size=(200 * rows, d))
        )
        print(f"200 clusters of {rows} rows in {d} columns: {found} found in {seconds:.1f} s")
    changed = [
        count(X) != count(rng.permutation(X)[: int(0.98 * len(X))])
        for _, _, X, _ in suite("held-back")
    ]
    print(f"dropping 2% of the rows changes K in {sum(changed)} of {len(changed)} tables")
    rng = np.random.default_rng(0)
    shapes = [(rng.choice([12, 20, 30, 50, 100]), rng.choice([1, 2, 3, 5, 8])) for _ in range(600)]
    small = [rng.normal(size=shape) for shape in shapes]
    for vote in (True, False):
        split = sum(count(X, vote=vote) > 1 for X in small)
        print(f"with vote={vote}, {split} of 600 small single Gaussians are split")
    tails = [np.random.default_rng(seed).lognormal(0, 0.8, 3000) for seed in range(100)]
    print(f"{sum(count(x) > 1 for x in tails)} of 100 lognormal columns get a second cluster")
