import csv
import re

import pytest

from tests.support import EXPERIMENTS, read_result, run_python

CELL = re.compile(r"(–|[\d.]+) / [\d.]+ / [\d.]+ \[[\d.]+, [\d.]+\]")


def rows(path):
    return list(csv.reader(path.read_text(encoding="utf-8").splitlines()))


def test_guo(tmp_path):
    run_python(EXPERIMENTS / "replicate_guo.py", "--quick", "--out", tmp_path, scoop=2)
    result = read_result(tmp_path)
    assert result["synthetic"]
    assert result["accuracy"]["NN2_loss ALL"]["paper"] == pytest.approx(0.35417)
    assert result["accuracy"]["dense 100-50 ALL"]["interval"][0] > 0.25
    table = rows(tmp_path / "table3.csv")[1:]
    assert len(table) == 6
    assert all(CELL.fullmatch(cell) for row in table for cell in row[1:5])
    assert [row[2] for row in rows(tmp_path / "table1_selection.csv")][-1] == "45 / 45.0"
    assert len(list(tmp_path.glob("figure*.png"))) == 3


def test_zhang(tmp_path):
    run_python(EXPERIMENTS / "replicate_zhang.py", "--quick", "--out", tmp_path)
    assert read_result(tmp_path)["accuracy"]["GA ALL"]["interval"][0] > 0.25
    assert [len(rows(tmp_path / f"table{k}.csv")) for k in (1, 2, 3, 4)] == [14, 14, 14, 21]
    assert rows(tmp_path / "table1.csv")[-1][1].startswith("29.5 / ")
    assert all(CELL.fullmatch(cell) for cell in rows(tmp_path / "table4.csv")[1][2:6])
    assert "synthetic" in (tmp_path / "claims.md").read_text(encoding="utf-8")


def test_shuffled_labels(tmp_path):
    run_python(EXPERIMENTS / "shuffled_labels.py", "--quick", "--out", tmp_path)
    for procedure in read_result(tmp_path)["accuracy"].values():
        assert procedure["nested"] == pytest.approx([0.25, 0.25], abs=0.12)
