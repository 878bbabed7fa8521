"""Which models a chart shows, and the line that stands for each."""

from collections.abc import Iterable
from typing import Any

from bnlab.classifiers.models.baselines import OneR
from bnlab.drawing.style import GREY, SERIES
from bnlab.errors import BnlabError, unknown
from bnlab.experiments.comparison import Comparison
from bnlab.experiments.models.controls import is_simple_baseline

ModelNames = str | Iterable[str] | None

_DASHES = ("-", "--", "-.", ":")


def model_styles(result: Comparison) -> dict[str, dict[str, Any]]:
    """A line for each model, the same in every chart. The simple baselines recede."""
    styles, count = {}, 0
    for name, evaluation in result.evaluations.items():
        if is_simple_baseline(evaluation.model):
            dashes = "--" if isinstance(evaluation.model, OneR) else "-"
            styles[name] = {"color": GREY, "linestyle": dashes, "linewidth": 1.1}
            continue
        styles[name] = line_style(count)
        count += 1
    return styles


def line_style(place: int) -> dict[str, Any]:
    lap, colour = divmod(place, len(SERIES))
    # The first is broader, so that it still shows under a model that agrees with it.
    width = 1.4 if place else 2.6
    return {"color": SERIES[colour], "linestyle": _DASHES[lap % len(_DASHES)], "linewidth": width}


def choose_models(result: Comparison, models: ModelNames) -> list[str]:
    if not isinstance(result, Comparison):
        raise BnlabError(f"This chart takes what compare returns, not a {type(result).__name__}.")
    names = [models] if isinstance(models, str) else list(models or result.evaluations)
    for name in names:
        if name not in result.evaluations:
            raise unknown("model in this comparison", name, result.evaluations)
    return names
