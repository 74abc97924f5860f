import json

from tests.search import scoop_program
from tests.support import run_python


def test_a_users_program_under_scoop(tmp_path):
    (fits := tmp_path / "fits").mkdir()
    impatient = {"DEPNET_STALL_SECONDS": "1", "FITS": str(fits)}
    done = run_python(scoop_program.__file__, tmp_path / "found.json", scoop=2, env=impatient)
    assert (tmp_path / "found.json").exists(), done.stdout + done.stderr
    found = json.loads((tmp_path / "found.json").read_text())
    assert found["ours"] == found["scoops"] == scoop_program.searches()
    assert "in broken_fitness\n    return 1 / 0" in found["traceback"]
    assert found["slow tasks finished"] == 8
    assert found["evaluations"] == scoop_program.evaluations()
    assert found["own module"] == scoop_program.module_scores()
    assert len(list(fits.iterdir())) == 3
