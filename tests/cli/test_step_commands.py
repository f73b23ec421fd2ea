"""The commands of a model's later life."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import ialcore


def orders(seed, cities=("Oslo", "Lima"), rows=900):
    rng = np.random.default_rng(seed)
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(90 * seed + rng.integers(90, size=rows), "D")
    table = pd.DataFrame({"day": day.strftime("%d/%m/%Y"), "city": rng.choice(cities, rows)})
    table[["size", "=tip", "noise"]] = rng.normal(size=(rows, 3)).round(3)
    risk = table["size"] + table["=tip"] + table["city"].map({"Oslo": 0, "Lima": 1, "Pune": -3})
    return table.assign(late=np.where(risk > 0.5, "yes", "no"))


def test_a_first_year(run, tmp_path):
    orders(0).assign(**{"=tip": np.nan}).drop(columns="noise").to_csv("a.csv", index=False)
    orders(1).to_csv("b.csv", index=False)
    orders(2, ["Oslo", "Pune"]).to_csv("c.csv", index=False)
    orders(3, ["Oslo", "Lima", "Pune"]).to_csv("d.csv", index=False)
    assert "on later rows" in run("fit a.csv --time DAY -o m0")
    added = run("add m0 b.csv -o m1")
    assert added.startswith("Accepted: '=tip', on 900 rows\nRejected: 'noise'")
    assert "Validation loss on later rows" in added
    assert "New levels or gaps in: 'city'" in run("update m1 c.csv -o m2")
    orders(2, ["Oslo", "Pune"]).drop(columns="day").to_csv("c.csv", index=False)
    assert run("drop m2 c.csv --columns Day -o m3").startswith("Dropped: 'day'")
    errors = [json.loads(run(f"evaluate m{k} d.csv --json"))["model"]["error"] for k in range(4)]
    assert errors[0] > errors[1] > 10 > max(errors[2:])

    shown = json.loads(run("show m3 --json --plot history.svg"))
    assert [step["action"] for step in shown["history"]] == ["fit", "add", "update", "drop"]
    assert [column["column"] for column in shown["schema"]] == ["city", "size", "=tip"]
    assert "rejected: 'noise'" in run("show m3")
    assert (tmp_path / "history.svg").stat().st_size > 1000
    run("export m3 --step 1 -o earlier")
    assert run("predict earlier d.csv --probabilities") == run("predict m1 d.csv --probabilities")
    assert (tmp_path / "earlier").stat().st_size < 0.7 * (tmp_path / "m1").stat().st_size

    run("add m3 d.csv --drop noise -o m4", status=1)  # the dropped column does not slip back in
    assert run("add m3 d.csv --columns day --force -o m4").startswith("Kept")
    run("drop m2 d.csv --columns city --alone -o m5")
    assert b"Oslo" not in (tmp_path / "m5").read_bytes()


@pytest.mark.parametrize("labels", [["a", "b", "c"], [1, 2, 10]])
def test_update_with_only_a_new_class(run, labels):
    rng = np.random.default_rng(0)
    label = rng.integers(3, size=900)
    table = pd.DataFrame(4 * np.eye(3)[label] + rng.normal(size=(900, 3)), columns=list("uvw"))
    table["y"] = np.take(labels, label)
    table[label < 2].to_csv("old.csv", index=False)
    table[label == 2].to_csv("new.csv", index=False)
    run("fit old.csv -o m")
    assert json.loads(run("update m new.csv -o m2 --json"))["new_classes"] == labels[2:]
    model = ialcore.load("m2")
    assert model.classes_.tolist() == labels
    assert model.score(table[list("uvw")], table["y"]) > 0.95


@pytest.mark.parametrize("target", ["churn", "city", "income"])
def test_explanations_add_up(run, target):
    run(f"fit c.csv --target {target} -o m")
    chances = "" if target == "income" else "--probabilities"
    table = pd.read_csv(io.StringIO(run(f"predict m unseen.csv --explain {chances}")))
    total = table.filter(like="part_").sum(axis=1)
    assert {"part_visits", "part_(base)"} < set(table)
    if target == "income":
        np.testing.assert_allclose(total, table["prediction"], rtol=1e-4)
    elif target == "churn":
        np.testing.assert_allclose(1 / (1 + np.exp(-total)), table["probability_yes"], atol=1e-4)
    else:
        assert total.corr(table.filter(like="probability_").max(axis=1)) > 0.5


def test_export_replaces_only_its_own_kind(run, tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    run("fit c.csv --model plain -o m")
    run("export m -o m.onnx")
    run("export m -o m.onnx")
    inputs = [each.name for each in runtime.InferenceSession("m.onnx").get_inputs()]
    assert inputs == ["joined", "city", "income", "visits", "rate"]
    (tmp_path / "other.onnx").write_text("precious")
    run("export m -o other.onnx", status=1)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("update plain c.csv -o x", "only an IAL model can update"),
        ("drop m c.csv --columns churn -o x", "does not read 'churn'"),
        ("drop m c.csv --columns incme -o x", "did you mean 'income'"),
        ("fit c.csv --time city -o x", "dates or numbers"),
        ("fit c.csv --time rate -o x", "no time for data row"),
        ("export m --step 3 -o x", "no step 3"),
        ("export plain -o x", "only an IAL model has versions"),
        ("predict plain c.csv --explain", "for an IAL model"),
        ("show plain --plot x.svg", "has a history"),
    ],
)
def test_a_mistake_names_its_cause(run, line, cause):
    run("fit c.csv --effort fast -o m")
    run("fit c.csv --model plain -o plain")
    run(line, status=1)
    assert cause in run.err
