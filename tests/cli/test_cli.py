"""The command line, as its user meets it."""

import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import ialcore

SAMPLES = {
    "crx.data": (None, 690, 15),
    "breast-cancer-wisconsin.data": (None, 699, 10),
    "horse-colic.data": ("23", 299, 27),
    "student-mat.csv": ("G3", 395, 32),
    "student-por.csv": ("G3", 649, 32),
    "labor.arff": ("class", 57, 16),
    "diabetes.train": (None, 384, 8),
    "heart_scale": (None, 270, 13),
    "titanic-train.csv": ("Survived", 891, 11),
    "ENB2012_data.xlsx": ("Y1,Y2", 768, 8),
    "emp_attrition.csv": ("Attrition", 1470, 34),
    "semeion.data": (None, 1593, 256),
    "housing.data": (None, 506, 13),
}


def frame(text, **options):
    return pd.read_csv(io.StringIO(text), **options)


@pytest.mark.parametrize("name", SAMPLES)
def test_every_sample_goes_through(run, public, name):
    (target, rows, columns), path = SAMPLES[name], public(name)
    fit = json.loads(run("fit -o m --json", path, *["--target", target] * bool(target)))
    assert (fit["rows"], len(fit["features"]) + len(fit["set_aside"])) == (rows, columns)
    scores = json.loads(run("evaluate --json m", path))
    for each in scores.get("targets", {"": scores}).values():
        measure = "rmse" if "targets" in scores else "log_loss"
        assert each["model"][measure] < each["baseline"][measure]
    assert len(frame(run("predict m", path))) == rows + (name == "horse-colic.data")


def test_fit_says_what_it_understood_and_evaluate_agrees_with_scikit_learn(run, customers):
    customers.assign(churn=customers["churn"].mask(customers.index < 3)).to_csv(
        "gaps.csv", index=False
    )
    assert run("fit gaps.csv -o m").startswith("Validation error")
    for fact in (
        "237 rows",
        "'churn'; classification into 2",
        "1 date",
        "identifier: 'customer_id'",
        "3 row(s) without",
    ):
        assert fact in run.err
    answers, true = frame(run("predict m c.csv --probabilities")), customers["churn"] == "yes"
    scores, chance = (
        json.loads(run("evaluate m c.csv --json --plot c.svg")),
        answers["probability_yes"],
    )
    assert true.mean() < 0.5
    assert scores["model"] == pytest.approx(
        {
            "error": 100 - 100 * metrics.accuracy_score(true, chance > 0.5),
            "balanced_error": 100 - 100 * metrics.balanced_accuracy_score(true, chance > 0.5),
            "log_loss": metrics.log_loss(true, chance),
            "roc_area": metrics.roc_auc_score(true, chance),
            "pr_area": metrics.average_precision_score(true, chance),
        },
        abs=1e-3,
    )
    assert scores["baseline"]["error"] == pytest.approx(100 * true.mean())
    assert scores["confusion"] == metrics.confusion_matrix(true, chance > 0.5).tolist()
    assert "recall" in run("evaluate m c.csv")


def test_predict_reads_columns_as_fit_did(run, customers, monkeypatch):
    monkeypatch.setattr("ialcore.io.tables.delimited.BLOCK_CHARACTERS", 2000)
    table = customers.assign(zip=["01", "1a", "002"] * 80)
    table.to_csv("z.csv", index=False, date_format="%d/%m/%Y")
    run("fit z.csv -o m --target churn --text zip")
    expected = frame(run("predict m z.csv --probabilities"))
    other = (
        table.iloc[::-1, ::-1]
        .drop(columns="churn")
        .assign(extra="x", city=table["city"].str.upper())
        .rename(columns=str.upper)
    )
    other.to_csv("other.csv", index=False, sep=";", decimal=",")
    assert (
        frame(run("predict m other.csv --probabilities"))[::-1]
        .reset_index(drop=True)
        .equals(expected)
    )
    for bare in (table, table.drop(columns="churn")):
        bare.to_csv("bare.csv", index=False, header=False)
        assert frame(run("predict m bare.csv --probabilities")).equals(expected)
    row = int(np.flatnonzero((table["joined"].dt.day.between(2, 12)) & (table["zip"] == "01"))[0])
    table[row : row + 1].to_csv("one.csv", index=False, date_format="%d/%m/%Y")
    assert frame(run("predict m one.csv --probabilities")).iloc[0].equals(expected.iloc[row])
    table.assign(customer_id=["007", "=1+1", "-5"] * 80).to_csv("ids.csv", index=False)
    assert frame(run("predict m ids.csv --id customer_id"), dtype=str)["customer_id"][
        :3
    ].tolist() == ["007", "'=1+1", "-5"]


