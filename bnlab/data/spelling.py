"""When two spellings name the same column or state."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from difflib import SequenceMatcher
from typing import Any

from bnlab.data.variables import name_key
from bnlab.errors import BnlabError, listing

# Zero-width spaces and byte-order marks come along when text is pasted; DOS ends files with ^Z.
SPACES = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\u200b\u2060\ufeff\x1a"
# Word processors swap these in as one types.
_PLAIN_PUNCTUATION = str.maketrans("‘’“”‐–—−", "''\"\"----")
_NUMBERING = re.compile(r"\d+|(?<= )[^\W\d]$")  # As in x1 and x2, or "gene a" and "gene b".


def trimmed(text: str) -> str:
    return text.strip(SPACES)


def folded(text: str) -> str:
    """What is left of a spelling once letter case, outer spaces and Unicode form are set aside."""
    return unicodedata.normalize("NFKC", trimmed(text)).casefold().translate(_PLAIN_PUNCTUATION)


def match_columns(columns: Mapping[str, Any], wanted: Iterable[str]) -> dict[str, Any]:
    """The wanted columns that are there, found by name, forgiving its spelling if just one fits."""
    wanted = list(wanted)
    matched = {name: columns[name] for name in wanted if name in columns}
    lacking = {name: _key(name) for name in wanted if name not in matched}
    spare, wanting = defaultdict(list), Counter(lacking.values())
    for name in columns if lacking else ():
        if name not in matched:
            spare[_key(name)].append(name)
    for name, key in lacking.items():
        if len(spare[key]) > 1:
            raise BnlabError(f"Columns {listing(spare[key])} could each be {name!r}. Rename one.")
        if spare[key] and wanting[key] == 1:
            matched[name] = columns[spare[key][0]]
    return matched


def refuse_near_misses(columns: Iterable[str], wanted: Iterable[str], known: Iterable[str]) -> None:
    """Refuse a column that is neither wanted nor known, and is one slip from an absent one."""
    given, needed = ({str(_key(name)): name for name in names} for names in (columns, wanted))
    absent = defaultdict(list)
    for key in (key for key in needed if key not in given):
        absent[_fixed_part(key)].append(key)
    expected = {*needed, *(str(_key(name)) for name in known)}
    for key in (key for key in given if key not in expected):
        for meant in absent[_fixed_part(key)]:
            if _is_slip(key, meant):
                raise BnlabError(
                    f"There is no column {needed[meant]!r}, but there is {given[key]!r}. Rename "
                    "it or, if it is something else, leave it out (--ignore)."
                )


def _fixed_part(key: str) -> tuple[str, ...]:
    """What a slip is not taken to change, since height is not weight, and x1 is not x2."""
    return key[:1], *_NUMBERING.findall(key)


def _is_slip(typed: str, meant: str) -> bool:
    """Whether a letter is added, lost, changed or moved, or a few in a long name."""
    longest, matcher = max(len(typed), len(meant)), SequenceMatcher(None, typed, meant)
    same = sum(block.size for block in matcher.get_matching_blocks())
    return longest > 3 and (longest - same == 1 or matcher.ratio() >= 0.9)


def find_name(name: str, names: Collection[str]) -> str | None:
    """The name itself if it is there, or else the only one that is spelled like it."""
    alike = [name] if name in names else [other for other in names if _key(other) == _key(name)]
    return alike[0] if len(alike) == 1 else None


def split_names(given: str, names: Collection[str]) -> list[str]:
    """The parts of a list with commas, unless the whole of it is one of the names."""
    return [given] if find_name(given, names) else given.split(",")


def _key(name: object) -> str | float:
    return name_key(folded(str(name)))
