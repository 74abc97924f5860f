import io
import json
import re
import shutil
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from deap_depnet import InputError, load_model
from deap_depnet.cli.main import app
from tests.support import COLUMNS, depnet, read_result, run_python, write_table


def call(*arguments):
    """The command in this process, which saves importing everything again."""
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


@pytest.fixture(scope="module")
def table(tmp_path_factory, small):
    return write_table(tmp_path_factory.mktemp("table") / "trial.csv", small)


@pytest.fixture(scope="module")
def finished(table):
    out = table.parent / "run"
    call("run", table, *COLUMNS, "--out", out, "--quick", "--permutations", 2, "--seed", 3)
    return out


def test_inspect(table, small):
    facts = json.loads(call("inspect", table, *COLUMNS, "--drop", "NOISE_0", "--json"))
    assert facts["features"] == [name for name in small.feature_names if name != "noise_0"]
    assert (facts["rows"], facts["groups"], facts["missing"]) == (45, 5, 0)
    assert facts["classes"] == {"mild": 15, "moderate": 15, "none": 15}
    assert "9 to 9 rows each" in call("inspect", table, *COLUMNS)


def test_inspect_without_a_label_lists_every_column(table, small):
    shown = call("inspect", table)
    assert f" {len(small.participants)}  subject, such as " in shown
    assert all(name in shown for name in small.feature_names)


def test_the_result(finished):
    result, model = read_result(finished), load_model(finished / "model")
    assert result["chance"] <= result["interval"][0] < result["accuracy"] <= result["interval"][1]
    assert list(result["baselines"]) == ["dense network", "logistic regression", "extra trees"]
    assert result["connections"] == model.connections <= result["dense_connections"] / 10
    assert result["dense_connections"] == 10 * 100 + 100 * 50 + 50 * 3
    assert result["features"] == model.feature_names
    assert result["p_value"] == 1 / 3
    assert max(result["shuffled_accuracies"]) < 0.6


def test_the_saved_settings_repeat_the_run_under_scoop(table, finished, tmp_path):
    settings = finished / "settings.toml"
    saved = tomllib.loads(settings.read_text())
    assert (saved["seed"], saved["compact"]["population"]) == (3, 6)
    assert saved["record"]["data_sha256"] == read_result(finished)["data_sha256"]
    command = shutil.which("depnet", path=Path(sys.executable).parent)
    run_python(command, "run", table, "--settings", settings, "--out", tmp_path, scoop=2)
    for name in ("result.json", "report.html", "settings.toml", "model/model.safetensors"):
        assert (tmp_path / name).read_bytes() == (finished / name).read_bytes()


def test_results_are_never_overwritten(table, finished):
    before = (finished / "result.json").stat().st_mtime_ns
    same = [table, "--settings", finished / "settings.toml", "--out", finished]
    assert "already finished" in depnet("run", *same).stdout
    with pytest.raises(InputError, match="seed: 3, now 4"):
        call("run", *same, "--seed", 4)
    with pytest.raises(InputError, match="already holds other files"):
        call("run", table, *COLUMNS, "--out", table.parent)
    assert (finished / "result.json").stat().st_mtime_ns == before


def test_a_rerun_rebuilds_what_was_deleted(table, finished, tmp_path):
    out = shutil.copytree(finished, tmp_path / "run")
    shutil.rmtree(out / "model")
    (out / "report.html").unlink()
    call("run", table, "--settings", finished / "settings.toml", "--out", out)
    for name in ("model/model.safetensors", "report.html", "result.json", "predictions.csv"):
        assert (out / name).read_bytes() == (finished / name).read_bytes()


def test_predict_matches_columns_by_name(table, finished, tmp_path):
    frame = pd.read_csv(table)
    new = frame.drop(columns="status").iloc[:, ::-1].rename(columns=str.upper)
    new.to_csv(tmp_path / "new.csv", sep=";", decimal=",", index=False)
    predicted = pd.read_csv(io.StringIO(call("predict", finished, tmp_path / "new.csv")))
    expected = load_model(finished / "model").predict_proba(frame)
    np.testing.assert_allclose(predicted.filter(like="probability_"), expected, atol=1e-6)
    assert (predicted["prediction"] == frame["status"]).mean() > 0.9
    with pytest.raises(InputError, match="already exists"):
        call("predict", finished, table, "--out", table)


def test_predict_refuses_a_headerless_table_whose_columns_have_moved(table, tmp_path):
    frame, out = pd.read_csv(table).iloc[:, ::-1], tmp_path / "run"
    frame.to_csv(tmp_path / "all.csv", header=False, index=False)
    frame.drop(columns="status").to_csv(tmp_path / "moved.csv", header=False, index=False)
    call(
        "run",
        tmp_path / "all.csv",
        "--no-header",
        "--label",
        0,
        "--group",
        1,
        "--out",
        out,
        "--quick",
    )
    assert len(call("predict", out, tmp_path / "all.csv").splitlines()) == 46
    with pytest.raises(InputError, match="11 columns and no header"):
        call("predict", out, tmp_path / "moved.csv")


