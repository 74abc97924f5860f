import os
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from deap_depnet import Dataset, synthetic_study
from deap_depnet.evaluation import CompactSearch, Evaluation
from deap_depnet.evaluation.analysis import analyse
from deap_depnet.evaluation.settings import DENSE, Settings
from deap_depnet.report import wording
from deap_depnet.report.page import render_report
from deap_depnet.report.tables import Table, csv_text
from deap_depnet.search.space import Space

ATTACK = "<script>document.title='owned'</script><img src=x> $\\frac{"
MEASURE = """<script>addEventListener("load", () => document.body.textContent = JSON.stringify([
  document.title, [...document.images].map(image => image.naturalWidth > 0),
  document.documentElement.scrollWidth <= innerWidth, document.scripts.length]))</script>"""


@pytest.fixture(scope="module")
def analysis():
    data = synthetic_study(participants=4, noise=284, signal=2)
    names = [f"{ATTACK} 脉搏 {'very_long_' * 12}{k}" for k in range(300)]
    labels = np.array([ATTACK, "=1+1", "mild " * 20, "none"])[data.codes]
    hostile = Dataset(data.X, labels, np.char.add(ATTACK, data.groups), names)
    return analyse(hostile, Settings(compact=CompactSearch(population=4, generations=1, epochs=40)))


def test_names_stay_text_and_nothing_is_fetched(analysis):
    page = render_report(analysis)
    assert "<script" not in page
    assert page.count("very_long_" * 12) == 300
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)', page))


def test_in_a_browser(analysis, tmp_path):
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("chromium is not installed")
    # The page's own policy would block the measuring script.
    page = re.sub("<meta http-equiv[^>]*>", MEASURE, render_report(analysis))
    (path := tmp_path / "report.html").write_text(page, encoding="utf-8")
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync", "dump-dom"]
    flags += ["disable-background-networking", "disable-component-update", "window-size=1000,800"]
    flags += [f"user-data-dir={tmp_path / 'profile'}"] + ["no-sandbox"] * (os.geteuid() == 0)
    command = [chromium, *(f"--{flag}" for flag in flags), path.as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert '["deap_depnet report",[true,true,true,true],true,1]' in shown


@pytest.mark.parametrize(
    ("ours", "dense", "shuffled", "start"),
    [
        (4, 4, [], "The result cannot be told from chance"),
        (0, 4, [], "The result is worse than"),
        (12, 4, [1.0] * 19, "The result cannot be told from chance"),
        (12, 16, [], "The search did not help: the dense"),
        (12, 12, [], "The search did not help accuracy"),
        (12, 8, [0.25] * 19, "The model beats chance, and the search helped"),
    ],
)
def test_the_headline_gives_bad_news_first(analysis, ours, dense, shuffled, start):
    data, rows = analysis.data, np.arange(64)

    def scoring(right_of_16):
        named = (data.codes + (rows % 16 >= right_of_16)) % 4
        return Evaluation(data, [rows], [{"probabilities": np.eye(4)[named][None]}])

    changed = replace(
        analysis, evolved=scoring(ours), baselines={DENSE: scoring(dense)}, shuffled=shuffled
    )
    assert wording.headline(changed).startswith(start)


@pytest.mark.parametrize("search", ["both", "features", "structure"])
def test_the_methods_name_only_what_was_done(analysis, search):
    compact = replace(analysis.settings.compact, space=Space(search=search))
    text = wording.methods(replace(analysis, settings=Settings(compact=compact)))
    assert "4 individuals, 1 generation)" in text
    assert ("analysis of variance" in text) == (search != "structure")
    assert ("connections were cut" in text) == (search != "features")


def test_text_stays_text_in_tables():
    assert csv_text([["=1+1", "@a", "-x", "-1", -2.5, "a,b"]]) == "'=1+1,'@a,'-x,-1,-2.5,\"a,b\"\n"
    assert "| a\\|\\<b> |" in Table("t", ["h"], [["a|<b>"]]).markdown()
