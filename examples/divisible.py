"""Inclusive classification: multiples of 5, multiples of 7, or neither, from five noisy bits.

Usage: python examples/divisible.py [FOLDER for the pictures]
"""

import sys
from pathlib import Path

import numpy as np

from ialcore import InclusiveClassifier, NetworkClassifier

SEEDS = 20


def make_rows(rng):
    """0 to 31, sixteen times over. A number that is in neither class has all-zero targets."""
    numbers = np.tile(np.arange(32), 16)
    bits = (numbers[:, None] >> np.arange(4, -1, -1)) & 1
    targets = np.column_stack([(numbers > 0) & (numbers % n == 0) for n in (5, 7)]).astype(int)
    return 0.9 * bits + 0.1 * rng.random(bits.shape), targets


def train(seed, hidden, threshold=None):
    """The model, its training rows, and validation rows with fresh noise."""
    rng = np.random.default_rng(seed)
    training, validation = make_rows(rng), make_rows(rng)
    network = NetworkClassifier(
        hidden=(hidden,),
        solver="annealing+cg",
        max_epochs=2000,
        early_stopping=False,
        input_range=(0, 1),
        output_range=(0, 1),
        random_state=seed,
    )
    model = InclusiveClassifier(network, ["by 5", "by 7"], other="none", threshold=threshold)
    return model.fit(*training), training, validation


def validation_errors(hidden, threshold=None):
    runs = (train(seed, hidden, threshold) for seed in range(SEEDS))
    return np.array([100 * (1 - model.score(*validation)) for model, _, validation in runs])


def main(folder):
    print(f"Validation error in percent over {SEEDS} seeds: median (mean)")
    for hidden in (3, 6):
        extra, plain = validation_errors(hidden), validation_errors(hidden, threshold=0.5)
        gain = plain - extra
        print(
            f"5-{hidden}-3, extra output: {np.median(extra):.2f} ({extra.mean():.2f})   "
            f"5-{hidden}-2, threshold: {np.median(plain):.2f} ({plain.mean():.2f})   "
            f"the extra output gains {gain.mean():+.2f} ± {gain.std(ddof=1) / SEEDS**0.5:.2f}"
        )
    folder.mkdir(parents=True, exist_ok=True)
    model, training, validation = train(0, 3)
    for name, rows in (("training", training), ("validation", validation)):
        print(f"\n5-3-3, seed 0, {name} rows\n{model.confusion_matrix(*rows)}")
        model.plot_confusion(*rows, folder / f"confusion-{name}.svg")
        model.plot_output_errors(*rows, folder / f"errors-{name}.svg")
    print(f"\nPictures are in {folder}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "divisible-pictures"))
