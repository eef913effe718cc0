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
    [make() for make in ESTIMATORS.values()], expected_failed_checks=lambda _: EXPECTED
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_grid_search_over_a_pipeline(kind):
    pipeline = make_pipeline(StandardScaler(), ESTIMATORS[kind]())
    setting = pipeline.steps[-1][0] + ("__n_clusters" if kind == "clusterer" else "__n_components")
    labels = y == 0 if kind == "classifier" else np.abs(y - 1.0)
    search = GridSearchCV(
        pipeline, {setting: [1, 3]}, cv=KFold(3, shuffle=True, random_state=0), error_score="raise"
    )
    scores = search.fit(X, labels).cv_results_["mean_test_score"]
    assert scores[1] >= scores[0] and search.predict(X).shape == (300,)


def test_strategies_survive_cloning():
    search = GridSearchCV(
        mixnb.MixtureDensity(), {"strategy": ["em", mixnb.Merge(average=False)]}, cv=2
    ).fit(np.random.default_rng(0).permutation(X))
    assert search.best_estimator_.n_components_ == 3
