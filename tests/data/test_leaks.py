import re
import warnings

import numpy as np
import pandas as pd
import pytest

from deap_depnet import Dataset, InputError, load, synthetic_study
from deap_depnet.data import LeakWarning
from deap_depnet.data.leaks import find_leaks, refuse_leaks

ROW = np.arange(120)
OWNER = ROW // 5
# Twelve controls, then twelve patients.
SORTED = OWNER // 12
IDS = np.array([f"p{k:02}" for k in OWNER])


def study(column=None, y=SORTED, groups=IDS, name="extra", task=None):
    X = pd.DataFrame(np.random.default_rng(1).normal(size=(len(y), 5))).add_prefix("f")
    if column is not None:
        X[name] = column
    return Dataset(X, y, groups, task=task, check=False)


def found(data, **options):
    return [(leak.kind, *leak.columns) for leak in find_leaks(data, **options)]


def shuffled(data, rng):
    return data.take(rng.permutation(len(data)))


COUNTERS = {
    "rows": lambda rng: ROW + 1,
    "rows, downward and with gaps": lambda rng: np.where(ROW % 30, -ROW / 4, np.nan),
    "participants": lambda rng: OWNER,
    "participants, by hundreds": lambda rng: 100 * SORTED + OWNER,
    "irregular numbers": lambda rng: np.cumsum(rng.integers(1, 40, 24))[OWNER],
    "a clock": lambda rng: np.cumsum(rng.exponential(size=120)),
    "dates": lambda rng: 1.7e9 + 1e7 * SORTED + rng.uniform(0, 1e7, 24)[OWNER],
}


@pytest.mark.parametrize("counter", COUNTERS)
def test_a_counter_is_found_only_where_the_label_follows_it(rng, counter):
    column = COUNTERS[counter](rng)
    assert found(study(column)) == [("counter", "extra")]
    assert found(shuffled(study(column), rng)) == [("counter", "extra")]
    assert found(study(column, y=rng.permutation(np.arange(24) % 2)[OWNER])) == []


def test_a_column_is_taken_for_an_id_by_its_name(rng):
    column = (1000 * SORTED + rng.permutation(999)[:24][OWNER]) * np.pi
    assert found(study(column, name="SampleID")) == [("counter", "SampleID")]
    assert found(study(column, name="lipid")) == []


