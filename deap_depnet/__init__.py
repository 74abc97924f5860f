"""Evolve which features and connections a small PyTorch network keeps, with DEAP.

The names on this page are enough to read a table, run a search and keep its model.

| For | See |
|---|---|
| scikit-learn estimators | `deap_depnet.estimators` |
| How well a method does for new participants | `deap_depnet.evaluation` |
| Toolboxes and their settings | `deap_depnet.search`, `deap_depnet.training` |
| The parts of a search | `deap_depnet.operators`, `deap_depnet.fitness`, `deap_depnet.genome` |
| Tables, folds and scaling | `deap_depnet.data` |
| Smaller or exported models | `deap_depnet.networks` |
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from deap_depnet.data import Dataset, load, synthetic_study
    from deap_depnet.errors import InputError
    from deap_depnet.genome import Chromosome
    from deap_depnet.networks.masks import apply_masks
    from deap_depnet.networks.mlp import MaskedMLP
    from deap_depnet.networks.storage import load_model, save_model
    from deap_depnet.search import (
        compact_toolbox,
        evolve,
        feature_toolbox,
        panel_toolbox,
        set_toolbox,
        structure_toolbox,
    )

__version__ = "0.2.0"

__all__ = [
    "Chromosome",
    "Dataset",
    "InputError",
    "MaskedMLP",
    "apply_masks",
    "compact_toolbox",
    "evolve",
    "feature_toolbox",
    "load",
    "load_model",
    "panel_toolbox",
    "save_model",
    "set_toolbox",
    "structure_toolbox",
    "synthetic_study",
]

# Lightest first, so that a name never waits for PyTorch unless it needs it.
_HOMES = (
    "errors",
    "data",
    "genome",
    "search",
    "networks.masks",
    "networks.mlp",
    "networks.storage",
)


def __getattr__(name: str) -> Any:
    if name in __all__:
        for home in _HOMES:
            module = import_module(f"{__name__}.{home}")
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
