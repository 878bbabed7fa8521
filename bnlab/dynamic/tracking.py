"""Filtering a sequence as its rows arrive, and the form that a sequence's answers take."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bnlab.data.dataset import Dataset, joined_rows
from bnlab.data.encoding import encode_evidence
from bnlab.data.times import Timeline
from bnlab.data.variables import TextVariable, Variable
from bnlab.docstrings import documented
from bnlab.dynamic.inference import SequenceInference
from bnlab.dynamic.kalman import Belief
from bnlab.dynamic.steps import Steps
from bnlab.errors import BnlabError
from bnlab.network.evidence import ImpossibleEvidenceError, encode_case, find_node
from bnlab.types import Array

if TYPE_CHECKING:
    from bnlab.dynamic.network import DynamicNetwork


def checked_target(variables: Mapping[str, Variable], target: str) -> Variable:
    if isinstance(variable := find_node(variables, target), TextVariable):
        raise BnlabError(f"{variable.name!r} is text, which can be evidence but not a target.")
    return variable


def answer_frame(variable: Variable, answers: Array, index: pd.Index) -> pd.DataFrame:
    columns = getattr(variable, "labels", None)
    columns = pd.Index(["mean", "deviation"], name=variable.name) if columns is None else columns
    return pd.DataFrame(answers, index, columns, copy=False)


def check_possible(logs: Array, timeline: Timeline | None, first: int = 0) -> None:
    """Refuse steps of probability zero. With no timeline, they are counted from ``first``."""
    if logs.min(initial=0) > -np.inf:
        return
    step, within = int((logs == -np.inf).argmax()), ""
    if timeline is not None and timeline.names is not None:
        within = (
            f" of the sequence {timeline.names[timeline.starts.searchsorted(step, 'right') - 1]}"
        )
    error = ImpossibleEvidenceError(
        f"Step {first + step if timeline is None else timeline.positions[step]:,}{within}, counted "
        "from 0, is impossible after those before it: the network gives it probability zero. "
        "Check it, or fit with smoothing."
    )
    error.findings = {}
    raise error


@documented
class Tracker:
    """One sequence, filtered as its rows arrive. `DynamicNetwork.tracker` makes it.

    It keeps only what the next step depends on, so its memory does not grow.

    Attributes
    ----------
    n_steps : int
        How many steps it has been given.
    log_likelihood : float
        Of all those steps.
    """

    def __init__(self, _network: DynamicNetwork, _target: Variable) -> None:
        self._network, self._target = _network, _target
        self.n_steps, self.log_likelihood = 0, 0.0
        self._past: Dataset | None = None
        self._message: Array = np.zeros(1)
        self._belief: Belief | None = None
        self._inference: SequenceInference | None = None

    def update(self, rows: Mapping[str, Any] | pd.Series | pd.DataFrame) -> Any:
        """Take the next step, or the next few. If they are refused, nothing has changed.

        Parameters
        ----------
        rows : mapping or DataFrame
            One step's values by node, or a row for each of several steps in order. An empty
            mapping is a step at which nothing was seen. Static nodes are given at the first step.

        Returns
        -------
        Series or DataFrame
            What `DynamicNetwork.filter` would give for these steps.
        """
        network, is_one = self._network, not isinstance(rows, pd.DataFrame)
        if isinstance(rows, Mapping):
            new = encode_case(network._variables, network._reading.blanked_case(rows))
        else:
            frame = pd.DataFrame([rows]) if isinstance(rows, pd.Series) else rows
            new = encode_evidence(network._reading.blanked(frame), network._variables.values())
        steps, index = self._steps(new), pd.Index([self.n_steps]) if is_one else frame.index
        tracked = self._inference.state if self._inference else ()
        inference = SequenceInference(
            network._slices,
            network.static,
            steps,
            self._target.name,
            prunes=False,
            goes_on=True,
            tracked=tracked,
        )
        if self._inference and self._inference.state == inference.state:
            inference = self._inference  # It has its plans already.
        answers, logs, message, belief = inference.resumed(steps, self._message, self._belief)
        check_possible(logs[steps.n_past :], None, self.n_steps)
        self._inference, self._message, self._belief = inference, message, belief or self._belief
        self._past = steps.data.take(
            np.arange(len(steps))[-max(inference.chain.longest, network.max_lag + 1) :]
        )
        self.n_steps, self.log_likelihood = (
            self.n_steps + new.n_rows,
            self.log_likelihood + float(logs.sum()),
        )
        found = answer_frame(self._target, answers[steps.n_past :], index)
        return found.iloc[0] if is_one else found

    def _steps(self, rows: Dataset) -> Steps:
        """The new rows after the last few, with a column for every node."""
        network, n_past = self._network, 0 if self._past is None else self._past.n_rows
        rows = joined_rows(
            network._variables.values(), [rows] if self._past is None else [self._past, rows]
        )
        timeline = Timeline.of(pd.DataFrame(index=range(rows.n_rows)), None, None, None)
        steps = Steps.of(network._variables, rows, timeline, network.static)
        for name in (name for name in network.static if n_past and name not in rows.words):
            if rows.is_missing(name)[0] and not steps.lacks(name)[0]:
                raise BnlabError(
                    f"{name!r} is static, so a tracker must be given it at the first step."
                )
        return Steps(
            network._variables, steps.data, steps.positions + self.n_steps - n_past, n_past
        )

    def __repr__(self) -> str:
        return f"<Tracker of {self._target.name} after {self.n_steps:,} steps>"
