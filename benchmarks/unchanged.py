"""Record labels, likelihoods and times, or compare them with a record.

Run it with --record before a change that should alter no answer, and without it afterwards.
"""

import argparse
import re
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
from common import report, tables

import mixnb

TOLERANCE = 1e-9  # relative, or absolute for numbers under 1
SMALL = ("iris", "wine", "seeds", "ecoli", "penguins", "x1", "lsun", "cross", "glass", "engytime")
FAMILIES = ("full", "tied", "diag", "spherical", "VEI", "EVE", "VEV", "VEE")
Answers = dict[str, object]
Case = tuple[str, Callable[[], Answers]]


def evidence_on(path):
    return [step.evidence.log_likelihood / step.evidence.n for step in path]


def clusters(X, weights=None, **settings):
    model = mixnb.MixtureClusterer(**settings).fit(X, sample_weight=weights)
    return {"labels": model.labels_, "score": model.score(X), "path": evidence_on(model.path_)}


def density(X, **settings):
    model = mixnb.MixtureDensity(**settings).fit(X)
    draws = model.sample(20, random_state=0)
    return {"labels": model.predict(X), "scores": model.score_samples(X), "draws": draws}


def classes(X, y):
    model = mixnb.MixtureClassifier().fit(X, y)
    return {"probabilities": model.predict_proba(X)}


def regression(X, y, **settings):
    model = mixnb.MixtureRegressor(**settings).fit(X, y)
    few = X[:50]
    return {
        "scores": model.log_density(X, y),
        "quantiles": model.predict_quantiles(few),
        "regions": model.predict_region(few),
        "modes": model.predict_modes(few),
        "draws": model.sample(few, 2, random_state=0),
    }


def gaussians(X, size, n_fits=1, **settings):
    model = mixnb.GaussianMixture(size, random_state=0, **settings)
    for _ in range(n_fits):
        model.fit(X)
    return {"labels": model.predict(X), "bounds": model.lower_bounds_, "bic": model.bic(X)}


def stream_and_resample(X):
    model = mixnb.GaussianMixture(3)
    for batch in np.array_split(X, 3):
        model.partial_fit(batch)
    test = model.likelihood_ratio_test(X[:300], 5)
    return {"means": model.means_, "intervals": model.bootstrap(X[:300], 10), "null": test.null}


def algebra(X):
    mixture = mixnb.GaussianMixture(12).fit(X).mixture_
    product = mixture.product(mixture)
    costs = mixnb.registry.names("cost")
    return {
        "reduced": [product.reduce(5, cost, refine=False).logpdf(X) for cost in costs],
        "refined": product.reduce(5).logpdf(X),
        "merged": product.merge().logpdf(X),
        "modes": mixture.modes(),
        "distance": mixture.l2_distance(product),
        "quantiles": mixture.condition(0, X[0, 0]).marginal(0).quantile([0.1, 0.5]),
    }


def with_gaps(X):
    return np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)


def on_labelled(name: str, X: np.ndarray, y: np.ndarray) -> Iterator[Case]:
    """Every job and strategy, on one small table."""
    size = len(np.unique(y))
    partly = np.where(np.arange(len(y)) % 3 == 0, y, np.nan)
    yield f"rem/{name}/size", partial(clusters, X, n_clusters=size)
    yield f"rem/{name}/gaps", partial(clusters, with_gaps(X))
    yield f"rem/{name}/weights", partial(clusters, X, 1 + np.arange(len(X)) % 3)
    yield f"rem/{name}/published", partial(clusters, X, strategy="rem-published")
    yield f"em/{name}", partial(clusters, X, strategy="em")
    yield f"merge/{name}/clusters", partial(clusters, X, strategy="merge")
    yield f"merge/{name}/published", partial(density, X, strategy=mixnb.Merge(rule="published"))
    yield f"merge/{name}/down", partial(density, X, strategy=mixnb.Merge(direction="down"))
    yield f"merge/{name}/size", partial(density, X, n_components=size)
    yield f"merge/{name}/gaps", partial(density, with_gaps(X))
    yield f"merge/{name}/density", partial(density, X)
    yield f"classes/{name}", partial(classes, X, y)
    yield f"classes/{name}/partly", partial(classes, X, partly)
    theirs = {"init_params": "kmeans", "tol": 1e-6, "reg_covar": 1e-6}
    options = {family: {"covariance_type": family} for family in FAMILIES} | {
        "prior": {"prior": True},
        "noise": {"noise": True},
        "frozen": {"means_init": X[:size], "frozen": ["means"]},
        "theirs": theirs,
        "warm": theirs | {"warm_start": True, "max_iter": 3, "n_fits": 3},
    }
    for option, settings in options.items():
        yield f"gaussian/{name}/{option}", partial(gaussians, X, size, **settings)
    yield f"gaussian/{name}/gaps", partial(gaussians, with_gaps(X), size)


