"""The API reference is made from docstrings, so they must be whole."""

import re
import runpy

import pytest

from tests.support import ROOT

reference = runpy.run_path(str(ROOT / "docs" / "reference.py"))


def unexplained(entry, page):
    """The parameters that an entry's docstring passes over, or else that it has none."""
    text = entry.docstring
    # A dataclass with no docstring is given its signature as one.
    if not text or text.startswith(f"{entry.name}("):
        return ["no docstring"]
    if twin := re.match(r"`(\w+)`[^.]* the same (parameters|arguments)", text):
        text += page.members[twin[1]].docstring
    function = entry.members.get("__init__") if entry.kind == "class" else entry
    parameters = function.signature.parameters if function and function.kind == "function" else ()
    return [
        name
        for name in parameters
        if name not in ("self", "cls", "_cls", "args", "kwargs")
        and not re.search(rf"`{name}`|^ +\**{name}:", text, re.MULTILINE)
    ]


@pytest.mark.parametrize("name", reference["PAGES"])
def test_every_public_function_class_and_method_explains_each_parameter(name):
    page = reference["page"](name)
    entries = [entry for entry in page.members.values() if entry.kind in ("function", "class")]
    for entry in [entry for entry in entries if entry.kind == "class"]:
        entries += [member for member in entry.own_members if member.name != "__init__"]
    gaps = {entry.qualname: unexplained(entry, page) for entry in entries}
    assert entries
    assert {name: gap for name, gap in gaps.items() if gap} == {}


def test_a_class_shows_what_it_inherits_from_us_and_nothing_internal():
    classifier = reference["page"]("deap_depnet.estimators").members["ToolboxClassifier"]
    shown = {member.name for member in classifier.own_members}
    assert {"fit", "predict", "predict_proba", "model_"} <= shown
    assert not {"fit_steps", "get_params", "set_fit_request"} & shown
