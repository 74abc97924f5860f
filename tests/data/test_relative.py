import numpy as np
import pandas as pd
import pytest

from deap_depnet import Dataset, InputError, load_model, save_model, structure_toolbox
from deap_depnet.networks.editing import Editor

GROUPS, Y = np.arange(120) // 10, np.arange(120) % 2


def table(seed):
    """The label shifts `signal` by far less than participants differ."""
    rng = np.random.default_rng(seed)
    signal = 4 * Y + rng.normal(size=120) + rng.normal(0, 50, 12)[GROUPS]
    sex = pd.Categorical(np.array(["F", "M"])[GROUPS % 2])
    return pd.DataFrame({"sex": sex, "signal": signal, "noise": rng.random(120)})


@pytest.fixture(scope="module")
def model():
    toolbox = structure_toolbox(Dataset(table(0), Y, GROUPS).with_relative(), (4,))
    return toolbox.model(np.ones(len(toolbox.individual()), bool), epochs=1000)


def test_each_number_gains_its_z_score_within_the_participant():
    frame = table(0)
    data = Dataset(frame, Y, GROUPS, feature_sets={"body": ["sex", "signal"]}).with_relative()
    own = frame[["signal", "noise"]].groupby(GROUPS)
    expected = own.transform(lambda column: (column - column.mean()) / column.std(ddof=0))
    np.testing.assert_allclose(data.X[:, 3:], expected)
    assert data.feature_names[3:] == ["signal (relative)", "noise (relative)"]
    assert data.select("body").relative == {"signal (relative)": "signal"}


def test_no_other_participant_moves_them():
    frame = table(0)
    changed = pd.concat([frame[:10], table(1)[10:]])
    first, second = (Dataset(X, Y, GROUPS).with_relative().X[:10] for X in (frame, changed))
    assert np.array_equal(first, second)


def test_a_stored_model_makes_them_from_a_new_participants_rows(model, tmp_path):
    editor = Editor(model)
    editor.remove(0, 1)
    save_model(editor.build(), tmp_path)
    loaded, new = load_model(tmp_path), table(2)
    assert (loaded.columns, loaded.needs_groups) == (["sex", "noise", "signal"], True)
    assert (loaded.predict(new, GROUPS) == Y).mean() > 0.9
    prepared = Dataset(new, Y, GROUPS).with_relative().select(loaded.feature_names)
    assert np.array_equal(loaded.predict_proba(new, GROUPS), loaded.predict_proba(prepared.X))


def test_too_few_rows_are_refused(model):
    with pytest.raises(InputError, match="at least 4 rows of each participant, and '1' "):
        model.predict(table(2)[:13], GROUPS[:13])
    with pytest.raises(InputError, match="pass groups"):
        model.predict(table(2))
    with pytest.raises(InputError, match="at least 4 rows"):
        Dataset(table(0), Y, np.arange(120) // 2).with_relative()


def test_a_few_short_participants_can_still_be_trained_on():
    data = Dataset(table(0)[:112], Y[:112], GROUPS[:112]).with_relative()
    assert np.flatnonzero(np.isnan(data.X[:, 3])).tolist() == [110, 111]
