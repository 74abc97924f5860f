"""The columns that an option means: by name, position, wildcard, range or list."""

import re
import shlex
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from deap_depnet.data.headers import TRANSPOSED
from deap_depnet.data.numbers import rough_number
from deap_depnet.data.options import Name
from deap_depnet.data.sheets import Sheet, name_key
from deap_depnet.errors import InputError, listing

# A column among joined files: its sheet, and its position there.
Place = tuple[Sheet, int]


def column_named(sheet: Sheet, name: str) -> int | None:
    """By name alone: a feature called "3" must not match whatever column is third."""
    return _only(sheet, name, sheet.named(name))


def find_column(sheets: Sequence[Sheet], name: Name | None, option: str) -> list[Place]:
    """One column, such as the label, in every sheet that has it."""
    if name is None:
        return []
    found = [(sheet, _only(sheet, str(name), _single(sheet, str(name)))) for sheet in sheets]
    places = [(sheet, column) for sheet, column in found if column is not None]
    if not places:
        raise _not_found(sheets[0], str(name), option)
    return places


def find_columns(
    sheets: Sequence[Sheet], patterns: Iterable[Name], option: str | None
) -> list[Place]:
    """All that the patterns match. Those of an `option` must each match, so no typo can pass."""
    places: list[Place] = []
    for pattern in map(str, patterns):
        found = [(sheet, column) for sheet in sheets for column in _matching(sheet, pattern)]
        if not found and "," in pattern:
            found = find_columns(sheets, [own for own in pattern.split(",") if own.strip()], option)
        if option and not found:
            raise _not_found(sheets[0], pattern, option)
        places += found
    return places


def _matching(sheet: Sheet, pattern: str) -> list[int]:
    """A real name comes first, so names may hold the characters that patterns use."""
    return _single(sheet, pattern) or _wildcard(sheet, pattern) or _range(sheet, pattern)


def repeat_option(option: str, names: Sequence[str]) -> str:
    """Ready to paste, such as `--drop a --drop 'b c'`."""
    return " ".join(f"{option} {shlex.quote(name)}" for name in names[:20])


def _single(sheet: Sheet, name: str) -> list[int]:
    if named := sheet.named(name):
        return named
    if not re.fullmatch(r"\d{1,9}", name.strip()) or int(name) >= len(sheet.names):
        return []
    # Among wavelengths, 500 is a wavelength that is not there, and not the 500th column.
    axis = _axis(sheet).values()
    return [] if len(axis) > 1 and min(axis) < int(name) < max(axis) else [int(name)]


def _wildcard(sheet: Sheet, pattern: str) -> list[int]:
    if not {"*", "?"} & set(pattern):
        return []
    # Brackets hold units far more often than a choice of letters.
    glob = name_key(pattern).replace("[", "[[]")
    return [k for k, name in enumerate(sheet.names) if fnmatchcase(name_key(name), glob)]


def _range(sheet: Sheet, pattern: str) -> list[int]:
    """Both ends are included. Among names that are numbers, the ends need not be names."""
    for colon in re.finditer(":", pattern):
        ends = pattern[: colon.start()].strip(), pattern[colon.end() :].strip()
        limits = sorted(number for end in ends if (number := rough_number(end)) is not None)
        if len(limits) == 2 and not all(map(sheet.named, ends)):
            inside = [k for k, value in _axis(sheet).items() if limits[0] <= value <= limits[1]]
            if inside:
                return inside
        first, last = (_only(sheet, end, _single(sheet, end)) for end in ends)
        if first is not None and last is not None:
            return list(range(min(first, last), max(first, last) + 1))
    return []


def _axis(sheet: Sheet) -> dict[int, float]:
    numbers = enumerate(map(rough_number, sheet.titles))
    return {column: number for column, number in numbers if number is not None}


def _only(sheet: Sheet, name: str, matches: list[int]) -> int | None:
    if len(matches) > 1:
        raise InputError(
            f"{sheet.source} has more than one column named {name!r}; they go by "
            f"{listing(sheet.names[k] for k in matches)}"
        )
    return matches[0] if matches else None


def _not_found(sheet: Sheet, name: str, option: str) -> InputError:
    if not sheet.transposed and name_key(name) in map(name_key, sheet.columns[0].texts()):
        return InputError(f"{option}: {name!r} starts a row, so {sheet.source} {TRANSPOSED}")
    return InputError(
        f"{option}: {sheet.source} has no column {name!r}; its columns are {listing(sheet.names)}"
    )
