"""Plan files."""

import html
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold

import ialcore
from ialcore.cli import main
from ialcore.study.plan.file import read_plan

PLAN = """
# <b>A paper's tables</b>
orderings = ["sd", "random:2", { name = "mine", start = ["rate"], then = "ad" }]
variants = ["ilia2", "batch"]
seeds = [4]
splits = { class = "StratifiedKFold", n_splits = 2 }
metrics = ["log_loss"]
curves = { ordering = "mine" }

[[data]]
source = "c.csv"
name = "customers"
target = "churn"
drop = ["joined"]
subsample = 200
feature_groups = { use = ["rate", "visits"] }

[recipes.small]
settings = { chain.rounds = 2 }
grid = { "chain.candidates" = [1, 2] }

[baselines.forest]
classifier = { class = "sklearn.ensemble.RandomForestClassifier", n_estimators = 5 }
prepare = true

[output]
store = "out/s.db"
report = "out/r.html"
"""


def test_one_command_gives_the_study_that_a_call_gives(customers, tmp_path, capsys):
    customers.to_csv(tmp_path / "c.csv", index=False)
    plan = tmp_path / "plan.toml"
    plan.write_bytes(PLAN.replace("\n", "\r\n").encode("utf-8-sig"))
    assert main(["study", "--plan", str(plan), "--jobs", "1"]) == 0
    assert "forest" in capsys.readouterr().out
    assert "# <b>A paper's tables</b>" in html.unescape(
        page := (tmp_path / "out/r.html").read_text()
    )
    assert "<b>" not in page
    stored = ialcore.open_study(tmp_path / "out/s.db")
    data = ialcore.load_dataset(tmp_path / "c.csv", "churn", drop=["joined"]).subsample(200)
    small = ialcore.THESIS.varied({"chain.rounds": 2, "name": "small"})
    called = ialcore.run_study(
        {"customers": data},
        {"sd": "sd", "pool": 2, "mine": ialcore.Prefix(["rate"], "ad")},
        ["ilia2", "batch"],
        [4],
        small.grid({"chain.candidates": [1, 2]}),
        splits=StratifiedKFold(2),
        feature_groups={"use": ["rate", "visits"]},
        metrics="log_loss",
    )
    assert_frame_equal(stored.runs.query("variant != 'baseline'"), called.runs)
    assert (
        stored.runs.query("ordering == 'forest'")["test_error"].between(0, 45).tolist()
        == [True] * 2
    )
    assert len(stored.curves())
    totals = []
    again = ialcore.run_plan(plan, progress=lambda _, total: totals.append(total))
    assert totals == [0]
    assert again.settings["plans"] == stored.settings["plans"]


def test_a_prepared_baseline_takes_any_table(customers, tmp_path):
    (tmp_path / "p.toml").write_text(PLAN)
    (model,) = read_plan(tmp_path / "p.toml")[0].baselines["forest"]
    assert isinstance(model[-1], RandomForestClassifier)
    X = customers.drop(columns="churn").assign(wait=pd.to_timedelta(customers["visits"], "h"))
    assert model.fit(X, customers["churn"]).score(X, customers["churn"]) > 0.9


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("seed = 3", "unknown key 'seed'; did you mean 'seeds'"),
        ('seeds = "many"', "seeds: Expected"),
        ('orderings = ["sd", 10]', "orderings[2]: Expected"),
        ('orderings = [{ name = "mine", then = "random:3" }]', "take no name"),
        ('orderings = [{ order = ["stem"] }]', "orderings: 'own' fails on iris: unknown column"),
        ('splits = "GroupKFold"', "splits: GroupKFold cannot split iris: it needs row groups"),
        ('[baselines.a]\nclassifier = "Ridge"', "baselines.a.classifier: it is a regressor"),
        ('[output]\nstore = "x"\nexport = "x"', "cannot export"),
        (
            "[[data]]\nsource = 'iris'\nfeature_groups.a = ['stem']",
            "data[1].feature_groups: unknown",
        ),
        ("seeds = 0", "seeds must be"),
        ("at_a_time = 0", "at_a_time must be"),
        ('orderings = ["sd", "fischer"]', "orderings[2]: unknown ordering 'fischer'"),
        ('orderings = [{ name = "a" }]', "orderings[1]: give either"),
        ('orderings = [{ order = ["a"] }, { order = ["b"] }]', "orderings[2]: another ordering"),
        ('variants = ["ilia9"]', "variants: unknown variant"),
        ('metrics = ["aucc"]', "metrics: unknown metric"),
        ('splits = { class = "KFold", n_split = 3 }', "splits: KFold.__init__() got an unexpected"),
        ('splits = "KFolds"', "splits: unknown splitter 'KFolds'; did you mean 'KFold'"),
        ("curves = { sed = 1 }", "unknown key of curves 'sed'"),
        ('recipes = ["thesys"]', "recipes[1]: unknown recipe"),
        (
            "[recipes.a]\ngrid.chain.candidate = [1]",
            "recipes.a.grid: unknown setting 'chain.candidate'",
        ),
        ('[recipes.a]\nsettings.members = "two"', "recipes.a.settings: members must be"),
        ("[recipes.a]\nbase = 1", "recipes.a.base: Expected `str"),
        ("[baselines.a]\nprepare = true", "baselines.a: it needs a classifier"),
        ('[baselines.a]\nclassifier = "RandomForest"', "baselines.a.classifier: unknown estimator"),
        (
            '[baselines.a]\nregressor = { class = "Ridge", alfa = 1 }',
            "baselines.a.regressor: Ridge",
        ),
        ('[baselines.a]\nclassifier = { class = "pathlib.Path" }', "not a scikit-learn estimator"),
        ('[output]\nreprot = "r.html"', "did you mean 'output.report'"),
        ('[output]\nreport = "p.toml"', "is an input"),
        ('[output]\nexport = "."', "a folder of its own"),
        ("seeds = = 1", "line 2"),
        ("[[data]]\nname = 'a'", "data[1]: missing required field `source`"),
        ("[[data]]\nsource = 'iris'\nsubsample = 0", "data[1].subsample"),
        ("[[data]]\nsource = 'gone.csv'", "data[1]: there is no file"),
    ],
)
def test_errors_name_the_key(text, cause, tmp_path, capsys):
    plan = tmp_path / "p.toml"
    plan.write_text(text if "[[data]]" in text else f'data = "iris"\n{text}')
    assert main(["study", "--plan", str(plan)]) == 1
    assert cause in capsys.readouterr().err


def test_the_published_plan_is_sound():
    request, _ = read_plan(Path(__file__).parents[2] / "docs" / "study" / "plan.toml")
    assert len(request.variants) == 6


def test_a_built_in_recipe_s_name_means_that_recipe_and_classes_nest(tmp_path):
    text = """data = "iris"
    [recipes.modern]
    [baselines.bag]
    classifier = { class = "BaggingClassifier", estimator = { class = "SVC", C = 3 } }"""
    (tmp_path / "p.toml").write_text(text)
    request, _ = read_plan(tmp_path / "p.toml")
    assert request.setups["modern"].recipe == ialcore.MODERN
    assert request.baselines["bag"][0].estimator.C == 3
