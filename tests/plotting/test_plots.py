"""Pictures of a model."""

import numpy as np
from numpy.testing import assert_allclose

from ialcore import IALClassifier, IALRegressor


def test_verbose_and_plots(customers, capsys, tmp_path):
    X = customers.drop(columns="churn").rename(columns={"income": r"$\income$"})
    model = IALClassifier(verbose=True, random_state=0).fit(X, customers["churn"])
    assert [line.split(":")[0] for line in capsys.readouterr().out.splitlines()] == [
        *model.stages_["group"],
        "top",
    ]
    stages, features = model.plot_stages(), model.plot_features([r"$\income$", "city", "joined"])
    assert_allclose(stages.axes[0].lines[0].get_ydata(), model.stages_["validation_error"])
    income, effect = features.axes[0].lines[0].get_data()
    assert 0 < income[0] < 2000 < 6000 < income[-1] < 9000
    assert effect[-1] > effect[0]
    assert features.axes[1].lines[0].get_ydata().argmax() == 0  # Malmö
    days = features.axes[2].lines[0].get_xdata()
    assert customers["joined"].min() <= days[0] < days[-1] <= customers["joined"].max()
    for figure in (stages, features):
        figure.savefig(tmp_path / "figure.svg")


def test_a_good_addition_on_harder_rows_is_drawn_as_a_gain(numbers, unseen, tmp_path):
    (X, _, y), (X_new, _, y_new) = numbers, unseen
    noisy = y_new + 2 * np.random.default_rng(0).normal(size=len(y))
    model = IALRegressor(random_state=0).fit(X[:, :5], y - 1.5 * X[:, 5]).add_features(X_new, noisy)
    assert model.validation_error_ > model.version(0).validation_error_
    (dashed,) = [line for line in model.plot_stages().axes[0].lines if line.get_ls() == "--"]
    before, after = dashed.get_ydata()
    assert after**2 < 0.8 * before**2

    model.update(X_new, noisy + 3).drop_features(0, X_new, noisy + 3)
    figure = model.plot_history()
    strokes = [line.get_xdata() for line in figure.axes[0].lines if len(line.get_xdata()) == 2]
    assert_allclose(strokes, model.history_[["loss_before", "loss"]])
    figure.savefig(tmp_path / "figure.svg")


def test_a_waterfall_ends_at_the_answer(customers, tmp_path):
    X = customers.drop(columns="income").rename(columns={"city": r"$\city$"})
    X[[f"x{k}" for k in range(9)]] = np.random.default_rng(0).normal(size=(len(X), 9))
    model = IALRegressor(random_state=0).fit(X, customers["income"])
    figure = model.plot_explanation(X, row=5)
    bars = figure.axes[0].patches
    assert len(bars) == 12
    assert_allclose(bars[-1].get_x() + bars[-1].get_width(), model.predict(X[5:6]), rtol=1e-4)
    figure.savefig(tmp_path / "figure.svg")
