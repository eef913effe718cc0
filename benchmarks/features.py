"""Every other public feature on small, tall and wide inputs, beside the fastest peer that has it."""

import io
import sys
import warnings
from functools import partial

import gmr
import matplotlib
import numpy as np
import pandas as pd
import sklearn.mixture
from common import report, timed
from iteration import overlapping

import mixnb

matplotlib.use("Agg")
SHAPES = {"small": (400, 3, 3), "tall": (300_000, 6, 8), "wide": (5000, 80, 4)}


def drawn(model, *kind):
    import matplotlib.pyplot as plt

    model.plot(*kind).figure.savefig(io.BytesIO())
    plt.close("all")


def jobs(n, d, size):
    """Yield (feature, our call, the peer's name and call or None)."""
    X, _ = overlapping(n, d, size)
    X[:, 0] += 4 * (np.arange(n) % size)
    frame, some = pd.DataFrame(X).add_prefix("x"), X[:2000]
    gappy = np.where(np.random.default_rng(0).random(X.shape) < 0.3 / d, np.nan, X)
    ours, theirs = (
        mixnb.GaussianMixture(size),
        sklearn.mixture.GaussianMixture(size, random_state=0),
    )
    yield "GaussianMixture.fit", partial(ours.fit, X), ("scikit-learn", partial(theirs.fit, X))
    for name in ("predict", "predict_proba", "score_samples", "bic"):
        yield (
            name,
            partial(getattr(ours, name), X),
            ("scikit-learn", partial(getattr(theirs, name), X)),
        )
    yield (
        "predict, one row",
        partial(ours.predict, X[:1]),
        ("scikit-learn", partial(theirs.predict, X[:1])),
    )
    yield "sample", partial(ours.sample, n), ("scikit-learn", partial(theirs.sample, n))
    yield "impute", partial(ours.impute, gappy), None
    mixture, given = ours.mixture_, np.arange(d - 1)
    peer = gmr.GMM(size, *mixture.components())
    yield (
        "condition",
        partial(mixture.condition, given, X[0, :-1]),
        ("gmr", partial(peer.condition, given, X[0, :-1])),
    )
    named = mixnb.Mixture(*mixture.components(), frame.columns).to_sklearn()
    ours = mixnb.GaussianMixture(size).fit(frame[:3000])
    yield (
        "predict, frame",
        partial(ours.predict, frame),
        ("scikit-learn", partial(named.predict, frame)),
    )
    yield (
        "predict, one-row frame",
        partial(ours.predict, frame[:1]),
        ("scikit-learn", partial(named.predict, frame[:1])),
    )
    for name in ("em", "merge", "rem", "rem-published"):
        if name != "rem-published" or n < 10_000:
            yield (
                f"clusterer, {name}",
                partial(mixnb.MixtureClusterer(strategy=name, progress=False).fit, X),
                None,
            )
    clusterer, density = (
        mixnb.MixtureClusterer(progress=False),
        mixnb.MixtureDensity(progress=False),
    )
    yield "clusterer, with gaps", partial(clusterer.fit, gappy), None
    yield "plot", partial(drawn, clusterer), None
    yield "density fit", partial(density.fit, X), None
    yield "is_anomaly", partial(density.is_anomaly, X), None
    yield "density plot", partial(drawn, density), None
    yield (
        "classifier fit",
        partial(mixnb.MixtureClassifier(progress=False).fit, X, np.arange(n) % size),
        None,
    )
    regressor = mixnb.MixtureRegressor(size, progress=False)
    yield "regressor fit, fixed size", partial(regressor.fit, X[:, 1:], X[:, 0]), None
    yield (
        "regressor predict",
        partial(regressor.predict, X[:, 1:]),
        ("gmr", partial(peer.predict, given, X[:, :-1])),
    )
    regressor = mixnb.MixtureRegressor(progress=False)
    yield "regressor fit", partial(regressor.fit, X[:, 1:], X[:, 0]), None
    for name in ("predict_quantiles", "predict_region", "predict_modes", "sample"):
        yield f"{name}, 2,000 rows", partial(getattr(regressor, name), some[:, 1:]), None


def seconds(call, warm):
    first = timed(call)[1]
    return first if first > 1 and warm else timed(call, repeats=int(np.clip(0.2 / first, 1, 50)))[1]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    rows = {}
    for shape in sys.argv[1:] or SHAPES:
        warm = shape != "small"  # the small shape goes first, and compiles everything
        for feature, ours, peer in jobs(*SHAPES[shape]):
            row, mine = (
                rows.setdefault(feature, {"feature": feature, "peer": peer[0] if peer else ""}),
                seconds(ours, warm),
            )
            row[f"{shape} ms"], row[f"{shape} x"] = (
                1e3 * mine,
                seconds(peer[1], warm) / mine if peer else np.nan,
            )
    report(list(rows.values()))
