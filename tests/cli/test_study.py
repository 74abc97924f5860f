"""What one run gives a study: sets, decisions, relative inputs, and files for a paper."""

import io
import xml.etree.ElementTree as ET

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from deap_depnet import Dataset, InputError, evolve, set_toolbox
from tests.cli.test_commands import call
from tests.support import COLUMNS, read_result

SETS = ["--set", "heart=h*", "--set", "skin=s0:s1"]


def run(folder, frame, *options):
    folder.mkdir(exist_ok=True)
    frame.to_csv(folder / "table.csv", index=False)
    (folder / "brief.toml").write_text("outer_folds = 3\n[compact]\nepochs = 60")
    brief = ["--settings", folder / "brief.toml", "--quick", "--threads", 1]
    said = call("run", folder / "table.csv", *COLUMNS, *brief, *options, "--out", folder / "run")
    return read_result(folder / "run"), said


def patients():
    """24 participants with one label each. Only the heart's features carry it."""
    rng, who = np.random.default_rng(0), np.arange(24).repeat(5)
    X = rng.normal(size=(120, 4)) + np.outer(who % 2, [1.3, 1.3, 0, 0])
    frame = pd.DataFrame(X.round(3), columns=["h0", "h1", "s0", "s1"])
    return frame.assign(subject=who, status=np.array(["control", "patient"])[who % 2])


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    return folder / "run", *run(folder, patients(), *SETS, "--metric", "balanced_accuracy")


def test_every_metric_follows_from_the_predictions(study):
    out, result, _ = study
    rows = pd.read_csv(out / "predictions.csv")
    assert rows.groupby("participant")["fold"].nunique().eq(1).all()
    assert rows["row"].tolist() == list(range(1, 121))
    chances = rows.groupby(["participant", "label"])["probability_patient"].mean().reset_index()
    chances["prediction"] = np.where(chances["probability_patient"] > 0.5, "patient", "control")
    for key, frame in (("metrics", rows), ("participant_metrics", chances)):
        pair = frame["label"], frame["prediction"]
        expected = {
            "accuracy": metrics.accuracy_score(*pair),
            "balanced_accuracy": metrics.balanced_accuracy_score(*pair),
            "auc": metrics.roc_auc_score(frame["label"], frame["probability_patient"]),
            "sensitivity": metrics.recall_score(*pair, pos_label="patient"),
            "specificity": metrics.recall_score(*pair, pos_label="control"),
        }
        for name, own in result[key].items():
            assert own["low"] <= own["value"] == pytest.approx(expected[name])
    assert list(result["participant_metrics"])[-2:] == ["sensitivity", "specificity"]


def test_the_verdict_tests_the_metric_that_was_named(study):
    _, result, said = study
    assert (result["metric"], result["above_chance"]) == ("balanced_accuracy", True)
    assert "fitted to, balanced accuracy is" in said
    assert "--relative" not in said


def test_each_set_is_tried_alone_and_left_out(study):
    sets = study[1]["sets"]
    assert sets["heart"]["alone"] == sets["skin"]["without"]
    assert (
        sets["heart"]["alone"]["auc"]["value"] > 0.8 > 0.65 > sets["skin"]["alone"]["auc"]["value"]
    )


def test_every_figure_and_table_of_the_page_is_a_file(study):
    out, result, _ = study
    page, figures = (out / "report.html").read_text(), list(out.glob("figures/*.svg"))
    assert {"roc", "calibration", "sets"} <= {path.stem for path in figures}
    assert page.count("<img") == len(figures)
    assert all(ET.parse(path).getroot().tag.endswith("svg") for path in figures)
    assert page.count("<table") - page.count("<details") == len(list(out.glob("tables/*.csv")))
    first = pd.read_csv(out / "tables" / "methods.csv").iloc[0]
    ends = first[["AUC", "AUC low", "AUC high"]].tolist()
    assert ends == pytest.approx(list(result["metrics"]["auc"].values()))


def test_the_search_can_choose_among_whole_sets(tmp_path):
    result, _ = run(tmp_path, patients(), *SETS, "--search", "sets")
    assert set(result["features"]) <= {"h0", "h1"}
    assert "whole feature sets" in (tmp_path / "run" / "report.html").read_text()
    with pytest.raises(InputError, match="--set"):
        run(tmp_path / "none", patients(), "--search", "sets")


def test_a_feature_in_no_set_is_always_in():
    frame, sets = patients(), {"heart": ["h0"], "skin": ["s0", "s1"]}
    data = Dataset(frame.iloc[:, :4], frame["status"], frame["subject"], feature_sets=sets)
    toolbox = set_toolbox(data, max_sets=1)
    best = evolve(toolbox, 6, 2).best
    assert (toolbox.decode(best), toolbox.features(best)) == (["heart"], ["h0", "h1"])
    assert toolbox.model(best, epochs=1).masks[0].any(dim=1).tolist() == [True, True, False, False]


@pytest.fixture
def offsets(rng):
    """A small effect of the label, on top of large differences between participants."""
    who, y = np.arange(12).repeat(12), np.arange(144) % 2
    X = rng.normal(size=(144, 2)) + 2.5 * y[:, None] + rng.normal(0, 12, (12, 2))[who]
    return pd.DataFrame(X.round(3), columns=["a", "b"]).assign(subject=who, status=y)


def test_relative_inputs_reach_every_method_and_are_stated(tmp_path, offsets):
    plain, hint = run(tmp_path / "plain", offsets)
    relative, said = run(tmp_path, offsets, "--relative")
    assert max(plain["accuracy"], *plain["baselines"].values()) < 0.7
    assert min(relative["accuracy"], *relative["baselines"].values()) > 0.85
    assert "--relative" in hint
    assert "unlabelled rows of each new participant" in said
    assert "z-scores within each" in (tmp_path / "run" / "report.html").read_text()
    rows = pd.read_csv(io.StringIO(call("predict", tmp_path / "run", tmp_path / "table.csv")))
    assert (rows["prediction"] == offsets["status"]).mean() > 0.85
    offsets.iloc[:1].to_csv(tmp_path / "one.csv", index=False)
    with pytest.raises(InputError, match="rows"):
        call("predict", tmp_path / "run", tmp_path / "one.csv")
