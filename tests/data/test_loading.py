import numpy as np
import pandas as pd
import pytest

from deap_depnet import InputError, load
from deap_depnet.data.loading import STUDY_FILES
from deap_depnet.data.new_rows import NewRows
from deap_depnet.data.options import TableOptions

CLEAN = """subject,Größe,status,rate
p1,1.5,mild,10
p1,2.25,severe,
p2,-0.125,mild,30
p2,1234.5,severe,40
p2,0.5,mild,50
"""
VALUES = [[1.5, 10], [2.25, np.nan], [-0.125, 30], [1234.5, 40], [0.5, 50]]
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
OPTIONS = {"label": "status", "group": "subject"}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load(path, **OPTIONS | options)

    return read


def assert_clean(data):
    np.testing.assert_array_equal(data.X, VALUES)
    assert data.y.tolist() == ["mild", "severe", "mild", "severe", "mild"]
    assert data.groups.tolist() == ["p1", "p1", "p2", "p2", "p2"]
    assert data.feature_names == ["Größe", "rate"]


SAVED_FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": SEMICOLONS,
    "grouped thousands": SEMICOLONS.replace("1234,5", "1.234,5"),
    "quoted thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "byte-order mark": "\ufeff" + CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n,,,\n\n"),
    "title": "Trial 7, spring\n\n" + CLEAN,
    "padded title": "Trial 7;;;\n;;;\n" + SEMICOLONS,
    "title with commas": "Trial 7, spring, site B, final\n" + CLEAN,
    "separator hint": "sep=;\n" + SEMICOLONS,
    "stray spaces": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "letter case": CLEAN.replace("status", "STATUS").replace("p2,0.5,mild", "P2,0.5,Mild"),
    "blank columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "invisible differences": CLEAN.replace("ö", "o\u0308").replace("p2,0.5", "p2\u200b,0.5"),
    "missing marker": CLEAN.replace("severe,\n", "severe,NA\n"),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, form):
    assert_clean(read(SAVED_FORMS[form]))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_and_then_read(read, encoding):
    with pytest.raises(InputError, match="--encoding"):
        read(CLEAN.encode(encoding))
    assert_clean(read(CLEAN.encode(encoding), encoding=encoding))


def test_workbooks_and_dataframes(read, tmp_path):
    read(CLEAN)
    frame, path = pd.read_csv(tmp_path / "table.csv"), tmp_path / "book.XLSX"
    assert_clean(load(frame, **OPTIONS))
    assert_clean(load(frame.set_index("subject"), **OPTIONS))
    with path.open("wb") as file, pd.ExcelWriter(file, engine="openpyxl") as book:
        frame.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        book.sheets["Data"]["A1"] = "Trial 7"
        frame.iloc[:2].to_excel(book, sheet_name="Pilot")
    with pytest.raises(InputError, match=r"several sheets.*'Data', 'Pilot'"):
        load(path, **OPTIONS)
    assert_clean(load(path, sheet="data", **OPTIONS))


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        (CLEAN.splitlines()[0], {}, "no rows"),
        (CLEAN, {"group": None}, "--group .* --independent-rows"),
        (CLEAN, {"label": None}, "pass --label"),
        (CLEAN, {"label": "state"}, "no column 'state'"),
        (CLEAN, {"label": "subject"}, "same column"),
        (CLEAN, {"group": None, "independent_rows": True}, "--drop subject"),
        (CLEAN, {"group_pattern": "q(.)"}, "row 2, column 'subject': 'p1' does not match"),
        (CLEAN.replace("30", "lost"), {}, "table.csv, row 4, column 'rate': 'lost'"),
        (CLEAN.replace("30", "3_0"), {}, "row 4, column 'rate': '3_0'"),
        (CLEAN.replace("30", "inf"), {}, "row 4, column 'rate': 'inf' is not a finite"),
        (CLEAN.replace("30", "1e200"), {}, r"'rate' is 1e\+200 in row 4"),
        (CLEAN.replace(",30", ""), {}, "row 4 has 3 cells where 4"),
        (CLEAN.replace("30", "30,5"), {}, "row 4 has 5 cells where 4"),
        (CLEAN.replace("mild,30", ",30"), {}, "row 4, column 'status' has no label"),
        (CLEAN.replace("Größe", ""), {}, "no name for column '1'"),
        (CLEAN.replace("rate", "Größe"), {}, "more than one column"),
        (CLEAN.replace("mild", "Aa").replace("severe", "aa"), {}, "--keep-case"),
        (CLEAN.replace("severe", "mild"), {}, "only one class"),
        (CLEAN.replace("p2", "p1"), {}, "only one participant"),
        ("subject;status;x\na;u;1,234\nb;v;2,500\n", {}, "--decimal"),
        ("subject;status;x\na;u;1.200\nb;v;15\n", {}, "--decimal"),
        ("1,0,0.5\n2,1,0.7\n3,1,0.1\n", {"label": "1", "group": "0"}, "--no-header"),
    ],
)
def test_bad_input_gets_one_line_that_names_the_cause(read, content, options, message):
    with pytest.raises(InputError, match=message) as caught:
        read(content, **options)
    assert "\n" not in str(caught.value)


