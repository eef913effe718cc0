"""Summaries that a newcomer can follow, and users' text that stays text."""

import csv
import io
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.path import Path
from sklearn.datasets import load_wine
from support import ESTIMATORS, X, fitted, y

import mixnb
from mixnb.base import registry
from mixnb.view.wording import GLOSSARY, shapes_in_words

NAMES = ["=cmd|a", r"<img src=x>$\frac$"]
LEVELS = np.array(["=1+1", r"<script>$\bad$", "@x"])
HOSTILE = pd.DataFrame(X, columns=NAMES).assign(**{"+kind": LEVELS[y]})


def tables_of(summary):
    return list(summary.tables.values())


@pytest.fixture(scope="module")
def shown():
    """Every result that holds the user's text."""
    clusterer, density = mixnb.MixtureClusterer().fit(HOSTILE), mixnb.MixtureDensity().fit(HOSTILE)
    profile = clusterer.profile(HOSTILE.assign(**{"-other": LEVELS[y]}))
    explanation = density.explain(HOSTILE[:3].assign(**{"+kind": LEVELS}))
    gaussian = mixnb.GaussianMixture(3).fit(HOSTILE[NAMES])
    regressor = mixnb.MixtureRegressor(1, kinds={"y": "number"}).fit(HOSTILE, X.sum(axis=1) + y)
    classifier = mixnb.MixtureClassifier().fit(HOSTILE, LEVELS[y])
    summaries = [profile, *(m.summary() for m in (clusterer, gaussian, regressor, classifier))]
    tables = [profile.table, profile.shares, explanation, explanation.expected]
    tables += [gaussian.bootstrap(HOSTILE[NAMES], 2), profile.table.round(1).reset_index()]
    return summaries, tables + [table for own in summaries for table in tables_of(own)]


def test_text_stays_text_in_html(shown):
    for own in (*shown[0], *shown[1]):
        assert not re.search(r"<img|<script|\$", own._repr_html_())
    assert "&lt;script&gt;" in shown[0][0]._repr_html_()


def test_text_stays_text_in_a_spreadsheet(shown):
    cells = {
        cell
        for table in shown[1]
        for row in csv.reader(io.StringIO(table.to_csv()))
        for cell in row
    }
    assert not [cell for cell in cells if re.match(r"[=+@]|-[^\d]", cell)]
    assert {"'=1+1", "'=cmd|a", "'-other"} <= cells
    assert "=1+1" in shown[0][0].typical["+kind"].tolist()  # the frame itself is unchanged


def test_text_stays_text_in_the_profile_plot():
    ax = mixnb.MixtureClusterer().fit(HOSTILE).plot("profile")
    ax.figure.canvas.draw()  # which would fail on bad mathematics
    assert set(NAMES) <= {label.get_text() for label in ax.get_yticklabels()}


JARGON = (
    r"ICL|BIC|AIC|\bEM\b|[EV][EVI][EVI]\b|covarian|likelihood|degrees of|converge|nats|held.out"
)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_a_summary_defines_or_drops_its_terms(kind):
    wine = load_wine(as_frame=True)
    summary = fitted(kind, wine.data, wine.target).summary()
    text = str(summary)
    assert not re.search(JARGON, text) and "..." not in text
    assert summary.terms and all(table.notes for table in summary.tables.values())


def test_every_family_and_kind_has_words():
    families = [registry.resolve("covariance", name) for name in ("diag", "EEV", "EVE", "EII")]
    assert len(set(map(shapes_in_words, families))) == 4
    own = [
        n
        for n in registry.loaded("column")
        if registry.get("column", n).__module__.startswith("mixnb")
    ]
    assert {f"kind {name}" for name in own} <= set(GLOSSARY)


def test_a_summary_shows_every_column_of_the_centres():
    wine = load_wine(as_frame=True).data
    summary = mixnb.MixtureClusterer().fit(wine).summary()
    assert all(re.search(rf"^{re.escape(name)} ", str(summary), re.M) for name in wine)


def test_a_group_of_several_components_is_one_region(rng):
    u = rng.normal(size=900)
    table = np.r_[
        np.c_[u, u**2 / 2 + 0.25 * rng.normal(size=900)], rng.normal([6, -3], 0.4, (300, 2))
    ]
    model = mixnb.MixtureClassifier(3, kinds="number").fit(table, np.arange(1200) >= 900)
    (outlines,) = model.plot().findobj(LineCollection)
    pairs = zip(outlines.get_segments(), model.mixture_, strict=True)
    inside = [Path(line).contains_points(own.sample(4000, 1)).mean() for line, own in pairs]
    assert inside == pytest.approx([0.86, 0.86], abs=0.02)
    assert len(model.plot(columns=0).findobj(LineCollection)[0].get_segments()) == 2


@pytest.mark.parametrize("kind", ["clusterer", "density", "classifier", "gaussian"])
def test_a_plot_takes_rows(kind):
    model = fitted(kind, X, y)
    for ax in model.plot(X=X[:7]), model.plot(X[:7]), model.plot("density", X[:7]):
        points = np.concatenate([own.get_offsets() for own in ax.findobj(PathCollection)])
        assert len(np.unique(points, axis=0)) == 7
