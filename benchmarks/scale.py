"""The automatic fit on millions of rows, under a memory limit, on Dask, and from a cold start (Linux)."""

import os
import pickle
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
from common import timed
from sklearn.mixture import GaussianMixture

import mixnb
from mixnb.data.batch import Batch

CENTRES = np.random.default_rng(0).normal(0, 4, (12, 8))


def table(n, seed=1):
    """Twelve clusters, and last a far one of 100 rows."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 8))
    X += CENTRES[rng.integers(12, size=n)]
    X[-100:] = rng.normal(25, 1, (100, 8))
    return X


def fit(X):
    return mixnb.MixtureClusterer(progress=False).fit(X)


def tall():
    fit(table(100_000))
    X = table(10**6)
    (model, one), peer = (
        timed(fit, X, repeats=2),
        timed(GaussianMixture(12, random_state=0).fit, X)[1],
    )
    alone = (model.labels_ == model.labels_[-1]).sum()
    print(
        f"1M rows: {one:.2f} s, {model.n_clusters_} clusters, {alone} rows in the far one; "
        f"scikit-learn {peer:.2f} s"
    )
    X = table(10**7)
    model, ten = timed(fit, X)
    tracemalloc.start()
    model = fit(X)
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    print(f"10M rows: {ten:.2f} s, {ten / one:.1f} times as long, {model.n_clusters_} clusters")
    print(f"memory beyond the input and the result: {(peak - kept) / 1e6:.0f} MB")


LIMITED = """
import resource, sys, time, numpy as np
resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))
import mixnb
X, start = np.load(sys.argv[1], mmap_mode="r"), time.perf_counter()
model = mixnb.GaussianMixture(13).fit(X)
print(f"{X.nbytes / 1e9:.1f} GB under a limit of 1 GB: {time.perf_counter() - start:.0f} s")
assert model.converged_
"""


def memory_map(folder):
    file = np.lib.format.open_memmap(folder / "x.npy", "w+", np.float64, (48 * 10**6, 8))
    for part in range(48):
        file[part * 10**6 : (part + 1) * 10**6] = table(10**6, part)
    file.flush()
    subprocess.run([sys.executable, "-c", LIMITED, folder / "x.npy"], check=True)


def cluster():
    import dask.array as da
    from dask.distributed import Client

    X = table(2 * 10**6)
    local = fit(X)
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
        model, seconds = timed(fit, da.from_array(X, (250_000, 8)).persist())
    gap = np.abs(model.mixture_.covariances - local.mixture_.covariances).max()
    parts = local.mixture_.components()
    out, back = (len(pickle.dumps(item)) for item in (parts, parts.statistics(Batch(X[:1000]))))
    print(
        f"Dask: {seconds:.1f} s; covariances within {gap:.0e}; a chunk takes {out} bytes and returns {back}"
    )


def start_up(folder):
    def run(module, model, **variables):
        code = f"import {module}; from sklearn.datasets import load_iris;"
        code += f"{module}.{model}.fit(load_iris().data)"
        return lambda: subprocess.run(
            [sys.executable, "-c", code], env=os.environ | variables, check=True
        )

    ours = run("mixnb", "MixtureClusterer(progress=False)", NUMBA_CACHE_DIR=str(folder / "cache"))
    cold, warm, peer = (
        timed(ours)[1],
        timed(ours, repeats=5)[1],
        timed(run("sklearn.mixture", "GaussianMixture(3)"), repeats=5)[1],
    )
    print(
        f"first run {cold:.1f} s; then {warm:.2f} s, {warm / peer:.2f} times scikit-learn's {peer:.2f} s"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        parts = {
            "tall": tall,
            "map": lambda: memory_map(Path(scratch)),
            "dask": cluster,
            "start": lambda: start_up(Path(scratch)),
        }
        for name in sys.argv[1:] or parts:
            parts[name]()
