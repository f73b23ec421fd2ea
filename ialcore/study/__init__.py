"""Ordering studies: orderings × variants × seeds, on fixed or resampled splits."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

from ialcore.crew import Crew
from ialcore.data.dataset import Dataset
from ialcore.data.groups import find_groups
from ialcore.data.loading import load_dataset
from ialcore.files import FilePath
from ialcore.ilia import find_variant
from ialcore.progress import reporter
from ialcore.recipes import Recipe, find_recipe
from ialcore.study import plan
from ialcore.study.bench import OWN_SPLIT, Bench, Subject
from ialcore.study.results import Study, read_study
from ialcore.study.store import opened
from ialcore.study.tasks import Done, Task
from ialcore.study.workers import hired, run_all

__all__ = ["Study", "open_study", "run_study"]


def as_subjects(data: Any, feature_groups: Any) -> dict[str, Subject]:
    if isinstance(data, tuple) and len(data) == 2 and not isinstance(data[0], str | Path | Dataset):
        data = Dataset(*data)
    named = data.items() if isinstance(data, Mapping) else None
    subjects: dict[str, Subject] = {}
    for name, each in named or (
        (None, d) for d in (data if isinstance(data, list | tuple) else [data])
    ):
        if not isinstance(each, Dataset | str | Path):
            raise ValueError("data must be a Dataset, a name, a path or the tuple (X, y)")
        dataset = each if isinstance(each, Dataset) else load_dataset(each)
        dataset = replace(dataset, name=str(name)) if name else dataset
        if dataset.name in subjects:
            raise ValueError(f"two data sets are named {dataset.name!r}; pass a dict to name them")
        subjects[dataset.name] = Subject(
            dataset, find_groups(feature_groups, dataset.feature_names)
        )
    if not subjects:
        raise ValueError("a study needs at least one data set")
    return subjects


def as_seeds(name: str, seeds: int | Iterable[int]) -> Sequence[int]:
    """A count, or the seeds themselves."""
    if isinstance(seeds, Integral) and 0 < int(seeds) < 2**63:
        return range(int(seeds))
    each = list(dict.fromkeys(seeds)) if isinstance(seeds, Iterable) else []
    if not each or not all(isinstance(seed, Integral) and 0 <= seed < 2**63 for seed in each):
        raise ValueError(f"{name} must be a count of at least 1, or a list of seeds; got {seeds!r}")
    return list(map(int, each))


def run_study(
    data: Any,
    orderings: Any = ("original", "random", "sd", "ad"),
    variants: str | Sequence[str] = ("ilia1", "ilia2", "batch"),
    seeds: int | Iterable[int] = 20,
    recipe: str | Recipe = "thesis",
    n_jobs: int | None = -1,
    store: FilePath | None = None,
    *,
    splits: int | Iterable[int] | None = None,
    split_seed: int = 0,
    feature_groups: Any = None,
    scheduler: Any = None,
    progress: Callable[[int, int], None] | bool = False,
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
    subjects = as_subjects(data, feature_groups)
    recipe, labels = find_recipe(recipe), plan.labelled(orderings)
    variants = list(dict.fromkeys([variants] if isinstance(variants, str) else variants))
    for name in variants or [""]:
        find_variant(name)
    seeds = as_seeds("seeds", seeds)
    resampled = as_seeds("splits", [split_seed] if splits is None else splits)
    plan.check_size(subjects.values(), labels, len(seeds) * len(resampled), len(variants))

    with opened(store) as kept, hired(n_jobs, scheduler) as workers, reporter(progress) as report:
        bench = Bench(subjects, recipe, kept.admit(subjects, recipe, workers.level()))
        keys: list[tuple[str, int, int]] = []
        tasks: list[Task] = []
        with Crew(n_jobs) as crew:
            for name, subject in subjects.items():
                for label, item in labels.items():
                    if not (isinstance(item, str) and item == label):
                        kept.forget(name, label)
                for split in [OWN_SPLIT] if splits is None and subject.data.sizes else resampled:
                    by_seed = plan.resolve(subject, split, seeds, labels, recipe, crew)
                    for seed, orders in by_seed.items():
                        keys.append(key := (name, split, seed))
                        kept.label(key, {**orders, plan.CONVENTIONAL: [()]})
                        every = (order for each in orders.values() for order in each)
                        tasks += plan.missing_tasks(key, every, variants, kept.finished(key))
                    kept.db.commit()
        to_do, finished = sum(len(names) for task in tasks for _, names in task.wanted), 0

        def record(done: Done) -> None:
            nonlocal finished
            kept.record(done)
            finished += len(done.runs)
            report(finished, to_do)

        report(0, to_do)
        run_all(workers, bench, iter(tasks), record)
        return read_study(kept, keys, [*labels, plan.CONVENTIONAL], variants)


def open_study(store: FilePath) -> Study:
    """Every finished run in a store, under the labels that were last asked for.

    Where a data set has resampled splits as well as its own, the own one is listed apart.
    """
    if not Path(store).expanduser().is_file():
        raise FileNotFoundError(f"there is no study store {store}")
    with opened(store) as kept:
        return read_study(kept)
