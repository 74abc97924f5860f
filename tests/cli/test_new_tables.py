"""`depnet predict` and `depnet score`. To be quick, most models are trained without a search."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from typer.testing import CliRunner

from deap_depnet import InputError, load_model, save_model
from deap_depnet.cli.main import app
from deap_depnet.data.fingerprints import Fingerprints
from deap_depnet.data.loading import read_table
from deap_depnet.data.options import TableOptions
from deap_depnet.data.provenance import save_provenance
from deap_depnet.files import write_json
from deap_depnet.networks.architecture import Architecture
from deap_depnet.training import Job, Trainer, Training

USED = ["f0", "f1", "f2", "sex"]


def cohort(seed, prefix, people=12):
    """Four rows a participant, who has one label."""
    rng = np.random.default_rng(seed)
    owner = np.arange(people).repeat(4)
    frame = pd.DataFrame(rng.normal(size=(len(owner), 4)).round(4)).add_prefix("f")
    frame["f0"] += 2 * (owner % 2)
    return frame.assign(
        sex=np.array(["F", "M"])[owner // 2 % 2],
        subject=[f"{prefix}{k}" for k in owner],
        status=np.array(["007", "010"])[owner % 2],
    )


def write(frame, path, **options):
    frame.to_csv(path, index=False, **options)
    return path


def train(path, used=USED, relative=False, **options):
    """What a run leaves for these commands."""
    defaults = {"label": "status", "group": "subject", "categorical": "sex"}
    table, out = read_table(path, TableOptions(**defaults | options)), path.with_name("run")
    data = table.data.select(used)
    data = data.with_relative() if relative else data
    network = Architecture(data.X.shape[1], (4,), data.label.outputs)
    model, _ = Trainer(data).fit(Job(network, Training(epochs=40, learning_rate=0.03)))
    save_model(model, out / "model")
    save_provenance(out, table, model.columns)
    return out


def invoke(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


def predict(*arguments):
    done = invoke("predict", *arguments)
    text = dict.fromkeys(["prediction", "participant_prediction"], str)
    return pd.read_csv(io.StringIO(done.stdout), dtype=text), done.stderr


def score(*arguments):
    done = invoke("score", *arguments, "--json")
    return json.loads(done.stdout), done.stderr


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(write(cohort(0, "p"), tmp_path_factory.mktemp("trained") / "trial.csv"))


@pytest.fixture
def new(tmp_path):
    return lambda frame, name="new.csv", **options: write(frame, tmp_path / name, **options)


OUTSIDE = cohort(1, "q")


def test_each_row_and_each_participant_gets_a_prediction(run, new):
    found, notes = predict(run, new(OUTSIDE))
    expected = load_model(run).predict_proba(OUTSIDE)
    assert found["row"].tolist() == list(range(1, 49))
    assert found["participant"].equals(OUTSIDE["subject"])
    np.testing.assert_allclose(found[["probability_007", "probability_010"]], expected, atol=1e-6)
    pooled = found.groupby("participant")["probability_010"].transform("mean")
    assert ((pooled > 0.5) == (found["participant_prediction"] == "010")).all()
    assert (found["prediction"] != found["participant_prediction"]).any()
    np.testing.assert_allclose(found["participant_confidence"], 0.5 + abs(pooled - 0.5), atol=1e-6)
    assert found["flag"].isna().all()
    assert notes == ""
    assert predict(run / "model", new(OUTSIDE))[0].equals(found)
    assert "participant" not in predict(run, new(OUTSIDE[USED]))[0]


def test_labels_that_vary_within_participants_are_not_pooled(new):
    run = train(new(cohort(0, "p").assign(status=["a", "b"] * 24)))
    assert "participant_prediction" not in predict(run, new(OUTSIDE))[0]


def test_rows_that_cannot_be_judged_are_flagged_and_keep_their_place(run, new):
    frame = OUTSIDE.iloc[:8].copy()
    frame.loc[1] = None
    frame.loc[2, USED] = None
    frame.loc[3, "f0"], frame.loc[4, "f0"], frame.loc[5, "sex"] = -999, None, "X"
    frame.loc[6, ["sex", "subject"]] = ["f", None]
    found, notes = predict(run, new(frame))
    assert found["row"].tolist() == list(range(1, 9))
    assert found["prediction"].isna().tolist() == [False, True, True] + [False] * 5
    words = ["", "every feature", "every feature", "far outside", "missing: 'f0'", "never", "", ""]
    for flag, word in zip(found["flag"].fillna(""), words, strict=True):
        assert word in flag and bool(word) == bool(flag)
    assert "5 of 8" in notes and "no prediction: 2" in notes and "no participant: 1" in notes
    assert predict(run, new(frame), "--rows", "5:7")[0]["row"].tolist() == [4, 5, 6]


def test_files_with_the_same_columns_follow_one_another(run, new):
    first, second = new(OUTSIDE[:22], "a.csv"), new(OUTSIDE[22:].iloc[:, ::-1], "b.csv")
    found, notes = predict(run, first, second)
    assert found["file"].tolist() == [str(first)] * 22 + [str(second)] * 26
    assert found["row"].tolist() == [*range(1, 23), *range(1, 27)]
    assert found["probability_007"].equals(predict(run, new(OUTSIDE))[0]["probability_007"])
    assert "several files" in notes and "'q5'" in notes
    with pytest.raises(InputError, match=r"'f1', not found in .*b\.csv"):
        predict(run, first, new(OUTSIDE.drop(columns="f1"), "b.csv"))


@pytest.mark.parametrize("shared", ["subject", "status", "visit"])
def test_files_side_by_side_must_agree(run, new, shared):
    frame = OUTSIDE.assign(visit=range(48))
    left, right = new(frame[[shared, "f0", "f1"]], "a.csv"), frame[[shared, "f2", "sex"]]
    joined = predict(run, left, new(right))[0]
    assert joined["probability_007"].equals(predict(run, new(frame))[0]["probability_007"])
    with pytest.raises(InputError, match="side by side"):
        predict(run, left, new(right[::-1]))


def test_new_tables_are_read_as_the_run_read_its_own(new):
    def saved(frame):
        frame = frame.assign(subject=frame["subject"] + "_é", f1=frame["f1"].mask(frame.f1 > 1, 9))
        return new(frame, sep=";", decimal=",", encoding="cp1252")

    options = {"encoding": "cp1252", "group_pattern": "(.*)_", "missing": "1=9", "group": 5}
    run = train(saved(cohort(0, "p")), **options)
    found = predict(run, saved(OUTSIDE.iloc[:, ::-1]))[0]
    assert found["participant"].equals(OUTSIDE["subject"])
    assert found["flag"].notna().equals(OUTSIDE["f1"] > 1)
    assert set(found["flag"].dropna()) == {"missing: 'f1'"}


def test_the_runs_sheet_is_taken_where_there_is_one(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "t.xlsx") as book:
        OUTSIDE[:4].to_excel(book, sheet_name="Pilot", index=False)
        cohort(0, "p").to_excel(book, sheet_name="Main", index=False)
    OUTSIDE[:8].to_excel(tmp_path / "new.xlsx", index=False)
    run = train(path, sheet="Main")
    assert [len(predict(run, own)[0]) for own in (path, tmp_path / "new.xlsx")] == [48, 8]


def test_with_no_header_an_empty_column_keeps_its_place(new):
    options = {"header": False, "label": 6, "group": 5, "categorical": 4}
    run = train(new(cohort(0, "p"), header=False), ["0", "1"], **options)
    found = predict(run, new(OUTSIDE.assign(f0=None).drop(columns="status"), header=False))[0]
    assert set(found["flag"]) == {"1 of 2 features are missing"}
    with pytest.raises(InputError, match="5 columns and no header"):
        predict(run, new(OUTSIDE.iloc[:, 2:], header=False))


def test_a_first_release_run_with_no_header_is_read_from_its_settings(new):
    options = {"header": False, "label": 6, "group": 5, "categorical": 4}
    run = train(new(cohort(0, "p"), header=False), ["0", "1"], **options)
    (run / "table.json").unlink()
    (run / "settings.toml").write_text("[table]\nheader=false\nlabel='6'\ngroup='5'\ndrop=['4']")
    write_json(run / "result.json", "result", 1, {"feature_frequency": dict.fromkeys("0123", 1)})
    found, notes = score(run, new(OUTSIDE, header=False))
    assert (found["rows"], found["checked_against_training"]) == (48, False)
    assert "no record of its training rows" in notes
    with pytest.raises(InputError, match="5 columns and no header"):
        predict(run, new(OUTSIDE.iloc[:, 2:], header=False))


def test_relative_inputs_need_the_participants(new):
    run = train(new(cohort(0, "p")), relative=True)
    expected = load_model(run).predict_proba(OUTSIDE, OUTSIDE["subject"])[:, 0]
    np.testing.assert_allclose(predict(run, new(OUTSIDE))[0].probability_007, expected, atol=1e-6)
    with pytest.raises(InputError, match="pass --group"):
        predict(run, new(OUTSIDE[USED]))


def test_an_escape_character_stays_text(new):
    frame = cohort(0, "p\x1b[2J").replace({"status": {"007": "\x1b]0;title\x07"}})
    path = new(frame)
    shown = invoke("predict", train(path), path, new(frame, "again.csv"))
    assert "\x1b" not in shown.output
    assert "p\\x1b[2J0" in shown.stdout and "x1b" in shown.stderr


def test_a_run_takes_the_table_options_and_leaves_what_the_other_commands_need(new, tmp_path):
    frame = cohort(0, "p\x1b[2J", people=8).rename(columns={"f0": "f\x1b[31m"})
    frame.loc[2], frame.loc[4, "f1"], frame.loc[5, "f\x1b[31m"] = None, -999, 1e6
    frame.loc[32] = [0, 0, 0, 0, None, None, None]
    path, out = new(frame), tmp_path / "run"
    options = ["--label", "status", "--group", "subject", "--categorical", "sex", "--rows", ":33"]
    options += ["--missing", "f1=-999", "--set", "first=0:1", "--set", "first=sex"]
    facts = json.loads(invoke("inspect", path, *options, "--json").stdout)
    assert facts["feature_sets"] == {"first": ["f\x1b[31m", "f1", "sex"]}
    assert (facts["missing"], facts["categories"]) == (1, {"sex": ["F", "M"]})
    assert facts["wild_cells"] == [{"row": 7, "column": "f\x1b[31m", "value": 1e6}]

    (settings := tmp_path / "settings.toml").write_text("outer_folds = 2")
    shown = [invoke("inspect", path), invoke("inspect", path, *options)]
    shown.append(invoke("run", path, *options, "--settings", settings, "--out", out, "--quick"))
    assert not any("\x1b" in own.output for own in shown)
    held_out, found = pd.read_csv(out / "predictions.csv"), predict(out, path, "--rows", ":33")[0]
    assert held_out["row"].tolist() == found.dropna(subset="prediction")["row"].tolist()
    assert held_out["row"].tolist() == [1, 2, *range(4, 33)]
    with pytest.raises(InputError, match="at least 31 of these 31 rows"):
        score(out, path, "--rows", ":33")


def test_inspect_lists_what_would_stop_a_run(new):
    path = new(cohort(0, "p").assign(copy=lambda frame: frame["status"] == "007"))
    options = [path, "--label", "status", "--group", "subject", "--drop", "sex"]
    assert "A run would stop: the feature 'copy'" in invoke("inspect", *options).stdout
    assert json.loads(invoke("inspect", *options, "--json").stdout)["label_copies"] == ["copy"]
    assert "would stop" not in invoke("inspect", *options, "--trust", "cop*").stdout


def test_score_agrees_with_scikit_learn(run, new):
    found, notes = score(run, new(OUTSIDE))
    rows = predict(run, new(OUTSIDE))[0].assign(truth=OUTSIDE["status"])
    people = rows.groupby("participant").first()
    expected = {
        "accuracy": metrics.accuracy_score(rows.truth, rows.prediction),
        "balanced_accuracy": metrics.balanced_accuracy_score(rows.truth, rows.prediction),
        "auc": metrics.roc_auc_score(rows.truth, rows.probability_010),
    }
    for name, value in expected.items():
        own = found["metrics"][name]
        assert own["low"] < own["value"] == pytest.approx(value) and own["value"] <= own["high"]
    sensitivity = metrics.recall_score(people.truth, people.participant_prediction, pos_label="010")
    assert found["participant_metrics"]["sensitivity"]["value"] == pytest.approx(sensitivity)
    assert (found["rows"], found["groups"], found["shared_participants"]) == (48, 12, [])
    assert notes == ""
    assert f"{expected['accuracy']:.1%}" in invoke("score", run, new(OUTSIDE)).stdout


def test_a_measurement_is_predicted_and_scored(new):
    def measured(frame):
        return frame.assign(status=3 * frame["f0"] + frame["f3"])

    run = train(new(measured(cohort(0, "p"))), task="regression")
    path = new(outside := measured(OUTSIDE))
    expected = metrics.r2_score(outside["status"], predict(run, path)[0].prediction.astype(float))
    assert score(run, path)[0]["metrics"]["r2"]["value"] == pytest.approx(expected)
    assert expected > 0.5


@pytest.mark.parametrize("columns", [slice(None), [*USED, "subject", "status"]])
def test_score_refuses_even_one_training_row_in_disguise(run, new, columns):
    stolen = cohort(0, "x")[:1].astype({"f0": np.float32})
    frame = pd.concat([OUTSIDE, stolen]).loc[:, columns]
    with pytest.raises(
        InputError, match=r"trained on at least 1 of these 49 rows.*new\.csv, row 50"
    ):
        score(run, new(frame, sep=";", decimal=","))


def test_score_says_when_participants_overlap(run, new):
    found, notes = score(run, new(OUTSIDE.replace({"subject": {"q3": "P3"}})))
    assert found["shared_participants"] == ["P3"]
    assert "1 of 12 ('P3')" in notes


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (OUTSIDE.drop(columns="status"), "pass --label"),
        (OUTSIDE.drop(columns="subject"), "pass --group"),
        (OUTSIDE.replace({"status": {"010": "other"}}), "row 6 has the label 'other'"),
    ],
)
def test_score_needs_known_labels_and_participants(run, new, frame, message):
    with pytest.raises(InputError, match=message):
        score(run, new(frame))


def test_score_takes_other_names_and_small_cohorts(run, new):
    renamed = new(OUTSIDE.rename(columns={"status": "outcome"}).drop(columns="subject"))
    assert score(run, renamed, "--label", "outcome", "--independent-rows")[0]["groups"] == 48
    for frame in (OUTSIDE[:4], OUTSIDE[OUTSIDE["status"] == "007"]):
        assert not score(run, new(frame))[0]["above_chance"]


@pytest.mark.parametrize("levels", [2, 5, 12, 40, 1000])
def test_rows_that_coincide_by_chance_are_not_taken_for_training_rows(levels, rng):
    refused = 0
    for _ in range(40):
        old, fresh = rng.integers(levels, size=(2, 60, 3)).astype(float)
        fingerprints = Fingerprints.of(list("abc"), old, np.arange(60))
        refused += bool(fingerprints.seen_rows(fresh))
    assert refused <= 1
    assert levels < 12 or len(fingerprints.seen_rows(old)) == 60
