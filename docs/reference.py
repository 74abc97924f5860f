"""Build the API reference from the docstrings, with pdoc: `python docs/reference.py FOLDER`."""

import importlib
import sys
import warnings
from functools import cached_property
from pathlib import Path
from types import FunctionType, SimpleNamespace
from typing import get_type_hints

import pdoc
from pdoc.doc import Class, Doc, Function, Module

# Each page has the names in its module's `__all__`.
PAGES = (
    "deap_depnet",
    "deap_depnet.estimators",
    "deap_depnet.evaluation",
    "deap_depnet.search",
    "deap_depnet.operators",
    "deap_depnet.fitness",
    "deap_depnet.genome",
    "deap_depnet.data",
    "deap_depnet.data.options",
    "deap_depnet.data.leaks",
    "deap_depnet.training",
    "deap_depnet.networks",
    "deap_depnet.networks.editing",
    "deap_depnet.networks.pruning",
    "deap_depnet.networks.export",
)
# Methods that only the package calls, by their own name or with their class's.
INTERNAL = {
    "fit_steps",
    "published_steps",
    "effort",
    "design",
    "train",
    "conclude",
    "toolbox",
    "run",
    "factory",
    "extra_repr",
    "FeatureSearch.select",
    "SetSearch.select",
    "Choices.of",
    "Choices.by_source",
    "Outcome.of",
}
_METHODS = (FunctionType, classmethod, property, cached_property)


def page(name: str) -> Module:
    """The module as its page shows it. pdoc caches this object, and so renders it as changed."""
    module = importlib.import_module(name)
    # pdoc reads a module's dictionary, where a name that loads lazily is missing.
    vars(module).update({public: getattr(module, public) for public in module.__all__})
    documented = Module.from_name(name)
    for member in documented.members.values():
        if isinstance(member, Class):
            _show_whole(member)
        elif isinstance(member, Function):
            _show_plainly(member)
    return documented


def _show_whole(cls: Class) -> None:
    """pdoc would leave out `fit` and `predict`, since the classes that define them have no page."""
    cls.members = {name: own for name, own in sorted(cls.members.items()) if _is_shown(own)}
    cls.own_members, cls.inherited_members = list(cls.members.values()), {}
    cls.bases = [base for base in cls.bases if not base[0].startswith("deap_depnet")]
    cls.decorators = []
    # The class's docstring explains its parameters, and a base class's would mislead.
    if "__init__" in cls.members:
        cls.members["__init__"].docstring = ""
        _show_plainly(cls.members["__init__"])


def _show_plainly(function: Function) -> None:
    """`int` in place of `Annotated[int, FieldInfo(...)]`, which is there only for validation."""
    parameters = function.signature.parameters.values()
    annotated = SimpleNamespace(__annotations__={own.name: own.annotation for own in parameters})
    plain = get_type_hints(annotated)
    function.signature = function.signature.replace(
        parameters=[own.replace(annotation=plain[own.name]) for own in parameters]
    )
    function.decorators = []


def _is_shown(member: Doc) -> bool:
    if member.name == "__init__":
        return True
    if member.name.startswith("_") or {member.name, member.qualname} & INTERNAL:
        return False
    module_name, qualname = member.taken_from
    if not module_name.startswith("deap_depnet"):
        return False
    # Neither a field, which its class's docstring explains, nor a method that a library adds.
    owner = getattr(sys.modules[module_name], qualname.partition(".")[0])
    return isinstance(vars(owner).get(member.name), _METHODS)


def build(folder: Path) -> None:
    for name in PAGES:
        page(name)
    pdoc.render.configure(docformat="google", show_source=False)
    pdoc.pdoc(*PAGES, output_directory=folder)


if __name__ == "__main__":
    warnings.filterwarnings("error", module="pdoc")
    build(Path(sys.argv[1]))
