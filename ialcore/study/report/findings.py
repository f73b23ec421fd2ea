"""What one data set's tables say, in a few sentences."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from ialcore.study.plan.orderings import BASELINE, CONVENTIONAL, POOL
from ialcore.study.report.tables import MOST_RECIPES, named_by
from ialcore.study.statistics.repeats import CONFIDENCE, grouped


def of_recipe(summary: pd.DataFrame, variance: pd.DataFrame, kinds: pd.Series) -> list[str]:
    said = []
    rules = summary[~kinds.isin([POOL, CONVENTIONAL])].dropna(subset="validation_loss")
    if rules["ordering"].nunique() > 1:
        best = rules.loc[rules["validation_loss"].idxmin()]
        said.append(
            f"Of the rules, {best['ordering']} with {best['variant']} has the lowest validation "
            f"loss; its test error is {best['test_error']:.2f}."
        )
    for error in summary.loc[kinds == CONVENTIONAL, "test_error"]:
        said.append(f"The conventional network's test error is {error:.2f}.")
    if len(variance):
        shares = variance.set_index("variant")["order_share"].fillna(0)
        each = ", ".join(f"{share:.0%} for {variant}" for variant, share in shares.items())
        cause = "The order explains"
        if variance["n_splits"].min() == 1:
            cause = "The order, together with its luck on a single split, explains"
        said.append(f"{cause} this much of the variance between runs: {each}.")
    elif rules["ordering"].nunique() > 1 or (kinds == POOL).any():
        said.append("No two orders were both repeated, so their effect cannot be told from noise.")
    return said


def findings(
    tables: Mapping[str, pd.DataFrame], labels: Mapping[str, Mapping[str, Any]]
) -> list[str]:
    """`tables` are the data set's parts of the sheets, and `labels` its orderings."""
    said = []
    summary = tables["summary"]
    kinds = summary["ordering"].map(lambda name: labels[name]["kind"])
    variance = tables.get("variance", pd.DataFrame(columns=["recipe"]))
    recipes = list(grouped(summary[kinds != BASELINE], "recipe"))
    for (recipe,), own in recipes[:MOST_RECIPES]:
        sentences = of_recipe(own, variance[variance["recipe"] == recipe], kinds[own.index])
        said += (
            [f"Recipe {recipe}: {' '.join(sentences)}"]
            if len(recipes) > 1 and sentences
            else sentences
        )
    if len(fits := summary[kinds == BASELINE]):
        each = ", ".join(f"{row.ordering} {row.test_error:.2f}" for row in fits.itertuples())
        said.append(f"The baselines' test errors are: {each}.")
    if summary["n_splits"].max() == 1:
        if len(summary) > 1:
            said.append(
                "These runs share one split, so they do not show what is better in general."
            )
        return said
    for by in ("ordering", "variant", "recipe"):
        if len(pairs := tables.get(named_by("comparisons", by), ())):
            count = (pairs["p_value"] < 1 - CONFIDENCE).sum()
            said.append(
                f"In the comparisons of {by}s, {count} of {len(pairs)} paired differences are "
                "significant at 5%, corrected within each family."
            )
    return said
