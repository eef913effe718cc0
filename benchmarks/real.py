"""MixtureClusterer on labelled real tables as they come, beside its peers in the same run.

`gather.py` writes such folders. The peers get standardised numbers, gaps at the mean, dummies for
text and at most 50 principal components. They search up to max(9, true K + 5) clusters, which is
help that mixnb does not get. With --given, all are told the size, and a table of numbers alone
goes to k-means and Ward as it is.
"""

import numpy as np
import pandas as pd
from accuracy import VARIANTS
from common import bic_sweep, parser_for, report, tables, timed
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score, silhouette_score

import mixnb

MOST_COMPONENTS = 50
SILHOUETTE_ROWS = 2000  # its cost grows with the square of the rows


def for_peers(table: pd.DataFrame) -> np.ndarray:
    numbers = table.select_dtypes("number")
    X = ((numbers - numbers.mean()) / numbers.std()).fillna(0)
    if (text := table.drop(columns=numbers.columns)).shape[1]:
        X = X.join(pd.get_dummies(text))
    X = X.to_numpy(float)
    if min(X.shape) <= MOST_COMPONENTS:
        return X
    return PCA(MOST_COMPONENTS, random_state=0).fit_transform(X)


def by_silhouette(table: pd.DataFrame, most: int) -> np.ndarray:
    X = for_peers(table)
    sample = {"sample_size": min(len(X), SILHOUETTE_ROWS), "random_state": 0}
    found = (KMeans(size, random_state=0).fit_predict(X) for size in range(2, most + 1))
    return max(found, key=lambda labels: silhouette_score(X, labels, **sample))


def by_mixnb(table: pd.DataFrame, size: int | None = None, **settings: object) -> np.ndarray:
    model = mixnb.MixtureClusterer(size, strategy=mixnb.REM(**settings), progress=False)
    try:
        return model.fit_predict(table)
    except ValueError as refusal:  # counted as one cluster
        print("Refused:", refusal)
        return np.zeros(len(table))


def told_nothing(table: pd.DataFrame, labels: pd.Series) -> dict[str, float]:
    most = max(9, labels.nunique() + 5)
    ours, seconds = timed(by_mixnb, table)
    theirs, their_seconds = timed(by_silhouette, table, most)
    X = for_peers(table)
    found = {"mixnb": ours, "k-means": theirs, "sweep": bic_sweep(X, most).predict(X)}
    scores = {name: adjusted_rand_score(labels, own) for name, own in found.items()}
    sizes = {"true K": labels.nunique(), "K": len(set(ours))}
    return sizes | scores | {"seconds": seconds, "k-means seconds": their_seconds}


def told_the_size(table: pd.DataFrame, labels: pd.Series) -> dict[str, float]:
    size, is_complete = labels.nunique(), table.select_dtypes("number").count().sum() == table.size
    X = table.to_numpy(float) if is_complete else for_peers(table)
    found = {
        "mixnb": by_mixnb(table, size),
        "k-means": KMeans(size, n_init=10, random_state=0).fit_predict(X),
        "Ward": AgglomerativeClustering(size).fit_predict(X),
    }
    return {name: adjusted_rand_score(labels, own) for name, own in found.items()}


def without_each_step(table: pd.DataFrame, labels: pd.Series) -> dict[str, float]:
    return {
        name: adjusted_rand_score(labels, by_mixnb(table, **settings))
        for name, settings in VARIANTS.items()
        if name != "no subspace" or table.shape[1] < 100  # or it would take minutes
    }


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--given", nargs="+", metavar="TABLE", help="tell all the size of these")
    parser.add_argument("--ablate", action="store_true", help="leave out each step in turn")
    parser.add_argument("--peers", help="a CSV of other peers' recorded scores, by table and kind")
    options = parser.parse_args()
    score = (
        told_the_size if options.given else without_each_step if options.ablate else told_nothing
    )
    chosen = [own for own in tables(options.folder) if own[0] in (options.given or own[:1])]
    for _, table in chosen[:6]:  # compiles
        by_mixnb(table.drop(columns="label").head(300))
    scores = report([{"table": name} | score(own, own.pop("label")) for name, own in chosen])
    scores = scores.set_index("table")
    if options.ablate:
        scores["no subspace"] = scores["no subspace"].fillna(scores["mixnb"])
    print(scores.agg(["mean", "sum"]).round(3).to_string())
    if options.peers:
        both = pd.read_csv(options.peers, index_col="table").join(scores["mixnb"])
        print(both.groupby("kind").mean().round(3).to_string())
