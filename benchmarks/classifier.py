"""Five-fold accuracy of MixtureClassifier beside QDA and mclust's MclustDA (needs R and mclust).

Tables of up to 10 classes, cut to 1,000 rows; classes of under 10 rows are left out. QDA gets
standardised columns and a shrinkage of 1e-4, without which it refuses several tables. Above 15
columns MclustDA goes without its four iterative families, which are too slow.
"""

import numpy as np
from common import in_r, labelled, parser_for, report
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mixnb

MCLUST_DA = """
models <- setdiff(mclust.options("emModelNames"), if (ncol(X) > 15) c("VEE", "EVE", "VVE", "VEV"))
for (fold in 0:4) cat(tryCatch({
  model <- MclustDA(X[folds != fold, ], y[folds != fold], modelNames = models, verbose = FALSE)
  sum(predict(model, X[folds == fold, ])$classification == y[folds == fold])
}, error = function(e) NA), "")
"""

if __name__ == "__main__":
    rows = []
    for name, X, y in labelled(parser_for(__doc__).parse_args().folder):
        kept = np.random.default_rng(0).permutation(len(y))[:1000]
        kept = kept[np.bincount(y[kept])[y[kept]] >= 10]
        X, y = X[kept], y[kept]
        if len(set(y)) > 10 or X.shape[1] > 100:
            continue
        folds = np.argsort(np.argsort(y, kind="stable")) % 5
        qda = QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=1e-4, tol=0)
        models = {
            "mixnb": mixnb.MixtureClassifier(progress=False),
            "QDA": make_pipeline(StandardScaler(), qda),
        }
        rows.append({"table": name})
        for label, model in models.items():
            rows[-1][label] = np.mean(
                cross_val_predict(model, X, y, cv=PredefinedSplit(folds)) == y
            )
        rows[-1]["MclustDA"] = in_r(MCLUST_DA, X=X, y=y, folds=folds).sum() / len(y)
    print(report(rows).dropna().mean(numeric_only=True).round(4).to_string())
