import dataclasses
from typing import Literal

import numpy as np
import pandas as pd
import pytest
from support import X, random_mixture

import mixnb
from mixnb import registry

FRAME = pd.DataFrame(X, columns=["<b>a</b>", "$b{$"]).assign(note="x")
pytestmark = pytest.mark.filterwarnings("ignore::mixnb.DataWarning")


def moved(explorer, control, value):
    """Set a control, and say whether the picture changed."""
    before = bytes(explorer.picture.value)
    control.value = value
    return bytes(explorer.picture.value) != before


def test_rem_explorer_follows_its_thresholds_and_survives_bad_ones():
    explorer = mixnb.REMExplorer(FRAME)
    controls, good = explorer.controls, explorer.controls["distance"].value
    assert explorer.model.n_clusters_ == 3
    assert moved(explorer, controls["pruned"], 1) and explorer.model.n_clusters_ == 2
    assert not moved(explorer, controls["distance"], controls["distance"].max)
    assert "0 exemplars" in explorer.message.value and explorer.model.n_clusters_ == 2
    assert moved(explorer, controls["distance"], good / 2) and "alert" not in explorer.message.value


def test_merge_explorer_hands_back_the_reduction(rng):
    mixture = random_mixture(rng, 30, 3)
    explorer = mixnb.MergeExplorer(mixture)
    assert moved(explorer, explorer.controls["size"], 7) and explorer.model == mixture.reduce(7)
    explorer.controls["closeness"].value = -30
    assert moved(
        explorer, explorer.controls["by"], "closeness"
    ) and explorer.model == mixture.merge(-30)


def test_bounds_explorer_steps_and_probes():
    explorer = mixnb.BoundsExplorer()
    start = explorer.model
    assert moved(explorer, explorer.controls["x"], -2.0) and explorer.model == start
    assert moved(explorer, explorer.controls["iteration"], 2) and explorer.model != start


def test_explore_makes_controls_for_a_plugin(monkeypatch):
    monkeypatch.setitem(registry._entries, "strategy", dict(registry._entries["strategy"]))

    @registry.register("strategy", "fussy")
    @dataclasses.dataclass(frozen=True)
    class Fussy:
        size: int = 2
        mood: Literal["calm", "cross"] = "calm"

        def steps(self, problem, rng):
            if self.mood == "cross":
                raise RuntimeError("<script>no</script>")
            return mixnb.EM(self.size).steps(problem, rng)

    explorer = mixnb.explore(FRAME)
    side = explorer.sides[1]
    assert moved(side, side.controls["strategy"], "fussy") and side.settings["mood"].options == (
        "calm",
        "cross",
    )
    assert moved(side, side.settings["size"], "4") and [m.n_clusters_ for m in explorer.models] == [
        3,
        4,
    ]
    side.settings["mood"].value = "cross"
    assert "&lt;script&gt;" in side.message.value
    side.settings["mood"].value, side.settings["size"].value = "calm", "__import__('os')"
    assert "size must be a number" in side.message.value
    side.settings["size"].value = "2"
    assert moved(side, explorer.columns, [1]) and explorer.model.mixture_.columns == ("$b{$",)


@pytest.mark.parametrize("name", registry.names("strategy"))
def test_explore_shows_every_strategy(name):
    explorer = mixnb.explore(np.array(X), (name, name))
    assert explorer.model.n_clusters_ == 3 and explorer.models[0] is explorer.models[1]
