"""Name the wild cells of a table, and the new rows that a model cannot judge."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from deap_depnet.data.dataset import Dataset
from deap_depnet.data.scaling import DEFAULT_SCALING, Scaler, Scaling
from deap_depnet.errors import listing

EMPTY_ROW = "every feature is missing"
_CELLS_NAMED = 6


@dataclass(frozen=True)
class WildCells:
    """One entry a cell, from the top. `rows` are numbered as in the table's file.

    `fenced` says whether the scaling treats them as missing.
    """

    rows: tuple[int, ...]
    columns: tuple[str, ...]
    values: tuple[float, ...]
    fenced: bool

    def __len__(self) -> int:
        return len(self.rows)

    def sentence(self) -> str:
        """Empty if there are none."""
        if not self:
            return ""
        cells = list(zip(self.columns, self.values, self.rows, strict=True))[:_CELLS_NAMED]
        named = ", ".join(f"{name!r} is {value:g} in row {row}" for name, value, row in cells)
        rest = f" and {len(self) - len(cells):,} more" if len(self) > len(cells) else ""
        count = "1 cell lies" if len(self) == 1 else f"{len(self):,} cells lie"
        effect = (
            "Such cells count as missing."
            if self.fenced
            else 'This scaling lets such cells decide the result; "robust" does not.'
        )
        return f"{count} far outside the rest of the column: {named}{rest}. {effect}"


def wild_cells(data: Dataset, scaling: Scaling = DEFAULT_SCALING) -> WildCells:
    """The cells that are wild by the whole table's fences. Each fold fits fences of its own."""
    scaler = Scaler.of(data, scaling)
    rows, columns = np.nonzero(scaler.wild(data.X, data.groups))
    return WildCells(
        tuple((data.row_numbers[rows] + data.row_offset).tolist()),
        tuple(data.feature_names[column] for column in columns),
        tuple(data.X[rows, columns].tolist()),
        fenced=scaling in ("robust", "participant"),
    )


def row_doubts(
    X: np.ndarray, wild: np.ndarray, unseen: np.ndarray, names: Sequence[str]
) -> list[str]:
    """For each row, why a prediction should not be believed; or "".

    `wild` and `unseen` mark cells of `X`, and `names` are its columns.
    """
    gaps, features = np.isnan(X).sum(axis=1), np.array(names)
    doubts = [""] * len(X)
    for row in np.flatnonzero((wild | unseen).any(axis=1) | (2 * gaps >= len(names))):
        reasons = []
        if wild[row].any():
            reasons.append(f"far outside the training rows: {listing(features[wild[row]], most=3)}")
        if unseen[row].any():
            reasons.append(f"a category never seen: {listing(features[unseen[row]], most=3)}")
        if 2 * gaps[row] >= len(names):
            reasons.append(f"{gaps[row]} of {len(names)} features are missing")
        doubts[row] = EMPTY_ROW if gaps[row] == len(names) else "; ".join(reasons)
    return doubts