def test_a_trial_number_is_found_where_the_order_of_labels_is_fixed(rng):
    trial, groups = ROW % 10 + rng.random(120), ROW // 10
    assert found(study(trial, y=ROW % 10 // 5, groups=groups)) == [("counter", "extra")]
    counterbalanced = (ROW % 10 // 5 + groups) % 2
    assert found(study(trial, y=counterbalanced, groups=groups)) == []


COPIES = {
    "rescaled": lambda rng, y: 7 - 2.5 * y + rng.normal(0, 1e-3, 120),
    "with gaps": lambda rng, y: np.where(ROW % 4, y, np.nan),
    "a few cells differ": lambda rng, y: np.where(ROW % 32 == 1, (y + 1) % 2, y),
    "zero for one class": lambda rng, y: (y > 0) * rng.uniform(1, 9, 120),
    "empty for one class": lambda rng, y: np.where(y > 0, rng.random(120), np.nan),
    "empty for one and some more": lambda rng, y: np.where(y * (ROW % 4), rng.random(120), np.nan),
    "a score that was cut": lambda rng, y: 14 * y + rng.integers(0, 14, 120),
    "a measurement that was cut": lambda rng, y: y + rng.random(120),
}


@pytest.mark.parametrize("y", [OWNER % 2, ROW % 2, ROW % 3], ids=["one label", "two", "three"])
@pytest.mark.parametrize("copy", COPIES)
def test_a_near_copy_of_the_label_is_found(rng, copy, y):
    assert found(study(COPIES[copy](rng, y), y)) == [("copy", "extra")]


def test_a_measurement_is_copied_in_other_units_or_in_levels(rng):
    y = rng.normal(37, 1, 120)
    for column in (1.8 * y + 32, -np.exp(y), y > 38, np.where(ROW % 40, y, 0)):
        assert found(study(column, y, task="regression")) == [("copy", "extra")]
    assert found(study(y + rng.normal(0, 0.3, 120), y, task="regression")) == []


@pytest.mark.parametrize("participants", [8, 24])
def test_strong_real_features_pass(rng, participants):
    groups = np.arange(5 * participants) // 5
    y = groups % 2
    for _ in range(30):
        noise = rng.normal(size=(participants, 4))[groups] + rng.normal(size=(len(y), 4))
        markers = noise / np.sqrt(2) + y[:, None] * [1, 2, 3, 3.5]
        counts = rng.poisson(0.1, (len(y), 10))
        assert found(Dataset(np.hstack([markers, counts]), y, groups, check=False)) == []


@pytest.mark.parametrize("copied", [3, 5, 120])
def test_rows_under_two_participants_are_found_despite_a_counter(copied):
    first = study(y=OWNER % 2)
    rows = np.append(ROW, ROW[:copied])
    X = np.column_stack([first.X[rows], np.arange(len(rows))])
    groups = np.append(OWNER, 100 + OWNER[:copied])
    (leak,) = find_leaks(Dataset(X, first.y[rows], groups, check=False))
    assert (leak.kind, set(leak.participants)) == ("repeats", set(map(str, groups[rows < copied])))


def test_coarse_rows_may_repeat_but_a_whole_participant_may_not(rng):
    answers = np.clip(np.round(rng.normal(1, 1.5, (120, 1)) + rng.normal(0, 0.5, (120, 12))), 0, 3)
    answers[::17] = np.nan
    assert found(Dataset(answers, OWNER % 2, OWNER, check=False)) == []
    answers[10:15] = answers[20:25]
    assert found(Dataset(answers, OWNER % 2, OWNER, check=False)) == [("repeats",)]


@pytest.mark.parametrize(
    ("kind", "spell"),
    [
        ("spelling", lambda owner, row: f"p{owner:0{2 + row % 2}}"),
        ("spelling", lambda owner, row: f"P-{owner}" if row == 7 else f"p{owner:02}"),
        ("suffix", lambda owner, row: f"p{owner}_{row % 5}"),
        ("suffix", lambda owner, row: f"study.{owner}.{min(row % 5, 3)}.wav"),
        ("suffix", lambda owner, row: f"p{owner}-{'pre' if row % 5 < 2 else 'post'}"),
        ("suffix", lambda owner, row: f"S{owner}{'ab'[row % 2]}"),
        ("suffix", lambda owner, row: f"p{owner}{' (2)' * (row == 7)}"),
    ],
)
def test_a_participant_under_two_ids_is_found_and_the_pattern_mends_it(kind, spell):
    ids = [spell(owner, row) for row, owner in enumerate(OWNER.tolist())]
    (leak,) = find_leaks(study(groups=ids))
    assert leak.kind == kind
    mended = [re.search(leak.pattern, name)[1] for name in ids]
    assert np.array_equal(pd.factorize(np.array(mended))[0], OWNER)


@pytest.mark.parametrize(
    "ids",
    [
        [f"{'cp'[k // 12]}{k % 12}" for k in OWNER],
        [f"site{k % 4}_{k // 4}" for k in OWNER],
        [f"site{k % 3}_{k}" for k in ROW],
        [f"sub-{k:03}" for k in ROW],
        [f"{k % 2 * 10 + 1}_{k // 2}" for k in OWNER],
        [chr(0x4E00 + k) for k in OWNER],
    ],
)
def test_ordinary_ids_pass(ids):
    assert found(study(groups=ids)) == []


def test_ids_may_differ_in_case_if_asked():
    data = study(groups=[f"{'Aa'[k % 2]}{k // 2}" for k in OWNER])
    assert (found(data), found(data, keep_case=True)) == ([("spelling",)], [])


def test_each_finding_names_its_way_out():
    data = study(ROW, groups=[f"p{k // 5}_{k % 5}" for k in ROW], name="Row no")
    ways = r"--group-pattern '\^.*--trust who .*Also.*--drop 'Row no', or --trust 'Row no'"
    with pytest.raises(InputError, match=ways):
        refuse_leaks(data, group="who")
    assert found(data, trust=["row  NO"]) == found(data, trust=["y"]) == [("suffix",)]
    assert found(data, trust=["who"], group="who") == [("counter", "Row no")]


def test_a_dataset_warns_once_at_the_users_line():
    X = study(ROW).X
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        data = Dataset(X, SORTED, IDS)
        data.take(ROW[10:]).select(["x5"]).shuffle_labels(0)
        Dataset(X, SORTED, IDS, trust=["x5"])
    assert [(one.category, one.filename) for one in caught] == [(LeakWarning, __file__)]
    assert "trust=['x5']" in str(caught[0].message)


def test_any_small_odd_table_can_be_checked(rng):
    cells = [0, 0, 1, 2, -0.0, np.nan, 1e150, 0.5]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for trial in range(150):
            rows = rng.integers(2, 30)
            X = rng.choice(rng.choice(cells, 3), (rows, rng.integers(1, 4)))
            y, groups = (rng.permutation(rows) % rng.integers(2, 9) for _ in range(2))
            data = Dataset(X, y, groups, task=["classes", "regression"][trial % 2], check=False)
            assert all("\n" not in leak.message for leak in find_leaks(data))


def test_the_synthetic_study_passes():
    assert [found(synthetic_study(seed=seed, signal=2)) for seed in range(5)] == [[]] * 5


def test_real_tables_pass(real_data):
    assert found(load(real_data / "depression-csv")) == []
    for path in (real_data / "tables").glob("*.csv"):
        table = pd.read_csv(path)
        task = "regression" if path.stem in ("thermal", "updrs") else "classes"
        data = Dataset(table.iloc[:, 2:], table["label"], table["group"], task=task, check=False)
        assert found(data) == [], path.stem
