"""Running a study: orderings × variants × seeds, on fixed or resampled splits."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from ialcore._utils.files import FilePath
from ialcore._utils.progress import Report, reporter
from ialcore.core.threads import ThreadPool
from ialcore.data.dataset import Dataset
from ialcore.data.groups import FeatureGroups, find_groups
from ialcore.ial.ilia import find_variant
from ialcore.ial.recipes import find_recipe
from ialcore.io.loading import load_dataset
from ialcore.model.recipe import Recipe
from ialcore.study import plan
from ialcore.study.results import Results, read_results
from ialcore.study.splits import OWN_SPLIT, GroupedData, SplitCache
from ialcore.study.store import opened
from ialcore.study.tasks import Done, Task
from ialcore.study.workers import on_cluster, on_threads, run_all

if TYPE_CHECKING:
    from ialcore.plotting.canvas import Figure

DataSource: TypeAlias = Dataset | str | Path


class Study(Results):
    __doc__ = Results.__doc__

    def figures(self) -> dict[tuple[str, str], "Figure"]:
        """The report's Matplotlib figures, by data set and name."""
        from ialcore.study.figures import pictures

        return {(dataset, picture.name): picture.figure for dataset, picture in pictures(self)}

    def report(self, path: FilePath) -> Path:
        """Write a self-contained HTML report."""
        from ialcore.study.report import write_report

        return write_report(self, path)

    def export(self, folder: FilePath) -> list[Path]:
        """Write every table as CSV and LaTeX, and every figure as SVG and PDF."""
        from ialcore.study.export import export_all

        return export_all(self, folder)


def as_sources(data: object, feature_groups: FeatureGroups) -> dict[str, GroupedData]:
    if isinstance(data, tuple) and len(data) == 2 and not isinstance(data[0], str | Path | Dataset):
        data = Dataset(*data)
    if isinstance(data, Mapping):
        named = list(data.items())
    else:
        named = [(None, each) for each in (data if isinstance(data, list | tuple) else [data])]
    sources: dict[str, GroupedData] = {}
    for name, each in named:
        if not isinstance(each, Dataset | str | Path):
            raise ValueError("data must be a Dataset, a name, a path or the tuple (X, y)")
        dataset = each if isinstance(each, Dataset) else load_dataset(each)
        dataset = replace(dataset, name=str(name)) if name else dataset
        if dataset.name in sources:
            raise ValueError(f"two data sets are named {dataset.name!r}; pass a dict to name them")
        groups = find_groups(feature_groups, dataset.feature_names)
        sources[dataset.name] = GroupedData(dataset, groups)
    if not sources:
        raise ValueError("a study needs at least one data set")
    return sources


def as_seeds(name: str, seeds: int | Iterable[int]) -> Sequence[int]:
    """A count, or the seeds themselves."""
    if isinstance(seeds, Integral) and 0 < int(seeds) < 2**63:
        return range(int(seeds))
    each = list(dict.fromkeys(seeds)) if isinstance(seeds, Iterable) else []
    if not each or not all(isinstance(seed, Integral) and 0 <= seed < 2**63 for seed in each):
        raise ValueError(f"{name} must be a count of at least 1, or a list of seeds; got {seeds!r}")
    return list(map(int, each))


def run_study(
    data: DataSource | tuple[object, object] | Sequence[DataSource] | Mapping[str, DataSource],
    orderings: plan.Orderings = ("original", "random", "sd", "ad"),
    variants: str | Sequence[str] = ("ilia1", "ilia2", "batch"),
    seeds: int | Iterable[int] = 20,
    recipe: str | Recipe = "thesis",
    n_jobs: int | None = -1,
    store: FilePath | None = None,
    *,
    splits: int | Iterable[int] | None = None,
    split_seed: int = 0,
    feature_groups: FeatureGroups = None,
    scheduler: object = None,
    progress: Report | bool = False,
) -> Study:
    """Run every ordering with every variant and seed. Each run equals a lone `fit` with `X_val`.

    Parameters
    ----------
    data : a Dataset, a name, a path or (X, y); or a list or dict of data sets
    orderings : a list, or a dict by label, of methods' names, explicit orders, functions (X, y),
        SetScores, "all", and N or "random:N" for that many random orderings
    seeds : a count (20 is `random_state` 0 to 19), or the seeds
    store : a SQLite file that keeps the runs. Those already in it are not run again.
    splits : a count of resampled splits, or their seeds. Without it there is one split: the data
        set's own, or else the one that `split_seed` gives.
    scheduler : a Dask scheduler's address, a cluster or a Client, in place of `n_jobs` threads
    progress : True for a bar, or a function of the runs done and the runs to do
    """
    sources = as_sources(data, feature_groups)
    recipe = find_recipe(recipe)
    labels = plan.labelled(orderings)
    variants = list(dict.fromkeys([variants] if isinstance(variants, str) else variants))
    for name in variants or [""]:
        find_variant(name)
    seeds = as_seeds("seeds", seeds)
    resampled = as_seeds("splits", [split_seed] if splits is None else splits)
    plan.check_size(sources.values(), labels, len(seeds) * len(resampled), len(variants))

    pool = on_threads(n_jobs) if scheduler is None else on_cluster(scheduler)
    with opened(store) as kept, pool as workers, reporter(progress) as report:
        cache = SplitCache(sources, recipe, kept.admit(sources, recipe, workers.level))
        keys: list[tuple[str, int, int]] = []
        tasks: list[Task] = []
        with ThreadPool(n_jobs) as threads:
            for name, source in sources.items():
                for label, item in labels.items():
                    if not (isinstance(item, str) and item == label):
                        kept.forget(name, label)
                for split in [OWN_SPLIT] if splits is None and source.data.sizes else resampled:
                    by_seed = plan.resolve(source, split, seeds, labels, recipe, threads)
                    for seed, orders in by_seed.items():
                        keys.append(key := (name, split, seed))
                        kept.label(key, {**orders, plan.CONVENTIONAL: [()]})
                        every = (order for each in orders.values() for order in each)
                        tasks += plan.missing_tasks(key, every, variants, kept.finished(key))
                    kept.db.commit()
        to_do = sum(len(names) for task in tasks for _, names in task.wanted)
        finished = 0

        def record(done: Done) -> None:
            nonlocal finished
            kept.record(done)
            finished += len(done.runs)
            report(finished, to_do)

        report(0, to_do)
        run_all(workers, cache, tasks, record)
        return Study(**vars(read_results(kept, keys, [*labels, plan.CONVENTIONAL], variants)))


def open_study(store: FilePath) -> Study:
    """Every finished run in a store, under the labels that were last asked for.

    Where a data set has resampled splits as well as its own, the own one is listed apart.
    """
    if not Path(store).expanduser().is_file():
        raise FileNotFoundError(f"there is no study store {store}")
    with opened(store) as kept:
        return Study(**vars(read_results(kept)))
