"""Forward selection on the forkable chain, with NumPy and ialcore.core alone."""

import numpy as np

from ialcore import core

FOLDS = 3
GROWTH = core.Growth(
    activation="tanh",
    candidates=1,
    units=4,
    rounds=1,
    spread=1.0,
    by_fan_in=True,
    output_spread=0.0,
    rule=core.Rprop(most_step=1.0, l2=1.0),
    schedule=core.Schedule.patient(max_epochs=60, patience=15),
    good_enough=0.0,
    least_gain=0.01,
)


def select(X, y, count, seconds=60):
    """Up to `count` columns of standardised X, for labels y from 0; fewer if time runs out."""
    inputs, targets = core.pack(X), core.pack(np.eye(y.max() + 1)[y])  # packed once
    fold = np.argsort(np.argsort(y, kind="stable")) % FOLDS
    objective = core.Objective("softmax", "cross_entropy")
    chains = [
        core.Chain(
            core.Data(inputs, targets, core.Rows(fold != k), core.Rows(fold == k)),  # views
            objective,
            GROWTH,
            seed=k,
            reads_all=True,
        )
        for k in range(FOLDS)
    ]
    deadline = core.Watch(seconds)
    try:
        for _ in range(min(count, X.shape[1])):
            left = [j for j in range(X.shape[1]) if j not in chains[0].columns]
            forks = ([chain.extend([j], watch=deadline) for chain in chains] for j in left)
            chains = min(forks, key=lambda fork: sum(chain.loss for chain in fork))
    except core.Cancelled:
        pass  # a chain never changes, so the last whole step is still there
    return list(chains[0].columns)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 30))
    y = (X[:, 3] + np.abs(X[:, 11]) + X[:, 3] * X[:, 20] > 0.8).astype(int)
    print("The label depends on columns 3, 11 and 20. Chosen:", select(X, y, 3))
