"""Cluster Fisher's irises, without being told how many kinds there are."""

from sklearn.datasets import load_iris

import mixnb

print(mixnb.MixtureClusterer().fit(load_iris(as_frame=True).data).summary())
