import numpy as np

from tests.support import BENCHMARKS, read_result, run_python

SCRIPT = BENCHMARKS / "benchmark_calibration.py"


def test_the_hardest_designs_keep_their_promises(tmp_path):
    """A hundred trials are too few to judge one design's rates, so the designs are pooled."""
    run_python(SCRIPT, "--quick", "--trials", 100, "--threads", 1, "--out", tmp_path)
    designs = read_result(tmp_path)["designs"]
    noise = [one for one in designs if one["design"]["signal"] == 0.5]
    signal = [one for one in designs if one not in noise]
    for name in ("accuracy", "balanced_accuracy", "auc"):
        assert np.mean([one["rates"][name]["beats_chance"] for one in noise]) <= 0.05
        assert np.mean([one["rates"][name]["too_good"] for one in designs]) <= 0.05
        assert np.mean([one["rates"][name]["covered"] for one in signal]) >= 0.9
    strong = designs[-1]
    assert strong["design"]["participants"] == 40
    assert strong["rates"]["accuracy"]["width"] <= 4 / 3 * strong["bootstrap_width"]
    assert strong["rates"]["auc"]["beats_chance"] >= 0.9


def test_the_default_search_can_take_the_quick_models_place(tmp_path):
    widths = []
    for name, options in (("quick", []), ("real", ["--real"])):
        run_python(SCRIPT, "--quick", "--trials", 1, *options, "--out", tmp_path / name)
        widths.append(read_result(tmp_path / name)["designs"][0]["rates"]["auc"]["width"])
    assert widths[0] != widths[1]
