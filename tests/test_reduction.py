from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from support import random_mixture, seeds

from mixnb import GaussianMixture, Mixture, registry
from mixnb.components.table import ComponentTable

COSTS = registry.names("cost")
PAIR = Mixture([0.3, 0.1], [[0, 0], [1, -1]], [[[2, 0.5], [0.5, 1]], [[1, -0.3], [-0.3, 3]]])


def some(mixture, kept):
    return Mixture(*(array[list(kept)] for array in mixture.components()))


@pytest.mark.parametrize(
    ("pair", "exact", "published"),
    [
        (Mixture([0.5, 0.5], [0, 2], [1, 4]), 3.5, 4.5),
        (Mixture([0.5, 0.5], [0, -2], [1, 4]), 3.5, 2.5),
        (
            PAIR,
            [[1.9375, 0.1125], [0.1125, 1.6875]],
            [[1.82766504, 0.18291697], [0.18291697, 1.65650102]],
        ),
    ],
)
def test_join_reference_values(pair, exact, published):
    assert_allclose(pair.merge(-100).covariances[0], exact)
    assert_allclose(pair.merge(-100, join="published").covariances[0], published)
    assert_allclose(pair.merge(-100, join="published").means[0], pair.mean())


def test_closeness_reference_value_and_threshold():
    assert PAIR.closeness()[0, 1] == pytest.approx(-11.315267550319094, rel=1e-13)
    assert PAIR.merge(-11.3) == PAIR
    assert_allclose(PAIR.merge(-11.4).means, [[0.25, -0.25]])
    # In one column, with unit variances, closeness is -3 gap**2, and the default threshold is -1.
    assert [Mixture([1, 1], [0, gap], [1, 1]).merge().n_components for gap in (0.57, 0.58)] == [
        1,
        2,
    ]


@given(seeds, st.sampled_from([1, 2, 5, 20]))
def test_closeness_is_the_sum_over_probe_points(seed, d):
    pair, total = random_mixture(np.random.default_rng(seed), 2, d), 0
    for own, other in [(0, 1), (1, 0)]:
        variances, axes = np.linalg.eigh(pair.covariances[own])
        steps = (axes * np.sqrt(variances)).T
        probes = pair.means[own] + np.r_[np.zeros((1, d)), steps, -steps]
        logs = [some(pair, [k]).normalised().logpdf(probes).sum() for k in (other, own)]
        total += logs[0] - logs[1]
    assert pair.closeness()[0, 1] == pytest.approx(total, rel=1e-10)


def slow_cost(name, mixture, i, j):
    pair, d = some(mixture, [i, j]), mixture.n_features
    (a, b), u, covariances = pair.weights, pair.means[0] - pair.means[1], pair.covariances
    log_dets, middle = np.linalg.slogdet(covariances)[1], covariances.mean(axis=0)
    one = Mixture([a + b], [pair.mean()], [pair.covariance()])
    spread = covariances[::-1] + (d + 0.5) * np.outer(u, u)
    return {
        "baggenstoss": np.linalg.solve(covariances, spread).trace(axis1=1, axis2=2).sum() - 2 * d,
        "runnalls": pair.weights @ (np.linalg.slogdet(pair.covariance())[1] - log_dets) / 2,
        "salmond": a * b / (a + b) * u @ np.linalg.solve(mixture.covariance(), u),
        "bhattacharyya": u @ np.linalg.solve(middle, u) / 8
        + (np.linalg.slogdet(middle)[1] - log_dets.mean()) / 2,
        "ise": np.log(pair.l2_distance(one) ** 2 * (2 * np.pi) ** (d / 2)),
    }[name]


@pytest.mark.parametrize("name", COSTS)
@pytest.mark.parametrize("d", [1, 3, 9])
def test_costs_match_their_formulas(name, d, rng):
    mixture = random_mixture(rng, 40, d)
    found = registry.get("cost", name)(ComponentTable(mixture.components()), 39)
    assert_allclose(found[:39], [slow_cost(name, mixture, 39, j) for j in range(39)], rtol=1e-5)


