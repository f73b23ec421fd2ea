"""Every estimator's standing in scikit-learn, and its answer to bad input."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import ialcore
from ialcore import IALClassifier, IALRegressor

ESTIMATORS = [
    IALClassifier(),
    IALRegressor(),
    ialcore.NetworkClassifier(),
    ialcore.NetworkRegressor(),
    ialcore.NetworkClassifier(solver="adam", max_epochs=200),
    ialcore.MultiNetworkClassifier(specialists="rprop"),
    ialcore.MultiNetworkRegressor(specialists="rprop"),
    ialcore.InclusiveClassifier(),
]
REPEATS = "repeated rows are dealt to folds one by one, a weighted row as a whole"


def expected_failures(estimator):
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": REPEATS for kind in ("dense", "sparse")
    }


@estimator_checks.parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda e: type(e).__name__)
def test_column_names_check(estimator):
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


def test_containers_and_layouts_give_the_same_model(numbers):
    X, y, _ = numbers
    X = np.round(4 * X)
    forms = [
        X,
        X.astype(np.float32),
        X.astype(np.int16),
        X.astype(int),
        np.asfortranarray(X),
        X.astype(">f8"),
        X.tolist(),
        X.astype(object),
        sparse.csc_matrix(X),
        sparse.coo_array(X),
        pd.DataFrame(X),
        pd.DataFrame(X).astype({0: "Int64", 1: int}),
        np.repeat(X, 2, axis=1)[:, ::2],
    ]
    assert (
        len({IALClassifier(random_state=0).fit(f, y).predict_proba(f).tobytes() for f in forms})
        == 1
    )


def test_meta_estimators(numbers):
    X, y, target = numbers
    search = GridSearchCV(
        make_pipeline(StandardScaler(), IALClassifier(random_state=0)),
        {"ialclassifier__variant": ["ilia1", "ilia5"]},
        cv=2,
    )
    assert search.fit(X, y).best_params_ == {"ialclassifier__variant": "ilia5"}
    for selector in (
        RFE(IALRegressor(random_state=0), n_features_to_select=6),
        SelectFromModel(IALRegressor(random_state=0), max_features=6, threshold=0),
    ):
        assert np.flatnonzero(~selector.fit(X, target).get_support()).tolist() == [4, 7]
    model = search.best_estimator_[-1]
    for copy in (
        pickle.loads(pickle.dumps(model)),
        clone(model).fit(StandardScaler().fit_transform(X), y),
    ):
        assert np.array_equal(copy.predict_proba(X), model.predict_proba(X))


def changed(array, value):
    array = np.array(array, float)
    array.flat[3] = value
    return array


BAD = {
    "NaN": lambda X, y: IALRegressor().fit(X, changed(y, np.nan)),
    "y contains infinity": lambda X, y: IALRegressor().fit(X, changed(y, np.inf)),
    "'x4' holds an infinite": lambda X, y: IALClassifier().fit(changed(X, np.inf), y),
    "'x4' holds an infinite v": lambda X, y: IALClassifier().fit(X, y).predict(changed(X, -np.inf)),
    "too large": lambda X, y: IALClassifier().fit(X * 1e200, y),
    "0 sample": lambda X, y: IALClassifier().fit(X[:0], y[:0]),
    "X has 400 rows": lambda X, y: IALClassifier().fit(X, y[:5]),
    "X_val has 2": lambda X, y: IALClassifier().fit(X, y, X_val=X[:, :2], y_val=y),
    "together": lambda X, y: IALClassifier().fit(X, y, X_val=X),
    "not in the training rows": lambda X, y: IALClassifier().fit(X, y, X_val=X, y_val=y + 1),
    "1 class": lambda X, y: IALClassifier().fit(X, 0 * y),
    "limit is 2,000": lambda X, y: IALClassifier().fit(np.ones((3000, 1)), np.arange(3000)),
    "limit of 4,000,000,000": lambda X, y: IALClassifier(recipe="thesis").fit(
        sparse.csr_matrix((400, 10**8)), y
    ),
    "limit of 200,000": lambda X, y: IALClassifier().fit(sparse.csr_matrix((400, 10**8)), y),
    "did you mean 'best'": lambda X, y: IALClassifier(effort="Best").fit(X, y),
    "unknown loss": lambda X, y: IALRegressor(loss="gamma").fit(X, y),
    "never negative": lambda X, y: IALRegressor(loss="poisson").fit(X, y - 1),
    "between 0 and 1": lambda X, y: IALRegressor(loss="quantile", quantiles=[10, 90]).fit(X, y),
    "takes one target": lambda X, y: IALRegressor(loss="quantile").fit(X, X[:, :2]),
    "matrix of 0 and 1": lambda X, y: IALClassifier().fit(X, np.c_[y, 2 * y]),
    "use sample_weight": lambda X, y: IALClassifier(class_weight="balanced").fit(X, np.c_[y, y]),
    "did you mean 'ilia5'": lambda X, y: IALClassifier("ilia55").fit(X, y),
    "unknown recipe": lambda X, y: IALClassifier(recipe="new").fit(X, y),
    "leaves out 'x3'": lambda X, y: IALClassifier(order=[1, 0]).fit(X[:, :3], y),
    "twice": lambda X, y: IALClassifier(order=[1, 0, 1]).fit(X[:, :2], y),
    "overlap": lambda X, y: IALClassifier(feature_groups=[[0, 1], [1, 2]]).fit(X, y),
    "'a' is empty": lambda X, y: IALClassifier(feature_groups={"a": []}).fit(X, y),
    "at least 2 folds": lambda X, y: IALClassifier(cv=1).fit(X, y),
    "more than once: 'a'": lambda X, y: IALClassifier().fit(
        pd.DataFrame(X, columns=list("abcdefga")), y
    ),
    "column 'a', row 0: 'oops' is not a number": lambda X, y: IALClassifier().fit(
        pd.DataFrame({"a": ["oops", *X[1:, 0]]}), y
    ),
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_input_names_its_cause(numbers, cause):
    with pytest.raises(ValueError, match=cause):
        BAD[cause](*numbers[:2])


def test_common_slips_are_named(numbers):
    X = numbers[0][:60]
    with pytest.raises(ValueError, match=r"not a name; pass table\['price'\]"):
        ialcore.IALRegressor().fit(X, "price")
    with pytest.warns(UserWarning, match="use IALRegressor"):
        ialcore.IALClassifier(effort="fast").fit(X, np.arange(60))


@pytest.mark.parametrize("options", [{}, {"recipe": "thesis"}, {"variant": "ilia1"}])
def test_out_of_fold_scores_agree_with_the_validation_error(numbers, options):
    X, _, y = numbers
    Y = np.column_stack([1000 * y + 5, X[:, 0]])
    model = ialcore.IALRegressor(random_state=0, **options).fit(X, Y)
    scores = model.validation_scores_
    assert (100 * (scores["rmse"] / np.ptp(Y, axis=0)) ** 2).mean() == pytest.approx(
        model.validation_error_, rel=1e-3
    )
    assert (scores["mae"] < scores["rmse"]).all() and (scores["r2"] > 0.5).all()
