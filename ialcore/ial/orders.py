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
    """Put the columns of a table in the order in which a model should learn them.

    Parameters
    ----------
    X, y
        The training rows and their targets, as for `IALClassifier.fit`. Leave the test rows out.
    method : str, list, callable, SetScore or Ranking
        How to order them. Any name below may end in "-reversed", for the opposite order.

        - "original" keeps the columns as they stand, and "random" shuffles them.
        - "sd" (single discriminability) and "fisher" rank each column by how far it sets the
          classes apart.
        - "ad" (accumulative discriminability) and "mmdc" judge the columns so far together. The
          first takes the best next column, and the second seeks the best mean over all steps.
        - "correlation", "information" and "relevance" rank each column by its correlation with the
          target, by their mutual information, or by a chi-squared test.
        - "mrmr" and "mrmr-quotient" prefer columns that tell much about the target, and share
          little with those before them.
        - "contribution" trains a network on each column alone, and "forward" searches by training
          chains.
        - A list gives all columns or groups in order, by their names or by positions from 0. So
          does an earlier `Ranking`.
        - A function of (X, y) returns such a list, and a `SetScore` searches by your own score.
    feature_groups : dict or list of lists, optional
        Columns that stay together, as for `IALClassifier`.
    task : str, optional
        Either "classification" or "regression". By default it is guessed from y.
    recipe : str or Recipe
        The settings of the methods that train networks: "thesis", "modern" or your own.
    random_state : int, RandomState, Generator or None
        The seed of the method "random".
    n_jobs : int, optional
        The number of threads for the methods that train. None means one, and -1 one for each CPU.

    Returns
    -------
    Ranking
        The order with its scores, which an estimator accepts as its `order`.
    """
    examples = Examples.of(X, y, is_classification(y, task))
    columns = TypedColumns.of(examples.frame)
    announce(columns.header, columns.kinds)
    sample = Sample(examples, columns, find_groups(feature_groups, columns.header.names))
    with ThreadPool(n_jobs) as threads:
        return rank(method, sample, find_recipe(recipe), seed_of(random_state), threads)
