"""Where the benchmarks find tables and networks: by name, anywhere below the folder ``--data``.

docs/performance.md and docs/accuracy.md say where the public ones come from.
"""

import argparse
import sys
from pathlib import Path

OPTION = argparse.ArgumentParser(add_help=False)
OPTION.add_argument(
    "--data",
    type=Path,
    default=Path(__file__).resolve().parents[2] / "shared",
    metavar="FOLDER",
    help="with the tables or networks, at any depth (default: shared, beside the clone)",
)
FOLDER = OPTION.parse_known_args()[0].data.expanduser().resolve()


def files(*suffixes: str) -> dict[str, Path]:
    """Each file that has one of these suffixes, gzipped or not, by the rest of its name."""
    endings = [suffix + packed for suffix in suffixes for packed in ("", ".gz")]
    return {
        path.name.removesuffix(ending): path
        for ending in reversed(endings)
        for path in sorted(FOLDER.rglob(f"*{ending}"))
    }


def find(name: str, *suffixes: str) -> Path:
    found = files(*suffixes).get(name)
    return found or sys.exit(
        f"There is no {name}{' or '.join(suffixes)} below {FOLDER}. See --data."
    )
