"""Run scikit-learn's installed tests of GaussianMixture against ours.

Many of them reach into private methods or match scikit-learn's own wording. The page on switching
accounts for the rest.
"""

import sys

import pytest
import sklearn.mixture

import mixnb

if __name__ == "__main__":
    sklearn.mixture.GaussianMixture = mixnb.GaussianMixture
    options = ["-q", "-n0", "--tb=no", "-rf", "-p", "no:cacheprovider", "-W", "ignore::UserWarning"]
    sys.exit(
        pytest.main(
            [*options, "--pyargs", "sklearn.mixture.tests.test_gaussian_mixture", *sys.argv[1:]]
        )
    )
