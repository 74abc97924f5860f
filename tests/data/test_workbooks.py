import zipfile

import numpy as np
import pytest

from deap_depnet import InputError, load
from tests.data.forms import write_ods, write_xlsx

OPTIONS = {"label": "status", "group": "subject"}


def rows(cell=3.5):
    return [
        ["subject", "status", "age", "rate"],
        ["p1", "a", 30, 1.234],
        ["p1", "b", 30, cell],
        ["p2", "a", 41, 2.5],
        ["p2", "b", 41, 7],
    ]


def rewrite(path, old, new):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert any(old in part for part in parts.values())
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part.replace(old, new))


def test_an_error_is_no_gap_unless_it_is_named_as_one(tmp_path):
    path = write_xlsx(tmp_path / "t.xlsx", rows("#DIV/0!"))
    with pytest.raises(InputError, match=r"row 3, column 'rate': '#DIV/0!'.*--missing '#DIV/0!'"):
        load(path, **OPTIONS)
    assert np.isnan(load(path, missing="#DIV/0!", **OPTIONS).X[1, 1])
    assert np.isnan(load(write_xlsx(path, rows("#N/A")), **OPTIONS).X[1, 1])


@pytest.mark.parametrize("address", ["A3", "B3"])
@pytest.mark.parametrize("value", ["#REF!", "=A2"])
def test_an_error_is_no_label_or_participant(tmp_path, address, value):
    path = write_xlsx(tmp_path / "t.xlsx", rows(), lambda sheet: sheet.__setitem__(address, value))
    with pytest.raises(InputError, match=r"row 3, column .*(error #REF!|no stored result)"):
        load(path, **OPTIONS)


def test_a_formula_needs_a_stored_result(tmp_path):
    path, refusal = tmp_path / "t.xlsx", "row 3, column 'rate' is a formula with no stored result"

    def with_result(stored):
        rewrite(write_xlsx(path, rows("=1+1")), b"<f>1+1</f><v />", b"<f>1+1</f>" + stored)
        return path

    for stored in (b"", b"<v></v>", b"<v>0</v>"):
        with pytest.raises(InputError, match=refusal):
            load(with_result(stored), **OPTIONS)
    # Once a spreadsheet has saved the file, a zero is a result.
    rewrite(path, b'fullCalcOnLoad="1"', b"")
    assert load(path, **OPTIONS).X[1, 1] == 0
    assert load(with_result(b"<v>2</v>"), **OPTIONS).X[1, 1] == 2
    formula = b'<table:table-cell table:formula="of:=1+1"/>'
    with pytest.raises(InputError, match=refusal):
        load(write_ods(tmp_path / "t.ods", rows(formula)), **OPTIONS)


def test_merged_cells_have_their_value_in_every_row(tmp_path):
    def merge(sheet):
        for area in ("A1:D1", "A3:A4", "C3:C4", "C5:C6"):
            sheet.merge_cells(area)

    expected = load(write_xlsx(tmp_path / "plain.xlsx", rows()), **OPTIONS).digest()
    path = write_xlsx(tmp_path / "t.xlsx", [["A title"], *rows()], merge)
    assert load(path, **OPTIONS).digest() == expected

    table = [[], *rows()]
    spanning = '<table:table-cell table:number-rows-spanned="2" office:value-type="float"'
    table[4][2] = f'{spanning} office:value="41"/>'.encode()
    table[5][2] = b"<table:covered-table-cell/>"
    assert load(write_ods(tmp_path / "t.ods", table), **OPTIONS).digest() == expected


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_by_name(tmp_path, state):
    def hide_another(sheet):
        other = sheet.parent.create_sheet("Old", 0)
        other.sheet_state, sheet.parent.active = state, 1
        for row in rows(99):
            other.append(row)

    path = write_xlsx(tmp_path / "t.xlsx", rows(), hide_another)
    assert load(path, **OPTIONS).X[1, 1] == 3.5
    assert load(path, sheet="old", **OPTIONS).X[1, 1] == 99


def test_a_sheet_of_words_alone_is_no_table(tmp_path):
    def add_notes(sheet):
        sheet.parent.create_sheet("Read me", 0).append(["Collected in spring", "by the lab"])

    assert len(load(write_xlsx(tmp_path / "t.xlsx", rows(), add_notes), **OPTIONS)) == 4


def test_a_true_number_ignores_the_decimal_mark(tmp_path):
    path = write_xlsx(tmp_path / "t.xlsx", rows("3,5"))
    assert load(path, decimal=",", **OPTIONS).X[:, 1].tolist() == [1.234, 3.5, 2.5, 7]


def test_a_file_that_is_no_workbook_is_named(tmp_path):
    (path := tmp_path / "t.xlsx").write_text("subject,status\n")
    with pytest.raises(InputError, match="not a readable workbook"):
        load(path, **OPTIONS)
