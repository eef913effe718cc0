"""Mixture.reduce beside pyest's merge_runnalls, and each cost with and without refinement."""

import tracemalloc
from functools import partial

import numpy as np
import pyest.gm
from common import report, timed

import mixnb


def random_mixture(size, d, seed=0):
    rng = np.random.default_rng(seed)
    roots = rng.normal(size=(size, d, d)) / np.sqrt(d)
    covariances = roots @ roots.mT + 0.2 * np.eye(d)
    return mixnb.Mixture(rng.dirichlet(np.ones(size)), 3 * rng.normal(size=(size, d)), covariances)


def by_pyest(mixture, size):
    reduced = pyest.gm.merge_runnalls(pyest.gm.GaussianMixture(*mixture.components()), size)
    return mixnb.Mixture(reduced.w, reduced.m, reduced.P)


if __name__ == "__main__":
    for before, after, d in [(500, 20, 4), (50, 10, 4)]:
        mixture, rows = random_mixture(before, d), []
        ways = {"pyest": partial(by_pyest, mixture, after)}
        for cost in mixnb.registry.names("cost"):
            for refine in (False, True):
                ways[cost + " refined" * refine] = partial(
                    mixture.reduce, after, cost, refine=refine
                )
        for name, way in ways.items():
            reduced, seconds = timed(way, repeats=5)
            error = mixture.kl_divergence(reduced, 200_000)
            rows.append({f"{before} to {after}": name, "ms": 1e3 * seconds, "KL": str(error)})
            rows[-1]["times faster"] = rows[0]["ms"] / rows[-1]["ms"]
        report(rows)
    for size in (2500, 10_000):
        mixture = random_mixture(size, 4)
        seconds = timed(mixture.reduce, 20)[1]
        tracemalloc.start()
        mixture.reduce(20)
        print(f"{size} to 20: {seconds:.2f} s, {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
        tracemalloc.stop()
