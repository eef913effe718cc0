"""CRPS, coverage and time of MixtureRegressor on raw tables, beside LightGBM in the same run.

Tables have columns y and test. CRPS is twice the mean pinball loss over the quantiles 0.01 to 0.99.
LightGBM's quantiles are its prediction plus those of its out-of-fold residuals. The times are of
the fit and the 99 quantiles together.
"""

import numpy as np
import pandas as pd
from common import parser_for, report, timed
from lightgbm import LGBMRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import KFold, cross_val_predict

import mixnb

LEVELS = np.arange(1, 100) / 100
NOMINAL = 0.5, 0.9, 0.99


def split(file) -> tuple[pd.DataFrame, np.ndarray, pd.DataFrame, np.ndarray]:
    X = pd.read_csv(file, keep_default_na=False, na_values=[""])
    is_test, y = X.pop("test") == 1, X.pop("y").to_numpy(float)
    return X[~is_test], y[~is_test], X[is_test], y[is_test]


def crps(quantiles: np.ndarray, y: np.ndarray) -> float:
    misses = y[:, None] - quantiles
    return 2 * np.maximum(LEVELS * misses, (LEVELS - 1) * misses).mean()


def with_dummies(X: pd.DataFrame, new: pd.DataFrame) -> list[np.ndarray]:
    return np.split(pd.get_dummies(pd.concat([X, new])).to_numpy(float), [len(X)])


def by_lightgbm(X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame) -> np.ndarray:
    X, new = with_dummies(X, new)
    model = LGBMRegressor(min_child_samples=10, verbose=-1)
    residuals = y - cross_val_predict(model, X, y, cv=KFold(5, shuffle=True, random_state=0))
    return model.fit(X, y).predict(new)[:, None] + np.quantile(residuals, LEVELS)


def by_forest(X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame) -> np.ndarray:
    """Quantiles of the outputs in the leaves that each new row reaches (Meinshausen, 2006)."""
    X, new = with_dummies(X, new)
    forest = RandomForestRegressor(200, max_features=0.5, min_samples_leaf=3, random_state=0)
    leaves = forest.fit(X, y).apply(X)
    found = []
    for reached in forest.apply(new):
        is_beside = leaves == reached
        weights = is_beside @ (1 / is_beside.sum(axis=0))
        found.append(np.quantile(y, LEVELS, weights=weights, method="inverted_cdf"))
    return np.array(found)


def by_mixnb(X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame) -> tuple:
    model = mixnb.MixtureRegressor(progress=False).fit(X, y)
    return model, model.predict_quantiles(new, LEVELS)


def n_covered(model: mixnb.MixtureRegressor, new: pd.DataFrame, y: np.ndarray) -> dict[str, int]:
    """The rows in each central interval. A whole number or a pile on an end counts only in part."""
    just_under = y - 0.99 * np.diff(np.unique(y)).min()
    below, at_most = (model.predict_cdf(new, own) for own in (just_under, y))
    places = below + (at_most - below) * np.random.default_rng(0).random(len(y))
    return {f"{level:.0%}": int((np.abs(2 * places - 1) <= level).sum()) for level in NOMINAL}


def compare(file, recorded: pd.DataFrame | None) -> dict:
    name, (X, y, new, new_y) = file.name.removesuffix(".csv.gz"), split(file)
    (model, ours), seconds = timed(by_mixnb, X, y, new)
    theirs, their_seconds = timed(by_lightgbm, X, y, new)
    others = [crps(by_forest(X, y, new), new_y)] if recorded is None else recorded.loc[name]
    return {
        "table": name,
        "CRPS": crps(ours, new_y),
        "over LightGBM": crps(ours, new_y) / crps(theirs, new_y),
        "over the best": crps(ours, new_y) / min(crps(theirs, new_y), *others),
        "seconds": seconds,
        "LightGBM seconds": their_seconds,
        "rows": len(new),
    } | n_covered(model, new, new_y)


def scarce_coverage() -> None:
    """The share of new rows in a nominal 90% interval, over ten simulated tables of each shape."""
    rows = []
    for n, p in (15, 2), (30, 5), (60, 10), (30, 60), (100, 200), (300, 100), (1000, 300):
        covered = []
        for rng in np.random.default_rng(0).spawn(10):
            X = rng.normal(size=(n + 500, p))
            y = X[:, :5].sum(axis=1) + np.abs(X[:, 0]) + rng.normal(size=len(X))
            model = mixnb.MixtureRegressor(progress=False).fit(X[:n], y[:n])
            covered.append(n_covered(model, X[n:], y[n:])["90%"] / 500)
        rows.append({"rows": n, "inputs": p, "mean": np.mean(covered), "least": min(covered)})
    report(rows)


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--peers", help="a CSV of recorded CRPS by table; else a forest is fitted")
    options = parser.parse_args()
    recorded = options.peers and pd.read_csv(options.peers, index_col="table").filter(
        regex="^(?!mixnb)"
    )
    files = sorted(options.folder.glob("*.csv.gz"))
    for X, y, new, _ in map(split, files):  # compiles
        by_mixnb(X.head(300), y[:300], new.head(5))
    results = report([compare(file, recorded) for file in files])
    ratios, sums = results[["over LightGBM", "over the best"]], results.sum(numeric_only=True)
    print("geometric means", np.exp(np.log(ratios).mean()).round(3).to_dict())
    print(f"{sums['seconds']:.1f} s; LightGBM {sums['LightGBM seconds']:.1f} s")
    print("covered", (sums.filter(like="%") / sums["rows"]).round(3).to_dict())
    scarce_coverage()
