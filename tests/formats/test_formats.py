"""What earlier releases stored must still open. The samples are from synthetic data.

Never make a sample again. A new version of a format gets a new folder beside the old ones.
"""

import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from deap_depnet import evolve, feature_toolbox, load, structure_toolbox, synthetic_study
from deap_depnet.cli.experiment import RESULT_VERSION
from deap_depnet.files import read_json
from tests.cli.test_commands import call
from tests.support import read_result


@pytest.fixture
def v1(tmp_path):
    return shutil.copytree(Path(__file__).with_name("v1"), tmp_path / "v1")


def test_a_model_predicts_what_it_did(v1):
    predicted = pd.read_csv(io.StringIO(call("predict", v1 / "finished", v1 / "synthetic.csv")))
    stored = pd.read_csv(v1 / "predictions.csv")
    pd.testing.assert_frame_equal(predicted[stored.columns], stored, atol=1e-5)


def test_settings_and_checkpoints_resume_to_the_stored_result(v1):
    settings, out = v1 / "finished" / "settings.toml", v1 / "interrupted"
    call("run", v1 / "synthetic.csv", "--settings", settings, "--out", out)
    stored = read_json(v1 / "finished" / "result.json", "result", RESULT_VERSION)
    for name in ("accuracy", "confusion", "baselines", "data_sha256"):
        assert read_result(out)[name] == stored[name]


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
    stored, toolbox = np.load(v1 / "masks.npz"), structure_toolbox(synthetic_study())
    assert (stored["format"], stored["version"]) == ("deap_depnet masks", 1)
    assert toolbox.evaluate(toolbox.layout.encode(stored)) == pytest.approx((0.724552,), abs=1e-5)
