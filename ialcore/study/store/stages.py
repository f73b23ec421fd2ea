"""Reading stages, and finding the ones that a run went through."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ialcore.ial.ilia import VARIANTS
from ialcore.study.plan.orderings import stages_of
from ialcore.study.store.database import Store
from ialcore.study.store.records import STAGE, stage_paths
from ialcore.study.store.runs import numbered

CHAINS = {name: variant.chain for name, variant in VARIANTS.items() if variant.chain}


def with_chain(runs: pd.DataFrame, chain: str) -> pd.Series:
    return runs["variant"].isin([name for name in CHAINS if CHAINS[name] == chain])


def path_keys(trial: Any, path: Any) -> NDArray[np.int64]:
    return np.asarray(path ^ (np.asarray(trial, np.int64) * 0x2545F4914F6CDD1D))


def visits(
    runs: pd.DataFrame, orders: NDArray[np.int32], at_a_time: int, keys: pd.Index
) -> Iterator[NDArray[np.intp]]:
    """For each stage, the runs' positions among the `keys` of one kind of chain's stages."""
    distinct, which = np.unique(runs["order"], return_inverse=True)
    paths = stage_paths(orders[distinct], at_a_time)
    trials = runs["trial"].to_numpy()
    return (keys.get_indexer(path_keys(trials, each[which])) for each in paths.T)


def stored_stages(store: Store, dataset: int, model: int, chain: str) -> pd.DataFrame:
    """Each once, by its key: a resumed study may have trained a prefix again."""
    query = """SELECT trial, records FROM stages
        WHERE trial IN (SELECT id FROM trials WHERE dataset = ? AND model = ?) AND chain = ?"""
    trials, sizes, data = [], [], bytearray()
    for trial, records in store.db.execute(query, [dataset, model, chain]):
        trials.append(trial)
        sizes.append(len(records) // STAGE.itemsize)
        data += records
    stages = np.frombuffer(data, STAGE)
    table = pd.DataFrame({name: stages[name] for name in STAGE.names or ()}, copy=False)
    table["trial"] = np.repeat(np.array(trials, np.int32), sizes)
    table.index = pd.Index(path_keys(table["trial"], stages["path"]))
    return table if table.index.is_unique else table[~table.index.duplicated()]


def visited_stages(
    stored: pd.DataFrame, runs: pd.DataFrame, orders: NDArray[np.int32], names: list[str], step: int
) -> pd.DataFrame:
    """Those that the runs went through, with the features that each took in."""
    runs = runs.drop_duplicates(["trial", "order"])
    found = visits(runs, orders, step, stored.index)
    features: dict[str, int] = {}
    feature = np.full(len(stored), -1, np.int32)
    for rows, places in zip(found, stages_of(range(len(names)), step), strict=True):
        if (rows < 0).any():
            raise ValueError("it has runs without their stages")
        entering = pd.DataFrame(orders[runs["order"], places[0] : places[-1] + 1])
        which = entering.groupby(list(entering), sort=False).ngroup().to_numpy()
        distinct = entering.to_numpy()[np.unique(which, return_index=True)[1]]
        texts = [" + ".join(names[group] for group in groups) for groups in distinct]
        feature[rows] = np.array(numbered(texts, features))[which]
    stored = stored.assign(feature=pd.Categorical.from_codes(feature, list(features)))
    return stored if feature.min() >= 0 else stored[feature >= 0]
