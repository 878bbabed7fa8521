"""``bnlab query``: questions to a network."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, Any

from bnlab.cli.arguments import Commands, add_json, add_seed
from bnlab.cli.questions import add_question, conditions, question
from bnlab.cli.terminal import print_json, print_table, say
from bnlab.errors import ESTIMATE_IT, BnlabError

if TYPE_CHECKING:
    from bnlab.network.network import Network

_COMPONENTS_SHOWN = 20
_ROUNDING = 1e-9
_ESTIMATE_IT = "For an estimate, add --method approximate."
_CAPTIONS = {
    "exact": "The exact answer fitted the budget.",
    "importance": "Estimated by importance sampling.",
    "gibbs": "Estimated by Gibbs sampling.",
    "loopy": "Estimated by loopy belief propagation, whose error is not known.",
}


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
    choose(
        "--rank",
        metavar="STATE",
        help="list the nodes named, or else all, by their probability of this state",
    )
    add = parser.add_argument
    add(
        "--method",
        help="exact (the default), approximate, importance, gibbs, loopy or a plugin's",
    )
    add("--seconds", type=float, metavar="S", help="about how long an estimate takes (default: 1)")
    add("--error", type=float, metavar="E", help="estimate until no standard error is above this")
    add_seed(parser, "an estimate")
    add_json(parser)


def run(args: argparse.Namespace) -> None:
    from bnlab.elimination.workspace import TooCostlyError

    network, targets, evidence = question(args)
    if not targets and (args.plan or args.samples is not None):
        raise BnlabError("Name the node to ask about: bnlab query NET NODE name=value...")
    if _method(args) != "exact" and (args.probability or args.plan or args.samples):
        raise BnlabError(
            "--method, --seconds and --error are for posteriors and the most probable states. "
            "Leave them out, or the other option."
        )
    try:
        record = _answer(network, targets, evidence, args)
    except TooCostlyError as error:
        is_joint = len(targets) > 1 and args.rank is None and not args.most_probable
        advice = " To see each of the nodes by itself, add --rank STATE." * is_joint
        raise BnlabError(str(error).replace(ESTIMATE_IT, _ESTIMATE_IT) + advice) from None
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
        best = network.most_probable(evidence, nodes=targets or None, method=_method(args))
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
    method = _method(args)
    if args.rank is not None:
        nodes = _having_state(network, targets, evidence, args.rank)
        answers = list(network.marginals(evidence, nodes=[*nodes], method=method).values())
        record = {"state": args.rank, "ranking": _ranking(answers, [*nodes.values()])}
    else:
        if targets:
            answers = [network.query(targets, evidence, method=method)]
        else:
            answers = list(network.marginals(evidence, method=method).values())
        record = {"posteriors": list(map(_posterior, answers))}
    used = next(
        (answer.attrs.get("method") for answer in answers if hasattr(answer, "attrs")), None
    )
    return record | ({"method": used, "caption": _CAPTIONS[used]} if used in _CAPTIONS else {})


def _method(args: argparse.Namespace) -> Any:
    from bnlab.network.inference.estimating import Approximate

    is_exact = args.method in (None, "exact")
    if args.seconds is None and args.error is None and (is_exact or not args.seed):
        return args.method or "exact"
    method = args.method or "approximate"
    return Approximate(method, seconds=args.seconds, error=args.error, random_state=args.seed)


def _having_state(
    network: Network, named: list[str], evidence: dict[str, Any], state: str
) -> dict[str, int]:
    """The nodes named, or else all unobserved ones that have the state, with its code in each."""
    from bnlab.network.evidence import find_discrete, find_node, find_state

    variables: Any = network.variables
    if not named:
        observed = {find_node(variables, name).name for name in evidence}
        left = (v for name, v in variables.items() if name not in observed and hasattr(v, "states"))
        if not (named := [variable.name for variable in left if variable.find(state) is not None]):
            raise BnlabError(f"No unobserved node has the state {state!r}.")
    return {v.name: find_state(v, state) for v in (find_discrete(variables, n) for n in named)}


def _ranking(answers: list[Any], codes: list[int]) -> list[dict[str, Any]]:
    rows = []
    for answer, code in zip(answers, codes, strict=True):
        rows.append({"node": answer.name, "probability": answer.iloc[code]})
        if errors := _errors(answer):
            rows[-1]["standard_error"] = errors["standard_errors"][code]
    return sorted(rows, key=lambda row: -row["probability"])


def _errors(answer: Any) -> dict[str, list[float]]:
    errors = answer.attrs.get("standard_error")
    is_known = errors is not None and errors.notna().all() and answer.attrs["method"] != "exact"
    return {"standard_errors": errors.tolist()} if is_known else {}


def _posterior(answer: Any) -> dict[str, Any]:
    if hasattr(answer, "covariance"):
        record = {"means": answer.mean.tolist(), "deviations": answer.deviation.tolist()}
        if answer.standard_error is not None:
            record["standard_errors"] = answer.standard_error.tolist()
        covariance = answer.covariance.to_numpy().tolist()
        return {"nodes": list(answer.mean.index), **record, "covariance": covariance}
    if hasattr(answer, "components"):
        moments = {"mean": answer.mean, "deviation": answer.deviation}
        if answer.standard_error > _ROUNDING * answer.deviation:
            moments["standard_error"] = answer.standard_error
        return {
            "nodes": [answer.name],
            **moments,
            "components": answer.components.to_dict("records"),
        }
    states = answer.index.to_frame().astype(object).to_numpy().tolist()
    return {
        "nodes": list(answer.index.names),
        "states": states,
        "values": answer.tolist(),
        **_errors(answer),
    }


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
    if ranking := record.get("ranking"):
        header = ["node", f"P({record['state']})", "standard error"][: len(ranking[0])]
        print_table(
            header, ([node, *map(_number, rest)] for node, *rest in map(dict.values, ranking))
        )
    for posterior in record.get("posteriors", ()):
        say()
        _print_posterior(posterior)
    if "caption" in record:
        say(f"\n{record['caption']}")


def _print_posterior(posterior: dict[str, Any]) -> None:
    if "covariance" in posterior:
        nodes, lines = (
            posterior["nodes"],
            (posterior[key] for key in ("means", "deviations", "covariance")),
        )
        cells = (
            [node, *(f"{x:.6g}" for x in (mean, deviation, *others))]
            for node, mean, deviation, others in zip(nodes, *lines, strict=True)
        )
        print_table(["node", "mean", "deviation", *(f"covariance with {n}" for n in nodes)], cells)
        if errors := posterior.get("standard_errors"):
            say(f"The means' standard errors are {', '.join(f'{e:.2g}' for e in errors)}.")
        return
    if "components" in posterior:
        mean, deviation, parts = posterior["mean"], posterior["deviation"], posterior["components"]
        error = f" ± {posterior['standard_error']:.2g}" if "standard_error" in posterior else ""
        say(f"{posterior['nodes'][0]}: mean {mean:.6g}{error}, deviation {deviation:.6g}")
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
