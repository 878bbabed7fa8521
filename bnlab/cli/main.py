"""The ``bnlab`` command: choose a sub-command, run it, and turn failures into one message."""

import argparse
import atexit
import gc
import io
import logging
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from bnlab import __version__, registry
from bnlab.cli import (
    adjust,
    check,
    cluster,
    compare,
    convert,
    decide,
    describe,
    draw,
    experiment,
    explain,
    explore,
    export,
    findings,
    fit,
    learn,
    predict,
    query,
    rank,
    sample,
    sensitivity,
    show,
    update,
    value_of_information,
)
from bnlab.cli.arguments import Commands, Parser
from bnlab.cli.terminal import note
from bnlab.errors import ESTIMATE_IT, BnlabError, BnlabWarning, unknown
from bnlab.output import ending_tidily, keeping_inputs

# By job, as the help lists them. Each imports what is heavy only when it runs.
JOBS = {
    "Look at a table": (explore, describe, cluster),
    "Classify": (fit, show, explain, predict, export),
    "Compare classifiers": (compare, experiment, rank),
    "Learn a network": (learn, check, update),
    "Ask a network": (query, findings, value_of_information, sensitivity, adjust, sample),
    "Decide": (decide,),
    "Draw and convert": (draw, convert),
}

FAILED = 2
# A shell reports 128 plus the number of the signal that ended a program.
INTERRUPTED = 130
PIPE_CLOSED = 141


def _parsers() -> tuple[Parser, Commands]:
    """The parser of ``bnlab`` itself, and each command's by name."""
    commands, listed = Commands(), []
    for job, modules in JOBS.items():
        listed.append(f"\n{job}:")
        before = len(commands)
        for module in modules:
            module.register(commands)
        for name, command in list(commands.items())[before:]:
            listed.append(f"  {name:<21} {command.get_default('summary')}")
            command.add_argument(
                "--plugin",
                action="append",
                default=[],
                metavar="FILE.py",
                help="first run this Python file, which registers your own methods",
            )
    about = "Learn, query, compare and draw Bayesian networks and Bayes classifiers."
    parser = Parser(
        prog="bnlab",
        usage="bnlab COMMAND ...",
        description="\n".join([about, *listed]),
        epilog="Try: bnlab compare iris. For a command's options: bnlab COMMAND --help.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"bnlab {__version__}")
    return parser, commands


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    if argv is None:
        # The process is ours. Imports make many objects and little garbage, and at exit none
        # needs collecting: together that is a fifth of a short command's time.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        # Arrow's own allocator reserves a gigabyte, which a cap on memory counts.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if isinstance(raw := getattr(sys.stdout, "buffer", None), io.RawIOBase):
        # Unbuffered, Python takes a write that fell short, as on a full disk, for a whole one.
        sys.stdout = open(raw.fileno(), "w", 1, sys.stdout.encoding, closefd=False)  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # What is piped or saved is UTF-8 everywhere; a terminal shows what it can.
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        with ending_tidily(), keeping_inputs(), _warnings_as_notes(), _log_as_notes():
            status = _run(sys.argv[1:] if argv is None else argv)
        sys.stdout.flush()
    except BnlabError as error:
        advice = "bnlab query and bnlab predict can estimate, with --method approximate."
        return _fail(str(error).replace(ESTIMATE_IT, advice))
    except KeyboardInterrupt:
        note("interrupted", label="bnlab")
        return INTERRUPTED
    except BrokenPipeError:
        _abandon_output()
        return PIPE_CLOSED
    except OSError as error:
        _abandon_output()
        return _fail(f"{error.filename or 'Input or output failed'}: {error.strerror or error}.")
    except MemoryError:
        return _fail("Out of memory. Use fewer rows or columns, or a smaller model.")
    return status


def _run(words: Sequence[str]) -> int:
    parser, commands = _parsers()
    if not words or words[0].startswith("-"):
        parser.parse_args(words)  # Answers --help and --version, and refuses other options.
        parser.print_help()
        return 0
    if words[0] not in commands:
        raise unknown("command", words[0], commands)
    # Only a command's own parser can take NAME=VALUE both before and after its options.
    args = commands[words[0]].parse_intermixed_args(words[1:])
    plugins = [str(Path(path).expanduser()) for path in args.plugin]
    for path in plugins:
        registry.load_plugin(path)
    with registry.blaming(plugins):
        return args.run(args) or 0


def _fail(message: str) -> int:
    note(message, label="bnlab: error")
    return FAILED


@contextmanager
def _warnings_as_notes() -> Iterator[None]:
    """Print each distinct warning once, without the source line that Python would add."""
    seen: set[str] = set()

    def print_once(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in seen:
            seen.add(str(message))
            note(str(message))

    with warnings.catch_warnings():
        warnings.simplefilter("always", BnlabWarning)
        warnings.showwarning = print_once
        yield


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


@contextmanager
def _log_as_notes() -> Iterator[None]:
    """Pass on what the library logs, such as the pause to compile on first use."""
    log, handler = logging.getLogger("bnlab"), _Notes()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def _abandon_output() -> None:
    """Send what cannot be written to nowhere, or Python would try again on exit and complain."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
