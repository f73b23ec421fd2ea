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
    """The results of a study, with its statistics, figures and reports.

    You get one from `run_study`, `run_plan` or `open_study`. A run is one training, and a model is
    a recipe, an ordering and a variant, with all its runs. An error is the percentage of wrong
    answers. For regression it is E, which is 100 times the mean squared error with the targets
    scaled to lie from 0 to 1.

    Attributes
    ----------
    failures : DataFrame
        A row for whatever could not be run, with the reason.
    metrics : list of str
        The names of the further metrics that were measured.
    datasets, recipes, settings : dict
        Descriptions of the data sets and recipes by name, and the study's other settings. They say
        how to repeat it all.
    """

    def figures(self) -> dict[tuple[str, str], "Figure"]:
        """Draw all figures of the report.

        Returns
        -------
        dict
            The Matplotlib figures, by pairs of a data set's name and the figure's. For a figure
            across data sets, the first is empty text.
        """
        from ialcore.study.report.pictures import pictures

        return {(dataset, picture.name): picture.figure for dataset, picture in pictures(self)}

    def plot_ranks(
        self, by: str = "ordering", metric: str = "test_error", **family: str
    ) -> "Figure":
        """Draw the critical-difference diagram of `ranks`, which needs two or more data sets.

        Parameters
        ----------
        by, metric : str
            These are as for `ranks`.
        **family : str
            Where `ranks` has several families, the `recipe`, `ordering` or `variant` of the one to
            draw. By default it is the first.

        Returns
        -------
        matplotlib.figure.Figure
            The diagram. A bar joins members whose ranks do not differ significantly.
        """
        from ialcore.study.report.pictures import rank_picture

        return rank_picture(self, by, metric, family).figure

    def plot_curves(self, **choice: Any) -> "Figure":
        """Plot the losses by epoch of the first run that `curves` gives.

        Parameters
        ----------
        **choice
            The run, as for `curves`.

        Returns
        -------
        matplotlib.figure.Figure
            The figure.
        """
        from ialcore.study.report.pictures import curve_pictures

        for picture in curve_pictures(self, self.curves(**choice)):
            return picture.figure
        raise ValueError('choose a run, as in plot_curves(ordering="sd", variant="ilia2")')

    def report(self, path: FilePath) -> Path:
        """Write a report with the study's tables and figures, as one self-contained HTML file.

        Parameters
        ----------
        path : str or Path
            The file to write.

        Returns
        -------
        Path
            The file that was written.
        """
        from ialcore.study.report.page import write_report

        return write_report(self, path)

    def export(self, folder: FilePath, overwrite: bool = False) -> list[Path]:
        """Write every table as CSV and LaTeX, and every figure as SVG and PDF.

        Parameters
        ----------
        folder : str or Path
            The folder to write into. Files of an earlier export are replaced, unless they have been
            edited since. Any other file with the name of a table or a figure is an error.
        overwrite : bool
            Whether to replace such files too.

        Returns
        -------
        list of Path
            The files that were written.
        """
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
    """Train every ordering with every variant, recipe and seed, beside any baselines.

    Each run equals a lone `IALClassifier.fit`, or a regressor's, with `X_val`. A data set or
    baseline that fails is listed in the study's `failures` with a warning, and the rest goes on. If
    nothing is left, its error is raised.

    Parameters
    ----------
    data : Dataset, str, Path, pair, list or dict
        A data set, a name or path that `load_dataset` takes, or the pair (X, y). Several go in a
        list, or in a dict by name.
    orderings : ordering, list or dict
        The orderings to compare, in a list or in a dict by your own labels. Each is a `method` of
        `order_features`, a `Prefix`, "all" for every order, or N or "random:N" for N random orders.
        A list of columns that ends in `...` fixes only the first ones.
    variants : str or list of str
        Any of "ilia1" to "ilia5" and "batch", which `IALClassifier` describes. An empty list runs
        the baselines alone.
    seeds : int or iterable of int
        The seeds of the runs, or their number: 20 means a `random_state` from 0 to 19.
    recipe : str, Recipe, list or dict
        "thesis", "modern" or your own recipe. Several go in a list, or in a dict by label such as
        `Recipe.grid` gives.
    n_jobs : int or None
        The number of workers. None means one, and -1 one for each CPU.
    store : str or Path, optional
        A SQLite file that keeps the runs. Those already in it are not run again, so a study that
        was interrupted resumes.
    splits : int, list or splitter, optional
        How the rows are divided. A number, or a list of seeds, draws that many stratified splits
        into 50% training, 25% validation and 25% test rows. With a scikit-learn splitter, or pairs
        of training and test rows, a third of the training rows validates. By default there is one
        split, which is the data set's own if it has one.
    split_seed : int
        The seed of that one split, and of a splitter that shuffles without a seed of its own.
    groups : array-like or dict, optional
        A label for each row, such as its customer. No split parts rows with the same label. For
        several data sets, give a dict by name.
    feature_groups : dict or list of lists, optional
        Columns that always enter together, as for `IALClassifier`.
    at_a_time : int or list of int
        How many columns or groups enter at each stage. A list runs each recipe once for each
        number.
    baselines : dict, optional
        Any scikit-learn estimators to compare with, by name. For data sets of both tasks, give a
        classifier and a regressor in a list under one name.
    metrics : str or list of str, optional
        Further measures of the test rows, by scikit-learn's names, such as "log_loss" or
        "f1_macro". By default, a study of a regression with another recipe than the thesis's
        measures the root mean squared error, the mean absolute error and R².
    curves : bool, dict or list of dict
        The runs whose losses by epoch are kept. A dict chooses one as the arguments of
        `Study.curves` do, and True takes the first run of each data set.
    scheduler : str, cluster or Client, optional
        A Dask cluster, or its scheduler's address, to run on in place of the `n_jobs` workers. It
        needs the extra `dask`.
    progress : bool or callable
        True shows a bar. A function is called with the number of runs done and the number to do.

    Returns
    -------
    Study
        The results.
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
    overwrite: bool = False,
) -> Study:
    """Run the study that a plan file states, and write the files that it names.

    Parameters
    ----------
    path : str or Path
        The plan, which is a TOML file.
    n_jobs, scheduler, progress
        These are as for `run_study`.
    overwrite : bool
        Whether the report and the export may replace files that are not their earlier output.

    Returns
    -------
    Study
        The results.
    """
    from ialcore.study.plan.file import read_plan

    request, output = read_plan(path)
    output.make_folders()
    check_places(output, overwrite)
    study = run_request(request, n_jobs, output.store, scheduler, progress)
    if output.report:
        study.report(output.report)
    if output.export:
        study.export(output.export, overwrite)
    return study


def open_study(store: FilePath) -> Study:
    """Read the results in a store, without running or changing anything.

    A label that has changed its meaning keeps its older runs as "… (earlier)". Where a data set has
    several kinds of split, each is listed apart.

    Parameters
    ----------
    store : str or Path
        The SQLite file that was given to `run_study` as its `store`.

    Returns
    -------
    Study
        Every finished run, under every label that was ever asked for.
    """
    with opened_to_read(store) as kept, kept.transaction("DEFERRED"), kept.reading():
        contents = read_contents(kept)
    if contents is None:
        raise ValueError(f"{store} holds no finished runs")
    return Study(contents)
