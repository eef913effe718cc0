import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from support import X

from mixnb import MixtureClusterer

NAMES = ["<b>bold</b>", r"$\nonsense{$", "c", "d"]


def frame(d):
    noise = np.random.default_rng(0).normal(size=(300, 2))
    return pd.DataFrame(np.c_[X, noise][:, :d], columns=NAMES[:d])


@pytest.mark.parametrize("kind", ["clusters", "uncertainty", "criterion", "decision"])
@pytest.mark.parametrize("d", [1, 2, 4])
def test_clusterer_plots_draw_on_the_given_axes(d, kind):
    figure, ax = plt.subplots()
    assert MixtureClusterer().fit(frame(d)).plot(kind, ax=ax) is ax
    figure.canvas.draw()
    assert ax.has_data() and ax.get_xlabel() and ax.get_ylabel()


def test_column_names_stay_text():
    model = MixtureClusterer().fit(frame(4))
    ax = model.plot(columns=[1, NAMES[0]])
    ax.figure.canvas.draw()
    assert [ax.get_ylabel(), ax.get_xlabel()] == NAMES[:2]
    html = model.summary()._repr_html_()
    assert "&lt;b&gt;bold" in html and "<b>bold" not in html and "$" not in html
