import numpy as np
import pytest

from deap_depnet import load_model
from tests.support import EXPERIMENTS, read_result, run_python

SCRIPT = EXPERIMENTS / "structure_search.py"


def test_threads_and_scoop_give_identical_files(tmp_path):
    size = ["--population", 100, "--generations", 5]
    output = run_python(SCRIPT, *size, "--out", tmp_path / "one", "--threads", 1).stdout
    run_python(SCRIPT, *size, "--out", tmp_path / "two", "--threads", 2)
    run_python(SCRIPT, *size, "--out", tmp_path / "scoop", scoop=2)
    folders = [tmp_path / name for name in ("one", "two", "scoop")]
    assert [read_result(folder)["workers"] for folder in folders] == [1, 2, 2]
    for name in ("logbook.csv", "model/model.safetensors", "fitness.png"):
        assert len({(folder / name).read_bytes() for folder in folders}) == 1

    assert "synthetic" in output.splitlines()[-1]
    assert "not an accuracy to expect" in output
    result, model = read_result(folders[0]), load_model(folders[0] / "model")
    assert result["synthetic"] and model.synthetic
    assert 100 < result["evaluations"] <= 600
    assert model.connections == result["connections"]
    np.testing.assert_array_equal(np.load(folders[0] / "masks.npz")["C2"], model.masks[1])


@pytest.mark.parametrize("scoop", [0, 2])
def test_a_missing_file_gets_one_line_and_no_traceback(tmp_path, scoop):
    done = run_python(SCRIPT, "--data", tmp_path, "--out", tmp_path / "o", scoop=scoop, check=False)
    assert "Error: the study's folder" in done.stderr
    assert "Traceback" not in done.stdout + done.stderr
    assert scoop or (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert not (tmp_path / "o").exists()
