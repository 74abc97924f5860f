"""What earlier releases stored must still open. The samples are from synthetic data.

Never make a sample again. A new version of a format gets a new folder beside the old ones.
"""

import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from deap_depnet import (
    InputError,
    evolve,
    feature_toolbox,
    load,
    structure_toolbox,
    synthetic_study,
)
from deap_depnet.cli.console import AlreadyFinished
from deap_depnet.cli.experiment import RESULT_VERSION
from deap_depnet.estimators import Scaled
from deap_depnet.files import read_any_json
from tests.cli.test_commands import call
from tests.support import read_result


@pytest.fixture
def v1(tmp_path):
    return shutil.copytree(Path(__file__).with_name("v1"), tmp_path / "v1")


def test_a_model_predicts_what_it_did(v1):
    predicted = pd.read_csv(io.StringIO(call("predict", v1 / "finished", v1 / "synthetic.csv")))
    stored = pd.read_csv(v1 / "predictions.csv")
    pd.testing.assert_frame_equal(predicted[stored.columns], stored, atol=1e-5)


def test_an_interrupted_run_finishes_as_a_new_one_would(v1, monkeypatch, tmp_path):
    command = ["run", v1 / "synthetic.csv", "--settings", v1 / "finished" / "settings.toml"]
    out, fitted, fit = v1 / "interrupted", [], Scaled.fit_steps
    before = {path.name: path.read_bytes() for path in out.rglob("*.*")}
    with pytest.raises(InputError, match="seed: 0, now 1"):
        call(*command, "--out", out, "--seed", 1)
    call(*command, "--out", tmp_path / "new")
    monkeypatch.setattr(Scaled, "fit_steps", lambda *a: fitted.append(1) or fit(*a))
    call(*command, "--out", out)
    assert len(fitted) < 2 * 3  # two baselines in three folds, less those that were reused
    assert {path.name: path.read_bytes() for path in (out / "version-1").iterdir()} == before
    stored, _ = read_any_json(v1 / "finished" / "result.json", "result", RESULT_VERSION)
    for name in ("accuracy", "confusion", "baselines", "feature_frequency"):
        assert read_result(out)[name] == read_result(tmp_path / "new")[name]
    assert read_result(out)["baselines"] == stored["baselines"]
    assert set(stored) <= set(read_result(out))


def test_a_finished_run_is_left_as_it_is(v1):
    out = v1 / "finished"
    shutil.copy(v1 / "interrupted" / "run.json", out)
    before = (out / "result.json").read_bytes()
    with pytest.raises(AlreadyFinished):
        call("run", v1 / "synthetic.csv", "--settings", out / "settings.toml", "--out", out)
    assert (out / "result.json").read_bytes() == before


def test_an_evolution_with_another_fitness_starts_again_and_says_so(v1, capsys):
    data = load(v1 / "synthetic.csv", label="status", group="subject")
    runs = [
        evolve(feature_toolbox(data, "multivariate_lda", min_features=2), 6, 5, checkpoint=folder)
        for folder in (v1 / "evolve", None)
    ]
    assert runs[0].logbook == runs[1].logbook
    assert capsys.readouterr().err.count("the rest is redone") == 1


def test_an_evolution_goes_on_where_it_stopped(v1):
    data, seen = load(v1 / "synthetic.csv", label="status", group="subject"), []
    toolbox = feature_toolbox(data, min_features=2)
    run = evolve(
        toolbox, 6, 5, checkpoint=v1 / "evolve", callbacks=[lambda r: seen.append(r.generation)]
    )
    assert seen == [3, 4, 5]
    assert run.logbook.select("gen") == [0, 1, 2, 3, 4, 5]
    assert sorted(toolbox.decode(run.best)) == ["informative_0", "informative_1"]


def test_masks_score_what_they_did(v1):
    stored, toolbox = (
        np.load(v1 / "masks.npz"),
        structure_toolbox(synthetic_study(), scaling="zscore"),
    )
    assert (stored["format"], stored["version"]) == ("deap_depnet masks", 1)
    assert toolbox.evaluate(toolbox.layout.encode(stored)) == pytest.approx((0.724552,), abs=1e-5)


@pytest.fixture
def v2(tmp_path):
    return shutil.copytree(Path(__file__).with_name("v2"), tmp_path / "v2")


@pytest.mark.parametrize("run", ["classes", "measurement"])
def test_a_version_2_model_predicts_what_it_did(v2, run):
    predicted = pd.read_csv(io.StringIO(call("predict", v2 / run, v2 / "synthetic.csv")))
    stored = pd.read_csv(v2 / f"{run}.csv")
    pd.testing.assert_frame_equal(predicted[stored.columns], stored, atol=1e-4)


def test_a_stored_table_still_knows_its_rows(v2):
    with pytest.raises(InputError, match="trained on"):
        call("score", v2 / "classes", v2 / "synthetic.csv")


def test_an_interrupted_version_2_run_keeps_its_work(v2, monkeypatch):
    out, fitted, fit = v2 / "interrupted", [], Scaled.fit_steps
    monkeypatch.setattr(Scaled, "fit_steps", lambda *a: fitted.append(1) or fit(*a))
    call("run", v2 / "synthetic.csv", "--settings", out / "settings.toml", "--out", out)
    assert len(fitted) < 2 * 3  # two baselines in three folds, less those that were kept
    stored, _ = read_any_json(v2 / "classes" / "result.json", "result", RESULT_VERSION)
    assert read_result(out)["baselines"].keys() == stored["baselines"].keys()
    assert set(stored) <= set(read_result(out))


def test_a_version_2_evolution_goes_on_where_it_stopped(v1, v2):
    data, seen = load(v1 / "synthetic.csv", label="status", group="subject"), []
    toolbox = feature_toolbox(data, min_features=2)
    evolve(toolbox, 6, 5, checkpoint=v2 / "evolve", callbacks=[lambda r: seen.append(r.generation)])
    assert seen == [3, 4, 5]
