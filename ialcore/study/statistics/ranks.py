"""Comparisons across data sets, each of which counts once."""

from collections.abc import Iterator
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from ialcore.study.plan.metrics import is_higher_better
from ialcore.study.plan.orderings import BASELINE, CONVENTIONAL, POOL
from ialcore.study.statistics.comparisons import families, fixed_by
from ialcore.study.statistics.repeats import CONFIDENCE, by_repeat, grouped, holm, table_of


def scoreboards(runs: pd.DataFrame, by: str, measure: str) -> Iterator[tuple[tuple, pd.DataFrame]]:
    """Each family's [data sets, contenders] of means over the same splits, the lowest best.

    A contender that has under half of the data sets is left out, and then so is a data set that
    lacks a contender. Orderings are ranked among the rules alone.
    """
    if by == "ordering":
        runs = runs[~runs["kind"].isin([POOL, CONVENTIONAL, BASELINE])]
    repeats = by_repeat(runs, measure)
    for key, family in families(repeats, by) if len(repeats) else ():
        means = grouped(family, "dataset", "split", "contender")["value"].mean().unstack()
        means = means[family["contender"].unique()]
        coverage = means.notna().groupby(level="dataset").any().mean()
        means = means.loc[:, coverage >= 0.5].dropna().groupby(level="dataset").mean()
        if means.size:
            yield key, (-means if is_higher_better(measure) else means).round(9)


def friedman_p(ranked: np.ndarray) -> float:
    """Of two contenders, the sign test's."""
    n_datasets, n_contenders = ranked.shape
    if n_datasets < 2 or n_contenders < 2:
        return np.nan
    if not ranked.std(axis=1).any():
        return 1.0
    if n_contenders == 2:
        wins, losses = (int((ranked[:, 0] == rank).sum()) for rank in (1, 2))
        return float(stats.binomtest(wins, wins + losses).pvalue)
    return float(stats.friedmanchisquare(*ranked.T).pvalue)


def rank_error(n_datasets: int, n_contenders: int) -> float:
    """The unit of the studentised range of mean ranks."""
    return float(np.sqrt(n_contenders * (n_contenders + 1) / (12 * n_datasets)))


@cache
def critical_difference(n_datasets: int, n_contenders: int) -> float:
    """Nemenyi's."""
    if n_datasets < 2 or n_contenders < 2:
        return np.nan
    reach = stats.studentized_range.ppf(CONFIDENCE, n_contenders, np.inf)
    return float(reach * rank_error(n_datasets, n_contenders))


def ranks(runs: pd.DataFrame, by: str, measure: str) -> pd.DataFrame:
    rows = []
    for key, means in scoreboards(runs, by, measure):
        ranked = means.rank(axis=1)
        shared = len(ranked), friedman_p(ranked.to_numpy()), critical_difference(*ranked.shape)
        rows += [
            (*key, *pair, *shared) for pair in ranked.mean().sort_values(kind="stable").items()
        ]
    figures = "mean_rank datasets friedman_p critical_difference"
    return table_of(rows, f"{' '.join(fixed_by(by))} {by} {figures}")


def signed_rank_p(gaps: np.ndarray) -> float:
    """Wilcoxon's test without the zeros. Exact with ties too, where SciPy's is slow."""
    gaps = gaps[gaps != 0]
    doubled = (2 * stats.rankdata(np.abs(gaps))).astype(int)  # a tied rank may be a half
    if len(gaps) > 200:
        return float(stats.wilcoxon(gaps).pvalue)
    chances = np.zeros(doubled.sum() + 1)
    chances[0] = 1
    for rank in doubled:
        chances = (chances + np.roll(chances, rank)) / 2
    smaller = min(doubled[gaps > 0].sum(), doubled[gaps < 0].sum())
    return float(min(1, 2 * chances[: smaller + 1].sum()))


def post_hoc(runs: pd.DataFrame, by: str, measure: str) -> pd.DataFrame:
    rows = []
    for key, means in scoreboards(runs, by, measure):
        if min(means.shape) < 2:
            continue
        mean_ranks = means.rank(axis=1).mean().sort_values(kind="stable")
        pairs = list(combinations(mean_ranks.index, 2))
        gaps = [(means[first] - means[second]).round(9).to_numpy() for first, second in pairs]
        apart = np.array([mean_ranks[first] - mean_ranks[second] for first, second in pairs])
        ranges = np.abs(apart) / rank_error(*means.shape)
        nemenyi = stats.studentized_range.sf(ranges, means.shape[1], np.inf)
        # No pair differs unless the family does; with few data sets Nemenyi's test is too bold.
        nemenyi = np.maximum(nemenyi, friedman_p(means.rank(axis=1).to_numpy()))
        wilcoxon = holm(np.array([signed_rank_p(each) for each in gaps]))
        for pair, gap, *figures in zip(pairs, gaps, apart, nemenyi, wilcoxon, strict=True):
            rows.append((*key, *pair, int((gap < 0).sum()), int((gap > 0).sum()), *figures))
    figures_named = "against wins losses rank_difference nemenyi_p wilcoxon_p"
    return table_of(rows, f"{' '.join(fixed_by(by))} {by} {figures_named}")