def test_options_settle_what_is_ambiguous(read):
    content = "subject;status;x\na;Aa;1,234\nb;aa;2,500\n"
    assert read(content, decimal=",", keep_case=True).X.tolist() == [[1.234], [2.5]]
    data = read(content, decimal=".", keep_case=True)
    assert data.X.tolist() == [[1234], [2500]]
    assert data.classes.tolist() == ["Aa", "aa"]


def test_a_true_number_is_never_read_as_thousands():
    frame = pd.DataFrame({"subject": [1, 2], "status": [0, 1], "x": [1.234, 2.5e-10]})
    assert load(frame, **OPTIONS).X.tolist() == [[1.234], [2.5e-10]]
    mixed = frame.assign(x=[1.234, "1.234"], y="1,5", z="2,5")
    assert load(mixed, **OPTIONS).X.tolist() == [[1.234, 1.5, 2.5], [1234, 1.5, 2.5]]


def test_very_wide_tables_load_and_wider_ones_are_refused(read):
    def table(features):
        names = [f"a_rather_long_feature_name_{k}" for k in range(features)]
        rows = [
            ["subject", "status", *names],
            ["a", "u"] + ["1"] * features,
            ["b", "v"] + ["2"] * features,
        ]
        return "\n".join(map(",".join, rows))

    assert read(table(5000)).X.shape == (2, 5000)
    with pytest.raises(InputError, match="limit of 5,000 features"):
        read(table(6000))


def test_no_header_keeps_a_first_row_that_is_mostly_gaps(read):
    content = "a_1,0.,,,,7\na_2,1.,1,2,3,4\nb_1,1.0,5,6,7,8\n"
    data = read(content, header=False, label="1", group="0", group_pattern="(.*)_", drop=["3"])
    assert (data.y.tolist(), data.groups.tolist()) == ([0, 1, 1], ["a", "a", "b"])
    assert data.feature_names == ["2", "4", "5"]


def test_new_rows_are_matched_by_name(tmp_path):
    (path := tmp_path / "new.csv").write_text("note,RATE,größe\nhello,3,4.5\n")
    names = ["Größe", "rate"]
    assert NewRows(path, names, TableOptions()).features(names, {}).tolist() == [[4.5, 3]]
    with pytest.raises(InputError, match="needs the columns '1'"):
        NewRows(path, ["rate", "1"], TableOptions())


@pytest.fixture
def study(tmp_path):
    for k, stem in enumerate(STUDY_FILES.values()):
        rows = [f"p{row // 2},{row % 2},{10 * k + row}" for row in range(4)]
        (tmp_path / f"{stem}.csv").write_text("\n".join([f",depr_label,f{k}", *rows]))
    return tmp_path


def test_the_studys_files_join_row_by_row(study):
    data = load(study)
    assert data.X[3].tolist() == [3, 13, 23]
    assert data.select("ST").feature_names == ["f1"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("p1,0", "p0,0", "the participant is p1 in .*row 4, but p0"),
        ("p1,0", "p1,1", "the label is 0 in .*row 4, but 1"),
        ("\np1,1,23", "", "has 4 rows and .* has 3"),
    ],
)
def test_files_that_disagree_are_refused(study, old, new, message):
    path = study / "pupil_features.csv"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        load(study)


def test_a_missing_file_is_named(study):
    (study / "pupil_features.csv").unlink()
    with pytest.raises(InputError, match=r"no pupil_features\.xlsx"):
        load(study)
    with pytest.raises(InputError, match=r"cannot read .*nowhere\.xlsx"):
        load(study / "nowhere.xlsx", **OPTIONS)


def test_the_real_study_in_both_formats(real_data):
    books, texts = (load(real_data / f"depression-{kind}") for kind in ("xlsx", "csv"))
    assert books.summary() == "192 rows, 85 features, 12 participants, 4 classes"
    np.testing.assert_allclose(books.X, texts.X, rtol=1e-6, atol=1e-7)
    expected = pd.read_csv(real_data / "depression-csv" / "pupil_features.csv").iloc[:, 2:]
    np.testing.assert_allclose(texts.select("PD").X, expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        (
            "vowel-context.data",
            {"header": False, "label": "13", "group": "1", "drop": ["0", "2"]},
            (990, 10, 15, 11, 0),
        ),
        (
            "parkinsons.data",
            {"label": "status", "group": "name", "group_pattern": r"(.*)_\d+"},
            (195, 22, 32, 2, 0),
        ),
        (
            "Data_Cortex_Nuclear.xls",
            {"label": "class", "group": "MouseID", "group_pattern": "[^_]+"}
            | {"drop": ["Genotype", "Treatment", "Behavior"]},
            (1080, 77, 72, 8, 1396),
        ),
        (
            "clean1.data",
            {"header": False, "label": "168", "group": "0", "drop": ["1"]},
            (476, 166, 92, 2, 0),
        ),
    ],
)
def test_other_real_tables_load_unedited(real_data, name, options, expected):
    data = load(real_data / "uci" / name, **options)
    counts = len(data.participants), len(data.classes), np.isnan(data.X).sum()
    assert (*data.X.shape, *counts) == expected
