"""Arguments that several commands take, so that each has one name and one meaning."""

import argparse
import re
from collections.abc import Iterable

from bnlab.errors import BnlabError

NETWORK_HELP = "a network file, such as .bif or .json, or a saved classifier"


def add_target(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", metavar="COLUMN", help="the class (default: the last column)")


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
