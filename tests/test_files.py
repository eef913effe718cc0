import json
import os

import numpy as np
import pytest
from support import ROOT, random_mixture

from mixnb import ConditionalMixture, Mixture

FILES = ROOT / "tests" / "files"


def test_version_1_files_open():
    covariances = [[[2, 0.5], [0.5, 1]], [[1, 0], [0, 1e-30]]]
    assert Mixture.load(FILES / "version-1.json") == Mixture(
        [1 / 3, 2 / 3], [[0.1, -2e-300], [1e9, 5]], covariances, ["größe", 7]
    )
    conditional = Mixture.load(FILES / "version-1-conditional.json")
    assert isinstance(conditional, ConditionalMixture)
    assert conditional.condition({"x": 4}).mean() == pytest.approx(0.25 * 1 + 0.75 * 4)


@pytest.mark.parametrize("names", [None, ["a", ("b", 1), np.int64(3)]])
def test_round_trip_is_exact(names, rng, tmp_path):
    mixture = Mixture(*random_mixture(rng, 4, 3).components(), names)
    mixture.save(tmp_path / "m.json")
    assert Mixture.load(str(tmp_path / "m.json")) == mixture and os.listdir(tmp_path) == ["m.json"]


def test_a_failed_save_keeps_the_old_file(rng, tmp_path, monkeypatch):
    old = random_mixture(rng, 2, 2)
    old.save(tmp_path / "m.json")

    def full_disk(_):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        random_mixture(rng, 3, 2).save(tmp_path / "m.json")
    assert Mixture.load(tmp_path / "m.json") == old and os.listdir(tmp_path) == ["m.json"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:80], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: text.replace("0.1", "0.2"), "checksum"),
        (lambda text: text.replace('"version": 1', '"version": 3'), "newer.*Upgrade"),
        (lambda text: json.dumps([1, 2]), "not a saved mixture"),
    ],
)
def test_bad_files(spoil, message, tmp_path):
    (tmp_path / "m.json").write_text(spoil((FILES / "version-1.json").read_text()))
    with pytest.raises(ValueError, match=message):
        Mixture.load(tmp_path / "m.json")
