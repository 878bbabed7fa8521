"""Choosing each column's type, from what the user, a model, the file and its cells say."""

import shlex
from collections import Counter
from collections.abc import Iterable, Mapping

from bnlab.data.spelling import find_name, match_columns, refuse_near_misses, split_names, trimmed
from bnlab.data.variables import MAX_STATES
from bnlab.errors import BnlabError, listing, unknown
from bnlab.formats.tables.cells import ALWAYS_MISSING, PLAIN_NUMBER
from bnlab.formats.tables.columns import Categories, Column, Days, Numbers, Texts, group_spellings
from bnlab.formats.tables.kinds import MANY_NUMBERS, Guess, Profile, guess_kind
from bnlab.formats.tables.options import ReadOptions, as_list
from bnlab.formats.tables.raw import Chunk, Declared, Kind, RawTable, coded
from bnlab.formats.tables.source import Origin

_HOW_TO_KEEP = {
    Kind.IDENTIFIER: "; it looks like an identifier. To keep it, pass --categorical, --numeric or "
    "--text with its name.",
    Kind.DATE: ". To keep it, pass --numeric (as days) or --categorical with its name.",
    Kind.NESTED: ".",
}
_SUSPICIOUSLY_MANY_STATES = 100
_PERHAPS_MISSING = ("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "*")


class ColumnTypes:
    """The types of one raw table's columns. ``expected`` are a fitted model's variables."""

    def __init__(
        self,
        origin: Origin,
        raw: RawTable,
        options: ReadOptions,
        expected: Mapping[str, Declared] | None,
    ) -> None:
        self._origin, self._raw, self._options, self._expected = origin, raw, options, expected
        markers = [each for given in as_list(options.missing_values) for each in given.split(",")]
        self._missing = {*map(trimmed, markers), *raw.missing}
        self._missing |= set() if raw.literal else ALWAYS_MISSING
        chosen = self._kinds_from_options()
        self._given = self._kinds_from_model(chosen) | chosen
        declared = {**(raw.declared if raw.literal else {}), **chosen}
        self.numeric = [name for name, given in declared.items() if given.kind is Kind.NUMERIC]
        """The columns that the user or the file calls numeric, and not just their cells."""
        self.verbatim = {n for n, given in self._given.items() if given.kind is not Kind.NUMERIC}
        self.left_out = {
            n: "ignored" for n, given in self._given.items() if given.kind == "ignored"
        }
        """The columns that are dropped, each with the reason."""

    def _kinds_from_options(self) -> dict[str, Declared]:
        options, names = self._options, self._raw.names
        kinds: dict[str, Declared] = {}
        for kind, lists in [
            (Kind.CATEGORICAL, options.categorical),
            (Kind.NUMERIC, options.numeric),
            (Kind.TEXT, options.text),
            (Kind.IGNORED, options.ignore),
        ]:
            for typed in (each for given in as_list(lists) for each in split_names(given, names)):
                name = find_name(typed, names)
                if name is None:
                    raise unknown(f"column in {self._origin.name}", typed, names)
                if kinds.setdefault(name, Declared(kind)).kind is not kind:
                    raise BnlabError(f"{name!r} cannot be both {kinds[name].kind} and {kind}.")
        return kinds

    def _kinds_from_model(self, chosen: Iterable[str]) -> dict[str, Declared]:
        if self._expected is None:
            return {}
        found = match_columns({name: name for name in self._raw.names}, self._expected)
        needed = [name for name, declared in self._expected.items() if declared.needed]
        refuse_near_misses(self._raw.names, needed, [*self._expected, *chosen])
        if not found:
            raise self._origin.error(
                f"none of its columns ({listing(self._raw.names)}) is one of the model's "
                f"({listing(self._expected)}). The first row must name the columns."
            )
        kinds = {column: self._expected[name] for name, column in found.items()}
        weights = {self._raw.weights: Declared(Kind.NUMERIC)} if self._raw.weights else {}
        return dict.fromkeys(self._raw.names, Declared(Kind.IGNORED)) | weights | kinds

    def choose(self, chunks: Iterable[Chunk]) -> dict[str, Column]:
        """Go through the raw chunks, and return the columns to keep."""
        profiles = self._profiles(chunks)
        names = [name for name in profiles if name != self._raw.weights]
        guesses = {name: self._kind(name, profile, names) for name, profile in profiles.items()}
        marks = {n: profiles[n].decimal_marks() for n in guesses if guesses[n].kind is Kind.NUMERIC}
        table_decimal = _commoner(sum(marks.values(), Counter()))
        columns: dict[str, Column] = {}
        for name, (kind, reason) in guesses.items():
            if kind in _HOW_TO_KEEP:
                self.left_out[name] = f"{kind}: {reason}"
                self._origin.notice(f"left out {name!r}: {reason}{_HOW_TO_KEEP[kind]}")
                continue
            if reason:
                other = "--categorical" if kind is Kind.TEXT else "--numeric"
                self._origin.notice(
                    f"{name!r} is taken as {kind}: {reason}. {other} overrides that."
                )
            if kind is Kind.NUMERIC:
                columns[name] = self._numeric(name, profiles[name], table_decimal)
            elif kind is Kind.TEXT:
                columns[name] = Texts(self._missing)
            else:
                columns[name] = self._categorical(name, profiles[name])
        if not columns:
            raise self._origin.error("every column is left out, so there is nothing to learn from.")
        # In a file that is not plainly European, "1,2" might be a list instead.
        commas = [name for name in marks if _commoner(marks[name]) == ","]
        if commas and self._raw.usual_decimal and not self._options.decimal:
            self._origin.notice(
                f"read {listing(commas, 4)} with decimal commas. --decimal and --categorical "
                "override that."
            )
        return columns

    def _profiles(self, chunks: Iterable[Chunk]) -> dict[str, Profile]:
        raw, is_empty = self._raw, True
        profiles = {
            name: Profile(self._missing, "," if name in raw.decimal_commas else ".")
            for name in raw.names
            if name not in self.left_out
        }
        for columns, _ in chunks:
            is_empty = False
            for name, profile in profiles.items():
                profile.add(coded(columns[name]) if name in self.verbatim else columns[name])
        if is_empty:
            names = listing(raw.names, 4)
            raise self._origin.error(f"there are column names ({names}) but no rows of data.")
        # Trailing separators make columns that have neither a name nor a value.
        unnamed = [name for name in profiles if name in raw.unnamed and name not in self._given]
        heads = {name: profiles.pop(name).head for name in unnamed if profiles[name].is_empty}
        if marked := [n for n, head in heads.items() if any(map(trimmed, coded(head).spellings))]:
            self._origin.notice(f"left out {listing(marked, 4)}: every value there is missing.")
        return profiles

    def _kind(self, name: str, profile: Profile, names: list[str]) -> Guess:
        raw = self._raw
        if name in self._given:
            # Rows sampled from a network hold the names of a binned variable's intervals.
            kind, states, _ = self._given[name]
            return Guess(Kind.CATEGORICAL if profile.rows_with(states) else kind)
        if name == raw.weights:
            return Guess(Kind.NUMERIC)
        is_first = name == raw.names[0] and len(names) > 2
        # pandas and R leave their row labels without a name.
        is_index = is_first and name in raw.unnamed and len(raw.unnamed) < len(raw.names)
        declared = raw.declared[name].kind if name in raw.declared else None
        title = "index" if is_index and not profile.words else name
        return guess_kind(title, profile, declared, is_first=is_first, is_last=name == names[-1])

    def _numeric(self, name: str, profile: Profile, table_decimal: str | None) -> Column:
        if profile.holds_dates:
            if not any(trimmed(spelling)[:4].isdecimal() for spelling in profile.counts):
                raise self._origin.error(
                    f"to count {name!r} in days, write its dates year first, as in 2024-01-31: "
                    f"{next(iter(profile.counts))!r} could be read in more than one way."
                )
            return Days()
        if profile.words and not (profile.numbers or profile.has_stored_numbers or self._expected):
            raise self._origin.error(
                f"{name!r} cannot be numeric: it holds {listing(profile.words, 3)} and no number."
            )
        given, usual = self._options.decimal, self._raw.usual_decimal
        decimal = given or _commoner(profile.decimal_marks())
        if decimal is None and (decimal := table_decimal):
            thousands = "," if decimal == "." else "."
            grouped = (s for s, read in profile.numbers.items() if read.is_ambiguous)
            if example := next((s for s in grouped if thousands in s), None):
                self._origin.notice(
                    f"{example!r} in {name!r} is read with a thousands separator, since other "
                    f"columns have {decimal!r} as the decimal mark. --decimal overrides that."
                )
        return Numbers(self._missing, decimal, usual, given is not None)

    def _categorical(self, name: str, profile: Profile) -> Column:
        exact = self._options.keep_spellings
        if self._expected is not None:
            return Categories(self._given[name].states, self._missing, exact=exact)
        if profile.overflowed:
            raise self._origin.error(
                f"{name!r} has more than {MAX_STATES:,} different values, the limit for a "
                "categorical column. Group its rare values, or leave it out with --ignore."
            )
        declared = self._raw.declared.get(name)
        if declared and declared.states:
            states = [s for s in (*declared.states, *profile.counts) if s not in self._missing]
            return Categories(dict.fromkeys(states), self._missing, exact=True)
        groups = {s: [s] for s in profile.counts} if exact else group_spellings(profile.counts)
        self._report_states(name, groups)
        states = (
            sorted(groups, key=float) if all(map(PLAIN_NUMBER.fullmatch, groups)) else [*groups]
        )
        return Categories(states, self._missing, exact=exact)

    def _report_states(self, name: str, groups: dict[str, list[str]]) -> None:
        merged = [
            f"{listing(s for s in spellings if s != state)} as {state!r}"
            for state, spellings in groups.items()
            if len(spellings) > 1
        ]
        if merged:
            more = f" and {len(merged) - 4:,} more" * (len(merged) > 4)
            self._origin.notice(
                f"in {name!r}, read {'; '.join(merged[:4])}{more}. "
                "To keep such spellings apart, pass --keep-spellings."
            )
        for marker in filter(groups.__contains__, _PERHAPS_MISSING):
            self._origin.notice(
                f"{marker!r} is kept as a state in categorical columns. "
                f"If it means missing, pass --missing-values {shlex.quote(marker)}."
            )
        # Such as measurements with their unit, "170 cm".
        like_numbers = sum(state[:1].isdecimal() for state in groups) > MANY_NUMBERS
        if (like_numbers or len(groups) > _SUSPICIOUSLY_MANY_STATES) and name not in self._given:
            self._origin.notice(
                f"{name!r} has {len(groups):,} states, such as {listing(list(groups)[:3])}. "
                "If that is not meant, pass --numeric, --text or --ignore."
            )


def _commoner(marks: Counter[str]) -> str | None:
    return None if marks["."] == marks[","] else max(".,", key=marks.__getitem__)
