"""One participant under several IDs: in two spellings, or with a suffix for each recording."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from deap_depnet.data.leaks.finding import Leak, LeakKind
from deap_depnet.errors import listing

if TYPE_CHECKING:
    from deap_depnet.data.dataset import Dataset

Key = TypeVar("Key", bound=Hashable)

_PART = re.compile(r"(\d+)|([^\W\d_]+)")
_NUMBER = r"0*(\d+)"
_UP_TO_A_NUMBER = r"^(\D*\d+)"
_SEPARATORS = "_-./: "
_MOST_PARTS = 4
# With fewer stems, they are as likely to be sites or cohorts as people.
_FEWEST_STEMS = 4


def id_parts(name: str, keep_case: bool = False) -> tuple[tuple[int, str], ...]:
    """An ID's numbers and words, without padding or punctuation. They sort as people count."""
    text = unicodedata.normalize("NFKC", name if keep_case else name.casefold())
    digits_and_words = ((digits.lstrip("0"), word) for digits, word in _PART.findall(text))
    return tuple((-1, word) if word else (len(digits), digits) for digits, word in digits_and_words)


def split_participants(data: "Dataset", keep_case: bool) -> Leak | None:
    if data.groups.dtype.kind != "U":
        return None
    ids = data.participants.tolist()
    return _spellings(ids, keep_case) or _suffixes(data, ids)


def _spellings(ids: list[str], keep_case: bool) -> Leak | None:
    people = _gathered(ids, lambda name: id_parts(name, keep_case) or name)
    several = [names for names in people.values() if len(names) > 1]
    if not several:
        return None
    by_number = _by_pattern(ids, _NUMBER)
    mends = by_number is not None and sorted(by_number.values()) == sorted(people.values())
    problem = f"the participants {listing(several[0])} look like one person under two spellings"
    return _leak("spelling", problem, several, _NUMBER if mends else None)


def _suffixes(data: "Dataset", ids: list[str]) -> Leak | None:
    for pattern in _stem_patterns(ids):
        stems = _by_pattern(ids, pattern) or {}
        several = {stem: names for stem, names in stems.items() if len(names) > 1}
        if several and _stems_are_people(data, ids, several):
            names = list(several.values())
            problem = (
                f"the participants {listing(names[0], most=3)} look like one person with a suffix"
            )
            return _leak("suffix", problem, names, pattern)
    return None


def _stem_patterns(ids: list[str]) -> Iterator[str]:
    """Regexes for the start of an ID, shortest first."""
    text = "".join(ids)
    for parts in range(1, _MOST_PARTS + 1):
        for separator in _SEPARATORS:
            if separator in text:
                part = f"[^{separator}]+"
                mark = r"\." if separator == "." else separator
                yield f"^({part}{f'(?:{mark}{part})?' * (parts - 1)})"
    yield _UP_TO_A_NUMBER


def _stems_are_people(data: "Dataset", ids: list[str], several: dict[str, list[str]]) -> bool:
    """`several` has the IDs of each stem that has more than one."""
    if any(stem in names and re.search(r"\d", stem) for stem, names in several.items()):
        return True
    covered = sum(map(len, several.values()))
    if len(several) < _FEWEST_STEMS or covered < len(ids) / 2:
        return False
    if len(ids) >= 0.75 * len(data):
        return not _stems_are_classes(data, several)
    # People who each have several rows are told from their sessions only by being more.
    suffixes = {name.removeprefix(stem) for stem, names in several.items() for name in names}
    return covered >= 0.75 * len(ids) and len(several) > len(suffixes)


def _stems_are_classes(data: "Dataset", several: dict[str, list[str]]) -> bool:
    label_of = dict(zip(data.groups.tolist(), data.strata.tolist(), strict=True))
    pairs = {(stem, label_of[name]) for stem, names in several.items() for name in names}
    return len(pairs) == len(several) == len(np.unique(data.strata))


def _by_pattern(ids: list[str], pattern: str) -> dict[str, list[str]] | None:
    """The IDs gathered as --group-pattern would, or None if one does not match."""
    regex = re.compile(pattern)
    stems = {name: match[1] for name in ids if (match := regex.search(name))}
    return _gathered(ids, stems.__getitem__) if len(stems) == len(ids) else None


def _gathered(ids: list[str], key: Callable[[str], Key]) -> dict[Key, list[str]]:
    gathered = defaultdict(list)
    for name in ids:
        gathered[key(name)].append(name)
    return gathered


def _leak(kind: LeakKind, problem: str, people: list[list[str]], pattern: str | None) -> Leak:
    if len(people) > 1:
        problem += f", as do {len(people) - 1:,} more sets of IDs"
    everyone = tuple(name for names in people for name in names)
    return Leak(kind, problem, participants=everyone, pattern=pattern)
