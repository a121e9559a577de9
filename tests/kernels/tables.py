"""Random tables in the form that kernels read."""

import numpy as np

from slimpyomo.kernels.tree.table import Table


def random_table(seed, features, binary=True):
    random = np.random.default_rng(seed)
    X = (random.random((80, features)) < random.uniform(0.05, 0.9, features)) * 1.0
    X = X if binary else X * random.normal(size=X.shape) * 10.0 ** random.integers(-2, 3, features)
    y = (X - X.mean(axis=0)) @ random.normal(size=features) + seed % 2 * random.logistic(size=80) > 0
    weights = random.dirichlet(np.ones(80))
    return X, Table.build(X.T, weights * y, weights * ~y)
