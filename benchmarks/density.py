"""Held-out log-density of MixtureDensity beside a scikit-learn BIC sweep.

A table counts as continuous if no value fills a fifth of any column. A third of the rows is held out.
"""

import numpy as np
from common import bic_sweep, labelled, parser_for, report, timed

import mixnb


def simulated(rng):
    for n in (450, 4500):
        z, t = rng.normal(size=(n, 6)), rng.uniform(0.5, 9, n)
        groups = 6 * rng.normal(size=(3, 6))[rng.integers(3, size=n)]
        mix = np.eye(6) + 0.4 * rng.normal(size=(6, 6))
        yield f"banana {n}", np.c_[z[:, 0], z[:, 0] ** 2 + 0.5 * z[:, 1]]
        yield f"spiral {n}", np.c_[t * np.cos(t), t * np.sin(t)] + 0.4 * z[:, :2]
        yield f"curved 6-D {n}", np.c_[z[:, :3], np.sin(2 * z[:, :3]) + 0.3 * z[:, 3:]]
        yield f"gamma {n}", rng.gamma(2, size=(n, 1))
        yield f"lognormal {n}", np.exp(0.6 * z[:, :4] @ mix[:4, :4])
        yield f"t3 {n}", z @ mix / np.sqrt(rng.chisquare(3, (n, 1)) / 3)
        yield f"t4 groups {n}", (groups + rng.standard_t(4, (n, 6)))[:, :3]


def cases(folder):
    for name, X, labels in labelled(folder):
        if max(np.unique(column, return_counts=True)[1].max() for column in X.T) < len(X) / 5:
            yield name, X, max(9, len(set(labels)) + 5)
    for name, X in simulated(np.random.default_rng(0)):
        yield name, X, 15


def split(X):
    X = np.random.default_rng(0).permutation(X)
    return X[len(X) // 3 :], X[: len(X) // 3]


if __name__ == "__main__":
    folder, rows = parser_for(__doc__).parse_args().folder, []
    mixnb.MixtureDensity(progress=False).fit(np.random.default_rng(0).gamma(2, size=(300, 2)))
    for name, X, most in cases(folder):
        train, test = split(X)
        ours, seconds = timed(mixnb.MixtureDensity(progress=False).fit, train)
        peer, peer_seconds = timed(bic_sweep, train, most)
        gain = ours.score(test) - peer.score(test)
        rows.append(
            {
                "table": name,
                "K": ours.n_components_,
                "gain": gain,
                "s": seconds,
                "sweep s": peer_seconds,
            }
        )
    table = report(rows)
    print(
        f"gain in nats a row: {table['gain'].describe()[['mean', '50%', 'min']].round(3).to_dict()}"
    )
    print(f"{table['sweep s'].sum() / table['s'].sum():.1f} times faster")
