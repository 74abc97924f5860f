"""A finished run's model, and new tables read as the run read its own."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from deap_depnet.data import provenance
from deap_depnet.data.loading import table_options
from deap_depnet.data.new_rows import NewRows
from deap_depnet.data.provenance import Provenance
from deap_depnet.data.sheets import name_key
from deap_depnet.errors import listing, printable
from deap_depnet.files import read_json
from deap_depnet.networks.mlp import MaskedMLP
from deap_depnet.networks.storage import load_model
from deap_depnet.study.settings_file import read_settings


@dataclass(frozen=True)
class Trained:
    model: MaskedMLP
    table: Provenance

    @classmethod
    def open(cls, folder: Path) -> "Trained":
        """From a run's folder, the `model` folder inside it, or a model saved on its own."""
        model = load_model(folder)
        if model.synthetic:
            note("This model was trained on synthetic data.")
        if folder.resolve().name == "model" and (folder / "model.json").exists():
            folder = folder.resolve().parent
        if (folder / provenance.FILE).exists():
            return cls(model, provenance.read_provenance(folder))
        return cls(model, _from_settings(folder))

    def read(self, files: list[Path], given: dict[str, Any]) -> NewRows:
        """The options that were `given` override the run's."""
        usual = dict(self.table.reading)
        same_group = name_key(str(usual.get("group"))) == name_key(given.get("group", ""))
        if "independent_rows" in given or ("group" in given and not same_group):
            for name in ("group", "group_pattern", "independent_rows"):
                usual.pop(name, None)
        options = usual | given | {"task": self.model.label.task}
        if "missing" in usual and "missing" in given:
            options["missing"] = [*usual["missing"], *given["missing"]]
        inherited = usual.keys() - (given.keys() - {"missing"})
        names = self.model.columns
        rows = NewRows(files, names, table_options(options), inherited, self._widths())
        for file in rows.unused_files(names):
            note(f"The model uses no column of {file}.")
        return rows

    def inputs(self, rows: NewRows, participants: Any) -> np.ndarray:
        columns = rows.features(self.model.columns, self.model.categories)
        return self.model.inputs(columns, participants)

    def flags(self, X: np.ndarray, participants: Any) -> list[str]:
        """The model's doubts of each row, and any gap: it may be the feature that decides."""
        flags, features = self.model.doubts(X, participants), np.array(self.model.feature_names)
        for row in np.flatnonzero(np.isnan(X).any(axis=1)):
            flags[row] = flags[row] or f"missing: {listing(features[np.isnan(X[row])], most=3)}"
        return flags

    def _widths(self) -> set[int]:
        """The training table's number of columns, or one fewer if the label was its last."""
        if (width := self.table.width) is None:
            return set()
        label_was_last = str(self.table.reading.get("label")) == str(width - 1)
        return {width, width - 1} if label_was_last else {width}


def note(text: str) -> None:
    """Beside the results, which may be going down a pipe."""
    print(printable(text), file=sys.stderr)


def _from_settings(folder: Path) -> Provenance:
    """What can be told without table.json, which the runs of release 0.1.0 do not have."""
    settings = folder / "settings.toml"
    table = read_settings(settings).get("table", {}) if settings.exists() else {}
    reading = {name: table[name] for name in provenance.READING if name in table}
    if table.get("header") is not False:
        return Provenance(reading)
    features = read_json(folder / "result.json", "result", 1)["feature_frequency"]
    others = [table["label"], table.get("group", table["label"]), *table.get("drop", ())]
    return Provenance(reading, width=len({*features, *map(str, others)}))
