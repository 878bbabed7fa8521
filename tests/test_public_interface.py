"""What has been released stays. To record additions: python -m tests.test_public_interface"""

import inspect
import re
from functools import cached_property
from pathlib import Path

import bnlab
from bnlab.cli.main import _parsers
from bnlab.distributions.base import Distribution

RELEASED = Path(__file__).with_name("public_interface.txt")


def arguments(name, function):
    """A line for each argument, with its place if it can be passed by position."""
    parameters = inspect.signature(function).parameters.values()
    for place, parameter in enumerate(p for p in parameters if p.name != "self"):
        by_position = parameter.kind == parameter.POSITIONAL_OR_KEYWORD
        yield f"{name}({place}: {parameter.name})" if by_position else f"{name}({parameter.name})"


def members(kind, with_inherited):
    """Its methods and properties, and the fields that the reference describes.

    A member of a public base class is listed with that base. Of a kind of node, users rely on the
    methods that they must write.
    """
    if issubclass(kind, Distribution):
        yield from ((name, getattr(kind, name)) for name in kind.__abstractmethods__)
        return
    owners = [owner for owner in kind.__mro__ if owner.__module__.startswith("bnlab")]
    bases = [base for base in owners[1:] if base.__name__ in bnlab.__all__ and not with_inherited]
    options = getattr(kind, "_get_param_names", tuple)()  # They are listed as arguments.
    for owner in owners:
        for name in (*vars(owner), *getattr(owner, "__dataclass_fields__", ())):
            member = getattr(kind, name, None)
            is_shown = is_code(member) or is_described(name, kind)
            is_listed = name in options or any(hasattr(base, name) for base in bases)
            is_ours = name[0] != "_" and "sklearn" not in getattr(member, "__module__", "")
            if is_shown and is_ours and not is_listed:
                yield name, member


def is_code(member):
    return inspect.isroutine(member) or isinstance(member, property | cached_property)


def is_described(name, thing):
    return re.search(rf"^\**{name}( : .*)?\n    \S", inspect.getdoc(thing) or "", re.MULTILINE)


def public_things():
    things = {name: getattr(bnlab, name) for name in bnlab.__all__}
    return things | {f"plots.{name}": getattr(bnlab.plots, name) for name in bnlab.plots.__all__}


def interface(with_inherited=False):
    for name, thing in public_things().items():
        yield name
        if inspect.isfunction(thing):
            yield from arguments(name, thing)
        if inspect.isclass(thing) and not issubclass(thing, Exception):
            if hasattr(thing, "get_params") or name in ("DAG", "Backoff", "BDeu", "MEstimate"):
                yield from arguments(name, thing)
            for member, value in members(thing, with_inherited):
                yield f"{name}.{member}"
                if inspect.isroutine(value) and callable(value):
                    yield from arguments(f"{name}.{member}", value)
    for command, parser in _parsers()[1].items():
        yield from (f"bnlab {command} {flag}" for flag in parser._option_string_actions)


def test_nothing_is_taken_away_and_nothing_is_public_by_accident():
    released, today = set(RELEASED.read_text(encoding="utf-8").splitlines()), set(interface())
    assert released - set(interface(with_inherited=True)) == set(), "Programs rely on these."
    assert today - released == set(), "Make these private, or record them."


def test_every_public_name_describes_its_parameters_and_what_it_returns():
    things = public_things()
    for name, kind in list(things.items()):
        if inspect.isclass(kind):
            things |= {f"{name}.{m}": v for m, v in members(kind, False) if is_code(v)}
    lacking = [name for name, thing in things.items() if not inspect.getdoc(thing)]
    for name, thing in things.items():
        if (inspect.isroutine(thing) and callable(thing)) or hasattr(thing, "get_params"):
            signature = inspect.signature(thing)
            parameters = [each for each in signature.parameters if each != "self"]
            lacking += [f"{name}({each})" for each in parameters if not is_described(each, thing)]
            returns = signature.return_annotation not in (None, "None", signature.empty)
            if returns and not re.search(r"^(Returns|Yields)\n", inspect.getdoc(thing), re.M):
                lacking.append(f"what {name} returns")
    assert len(things) > 250
    assert lacking == []


def test_a_shared_option_is_described_on_each_class_with_its_own_default():
    assert 'numeric : str, callable, list or mapping, default="mdl"' in bnlab.TAN.__doc__
    assert (
        'numeric : str, callable, list or mapping, default="gaussian"' in bnlab.NaiveBayes.__doc__
    )


if __name__ == "__main__":
    lines = {*RELEASED.read_text(encoding="utf-8").splitlines(), *interface()}
    RELEASED.write_text("".join(f"{line}\n" for line in sorted(lines)), encoding="utf-8")
