"""Properties of a node. What a format has no place for goes in one that other programs skip."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

import numpy as np

from bnlab.data.variables import DiscreteVariable, Variable
from bnlab.distributions.intervals import named_states
from bnlab.errors import BnlabError
from bnlab.formats.networks.positions import point
from bnlab.network.edits import with_variable
from bnlab.network.network import Annotation, Network
from bnlab.types import State

PROPERTIES = ("description", "comment", "position", "bnlab")
TYPE_LETTERS = {str: "s", int: "i", float: "f", bool: "b"}
_SIGNS = str.maketrans({"<": " lt ", ">": " gt ", "=": " eq "})


@dataclass(frozen=True)
class StandIn(DiscreteVariable):
    """A variable as a file lists it, which is not quite the one that is ``meant``."""

    meant: DiscreteVariable = field(kw_only=True)


def padded(variable: DiscreteVariable) -> StandIn:
    """A variable of one state, with a second that never occurs."""
    (state,) = variable.states
    return StandIn(variable.name, (state, "never" if state != "never" else "ever"), meant=variable)


def with_listed_states(network: Network, variable: DiscreteVariable) -> Network:
    """To or from a `StandIn`. That leaves every row as it is, so no parent needs its weights."""
    return with_variable(network, variable, lambda axes: np.ones([a.n_states for a in axes]))


def note_of(variable: Variable, name: str | None = None) -> str:
    """The cut points and the types of the states, or nothing if their names say it all.

    ``name`` is the node's own, where the file gives it another.
    """
    notes = [] if name is None else [f"name:{quote(name, safe='', errors='replace')}"]
    if isinstance(variable, StandIn):
        variable, notes = variable.meant, [*notes, "padded:last"]
    if not isinstance(variable, DiscreteVariable):
        return " ".join(notes)
    if set(letters := [TYPE_LETTERS.get(type(state), "s") for state in variable.states]) != {"s"}:
        notes.append(f"types:{''.join(letters)}")
    named = named_states(variable.name, variable.states)
    if variable.cuts is not None and (named.cuts, named.bounds) != (variable.cuts, variable.bounds):
        notes.append(f"cuts:{','.join(map(repr, variable.cuts))}")
        if any(map(math.isfinite, variable.bounds)):
            notes.append(f"bounds:{','.join(map(repr, variable.bounds))}")
    if variable.missing_is_state:
        notes.append("missing:last")
    return " ".join(notes)


def noted_variable(name: str, labels: Sequence[str], note: str | None) -> DiscreteVariable:
    """The reverse of `note_of`."""
    said = entries_of(note)
    is_padded = said.pop("padded", None) and len(labels) == 2
    labels = labels[:1] if is_padded else labels
    variable = named_states(name, labels)
    try:
        letters = said.get("types", "s" * len(labels))
        states = tuple(_typed(*pair) for pair in zip(labels, letters, strict=True))
        if said.keys() & {"types", "cuts", "missing"}:
            listed = filter(None, said.get("cuts", "").split(","))
            cuts = tuple(map(float, listed)) if "cuts" in said else None
            least, greatest = map(float, said.get("bounds", "-inf,inf").split(","))
            is_last = said.get("missing") == "last"
            variable = DiscreteVariable(name, states, cuts, is_last, bounds=(least, greatest))
    except (KeyError, ValueError) as error:
        raise BnlabError(
            f"The property bnlab of {name!r} does not fit its states. Remove it."
        ) from error
    return padded(variable) if is_padded else variable


def stem_of(name: str) -> str:
    """The likest identifier, in ASCII, with room for a number within Netica's 30 characters."""
    plain = unicodedata.normalize("NFKD", name.translate(_SIGNS)).encode("ascii", "ignore").decode()
    stem = "_".join(re.findall("[A-Za-z0-9]+", plain))
    return (stem if stem[:1].isalpha() else f"x{stem}")[:24]


def noted_name(identifier: str, note: str | None) -> str:
    """The node's own name, unless another program has renamed it since."""
    name = entries_of(note).get("name")
    own = identifier if name is None else unquote(name)
    return own if re.fullmatch(rf"{stem_of(own)}(_[0-9]+)?", identifier) else identifier


def entries_of(note: str | None) -> dict[str, str]:
    """What a note says, by key."""
    entries = (entry.partition(":") for entry in (note or "").replace("=", ":").split())
    return {key: value for key, _, value in entries}


def properties_of(variable: DiscreteVariable, annotation: Annotation) -> dict[str, str]:
    """For BIF and XMLBIF: the position as JavaBayes and Weka have it, and the title as aGrUM."""
    position = "({:.0f}, {:.0f})".format(*annotation.position) if annotation.position else ""
    values = annotation.title, annotation.comment, position, note_of(variable)
    own = {key: value for key, value in zip(PROPERTIES, values, strict=True) if value}
    return own | other_properties(annotation)


def other_properties(annotation: Annotation) -> dict[str, str]:
    """Those that a BIF or XMLBIF file gave, and that bnlab does not read."""
    kept = (re.fullmatch(r"BIF (\w+)", key) for key in annotation.extras)
    return {found[1]: annotation.extras[found[0]] for found in kept if found}


def annotation_of(properties: Mapping[str, str]) -> Annotation:
    """The reverse of `properties_of`."""
    title, comment, position, _ = (properties.get(key, "") for key in PROPERTIES)
    # aGrUM's property `fast` repeats the states, and would overrule them after an edit.
    others = {f"BIF {k}": v for k, v in properties.items() if k not in (*PROPERTIES, "fast")}
    return Annotation(title, comment, point(position), extras=others)


def _typed(label: str, letter: str) -> State:
    if letter == "b":
        return {"False": False, "True": True}[label]
    return int(label) if letter == "i" else float(label) if letter == "f" else label
