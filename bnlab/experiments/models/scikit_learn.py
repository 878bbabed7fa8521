"""scikit-learn's classifiers: found by name, and fed columns that they can take."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import all_estimators, get_tags

from bnlab.errors import BnlabError, unknown
from bnlab.types import Floats

MAX_ONE_HOT_STATES = 1_000
MAX_DENSE_WORDS = 2_000

# A model with one of these among its parts expects the table as it is.
_TABLE_READERS = (
    ColumnTransformer,
    CountVectorizer,
    preprocessing.FunctionTransformer,
    preprocessing.OneHotEncoder,
    preprocessing.OrdinalEncoder,
    preprocessing.TargetEncoder,
)


def make_estimator(path: str, options: dict[str, Any]) -> Any:
    """Build ``sklearn.ensemble.RandomForestClassifier``, or ``sklearn.RandomForestClassifier``.

    The name is looked up in scikit-learn's own list of classifiers and never imported, so a
    study file cannot run other code.
    """
    classifiers = _classifiers()
    name = path.rpartition(".")[2]
    if name not in classifiers:
        raise unknown("scikit-learn classifier", name, classifiers)
    try:
        model = classifiers[name]()
    except TypeError as error:
        raise BnlabError(f"{name} wraps other estimators. Build it in Python instead.") from error
    for option in options:
        if option not in model.get_params():
            raise unknown(f"option of {name}", option, model.get_params())
    model.set_params(**options)
    try:
        model._validate_params()  # Otherwise a wrong value would show only once fitting starts.
    except ValueError as error:
        raise BnlabError(str(error)) from error
    return model


def reads_tables(part: object) -> bool:
    """Whether this part of a model turns a table's states or words into numbers itself."""
    return isinstance(part, _TABLE_READERS)


def with_encoder(model: Any, X: pd.DataFrame) -> Pipeline:
    """The model behind one-hot states, mean-imputed and scaled numbers, and tf-idf words."""
    return Pipeline([("prepare", _encoder(model, X)), ("model", model)])


@cache
def _classifiers() -> dict[str, Any]:
    return dict(all_estimators(type_filter="classifier"))


def _encoder(model: Any, X: pd.DataFrame) -> ColumnTransformer:
    takes = get_tags(model).input_tags
    text = [X.columns.get_loc(name) for name in X.attrs.get("text", ())]
    others = [position for position in range(X.shape[1]) if position not in text]
    numbers = [position for position in others if X.dtypes.iloc[position].kind in "iuf"]
    states = [position for position in others if position not in numbers]
    # Dense columns are faster for most models; words are too many for that.
    sparse = bool(text) and takes.sparse
    words = TfidfVectorizer(max_features=None if sparse else MAX_DENSE_WORDS)
    step = preprocessing.FunctionTransformer
    parts = [
        ("states", make_pipeline(step(_as_strings), *_state_steps(takes)), states),
        ("numbers", make_pipeline(step(_as_floats), *_number_steps(takes)), numbers),
        *((f"text {at}", make_pipeline(step(_as_documents), words), [at]) for at in text),
    ]
    return ColumnTransformer(parts, sparse_threshold=float(sparse))


def _state_steps(takes: Any) -> list[Any]:
    if takes.categorical and takes.positive_only:
        # CategoricalNB wants one code a column. Code 0 is kept for states unseen in training.
        codes = preprocessing.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
        return [codes, preprocessing.FunctionTransformer(_plus_one)]
    return [preprocessing.OneHotEncoder(handle_unknown="ignore", max_categories=MAX_ONE_HOT_STATES)]


def _number_steps(takes: Any) -> list[Any]:
    impute = SimpleImputer(keep_empty_features=True)
    if takes.categorical and takes.positive_only:
        return [impute, preprocessing.KBinsDiscretizer(encode="ordinal", strategy="uniform")]
    if takes.positive_only:
        return [impute, preprocessing.MinMaxScaler(clip=True)]
    return [impute, preprocessing.StandardScaler()]


def _as_strings(columns: pd.DataFrame) -> Any:
    """States as text, with a missing cell as the empty state."""
    return np.where(columns.isna(), "", columns.astype(object).astype(str).to_numpy(object))


def _as_floats(columns: pd.DataFrame) -> Any:
    return columns.to_numpy(dtype=float, na_value=np.nan)


def _as_documents(column: pd.DataFrame) -> Any:
    return _as_strings(column)[:, 0]


def _plus_one(codes: Floats) -> Floats:
    return codes + 1
