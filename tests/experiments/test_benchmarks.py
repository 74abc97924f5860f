import pytest

from tests.support import BENCHMARKS, EXPERIMENTS, read_result, run_python


def test_ga_settings(tmp_path):
    run_python(EXPERIMENTS / "ga_settings.py", "--quick", "--out", tmp_path)
    scores = read_result(tmp_path)["scores"]["16 features"]
    assert len(scores) == 9
    assert len({tuple(seeds) for seeds in scores.values()}) > 5


def test_growth(tmp_path):
    run_python(BENCHMARKS / "benchmark_growth.py", "--quick", "--out", tmp_path)
    assert [row[0] for row in read_result(tmp_path)["growth"]][::8] == ["load", "predict"]


def test_speed_peers_do_the_same_work_as_we_do(tmp_path):
    for peer in ("jax", "sklearn_genetic"):
        pytest.importorskip(peer, reason="the bench extra is not installed")
    run_python(BENCHMARKS / "benchmark_speed.py", "--quick", "--out", tmp_path)
    assert len(read_result(tmp_path)["rows"]) == 11


def test_whole_runs(tmp_path):
    run_python(BENCHMARKS / "benchmark_runs.py", "--rows", 300, "--out", tmp_path)
    ((seconds, megabytes, accuracy),) = read_result(tmp_path)["costs"]["300 rows"]
    assert min(seconds, megabytes) > 0
    assert accuracy > 0.3
