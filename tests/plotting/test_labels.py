"""Every label lies whole inside its figure, and no two labels on an axis run into each other."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.text import Text
from sklearn.dummy import DummyClassifier

import ialcore

NAMES = {
    "short": lambda k: f"c{k}",
    "long": lambda k: f"mean_systolic_blood_pressure_at_visit_{k}",
    "wide": lambda k: f"{'MW ' * 40}{k}",
}


def faults(figure):
    drawn = []
    draw = Text.draw
    with pytest.MonkeyPatch.context() as patch:
        figure.draw_without_rendering()
        patch.setattr(
            Text, "draw", lambda text, renderer: (drawn.append(text), draw(text, renderer))
        )
        figure.draw_without_rendering()
    drawn = [text for text in drawn if text.get_visible() and text.get_text()]
    assert drawn
    page = figure.bbox.padded(1)
    found = [
        t.get_text()
        for t in drawn
        if not all(page.contains(*p) for p in t.get_window_extent().corners())
    ]
    for ax in figure.axes:
        for labels in ax.get_xticklabels(), ax.get_yticklabels():
            upright = [t for t in labels if t in drawn and t.get_rotation() != 45]
            for a, b in pairwise(upright):
                if a.get_text() == b.get_text() or a.get_window_extent().padded(-1).overlaps(
                    b.get_window_extent()
                ):
                    found.append((a.get_text(), b.get_text()))
    pyplot.close(figure)
    return found


def table_of(name, n_classes):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(1e4 * rng.normal(size=(300, 4)), columns=list(map(name, range(4))))
    X[name(4)] = rng.choice(list(map(name, range(6))), 300)
    y = pd.qcut(X.iloc[:, :4].sum(axis=1), n_classes, list(map(name, range(n_classes))))
    return X, y.to_numpy(object)


def model_figures(name, n_classes):
    X, y = table_of(name, n_classes)
    model = ialcore.IALClassifier(effort="fast", random_state=0).fit(X.iloc[:, :2], y)
    model.add_features(X, y, force=True)
    yield from (model.plot_stages(), model.plot_history(), model.plot_explanation(X))
    yield from (model.plot_features(), model.plot_features([4]))
    inclusive = ialcore.InclusiveClassifier(model, other=name(0)).fit(X, y)
    yield from (inclusive.plot_confusion(X, y), inclusive.plot_output_errors(X, y))
    band = ialcore.IALRegressor(loss="quantile", effort="fast", random_state=0).fit(
        X, 1e3 * X.iloc[:, 0]
    )
    yield from (band.plot_stages(), band.plot_explanation(X), band.plot_features([0]))


def study_figures(name):
    data = table_of(name, 2)
    orderings = {name(k): np.roll(range(5), k).tolist() for k in range(3)} | {"sampled": 4}
    study = ialcore.run_study(
        {name(0): data, "iris": (data[0][:200], data[1][:200])},
        orderings,
        seeds=2,
        baselines={name(9): DummyClassifier()},
        curves={"dataset": "iris"},
    )
    return [figure for (dataset, _), figure in study.figures().items()]


@pytest.mark.parametrize(
    ("names", "n_classes"), [("short", 2), ("long", 20), ("wide", 2), ("wide", 24)]
)
def test_a_models_figures(names, n_classes):
    for figure in model_figures(NAMES[names], n_classes):
        assert not faults(figure)


@pytest.mark.parametrize("names", ["long", "wide"])
def test_a_studys_figures(names):
    for figure in study_figures(NAMES[names]):
        assert not faults(figure)


def test_the_check_finds_a_clipped_label():
    figure = pyplot.figure(figsize=(2, 2))
    figure.subplots().set_title(title := "a title that is far too long for this figure")
    assert title in faults(figure)
