"""P-values, blame and files on real tables, and the time that each report takes.

A density is fitted to two thirds of each table. Each of the other rows then has one cell corrupted, in
a column of numbers. A "gross" fault moves the cell by six deviations. A "plausible" one swaps it for a
cell from the other end of its column, so that only the rest of the row can give it away. The baseline
blames the cell with the largest z-score.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import parser_for, report, tables, timed
from scipy.stats import kstest

import mixnb

MOST_ROWS, MOST_COLUMNS, ROWS_CORRUPTED = 3000, 50, 100
LEAST_VALUES = 10  # in a column that is corrupted


def corrupted(rows, fitted, rng, is_gross):
    """The rows with one wrong cell each, and the name of its column."""
    numbers = fitted.select_dtypes("number")
    names = rng.choice(numbers.columns[numbers.nunique() >= LEAST_VALUES], len(rows))
    rows = rows.astype(dict.fromkeys(names, float))
    for row, name in zip(rows.index, names, strict=True):
        column, cell = fitted[name], np.nan_to_num(rows.loc[row, name])
        other_end = column.quantile(0.95 if cell <= column.median() else 0.05)
        rows.loc[row, name] = cell + 6 * column.std() if is_gross else other_end
    return rows, names


def density_figures(table, rng):
    fitted, fresh = table[: 2 * len(table) // 3], table[2 * len(table) // 3 :]
    model = mixnb.MixtureDensity(progress=False).fit(fitted)
    p = model.p_values(fresh)
    found = {"under 1%": (p < 0.01).mean(), "under 5%": (p < 0.05).mean()}
    found |= {"under 50%": (p < 0.5).mean(), "uniform": kstest(p, "uniform").pvalue > 0.01}
    numbers = fitted.select_dtypes("number")
    for fault in ("gross", "plausible") if (numbers.nunique() >= LEAST_VALUES).any() else ():
        rows, names = corrupted(fresh[:ROWS_CORRUPTED], fitted, rng, fault == "gross")
        blames, seconds = timed(model.explain, rows)
        z = ((rows[numbers.columns] - numbers.mean()) / numbers.std()).abs()
        found[fault] = (blames.idxmax(axis=1) == names).mean()
        found[f"{fault} by z"] = (z.idxmax(axis=1) == names).mean()
        found["explain ms a row"] = 1000 * seconds / len(rows)
    return found


def clusterer_figures(table):
    model, fit = timed(mixnb.MixtureClusterer(progress=False).fit, table)
    found = {"fit s": fit, "profile s": timed(model.profile)[1]}
    found["sizes s"] = timed(model.compare_sizes)[1]
    with tempfile.TemporaryDirectory() as folder:
        found["save s"] = timed(model.save, file := Path(folder, "model.json"))[1]
        loaded, found["load s"] = timed(mixnb.load, file)
    return found | {"same": np.array_equal(loaded.predict_proba(table), model.predict_proba(table))}


if __name__ == "__main__":
    arguments, lines = parser_for(__doc__).parse_args(), {}
    for name, table in tables(arguments.folder):
        rng = np.random.default_rng(0)
        table = table.drop(columns="label").sample(frac=1, random_state=0)[:MOST_ROWS]
        if table.shape[1] <= MOST_COLUMNS:
            lines[name] = density_figures(table, rng) | clusterer_figures(table)
    figures = pd.DataFrame(lines).T.astype(float)
    whole = pd.concat([figures, figures.agg(["mean", "median"])])
    report(whole.reset_index(names="table").to_dict("records"))