@pytest.mark.parametrize("name", COSTS)
def test_greedy_merging_matches_a_search_of_all_pairs(name, rng):
    mixture = slow = random_mixture(rng, 12, 2)
    while slow.n_components > 3:
        pair = min(
            combinations(range(slow.n_components), 2), key=lambda p: slow_cost(name, slow, *p)
        )
        slow = some(slow, set(range(slow.n_components)) - set(pair)) + some(slow, pair).reduce(1)
    found = mixture.reduce(3, name, refine=False)
    assert_allclose(found.means, slow.means[np.argsort(slow.means[:, 0])])


@pytest.mark.parametrize("name", COSTS)
@given(seeds, st.integers(1, 4), st.integers(1, 8), st.booleans())
def test_reduction_keeps_moments_and_ignores_order(name, seed, d, size, refine):
    rng = np.random.default_rng(seed)
    weights, means, covariances = random_mixture(rng, 15, d).components()
    mixture = Mixture(40 * weights * (np.arange(15) > 1), means + 1e3, covariances)
    reduced = mixture.reduce(size, name, refine=refine)
    assert reduced.n_components == size and reduced.total_weight == pytest.approx(
        mixture.total_weight
    )
    assert_allclose(reduced.mean(), mixture.mean(), rtol=1e-12)
    assert_allclose(reduced.covariance(), mixture.covariance(), atol=1e-9)
    assert some(mixture, rng.permutation(15)).reduce(size, name, refine=refine) == reduced


@given(seeds)
def test_affine_maps_change_neither_closeness_nor_merges(seed):
    rng = np.random.default_rng(seed)
    mixture = random_mixture(rng, 10, 3)
    turn = np.linalg.qr(rng.normal(size=(3, 3)))[0] * [1, 3, 0.2]
    moved = mixture.affine(turn * [[1e-9], [1], [1e12]], [1e-7, 50, 0])
    assert_allclose(moved.closeness(), mixture.closeness().T, rtol=1e-8)
    for name in COSTS:
        merges = [m.reduction(2, name, refine=False).merges[:, :2] for m in (mixture, moved)]
        assert_array_equal(*merges)


def test_says_where_components_went_and_what_it_cost(rng):
    mixture = random_mixture(rng, 60, 3)
    greedy, refined = mixture.reduction(8, refine=False), mixture.reduction(8)
    for k in range(8):
        members = some(mixture, np.flatnonzero(greedy.assignment == k))
        assert_allclose(greedy.mixture.means[k], members.mean())
    assert 0 < refined.error().value < greedy.error().value < greedy.merges[:, 2].sum()


def test_refinement_does_not_spoil_a_near_perfect_reduction(rng):
    base = random_mixture(rng, 5, 2, spread=6)
    doubled = base + base.affine(1, 1e-3)
    assert abs(doubled.reduction(5).error().value) < 1e-6


def test_components_of_no_weight():
    mixture = Mixture([0, 0, 0.5, 0.5], [0, 1, 2, 3], [1, 2, 3, 4])
    reduction = mixture.reduction(2)
    assert reduction.mixture == some(mixture, [2, 3]) and reduction.assignment.tolist() == [
        -1,
        -1,
        0,
        1,
    ]


def test_a_cost_of_ones_own():
    def by_first_column(pile, i):
        return np.abs(pile.means[:, 0] - pile.means[i, 0])

    mixture = Mixture([1, 1, 1], [[0, 0], [0.1, 90], [1, 0]], [np.eye(2)] * 3)
    assert mixture.reduction(2, by_first_column).assignment.tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: PAIR.reduce(0), "n_components must be"),
        (lambda: PAIR.reduce(1, "nearest"), "Choose from"),
        (lambda: PAIR.merge(3), "max_closeness must be"),
    ],
)
def test_bad_settings(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("cost", ["baggenstoss", "bhattacharyya"])
def test_refinement_survives_a_survivor_of_almost_no_weight(cost):
    heavy_tails = np.random.default_rng(2).standard_t(3, (600, 5))
    mixture = GaussianMixture(12).fit(heavy_tails).mixture_
    product = mixture.product(mixture)  # these costs ignore weights, and keep some of 1e-30
    reduced = product.reduce(5, cost)
    assert reduced.n_components == 5
    assert_allclose(reduced.covariance(), product.covariance(), rtol=1e-8, atol=1e-10)
