"""A study's captions, report and exports say what was run."""

import base64
import re
from dataclasses import replace
from xml.dom import minidom

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, Ridge

import ialcore
from ialcore import THESIS, run_study
from ialcore.study.report.diagrams import cliques


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (
            {},
            "data: thesis recipe; error as percent wrong; one 50/25/25 split (seed 0), 1 seed; 200 rows, 4 features",
        ),
        ({"recipe": replace(THESIS, stage_rows=64)}, "recipe thesis with stage_rows=64;"),
        (
            {"recipe": {"thesis": THESIS.varied({"chain.rounds": 0})}},
            "(thesis with chain.rounds=0)",
        ),
        ({"orderings": {"sd": "ad"}}, "sd is ad, on training rows"),
        ({"feature_groups": [[0, 1]]}, "3 feature groups of 4 columns"),
        ({"orderings": [[3, 2, 1, 0], "sd"]}, "given, and not computed from training rows: own"),
    ],
)
def test_captions(data, changes, words):
    assert words in run_study(data, **{"orderings": "sd", "seeds": 1, **changes}).caption("data")


def test_a_subsample_and_uneven_runs_are_named_in_a_reopened_store(data, tmp_path):
    small = data.subsample(120).subsample(80)
    run_study(small, "sd", "ilia1", 3, store=tmp_path / "s.db")
    run_study(small, ["sd", [1, 0, 2, 3]], "ilia1", 1, splits=3, store=tmp_path / "s.db")
    study = ialcore.open_study(tmp_path / "s.db")
    assert "1 to 3 seeds on each; a subsample of 80 of its 200 rows" in study.caption("data")
    page = study.report(tmp_path / "r.html").read_text()
    assert "were given, and may rest on any rows" in page


def painted(study):
    figure = study.figures()["data", "positions"]
    effects, counts = (np.ma.filled(ax.images[0].get_array(), 0) for ax in figure.axes[:2])
    assert [text.get_text() for text in figure.axes[1].texts] == [
        f"{n:.0f}" for n in counts[counts > 0]
    ]
    return effects


def test_the_heat_map_paints_a_real_effect_and_no_noise():
    X = np.random.default_rng(0).normal(size=(1200, 4))
    options = {"orderings": "all", "variants": "ilia1", "seeds": 1}
    assert not painted(run_study((X[:300], X[:300].sum(axis=1) > 0), **options, splits=6)).any()
    # The second column helps only once the first is in, and the first is then frozen.
    leaky = np.column_stack([X[:, 0] + 2 * X[:, 1], X[:, 1:]]), X[:, 0]
    assert not painted(run_study(leaky, **options)).any()
    assert painted(run_study(leaky, **options, splits=6))[:2].any()


def test_bars_join_the_ranks_within_the_critical_difference():
    assert cliques(np.array([1, 1.5, 2.4, 2.5, 4]), 1) == [(0, 1), (1, 3)]


def test_a_report_across_data_sets_has_every_comparison(numbers, tmp_path):
    X, y, _ = numbers
    sets = {f"part {k}": (X[k::3, :3], y[k::3]) for k in range(3)}
    baselines = {"linear": LogisticRegression(), "_$guess$": DummyClassifier()}
    study = run_study(
        sets,
        ["sd", "original"],
        "ilia1",
        1,
        splits=2,
        at_a_time=[1, 3],
        baselines=baselines,
        metrics="log_loss",
        curves={"dataset": "part 1"},
    )
    page = study.report(tmp_path / "r.html").read_text()
    for title in (
        "Post-hoc tests of variants",
        "Ranks of recipes",
        "Training curves",
        "Further metrics",
    ):
        assert title in page
    distinct = study.runs.assign(
        name=study.runs["ordering"].where(study.runs["variant"] == "baseline")
    )
    count = len(distinct.drop_duplicates(["dataset", "recipe", "split", "order", "name"]))
    assert f"{count} distinct runs" in page
    figure = study.plot_ranks("variant", "log_loss", ordering="original")
    assert "log loss on 3 data sets; recipe thesis, ordering original" in figure.get_supxlabel()
    assert "seed 0" in study.plot_curves(ordering="original").get_supxlabel()


def test_users_names_stay_text_in_the_report_and_exports(numbers, tmp_path):
    names = ["<script>alert(1)</script>", "=cmd|x", r"$\input{x}$ 5%", "_a'; DROP TABLE runs; --"]
    X = pd.DataFrame(numbers[0][:120, :4], columns=names)
    orderings = {"<b>mine</b>": [1, 0, 2, 3], "@sd": "sd", "some": 6}
    study = ialcore.run_study(
        {"../<i>set</i>": ialcore.Dataset(X, numbers[1][:120])}, orderings, seeds=2, splits=2
    )
    page = study.report(tmp_path / "r.html").read_text()
    assert not re.search("<script|<b>|<i>|https?:", page)
    assert "&lt;script&gt;alert(1)" in page
    pictures = [base64.b64decode(data) for data in re.findall(r'base64,([^"]+)', page)]
    assert len(pictures) == 4
    assert not any(minidom.parseString(svg).getElementsByTagName("script") for svg in pictures)
    assert all(b"thesis recipe; error as percent wrong; 2 resampled" in svg for svg in pictures)

    files = study.export(tmp_path / "out")
    assert {path.parent for path in files} == {tmp_path / "out"}
    assert {path.suffix for path in files} == {".csv", ".tex", ".svg", ".pdf"}
    for path in files:
        if path.suffix == ".csv":
            table = pd.read_csv(path)
            assert set(table["recipe"]) == {"thesis"}
            assert not any(str(cell)[0] in "=@" for cell in table.to_numpy().ravel())
        if path.suffix == ".tex" and path.name != "all.tex":
            assert "thesis recipe" in path.read_text()
            assert not re.search(r"\\input|[^\\]%", path.read_text())


@pytest.mark.parametrize(
    "request_",
    [
        {"variants": "batch"},
        {"orderings": 3, "variants": "ilia3"},
        {"orderings": "random", "at_a_time": 5, "curves": True},
        {"variants": [], "baselines": [Ridge()]},
    ],
)
def test_small_studies_can_be_reported(numbers, tmp_path, request_):
    study = ialcore.run_study((numbers[0][:80, :2], numbers[2][:80]), seeds=1, **request_)
    assert "Test error by ordering" in study.report(tmp_path / "r.html").read_text()
    assert tmp_path / "out" / "thesis.tex" in study.export(tmp_path / "out")
