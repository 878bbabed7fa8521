"""Showing each node's posterior as bars."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from bnlab.drawing.models import graphs_of
from bnlab.drawing.sketch import Card, Sketch
from bnlab.drawing.style import AMBER, BLUE, PURPLE
from bnlab.errors import BnlabError
from bnlab.network.evidence import find_node, is_range
from bnlab.network.network import Network
from bnlab.text import shortened

MAX_BARS = 8


def with_posteriors(sketch: Sketch, model: Any, evidence: Mapping[str, Any]) -> Sketch:
    network = network_of(model)
    if not isinstance(evidence, Mapping | pd.Series):
        raise BnlabError("Evidence maps nodes to values, such as {'smoke': 'yes'}.")
    evidence = {name: value for name, value in evidence.items() if pd.isna(value) is not True}
    marginals = network.marginals(evidence)
    given = {find_node(network.variables, name).name: value for name, value in evidence.items()}
    case, nodes, key = network._case(evidence), [], dict(sketch.key)
    for node in sketch.nodes:
        posterior, value = marginals.get(node.name), given.get(node.name)
        if node.name in case.data.variables:
            lines = [] if isinstance(posterior, pd.Series) else [f"= {shortened(value, 28)}"]
            card = Card(_bars(posterior), tuple(lines), observed=True)
            key[AMBER] = "observed"
        elif node.name in given:
            card = Card(_bars(posterior), (_finding(value, posterior), *_moments(posterior)))
            node, key[PURPLE] = replace(node, colour=PURPLE), "uncertain evidence"
        else:
            card = Card(_bars(posterior), _moments(posterior))
        nodes.append(replace(node, card=card))
    if given:
        key[BLUE] = "probability given the evidence"
    return replace(sketch, nodes=tuple(nodes), key=key)


def network_of(model: Any) -> Network:
    if hasattr(model, "solve"):
        raise BnlabError(
            "A diagram has posteriors once it is solved. Draw solve(evidence).network."
        )
    if (count := len(graphs_of(model))) > 1:
        raise BnlabError(
            f"Posterior bars are of one network, and this model has {count}. "
            "Draw one of its networks_, or explain a prediction."
        )
    network = getattr(model, "networks_", (model,))[0]
    if not isinstance(network, Network):
        raise BnlabError("A bare graph has no probabilities to draw. Fit a network on it first.")
    return network


def _finding(value: Any, posterior: Any) -> str:
    """Uncertain evidence, in words."""
    if isinstance(value, Mapping | pd.Series):
        words = f"likelihood {', '.join(f'{state}: {v}' for state, v in value.items())}"
        return words if len(words) <= 40 else "a likelihood for each state"
    if not is_range(value):
        return shortened(f"one of {', '.join(sorted(map(str, value)))}", 40)
    low, high = (value.left, value.right) if isinstance(value, pd.Interval) else value
    if isinstance(posterior, pd.Series):  # Which ends count would matter, so name the states.
        return shortened(f"one of {', '.join(map(str, posterior.index[posterior > 0]))}", 40)
    if high in (None, math.inf):
        return "any number" if low in (None, -math.inf) else f"> {low:.10g}"
    return f"< {high:.10g}" if low in (None, -math.inf) else f"from {low:.10g} to {high:.10g}"


def _moments(posterior: Any) -> tuple[str, ...]:
    if posterior is None:
        return ("not observed",)
    if isinstance(posterior, pd.Series):
        return ()
    if not posterior.deviation:
        return (f"= {posterior.mean:.10g}",)
    return (f"mean {posterior.mean:.4g}, deviation {posterior.deviation:.3g}",)


def _bars(posterior: Any) -> tuple[tuple[str, float], ...]:
    if not isinstance(posterior, pd.Series):
        return ()
    shares = list(zip(posterior.index, posterior.tolist(), strict=True))
    if len(shares) > MAX_BARS:
        likeliest = sorted((-posterior.to_numpy()).argsort(kind="stable")[: MAX_BARS - 1])
        others = [share for place, (_, share) in enumerate(shares) if place not in likeliest]
        shares = [*(shares[place] for place in likeliest), (f"{len(others)} others", sum(others))]
    return tuple((shortened(state, 24), share) for state, share in shares)