def on_simulated() -> Iterator[Case]:
    """What the real tables do not reach: rare groups, tails, grids, streams and Dask."""
    rng = np.random.default_rng(0)
    long = rng.standard_t(4, (60_000, 8))
    long[:400, :4] += 5
    pair = rng.normal(size=(200_000, 2)) + 8 * rng.integers(2, size=(200_000, 1))
    rare = np.r_[pair, rng.normal([8, 0], 0.3, (12, 2)), [[1e4, 0]]]
    centres = np.array([[0, 0], [9, 0], [4, 8]])
    tails = centres.repeat(200, axis=0) + rng.standard_t(3, (600, 2))
    noisy = np.c_[tails, rng.normal(size=(600, 8)), rng.random((600, 3))]
    many = rng.uniform(0, 300, (60, 3)).repeat(15, axis=0) + rng.normal(size=(900, 3))
    named = {"valley": long, "rare": rare, "tails": tails, "noisy": noisy, "many": many}
    for name, X in (named | {"grid": pair[:5000].round()}).items():
        yield f"rem/{name}", partial(clusters, X)
    yield "rem/noisy/size", partial(clusters, noisy, n_clusters=3)
    yield "rem/density", partial(density, tails, strategy="rem")
    yield "rem/dask", partial(clusters, da.from_array(rare, (50_000, 2)))
    yield "merge/long", partial(density, rare[-30_000:])
    yield "gaussian/long", partial(gaussians, long, 4)
    yield "gaussian/stream", partial(stream_and_resample, pair[:36_000])
    yield "algebra/tails", partial(algebra, tails)
    yield "algebra/noisy", partial(algebra, noisy[:, :5])


def cases(folder: Path) -> Iterator[Case]:
    for part in ("clustering", "real"):
        for name, table in tables(folder / part):
            labels = pd.factorize(table.pop("label"))[0]
            if len(table.select_dtypes("number").columns):
                yield f"rem/{part}/{name}", partial(clusters, table)
            if part == "clustering" and name in SMALL:
                yield from on_labelled(name, table.to_numpy(float), labels)
    for name, table in tables(folder / "regression"):
        table = table[:1500].drop(columns="test")
        y, X = table.pop("y").to_numpy(), table.to_numpy(float)
        yield f"softmax/{name}", partial(regression, X, y)
        yield f"softmax/{name}/size", partial(regression, X, y, n_components=3)
        yield f"bounds/{name}", partial(regression, X, y, n_components=3, strategy="bounds")
        if name in ("yacht", "power"):
            yield f"softmax/{name}/gaps", partial(regression, with_gaps(X[:300]), y[:300])
            yield f"softmax/{name}/scarce", partial(regression, X[:30], y[:30])
            yield f"merge/{name}/joint", partial(regression, X[:300], y[:300], strategy="merge")
    yield from on_simulated()


def difference(now: np.ndarray, then: np.ndarray) -> float:
    """The largest difference, or infinity if the shapes or the gaps differ."""
    if now.shape != then.shape or (np.isnan(now) != np.isnan(then)).any():
        return np.inf
    return np.nanmax(np.abs(now - then) / np.maximum(1, np.abs(then)), initial=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds clustering/, real/ and regression/")
    parser.add_argument("file", type=Path, help="the record, a .npz file")
    parser.add_argument("--record", action="store_true", help="write the record")
    parser.add_argument("--only", default="", help="a pattern that the cases' names must match")
    parser.add_argument("--repeats", type=int, default=1, help="runs, of which the quickest counts")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    found, rows = {}, []
    record = {} if arguments.record else np.load(arguments.file)
    for name, case in cases(arguments.folder):
        if not re.search(arguments.only, name):
            continue
        times = []
        for _ in range(arguments.repeats):
            start = time.perf_counter()
            answers = case()
            times.append(time.perf_counter() - start)
        own = {f"{name}:{key}": np.asarray(value, float) for key, value in answers.items()}
        found |= own | {name: min(times)}
        if record:
            worst = max(difference(value, record[key]) for key, value in own.items())
            rows.append({"case": name, "worst": worst, "now": min(times), "then": record[name][()]})
    if arguments.record:
        np.savez(arguments.file, **found)
        return
    table = pd.DataFrame(rows)
    groups = table.groupby(table.case.str.partition("/")[0].rename("group"))
    totals = groups.agg({"case": "size", "worst": "max", "now": "sum", "then": "sum"})
    report(totals.assign(ratio=totals.now / totals.then).reset_index().to_dict("records"))
    changed = table[table.worst > TOLERANCE]
    if len(changed):
        report(changed.to_dict("records"))
    sys.exit(len(changed) > 0)


if __name__ == "__main__":
    main()
