"""Mean ARI by kind of data: MixtureClusterer beside scikit-learn, mclust, HDBSCAN and AutoGMM.

The mixtures search up to max(9, true K + 5) components, which is help that mixnb does not get.
Above 15 columns mclust goes without its four iterative families. HDBSCAN gets standardised columns.
"""

import argparse
import json
import os
import subprocess
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import bic_sweep, in_r
from sklearn.cluster import HDBSCAN
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale
from suite import SEEDS, suite

import mixnb
from mixnb.components.families import FOURTEEN

MCLUST = """
models <- setdiff(mclust.options("emModelNames"), if (ncol(X) > 15) c("VEE", "EVE", "VVE", "VEV"))
if (ncol(X) >= nrow(X)) models <- grep("I$", models, value = TRUE)  # as mclust does by default
cat(Mclust(X, G = 1:{most}, modelNames = if (ncol(X) > 1) models, verbose = FALSE)$classification)
"""


def by_autogmm(X, most):
    """AutoGMM 0.1 needs scikit-learn 1.6, so it runs in the Python that AUTOGMM_PYTHON names."""
    program = (
        "import sys, json, numpy, autogmm;"
        f"model = autogmm.AutoGMM(max_components={most}, random_state=0);"
        "print(model.fit_predict(numpy.array(json.load(sys.stdin))).tolist())"
    )
    run = subprocess.run(
        ["timeout", "120", os.environ["AUTOGMM_PYTHON"], "-c", program],
        input=json.dumps(X.tolist()),
        capture_output=True,
        text=True,
    )
    if run.returncode:  # counted as one cluster
        print("AutoGMM failed:", run.stderr.splitlines()[-1:] or "over two minutes")
        return np.zeros(len(X))
    return json.loads(run.stdout.splitlines()[-1])


PEERS = {
    "scikit-learn": lambda X, most: bic_sweep(X, most).predict(X),
    "mclust": lambda X, most: in_r(MCLUST.format(most=most), X=X[:, X.std(axis=0) > 0]),
    "HDBSCAN": lambda X, _: HDBSCAN(max(5, len(X) // 50), copy=True).fit_predict(scale(X)),
    "AutoGMM": by_autogmm,
}
VARIANTS = {
    "mixnb": {},
    "14 families": {"families": FOURTEEN},
    "no subspace": {"subspace": False},
    "no screen": {"screen": False},
    "no tails": {"tails": False},
    "no vote": {"vote": False},
    "no joining": {"join": False},
    "BIC": {"criterion": "bic"},
}


def ari(labels, found):
    return adjusted_rand_score(labels[labels >= 0], np.asarray(found)[labels >= 0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=list(SEEDS))
    parser.add_argument("--peers", nargs="*", default=list(PEERS), choices=list(PEERS))
    parser.add_argument(
        "--keep", type=Path, default=Path("build/peers.json"), help="where peers' scores are kept"
    )
    parser.add_argument("--peers-only", action="store_true", help="only fill that file")
    parser.add_argument("--ablate", action="store_true", help="also leave out each part in turn")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    kept, rows = json.loads(options.keep.read_text()) if options.keep.exists() else {}, []
    for kind, name, X, labels in suite(options.part):
        rows.append({"kind": kind})
        for peer in options.peers:
            if (key := f"{options.part}, {name}, {peer}") not in kept:
                kept[key] = ari(
                    labels, PEERS[peer](X, min(max(9, len(set(labels)) + 5), len(X) // 2))
                )
                options.keep.parent.mkdir(exist_ok=True)
                options.keep.write_text(json.dumps(kept))
            rows[-1][peer] = kept[key]
        for variant, settings in (
            [] if options.peers_only else list(VARIANTS.items())[: None if options.ablate else 1]
        ):
            rows[-1][variant] = ari(
                labels,
                mixnb.MixtureClusterer(strategy=mixnb.REM(**settings), progress=False).fit_predict(
                    X
                ),
            )
    table = pd.DataFrame(rows).set_index("kind")
    print(
        pd.concat([table.groupby("kind", sort=False).mean(), table.mean().to_frame("all").T])
        .round(3)
        .to_string()
    )
    if "AutoGMM" in table:
        ran = table[table["AutoGMM"] != 0]
        print(f"On the {len(ran)} of {len(table)} tables where AutoGMM did not score 0:")
        print(ran.mean().round(3).to_string())
