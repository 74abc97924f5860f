import warnings

import numpy as np
import pandas as pd
import pytest
import torch

from deap_depnet import Dataset, InputError, load_model, save_model, structure_toolbox
from deap_depnet.data import SCALINGS, Scaler, group_folds
from deap_depnet.data.leaks import find_leaks
from deap_depnet.networks.editing import Editor
from deap_depnet.training.splits import make_splits

GROUPS = np.arange(240) // 4
SITES = np.array(list("abcdef"))[GROUPS % 6]


def table(site=SITES):
    noise = np.random.default_rng(0).normal(size=(240, 2))
    return pd.DataFrame({"first": noise[:, 0], "site": pd.Categorical(site), "last": noise[:, 1]})


def trained(data, scaling="robust"):
    toolbox = structure_toolbox(data, (8,), scaling=scaling)
    return toolbox.model(np.ones(len(toolbox.individual()), bool), epochs=1500)


@pytest.fixture(scope="module")
def study():
    """Alternate sites lean to opposite classes, so their codes say nothing by their order."""
    y = np.isin(SITES, list("bdf")) ^ (np.arange(240) % 23 == 0)
    return Dataset(table(), y, GROUPS, check=False)


def test_a_category_is_one_column_that_comes_back_as_it_was():
    frame = table(np.where(np.arange(240) % 9, SITES, None))
    data = Dataset(frame, GROUPS % 5 > 2, GROUPS)
    assert (data.X.shape, data.categories) == ((240, 3), {"site": list("abcdef")})
    pd.testing.assert_frame_equal(data.frame(), frame)
    assert data.select(["last"]).categories == {}
    renamed = frame.assign(site=frame["site"].cat.rename_categories(str.upper))
    assert Dataset(renamed, data.y, GROUPS).digest() != data.digest()


@pytest.mark.parametrize(
    ("categories", "message"),
    [
        ({"x0": ["a", "b"]}, "a level's position"),
        ({"x0": ["a", "a", "b"]}, "distinct levels"),
        ({"x0": range(2000)}, "Is it an ID"),
        ({"nope": ["a"]}, "no feature 'nope'"),
    ],
)
def test_wrong_codes_are_refused(categories, message):
    with pytest.raises(InputError, match=message):
        Dataset((GROUPS % 3)[:, None], GROUPS % 2, GROUPS, categories=categories)


@pytest.mark.parametrize("task", ["classes", "regression"])
def test_levels_are_ordered_by_their_labels(rng, task):
    leaning = np.array([3, 0, 5, 1, 4, 2])
    y = leaning[GROUPS % 6] + rng.normal(0, 0.1, 240)
    y = y if task == "regression" else 2 * leaning[GROUPS % 6] > GROUPS // 6
    (_, encoding, _) = Scaler.of(Dataset(table(), y, GROUPS, task=task, check=False)).encodings
    assert list(encoding.values()) in ((leaning / 5).tolist(), ((5 - leaning) / 5).tolist())


def test_held_out_labels_and_levels_reach_no_fold(study, rng):
    for fold in group_folds(study, 3):
        y, site = study.y.copy(), SITES.copy()
        y[fold.test], site[fold.test[0]] = rng.permutation(y[fold.test]), "A"
        other = Dataset(table(site), y, GROUPS, check=False)
        (ours,), (theirs,) = (make_splits(data, [fold]) for data in (study, other))
        assert np.array_equal(ours.train_x, theirs.train_x)
        assert np.array_equal(ours.held_x[1:], theirs.held_x[1:])
        assert theirs.held_x[0, 1] == 0


@pytest.mark.parametrize("levels", [60, 20])
def test_many_levels_of_noise_cannot_spell_out_the_training_labels(rng, levels):
    spelled = 0
    for _ in range(20):
        y = rng.permutation(60)[GROUPS] % 2
        data = Dataset(table(GROUPS % levels), y, GROUPS, check=False)
        spelled += Scaler.of(data).transform(data.X)[:, 1].any()
    assert spelled <= 3


def test_many_levels_with_a_signal_keep_it():
    y = (GROUPS % 20 % 3 == 0) ^ (GROUPS == 7)
    data = Dataset(table(GROUPS % 20), y, GROUPS, check=False)
    assert abs(np.corrcoef(Scaler.of(data).transform(data.X)[:, 1], y)[0, 1]) > 0.7


@pytest.mark.parametrize("scaling", SCALINGS)
def test_a_model_encodes_as_its_training_did(study, scaling):
    model = trained(study, scaling)
    inside = model.scaling(torch.tensor(study.X), GROUPS).float().numpy()
    assert np.array_equal(inside, Scaler.of(study, scaling).transform(study.X, GROUPS))


def test_a_stored_model_reads_levels_by_name_and_flags_new_ones(study, tmp_path):
    editor = Editor(trained(study))
    editor.remove(0, 0)
    save_model(editor.build(), tmp_path)
    model, new = load_model(tmp_path), table().assign(site=SITES.tolist())
    assert (model.feature_names, model.categories) == (["site", "last"], study.categories)
    assert (model.predict(new[::-1]) == study.y[::-1]).mean() > 0.9

    new = pd.DataFrame({"site": ["a", "elsewhere", None], "last": 0.5})
    with pytest.warns(UserWarning, match="never seen in training.*'site'"):
        _, unseen, missing = model.predict_proba(new)
    assert np.array_equal(unseen, missing)
    assert model.doubts(new)[:2] == ["", "a category never seen: 'site'"]


def test_numbers_as_levels_survive_becoming_floats(study):
    model = trained(Dataset(table(10 * (GROUPS % 6)), study.y, GROUPS, check=False))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert (model.predict(table().assign(site=10.0 * (GROUPS % 6))) == study.y).mean() > 0.9


def test_a_category_that_refines_the_label_is_a_leak_and_an_id_is_not(study):
    refined = Dataset(table(), np.isin(SITES, list("bdf")), GROUPS, check=False)
    assert [leak.columns for leak in find_leaks(refined)] == [("site",)]
    assert find_leaks(study) == []
    assert find_leaks(Dataset(table(GROUPS * 7 % 60), GROUPS // 30, GROUPS, check=False)) == []
