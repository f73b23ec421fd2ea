"""Running a study, from arguments or from a plan file, and opening a stored one."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ialcore._utils.files import FilePath
from ialcore._utils.progress import Report, reporter
from ialcore.data.groups import FeatureGroups
from ialcore.study.plan.baselines import Baselines, named_baselines
from ialcore.study.plan.metrics import IN_TARGET_UNITS, find_metrics
from ialcore.study.plan.orderings import Orderings, labelled
from ialcore.study.plan.output import Output
from ialcore.study.plan.recipes import Recipes, find_setups
from ialcore.study.plan.request import (
    DEFAULT_ORDERINGS,
    DEFAULT_SEEDS,
    DEFAULT_VARIANTS,
    Choices,
    Request,
    as_choices,
    as_variants,
)
from ialcore.study.plan.sources import DataSources, wanted_data
from ialcore.study.plan.splits import Splits, as_seeds, checked_splits
from ialcore.study.results import Results, chosen_runs, replay_of
from ialcore.study.run.session import Session, loaded, warn_of
from ialcore.study.run.workers import working
from ialcore.study.store.database import opened_to_read, opened_to_write
from ialcore.study.store.reading import read_contents
from ialcore.study.store.records import order_text

if TYPE_CHECKING:
    from ialcore.plotting.canvas import Figure


class Study(Results):
    __doc__ = Results.__doc__

    def figures(self) -> dict[tuple[str, str], "Figure"]:
        """The report's Matplotlib figures, by data set and name. Those across data sets have ""."""
        from ialcore.study.report.pictures import pictures

        return {(dataset, picture.name): picture.figure for dataset, picture in pictures(self)}

    def plot_ranks(
        self, by: str = "ordering", metric: str = "test_error", **family: str
    ) -> "Figure":
        """The critical-difference diagram of `ranks`.

        Where there are several families, choose one by its recipe, ordering or variant.
        """
        from ialcore.study.report.pictures import rank_picture

        return rank_picture(self, by, metric, family).figure

    def plot_curves(self, **choice: Any) -> "Figure":
        """The first of the runs that `curves` gives."""
        from ialcore.study.report.pictures import curve_pictures

        for picture in curve_pictures(self, self.curves(**choice)):
            return picture.figure
        raise ValueError('choose a run, as in plot_curves(ordering="sd", variant="ilia2")')

    def report(self, path: FilePath) -> Path:
        """Write a self-contained HTML report."""
        from ialcore.study.report.page import write_report

        return write_report(self, path)

    def export(self, folder: FilePath, overwrite: bool = False) -> list[Path]:
        """Write every table as CSV and LaTeX, and every figure as SVG and PDF."""
        from ialcore.study.report.export import export_all

        return export_all(self, folder, overwrite)


