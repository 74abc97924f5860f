"""Folds in any form that a user may give them, checked and turned into row numbers."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np

from deap_depnet.data.dataset import Dataset
from deap_depnet.data.folds import Fold, group_folds
from deap_depnet.errors import InputError, listing


@runtime_checkable
class Splitter(Protocol):
    """A scikit-learn cross-validator, such as `GroupKFold`."""

    def split(self, X: Any, y: Any, groups: Any) -> Iterable[Any]: ...

    def get_n_splits(self, X: Any, y: Any, groups: Any) -> int: ...


Folds: TypeAlias = int | Splitter | Iterable[Any] | None


def resolve_folds(
    data: Dataset, folds: Folds, seed: int = 0, whole_participants: bool = False
) -> list[Fold]:
    """The folds as row numbers.

    `folds` is a count or None, which go to `group_folds` with `seed`; a scikit-learn splitter,
    which gets the participants as `groups`; or any iterable of (train, test), each part being row
    numbers or a boolean mask. With `whole_participants`, nobody may be on both sides of a fold.
    """
    if folds is None:
        return group_folds(data, None, seed)
    if isinstance(folds, Integral):
        return group_folds(data, int(folds), seed)
    if isinstance(folds, Splitter):
        pairs = _split(data, folds)
    elif isinstance(folds, Iterable) and not isinstance(folds, str):
        pairs = list(folds)
    else:
        raise InputError(
            "folds must be a count, a scikit-learn splitter or pairs of (train, test) rows, "
            f"not {folds!r}"
        )
    if not pairs:
        raise InputError("there are no folds; a generator can be used only once, so pass a list")
    return [
        _checked_fold(data, pair, f"fold {number}", whole_participants)
        for number, pair in enumerate(pairs, start=1)
    ]


def _split(data: Dataset, splitter: Splitter) -> list[Any]:
    try:
        return list(splitter.split(data.X, data.strata, data.groups))
    except (TypeError, ValueError) as error:
        reason = " ".join(str(error).split())
        raise InputError(f"the splitter cannot divide these rows: {reason}") from None


def _checked_fold(data: Dataset, pair: Any, name: str, whole_participants: bool) -> Fold:
    try:
        train, test = map(np.asarray, pair)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a pair of (train, test) rows") from None
    fold = Fold(_row_numbers(train, len(data), name), _row_numbers(test, len(data), name))
    if len(rows := np.intersect1d(*fold)):
        raise InputError(f"{name} both trains and tests on the rows {listing(rows)}")
    if whole_participants:
        people = np.intersect1d(data.groups[fold.train], data.groups[fold.test])
        if len(people):
            raise InputError(
                f"{name} both trains and tests on the participants {listing(people)}, which would "
                "flatter the result; keep participants whole, as GroupKFold does"
            )
    return fold


def _row_numbers(part: np.ndarray, rows: int, name: str) -> np.ndarray:
    if part.dtype == bool and part.shape == (rows,):
        part = np.flatnonzero(part)
    if part.size == 0:
        raise InputError(f"every fold needs training rows and held-out rows, but {name} lacks one")
    if part.ndim != 1 or part.dtype.kind not in "iu":
        raise InputError(f"{name} must list whole row numbers, or have a boolean for each row")
    if len(outside := part[(part < 0) | (part >= rows)]):
        raise InputError(f"{name} has the rows {listing(outside)}, but they run 0 to {rows - 1}")
    return part.astype(np.int64)