def test_short_files_without_a_header(run, tmp_path):
    rows = [
        f"{i},{i % 30},{i % 7},{'red' if i % 2 else 'blue'},{'yes' if i % 30 > 15 else 'no'}"
        for i in range(120)
    ]
    (tmp_path / "t.csv").write_text("\n".join(["id,a,b,c,y", *rows]))
    run("fit t.csv -o m")
    for text, count in (
        ("1,29,2,", 1),
        ("1,29,2,,", 1),
        (",29,,red\n2,29,2,red", 2),
        ("1,29,2,Rde", 1),
    ):
        (tmp_path / "new.csv").write_text(text)
        assert run("predict m new.csv").split() == ["prediction"] + ["yes"] * count
    assert "c='Rde'" in run.err


@pytest.mark.parametrize("labels", [[False, True], ["$10", "$20"], ["0", "1", "-"]])
def test_evaluate_reads_the_target_as_fit_did(run, labels):
    codes = np.arange(90) % len(labels)
    pd.DataFrame({"a": codes * 1.5, "y": np.array(labels)[codes]}).to_parquet("t")
    run("fit t -o m")
    assert json.loads(run("evaluate m t --json"))["model"]["error"] == 0


def test_dates_and_numbers_are_not_taken_for_each_other(run, customers):
    run("fit c.csv -o m")
    for changed, cause in (
        ({"joined": 45352}, "is not a moment"),
        ({"visits": "2024-03-01"}, "is not a number"),
    ):
        customers.assign(**changed).to_csv("new.csv", index=False)
        run("predict m new.csv", status=1)
        assert cause in run.err


def test_add_from_a_wider_file_and_by_key(run, customers):
    customers.drop(columns=["income", "city"]).to_csv("narrow.csv", index=False)
    customers[["income", "customer_id", "city"]][:39:-1].to_csv(
        "more.csv", index=False, sep=";", decimal=","
    )
    customers.drop(columns=["income", "city"]).assign(
        noise=np.random.default_rng(0).random(240)
    ).to_csv("noise.csv", index=False)
    run("fit narrow.csv -o m")
    before = run("predict m narrow.csv --probabilities")
    assert run("add m noise.csv -o same").startswith("Rejected: 'noise'")
    assert run("predict same noise.csv --probabilities") == before
    assert run("add m c.csv -o wide").startswith("Accepted: 'income', 'city'")
    assert run("predict wide narrow.csv --probabilities") == before
    verdict = json.loads(run("add m narrow.csv --join more.csv --key customer_id -o joined --json"))
    assert (verdict["accepted"], verdict["n_rows"]) == (True, 200)
    after = run(
        "predict joined narrow.csv --join more.csv --key customer_id --probabilities"
    ).splitlines()
    assert after[:41] == before.splitlines()[:41]
    assert after[41:] == run("predict joined c.csv --probabilities").splitlines()[41:]


def test_add_without_a_header(run, numbers, unseen):
    X, y, _ = numbers
    np.savetxt("old.txt", np.column_stack([X[:, :5], y]))
    np.savetxt("new.txt", np.column_stack([X, y]))
    run("fit old.txt -o m")
    run("add m new.txt -o m2", status=1)
    assert "--target" in run.err
    assert run("add m new.txt -o m2 --target 9").startswith("Accepted")
    np.savetxt("new.txt", np.column_stack(unseen[:2]))
    assert json.loads(run("evaluate m2 new.txt --json"))["model"]["error"] < 17


def test_test_rows_are_only_for_evaluate(run, customers):
    table = customers.assign(part=["train", "test", "train", "validation"] * 60)
    table.to_csv("a.csv", index=False)
    table.assign(income=table["income"].mask(table["part"] == "test", 0)).to_csv(
        "b.csv", index=False
    )
    for name in "ab":
        run(f"fit {name}.csv -o {name} --split-by part")
    assert run("predict a c.csv --probabilities") == run("predict b c.csv --probabilities")
    assert json.loads(run("evaluate a a.csv --json"))["rows"] == 60