def run_study(
    data: DataSources,
    orderings: Orderings = DEFAULT_ORDERINGS,
    variants: str | Sequence[str] = DEFAULT_VARIANTS,
    seeds: int | Iterable[int] = DEFAULT_SEEDS,
    recipe: Recipes = "thesis",
    n_jobs: int | None = -1,
    store: FilePath | None = None,
    *,
    splits: Splits = None,
    split_seed: int = 0,
    groups: Any = None,
    feature_groups: FeatureGroups = None,
    at_a_time: int | Iterable[int] = 1,
    baselines: Baselines = None,
    metrics: str | Iterable[str] | None = None,
    curves: Choices = False,
    scheduler: object = None,
    progress: Report | bool = False,
) -> Study:
    """Run every ordering with every variant, recipe and seed, beside any baselines.

    Each run equals a lone `fit` with `X_val`. A data set or baseline that fails is listed in
    `failures` with a warning, and the rest goes on; if nothing is left, its error is raised.

    Parameters
    ----------
    data : a Dataset, a name, a path or (X, y); or a list of them, or a dict by name
    orderings : a list, or a dict by label, of methods' names, explicit orders, functions (X, y),
        SetScores, Prefixes, "all", and N or "random:N" for that many random orderings
    variants : any of "ilia1" to "ilia5" and "batch"; none for a study of baselines alone
    seeds : a count (20 is `random_state` 0 to 19), or the seeds
    recipe : a name or a Recipe; or a list of them, or a dict by label such as `Recipe.grid` gives
    store : a SQLite file that keeps the runs. Those already in it are not run again.
    splits : a count of resampled splits, their seeds, a scikit-learn splitter, or pairs of
        training and test rows. Without it there is one split: the data set's own, or else the one
        that `split_seed` gives.
    groups : a group for each row, whose rows no split parts; for several data sets, a dict by name
    at_a_time : how many features enter at each stage; a list gives each recipe once for each
    baselines : scikit-learn estimators by name; for mixed tasks, a classifier and a regressor each
    metrics : further measures of the test rows, by scikit-learn's names
    curves : a run, or a list of runs, whose training curves are kept, as `Study.curves` chooses it
    scheduler : a Dask scheduler's address, a cluster or a Client, in place of `n_jobs` workers
    progress : True for a bar, or a function of the runs done and the runs to do
    """
    request = Request(
        data=wanted_data(data, feature_groups, groups),
        rules=labelled(orderings),
        variants=as_variants(variants),
        seeds=as_seeds("seeds", seeds),
        setups=find_setups(recipe, at_a_time),
        baselines=named_baselines(baselines),
        metrics=find_metrics(metrics),
        splits=checked_splits(splits, split_seed),
        split_seed=int(split_seed),
        curves=as_choices(curves),
    )
    return run_request(request, n_jobs, store, scheduler, progress)


def check_places(output: Output, overwrite: bool = False) -> None:
    """Before any work is done."""
    output.check(overwrite)
    if output.export:
        from ialcore.study.report.export import checked_folder

        checked_folder(output.export, overwrite)


def run_request(
    request: Request,
    n_jobs: int | None,
    store: FilePath | None,
    scheduler: object,
    progress: Report | bool,
) -> Study:
    sources, errors = loaded(request)
    has_numbers = any(not source.data.classify for source in sources.values())
    is_thesis = all(setup.recipe.outputs == "logistic" for setup in request.setups.values())
    if has_numbers and not is_thesis and not request.metrics:  # only the thesis reports E alone
        request = replace(request, metrics=find_metrics(IN_TARGET_UNITS))
    with (
        opened_to_write(store) as kept,
        working(n_jobs, scheduler) as workers,
        reporter(progress) as report,
    ):
        session = Session(request, kept, workers, report)
        selection, cache = session.run(sources, errors, n_jobs)
        with kept.transaction("DEFERRED"), kept.reading():
            contents = read_contents(kept, selection)
        if contents is None:
            raise next(iter(session.errors.values()))
        curves = {}
        for choice in request.curves:
            for position in chosen_runs(contents, choice):
                run = replay_of(contents, position)
                key = int(contents.runs["trial"][position]), order_text(run.order), run.variant
                if (found := kept.curves(*key)) is None:
                    kept.add_curves(*key, found := workers.replay(cache, run))
                curves[position] = found
    warn_of(contents.failures.itertuples(index=False))
    return Study(replace(contents, curves=curves), cache)


def run_plan(
    path: FilePath,
    n_jobs: int | None = -1,
    *,
    scheduler: object = None,
    progress: Report | bool = False,
) -> Study:
    """Run the study that a TOML file states, and write the files that it names."""
    from ialcore.study.plan.file import read_plan

    request, output = read_plan(path)
    output.make_folders()
    check_places(output)
    study = run_request(request, n_jobs, output.store, scheduler, progress)
    if output.report:
        study.report(output.report)
    if output.export:
        study.export(output.export)
    return study


def open_study(store: FilePath) -> Study:
    """Every finished run in a store, under every label that was ever asked for.

    A label that has changed its meaning keeps its older runs as "… (earlier)". Where a data set
    has several kinds of split, each is listed apart.
    """
    with opened_to_read(store) as kept, kept.transaction("DEFERRED"), kept.reading():
        contents = read_contents(kept)
    if contents is None:
        raise ValueError(f"{store} holds no finished runs")
    return Study(contents)
