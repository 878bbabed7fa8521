"""One SELECT that reads a table's rows, and gives each one's class and probabilities."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from bnlab.data.variables import TextVariable
from bnlab.distributions.base import Distribution
from bnlab.distributions.gaussian import Gaussian
from bnlab.elimination.normalising import safe_log, softmax
from bnlab.errors import BnlabError
from bnlab.formats.sql.cells import read_cells
from bnlab.formats.sql.dialects import Dialect, find_dialect, joined
from bnlab.formats.sql.joints import LEAST_EXPONENT, Joints
from bnlab.formats.sql.steps import MAX_CHARACTERS, Steps, too_long
from bnlab.formats.tables.cells import spelled
from bnlab.kernels.gather import TIE
from bnlab.network.evidence import encode_case
from bnlab.types import State

if TYPE_CHECKING:
    from bnlab.classifiers.base import BayesClassifier

_LOWEST = -1e308
_CHARACTERS_A_CELL = 20


def to_sql(
    model: BayesClassifier, table: str | Sequence[str], dialect: str, keep: str | Sequence[str]
) -> str:
    steps, nodes = Steps(find_dialect(dialect)), _nodes(model)
    name = steps.dialect.name
    if not (path := _names(table, "table")):
        raise BnlabError("Name the table that the SQL is to read.")
    kept = {f"kept{place}": column for place, column in enumerate(_names(keep, "keep"), 1)}
    _check_distinct(
        steps.dialect, [*kept.values(), "prediction", *map(_heading, model._all_classes.states)]
    )
    columns, read, constant = dict[str, str](), {}, []
    for node in nodes:
        variable, alias = node.family.node, f"x{len(columns) + 1}"
        if node.name in model.variables_ and getattr(variable, "n_states", 2) > 1:
            columns[node.name], read[alias] = alias, variable
        elif node.name in model.variables_ or not node.tables:  # It has one state, or is hidden.
            columns[node.name] = alias
            constant.append(f"{0 if node.tables else steps.dialect.number(-math.inf)} AS {alias}")
    markers = model.header_.reading.missing_values
    cells, encoded = read_cells(steps, ".".join(map(name, path)), read, markers, kept)
    powers = model.attribute_weights_ if model.weighs_attributes else {}
    joints = Joints(steps, nodes, model.target_, columns, powers)
    scores = [f"w{code + 1}" for code in range(model.class_variable_.n_states)]
    if joints.is_one_pass:
        rows = steps.add("rows", [*encoded, *constant], cells)
        source = steps.add("joints", [*kept, *joints.direct()], rows)
        return _answers(steps, model, source, scores, kept, [])
    numbered = ["ROW_NUMBER() OVER () AS n", *encoded, *constant]
    rows = steps.add("rows", numbered, cells, shared=True)
    source = f"{rows} AS r LEFT JOIN {joints.of(rows)} AS j ON j.n = r.n"
    source = steps.add(
        "found", ["r.n", "j.n AS answered", *kept, *scores], steps.after_milestones(source)
    )
    return _answers(steps, model, source, scores, kept, ["n", "answered"])


def _nodes(model: BayesClassifier) -> list[Distribution]:
    """Those that bear on the class, parents first. A model that SQL cannot follow is refused."""
    title, advice = type(model).__name__, "Use one network, such as nb, tan, kdb or auto."
    if model._has_own_rule() and not model.weighs_attributes:
        raise BnlabError(f"{title} answers by a rule of its own, which has no SQL. {advice}")
    if (count := len(model.networks_)) > 1:
        raise BnlabError(f"This {title} is a mean of {count} networks, which has no SQL. {advice}")
    linked = model._linked_to_class()
    nodes = [node for node in model.network_.inference.nodes if node.name in linked]
    for node in nodes:
        if isinstance(node.family.node, TextVariable):
            raise BnlabError(
                f"{node.name!r} is text, and SQL cannot split it into words exactly as the model "
                "does. Leave it out, or give each word that matters a column of its own."
            )
        if node.tables and node.takes_numeric_parents:
            raise BnlabError(
                f"{node.name!r} is a softmax node, whose missing parents SQL cannot integrate out. "
                "Its coefficients are in the network's table."
            )
        if not (node.tables or (isinstance(node, Gaussian) and not node.is_constant)):
            raise BnlabError(
                f"{node.name!r} is a {'constant' if node.is_constant else node.family.form} node, "
                "which has no exact SQL. Use numeric='gaussian', or cut it into intervals."
            )
    cells = (math.prod(axis.n_states for axis in node.family.discrete) for node in nodes)
    if sum(cells) * _CHARACTERS_A_CELL > MAX_CHARACTERS:
        raise too_long()
    return nodes


def _names(given: str | Sequence[str], option: str) -> list[str]:
    names = [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
    if not all(isinstance(name, str) and name for name in names):
        raise BnlabError(f"{option} takes a name, or a list of names; got {given!r:.80}.")
    return names


def _heading(label: State) -> str:
    return f"P({spelled(label)})"


def _check_distinct(dialect: Dialect, headings: Sequence[str]) -> None:
    seen: dict[bytes, str] = {}
    for heading in headings:
        name = heading.encode()
        if (name := name[: int(min(dialect.longest_name, len(name)))]) in seen:
            raise BnlabError(
                f"The answer's columns {seen[name]!r} and {heading!r} would have one name in the "
                "database. Keep another column, or give the classes shorter names."
            )
        seen[name] = heading


def _answers(
    steps: Steps,
    model: BayesClassifier,
    source: str,
    scores: list[str],
    kept: dict[str, str],
    numbering: list[str],
) -> str:
    """From log joints to the prediction and the posterior."""
    dialect, passed = steps.dialect, [*numbering, *kept]
    number, prior = dialect.number, softmax(model._log_scores(encode_case({}, {})))[0]
    if model._exchanges_prior():
        ratios = safe_log(prior / np.maximum(model.network_.query(model.target_), 1e-300))
        exchanged = [f"{w} + {number(by)} AS {w}" for w, by in zip(scores, ratios, strict=True)]
        source = steps.add("exchanged", [*passed, *exchanged], source)
    peak = dialect.best([f"COALESCE({w}, {number(_LOWEST)})" for w in scores], dialect.largest)
    source = steps.add("peak", ["*", f"{peak} AS peak"], source)
    # A row that every class rules out gets the prior. The likeliest class has the odds 1.
    unanswered = "WHEN answered IS NULL THEN NULL " * bool(numbering)
    odds = [
        f"CASE {unanswered}WHEN peak = {number(_LOWEST)} THEN {number(share)} "
        f"WHEN {w} - peak > {LEAST_EXPONENT} THEN EXP({w} - peak) ELSE 0 END AS {w}"
        for w, share in zip(scores, prior / prior.max(), strict=True)
    ]
    source = steps.add("odds", [*passed, *odds], source)
    by_class = dict(enumerate(scores))
    classes = list(
        zip(model._all_classes.states, map(by_class.get, model._class_order), strict=True)
    )
    totals, tests = (
        [f"{joined(scores, ' + ')} AS total"],
        {w: f"{w} >= {number(1 - TIE)}" for w in scores},
    )
    if (costs := model._cost_matrix()) is not None:
        for (_, w), column in zip(classes, costs.T, strict=True):
            terms = (f"{number(c)} * {t}" for (_, t), c in zip(classes, column, strict=True) if t)
            totals += [f"{joined(terms, ' + ')} AS cost_{w}"] if w else []
        source = steps.add("costs", ["*", *totals], source)
        least = dialect.best([f"cost_{w}" for w in scores], dialect.least)
        totals = [f"{least} AS cheapest"]
        tests = {w: f"cost_{w} <= cheapest * {number(1 + TIE)}" for w in scores}
    source = steps.add("totals", ["*", *totals], source)
    labels = _labels(dialect, model._all_classes.states)
    choices = (f"WHEN {tests[w]} THEN {labels[label]}" for label, w in classes if w)
    columns = [f"{alias} AS {dialect.name(column)}" for alias, column in kept.items()]
    columns.append(f"CASE {' '.join(choices)} END AS prediction")
    columns += [f"{w or 0} / total AS {dialect.name(_heading(c))}" for c, w in classes]
    return steps.query(columns, source + "\nORDER BY n" * bool(numbering))


def _labels(dialect: Dialect, classes: Sequence[State]) -> dict[State, str]:
    """Truths and numbers keep their type, if all the classes share it."""
    if all(isinstance(label, bool) for label in classes):
        return {label: str(label).upper() for label in classes}
    if all(type(label) in (int, float) for label in classes):
        return {label: spelled(label) for label in classes}
    return {label: dialect.text(spelled(label)) for label in classes}