@pytest.mark.parametrize(
    "options",
    [
        "--model plain --hidden 6,4 --solver annealing+cg",
        "--model multi --group who=city,joined --group use=4-6",
        "--model inclusive --classes YES --other rest",
        "--model inclusive --classes yes --threshold 0.5",
        "--variant ilia2 --recipe thesis --order 4,use,joined,city --group use=visits,rate --balanced --seed 3",
        "--split-by visits",
    ],
)
def test_kinds_of_model(run, options):
    run(f"fit c.csv -o m {options}")
    assert json.loads(run("evaluate m unseen.csv --json"))["model"]["error"] < 20
    assert len(json.loads(run("predict m c.csv --json"))) == 240


def test_a_rule_table(run, customers, tmp_path):
    table = customers.assign(
        rich=np.where(customers["income"] > 4000, "yes", "no"), often=(customers["visits"] > 15) * 1
    )
    table.to_csv("t.csv", index=False)
    (tmp_path / "rules.csv").write_text("Money;use;offer\nYes;*;gold\nno;1;silver\nno;0;none\n")
    run(
        "fit t.csv -o m --model multi --group money=income --group use=visits --rules rules.csv --specialist-target money=rich --specialist-target use=often"
    )
    answers = frame(run("predict m c.csv --specialists"))
    expected = np.select([table["rich"] == "yes", table["often"] == 1], ["gold", "silver"], "none")
    assert np.mean(answers["prediction"] == expected) > 0.97
    assert list(answers) == ["prediction", "money", "money probability", "use", "use probability"]


def test_a_model_saved_from_python(run, customers):
    X = customers[["city", "income", "joined"]]
    model = ialcore.IALRegressor(random_state=0).fit(X, customers["visits"])
    ialcore.save(model, "m")
    np.testing.assert_allclose(frame(run("predict m c.csv"))["prediction"], model.predict(X))
    assert "RMSE" in run("evaluate m c.csv --target visits")


def test_order_and_study(run, tmp_path):
    features = json.loads(run("order c.csv --method fisher --json"))["features"]
    assert (features[0]["feature"], features[0]["columns"]) == ("income", [4])
    assert run("order iris").splitlines()[1].startswith("petal")
    both = run("study iris c.csv --seeds 1 --orderings sd")
    assert "iris: thesis" in both and "c: thesis" in both
    table = run("study wine --seeds 2 --report r.html --store s.db")
    assert all(word in table for word in ("ILIA1", "ILIA2", "mean", "±", "conventional", "\nad "))
    assert "\x1b" not in table + run.err
    assert (tmp_path / "r.html").exists()
    result = json.loads(
        run("study c.csv --seeds 1 --splits 2 --orderings sd,random:4 --order 6,5,4,3,2 --json")
    )
    assert [row["ordering"] for row in result["thesis"]] == ["sd", "sampled", "own", "conventional"]
    line = "study c.csv --seeds 1 --order income,... --at-a-time 2 --metrics roc_auc --json"
    result = json.loads(run(line))
    assert result["orders"][0]["commonest_order"].count(" + ") == 2
    assert 0.5 < result["metrics"][0]["roc_auc"] <= 1


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("fit c.csv -o x --target chrun", 1, "did you mean 'churn'"),
        ("fit nowhere.csv -o x", 1, "no file nowhere.csv"),
        ("fit c.csv -o c.csv", 1, "is an input"),
        ("fit iris -o c.csv", 1, "not a model file"),
        ("fit c.csv -o no/x", 1, "folder does not exist"),
        ("fit c.csv -o x --hidden 3", 1, "not for --model ial"),
        ("fit c.csv -o x --target city --task regression", 1, "is not a number"),
        ("fit c.csv", 2, "required: -o"),
        ("fit c.csv -o x --seed -1", 2, "whole number"),
        ("predict c.csv c.csv", 1, "not a sound ialcore model"),
        ("predict m iris", 1, "lacks the model's column"),
        ("predict m c.csv -o m", 1, "is an input"),
        ("predict m iris -o c.csv", 1, "not a prediction file"),
        ("study iris --report c.csv", 1, "not a report file"),
        ("fit c.csv -o x --split-by ,", 1, "unknown column"),
        ("add m c.csv -o x", 1, "no new columns"),
        ("evaluate m c.csv --plot x.gif", 1, "picture format"),
        ("study", 1, "name a data set"),
        ("study --plan p.toml --seeds 2", 1, "--seeds cannot go with --plan"),
        ("study wine --orderings all", 1, "too large"),
        ("study c.csv --store c.csv", 1, "is an input"),
    ],
)
def test_a_mistake_is_one_line(run, tmp_path, line, status, cause):
    run("fit c.csv -o m --model ial --recipe thesis --variant batch")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert run(line, status=status) == ""
    assert cause in run.err.splitlines()[-1]
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_help_version_and_a_missing_extra(run, python):
    assert run("--version") == f"ialcore {ialcore.__version__}\n"
    assert all(
        "examples:" in run(f"{c} --help")
        for c in ("", "fit", "evaluate", "predict", "add", "order", "study")
    )
    code = "import sys; sys.modules['charset_normalizer'] = None; sys.stderr = sys.stdout\nfrom ialcore.cli import main; main(['order', 'iris'])"
    assert (
        python(code)
        == 'ialcore: error: this needs charset_normalizer: run pip install ".[cli]" in the ialcore source folder\n'
    )


