from tests.support import BENCHMARKS, read_result, run_python

SCRIPT = BENCHMARKS / "benchmark_calibration.py"


def test_the_hardest_designs_keep_their_promises(tmp_path):
    run_python(SCRIPT, "--quick", "--trials", 150, "--out", tmp_path)
    designs = read_result(tmp_path)["designs"]
    assert len(designs) == 6
    for one in designs:
        design, rates = one["design"], one["rates"]
        for name in ("accuracy", "balanced_accuracy", "auc"):
            assert rates[name]["too_good"] <= 0.05
            if design["signal"] > 0.5:
                assert rates[name]["covered"] >= 0.9
            else:
                assert rates[name]["beats_chance"] <= 0.05
        if design["participants"] == 40:
            assert rates["accuracy"]["width"] <= 4 / 3 * one["bootstrap_width"]
        if design["signal"] > 0.8:
            assert rates["auc"]["beats_chance"] > 0.5


def test_the_default_search_can_take_the_quick_models_place(tmp_path):
    widths = []
    for name, options in (("quick", []), ("real", ["--real"])):
        run_python(SCRIPT, "--quick", "--trials", 1, *options, "--out", tmp_path / name)
        widths.append(read_result(tmp_path / name)["designs"][0]["rates"]["auc"]["width"])
    assert widths[0] != widths[1]
