"""A table in any form, damaged in one ordinary way, gives the same dataset or an error.

Damage that leaves another well-formed table, such as a mistyped digit, is beyond any reader.
"""

import csv
import random

import numpy as np
import pandas as pd
import pytest

from deap_depnet import InputError, load
from tests.data.forms import text_lines, write_ods, write_xlsx

TEXT_FORMS = {
    "commas": {},
    "all quoted": {"quoting": csv.QUOTE_ALL},
    "quoted decimal commas": {"decimal": ","},
    "semicolons": {"separator": ";", "decimal": ","},
    "tabs": {"separator": "\t", "gap": "NA"},
    "bars": {"separator": "|"},
    "spaces": {"separator": " ", "gap": "?"},
}
BOOKS = {"xlsx": write_xlsx, "ods": write_ods}


class Study:
    """A random table, with its columns in a random order, and what it should be read as."""

    def __init__(self, seed):
        self.random = pick = random.Random(seed)
        count = pick.randint(5, 9)
        columns = {
            "subject": [f"p{row // 2}" for row in range(count)],
            "status": [("007", "mild")[row % 2] for row in range(count)],
            "notes": pick.choices([None, "ok", "moved, twice", 'a 5" cuff'], k=count),
        }
        for name in "abcd"[: pick.randint(1, 4)]:
            values = [round(pick.gauss(0, 20), 2) + 0.0 for _ in range(count)]
            columns[name] = [
                None if k and pick.random() < 0.25 else v for k, v in enumerate(values)
            ]
        self.names = pick.sample(list(columns), len(columns))
        self.rows = [self.names, *map(list, zip(*map(columns.get, self.names), strict=True))]
        self.columns = columns
        self.features = [name for name in self.names if len(name) == 1]

    def row(self):
        return self.random.randrange(1, len(self.rows))

    def feature(self):
        return self.names.index(self.random.choice(self.features))

    def check(self, source):
        data = load(source, label="status", group="subject", drop="notes", check=False)
        expected = np.array([self.columns[name] for name in self.features], dtype=float).T
        assert data.feature_names == self.features
        np.testing.assert_array_equal(data.X, expected)
        assert data.y.tolist() == self.columns["status"]
        assert data.groups.tolist() == self.columns["subject"]


def put(value):
    def damage(study):
        study.rows[study.row()][study.feature()] = value

    return damage


def add_row(make, position=Study.row):
    return lambda study: study.rows.insert(position(study), make(study))


def padded(*cells):
    return lambda study: [*cells, *[None] * len(study.names)][: len(study.names)]


def blank_column(study):
    position = study.random.randint(0, len(study.names))
    study.rows = [[*row[:position], None, *row[position:]] for row in study.rows]


def repeated_column(study):
    column = study.feature()
    study.rows = [[*row, row[column]] for row in study.rows]


def header_sorted_down(study):
    study.rows.insert(study.row(), study.rows.pop(0))


def lost_name(study):
    study.rows[0] = list(study.names)
    study.rows[0][study.feature()] = ""


def pushed_right(study):
    row = study.rows[study.row()]
    if row[-1] is not None:  # otherwise the result is a table as good as the first
        row.insert(study.random.randrange(len(row)), None)


HARMLESS = {
    "nothing": lambda study: None,
    "title": add_row(lambda study: ["Trial of 2021"], lambda study: 0),
    "padded title": add_row(padded("Trial", "spring"), lambda study: 0),
    "empty line": add_row(lambda study: []),
    "blank column": blank_column,
}
CELL_DAMAGE = {
    "blank row": add_row(padded()),
    "header again": add_row(lambda study: study.names),
    "units": add_row(lambda s: ["mV" if len(n) == 1 else None for n in s.names], lambda s: 1),
    "totals": add_row(lambda s: [9.5 if len(n) == 1 else None for n in s.names], lambda s: 99),
    "footnote": add_row(lambda study: ["Source: the lab"], lambda study: 99),
    "remark": add_row(padded("second day")),
    "word": put("lost"),
    "unit in a cell": put("12 kg"),
    "error": put("#DIV/0!"),
    "formula": put("=1+1"),
    "date": put("2021-03-04"),
    "repeated column": repeated_column,
    "header sorted down": header_sorted_down,
    "lost name": lost_name,
    "no header": lambda study: study.rows.pop(0),
    "pushed right": pushed_right,
}


