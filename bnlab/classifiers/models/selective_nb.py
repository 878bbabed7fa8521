"""Naive Bayes on a chosen subset of the attributes."""

from dataclasses import field, replace

import numpy as np

from bnlab.classifiers.fitting.naive_terms import NaiveTerms, with_flagged
from bnlab.classifiers.models.naive_bayes import NaiveBayes
from bnlab.classifiers.training import Training
from bnlab.data.variables import TextVariable
from bnlab.errors import unknown
from bnlab.graph.dag import DAG
from bnlab.graph.spanning import TIE_DECIMALS
from bnlab.network.fitting.schema import ColumnOptions, settle_schema
from bnlab.registry import register
from bnlab.statistics.information import discrete_information

SELECTIONS = ("forward", "backward", "cfs")


@register("snb")
class SelectiveNaiveBayes(NaiveBayes):
    """Naive Bayes without the attributes that add nothing, or that repeat others.

    Parameters
    ----------
    selection : {"forward", "backward", "cfs"}
        The first two add or drop one attribute at a time while the leave-one-out Brier score
        improves (Langley and Sage 1994). "cfs" is Hall's (1999) filter for attributes that
        correlate with the class and not with each other.
    """

    depends_on = "counts"

    selection: str = field(default="forward", kw_only=False)

    def check_options(self) -> None:
        if self.selection not in SELECTIONS:
            raise unknown("selection", self.selection, SELECTIONS)

    def graphs(self, training: Training) -> list[DAG]:
        if self.selection == "cfs":
            chosen = _by_correlation(training)
        else:
            terms = NaiveTerms.of(training)
            chosen = _stepwise(terms, forward=self.selection == "forward")
        return [training.augmented(attributes=with_flagged(training, chosen))]


def _stepwise(terms: NaiveTerms, *, forward: bool) -> set[str]:
    sign = 1 if forward else -1
    log_joint = terms.prior + (0 if forward else terms.attributes.sum(axis=0))
    untouched, loss = list(range(len(terms.names))), terms.brier(log_joint)
    while untouched:
        losses = [terms.brier(log_joint + sign * terms.attributes[place]) for place in untouched]
        best = int(np.argmin(losses))
        if losses[best] > loss or (forward and losses[best] == loss):
            break
        loss, log_joint = losses[best], log_joint + sign * terms.attributes[untouched.pop(best)]
    return {name for place, name in enumerate(terms.names) if (place in untouched) != forward}


def _by_correlation(training: Training) -> set[str]:
    """Greedily raise the subset's symmetric uncertainty with the class over that within itself."""
    options = ColumnOptions("mdl", missing="category")
    schema = settle_schema(training._table, training._survey, options, training.target)
    source = replace(training, schema=schema)._source
    texts = {name for name, v in schema.variables.items() if isinstance(v, TextVariable)}
    names = [name for name in training.attributes if name in schema.forms and name not in texts]
    everything = [*names, training.target]
    entropy = discrete_information(source, [(name, name) for name in everything])[0]

    def uncertainty(other: int) -> np.ndarray:
        shared = discrete_information(source, [(name, everything[other]) for name in names])[0]
        return np.asarray(2 * shared / np.maximum(entropy[:-1] + entropy[other], 1e-300))

    relevance, overlap = uncertainty(len(names)), np.zeros(len(names))
    chosen: list[int] = []
    merit = within = 0.0
    while len(chosen) < len(names):
        spread = np.sqrt(len(chosen) + 1 + 2 * (within + overlap))
        merits = ((relevance[chosen].sum() + relevance) / spread).round(TIE_DECIMALS)
        merits[chosen] = -np.inf
        best = int(merits.argmax())
        if merits[best] <= merit:
            break
        chosen.append(best)
        merit, within, overlap = merits[best], within + overlap[best], overlap + uncertainty(best)
    return texts | {names[place] for place in chosen}
