import csv
import re

import numpy as np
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
    assert result["accuracy"]["dense ALL"]["interval"][0] > 0.25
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
    assert "(synthetic data, quick run)" in (tmp_path / "claims.md").read_text(encoding="utf-8")


def test_shuffled_labels(tmp_path):
    run_python(EXPERIMENTS / "shuffled_labels.py", "--quick", "--out", tmp_path)
    header, *lines = rows(tmp_path / "shuffled.csv")
    shown = {line[0]: line[header.index("nested")] for line in lines}
    for name, procedure in read_result(tmp_path)["accuracy"].items():
        assert procedure["nested"] == pytest.approx([0.25, 0.25], abs=0.12)
        assert shown[name].startswith(f"{100 * np.mean(procedure['nested']):.1f}")


@pytest.mark.parametrize(("paper", "model"), [("guo", "NN2_loss"), ("zhang", "GA")])
def test_signals_widths_and_fitness_are_options_that_a_folder_remembers(tmp_path, paper, model):
    script = EXPERIMENTS / f"replicate_{paper}.py"
    options = ["--quick", "--out", tmp_path, "--signals", "st", "--fitness", "multivariate_lda"]
    run_python(script, *options, "--hidden", 5)
    names = list(read_result(tmp_path)["accuracy"])
    assert f"{model} ST" in names
    assert all(name.endswith(" ST") for name in names)
    assert "multivariate_lda" in (tmp_path / "run.json").read_text()
    refused = run_python(script, *options, "--hidden", 6, check=False)
    assert "hidden: [5], now [6]" in refused.stderr


def test_compare_algorithms(tmp_path):
    run_python(EXPERIMENTS / "compare_algorithms.py", "--quick", "--out", tmp_path, scoop=2)
    result = read_result(tmp_path)
    assert list(result["accuracy"]) == ["Guo's GA", "Zhang's GA", "PBIL", "random search"]
    assert all(low > 0.25 for _, low, _ in result["accuracy"].values())
    assert len({value for value, _, _ in result["lead"].values()}) > 1
