"""scikit-learn's own checks, and its tools around our estimators."""

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import ESTIMATORS, X, y

import mixnb

pytestmark = pytest.mark.filterwarnings("ignore::mixnb.DataWarning")

EXPECTED = {"check_fit1d": "a flat vector is taken as one column"}


@parametrize_with_checks(
    [
        make()
        for make in (*ESTIMATORS.values(), mixnb.MixtureDetector, mixnb.BayesianGaussianMixture)
    ],
    expected_failed_checks=lambda _: EXPECTED,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_grid_search_over_a_pipeline(kind):
    pipeline = make_pipeline(StandardScaler(), ESTIMATORS[kind]())
    setting = pipeline.steps[-1][0] + ("__n_clusters" if kind == "clusterer" else "__n_components")
    # One class, and the target, is made of two groups that one Gaussian cannot describe.
    table = np.c_[X[:, 0] + 8 * np.array([0, 0, 2])[y], np.random.default_rng(0).normal(size=300)]
    search = GridSearchCV(
        pipeline, {setting: [1, 3]}, cv=KFold(3, shuffle=True, random_state=0), error_score="raise"
    )
    labels = y == 1 if kind == "regressor" else (y == 1) ^ (table[:, 1] > 0)
    scores = search.fit(table, labels).cv_results_["mean_test_score"]
    assert scores[1] > scores[0] + 0.05 and search.predict(table).shape == (300,)


def test_strategies_survive_cloning():
    search = GridSearchCV(
        mixnb.MixtureDensity(), {"strategy": ["em", mixnb.Merge(average=False)]}, cv=2
    ).fit(np.random.default_rng(0).permutation(X))
    assert search.best_estimator_.n_components_ == 3
