"""Pearl's do-operator: set a node from outside, and cut the arcs into it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.variables import DiscreteVariable, TextVariable
from bnlab.distributions.base import Distribution
from bnlab.distributions.gaussian import Gaussian
from bnlab.distributions.tables import DenseTable
from bnlab.errors import BnlabError
from bnlab.network.by_hand import typed_node
from bnlab.network.evidence import find_nodes, find_number, find_state


def intervene(nodes: Mapping[str, Distribution], settings: Mapping[str, Any]) -> list[Distribution]:
    variables = {name: node.family.node for name, node in nodes.items()}
    changed = dict(nodes)
    targets = find_nodes(variables, list(settings)) if settings else []
    for variable, value in zip(targets, settings.values(), strict=True):
        if isinstance(variable, TextVariable):
            raise BnlabError(f"{variable.name!r} is text, which can be evidence but cannot be set.")
        if isinstance(value, Mapping | pd.Series):
            node = typed_node(variable, (), value)
        elif isinstance(variable, DiscreteVariable):
            certain = np.arange(variable.n_states) == find_state(variable, value)
            node = DenseTable.typed(variable, (), certain)
        else:
            node = Gaussian.constant(variable, find_number(variable, value))
        node.is_intervention, changed[variable.name] = True, node
    # A number that is set is never missing.
    numbers = {variable.name for variable in targets}
    return [n for n in changed.values() if getattr(n.family.node, "flags", None) not in numbers]
