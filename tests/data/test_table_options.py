"""Each option that picks columns, rows or values, and the files that need them."""

import io

import numpy as np
import pandas as pd
import pytest

from deap_depnet import InputError, load
from deap_depnet.data import dataset, reading
from deap_depnet.data.loading import read_table
from deap_depnet.data.options import TableOptions

TABLE = """subject,status,gsr_mean,gsr_max,pulse [bpm],a:b,age
p1,low,1,2,60,0,30
p1,high,-999,3,0,1,30

p2,low,5,-999.0,70,2,40
p2,mid,7,8,80,.,40
"""
OPTIONS = {"label": "status", "group": "subject", "check": False}
ALL = ["gsr_mean", "gsr_max", "pulse [bpm]", "a:b", "age"]


@pytest.fixture
def read(tmp_path):
    def read(content=TABLE, name="table.csv", **options):
        (tmp_path / name).write_text(content)
        return load(tmp_path / name, **{"missing": "."} | OPTIONS | options)

    return read


@pytest.mark.parametrize(
    ("drop", "gone"),
    [
        ("GSR_*", ALL[:2]),
        ("gsr_ma?", ["gsr_max"]),
        ("*[bpm]", ["pulse [bpm]"]),
        ("a:b", ["a:b"]),
        ("gsr_max:a:b", ALL[1:4]),
        ("age:gsr_max", ALL[1:]),
        ("2:3", ALL[:2]),
        ("age, gsr_*", [*ALL[:2], "age"]),
        ([6, "gsr_max"], ["age", "gsr_max"]),
        (pd.Index(["age"]), ["age"]),
    ],
)
def test_columns_go_by_wildcard_range_or_list(read, drop, gone):
    assert read(drop=drop).feature_names == [name for name in ALL if name not in gone]


@pytest.mark.parametrize("drop", ["ecg_*", "age:height", "age,height", "9"])
def test_a_pattern_that_matches_nothing_is_refused(read, drop):
    with pytest.raises(InputError, match=r"--drop: .* has no column"):
        read(drop=drop)


def test_missing_values_everywhere_or_in_some_columns(read):
    gaps = np.isnan(read(missing=[-999, ".", "pulse*=0"]).X)
    assert np.argwhere(gaps).tolist() == [[1, 0], [1, 2], [2, 1], [3, 3]]
    with pytest.raises(InputError, match="row 3, column 'gsr_mean' has no label"):
        read(label="gsr_mean", task="regression", drop="status", missing=[-999, "."])


def test_rows_keep_their_numbers(read):
    data = read("A title\n" + TABLE)
    assert data.row_numbers.tolist() == [1, 2, 4, 5]
    assert (data.row_numbers + data.row_offset).tolist() == [3, 4, 6, 7]
    assert read(rows="3:5").row_numbers.tolist() == [2, 4]
    assert read(rows=":5").row_numbers.tolist() == [1, 2, 4]


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        (TABLE + ",,12,13,210,3,140\n", "2:6"),
        (TABLE + "Source: the lab\n", "2:6"),
        (TABLE.replace("age\n", "age\n,,uS,uS,bpm,,years\n"), "3:7"),
        ("p9,low,1,2,3,4,5\n" + TABLE, "3:"),
    ],
)
def test_the_rows_that_a_message_suggests_give_the_table(read, content, rows):
    with pytest.raises(InputError, match=f"--rows {rows}"):
        read(content)
    assert read(content, rows=rows).digest() == read().digest()


def test_rows_pick_the_second_of_two_tables_with_its_own_header(read):
    first = "subject,status,x,y\n" + "p1,a,1,2\n" * 100
    data = read(first + "\nsubject,status,y,x\np2,a,3,4\np3,b,5,6\n", rows="104:")
    assert (data.feature_names, data.X.tolist()) == (["y", "x"], [[3, 4], [5, 6]])


def test_wavelengths_are_names(read, rng):
    wavelengths = [f"{2.5 + 1.5 * k:.2f}" for k in range(12)]
    frame = pd.DataFrame(rng.random((4, 12)), columns=wavelengths)
    frame.insert(0, "status", list("abab"))
    frame.insert(0, "subject", list("ppqq"))
    content = frame.to_csv(index=False)
    assert read(content, label=1, group=0).feature_names == wavelengths
    assert read(content, drop=["3:17", "19"]).feature_names == ["2.50", "17.50"]
    with pytest.raises(InputError, match="no column '6'"):
        read(content, drop="6")
    with pytest.raises(InputError, match="no column 'state'"):
        read(content, label="state")


