import multiprocessing
import os
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from support import ROOT, random_mixture, seeds, slow_log_joint
from threadpoolctl import threadpool_info, threadpool_limits

from mixnb import MixtureClusterer
from mixnb.base import threads
from mixnb.components.gaussian import Gaussians
from mixnb.components.protocol import plain_evaluation
from mixnb.data import blocks, source
from mixnb.data.batch import Batch
from mixnb.inference.passes import statistics, stats_of_groups

SHAPES = {
    "full": lambda c: c,
    "diagonal": lambda c: c * np.eye(c.shape[1]),
    "proportional": lambda c: c[:1] * np.arange(1, len(c) + 1)[:, None, None],
}


def assert_matches_slow_pass(X, weights, components, blur=None):
    joint = slow_log_joint(components, X)
    if blur is not None:
        joint -= np.diagonal(np.linalg.inv(components.covariances), axis1=1, axis2=2) @ blur / 2
    density = logsumexp(joint, axis=1)
    shares = np.exp(joint - density[:, None]) * weights[:, None]
    gaps = X - components.means[:, None]
    scatters = np.einsum("nk,kna,knb->kab", shares, gaps, gaps)
    size = np.sqrt(components.covariances.max())

    rows = Batch(X, weights)
    sums = components.statistics(rows, blur=blur)
    assert_allclose(sums.log_likelihood, weights @ density, rtol=1e-11)
    assert_allclose(sums.entropy, weights @ (density - joint.max(axis=1)), atol=1e-9)
    for found in (sums, stats_of_groups(Batch(X), shares, components.means)):
        assert_allclose(found.counts, shares.sum(axis=0), rtol=1e-10, atol=1e-10)
        assert_allclose(found.shifts, np.einsum("nk,kna->ka", shares, gaps), 1e-9, 1e-9 * size)
        assert_allclose(found.scatters, scatters, 1e-9, 1e-9 * size**2)
    only_diagonal = components.statistics(rows, blur=blur, diagonal=True).scatters
    assert_allclose(only_diagonal, sums.scatters * np.eye(X.shape[1]), rtol=1e-12)


@pytest.mark.parametrize("shape", SHAPES)
@given(seeds, st.integers(1, 700), st.integers(1, 14), st.integers(1, 7))
def test_pass_matches_the_formulas(shape, seed, n, d, size):
    rng = np.random.default_rng(seed)
    mixture = random_mixture(rng, size, d, spread=rng.choice([0.5, 8]))
    components = mixture.components()
    components = components._replace(covariances=SHAPES[shape](components.covariances))
    X = mixture.sample(n, rng)
    X = X[np.argsort(X[:, 0])]  # so that whole groups skip some components
    assert_matches_slow_pass(X, rng.integers(0, 4, n) / 2, components, rng.random(d) / 10)


@pytest.mark.parametrize("shape", SHAPES)
def test_narrow_components_far_from_the_origin(shape, rng):
    weights, means, covariances = random_mixture(rng, 4, 3).components()
    means = 1e-4 * means + np.array([-1e7, -1e7, 1e8, 1e8])[:, None]
    components = Gaussians(weights, means, 1e-8 * SHAPES[shape](covariances))
    X = means[rng.integers(4, size=900)] + 1e-4 * rng.normal(size=(900, 3))
    assert_matches_slow_pass(X, np.ones(900), components)


def test_answers_for_each_row(rng):
    mixture = random_mixture(rng, 5, 3)
    X, clusters = mixture.sample(333, rng), np.array([0, 1, 0, 2, 1])
    joint = slow_log_joint(mixture, X)
    density = logsumexp(joint, axis=1)
    shares = np.exp(joint - density[:, None]) @ np.eye(3)[clusters]
    found = mixture.components().evaluate(Batch(X), clusters, probabilities=True)
    assert_allclose(mixture.components().log_joint(Batch(X)), joint, rtol=1e-12)
    assert_allclose(found.log_density, density, rtol=1e-12)
    assert_allclose(found.table, shares, atol=1e-13)
    assert_allclose(found.uncertainty, 1 - shares.max(axis=1), atol=1e-13)
    assert_array_equal(found.labels, shares.argmax(axis=1))
    for fused, plain in zip(found, plain_evaluation(joint, clusters), strict=True):
        assert_allclose(fused, plain, rtol=1e-12, atol=1e-13)


