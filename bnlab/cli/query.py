"""``bnlab query``: questions to a network."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, Any

from bnlab.cli.arguments import Commands, add_json, add_seed
from bnlab.cli.questions import add_question, conditions, question
from bnlab.cli.terminal import print_json, print_table, say
from bnlab.errors import BnlabError

if TYPE_CHECKING:
    from bnlab.network.network import Network

_COMPONENTS_SHOWN = 20


def register(commands: Commands) -> None:
    parser = commands.add(
        "query",
        run,
        help="ask a network for posteriors or the most probable states",
        description="Print the joint posterior of the nodes named, given the evidence. With no "
        "node, print every node's posterior.",
        epilog="Example: bnlab query structures/asia.bif lung smoke=yes xray=yes",
    )
    add_question(parser, "NODE|NAME=VALUE", "a node to ask about, or evidence")
    choose = parser.add_mutually_exclusive_group().add_argument
    choose(
        "--most-probable",
        action="store_true",
        help="the jointly most probable states of the nodes named, or else of all",
    )
    choose("--probability", action="store_true", help="the probability of the evidence")
    choose("--plan", action="store_true", help="show the elimination without running it")
    choose("--samples", type=int, metavar="N", help="estimate by likelihood weighting")
    parser.add_argument(
        "--method", default="exact", help="of inference: exact (the default) or a plugin's"
    )
    add_seed(parser, "--samples")
    add_json(parser)


def run(args: argparse.Namespace) -> None:
    from bnlab.elimination.workspace import TooCostlyError

    network, targets, evidence = question(args)
    if not targets and (args.plan or args.samples is not None):
        raise BnlabError("Name the node to ask about: bnlab query NET NODE name=value...")
    is_posterior = not (args.most_probable or args.probability or args.plan or args.samples)
    if args.method != "exact" and not is_posterior:
        raise BnlabError("--method finds posteriors. Leave it out, or the other option.")
    try:
        record = _answer(network, targets, evidence, args)
    except TooCostlyError as error:
        if args.most_probable or args.probability:
            raise
        naming = "" if targets else "name one node and "
        raise BnlabError(f"{error} For an estimate, {naming}add --samples 100000.") from None
    if args.json:
        print_json(record)
    else:
        _print(record, conditions(args))


def _answer(
    network: Network, targets: list[str], evidence: dict[str, Any], args: argparse.Namespace
) -> dict[str, Any]:
    if args.probability:
        if targets:
            raise BnlabError(f"--probability takes only evidence. Give {targets[0]!r} a value.")
        log_value = network.log_probability(evidence)
        return {
            "probability": network.probability(evidence),
            "log_probability": log_value if log_value > -float("inf") else None,
        }
    if args.most_probable:
        best = network.most_probable(evidence, nodes=targets or None)
        scores = {"probability": best.probability, "log_probability": best.log_probability}
        return {"states": best.states, **scores}
    if args.plan:
        plan = network.plan(targets, evidence)
        sizes = {
            "cost": plan.cost,
            "largest": plan.largest,
            "bytes": plan.n_bytes,
            "fits": plan.fits,
        }
        return {"steps": plan.steps.to_dict("records"), **sizes, "caption": plan.caption}
    if args.samples is not None:
        found = network.likelihood_weighting(
            targets, evidence, n=args.samples, random_state=args.seed
        )
        record = _posterior(found.posterior) | {"standard_errors": found.standard_error.tolist()}
        size = found.effective_sample_size
        return {"posteriors": [record], "effective_sample_size": size, "caption": found.caption}
    if targets:
        return {"posteriors": [_posterior(network.query(targets, evidence, method=args.method))]}
    marginals = network.marginals(evidence, method=args.method)
    return {"posteriors": list(map(_posterior, marginals.values()))}


def _posterior(answer: Any) -> dict[str, Any]:
    if hasattr(answer, "components"):
        moments = {"mean": answer.mean, "deviation": answer.deviation}
        return {
            "nodes": [answer.name],
            **moments,
            "components": answer.components.to_dict("records"),
        }
    states = answer.index.to_frame().astype(object).to_numpy().tolist()
    return {"nodes": list(answer.index.names), "states": states, "values": answer.tolist()}


def _print(record: dict[str, Any], conditions: str) -> None:
    from bnlab.text import format_log

    say(f"{conditions}:")
    if "states" in record:
        print_table(["node", "most probable state"], record["states"].items())
    if "probability" in record:
        log_value = record["log_probability"]
        say(f"Probability: {0 if log_value is None else format_log(log_value)}")
    if record.get("steps"):
        steps = enumerate(record["steps"], 1)
        rows = [(n, s["node"], f"{s['cells']:,}", ", ".join(s["leaves"])) for n, s in steps]
        print_table(["step", "sum out", "cells", "leaves a factor over"], rows)
    for posterior in record.get("posteriors", ()):
        say()
        _print_posterior(posterior)
    if "caption" in record:
        say(f"\n{record['caption']}")


def _print_posterior(posterior: dict[str, Any]) -> None:
    if "components" in posterior:
        mean, deviation, parts = posterior["mean"], posterior["deviation"], posterior["components"]
        say(f"{posterior['nodes'][0]}: mean {mean:.6g}, deviation {deviation:.6g}")
        if 1 < len(parts) <= _COMPONENTS_SHOWN:
            print_table(list(parts[0]), ([f"{x:.6g}" for x in part.values()] for part in parts))
        return
    errors = posterior.get("standard_errors")
    header = ["estimate", "standard error"] if errors else ["probability"]
    columns = [posterior["values"], errors] if errors else [posterior["values"]]
    rows = (
        [*states, *map(_number, numbers)]
        for states, *numbers in zip(posterior["states"], *columns, strict=True)
    )
    print_table([*posterior["nodes"], *header], rows)


def _number(value: float) -> str:
    return f"{value:.2e}" if 0 < abs(value) < 1e-4 else f"{value:.6f}"
