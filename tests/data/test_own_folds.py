import numpy as np
import pytest
from sklearn.model_selection import GroupKFold, LeaveOneGroupOut

from deap_depnet import InputError
from deap_depnet.data import resolve_folds


def test_every_form_gives_the_same_rows(small):
    masks = [(small.groups != one, small.groups == one) for one in small.participants]
    expected = [[np.flatnonzero(part).tolist() for part in pair] for pair in masks]
    splitter = LeaveOneGroupOut()
    generator = splitter.split(small.X, groups=small.groups)
    for folds in (None, np.int64(5), splitter, generator, masks, expected):
        found = resolve_folds(small, folds, whole_participants=True)
        assert [[part.tolist() for part in fold] for fold in found] == expected


@pytest.mark.parametrize(
    ("folds", "message"),
    [
        ([([0, 1], [45])], "rows '45', but they run 0 to 44"),
        ([([0, 1], [-1])], "rows '-1'"),
        ([([0], [20]), ([0, 1], [1, 20])], "fold 2 both trains and tests on the rows '1'"),
        ([([0, 1], [2])], "on the participants"),
        ([([0, 1], [])], "needs training rows and held-out rows"),
        ([([0.5], [20])], "whole row numbers"),
        ([([True], [False])], "a boolean for each row"),
        ([0, 1, 2], "must be a pair"),
        (iter([]), "no folds"),
        ("five", "must be a count"),
        (2.5, "must be a count"),
        (True, "folds"),
        (GroupKFold(9), "cannot divide"),
    ],
)
def test_bad_folds(small, folds, message):
    with pytest.raises(InputError, match=message):
        resolve_folds(small, folds, whole_participants=True)
