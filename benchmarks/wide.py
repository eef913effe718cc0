"""Time and peak memory on 5,000 rows, as the columns grow. Each fit has a process of its own."""

import resource
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np
from common import report, timed
from sklearn.metrics import adjusted_rand_score

import mixnb

N_GROUPS, N_FACTORS = 8, 6


def measured(d: int, components: str | None) -> dict[str, object]:
    rng = np.random.default_rng(0)
    means, loadings = (
        rng.normal(0, 0.4, (N_GROUPS, d)),
        rng.normal(0, 0.3, (N_GROUPS, d, N_FACTORS)),
    )
    truth = mixnb.Mixture.low_rank(np.ones(N_GROUPS), means, loadings, np.ones(d))
    X = truth.sample(5000, random_state=0)
    model = mixnb.MixtureClusterer(components=components, progress=False)
    model.fit(X[:300, :120])  # loads the compiled code
    labels, seconds = timed(model.fit_predict, X)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # Linux counts in kB
    ari = adjusted_rand_score(truth.responsibilities(X).argmax(axis=1), labels)
    return {"columns": d, "components": components, "seconds": seconds, "MB": peak, "ARI": ari}


if __name__ == "__main__":
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        cases = product([None, "factor"], [192, 768, 2000])
        report([pool.submit(measured, d, components).result() for components, d in cases])
