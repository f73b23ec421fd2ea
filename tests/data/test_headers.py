"""Columns are matched by label, whatever the labels' type."""

import io

import numpy as np
import pandas as pd
import pytest

import ialcore
from ialcore import IALRegressor, MultiNetworkRegressor, NetworkRegressor

LABELS = {
    "default": [0, 1, 2],
    "years": [2023, 2021, 2022],
    "floats": [0.5, 1.0, 1.5],
    "dates": list(pd.date_range("2024-01-01", periods=3)),
    "tuples": [("a", 1), ("a", 2), ("b", 1)],
}


@pytest.mark.parametrize("labels", LABELS.values(), ids=LABELS)
@pytest.mark.parametrize(
    "model",
    [IALRegressor(), NetworkRegressor(), MultiNetworkRegressor([[0], [1, 2]], "rprop")],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.filterwarnings("error")
def test_labels_of_any_type(numbers, labels, model, tmp_path):
    X, y = pd.DataFrame(numbers[0][:, :3], columns=labels), numbers[2]
    ialcore.save(model.fit(X, y), tmp_path / "m")
    model, expected = ialcore.load(tmp_path / "m"), model.predict(X)
    as_text = X.rename(columns=str).iloc[:, ::-1] if X.columns.nlevels == 1 else X
    for later in (X.iloc[:, ::-1], as_text, X.to_numpy()):
        assert np.array_equal(model.predict(later), expected)
    with pytest.raises(ValueError, match="77"):
        model.predict(X.set_axis([*labels[:2], 77], axis=1))


def test_default_labels_go_by_position_unless_some_are_shared(numbers):
    X, y = numbers[0][:, :3], numbers[2]
    model = NetworkRegressor().fit(pd.DataFrame(X, columns=[7, 8, 9]), y)
    assert np.array_equal(model.predict(pd.DataFrame(X)), model.predict(X))
    with pytest.raises(ValueError, match="now missing:\n- 3"):
        model.fit(pd.DataFrame(X, columns=[1, 2, 3]), y).predict(pd.DataFrame(X))


def test_years_as_labels_in_every_call(numbers):
    X, y = pd.DataFrame(numbers[0][:, :6], columns=range(2020, 2026)), numbers[2]
    old = X[[2020, 2021]]
    model = IALRegressor(order=[2021, 2020], random_state=0)
    by_label = model.fit(old[:300], y[:300], X_val=old[300:][[2021, 2020]], y_val=y[300:]).predict(
        old
    )
    assert np.array_equal(
        by_label, model.fit(old[:300], y[:300], X_val=old[300:], y_val=y[300:]).predict(old)
    )
    model.add_features(X[[2025, 2021, 2020, 2023]], y, order=[2023, 2025], force=True)
    assert model.stages_["group"].tolist() == ["2021", "2020", "2023", "2025"]
    saved = pd.read_csv(io.StringIO(X[[2020, 2021, 2023, 2025]].to_csv(index=False)))
    np.testing.assert_allclose(
        model.predict(saved), model.predict(X[[2025, 2023, 2021, 2020]]), atol=1e-5
    )


@pytest.mark.parametrize("other", ["y", "sample_weight", "groups"])
def test_an_index_in_another_order_is_announced(numbers, other):
    X, values = pd.DataFrame(numbers[0]), pd.Series(np.arange(400) + 1)
    given = {"y": numbers[2], other: values[::-1]}
    with pytest.warns(UserWarning, match=f"X and {other} have the same index"):
        NetworkRegressor(max_epochs=1).fit(X, **given)
