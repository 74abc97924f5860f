"""The examples in the manual, run page by page as a reader would."""

import re
import shlex

import pytest

from tests.cli.test_commands import call
from tests.support import ROOT, write_table

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(python|toml|sh(?=\ndepnet ))\n(.*?)^```", re.MULTILINE | re.DOTALL)


def text(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(text(p))], ids=lambda p: p.name
)
def test_examples_run(page, small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_table(tmp_path / "trial.csv", small)
    names = {}
    for language, code in EXAMPLE.findall(text(page)):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "toml":
            (tmp_path / "settings.toml").write_text(code)
        else:
            for line in code.splitlines():
                assert call(*shlex.split(line, comments=True)[1:]) or "--out" in line
    for name, test in names.items():
        if name.startswith("test_"):
            test()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", text(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []
