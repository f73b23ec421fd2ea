"""A plan file: a whole study, stated in TOML. See docs/plans.md."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from ialcore._utils.files import FilePath
from ialcore._utils.messages import unknown
from ialcore.data.dataset import Dataset
from ialcore.data.groups import find_groups
from ialcore.ial.recipes import RECIPES, find_recipe
from ialcore.io.loading import load_dataset
from ialcore.model.recipe import Recipe
from ialcore.model.variations import flattened
from ialcore.study.plan import request
from ialcore.study.plan.baselines import Estimator, for_task
from ialcore.study.plan.estimators import estimator_of, prepared, splitter_of
from ialcore.study.plan.metrics import find_metrics
from ialcore.study.plan.orderings import POOL, Prefix, Rule, as_rule, default_label, labelled
from ialcore.study.plan.output import Output
from ialcore.study.plan.recipes import find_setups
from ialcore.study.plan.sources import Wanted
from ialcore.study.plan.splits import as_seeds, checked_splits

Section = TypeVar("Section", bound=msgspec.Struct)
Table = dict[str, Any]
Names = list[str]
Count = Annotated[int, msgspec.Meta(ge=1)]


def default(names: tuple[str, ...]) -> Any:
    return msgspec.field(default_factory=lambda: list(names))


class Plan(msgspec.Struct):
    data: str | list[str | Table]
    orderings: str | list[str | Table] = default(request.DEFAULT_ORDERINGS)
    variants: str | Names = default(request.DEFAULT_VARIANTS)
    seeds: int | list[int] = request.DEFAULT_SEEDS
    splits: int | list[int] | str | Table | None = None
    split_seed: Annotated[int, msgspec.Meta(ge=0)] = 0
    at_a_time: int | list[int] = 1
    metrics: str | Names = []
    recipes: str | Names | Table = "thesis"
    baselines: Table = {}
    curves: bool | Table | list[Table] = False
    output: Table = {}


class Data(msgspec.Struct):
    source: str
    name: str | None = None
    target: str | Names | None = None
    task: str | None = None
    drop: Names = []
    keep: Names = []
    text: Names = []
    split_by: str | None = None
    subsample: Count | None = None
    feature_groups: dict[str, Names] | None = None
    missing: Names | None = None
    header: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    dates: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    def load(self, source: str) -> Dataset:
        options = {k: v for k, v in msgspec.structs.asdict(self).items() if v not in (None, [])}
        for own in ("source", "name", "subsample", "feature_groups"):
            options.pop(own, None)
        data = load_dataset(source, **options)
        return data.subsample(self.subsample) if self.subsample else data


class Ordering(msgspec.Struct):
    name: str | None = None
    order: Names | None = None
    start: Names = []
    then: str | None = None


class Recipes(msgspec.Struct):
    base: str | None = None
    settings: Table = {}
    grid: Table = {}


class Baseline(msgspec.Struct):
    classifier: str | Table | None = None
    regressor: str | Table | None = None
    prepare: bool = False


class Files(msgspec.Struct):
    store: str | None = None
    report: str | None = None
    export: str | None = None


@contextmanager
def key(name: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, AttributeError, OSError) as error:
        raise ValueError(f"{name}: {error}") from None


def section(table: object, kind: type[Section], name: str = "") -> Section:
    """`name` is the section's own key."""
    prefix = f"{name}." if name else ""
    for each in table if isinstance(table, dict) else ():
        if each not in kind.__struct_fields__:
            raise unknown("key", prefix + each, [prefix + own for own in kind.__struct_fields__])
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$.")
        place = re.sub(r"\[(\d+)\]", lambda index: f"[{int(index[1]) + 1}]", place)
        where = prefix + place.rstrip("`") if place else name or "the plan"
        raise ValueError(f"{where}: {problem.replace('Object missing', 'missing')}") from None


def entries(value: str | list, name: str) -> list[tuple[str, Any]]:
    """Each with its key, counted from 1."""
    if isinstance(value, str):
        return [(name, value)]
    return [(f"{name}[{position}]", each) for position, each in enumerate(value, 1)]


def data_of(plan: Plan, folder: Path) -> tuple[list[Wanted], list[str]]:
    """And their files, which are found from the plan's folder."""

    def wanted(name: str, data: Data, source: str) -> Wanted:
        def load() -> Dataset:
            with key(name):
                dataset = data.load(source)
            with key(f"{name}.feature_groups"):
                find_groups(data.feature_groups, dataset.feature_names)
            return dataset

        return Wanted(data.name, data.name or Path(source).stem, load, data.feature_groups)

    found, files = [], []
    for name, entry in entries(plan.data, "data"):
        data = Data(entry) if isinstance(entry, str) else section(entry, Data, name)
        path = folder / Path(data.source).expanduser()
        files.append(str(path) if path.suffix or path.is_file() else data.source)
        found.append(wanted(name, data, files[-1]))
    if not found:
        raise ValueError("data: a study needs at least one data set")
    return found, files


def rules_of(plan: Plan) -> dict[str, Rule]:
    orderings: dict[str, Any] = {}
    rules: dict[str, Rule] = {}
    for name, entry in entries(plan.orderings, "orderings"):
        own = Ordering(then=entry) if isinstance(entry, str) else section(entry, Ordering, name)
        with key(name):
            if (own.order is None) == (own.then is None and not own.start):
                raise ValueError(
                    "give either `order` for a whole order, or `start`, `then` or both for one "
                    "whose start is fixed"
                )
            item = Prefix(own.start, own.then or "original") if own.order is None else own.order
            label = own.name or default_label(as_rule(item))
            if own.name and as_rule(item).kind == POOL:
                raise ValueError(
                    "all or random orders are listed as all or sampled, and take no name"
                )
            if orderings.setdefault(label, item) != item:
                raise ValueError(f"another ordering is called {label!r}; give this one a name")
            rules = labelled(orderings)  # here, so that a clash names its entry
    return rules


def recipes_of(plan: Plan) -> dict[str, Recipe]:
    recipes = {}
    if not isinstance(plan.recipes, dict):
        for name, entry in entries(plan.recipes, "recipes"):
            with key(name):
                recipes[entry] = find_recipe(entry)
        return recipes
    for label, entry in plan.recipes.items():
        own = section(entry, Recipes, name := f"recipes.{label}")
        with key(f"{name}.base"):
            recipe = find_recipe(own.base or (label if label in RECIPES else "thesis"))
        with key(f"{name}.settings"):
            recipe = recipe.varied({**flattened(own.settings), "name": label})
        with key(f"{name}.grid"):
            recipes |= recipe.grid(flattened(own.grid))
    return recipes


def baselines_of(plan: Plan) -> dict[str, list[Estimator]]:
    baselines: dict[str, list[Estimator]] = {}
    for label, entry in plan.baselines.items():
        own = section(entry, Baseline, name := f"baselines.{label}")
        if own.classifier is None and own.regressor is None:
            raise ValueError(f"{name}: it needs a classifier, a regressor or both")
        for kind, given in (("classifier", own.classifier), ("regressor", own.regressor)):
            if given is not None:
                with key(f"{name}.{kind}"):
                    estimator = for_task([estimator_of(given)], kind == "classifier")
                    estimator = prepared(estimator) if own.prepare else estimator
                baselines.setdefault(label, []).append(estimator)
    return baselines


def request_of(plan: Plan, data: list[Wanted], text: str) -> request.Request:
    with key("variants"):
        variants = request.as_variants(plan.variants)
    with key("splits"):
        is_named = isinstance(plan.splits, str | dict)
        splits: Any = plan.splits
        splits = checked_splits(splitter_of(splits) if is_named else splits, plan.split_seed)
    with key("metrics"):
        metrics = find_metrics(plan.metrics)
    return request.Request(
        data=data,
        rules=rules_of(plan),
        variants=variants,
        seeds=as_seeds("seeds", plan.seeds),
        setups=find_setups(recipes_of(plan), plan.at_a_time),
        baselines=baselines_of(plan),
        metrics=metrics,
        splits=splits,
        split_seed=plan.split_seed,
        curves=request.as_choices(plan.curves),
        plan=text,
    )


def read_plan(path: FilePath) -> tuple[request.Request, Output]:
    file = Path(path).expanduser()
    content = file.read_bytes()
    with key(str(path)):
        text = content.decode("utf-8-sig")
        plan = section(tomllib.loads(text), Plan)
        data, inputs = data_of(plan, file.parent)
        names = msgspec.structs.astuple(section(plan.output, Files, "output"))
        store, report, export = (
            each and str((file.parent / Path(each).expanduser()).resolve()) for each in names
        )
        return request_of(plan, data, text), Output(store, report, export, [str(file), *inputs])
