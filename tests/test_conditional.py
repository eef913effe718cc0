"""Conditional EM: the tables, the bounds, one whole iteration, and the softmax gates."""

from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import log_softmax
from sklearn.exceptions import ConvergenceWarning
from support import random_mixture, seeds

from mixnb import Bounds, MixtureRegressor, registry
from mixnb.data.batch import Batch
from mixnb.data.source import Source
from mixnb.model.experts import Experts, Predictor, as_gated, as_joint
from mixnb.strategies.conditional.experts import ExpertPrior, Task, fit_experts, raw_moments
from mixnb.strategies.conditional.gates import (
    Gates,
    covariance_step,
    improve_gates,
    iterations,
    mean_step,
)
from mixnb.strategies.conditional.softmax import Features, SoftmaxFitter
from mixnb.strategies.conditional.tables import exact_F, exact_V, log_F, log_V

BOUNDS = ["one-table", "piece-wise", "projected"]


@pytest.mark.parametrize(
    ("rho", "expected"),
    [
        (0.5, [0, 0.0625028505, 0.125015445]),
        (1, [0, 0.257176776, 0.531673056]),
        (1.5, [0.625, 0.667484512, 1.50391139]),
        (2, [1.59557448, 1.5, 4]),
        (3, [11.9610337, 4, 39.5410286]),
        (5, [11713.0416, 12, 72709.8934]),
        (12, [1.30905486e29, 71.5, 3.11283191e30]),
    ],
)
def test_table_reference_values(rho, expected):
    assert_allclose([exact_F(rho), exact_F(-rho), exact_V(rho)], expected, rtol=1e-7)
    looked_up = np.r_[log_F(np.array([rho, -rho], float)), log_V(np.array([rho], float))]
    assert_allclose(np.exp(looked_up), expected, rtol=1e-7)


def test_tables_err_upward_and_past_their_ends(rng):
    t = np.r_[rng.uniform(-12, 12, 200), 12.5, 16, -13, -40]
    F, V = np.array([[exact_F(value), exact_V(abs(value))] for value in t[:-1]]).T
    assert (np.exp(log_F(t[:-1])) >= F * (1 - 1e-9)).all() and (
        np.exp(log_V(np.abs(t[:-1]))) >= V * (1 - 1e-9)
    ).all()
    assert (np.exp(t[:-1] ** 2 / 2 - 1.5) * 1.000001 >= F).all() and (
        4.000001 * np.exp(t[:-1] ** 2 / 2 - 2) >= V
    ).all()
    assert np.isfinite(log_F(np.array([300.0, -300]))).all() and np.isfinite(
        log_V(np.array([300.0]))
    )


def test_one_gate_reference_values():
    z, h = np.array([[1.0, 0], [0, 2], [-3, 1]]), np.array([0.9, 0.2, 0.1])
    log_pi = np.log([0.5, 0.4, 0.3])
    for name, width in zip(BOUNDS, [6.7055653, 2.55, 1.9888358], strict=True):
        gradient, log_width = mean_step(z, log_pi, h.sum(), h @ z, registry.get("bound", name))
        assert_allclose([*gradient, np.exp(log_width)], [1, -0.6, width], rtol=1e-4)
    assert np.exp(covariance_step(z, log_pi, (z.T * h) @ z)[1]) == pytest.approx(
        20.451554, rel=1e-4
    )


def test_one_iteration_reference_values():
    rows = np.array([[-2.0, -1], [-1, -2], [0, 1], [1, 0], [3, -1]])
    task, ones = Task(Batch(rows), 1, np.array([1e-300])), np.ones((2, 1, 1))
    gates = Gates(np.zeros(2), np.array([[-1.0], [1]]), ones)
    experts = Experts(np.array([[0.0], [1]]), np.array([[[1.0]], [[-1]]]), ones)
    h = as_joint(gates.components(), experts).evaluate(task.rows, probabilities=True).table
    assert_allclose(
        h[:, 0], [0.99998987, 0.99992515, 0.37754067, 0.07585818, 0.00000137], atol=1e-8
    )
    start, sums = task.ce_step(as_joint(gates.components(), experts))
    experts = fit_experts(raw_moments(sums), ExpertPrior.none(1, 1), task.floor)
    expected = [-0.41371843, 0.81239554, 0.54969074, -0.62349335, 0.85340481, 0.02326045]
    assert_allclose(np.concatenate([np.ravel(part) for part in experts]), expected, atol=1e-8)
    new, _ = improve_gates(task, gates, raw_moments(sums), registry.get("bound", "piece-wise"))
    assert_allclose(np.exp(new.log_alpha), [0.98745368, 1.01239157], rtol=1e-7)
    assert_allclose(new.means.ravel(), [-1.07747540, 1.02443827], rtol=1e-7)
    assert_allclose(new.covariances.ravel(), [0.96309569, 0.93425721], rtol=1e-4)
    z = rows[:, :1] - gates.means.T
    log_pi = new.log_alpha + log_softmax(-(z**2) / 2, axis=1)
    steps = [
        mean_step(
            z[:, [k]],
            log_pi[:, k],
            h[:, k].sum(),
            h[:, k] @ z[:, [k]],
            registry.get("bound", "piece-wise"),
        )
        for k in (0, 1)
    ]
    assert_allclose(np.exp([step[1] for step in steps]), [1.54850575, 3.26873259], rtol=1e-7)
    stages = [Gates(*new[:done], *gates[done:]) for done in range(4)]
    climb = [start] + [task.ce_step(as_joint(stage.components(), experts))[0] for stage in stages]
    assert_allclose(
        climb, [-6.50926841, -1.99216858, -1.98378033, -1.94243211, -1.92280839], rtol=1e-5
    )


