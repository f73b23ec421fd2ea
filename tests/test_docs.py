"""The documentation's examples run, and its links lead somewhere."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest

import ialcore
from ialcore.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, scope = page.read_text("utf-8"), {}
    for block in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(compile(block, page.name, "exec"), scope)
    for plan in re.findall(r"```toml\n(.*?)```", text, re.DOTALL):
        Path("plan.toml").write_text(plan.split("[output]")[0])
        assert ialcore.run_plan("plan.toml").failures.empty
    for line in re.findall(r"^\$ ialcore (.*)", text, re.MULTILINE):
        assert main(shlex.split(line)) == 0
    for target, heading in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", text):
        assert (page.parent / target).exists()
        if heading:
            headings = re.findall(
                r"^#+ (.*)", (page.parent / target).read_text("utf-8"), re.MULTILINE
            )
            assert heading in [each.lower().replace(" ", "-") for each in headings]


def tutorial(name):
    scope = {}
    for block in re.findall(
        r"```python\n(.*?)```", (ROOT / "docs" / name).read_text("utf-8"), re.S
    ):
        exec(block, scope)
    return scope


def test_the_first_tutorial_tells_what_happens(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scope = tutorial("tutorial.md")
    model, X, y = scope["model"], scope["X_test"][scope["wider"]], scope["y_test"]
    assert model.additions_[-1].verdicts["accepted"].to_dict() == {"alcohol": True, "hue": False}
    assert model.version(1).score(X, y) < 0.75 < 0.85 < model.score(X, y)
    assert (scope["answers"] == model.predict(X)).all()


def test_the_second_tutorial_tells_what_happens(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scope = tutorial("tutorial-study.md")
    assert (scope["pairs"]["low"] < 0).all() and (scope["pairs"]["high"] > 0).all()
    assert (scope["causes"].idxmax(axis=1) == "between_splits").all()
    assert (scope["causes"]["order_share"] < 0.1).all()


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("forward_selection", [], r"Chosen: \[3, (11, 20|20, 11)\]"),
        ("q_learning", [], r"up for [1-5]\d\d of 500 moves, where it began with \d\d?\."),
        ("students", ["2"], "generated records"),
    ],
)
def test_example(name, arguments, expected, monkeypatch, capsys):
    monkeypatch.delenv("IALCORE_DATA", raising=False)
    monkeypatch.setattr(sys, "argv", [name, *arguments])
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert re.search(expected, capsys.readouterr().out)


def test_the_architecture_names_each_module_that_a_table_passes_once(customers):
    X = customers.drop(columns="churn").assign(joined=customers["joined"].dt.strftime("%d %b %Y"))
    model = ialcore.IALClassifier()
    passed = set()
    sys.setprofile(lambda frame, *_: passed.add(frame.f_globals.get("__name__", "")))
    try:
        model.fit(X, customers["churn"]).predict(X)
    finally:
        sys.setprofile(None)
    text = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    named = re.findall(r"`(\w+)/(\w+)\.py`", text.split("## One table")[1].split("## Blocks")[0])
    ours = [tuple(name.split(".")[1:]) for name in passed if name.startswith("ialcore.")]
    assert sorted(named) == sorted(ours)
