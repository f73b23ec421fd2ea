"""Which figures a study gets, each with its title, note and caption."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

import pandas as pd

from ialcore._utils.messages import unknown
from ialcore.plotting.canvas import Figure, inches, plain
from ialcore.study.plan.orderings import BASELINE, POOL
from ialcore.study.plan.request import RUN_KEYS
from ialcore.study.report.diagrams import critical_differences, training_curves
from ialcore.study.report.figures import distribution, model_intervals, stage_errors, time_profile
from ialcore.study.report.heat_map import MOST_FEATURES, position_map
from ialcore.study.report.tables import MOST_RECIPES, across, named_by
from ialcore.study.results import Results
from ialcore.study.statistics.comparisons import fixed_by
from ialcore.study.statistics.repeats import grouped

ACROSS = ""  # in place of a data set's name
MOST_DIAGRAMS = 5  # for each kind of comparison


class Picture(NamedTuple):
    name: str
    title: str
    note: str
    figure: Figure


def captioned(figure: Figure, caption: str) -> Figure:
    for width in range(150, 0, -10):
        lines = plain(caption, width, 2000)
        if inches([lines], 8) < 0.93 * figure.get_figwidth():
            break
    figure.set_figheight(figure.get_figheight() + 0.13 * lines.count("\n"))
    figure.supxlabel(lines, fontsize=8, color="0.35")
    return figure


def numbered(name: str, position: int) -> str:
    return f"{name}-{position + 1}" if position else name


def rank_diagram(family: pd.DataFrame, by: str, metric: str, position: int = 0) -> Picture:
    first = family.iloc[0]
    fixed = ", ".join(f"{name} {first[name]}" for name in fixed_by(by) if first[name])
    caption = (
        f"Mean ranks by {metric.replace('_', ' ')} on {first['datasets']} data sets; {fixed}; "
        f"Friedman's p = {first['friedman_p']:.2g}. A bar joins those that cannot be told apart "
        "at 5% (Nemenyi)."
    )
    figure = captioned(critical_differences(family, by), caption)
    name = numbered(named_by("ranks", by), position)
    return Picture(name, f"Ranks of {by}s: {fixed}", "The best is on the left.", figure)


def rank_families(ranks: pd.DataFrame, by: str) -> Iterator[pd.DataFrame]:
    """Those with something to compare."""
    for _, family in grouped(ranks, *fixed_by(by)) if len(ranks) else ():
        if family["critical_difference"].notna().all():
            yield family


def rank_picture(study: Results, by: str, metric: str, choice: Mapping[str, str]) -> Picture:
    ranks = study.ranks(by, metric)
    for name, value in choice.items():
        if name not in fixed_by(by):
            raise unknown("key of a family", name, fixed_by(by))
        if value not in set(ranks[name]):
            raise unknown(name, value, ranks[name].unique())
        ranks = ranks[ranks[name] == value]
    for family in rank_families(ranks, by):
        return rank_diagram(family, by, metric)
    raise ValueError(f"a diagram of ranks needs two data sets and two {by}s")


def curve_pictures(study: Results, curves: pd.DataFrame) -> Iterator[Picture]:
    note = (
        "Each piece is one training. Pale ones came after the best size, and were undone. Of "
        "several members, the first is shown."
    )
    for position, (key, each) in enumerate(grouped(curves, *RUN_KEYS)):
        dataset, recipe, ordering, variant, split, seed = key
        which = f"{variant}, ordering {ordering}"
        place = "its own split" if split < 0 else f"split {split}"
        settings = study.conditions(dataset, recipe)
        caption = f"{dataset}: {which}; recipe {settings['recipe']}; {place}, seed {seed}; "
        figure = captioned(training_curves(each[each["member"] == 0]), caption + settings["data"])
        yield Picture(numbered("curves", position), f"Training curves: {which}", note, figure)


def recipe_pictures(
    runs: pd.DataFrame, stages: pd.DataFrame, positions: pd.DataFrame, features: list[str]
) -> Iterator[Picture]:
    rules = list(runs.loc[runs["kind"] != POOL, "ordering"].drop_duplicates().sort_values())
    note = "Dots are runs and diamonds their means; a grey histogram is of other orders."
    yield Picture("errors", "Distribution of test errors", note, distribution(runs, rules))
    if stages.empty:
        return
    note = "The chain alone, before any top, after each stage."
    yield Picture("stages", "Error by stage", note, stage_errors(stages, rules))
    note = "An effect on test error is coloured only if it stands out from noise (5%, Holm). "
    if positions["p_value"].isna().all():
        note = "Telling an effect from luck takes random orders on several splits, so none is "
        note += "coloured. "
    note += (
        "Rules' orders count only if there are no others. Grey cells never occurred, and a first "
        f"stage has no loss to fall from. At most {MOST_FEATURES} features are shown."
    )
    figure = position_map(positions, features, stages["validation_loss"].max())
    yield Picture("positions", "Each feature's effect by position", note, figure)


def dataset_pictures(study: Results, name: str, tables: list[pd.DataFrame]) -> Iterator[Picture]:
    runs, stages, positions, profile, summary, curves = tables
    features = [label for label, _ in study.datasets[name]["groups"]]
    recipes = [recipe for recipe in runs["recipe"].unique() if recipe]
    if len(recipes) > 1 or (runs["kind"] == BASELINE).any():
        first = summary["ordering"].iloc[0]
        shown = summary[
            (summary["ordering"] == first) | summary["variant"].isin(["batch", BASELINE])
        ]
        note = f"Means with 95% intervals{f', for the ordering {first}' * bool(recipes)}."
        figure = captioned(model_intervals(shown), f"{study.caption(name)}. {note}")
        yield Picture("models", "Recipes, variants and baselines", note, figure)
    for position, recipe in enumerate(recipes[:MOST_RECIPES]):
        own = [table[table["recipe"].isin([recipe, ""])] for table in (runs, stages, positions)]
        for picture in recipe_pictures(own[0], own[1], own[2], features):
            title = picture.title + f": {recipe}" * (len(recipes) > 1)
            figure = captioned(picture.figure, study.caption(name, recipe))
            yield Picture(numbered(picture.name, position), title, picture.note, figure)
    yield from curve_pictures(study, curves)
    if recipes:
        note = "Time in the networks' training loops. A stage that orders share counts once."
        figure = captioned(time_profile(profile), study.caption(name))
        yield Picture("time", "Where the time went", note, figure)


def pictures(study: Results) -> Iterator[tuple[str, Picture]]:
    """Each data set's name, or ACROSS, with each of its pictures."""
    for by in ("variant", "recipe", "ordering"):
        families = rank_families(across(study, by, Results.ranks), by)
        for position, family in enumerate(islice(families, MOST_DIAGRAMS)):
            yield ACROSS, rank_diagram(family, by, "test_error", position)
    columns = [*RUN_KEYS, "kind", "trial", "order", "test_error"]
    tables = [study.contents.runs[columns], study.by_stage(), study.by_position()]
    tables += [study.profile(), study.summary(), study.curves()]
    for name in study.datasets:
        own = [table[table["dataset"] == name] for table in tables]
        for picture in dataset_pictures(study, name, own):
            yield name, picture
