"""Later commands read a file as fit did, and none harms a file or a terminal."""

import io
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ialcore


def excel(table):
    with pd.ExcelWriter(buffer := io.BytesIO(), "openpyxl") as book:
        pd.concat([table[::-1]] * 2).to_excel(book, sheet_name="old", index=False)
        table.to_excel(book, sheet_name="new", index=False)
    return buffer.getvalue()


def csv(table, **options):
    return table.to_csv(index=False, **options)


def early_days(table):
    return table.assign(joined=table["joined"].map(lambda day: day.replace(day=1 + day.day % 12)))


WRITTEN = {
    "--sheet new": excel,
    "--separator :": lambda t: csv(t, sep=":"),
    "--encoding cp1251": lambda t: csv(t.replace("Malmö", "Омск")).encode("cp1251", "replace"),
    "--decimal ,": lambda t: csv(t.assign(income=t["income"].map("{:_.0f}".format), rate=t["visits"] ** 2), sep=";").replace("_0", ".0").replace("_", "."),
    "--dates dmy --time joined --drop joined": lambda t: csv(early_days(t), date_format="%d/%m/%Y"),
    "--no-header --missing odd": lambda t: "odd," * 6 + "no\n" + csv(t[1:], header=False),
    "--seed 1": lambda t: csv(t).replace("\n", "\n-,-,-,-,-,-,-\n", 1) + "Total,,,9,9,9,\nBy us,,,,,,\n",
    "--target 1": lambda t: t.set_index("churn").to_csv(index_label=False),
}  # fmt: skip


@pytest.mark.parametrize("options", WRITTEN)
def test_later_commands_need_none_of_the_options_of_fit(run, customers, options):
    content = WRITTEN[options](customers)
    Path("t").write_bytes(content if isinstance(content, bytes) else content.encode())
    assert json.loads(run(f"fit t -o m --json {options}"))["rows"] == 240
    answers = np.array(run("predict m t").split()[1:])
    assert len(answers) == 240 and np.mean(answers == customers["churn"]) > 0.8
    assert "new or rare" not in run.err or "odd" in options
    assert json.loads(run("evaluate m t --json"))["rows"] == 240
    assert json.loads(run("update m t -o m2 --force --json"))["n_rows"] == 240


def test_a_known_level_in_the_last_row_is_no_total(run, customers):
    table = customers.assign(city=["average", "good", "poor"] * 80)
    table.to_csv("t.csv", index=False)
    run("fit t.csv -o m")
    table.iloc[[1, 2, 4, 5, 7, 8, 0]].to_csv("few.csv", index=False)
    assert len(run("predict m few.csv").split()) == 1 + 7


@pytest.mark.parametrize(
    ("first", "last"), [("a,-,new,-", "g,1,v,1"), ("a,1,u,0", "g,2,v,2"), ("a,1,u,0", "g,,,")]
)
def test_an_unusual_first_or_last_row_gets_its_answer(run, first, last):
    rows = [f"k{i},{i % 3},{'uv'[i % 2]},{i % 5},{i / 7}" for i in range(40)]
    Path("t.csv").write_text("\n".join(["id,a,b,c,y", *rows]))
    run("fit t.csv -o m")
    Path("new.csv").write_text(
        "\n".join(["id,a,b,c", first, "b,1,u,1", "c,0,v,1", *["d,0,u,0"] * 3, last])
    )
    assert len(run("predict m new.csv").split()) == 1 + 7


def test_labels_meet_with_or_without_a_final_point(run, customers):
    customers.to_csv("points.csv", index=False, lineterminator=".\n")
    Path("points.csv").write_text(Path("points.csv").read_text().replace("churn.", "churn"))
    for fitted in "c.csv", "points.csv":
        run(f"fit {fitted} -o m")
        assert run("evaluate m points.csv") == run("evaluate m c.csv")


def test_a_class_that_parquet_calls_NA_is_a_class_in_csv_too(run, customers):
    table = customers.replace({"churn": {"yes": "NA"}})
    table.to_parquet("t.parquet")
    table.to_csv("t.csv", index=False)
    run("fit t.parquet -o m")
    assert run("evaluate m t.csv") == run("evaluate m t.parquet")


def test_standard_input_and_output(run):
    run("fit c.csv -o m")
    line = [sys.executable, "-P", "-m", "ialcore", "predict", "m", "-", "-o", "/dev/stdout"]
    Path("log").write_text("earlier\n")
    with open("log", "a") as log:
        subprocess.run(line, input=Path("c.csv").read_bytes(), stdout=log, check=True)
    assert Path("log").read_text() == "earlier\n" + run("predict m c.csv")


@pytest.mark.parametrize(
    ("line", "name", "own"),
    [
        ("fit c.csv -o", "x.ial", "See model.json for the estimator."),
        ("export m -o", "x.onnx", "\x12\x07ialcore"),
        ("predict m c.csv --id city --probabilities -o", "x.csv", "prediction,my notes\nno,odd\n"),
        ("predict m c.csv -o", "x.csv", "prediction_date\n2024-01-01\n"),
        ("predict m c.csv --explain -o", "x.csv", "prediction,part_number\nno,7\n"),
        ("show m --plot", "x.svg", '<?xml version="1.0"?><svg/>'),
        ("evaluate m c.csv --plot", "x.pdf", "%PDF-1.4 my paper"),
        ("evaluate m c.csv --plot-errors", "x.png", "a photograph"),
        (
            "study iris --seeds 1 --orderings sd --report",
            "x.html",
            "<h1>Feature ordering study</h1>",
        ),
    ],
)
def test_a_command_replaces_only_its_own_output(run, line, name, own):
    run("fit c.csv -o m")
    Path(name).write_text(own)
    run(line, name, status=1)
    assert Path(name).read_text() == own and "--overwrite" in run.err
    run(line, name, "--overwrite")
    run(line, name)


