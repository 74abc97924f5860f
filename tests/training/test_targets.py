"""The kernel on other processors, and its cache."""

import platform
import subprocess
import sys

import numpy as np
import pytest
from numba import njit

from deap_depnet.training.cpu import simd
from deap_depnet.training.dropout import drop_threshold, survives, unit_key
from tests.support import ROOT, run_python

CHECK = """
from deap_depnet.training import make_engine
from deap_depnet.training.cpu.simd import LANES
from tests.training.test_conformance import assert_conforms, random_case
for seed in range(12):
    assert_conforms(make_engine, *random_case(seed, dropout=0.3 * (seed % 2)))
print(LANES)
"""


@pytest.mark.parametrize(("name", "features"), [("haswell", "+avx2,+fma"), ("generic", "")])
def test_narrower_targets_conform(name, features, tmp_path):
    if name == "haswell" and platform.machine() != "x86_64":
        pytest.skip("needs an x86 processor")
    env = {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": features, "NUMBA_CACHE_DIR": str(tmp_path)}
    assert run_python("-c", CHECK, env=env, cwd=ROOT).stdout.strip() == "8"


def test_processes_that_start_together_compile_once(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    code = (
        "from deap_depnet import *; t = structure_toolbox(synthetic_study(), (3,));"
        "print(t.evaluate(t.individual()))"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen([sys.executable, "-c", code], **pipes) for _ in range(3)]
    outputs, notices = zip(*(process.communicate() for process in processes), strict=True)
    assert [process.returncode for process in processes] == [0, 0, 0]
    assert len(set(outputs)) == 1
    assert "".join(notices).count("Compiling") == 1


def test_vector_exp_has_float32_precision():
    @njit
    def apply(values):
        for at in range(0, len(values), simd.LANES):
            simd.store(values, at, simd.exp(simd.load(values, at)))

    values = np.linspace(-86, 86, 16_000, dtype=np.float32)
    expected = np.exp(values.astype(np.float64))
    apply(values)
    np.testing.assert_allclose(values, expected, rtol=4e-7)


def test_dropout_is_fair_and_independent_across_epochs_and_units():
    units, rows = np.arange(100), np.arange(400)[:, None]
    first, second = (survives(unit_key(0, e, units), rows, drop_threshold(0.3)) for e in (1, 2))
    assert first.mean() == pytest.approx(0.7, abs=0.01)
    assert (first & second).mean() == pytest.approx(0.49, abs=0.01)
    assert (first[:, 1:] & first[:, :-1]).mean() == pytest.approx(0.49, abs=0.01)
    assert (first[1:] & first[:-1]).mean() == pytest.approx(0.49, abs=0.01)
