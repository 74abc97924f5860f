import os
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from deap_depnet import Dataset, synthetic_study
from deap_depnet.evaluation import CompactSearch, Scores
from deap_depnet.evaluation.permutation import PermutationTest
from deap_depnet.report import wording
from deap_depnet.report.page import report_files
from deap_depnet.report.tables import Table, csv_text
from deap_depnet.search.space import Space
from deap_depnet.study.analysis import analyse
from deap_depnet.study.settings import DENSE, Settings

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
    page = report_files(analysis)["report.html"]
    assert "<script" not in page
    assert page.count("very_long_" * 12) >= 300
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)', page))


def test_in_a_browser(analysis, tmp_path):
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("chromium is not installed")
    # The page's own policy would block the measuring script.
    page = re.sub("<meta http-equiv[^>]*>", MEASURE, report_files(analysis)["report.html"])
    (path := tmp_path / "report.html").write_text(page, encoding="utf-8")
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync", "dump-dom"]
    flags += ["disable-background-networking", "disable-component-update", "window-size=1000,800"]
    flags += [f"user-data-dir={tmp_path / 'profile'}"] + ["no-sandbox"] * (os.geteuid() == 0)
    command = [chromium, *(f"--{flag}" for flag in flags), path.as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert re.search(r'\["deap_depnet report",\[true(,true){4,}\],true,1\]', shown)


@pytest.mark.parametrize(
    ("ours", "dense", "shuffled", "start"),
    [
        (4, 4, [], "The result cannot be told from chance"),
        (0, 4, [], "The result cannot be told from chance"),
        (12, 4, [16] * 19, "The result cannot be told from chance"),
        (12, 16, [], "The model beats chance, but the dense"),
        (12, 12, [], "The model beats chance. It is not measurably"),
        (12, 8, [4] * 19, "The model beats chance, and the search helped"),
    ],
)
def test_the_headline_gives_bad_news_first(analysis, ours, dense, shuffled, start):
    data = synthetic_study(participants=60, noise=0)
    place = np.lexsort((data.codes, data.groups)).argsort() % 16

    def scoring(right_of_16):
        """Of each participant's four rows of a class, a quarter of `right_of_16` are right."""
        wrong = place % 4 >= right_of_16 / 4
        return Scores(data, np.eye(4)[(data.codes + wrong) % 4][None])

    scores = {"evolved": scoring(ours), "baselines": {DENSE: scoring(dense)}}
    test = PermutationTest("auc", 4, ours, tuple(shuffled)) if shuffled else None
    changed = replace(analysis, data=data, test=test, **scores)
    assert wording.headline(changed).startswith(start)


@pytest.mark.parametrize("search", ["both", "structure"])
def test_the_methods_name_only_what_was_done(analysis, search):
    compact = CompactSearch(population=4, generations=1, space=Space(search=search))
    text = wording.methods(replace(analysis, settings=Settings(compact=compact)))
    assert "4 individuals, 1 generation)" in text
    assert ("connections were cut" in text) == (search != "features")
    assert "limited to" not in text
    assert "same total weight" not in text


def test_the_methods_state_budgets_and_class_weights(analysis):
    compact = CompactSearch(balance_classes=True, space=Space(max_features=7, max_connections=90))
    text = wording.methods(replace(analysis, settings=Settings(compact=compact)))
    assert all(part in text for part in ("7 features", "90 connections", "same total weight"))


def test_text_stays_text_in_tables():
    assert csv_text([["=1+1", "@a", "-x", "-1", -2.5, "a,b"]]) == "'=1+1,'@a,'-x,-1,-2.5,\"a,b\"\n"
    assert "| a\\|\\<b> |" in Table("t", ["h"], [["a|<b>"]]).markdown()
