"""The default model on full-size tables, at each level of effort."""

from functools import partial

import large
import numpy as np
import pytest
from frontier import plot_frontier
from large import ours, peer
from scipy import sparse
from scipy.stats import gmean
from sklearn.metrics import mean_pinball_loss, mean_poisson_deviance
from timing import processor_seconds, seconds

from ialcore.data.frames import Frame

pytestmark = pytest.mark.filterwarnings("ignore")
EFFORTS = ("fast", "normal", "best")
MORE_TREES = {"LightGBM, 30 trees": (30, 0.2), "LightGBM, 1,000 trees": (1000, 0.03)}  # and rate
TOO_SLOW_FOR_CATBOOST = "connect4"


def measured(model, X, X_test, y, y_test):
    """Test loss, seconds to fit, and seconds to predict."""
    fit = processor_seconds(partial(model.fit, X, y))
    predict = processor_seconds(partial(model.predict, X_test))
    return np.array([large.loss_of(model, X_test, y_test), fit, predict])


def measured_catboost(name, X, X_test, y, y_test):
    texts = list(X.select_dtypes("category"))  # it takes no gaps among categories
    X, X_test = (
        part.astype(dict.fromkeys(texts, object)).fillna(dict.fromkeys(texts, "nan"))
        for part in (X, X_test)
    )
    return measured(peer("CatBoost", name, cat_features=texts), X, X_test, y, y_test)


def beside(results, model, other, names):
    """Ratios of loss, and speeds of fit and predict, on the tables that both were run on."""
    pairs = {n: results[n][model] / results[n][other] for n in names if other in results[n]}
    losses = {name: large.held(pair[0]) for name, pair in pairs.items()}
    return losses, *(1 / gmean([pair[k] for pair in pairs.values()]) for k in (1, 2))


def test_large(record, request):
    with_catboost = request.config.getoption("--catboost")
    results = {}
    for name in large.NAMES:
        models = {"LightGBM": peer("LightGBM", name)} | {e: ours(name, effort=e) for e in EFFORTS}
        for label, (trees, rate) in MORE_TREES.items():
            models[label] = peer("LightGBM", name, n_estimators=trees, learning_rate=rate)
        own = results[name] = {k: measured(m, *large.split(name)) for k, m in models.items()}
        if with_catboost and name != TOO_SLOW_FOR_CATBOOST:
            own["CatBoost"] = measured_catboost(name, *large.split(name))
        trees = own["LightGBM"]
        record(
            "large, beside LightGBM",
            name + " *" * (name in large.KEPT_OUT),
            LightGBM_loss=trees[0],
            LightGBM_seconds=trees[1],
            **{f"of_loss,_{effort}": large.held(own[effort][0] / trees[0]) for effort in EFFORTS},
            **{f"x_speed,_{effort}": trees[1] / own[effort][1] for effort in EFFORTS},
        )

    for label, names in (("", large.NAMES), (", on the five", large.KEPT_OUT)):
        for effort in EFFORTS:
            losses, fit, predict = beside(results, effort, "LightGBM", names)
            worst = max(losses, key=losses.get)
            figures = {
                "loss_beside_LightGBM": gmean(list(losses.values())),
                "wins": f"{sum(loss < 1 for loss in losses.values())} of {len(losses)}",
                "worst_table": f"{losses[worst]:.3f}, {worst}",
                "fit_speed": fit,
                "predict_speed": predict,
            }
            if with_catboost:
                losses, fit, _ = beside(results, effort, "CatBoost", names)
                figures["loss_beside_CatBoost"] = gmean(list(losses.values()))
                figures["speed_beside_CatBoost"] = fit
            record("effort", effort + label, **figures)

    if path := request.config.getoption("--frontier"):
        names = [name for name in large.NAMES if name != TOO_SLOW_FOR_CATBOOST]
        points = {}
        for model in results[names[0]]:
            losses, speed, _ = beside(results, model, "LightGBM", names)
            points[model] = 1 / speed, gmean(list(losses.values()))
        plot_frontier(points, len(names), path)


def test_threads(record):
    speeds = []
    for name in large.NAMES:
        X, X_test, y, _ = large.split(name)
        one, two = (ours(name, n_jobs=n) for n in (1, 2))
        speeds.append(seconds(partial(one.fit, X, y)) / seconds(partial(two.fit, X, y)))
        assert np.array_equal(one.model_.net(Frame.of(X_test)), two.model_.net(Frame.of(X_test)))
    record(
        "two threads beside one",
        "16 tables",
        mean=gmean(speeds),
        least=min(speeds),
        most=max(speeds),
    )


def test_poisson(record):
    X, X_test, y, y_test = large.split(name := "be_mtpl_claims")
    own, theirs = (
        mean_poisson_deviance(y_test, model.fit(X, y).predict(X_test))
        for model in (ours(name, loss="poisson"), peer("LightGBM", name, objective="poisson"))
    )
    record("Poisson deviance", name, ours=own, LightGBM=theirs)


@pytest.mark.parametrize("name", ["diamonds", "nyc_flights"])
def test_quantiles(record, name):
    X, X_test, y, y_test = large.split(name)
    levels = (0.1, 0.5, 0.9)
    low, _, high = columns = (
        ours(name, loss="quantile", quantiles=levels).fit(X, y).predict(X_test).T
    )
    figures = {}
    for level, own in zip(levels, columns, strict=True):
        theirs = peer("LightGBM", name, objective="quantile", alpha=level).fit(X, y).predict(X_test)
        losses = [mean_pinball_loss(y_test, answers, alpha=level) for answers in (own, theirs)]
        figures[f"at_{level}"] = losses[0] / losses[1]
    inside = 100 * np.mean((low <= y_test) & (y_test <= high))
    record("pinball loss beside LightGBM", name, **figures, percent_in_the_band=inside)


@pytest.mark.parametrize("shape", [(2000, 20_000), (20_000, 100_000)], ids=str)
def test_sparse(record, shape):
    """A row has 40 non-zeros, and the class goes by its 50 commonest columns."""
    rng = np.random.default_rng(0)
    n_rows, n_columns = 2 * shape[0], shape[1]
    columns = (n_columns ** rng.random(40 * n_rows)).astype(int) - 1  # Zipf's law, as for words
    X = sparse.csr_matrix(
        (np.ones(len(columns)), (np.arange(len(columns)) // 40, columns)), (n_rows, n_columns)
    )
    score = X[:, :50] @ rng.normal(size=50)
    y = score + rng.normal(size=n_rows) > np.median(score)
    own = ours("madelon")
    (loss, fit, _), (their_loss, their_fit, _) = (
        measured(model, X[::2], X[1::2], y[::2], y[1::2])
        for model in (own, peer("LightGBM", "madelon"))
    )
    record(
        "sparse",
        "{:,} × {:,}".format(*shape),
        seconds=fit,
        LightGBM_seconds=their_fit,
        log_loss=loss,
        LightGBM_log_loss=their_loss,
        importances_seconds=seconds(lambda: own.feature_importances_),
    )
