"""Test log p(y | x), coverage and time of MixtureRegressor beside cgmm, gmr and scikit-learn.

Tables have columns x0.., y and test. The peers get standardised columns.
"""

import cgmm
import gmr
import numpy as np
from common import parser_for, report, tables, timed
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV, KFold

import mixnb


def conditional_score(model, rows, _=None):
    """The mean log-density of the last column given the others, for a scikit-learn mixture."""
    joint = mixnb.Mixture(model.weights_, model.means_, model.covariances_)
    return np.mean(
        joint.logpdf(rows) - joint.marginal(range(rows.shape[1] - 1)).logpdf(rows[:, :-1])
    )


def joint_search(rows):
    sizes = {"n_components": [k for k in (1, 2, 3, 4, 6, 8, 12, 16, 24, 32) if k < len(rows) / 8]}
    folds = KFold(3, shuffle=True, random_state=0)
    return GridSearchCV(
        GaussianMixture(random_state=0), sizes, scoring=conditional_score, cv=folds
    ).fit(rows)


def by_gmr(train, test):
    model = gmr.GMM(4, random_state=0).from_samples(train, init_params="kmeans++")
    inputs = np.arange(train.shape[1] - 1)
    densities = [model.condition(inputs, row[:-1]).to_probability_density(row[-1:]) for row in test]
    return np.log(np.maximum(densities, 1e-300)).mean()


def compare(name, table):
    held = table.pop("test").to_numpy() == 1
    rows = table.to_numpy()
    train, test = (
        (part - rows[~held].mean(0)) / rows[~held].std(0) for part in (rows[~held], rows[held])
    )
    shift, X, y = -np.log(rows[~held, -1].std()), rows[:, :-1], rows[:, -1]
    auto, auto_time = timed(mixnb.MixtureRegressor(progress=False).fit, X[~held], y[~held])
    four, four_time = timed(
        mixnb.MixtureRegressor(4, progress=False).fit, X[~held], y[~held], repeats=2
    )
    search, search_time = timed(joint_search, train)
    peer, peer_time = timed(
        cgmm.MixtureOfExpertsRegressor(4, random_state=0).fit, train[:, :-1], train[:, -1]
    )
    low, high = auto.predict_quantiles(X[held], [0.05, 0.95]).T
    return {
        "table": name,
        "auto": auto.log_density(X[held], y[held]).mean(),
        "search": search.score(test) + shift,
        "auto s": auto_time,
        "faster": search_time / auto_time,
        "K=4": four.log_density(X[held], y[held]).mean(),
        "cgmm": np.mean(peer.log_prob(test[:, :-1], test[:, -1])) + shift,
        "gmr": by_gmr(train, test) + shift,
        "K=4 s": four_time,
        "than cgmm": peer_time / four_time,
        "covered": ((low <= y[held]) & (y[held] <= high)).sum(),
        "of": held.sum(),
    }


if __name__ == "__main__":
    folder, rng = parser_for(__doc__).parse_args().folder, np.random.default_rng(0)
    mixnb.MixtureRegressor(progress=False).fit(*rng.random((2, 100)))  # compiles
    results = report([compare(*item) for item in tables(folder)])
    print(f"90% intervals cover {results['covered'].sum() / results['of'].sum():.1%}")
    for n, p in [(5000, 50), (100_000, 4), (100_000, 50)]:
        X = rng.normal(size=(n + 5000, p))
        y = np.abs(X[:, 0]) + X.sum(axis=1) / p**0.5 + 0.2 * rng.normal(size=len(X))
        model, seconds = timed(mixnb.MixtureRegressor(progress=False).fit, X[:n], y[:n])
        print(
            f"{n} x {p}: {seconds:.1f} s, {model.log_density(X[n:], y[n:]).mean():.3f} of a possible 0.19"
        )