def test_an_export_replaces_no_file_of_the_users(run):
    line = "study iris --seeds 1 --orderings sd --no-batch --export out"
    Path("out").mkdir()
    for name in "runs.csv", "paper.tex":
        Path("out", name).write_text("mine")
    assert run(line, status=1) == "" and "runs.csv" in run.err
    assert [path.read_text() for path in Path("out").iterdir()] == ["mine"] * 2
    Path("out/runs.csv").unlink()
    run(line)
    run(line)
    for path in sorted(Path("out").glob("[!.p]*")):  # each is guarded before any work is done
        kept = path.read_bytes()
        path.write_bytes(kept + b"edited")
        assert run(line, status=1) == "" and path.name in run.err
        path.write_bytes(kept)
    assert Path("out/paper.tex").read_text() == "mine"


def test_control_characters_reach_no_terminal_and_no_export(run, customers, capsys):
    odd = "\x1b[2J\x07\x9b\u202e"
    table = customers.rename(columns={"city": f"ci{odd}ty"})
    table = table.assign(churn=table["churn"] + odd + "!", customer_id=f"\x08=1{odd}")
    table.to_csv(name := f"t{odd}.csv", index=False)
    shown = [run("fit -o m", name), run.err]
    for line in (
        "predict m --id customer_id --probabilities --explain",
        "evaluate m --plot c.svg --plot-errors e.svg",
        "order",
        "study --seeds 1 --orderings sd --report r.html --export out",
    ):
        shown += [run(line, name), run.err]
    shown += [run("show m"), run("fit -o m --target nothing", name, status=1), run.err]
    run("predict m", f"no{odd}file.csv", status=1)
    ialcore.IALClassifier(verbose=True).fit(table.iloc[:, 1:-1], table["churn"])
    shown += [run.err, capsys.readouterr().out]
    written = [p for p in Path().rglob("*") if p.suffix in (".svg", ".html", ".tex", ".csv")]
    shown += [path.read_text() for path in written if path.name != name]
    assert len(written) > 20 and "' =1" in shown[2]
    assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]", "".join(shown))


def test_a_regression_is_reported_in_its_own_units(run, customers):
    customers.assign(part=["train", "validation"] * 120).to_csv("t.csv", index=False)
    customers[1::2].to_csv("held.csv", index=False)
    for options in "--recipe thesis", "--model plain", "--loss poisson", "":
        line = f"fit t.csv --target income --split-by part -o m {options}"
        printed = run(line)
        assert ("E = " in printed) == ("thesis" in options)
        assert re.search(r"'income': RMSE [\d,.]+, MAE [\d,.]+, R² ", printed)
        (scores,) = json.loads(run(line, "--json"))["validation_scores"]
        measured = json.loads(run("evaluate m held.csv --json"))["targets"]["income"]["model"]
        assert scores == pytest.approx({name: measured[name] for name in scores}, rel=1e-4)
    assert "RMSE" in run("show m") and "RMSE" in run("update m held.csv --force -o m2")
    run("fit t.csv --target income --split-by part -o m --quantiles 0.2,0.9")
    measured = json.loads(run("evaluate m held.csv --json"))["targets"].values()
    wanted = [each["model"]["pinball_loss"] for each in measured]
    assert ialcore.load("m").validation_scores_["pinball_loss"].tolist() == pytest.approx(
        wanted, rel=1e-3
    )
    assert "mean absolute error" in run("study diabetes --recipe modern --seeds 1 --orderings sd")


@pytest.mark.parametrize("ruled", [False, True])
def test_one_specialist_is_saved_and_replaced(run, customers, ruled):
    customers.assign(rich=customers["income"] > 4000, often=(customers["visits"] > 15) * 1).to_csv(
        "t.csv", index=False
    )
    Path("rules.csv").write_text("money,use,offer\nTrue,*,gold\nFalse,1,silver\nFalse,0,none\n")
    options = "--specialist-target money=rich --specialist-target use=often"
    options += " --rules rules.csv" if ruled else " --target churn"
    run(f"fit t.csv -o m --model multi --group money=income --group use=visits {options}")
    run("export m --specialist Use -o use.ial")
    assert json.loads(run("evaluate use.ial t.csv --json"))["model"]["error"] < 3
    run("fit t.csv --target often --drop 1-4,6-8 --model plain -o plain.ial")
    run("replace m t.csv --specialist use --with plain.ial -o m2")
    run("replace m2 t.csv --specialist money -o m3")
    before, after = (ialcore.load(name).specialists_ for name in ("m", "m2"))
    assert isinstance(after["use"], ialcore.NetworkClassifier)
    X = customers[["income"]]
    assert np.array_equal(before["money"].predict_proba(X), after["money"].predict_proba(X))
    answers = [np.array(run(f"predict {name} c.csv").split()) for name in ("m", "m3")]
    assert np.mean(answers[0] == answers[1]) > 0.95
    run("replace m t.csv --specialist money --with plain.ial -o m4", status=1)
    assert "predicts 'often', but" in run.err
    run("export m --specialist usage -o x", status=1)
    assert "did you mean 'use'" in run.err
