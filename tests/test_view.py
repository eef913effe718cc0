import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from support import ESTIMATORS, X, fitted, y

import mixnb

NAMES = ["<b>bold</b>", r"$\nonsense{$", "c", "d"]
GROUPED = ["uncertainty", "density", "pairs"]
KINDS = {
    "clusterer": ["clusters", "criterion", "decision", "pruning", *GROUPED],
    "density": ["components", "criterion", *GROUPED],
    "classifier": ["classes", *GROUPED],
    "gaussian": ["components", *GROUPED],
    "regressor": ["density", "calibration", "criterion"],
}


def frame(d):
    values = np.c_[X, np.random.default_rng(0).normal(size=(300, 2))]
    values[::50, 0] = np.nan
    return pd.DataFrame(values[:, :d], columns=NAMES[:d])


@pytest.mark.parametrize("d", [1, 2, 4])
@pytest.mark.parametrize("kind", ESTIMATORS)
def test_every_plot_draws_on_the_given_axes_and_names_stay_text(kind, d):
    model = fitted(kind, frame(d), np.array(NAMES)[y] if kind == "classifier" else y)
    for plot in KINDS[kind]:
        figure, ax = plt.subplots()
        assert model.plot(plot, ax=ax) is ax
        figure.canvas.draw()
        labelled = ax.child_axes[-1] if plot == "pairs" else ax
        assert labelled.has_data() and labelled.get_xlabel()
    mixture = model.mixture_[0] if kind == "classifier" else model.mixture_
    for html in (model._repr_mimebundle_()["text/html"], mixture._repr_html_()):
        assert "<b>bold" not in html and "$" not in html
    assert "&lt;b&gt;bold" in html
    with pytest.raises(ValueError, match="kind must be one of"):
        model.plot("pie")


@pytest.mark.filterwarnings("ignore::mixnb.DataWarning")
def test_choosing_columns_beside_a_constant_one():
    model = mixnb.MixtureClusterer().fit(frame(4).assign(k=1))
    ax = model.plot(columns=[1, NAMES[0]])
    assert [ax.get_ylabel(), ax.get_xlabel()] == NAMES[:2]
    assert "most like k" not in model.plot().get_xlabel()


def test_fifty_clusters_each_get_their_number(rng):
    places = 10.0 * np.c_[np.arange(50) % 8, np.arange(50) // 8]
    ax = mixnb.MixtureClusterer().fit(places.repeat(20, axis=0) + rng.normal(size=(1000, 2))).plot()
    assert [text.get_text() for text in ax.texts] == [str(k) for k in range(50)]


def test_the_registry_shows_itself():
    assert "rem-published" in mixnb.registry._repr_html_()
