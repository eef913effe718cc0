"""The rule for how many clusters there are, and what the summary says about it."""

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_iris
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.preprocessing import scale
from support import X, y

import mixnb
from mixnb.data.batch import Batch
from mixnb.estimators.fragility import Refits, steadiness_facts
from mixnb.inference.peaks import default_graph
from mixnb.strategies.rem import vote
from mixnb.strategies.rem.neighbours import Neighbours, hierarchy_of


def test_cohesion_is_the_slow_sum(rng):
    rows, labels, weights = (
        rng.normal(size=(90, 3)),
        rng.integers(3, size=90),
        rng.uniform(1, 3, 90),
    )
    near = np.argsort(np.linalg.norm(rows[:, None] - rows, axis=2))[:, 1:11]
    cut = np.average(
        [np.mean(labels[own] != labels[i]) for i, own in enumerate(near)], weights=weights
    )
    chance = np.average(labels[:, None] != labels, weights=np.outer(weights, weights))
    assert Neighbours.of(Batch(rows, weights)).cohesion(labels) == pytest.approx(chance - 2 * cut)


def test_the_hierarchy_follows_edges_first_and_then_distance(rng):
    turns = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    ring = np.c_[np.cos(turns), np.sin(turns)]
    rows = np.r_[ring, 3 * ring, ring + 50] + rng.normal(0, 0.02, (600, 2))
    hierarchy = hierarchy_of(Neighbours.of(Batch(rows)), default_graph(rows, most_neighbours=6))
    assert ari(np.arange(600) < 400, hierarchy.labels(2)) == 1
    assert ari(np.arange(600) // 200, hierarchy.labels(3)) > 0.9


@pytest.mark.filterwarnings("ignore::mixnb.DataWarning")
def test_the_neighbours_help_to_tell_handwritten_digits_apart(monkeypatch):
    (pixels, digits), model = load_digits(return_X_y=True), mixnb.MixtureClusterer(kinds="number")
    with_them = ari(digits, model.fit_predict(pixels))
    monkeypatch.setattr(vote, "MOST_WORTH", 0)
    assert with_them > max(0.7, ari(digits, model.fit_predict(pixels)) + 0.03)


@pytest.mark.parametrize(("n", "d"), [(1000, 2), (4000, 5), (4000, 20), (2000, 60)])
def test_a_separate_group_of_half_a_percent_is_found(n, d, rng):
    groups = np.where(np.arange(n) < n // 200, 2, np.arange(n) % 2)
    centres = np.linalg.qr(rng.normal(size=(d, d)))[0][:2] * [[8], [14]]
    labels = mixnb.MixtureClusterer().fit_predict(
        np.r_[[0 * centres[0]], centres][groups] + rng.normal(size=(n, d))
    )
    assert ari(groups == 2, labels == labels[0]) == 1 and ari(groups, labels) > 0.99


@pytest.mark.parametrize(("n", "d"), [(2000, 30), (20_000, 30), (20_000, 60)])
def test_a_small_group_is_found_though_no_one_column_shows_it(n, d, rng):
    is_apart = np.arange(n) < n // 200
    table = rng.normal(size=(n, d)) + 12 / d**0.5 * is_apart[:, None]
    assert ari(is_apart, mixnb.MixtureClusterer().fit_predict(table)) == 1


def test_a_small_group_is_found_off_the_directions_of_a_wide_table(rng):
    is_apart = np.arange(5000) < 25
    table = rng.normal(size=(5000, 40)) @ rng.normal(size=(40, 200)) / 6
    table += rng.normal(0, 0.3, table.shape) + 2 * np.outer(is_apart, rng.normal(size=200))
    assert ari(is_apart, mixnb.MixtureClusterer().fit_predict(table)) == 1


def test_independent_heavy_tails_make_no_concentric_clusters(rng):
    assert mixnb.MixtureClusterer().fit(rng.standard_t(3, (5000, 10))).n_clusters_ == 1


@pytest.mark.parametrize("change", [lambda X: X / 16, lambda X: X - 8, scale])
def test_counts_give_the_same_clusters_in_any_units(change):
    pixels = load_digits().data[:600]
    first, second = (mixnb.MixtureClusterer().fit_predict(own) for own in (pixels, change(pixels)))
    assert ari(first, second) == 1


def test_a_small_cluster_that_comes_and_goes_is_not_called_firm():
    facts = steadiness_facts(Refits([3, 2, 3, 3], [1.0, 0.99, 1.0, 1.0]), 3)
    assert list(facts) == ["The large clusters are firm, but not their number"]


@pytest.mark.parametrize("n", [3000, 100_000])
def test_a_small_group_of_identical_rows_is_found(n, rng):
    is_apart = np.arange(n) < n // 200
    table = np.where(is_apart[:, None], 5.1, rng.normal(size=(n, 4)))
    assert ari(is_apart, mixnb.MixtureClusterer().fit_predict(table)) == 1


def test_clear_clusters_are_called_firm():
    model = mixnb.MixtureClusterer().fit(X)
    assert "found 3, 3, 3 and 3 clusters" in model.summary().facts["The choice is firm"]
    assert ari(y, model.labels_) == 1


def test_a_choice_that_few_rows_decide_is_called_fragile():
    class OnTheEdge:
        """Two clusters if there are all 300 rows, and otherwise one."""

        def steps(self, problem, rng):
            return mixnb.EM(2 if problem.rows.total == 300 else 1).steps(problem, rng)

    model = mixnb.MixtureClusterer(strategy=OnTheEdge()).fit(X)
    model.set_params(strategy="em")  # the summary is of the fit, whatever is set afterwards
    assert "found 1, 1, 1 and 1 clusters" in model.summary().facts["The choice is fragile"]
    assert "The choice is firm" in model.fit(X).summary().facts


def test_the_verdict_ignores_the_order_of_the_rows(rng):
    flowers = load_iris().data
    first, second = (
        mixnb.MixtureClusterer().fit(t).summary() for t in (flowers, rng.permutation(flowers))
    )
    assert first.facts == second.facts


def test_a_summary_needs_no_refit_to_succeed():
    facts = mixnb.MixtureClusterer(12).fit(X[:12]).summary().facts
    assert "Model" in facts and not any("choice" in name for name in facts)