def in_lines(old, new, times=1):
    """Replace one `old` in each of some lines. "S" stands for the separator."""

    def damage(lines, separator, pick):
        # A quote in the header would only give a column another name.
        for row in pick.sample(range('"' in new, len(lines)), times):
            # Only outside quotes: the file's own structure is what suffers.
            line, target = lines[row] + separator, old.replace("S", separator)
            places = [k for k in range(len(line)) if line.startswith(target, k)]
            at = pick.choice([k for k in places if line.count('"', 0, k) % 2 == 0])
            line = line[:at] + new.replace("S", separator) + line[at + len(target) :]
            lines[row] = line.removesuffix(separator)

    return damage


def quoted_notes(lines, separator, pick):
    """Two stray quotes in one column, which make one well-formed cell of the rows between."""
    rows = [row for row, line in enumerate(lines) if "ok" in line]
    for row, text in zip(rows[:: max(len(rows) - 1, 1)], ['"ok', 'ok"'], strict=False):
        lines[row] = lines[row].replace("ok", text)


def joined_lines(lines, separator, pick):
    row = pick.randrange(len(lines) - 1)
    lines[row : row + 2] = [lines[row] + lines[row + 1]]


def cut_short(lines, separator, pick):
    lines[-1] = lines[-1].rpartition(separator)[0]


LINE_DAMAGE = {
    "lost separator": in_lines("S", ""),
    "doubled separator": in_lines("S", "SS"),
    "broken line": in_lines("S", "S\n"),
    "stray quote": in_lines("S", 'S"'),
    "two stray quotes": in_lines("S", 'S"', times=2),
    "quoted notes": quoted_notes,
    "joined lines": joined_lines,
    "cut short": cut_short,
}


def written(study, form, folder, damage=None):
    if form in BOOKS:
        return BOOKS[form](folder / f"table.{form}", study.rows)
    if form == "frame":
        cells = [[*row, *[None] * (len(study.rows[0]) - len(row))] for row in study.rows[1:]]
        return pd.DataFrame(cells, columns=study.rows[0])
    lines = text_lines(study.rows, **TEXT_FORMS[form])
    if damage:
        damage(lines, TEXT_FORMS[form].get("separator", ","), study.random)
    ending = study.random.choice(["\n", "\r\n", "\r"])
    (path := folder / "table.txt").write_text("\n".join(lines) + "\n", newline=ending)
    return path


def same_or_refused(study, source):
    try:
        study.check(source)
    except InputError as error:
        assert "\n" not in str(error)


def seeds(form):
    return range(2 if form == "xlsx" else 8)


@pytest.mark.parametrize("form", [*TEXT_FORMS, *BOOKS])
def test_harmless_changes_give_the_same_dataset(form, tmp_path):
    for name, change in HARMLESS.items():
        for seed in seeds(form):
            study = Study(f"{form} {name} {seed}")
            change(study)
            # A blank cell that is written as NA is no longer blank.
            if "gap" not in TEXT_FORMS.get(form, {}) or name != "blank column":
                study.check(written(study, form, tmp_path))


@pytest.mark.parametrize("damage", CELL_DAMAGE)
def test_damaged_cells_give_the_same_dataset_or_an_error(damage, tmp_path):
    for form in [*TEXT_FORMS, *BOOKS, "frame"]:
        for seed in seeds(form):
            study = Study(f"{form} {damage} {seed}")
            CELL_DAMAGE[damage](study)
            if form != "frame" or damage != "pushed right":
                same_or_refused(study, written(study, form, tmp_path))


@pytest.mark.parametrize("damage", LINE_DAMAGE)
def test_damaged_lines_give_the_same_dataset_or_an_error(damage, tmp_path):
    for form in TEXT_FORMS:
        for seed in range(20):
            study = Study(f"{form} {damage} {seed}")
            same_or_refused(study, written(study, form, tmp_path, LINE_DAMAGE[damage]))
