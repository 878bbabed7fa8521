"""Arguments that several commands take, so that each has one name and one meaning."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NoReturn

from bnlab.errors import BnlabError
from bnlab.text import capitalised

NETWORK_HELP = "a network file, such as .bif or .json, or a saved classifier"


def add_target(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", metavar="COLUMN", help="the class (default: the last column)")


def add_interventions(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--interventions", metavar="COLUMN", help="that names the node set in each row, or is empty"
    )


def add_weights(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--weights", metavar="COLUMN", help="a column of row weights")


def add_include_rows(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--include-rows",
        action="store_true",
        help="let the output hold training rows, as the ensemble and kernel densities do",
    )


def add_seed(parser: argparse.ArgumentParser, of: str, default: int | None = 0) -> None:
    parser.add_argument(
        "--seed", type=int, default=default, metavar="N", help=f"of {of} (default: 0)"
    )


def assignments(pairs: Iterable[str], names: Iterable[str] = ()) -> dict[str, str]:
    """Read ``name=value`` pairs, given apart or joined by commas.

    A value may hold ``=`` or a comma, and so may any of the known ``names``.
    """
    names = sorted(names, key=len, reverse=True)
    with_sign = [name for name in names if "=" in name]
    before_name = rf"(?i),\s*(?=(?:{'|'.join(map(re.escape, names))})=)"
    values: dict[str, str] = {}
    for pair in (pair for typed in pairs for pair in re.split(before_name, typed)):
        if "=" not in pair:
            raise BnlabError(
                f"Expected name=value, not {pair!r}. Leave no space around the =, and put quotes "
                "around a pair that holds spaces."
            )
        name = next((n for n in with_sign if pair.startswith(f"{n}=")), pair.partition("=")[0])
        if name in values:
            raise BnlabError(f"{name!r} is given twice.")
        values[name] = pair[len(name) + 1 :]
    return values


def add_figure_format(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--figure-format", choices=["pdf", "svg", "png"], default="pdf", help="(default: pdf)"
    )


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, with every digit")


def add_answer_options(parser: argparse.ArgumentParser) -> None:
    """For a command that answers each row of a table."""
    parser.add_argument(
        "--keep",
        action="append",
        default=[],
        metavar="COLUMN,...",
        help="copy these columns, such as an ID, in front of the answers",
    )
    parser.add_argument("--target", metavar="NODE", help="the node of a network to predict")


def add_costs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--costs",
        action="append",
        metavar="TRUE:PREDICTED=COST,...",
        help="predict the class of least expected cost: bad:good=5 makes calling a bad row good "
        "cost 5, and other errors cost 1",
    )


def costs_from(args: argparse.Namespace) -> str | None:
    return None if args.costs is None else ",".join(args.costs)


def titles(paths: list[str]) -> list[str]:
    """The shortest form of the paths that tells them apart."""
    stems = [Path(Path(path).name.removesuffix(".gz")).stem for path in paths]
    numbered = [f"{path} ({number})" for number, path in enumerate(paths, start=1)]
    forms = (stems, [Path(path).name for path in paths], paths, numbered)
    return next(form for form in forms if len(set(form)) == len(paths))


class Parser(argparse.ArgumentParser):
    """A mistake in the arguments is reported as every other error is."""

    def error(self, message: str) -> NoReturn:
        raise BnlabError(f"{capitalised(message)}. See {self.prog} --help.")


class Commands(dict[str, Parser]):
    """Each command's parser, by name."""

    def add(self, name: str, run: Callable[..., int | None], help: str, **texts: Any) -> Parser:
        """``help`` is the command's line in ``bnlab --help``, and ``texts`` go to argparse."""
        self[name] = parser = Parser(prog=f"bnlab {name}", **texts)
        parser.set_defaults(run=run, summary=help)
        return parser
