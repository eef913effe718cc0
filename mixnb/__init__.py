"""Gaussian mixtures that choose their own size.

This is the one module written by hand. The others are exported from the notebooks in nbs/.
"""

from importlib import import_module, metadata
from typing import TYPE_CHECKING

from mixnb.base import registry
from mixnb.base.errors import DataWarning, VersionWarning
from mixnb.components import iterative_families as iterative_families  # registers them
from mixnb.data.kinds import Kind as Kind  # registers the kinds
from mixnb.inference.priors import ConjugatePrior
from mixnb.model.mixture import ConditionalMixture, Mixture
from mixnb.strategies.conditional.bounds import Bounds
from mixnb.strategies.conditional.default import Softmax
from mixnb.strategies.em import EM
from mixnb.strategies.merge.strategy import Merge
from mixnb.strategies.protocol import Problem, Run, Step
from mixnb.strategies.rem.default import REM
from mixnb.strategies.rem.published import PublishedREM
from mixnb.strategies.shapes import FactorAnalysers
from mixnb.strategies.variational import Variational

if TYPE_CHECKING:
    from mixnb.estimators.bayesian import BayesianGaussianMixture
    from mixnb.estimators.classifier import MixtureClassifier
    from mixnb.estimators.clusterer import MixtureClusterer
    from mixnb.estimators.density import MixtureDensity
    from mixnb.estimators.detector import MixtureDetector
    from mixnb.estimators.gaussian import GaussianMixture
    from mixnb.estimators.loading import load
    from mixnb.estimators.regressor import MixtureRegressor
    from mixnb.view.explore import explore
    from mixnb.view.method_explorers import BoundsExplorer, MergeExplorer, REMExplorer

# Loaded on first use, because they bring in scikit-learn or Matplotlib.
_LAZY = {
    "MixtureClusterer": "estimators.clusterer",
    "MixtureDensity": "estimators.density",
    "MixtureDetector": "estimators.detector",
    "MixtureClassifier": "estimators.classifier",
    "MixtureRegressor": "estimators.regressor",
    "GaussianMixture": "estimators.gaussian",
    "BayesianGaussianMixture": "estimators.bayesian",
    "load": "estimators.loading",
    "explore": "view.explore",
    "REMExplorer": "view.method_explorers",
    "MergeExplorer": "view.method_explorers",
    "BoundsExplorer": "view.method_explorers",
}

__all__ = [
    "EM",
    "REM",
    "BayesianGaussianMixture",
    "Bounds",
    "BoundsExplorer",
    "ConditionalMixture",
    "ConjugatePrior",
    "DataWarning",
    "FactorAnalysers",
    "GaussianMixture",
    "Merge",
    "MergeExplorer",
    "Mixture",
    "MixtureClassifier",
    "MixtureClusterer",
    "MixtureDensity",
    "MixtureDetector",
    "MixtureRegressor",
    "Problem",
    "PublishedREM",
    "REMExplorer",
    "Run",
    "Softmax",
    "Step",
    "Variational",
    "VersionWarning",
    "explore",
    "load",
    "registry",
]


def __getattr__(name: str) -> object:
    if name == "__version__":
        return metadata.version("mixnb")
    if name not in _LAZY:
        raise AttributeError(f"module 'mixnb' has no attribute {name!r}")
    return getattr(import_module(f"mixnb.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