def test_a_first_row_that_may_be_data_needs_a_word(read):
    content = "id,kind,site,1,2\np,a,x,5,6\nq,b,x,7,8\n"
    options = {"label": 1, "group": 0, "drop": 2}
    with pytest.raises(InputError, match=r"--no-header .* --header"):
        read(content, **options)
    assert len(read(content, header=False, **options)) == 3
    assert len(read(content, header=True, label="kind", group="id", drop="site")) == 2


def test_with_no_header_nothing_moves(read):
    data = read("p,a,,,,\np,b,1,,3,4\nq,a,5,,7,8\n", header=False, label=1, group=0, drop=4)
    assert data.feature_names == ["2", "3", "5"]
    np.testing.assert_array_equal(data.X[:, 2], [np.nan, 4, 8])


def test_repeated_names_are_numbered(read):
    content = TABLE.replace("gsr_max", "gsr_mean")
    with pytest.raises(InputError, match="--drop 'gsr_mean#2'"):
        read(content)
    assert read(content, drop="gsr_mean#2").X[0].tolist() == [1, 60, 0, 30]
    assert read(content, drop="gsr_mean").feature_names == ALL[2:]
    with pytest.raises(InputError, match="'status#1', 'status#2'"):
        read(TABLE.replace("age", "status"))


def test_observations_in_columns(read):
    lines = [line.split(",") for line in TABLE.splitlines() if line]
    content = "\n".join(map(",".join, zip(*lines, strict=True)))
    with pytest.raises(InputError, match="--transpose"):
        read(content)
    assert read(content, transpose=True).digest() == read().digest()
    with pytest.raises(InputError, match="column 4, row 'age': 'old'"):
        read(content.replace("30,40", "30,old"), transpose=True)


def test_arff(read):
    content = """% A comment
@RELATION trial
@attribute subject {p1, p2}
@attribute 'heart rate' numeric
@attribute "status"{'very ill', well}

@DATA
p1, 60, 'very ill'
% Another, with a stray ' in it
p2,?,"well"
"""
    data = read(content, "trial.arff")
    assert (data.feature_names, data.y.tolist()) == (["heart rate"], ["very ill", "well"])
    np.testing.assert_array_equal(data.X, [[60], [np.nan]])
    with pytest.raises(InputError, match="sparse ARFF"):
        read(content + "{0 p1, 2 well}\n", "trial.arff")


def test_a_note_may_have_line_breaks_and_commas(read):
    content = 'subject,status,x,notes\np,a,1,"one,\ntwo" \nq,b,2,5" cuff\n'
    assert read(content, drop="notes").X.tolist() == [[1], [2]]


def test_labels_and_participants_stay_as_written(read):
    content = "subject,status,x\n01,007,1\n01,010,2\n1,007,3\n02,010,4\n"
    data = read(content)
    assert (data.classes.tolist(), data.groups.tolist()) == (["007", "010"], ["01"] * 3 + ["02"])
    with pytest.raises(InputError, match=r"'007', '7' differ only"):
        read(content.replace("1,007,3", "1,7,3"))
    assert read('subject,status,x\np,"1,000",1\nq,"2,000",2\n').y.tolist() == ["1,000", "2,000"]


def test_sets_by_option_and_by_file(read, tmp_path):
    sets = {"GSR": "gsr_*", "other": ["pulse*:age", "s*"]}
    with pytest.raises(InputError, match="--set other"):
        read(sets=sets)
    sets["other"] = ["pulse [bpm]:age", "s*"]
    assert read(sets=sets).feature_sets == {"GSR": ALL[:2], "other": ALL[2:]}
    (tmp_path / "ecg.csv").write_text("subject,qrs\np1,1\np1,2\np2,3\np2,4\n")
    data = load([tmp_path / "table.csv", tmp_path / "ecg.csv"], missing=".", **OPTIONS)
    assert data.feature_sets == {"table": ALL, "ecg": ["qrs"]}


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("subject,trial,y\np,2,1\np,1,2\nq,1,3\nq,2,4\n", "the column 'trial' is 1 in"),
        ("y,z\n1,1\n,\n2,2\n3,3\n4,4\n", "blank rows put"),
    ],
)
def test_a_join_that_the_label_cannot_check_is_checked_too(tmp_path, second, message):
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    paths[0].write_text("subject,status,trial,x\np,a,1,1\np,a,2,2\nq,b,1,3\nq,b,2,4\n")
    paths[1].write_text(second)
    with pytest.raises(InputError, match=message):
        load(paths, drop="trial", **OPTIONS)