def room_under_q(bound, rng, d):
    """q(v) less its parabola, along random rays. Both are 0 at v = 0, with gradient (h - pi) z."""
    z, h, pi = 2 * rng.normal(size=(200, d)), rng.random(200), 2 * rng.random(200)
    rays = rng.normal(size=(200, d))
    t, s = (
        (z * rays).sum(axis=1) / np.linalg.norm(rays, axis=1),
        np.geomspace(1e-6, 30, 300)[:, None],
    )
    q = h * (s * t - s**2 / 2) - pi * np.expm1(s * t - s**2 / 2)
    width = h / 2 + pi * np.exp(bound(np.linalg.norm(z, axis=1), t))
    return (q - ((h - pi) * s * t - width * s**2)) / (s * (1 + width))


@pytest.mark.parametrize("d", [1, 4])
@pytest.mark.parametrize("name", BOUNDS)
def test_each_parabola_touches_q_and_stays_below(name, d, rng):
    room = room_under_q(registry.get("bound", name), rng, d)
    assert room.min() > -1e-9 and np.abs(room[0]).max() < 1e-4


def test_the_wrong_side_table_is_no_bound(rng):
    assert room_under_q(lambda rho, t: log_F(np.where(t > 0, -rho, rho)), rng, 1).min() < -0.01


@given(seeds, st.integers(1, 4))
def test_the_log_gaussian_touches_q_and_stays_below(seed, d):
    rng = np.random.default_rng(seed)
    z, h, pi, eye = 1.5 * rng.normal(size=d), rng.random(), 2 * rng.random(), np.eye(d)
    gradient, log_width = covariance_step(z[None], np.log([pi]), h * np.outer(z, z))
    width = np.exp(log_width)

    def room(P):
        change = z @ (P - eye) @ z / 2
        below = width * (
            np.linalg.slogdet(P)[1] - np.trace((eye + gradient / (2 * width)) @ (P - eye))
        )
        return (-h * change - pi * np.expm1(-change) - below) / (1 + width)

    others = [
        *random_mixture(rng, 20, d).covariances,
        *(eye + (p - 1) * np.outer(z, z) / (z @ z) for p in np.geomspace(1e-3, 1e3, 50)),
    ]
    assert min(map(room, others)) > -1e-9 and abs(room(eye + 1e-6 * others[0])) < 1e-9


def random_task(rng, p, q):
    return Task.of(
        Source(random_mixture(rng, 4, p + q, spread=1).sample(150, rng)).standardised().sample(150),
        p,
    )


@pytest.mark.parametrize("over_relax", [False, True])
@pytest.mark.parametrize("name", BOUNDS)
@pytest.mark.parametrize(("p", "q"), [(1, 1), (3, 1), (2, 3)])
def test_bounds_never_lower_the_likelihood(p, q, name, over_relax, rng):
    task = random_task(rng, p, q)
    start = as_gated(task.joint_em(task.start(3, rng)).components, p)
    run = islice(iterations(task, *start, registry.get("bound", name), over_relax), 25)
    climb = [step.log_likelihood for step in run]
    assert np.diff(climb).min() > -1e-8 and climb[-1] > climb[0] + 0.1


@given(seeds, st.sampled_from([1, 3, 14]), st.integers(1, 3))
def test_softmax_never_lowers_its_objective(seed, p, q):
    rng = np.random.default_rng(seed)
    task = random_task(rng, p, q)
    states = list(SoftmaxFitter(task, tol=1e-6).states(task.start(3, rng), max_iter=25))
    assert np.diff([state.objective for state in states]).min() > -1e-7


@given(seeds, st.integers(1, 5))
def test_softmax_gates_convert_exactly(seed, p):
    rng, features = np.random.default_rng(seed), Features(p)
    theta, rows = 3 * rng.normal(size=(4, len(features.penalty))), rng.normal(size=(30, p + 1))
    experts = Experts(rng.normal(size=(4, 1)), rng.normal(size=(4, 1, p)), np.ones((4, 1, 1)))
    gaps = rows[:, p:] - experts.intercepts.T - rows[:, :p] @ experts.slopes[:, 0].T
    logs = (
        log_softmax(features.of(rows[:, :p]) @ theta.T, axis=1) - (gaps**2 + np.log(2 * np.pi)) / 2
    )
    found = Predictor(as_joint(features.gates(theta).components(), experts), p).log_density(
        rows[:, :p], rows[:, p:]
    )
    assert_allclose(found, np.logaddexp.reduce(logs, axis=1), atol=1e-10)


def test_a_stall_is_not_called_convergence(rng):
    x = rng.normal(size=(600, 16))
    y = 5.0 * (x[:, 0] > 0) + 0.3 * rng.normal(size=600)
    with pytest.warns(ConvergenceWarning, match="stalled"):
        model = MixtureRegressor(2, strategy=Bounds("one-table", over_relax=False)).fit(x, y)
    assert not model.path_.chosen.info["converged"] and "stalled" in str(model.summary())
    easy = MixtureRegressor(2, strategy="bounds").fit(x[:, 1], y)
    assert easy.path_.chosen.info["status"] == "converged"
