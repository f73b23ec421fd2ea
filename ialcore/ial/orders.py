"""order_features: an ordering on its own, as a fit would compute it."""

from numpy.typing import ArrayLike

from ialcore.core.threads import ThreadPool
from ialcore.data.examples import Examples
from ialcore.data.frames import TableLike
from ialcore.data.groups import FeatureGroups, find_groups
from ialcore.data.schema import TypedColumns, announce
from ialcore.data.splitting import RandomState, seed_of
from ialcore.data.tasks import is_classification
from ialcore.ial.recipes import find_recipe
from ialcore.model.recipe import Recipe
from ialcore.ordering.ranking import Ordering, Ranking, rank
from ialcore.ordering.sample import Sample


def order_features(
    X: TableLike,
    y: ArrayLike,
    method: Ordering = "sd",
    *,
    feature_groups: FeatureGroups = None,
    task: str | None = None,
    recipe: str | Recipe = "thesis",
    random_state: RandomState = 0,
    n_jobs: int | None = None,
) -> Ranking:
    """Order the features of training rows.

    `method` is one of METHODS, optionally ending in "-reversed"; a function (X, y) that returns
    the columns in order; or a SetScore. `task` is "classification" or "regression"; by default it
    is guessed from y. `recipe` and `n_jobs` serve the methods that train, `random_state` "random".
    """
    examples = Examples.of(X, y, is_classification(y, task))
    columns = TypedColumns.of(examples.frame)
    announce(columns.header, columns.kinds)
    sample = Sample(examples, columns, find_groups(feature_groups, columns.header.names))
    with ThreadPool(n_jobs) as threads:
        return rank(method, sample, find_recipe(recipe), seed_of(random_state), threads)