@pytest.fixture
def big(rng):
    mixture = random_mixture(rng, 8, 6)
    return mixture.sample(60_000, rng), mixture.components()


def assert_same_bits(first, second):
    for a, b in zip(first, second, strict=True):
        assert_array_equal(a, b)


@pytest.mark.parametrize("count", [2, 3, 7])
def test_same_bits_on_any_number_of_threads(big, count, monkeypatch):
    X, components = big
    monkeypatch.setattr(threads, "thread_limit", lambda: 1)
    alone = components.statistics(Batch(X)), MixtureClusterer().fit(X[:1500]).mixture_
    monkeypatch.setattr(threads, "thread_limit", lambda: count)
    assert_same_bits(components.statistics(Batch(X)), alone[0])
    assert MixtureClusterer().fit(X[:1500]).mixture_ == alone[1]


def test_fits_from_several_python_threads(big):
    X, components = big
    expected = components.statistics(Batch(X)), MixtureClusterer().fit(X[:500]).mixture_
    limits = threadpool_info()

    def work(_):
        return components.statistics(Batch(X)), MixtureClusterer().fit(X[:500]).mixture_

    with ThreadPoolExecutor(4) as pool:
        for sums, mixture in pool.map(work, range(8)):
            assert_same_bits(sums, expected[0])
            assert mixture == expected[1]
    assert threadpool_info() == limits


def test_threadpool_limits_keeps_work_on_the_calling_thread(big):
    X, components = big
    seen = set()
    threads.thread_limit()
    with threadpool_limits(1):
        components.statistics(Batch(X, on_pass=lambda: seen.add(threading.get_ident())))
    assert seen == {threading.get_ident()}


@pytest.mark.parametrize("variable", ["OMP_NUM_THREADS", "NUMBA_NUM_THREADS"])
def test_thread_variables_are_honoured(variable):
    code = "from mixnb.base.threads import thread_limit; print(thread_limit())"
    output = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {variable: "1"})
    assert output.strip() == b"1"


def log_likelihood(X, components):
    return components.statistics(Batch(X)).log_likelihood


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_has_its_own_pool(big):
    expected = log_likelihood(*big)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(log_likelihood, big).get(timeout=60) == expected


def test_packing_piece_by_piece_changes_nothing(big, monkeypatch):
    X, components = big
    expected = components.statistics(Batch(X))
    monkeypatch.setattr(source, "SMALL_CELLS", 2**17)
    monkeypatch.setattr(blocks, "BLOCK_CELLS", 2**16)
    assert_allclose(
        statistics(components, source.Source(np.asfortranarray(X))).scatters,
        expected.scatters,
        rtol=1e-10,
    )


def test_a_pass_makes_no_rows_by_components_array(rng):
    components, rows = (
        random_mixture(rng, 100, 2).components(),
        Batch(rng.normal(size=(100_000, 2))),
    )
    components.statistics(rows), components.evaluate(rows)
    tracemalloc.start()
    components.statistics(rows), components.evaluate(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000 * 100 * 8 / 10


def test_processors_with_narrower_vectors(tmp_path):
    code = (
        "import numpy as np, support, test_kernel; from mixnb.kernels.lanes import WIDE;"
        "m = support.random_mixture(np.random.default_rng(0), 3, 7); assert WIDE == 16;"
        "test_kernel.assert_matches_slow_pass(m.sample(500, 0), np.ones(500), m.components())"
    )
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run(
        [sys.executable, "-c", code], env=os.environ | generic, cwd=ROOT / "tests", check=True
    )