@pytest.mark.parametrize(
    ("options", "holds"),
    [
        (["--max-connections", 40], lambda r: r["connections"] <= 40),
        (["--search", "features", "--max-features", 3], lambda r: r["connections"] > 5150),
        (["--max-features", 2], lambda r: sum(r["feature_frequency"].values()) <= 2 + 1e-9),
        (["--preset", "papers"], lambda r: len(r["features"]) == 5 and r["connections"] > 2000),
        (["--preset", "papers", "--search", "features"], lambda r: r["connections"] == 5650),
    ],
)
def test_search_options(table, tmp_path, options, holds):
    call("run", table, *COLUMNS, "--out", tmp_path, "--quick", *options)
    assert holds(read_result(tmp_path))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[compact]\npopulaton = 4", r"no setting compact\.populaton; did you mean population"),
        ("[compact]\npopulation = 'many'", "population cannot be 'many'"),
        ("[compact.space]\ncross_layer = 'no'", "cross_layer"),
        ("[compact.space]\ndropouts = [2]", "dropout"),
        ("[compact.space]\nhidden = [0]", "width|hidden"),
        ("[papers.structure]\nfitness = 'f1'", "fitness cannot be 'f1'"),
        ("device = 'abacus'", "the device 'abacus' cannot be used"),
        ("compact = 3", r"must be a \[table\]"),
        ("seed = ", "not valid TOML"),
        ("version = 3", "format version 3"),
        ("[compact]\nevidence = inf", r"no setting compact\.evidence"),
        ("[dense]\nseed = 1", r"no setting dense\.seed"),
        ("device = 'meta'", "meta"),
        ("metric = 'f1'", "metric must be one of"),
    ],
)
def test_bad_settings_are_named_before_anything_is_written(table, tmp_path, text, message):
    (settings := tmp_path / "settings.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        call("run", table, *COLUMNS, "--settings", settings, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "copy",
    [
        lambda codes: codes,
        lambda codes: 7 - 2.5 * codes + np.sin(np.arange(45)) / 1e3,
        lambda codes: codes == 1,
        lambda codes: np.where(np.arange(45) % 4, codes, np.nan),
    ],
)
def test_a_copy_of_the_label_stops_the_run(table, small, tmp_path, copy):
    pd.read_csv(table).assign(score=copy(small.codes)).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(InputError, match=r"'score' copies the label.*--drop score"):
        call("run", tmp_path / "t.csv", *COLUMNS, "--out", tmp_path / "out")


def test_awkward_data_gives_a_sound_report(table, small, tmp_path, rng):
    frame = pd.read_csv(table)
    frame = frame.assign(constant=0.1, twin=frame["noise_0"], empty=np.nan, trusted=small.codes)
    frame["huge"] = 1e12 * frame["informative_0"] + 1e15
    frame.loc[rng.random(45) < 0.2, "noise_1"] = np.nan
    frame.loc[0, ["subject", "status", "noise_2"]] = ["once", "rare", 1e12]
    frame.iloc[:-4].to_csv(tmp_path / "t.csv", index=False)
    out = tmp_path / "out"
    output = call(
        "run", tmp_path / "t.csv", *COLUMNS, "--out", out, "--quick", "--trust", "trusted"
    )
    result = read_result(out)
    assert result["accuracy"] > 0.8
    assert result["missing"] == frame.iloc[:-4].isna().sum().sum()
    assert "Only one participant has the class 'rare'" in output
    assert not {"constant", "empty"} & set(result["features"])
    assert not re.search(r"\bnan\b", re.sub('src="[^"]*"', "", (out / "report.html").read_text()))


def test_a_diverging_learning_rate_is_an_error(table, tmp_path):
    (settings := tmp_path / "s.toml").write_text("[compact.space]\nlearning_rates = [1e20]")
    with pytest.raises(InputError, match="diverged"):
        call("run", table, *COLUMNS, "--settings", settings, "--out", tmp_path / "out", "--quick")


def test_with_no_group_it_stops_with_one_line(table, tmp_path):
    done = depnet("run", table, "--label", "status", "--out", tmp_path, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "--independent-rows" in done.stderr


def test_help_loads_no_heavy_library():
    imports = run_python("-X", "importtime", "-m", "deap_depnet", "run", "--help").stderr
    assert "typer" in imports
    assert not re.search(r"\| +(numpy|torch|pandas|sklearn|numba)$", imports, re.MULTILINE)
