"""``bnlab decide``: the best policy of an influence diagram."""

import argparse
from typing import Any

from bnlab.cli.arguments import Commands, add_json
from bnlab.cli.questions import typed_evidence
from bnlab.cli.terminal import print_json, print_paragraph, print_table, say
from bnlab.errors import BnlabError

_MOST_ROWS = 40


def register(commands: Commands) -> None:
    parser = commands.add(
        "decide",
        run,
        help="find the best policy of an influence diagram",
        description="Print the policy of greatest expected utility, and what each option is worth.",
        epilog="Example: bnlab decide structures/oil.xdsl --worth oil drill",
    )
    add = parser.add_argument
    add("diagram", metavar="DIAGRAM", help="a .json, .xdsl, .net or .dne file")
    add("terms", nargs="*", default=[], metavar="NAME=VALUE", help="evidence, or a decision taken")
    add(
        "--worth",
        nargs=2,
        action="append",
        default=[],
        metavar=("NODE", "DECISION"),
        help="also say what it would be worth to know a node before a decision",
    )
    add(
        "--sensitivity",
        action="append",
        default=[],
        metavar="NODE",
        help="also give the range of each of a node's numbers in which the policy stays the best",
    )
    add_json(parser)


def run(args: argparse.Namespace) -> None:
    from bnlab.decisions.diagram import InfluenceDiagram

    diagram = InfluenceDiagram.load(args.diagram)
    if bare := [term for term in args.terms if "=" not in term]:
        raise BnlabError(f"Evidence is written as name=value. Give {bare[0]!r} a value.")
    evidence = typed_evidence(diagram._network, args.terms)
    solution = diagram.solve(evidence)
    policies = {name: solution.policy(name) for name in solution.decisions}
    worths = [(n, d, diagram.value_of_information(n, d, evidence)) for n, d in args.worth]
    ranges = {name: diagram.sensitivity(name, evidence) for name in args.sensitivity}
    if args.json:
        print_json(
            {
                "expected_utility": solution.expected_utility,
                "advice": solution.advice,
                "policies": {name: _policy_record(frame) for name, frame in policies.items()},
                "value_of_information": [
                    {"node": node, "decision": decision, "value": value}
                    for node, decision, value in worths
                ],
                "sensitivity": {name: _records(frame) for name, frame in ranges.items()},
            }
        )
        return
    print_paragraph(repr(solution))
    for name, frame in policies.items():
        _print(frame, f"The expected utility of each option of {name}")
    for node, decision, value in worths:
        say(f"\nKnowing {node} before {decision} is worth {value:,.8g}.")
    for name, frame in ranges.items():
        _print(frame, f"The policy stays the best while one number of {name} is in its range")


def _situations(frame: Any) -> list[dict[str, Any]]:
    if frame.index.names == [None]:
        return [{}] * len(frame)
    return list(frame.index.to_frame().to_dict("records"))


def _records(frame: Any) -> list[dict[str, Any]]:
    rows = zip(_situations(frame), frame.to_dict("records"), strict=True)
    return [{"states": states, **row} for states, row in rows]


def _policy_record(frame: Any) -> list[dict[str, Any]]:
    rows = zip(_situations(frame), frame.itertuples(index=False, name=None), strict=True)
    return [
        {
            "given": given,
            "expected_utilities": dict(zip(map(str, frame.columns), utilities, strict=False)),
            "best": best,
            "probability": probability,
        }
        for given, (*utilities, best, probability) in rows
    ]


def _print(frame: Any, title: str) -> None:
    shown = frame.head(_MOST_ROWS)
    rows = [
        [
            *given.values(),
            *(f"{cell + 0:,.6g}" if isinstance(cell, float) else cell for cell in row),
        ]
        for given, row in zip(_situations(shown), shown.itertuples(index=False), strict=True)
    ]
    more = f" (the first {_MOST_ROWS} of {len(frame):,} rows; --json has all)" * (
        len(frame) > _MOST_ROWS
    )
    print_table([*filter(None, frame.index.names), *frame.columns], rows, title=f"\n{title}{more}:")
