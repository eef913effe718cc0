"""What the benchmarks share: tables, timing and scikit-learn's BIC sweep."""

import argparse
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

import mixnb

warnings.simplefilter("ignore", ConvergenceWarning)
warnings.simplefilter("ignore", mixnb.DataWarning)


def parser_for(description: str | None) -> argparse.ArgumentParser:
    """A command line that takes the folder of tables."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="a folder of NAME.csv.gz tables")
    return parser


def tables(folder: Path) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each table in a folder, with its name."""
    for file in sorted(folder.glob("*.csv.gz")):
        yield file.name.removesuffix(".csv.gz"), pd.read_csv(file, float_precision="round_trip")


def labelled(folder: Path) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each table's name, its rows, and its `label` column."""
    for name, table in tables(folder):
        labels = table.pop("label").to_numpy()
        yield name, np.ascontiguousarray(table, dtype=float), labels


def timed(call: Callable[..., Any], *arguments: Any, repeats: int = 1) -> tuple[Any, float]:
    """The call's result, and the least wall-clock seconds that it took."""
    time.sleep(0.05)  # lets the last caller's threads stop spinning
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = call(*arguments)
        seconds.append(time.perf_counter() - start)
    return result, min(seconds)


def bic_sweep(X: np.ndarray, most: int) -> GaussianMixture:
    """scikit-learn's lowest BIC over its four families and 1 to `most` components."""
    best, lowest = None, np.inf
    for family in ("full", "tied", "diag", "spherical"):
        for size in range(1, min(most, len(X)) + 1):
            try:
                model = GaussianMixture(size, covariance_type=family, random_state=0).fit(X)
            except ValueError:  # a singular covariance
                continue
            if (score := model.bic(X)) < lowest:
                best, lowest = model, score
    return best


def report(rows: list[dict[str, Any]]) -> pd.DataFrame:
    """Print rows as a table, and return it."""
    table = pd.DataFrame(rows)
    print(table.to_string(index=False, float_format=lambda value: f"{value:.4g}"), end="\n\n")
    return table


def in_r(program: str, **inputs: np.ndarray) -> np.ndarray:
    """Run R code with mclust loaded and each input as a matrix; return the numbers that it prints."""
    with tempfile.TemporaryDirectory() as folder:
        lines = ["suppressMessages(library(mclust))", "options(digits = 15)", "set.seed(0)"]
        for name, values in inputs.items():
            np.savetxt(Path(folder, name), values)
            lines.append(f'{name} <- unname(as.matrix(read.table("{name}")))')
        Path(folder, "main.R").write_text("\n".join([*lines, program]))
        output = subprocess.check_output(["Rscript", "main.R"], cwd=folder, text=True)
    return np.array(output.replace("NA", "nan").split(), float)
