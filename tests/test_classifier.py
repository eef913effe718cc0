import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine, make_circles
from sklearn.model_selection import cross_val_score
from support import X, y

from mixnb import DataWarning, MixtureClassifier, registry


@pytest.mark.parametrize("strategy", registry.names("strategy"))
def test_probabilities_follow_bayes_rule(strategy):
    model = MixtureClassifier(strategy=strategy).fit(X[50:] / 4, y[50:] > 0)
    joint = np.array([mixture.pdf(X / 4) for mixture in model.mixture_]).T * model.class_prior_
    assert_allclose(
        model.predict_proba(X / 4), joint / joint.sum(axis=1, keepdims=True), atol=1e-12
    )
    assert_allclose(np.exp(model.predict_log_proba(X / 4)), model.predict_proba(X / 4), atol=1e-12)
    assert_allclose(model.class_prior_, [0.2, 0.8])
    assert model.score(X / 4, y > 0) == 1 and len(model.path_) == 2


def test_accuracy_on_rings_and_on_a_small_wide_table():
    assert (
        cross_val_score(MixtureClassifier(), *make_circles(600, noise=0.04, random_state=0)).mean()
        > 0.97
    )
    assert cross_val_score(MixtureClassifier(), *load_wine(return_X_y=True)).mean() > 0.95


KNOWN = np.arange(300) % 100 < 2
NAMES = np.array(["u", "v", "w"], dtype=object)[y]


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        (np.where(KNOWN, y, np.nan), {}),
        (np.where(KNOWN, NAMES, None), {}),
        (np.where(KNOWN, NAMES, np.nan).tolist(), {}),
        (pd.Series(y, dtype="Int64").where(KNOWN), {}),
        (np.where(KNOWN, y, -1), {"unlabelled": -1}),
        (np.where(KNOWN, NAMES, "?"), {"unlabelled": "?"}),
    ],
)
def test_unlabelled_rows_inform_the_fit(labels, options):
    model = MixtureClassifier(**options).fit(X, labels)
    assert len(model.classes_) == 3
    assert_allclose(
        [m.mean() for m in model.mixture_], X.reshape(3, 100, 2).mean(axis=1), atol=0.01
    )


def test_minus_one():
    with pytest.warns(DataWarning, match="taken as unlabelled"):
        assert MixtureClassifier().fit(X, np.where(KNOWN, y, -1)).classes_.tolist() == [0, 1, 2]
    assert MixtureClassifier().fit(X, np.where(y, 1, -1)).classes_.tolist() == [-1, 1]
    assert MixtureClassifier(unlabelled=None).fit(X, y - 1).classes_.tolist() == [-1, 0, 1]


def test_a_class_of_one_row_and_a_column_constant_in_a_class(rng):
    table = np.c_[np.r_[X, [[200, 200]]], np.r_[np.zeros(100), rng.normal(size=201)]]
    model = MixtureClassifier().fit(table, np.r_[y, 3])
    assert_array_equal(model.predict(table + [0, 0, 0.01]), np.r_[y, 3])


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (y[:5], "5 labels"),
        (X[:, 0], "continuous"),
        (np.arange(300), "looks continuous"),
        (0 * y, "1 class"),
        (y * np.nan, "No row has a label"),
    ],
)
def test_bad_labels(labels, message):
    with pytest.raises(ValueError, match=message):
        MixtureClassifier().fit(X, labels)


def test_a_class_that_never_has_one_column():
    table = np.where((y[:, None] == 1) & [False, True], np.nan, X)
    assert MixtureClassifier().fit(table, y).score(table, y) > 0.99


def test_minus_one_is_a_class_if_its_rows_keep_to_themselves():
    model = MixtureClassifier().fit(X, y - 1)
    assert model.classes_.tolist() == [-1, 0, 1] and model.score(X, y - 1) == 1


@pytest.mark.parametrize("share", [0.1, 0.5, 0.95])
def test_minus_one_marks_unlabelled_rows_if_they_lie_among_the_others(share, rng):
    labels = np.where(rng.random(200) < share, -1, y[:200])
    with pytest.warns(DataWarning, match="taken as unlabelled"):
        assert MixtureClassifier().fit(X[:200], labels).classes_.tolist() == [0, 1]


@pytest.mark.parametrize("labelled", ["the earliest", "the clearest"])
def test_labels_need_not_be_a_random_subset(labelled, rng):
    truth = rng.integers(3, size=900)
    spread = rng.normal(size=(900, 3))
    table = np.c_[spread + 6 * np.eye(3)[truth], np.arange(900)]
    known = np.arange(900) < 100 if labelled == "the earliest" else (spread**2).sum(axis=1) < 0.7
    with pytest.warns(DataWarning, match="taken as unlabelled"):
        assert MixtureClassifier().fit(table, np.where(known, truth, -1)).score(table, truth) > 0.97


@pytest.mark.parametrize("shares", [[0.2, 0.5, 0.9], [0.05, 0.05, 0.9]])
def test_some_classes_may_be_labelled_less_often(shares, rng):
    labels = np.where(rng.random(300) < np.array(shares)[y], -1, y)
    with pytest.warns(DataWarning, match="taken as unlabelled"):
        assert MixtureClassifier().fit(X, labels).score(X, y) == 1