def test_categories(read):
    content = (
        "subject,status,sex,site,x\np,a,Male,2,1\np,b,MALE,10.0,2\nq,a,female,10,3\nq,b,,2,4\n"
    )
    with pytest.raises(InputError, match="--drop sex"):
        read(content)
    data = read(content, categorical="s*")
    assert data.categories == {"sex": ["Male", "female"], "site": ["10", "2"]}
    np.testing.assert_array_equal(data.X[:, :2], [[0, 1], [0, 0], [1, 0], [np.nan, 1]])
    frame = pd.read_csv(io.StringIO(content), dtype={"sex": "category", "site": "category"})
    assert load(frame, **OPTIONS).digest() == data.digest()


def test_ordered_classes(read):
    with pytest.raises(InputError, match="--order"):
        read(task="ordinal")
    for order in ("LOW, mid,high", ["low", "mid", "high"]):
        assert read(task="ordinal", order=order).classes.tolist() == ["low", "mid", "high"]
    content = "subject;status;x\np;10,5;1\nq;2,5;2\n"
    assert read(content, task="ordinal").classes.tolist() == ["2,5", "10,5"]
    frame = pd.DataFrame({"subject": [1, 2], "x": [0.5, 1]})
    frame["status"] = pd.Categorical(["a", "b"], ["b", "a"], ordered=True)
    assert load(frame, task="ordinal", **OPTIONS).classes.tolist() == ["b", "a"]


def test_a_measurement(read):
    content = "subject;status;x\n" + "".join(f"p{k};{k},125;0,5\n" for k in range(1, 20))
    with pytest.raises(InputError, match="--task regression"):
        read(content)
    assert read(content, task="regression").y[:2].tolist() == [1.125, 2.125]
    with pytest.raises(InputError, match=r"row 3, column 'status': .* 'high'"):
        read(content.replace("p2;2,125", "p2;high"), task="regression")


def test_a_wildcard_trusts_only_features(tmp_path):
    (path := tmp_path / "t.csv").write_text(TABLE)
    options = TableOptions(label="status", group="subject", missing=".", trust="*s*")
    assert set(read_table(path, options).options.trust) == {"*s*", *ALL[:3]}


@pytest.mark.parametrize(
    "wrong",
    [
        {"trust": 3},
        {"drop": 1.5},
        {"drop": {"a": 1}},
        {"header": "no"},
        {"sets": ["a"]},
        {"sheet": 1},
        {"decimal": ";"},
        {"rows": "9:2"},
        {"rows": "all"},
        {"task": "numbers"},
        {"lable": "status"},
    ],
)
def test_a_wrong_option_is_named(read, wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        read(**wrong)


def test_the_limits_are_met_before_any_cell_is_parsed(read, monkeypatch):
    content = TABLE.replace("70", "lost")
    monkeypatch.setattr(dataset, "MAX_CELLS", 19)
    with pytest.raises(InputError, match="limit of 19 cells"):
        read(content)
    monkeypatch.setattr(reading, "MAX_ROWS", 3)
    with pytest.raises(InputError, match="limit of 3 rows"):
        read(content)


@pytest.mark.parametrize(
    ("name", "clean", "options"),
    [
        (
            "CTG.xls",
            "ctg",
            {"label": "NSP", "group": "FileName", "sheet": "Raw Data", "rows": "3:2128"}
            | {"drop": ["Date:LBE", "DR", "A:CLASS"]},
        ),
        (
            "FTIR_Spectra_olive_oils.csv",
            "olive_oil",
            {"label": "Wavenumbers", "group": "Sample Number:", "drop": "Group Code:"}
            | {"transpose": True},
        ),
        (
            "music-eeg-features.xlsx",
            "music_eeg",
            {"label": "label", "group": "subject no.", "drop": "var_F7#2"},
        ),
    ],
)
def test_files_as_their_owners_saved_them(real_data, name, clean, options):
    data = load(real_data / "as-saved" / name, check=False, **options)
    expected = pd.read_csv(real_data / "tables" / f"{clean}.csv")
    assert len(data.participants) == expected["group"].nunique()
    assert len(data) == len(expected)
    np.testing.assert_allclose(data.X[:, 0], expected.iloc[:, 2], rtol=1e-5)
