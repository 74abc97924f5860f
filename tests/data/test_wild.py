import numpy as np

from deap_depnet import Dataset, MaskedMLP
from deap_depnet.data import Scaler
from deap_depnet.data.wild import EMPTY_ROW, wild_cells
from deap_depnet.networks import Architecture


def test_wild_cells_are_named_as_their_file_numbers_them(small):
    assert wild_cells(small).sentence() == ""
    X = small.X.copy()
    X[3, 1], X[[7, 20], 0] = 12345, -999
    data = Dataset(X, small.y, small.groups, row_offset=1).take(np.arange(2, 45))
    cells = wild_cells(data)
    assert (cells.rows, cells.columns) == ((5, 9, 22), ("x1", "x0", "x0"))
    assert "'x1' is 12345 in row 5, 'x0' is -999 in row 9" in cells.sentence()
    assert "lets such cells decide" in wild_cells(data, "zscore").sentence()


def test_a_model_says_which_rows_it_cannot_judge(small):
    model = MaskedMLP(Architecture(10, (), 3), scaler=Scaler.fit(small.X, None))
    X = small.X[:5].copy()
    X[0, 0], X[1], X[2, 4], X[3, 2:] = np.nan, np.nan, -999, np.nan
    assert model.doubts(X) == [
        "",
        EMPTY_ROW,
        "far outside the training rows: 'x4'",
        "8 of 10 features are missing",
        "",
    ]
