"""What was really run on a data set, in words."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from ialcore.ordering.ranking import is_method
from ialcore.study.plan.orderings import Rule
from ialcore.study.plan.splits import OWN_SPLIT
from ialcore.study.statistics.repeats import MODEL, grouped


def counted(counts: pd.Series, noun: str) -> str:
    least, most = counts.min(), counts.max()
    if least < most:
        return f"{least:,} to {most:,} {noun}s"
    return f"{most:,} {noun}{'s' * int(most != 1)}"


def recipe_words(name: str, description: str) -> str:
    return name if name == description else f"{name} ({description})"


def split_words(data: Mapping[str, Any], design: pd.DataFrame) -> str:
    splits = design["split"].unique()
    if data["splitter"]:
        text = f"{len(splits)} split{'s' * (len(splits) > 1)} of {data['splitter']}"
        text += " with a third of the training rows for validation"
    elif len(splits) > 1:
        text = f"{len(splits)} resampled 50/25/25 splits"
    elif splits[0] == OWN_SPLIT:
        text = "its own split of {}/{}/{} rows".format(*data["sizes"])
    else:
        text = f"one 50/25/25 split (seed {splits[0]})"
    if data["row_groups"] and splits[0] != OWN_SPLIT:
        text += " of whole row groups"
    fewest = grouped(design, *MODEL).size().min()
    if fewest < len(splits):
        text += f" (some models have only {fewest})"
    return f"{text}, {counted(design['seed'], 'seed')}{' on each' * (len(splits) > 1)}"


def data_words(data: Mapping[str, Any]) -> str:
    rows = f"{data['rows']:,} rows"
    if data["sampled_from"]:
        rows = f"a subsample of {data['rows']:,} of its {data['sampled_from']:,} rows"
    n_groups = len(data["groups"])
    n_columns = sum(len(columns) for _, columns in data["groups"])
    features = f"{n_columns:,} feature{'s' * (n_columns > 1)}"
    if n_groups < n_columns:
        features = f"{n_groups:,} feature group{'s' * (n_groups > 1)} of {n_columns:,} columns"
    return f"{rows}, {features}"


def is_given(label: Mapping[str, str]) -> bool:
    """Whether someone chose the order, or its beginning, who may have seen any row."""
    return label["origin"].startswith(("given:", "a given order"))


def is_namesake(name: str, label: Mapping[str, str]) -> bool:
    """Whether it has a built-in method's name, but is something else."""
    return is_method(name) and label["origin"] != Rule((), name).described([])


def conditions(
    data: Mapping[str, Any], recipes: Mapping[str, Mapping[str, Any]], design: pd.DataFrame
) -> dict[str, str]:
    """`design` has the number of seeds of each model on each split."""
    names = [name for name in design["recipe"].unique() if name]
    labels = {name: data["orderings"][name] for name in design["ordering"].unique()}
    given = [name for name, label in labels.items() if is_given(label)]
    namesakes = [name for name, label in labels.items() if is_namesake(name, label)]
    classify = data["task"] == "classification"
    return {
        "recipe": " | ".join(recipe_words(name, recipes[name]["description"]) for name in names),
        "metric": "percent wrong" if classify else "squared error percentage E",
        "split": split_words(data, design),
        "data": data_words(data),
        "given_orders": ", ".join(given),
        "namesakes": "; ".join(f"{name} is {labels[name]['origin']}" for name in namesakes),
        "missing": f"{data['missing']:,}" if data["missing"] else "",
    }


def in_one_line(conditions: Mapping[str, str]) -> str:
    recipe = conditions["recipe"]
    parts = []
    if recipe.isalnum():
        parts.append(f"{recipe} recipe")
    elif recipe:
        parts.append(f"recipe{'s' * (' | ' in recipe)} {recipe}")
    parts += [f"error as {conditions['metric']}", conditions["split"], conditions["data"]]
    if conditions["given_orders"]:
        parts.append(f"given, and not computed from training rows: {conditions['given_orders']}")
    parts.append(conditions["namesakes"])
    if conditions["missing"]:
        parts.append(f"runs that were asked for and are missing: {conditions['missing']}")
    return "; ".join(filter(None, parts))