def test_a_closed_pipe_is_no_error_message(run, customers):
    run("fit c.csv -o m")
    pd.concat([customers] * 200).to_csv("long.csv", index=False)
    line = [sys.executable, "-P", "-m", "ialcore", "predict", "m", "long.csv", "--probabilities"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert b"rror" not in process.stderr.read()
    assert process.returncode == 141


def test_effort_and_losses(run):
    run("fit c.csv --target visits --effort fast --quantiles 0.2,0.8 -o q.ial")
    model = ialcore.load("q.ial")
    assert (model.effort, model.loss, model.verbose) == ("fast", "quantile", False)
    answers = pd.read_csv(io.StringIO(run("predict q.ial unseen.csv")))
    assert list(answers) == ["prediction_0.2", "prediction_0.8"]
    true = pd.read_csv("unseen.csv")["visits"]
    found = json.loads(run("evaluate q.ial unseen.csv --json"))["targets"]["quantile 0.8"]["model"]
    wanted = metrics.mean_pinball_loss(true, answers["prediction_0.8"], alpha=0.8)
    assert found["pinball_loss"] == pytest.approx(wanted)
    assert "rows at or below" in run("evaluate q.ial unseen.csv")
    run("fit c.csv --target visits --loss poisson -o p.ial")
    assert ialcore.load("p.ial").model_.target.loss.name == "poisson"
    for options, message in [
        ("--loss poisson", "is not a number"),
        ("--target visits --quantiles low", "takes numbers"),
        ("--target visits --loss poisson --quantiles 0.5", "not for --loss poisson"),
        ("--model plain --effort best", "not for --model plain"),
    ]:
        run(f"fit c.csv -o bad.ial {options}", status=1)
        assert message in run.err


@pytest.mark.parametrize(
    ("rows", "task"),
    [
        ([900, 90, 9, 1], "regression"),
        ([130, 270, 280, 180, 90, 35, 10, 5], "regression"),
        ([330, 330, 340], "classification"),
        ([540, 180, 120, 120, 40], "classification"),
        ([700, 10, 280, 10], "classification"),
        ([0, 900, 90, 9], "classification"),
        ([990, 10], "classification"),
    ],
)
def test_counts_are_numbers_and_numbered_classes_are_not(run, rows, task):
    y = np.random.default_rng(0).permutation(np.repeat(np.arange(len(rows)), rows))
    pd.DataFrame({"x": np.sin(np.arange(len(y))), "y": y}).to_csv("n.csv", index=False)
    assert json.loads(run("fit n.csv -o n.ial --json"))["task"] == task
    assert (
        json.loads(run("fit n.csv -o n.ial --json --task classification"))["task"] != "regression"
    )


def test_a_terminal_shows_one_line_of_progress_for_a_long_fit(run, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr("ialcore.cli.progress.QUIET_SECONDS", 1e9)
    run("fit c.csv -o m.ial")
    assert "\r" not in run.err and "validation loss" not in run.err
    monkeypatch.setattr("ialcore.cli.progress.QUIET_SECONDS", 0)
    run("fit c.csv -o m.ial")
    assert "\r\x1b[Ktop: validation loss" in run.err and run.err.endswith("\r\x1b[K")
