"""The tables that come with bnlab: three from textbooks, and those that scikit-learn ships."""

from pathlib import Path

import pandas as pd

from bnlab.docstrings import documented
from bnlab.errors import unknown

_TEXTBOOK = ("weather", "weather-numeric", "buys-computer")
_TARGETS = {"iris": "species", "wine": "cultivar", "breast-cancer": "diagnosis", "digits": "digit"}
DATASET_NAMES = (*_TEXTBOOK, *_TARGETS)


@documented
def load_dataset(name: str) -> pd.DataFrame:
    """Give a built-in table.

    Parameters
    ----------
    name : str
        "weather" (Quinlan, "Induction of decision trees", 1986), "weather-numeric" (Witten and
        Frank, "Data Mining") and "buys-computer" (Han and Kamber, "Data Mining: Concepts and
        Techniques") are textbook tables of 14 rows. "iris", "wine", "breast-cancer" and "digits"
        are real ones, from the UCI Machine Learning Repository by way of scikit-learn.

    Returns
    -------
    DataFrame
        Its class is the last column.

    Examples
    --------
    >>> import bnlab
    >>> bnlab.load_dataset("weather").shape
    (14, 5)
    """
    if name not in DATASET_NAMES:
        raise unknown("built-in table", name, DATASET_NAMES)
    frame = _from_textbook(name) if name in _TEXTBOOK else _from_scikit_learn(name)
    frame.attrs["text"] = []
    return frame


def _from_textbook(name: str) -> pd.DataFrame:
    frame = pd.read_csv(Path(__file__).with_name("textbook") / f"{name}.csv", dtype={"windy": str})
    words = frame.select_dtypes(exclude="number")
    types = {column: pd.CategoricalDtype(frame[column].unique()) for column in words}
    # The books list yes before no.
    return frame.astype(types | {frame.columns[-1]: pd.CategoricalDtype(["yes", "no"])})


def _from_scikit_learn(name: str) -> pd.DataFrame:
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name.replace('-', '_')}")()
    # Names without spaces can be typed on a command line as they are.
    columns = [column.removesuffix(" (cm)").replace(" ", "_") for column in bunch.feature_names]
    classes = pd.Categorical.from_codes(bunch.target, [str(each) for each in bunch.target_names])
    return pd.DataFrame(bunch.data, columns=columns).assign(**{_TARGETS[name]: classes})
