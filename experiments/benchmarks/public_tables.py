"""How to read the public tables that the benchmarks use. docs/search.md says where to get them."""

from pathlib import Path
from typing import Any

from deap_depnet import Dataset, load

TABLES: dict[str, tuple[str, dict[str, Any]]] = {
    "vowel": (
        "uci/vowel-context.data",
        {"header": False, "label": "13", "group": "1", "drop": ["0", "2"]},
    ),
    "parkinsons": (
        "uci/parkinsons.data",
        {"label": "status", "group": "name", "group_pattern": r"(.*)_\d+"},
    ),
    "mice": (
        "uci/Data_Cortex_Nuclear.xls",
        {
            "label": "class",
            "group": "MouseID",
            "group_pattern": "[^_]+",
            "drop": ["Genotype", "Treatment", "Behavior"],
        },
    ),
    "musk": ("uci/clean1.data", {"header": False, "label": "168", "group": "0", "drop": ["1"]}),
    "depression": ("depression-xlsx", {}),
}


def load_table(folder: Path, name: str) -> Dataset:
    path, options = TABLES[name]
    return load(folder / path, **options)
