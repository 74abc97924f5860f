"""Features that are categories. Each stays one column, and a network sees it as one number.

In an array, a cell holds its *code*: the position of its level in the column's list of levels.
An *encoding* gives each level a number from 0 to 1, or None if no training row had it.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from deap_depnet.errors import InputError

Encoding = dict[str, float | None]

MAX_LEVELS = 1000
UNSEEN = -1
# With more levels than this, chance alone could line them up with the training labels.
_FEW_LEVELS = 8
_SIGNIFICANT = 0.05


class Lookup(NamedTuple):
    """A table's encodings as arrays: column `columns[k]` has `counts[k]` levels from `starts[k]`.

    The last of `values` is NaN, for anything that is no code.
    """

    columns: Any
    starts: Any
    counts: Any
    values: Any

    @classmethod
    def of(cls, encodings: Sequence[Encoding]) -> "Lookup":
        columns = np.flatnonzero([len(encoding) for encoding in encodings])
        counts = np.array([len(encoding) for encoding in encodings if encoding], dtype=np.int64)
        values = [value for encoding in encodings for value in encoding.values()]
        return cls(columns, counts.cumsum() - counts, counts, np.array([*values, None], float))


def encode(library: Any, X: Any, lookup: Lookup) -> Any:
    """`X` with numbers for its codes, in `library`: NumPy or PyTorch."""
    if len(lookup.columns) == 0:
        return X
    codes = X[:, lookup.columns]
    valid = (codes >= 0) & (codes < lookup.counts) & (codes == library.floor(codes))
    places = library.where(valid, codes + lookup.starts, len(lookup.values) - 1)
    encoded = X * 1.0
    encoded[:, lookup.columns] = lookup.values[library.asarray(places, dtype=library.int64)]
    return encoded


def fit_encoding(
    codes: np.ndarray, levels: Sequence[str], truth: np.ndarray, groups: np.ndarray
) -> Encoding:
    """Evenly spaced numbers, in the order of the levels' labels. `truth` is `Label.truth`."""
    known = ~np.isnan(codes)
    seen, level = np.unique(codes[known].astype(np.int64), return_inverse=True)
    ranks = np.arange(len(seen)) if len(seen) <= 2 else _ranks(level, truth[known], groups[known])
    numbers = dict(zip(seen.tolist(), (ranks / ranks.max(initial=1)).tolist(), strict=True))
    return {name: numbers.get(code) for code, name in enumerate(levels)}


def _ranks(level: np.ndarray, truth: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Levels that only one participant has share a rank, or they would name that person's label."""
    owner = np.unique(groups, return_inverse=True)[1]
    # A participant counts once in a level, however many rows they have there.
    _, firsts, unit = np.unique(level * len(level) + owner, return_index=True, return_inverse=True)
    labels = _means(truth, unit)
    labels -= labels.mean(axis=0)
    people = np.bincount(level[firsts])
    pooled = np.unique(np.where(people > 1, np.arange(len(people)), -1), return_inverse=True)[1]
    unit_level = pooled[level[firsts]]
    means, sizes = _means(labels, unit_level), np.bincount(unit_level)
    if len(sizes) > _FEW_LEVELS and not _levels_differ(labels, means, sizes):
        return np.zeros(len(people))
    # With several classes, order by the one direction in which the levels differ most.
    direction = np.linalg.eigh((means.T * sizes) @ means)[1][:, -1].round(6)
    direction *= np.sign(direction[np.abs(direction).argmax()])
    scores = (means @ direction * sizes / (sizes + 1)).round(12)
    return np.argsort(np.argsort(scores, kind="stable"))[pooled]


def _means(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    sums = np.column_stack([np.bincount(group, column) for column in values.T])
    return sums / np.bincount(group)[:, None]


def _levels_differ(centred: np.ndarray, means: np.ndarray, sizes: np.ndarray) -> bool:
    """An analysis of variance, over all of the label's columns."""
    from scipy.special import fdtri

    between = sizes @ np.square(means).sum(axis=1)
    within = np.square(centred).sum() - between
    columns = max(centred.shape[1] - 1, 1)
    above, below = columns * (len(sizes) - 1), columns * (len(centred) - len(sizes))
    return bool(between / above > within / below * fdtri(above, below, 1 - _SIGNIFICANT))


def coded_frame(
    frame: Any, categories: Mapping[str, Sequence[str]] | None = None
) -> tuple[Any, dict[str, list[str]]]:
    """A DataFrame with codes in place of its categories, and each of those columns' levels.

    Given a model's `categories`, it codes those columns whatever their type, and a level that is
    not listed becomes `UNSEEN`. Otherwise it codes the columns of pandas' category type.
    """
    import pandas as pd

    coded, found = frame.copy(deep=False), {}
    for place, (title, kind) in enumerate(frame.dtypes.items()):
        name = str(title)
        if kind == "category" if categories is None else name in categories:
            codes, values = pd.factorize(frame.iloc[:, place])
            levels = map(_text, kind.categories) if categories is None else categories[name]
            found[name] = list(dict.fromkeys(levels))
            places = {level: code for code, level in enumerate(found[name])}
            # pandas gives a gap the code -1, which picks the last of these.
            recoded = np.array([*(places.get(_text(value), UNSEEN) for value in values), np.nan])
            coded.isetitem(place, recoded[codes])
    return coded, found


def decoded_frame(
    X: np.ndarray, names: Sequence[str], categories: Mapping[str, Sequence[str]]
) -> Any:
    """The reverse of `coded_frame`, for an array whose columns are `names`."""
    import pandas as pd

    frame = pd.DataFrame(X, columns=list(names))
    for name, levels in categories.items():
        codes = frame[name].fillna(UNSEEN).to_numpy(np.int64)
        frame[name] = pd.Categorical.from_codes(codes, pd.Index(levels))
    return frame


def check_codes(name: str, codes: np.ndarray, levels: Sequence[str]) -> None:
    if len(levels) > MAX_LEVELS:
        raise InputError(
            f"the category {name!r} has {len(levels):,} levels; the limit is {MAX_LEVELS:,}. "
            "Is it an ID, or a measurement?"
        )
    valid = np.isnan(codes) | np.isin(codes, np.arange(len(levels)))
    if len(set(levels)) < len(levels) or not valid.all():
        raise InputError(
            f"the category {name!r} needs distinct levels, and cells that hold a level's position "
            "among them, or NaN"
        )


def _text(level: Any) -> str:
    """A gap in a column of whole numbers makes them floats, but they are the same levels."""
    whole = isinstance(level, float | np.floating) and float(level).is_integer()
    return str(int(level) if whole else level)
