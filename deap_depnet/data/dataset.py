"""A table of numeric features, with a label and a participant for each row."""

import copy
import hashlib
import json
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from deap_depnet.data.categories import check_codes, coded_frame, decoded_frame
from deap_depnet.data.labels import Label, Task, make_label
from deap_depnet.data.leaks import warn_of_leaks
from deap_depnet.data.shuffling import shuffled_rows
from deap_depnet.data.within import relative_values
from deap_depnet.errors import InputError, listing

if TYPE_CHECKING:
    import pandas as pd

MAX_ROWS = 100_000
MAX_FEATURES = 5_000
MAX_CELLS = 10_000_000
# Squares of larger values overflow, so they could not be scaled.
MAX_MAGNITUDE = 1e150


def check_size(rows: int, features: int, source: str = "the table") -> None:
    for count, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (features, MAX_FEATURES, "features"),
        (rows * features, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(f"{source} has more than the limit of {limit:,} {what}")


class Dataset:
    """A table of features, with a label and a participant for each row.

    Arrays and pandas objects are matched by position. To read a file, use `load`.

    Args:
        X: Rows × features, with NaN where a value is missing. It is kept as float64. Columns of
            pandas' category type are categories.
        y: Each row's label.
        groups: Each row's participant.
        feature_names: By default a DataFrame's columns, or else "x0", "x1", ...
        feature_sets: Names for groups of features, such as the study's signals.
        synthetic: Marks generated data, so that every result says so.
        task: "classes", "ordinal" or "regression", or another dataset's `label`. Left out, it
            means classes, and a label that looks like a measurement is refused.
        order: Ordered classes, from lowest to highest.
        weights: Each row's weight in training and in a search's scores.
        categories: For an array, the levels of each feature that is a category. Its cells hold
            their level's position, which is also how `X` keeps a DataFrame's categories.
        check: Give a `LeakWarning` if the table seems to give its label away.
        trust: What that check lets pass: features' names, or "groups" for the participants.
        row_numbers: The rows' numbers under the header of their file, from 1.
        row_offset: Added to those, it gives the number that messages use: a spreadsheet's, or by
            default the position from 0.

    Attributes:
        label: The kind of label.
        targets: Each row's index into `classes`, or its measurement.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        groups: Any,
        feature_names: Sequence[str] | None = None,
        *,
        feature_sets: Mapping[str, Sequence[str]] | None = None,
        synthetic: bool = False,
        task: Task | Label | None = None,
        order: Sequence[Any] | None = None,
        weights: Any = None,
        categories: Mapping[str, Sequence[str]] | None = None,
        check: bool = True,
        trust: Collection[str] = (),
        row_numbers: np.ndarray | None = None,
        row_offset: int = -1,
    ) -> None:
        if np.ndim(X) != 2 or 0 in np.shape(X):
            raise InputError(f"X must be rows × features, but its shape is {np.shape(X)}")
        rows, features = np.shape(X)
        check_size(rows, features)
        if feature_names is None:
            feature_names = getattr(X, "columns", [f"x{k}" for k in range(features)])
        self.feature_names = [str(name) for name in feature_names]
        if len(self.feature_names) != features:
            raise InputError(f"X has {features} features but {len(self.feature_names)} names")
        if repeated := [name for name, n in Counter(self.feature_names).items() if n > 1]:
            raise InputError(f"more than one feature is named {listing(repeated)}")

        self.categories = {name: list(map(str, own)) for name, own in (categories or {}).items()}
        if hasattr(X, "columns"):
            X, of_pandas = coded_frame(X.set_axis(self.feature_names, axis=1))
            self.categories |= of_pandas
        self.row_numbers = np.arange(1, rows + 1) if row_numbers is None else row_numbers
        self.row_offset = row_offset
        self.X = _numbers(X, self.feature_names, self.row_numbers + row_offset)
        for column in np.flatnonzero(self.feature_mask(list(self.categories))):
            name = self.feature_names[column]
            check_codes(name, self.X[:, column], self.categories[name])
        # The column from which each relative input was made.
        self.relative: dict[str, str] = {}
        self.y = _identifiers("y", y, rows)
        self.groups = _identifiers("groups", groups, rows)
        if task == "ordinal" and order is None:
            order = _category_order(y)
        self.label = task if isinstance(task, Label) else make_label(self.y, task, order)
        self.targets = self.label.encode(self.y)
        self.weights = None if weights is None else _weights(weights, rows)
        self.feature_sets = {name: list(names) for name, names in (feature_sets or {}).items()}
        self.synthetic = synthetic
        if len(self.participants) < 2:
            raise InputError(
                f"there is only one participant ({self.groups[0]}); at least 2 are needed, "
                "so that one can be held out"
            )
        if check:
            warn_of_leaks(self, trust)

    def __len__(self) -> int:
        return len(self.X)

    def __repr__(self) -> str:
        return f"<Dataset: {self.summary()}>"

    @property
    def participants(self) -> np.ndarray:
        """The distinct `groups`, sorted."""
        return np.unique(self.groups)

    @property
    def classes(self) -> np.ndarray:
        """The distinct labels: sorted, or in their own order. A measurement has none."""
        return self.label.classes

    @property
    def codes(self) -> np.ndarray:
        """Each row's index into `classes`."""
        return np.arange(len(self.classes))[self.targets]

    @property
    def strata(self) -> np.ndarray:
        """What folds are stratified by: the codes, or ranges of a measurement."""
        return self.label.strata(self.targets)

    def summary(self) -> str:
        """One line with the numbers of rows, features and participants, and the kind of label."""
        return (
            f"{'synthetic data, ' if self.synthetic else ''}{len(self):,} rows, "
            f"{self.X.shape[1]:,} features, {len(self.participants):,} participants, "
            f"{self.label.summary()}"
        )

    def digest(self) -> str:
        """A SHA-256 of the contents, whatever file format they came from."""
        contents: list[Any] = [self.feature_names, self.y.tolist(), self.groups.tolist()]
        # Only where they apply, so that the digests in stored runs stay true.
        if self.label.task != "classes":
            contents.append(self.label.description())
        if self.weights is not None:
            contents.append(self.weights.tolist())
        if self.categories:
            contents.append(self.categories)
        text = json.dumps(contents, default=str)
        return hashlib.sha256(text.encode() + self.X.astype("<f8").tobytes()).hexdigest()

    def take(self, rows: np.ndarray) -> "Dataset":
        """The `rows` at these positions. `classes` stays whole, so codes keep their meaning."""
        return self._replace(
            X=self.X[rows],
            y=self.y[rows],
            targets=self.targets[rows],
            groups=self.groups[rows],
            weights=None if self.weights is None else self.weights[rows],
            row_numbers=self.row_numbers[rows],
        )

    def extend(self, X: np.ndarray, groups: np.ndarray, codes: Any) -> "Dataset":
        """These rows, then the rows `X` of the participants `groups`, with the class `codes`."""
        codes = np.concatenate([self.codes, codes])
        return self._replace(
            X=np.vstack([self.X, X]),
            y=self.classes[codes],
            targets=codes,
            groups=np.concatenate([self.groups, groups]),
            weights=None if self.weights is None else np.append(self.weights, np.ones(len(X))),
            row_numbers=np.append(self.row_numbers, self.row_numbers.max() + 1 + np.arange(len(X))),
        )

    def select(self, features: str | Sequence[str] | np.ndarray) -> "Dataset":
        """Some `features`: a feature set's name, "ALL", feature names or a boolean mask."""
        if isinstance(features, str):
            sets = {"ALL": self.feature_names, **self.feature_sets}
            if features not in sets:
                raise InputError(f"no feature set is named {features!r}; there are {listing(sets)}")
            features = sets[features]
        keep = self.feature_mask(features)
        names = [name for name, kept in zip(self.feature_names, keep, strict=True) if kept]
        if not names:
            raise InputError("no feature is selected")
        chosen = set(names)
        sets = {k: [name for name in v if name in chosen] for k, v in self.feature_sets.items()}
        return self._replace(
            X=self.X[:, keep],
            feature_names=names,
            feature_sets={name: members for name, members in sets.items() if members},
            categories={name: own for name, own in self.categories.items() if name in chosen},
            relative={name: own for name, own in self.relative.items() if name in chosen},
        )

    def with_relative(self) -> "Dataset":
        """These features, then each number's z-score within its participant: "NAME (relative)".

        Nothing is fitted and no label is read. A model trained on the result needs several rows of
        each new participant, which cover the labels much as a training participant's do.
        """
        if self.relative:
            return self
        numbers = [name for name in self.feature_names if name not in self.categories]
        added = {name: f"{name} (relative)" for name in numbers}
        if taken := sorted(set(added.values()) & set(self.feature_names)):
            raise InputError(
                f"relative inputs would be named {listing(taken)}; rename the features"
            )
        check_size(len(self), self.X.shape[1] + len(added), "with relative inputs, the table")
        values = relative_values(self.X[:, self.feature_mask(numbers)], self.groups, spared=0.5)
        return self._replace(
            X=np.hstack([self.X, values]),
            feature_names=[*self.feature_names, *added.values()],
            feature_sets={
                title: members + [added[name] for name in members if name in added]
                for title, members in self.feature_sets.items()
            },
            relative={new: name for name, new in added.items()},
        )

    def frame(self) -> "pd.DataFrame":
        """The features as a DataFrame, with pandas' category type for the categories."""
        return decoded_frame(self.X, self.feature_names, self.categories)

    def feature_mask(self, features: Sequence[str] | Sequence[int] | np.ndarray) -> np.ndarray:
        """A boolean for each feature, from `features`: names, positions, or such a mask."""
        count = len(self.feature_names)
        if np.asarray(features).dtype == bool:
            if len(features) != count:
                raise InputError(f"a mask of {len(features)} cannot select from {count} features")
            return np.array(features)
        positions: dict[Any, int] = {k: k for k in range(count)}
        positions.update({name: k for k, name in enumerate(self.feature_names)})
        if unknown := [feature for feature in features if feature not in positions]:
            raise InputError(f"there is no feature {listing(unknown)}")
        return np.isin(np.arange(count), [positions[feature] for feature in features])

    def shuffle_labels(self, seed: int | Sequence[int]) -> "Dataset":
        """The same table with no link left between features and labels.

        Each participant takes another's labels, turned by some rows. `seed` fixes both choices.
        """
        rows = shuffled_rows(self.targets, self.groups, np.random.default_rng(seed))
        return self._replace(targets=self.targets[rows], y=self.y[rows])

    def _replace(self, **fields: Any) -> "Dataset":
        changed = copy.copy(self)
        vars(changed).update(fields)
        return changed


def as_numbers(X: Any) -> np.ndarray:
    """A float64 copy of an array or a DataFrame, with NaN for its gaps."""
    try:
        if hasattr(X, "columns"):
            X = X.to_numpy(dtype=np.float64, na_value=np.nan)
        # A DataFrame lies column by column, and a product would then round differently.
        return np.array(X, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"features must be numbers: {error}") from None


def _numbers(X: Any, names: Sequence[str], rows: np.ndarray) -> np.ndarray:
    kinds = X.dtypes.items() if hasattr(X, "columns") else ()
    if text := [name for name, kind in kinds if kind.kind not in "biuf"]:
        raise InputError(
            f"features must be numbers, but {listing(text)} are not; drop them, or make them "
            'categories with .astype("category")'
        )
    values = as_numbers(X)
    if (huge := np.abs(values) > MAX_MAGNITUDE).any():
        row, column = np.argwhere(huge)[0]
        raise InputError(
            f"feature {names[column]!r} is {values[row, column]} in row {rows[row]}; "
            "use a finite value, or NaN for a missing one"
        )
    return values


def _weights(values: Any, rows: int) -> np.ndarray:
    weights = np.asarray(values)
    if weights.shape != (rows,) or weights.dtype.kind not in "biuf":
        raise InputError(f"weights must have one number for each of the {rows} rows of X")
    if not ((weights >= 0).all() and 0 < weights.sum() < np.inf):
        raise InputError("weights must be finite and not negative, and they cannot be all zero")
    return weights.astype(np.float64)


def _category_order(y: Any) -> list[Any] | None:
    """The order that pandas keeps with ordered categories."""
    kind: Any = getattr(y, "dtype", None)
    return list(kind.categories) if getattr(kind, "ordered", False) else None


def _identifiers(name: str, values: Any, rows: int) -> np.ndarray:
    if np.shape(values) != (rows,):
        raise InputError(
            f"{name} must have one value for each of the {rows} rows of X, "
            f"but its shape is {np.shape(values)}"
        )
    array = np.array(values)
    if array.dtype.kind not in "biuU":
        import pandas as pd

        if (gaps := pd.isna(array)).any():
            raise InputError(f"{name} has no value in row {gaps.argmax()}")
    if array.dtype.kind == "O":
        array = np.array(array.tolist())
    return array.astype(str) if array.dtype.kind not in "biufU" else array
