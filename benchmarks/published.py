"""REM's published figures, with the settings of Tobin, Ho and Zhang (2023)."""

from common import labelled, parser_for, report
from sklearn.metrics import adjusted_rand_score

import mixnb

# Neighbours, density threshold, distance threshold, and the ARI in the paper.
PAPER = {
    "iris": (12, 2, 1, 0.90),
    "seeds": (14, 1.2, 2, 0.77),
    "g2": (30, 0.0019, 1200, 1.00),
    "satellite": (8, 0.045, 40, 0.52),
}

if __name__ == "__main__":
    rows = []
    for name, X, labels in labelled(parser_for(__doc__).parse_args().folder):
        if name in PAPER:
            *settings, published = PAPER[name]
            rows.append({"table": name, "published": published})
            for criterion in ("aic", "bic", "icl"):
                strategy = mixnb.PublishedREM(*settings, criterion=criterion)
                model = mixnb.MixtureClusterer(strategy=strategy, progress=False).fit(X)
                score = adjusted_rand_score(labels, model.labels_)
                rows[-1][criterion] = f"{score:.3f} (K={model.n_clusters_})"
            rows[-1]["exemplars"] = model.path_[0].info["exemplars"].tolist()
    report(rows)
