"""Pictures of a model."""

from numpy.testing import assert_allclose

from ialcore import IALClassifier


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
