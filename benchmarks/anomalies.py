"""AUC, false alarms and time of MixtureDetector, beside its peers in the same run.

"Contaminated" fits and scores every row. "Clean" fits the rows whose `test` is 0, and scores the
rest. A table with no `test` column has classes for labels: its smaller classes are thinned to make
the anomalies. The peers get standardised numbers and dummies. The times are of the fit and the
scores together.
"""

import numpy as np
import pandas as pd
from common import parser_for, report, tables, timed
from real import for_peers
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors

import mixnb

RATE = 0.05
MOST_ROWS, LEAST_ROWS, MOST_COLUMNS = 3000, 100, 100
ANOMALOUS = 0.05  # of the ordinary rows


def with_anomalies(table: pd.DataFrame) -> pd.DataFrame:
    """The larger half of the classes, a few rows of the others, and a column `test`."""
    sizes = table["label"].value_counts()
    is_ordinary = table["label"].isin(sizes.index[: len(sizes) // 2])
    ordinary = table[is_ordinary].head(MOST_ROWS).assign(label=0)
    others = table[~is_ordinary].head(round(ANOMALOUS * len(ordinary))).assign(label=1, test=1)
    return pd.concat([ordinary.assign(test=1 * (np.arange(len(ordinary)) % 3 == 0)), others])


def cases(folder):
    """Each table's name and mode, its rows, their labels, and which are fitted and scored."""
    for name, table in tables(folder):
        table = table if "test" in table else with_anomalies(table).reset_index(drop=True)
        labels, is_test = table.pop("label").to_numpy(), table.pop("test").to_numpy() == 1
        if len(table) >= LEAST_ROWS and table.shape[1] <= MOST_COLUMNS:
            every = np.ones(len(table), bool)
            yield name, "contaminated", table, labels, every, every
            yield name, "clean", table, labels, ~is_test, is_test


def by_mixnb(estimator: type, fitted: pd.DataFrame, scored: pd.DataFrame) -> np.ndarray:
    model = estimator(false_alarm_rate=RATE, progress=False)
    return model.fit(fitted).decision_function(scored)


def by_forest(fitted: np.ndarray, scored: np.ndarray) -> np.ndarray:
    return IsolationForest(random_state=0).fit(fitted).score_samples(scored)


def compare(estimator, name, mode, table, labels, is_fitted, is_scored) -> dict:
    X, labels, is_new = for_peers(table), labels[is_scored], mode == "clean"
    ours, seconds = timed(by_mixnb, estimator, table[is_fitted], table[is_scored])
    forest, forest_seconds = timed(by_forest, X[is_fitted], X[is_scored])
    distances, _ = (
        NearestNeighbors(n_neighbors=5)
        .fit(X[is_fitted])
        .kneighbors(X[is_scored] if is_new else None)
    )
    lof = LocalOutlierFactor(novelty=True).fit(X[is_fitted])
    factors = lof.score_samples(X[is_scored]) if is_new else lof.negative_outlier_factor_
    scores = {"mixnb": ours, "forest": forest, "neighbours": -distances[:, -1], "LOF": factors}
    return (
        {"table": name, "mode": mode}
        | {method: roc_auc_score(labels, -own) for method, own in scores.items()}
        | {"false alarms": np.mean(ours[labels == 0] < 0)}
        | {"seconds": seconds, "forest seconds": forest_seconds}
    )


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--density", action="store_true", help="fit a MixtureDensity instead")
    options = parser.parse_args()
    estimator = mixnb.MixtureDensity if options.density else mixnb.MixtureDetector
    chosen = list(cases(options.folder))
    for _, _, table, *_ in chosen[:12:2]:  # compiles
        by_mixnb(estimator, table.head(200), table.head(5))
    results = report([compare(estimator, *case) for case in chosen])
    print(f"Means over {len(chosen) // 2} tables, at a false-alarm rate of {RATE}:")
    print(results.groupby("mode").mean(numeric_only=True).round(3).to_string())
