import subprocess
import sys
import textwrap

import pytest

from mixnb import registry


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_entries", {k: dict(v) for k, v in registry._entries.items()})


def test_a_miss_lists_the_choices():
    with pytest.raises(ValueError, match=r"Unknown strategy 'rim'. Choose from .*'rem-published'"):
        registry.get("strategy", "rim")
    with pytest.raises(ValueError, match=r"Unknown registry kind 'colour'.*'covariance'"):
        registry.names("colour")


def test_a_name_a_class_or_an_object():
    kind = registry.get("strategy", "rem")
    assert {registry.resolve("strategy", choice) for choice in ("rem", kind, kind())} == {kind()}
    with pytest.raises(ValueError, match="is not a strategy: it lacks steps"):
        registry.resolve("strategy", 3)


def test_a_clash_raises_and_a_rerun_does_not():
    for value in (1, 2):

        @registry.register("criterion", "mine")
        def mine(evidence, value=value):
            return value

    assert registry.get("criterion", "mine")(None) == 2
    with pytest.raises(ValueError, match="'bic' is already mixnb.inference.criteria.bic"):
        registry.register("criterion", "bic")(mine)


def test_an_outside_plugin_through_an_entry_point(tmp_path):
    (tmp_path / "halves.py").write_text(
        textwrap.dedent("""
        import numpy as np
        from mixnb import Mixture, Step

        class Halves:
            def steps(self, problem, rng):
                x = problem.rows.sample(1000).values
                halves = x[x[:, 0] < 0], x[x[:, 0] >= 0]
                means, covariances = [h.mean(axis=0) for h in halves], [np.cov(h.T) for h in halves]
                yield Step(Mixture([0.5, 0.5], means, covariances))
        """)
    )
    installed = tmp_path / "halves-1.0.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text("Metadata-Version: 2.1\nName: halves\nVersion: 1.0\n")
    (installed / "entry_points.txt").write_text(
        "[mixnb.strategy]\nhalves = halves:Halves\nbroken = no_such_module:Nothing\n"
    )
    program = """
    import sys, numpy as np, mixnb
    assert {"halves", "broken", "rem"} <= set(mixnb.registry.names("strategy"))
    assert "halves" not in sys.modules
    X = np.random.default_rng(0).normal(size=(100, 2)) + np.repeat([500, 520], 50)[:, None]
    print(*np.bincount(mixnb.MixtureClusterer(strategy="halves").fit(X).labels_))
    """
    output = subprocess.check_output([sys.executable, "-c", textwrap.dedent(program)], cwd=tmp_path)
    assert output.split() == [b"50", b"50"]
