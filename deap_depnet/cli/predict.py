"""`depnet predict`."""

import sys
from pathlib import Path
from typing import Any

from deap_depnet.cli.experiment import RESULT_VERSION
from deap_depnet.cli.settings_file import read_settings
from deap_depnet.data.loading import load_features
from deap_depnet.errors import InputError
from deap_depnet.files import read_json, write_atomically
from deap_depnet.networks.storage import load_model
from deap_depnet.report.tables import csv_text


def predict_table(
    folder: Path, files: list[Path], options: dict[str, Any], out: Path | None
) -> None:
    if out is not None and out.exists():
        raise InputError(f"{out} already exists; choose another name")
    model = load_model(folder if (folder / "model.json").exists() else folder / "model")
    settings = folder / "settings.toml"
    trained_on = read_settings(settings).get("table", {}) if settings.exists() else {}
    if model.scaling and model.scaling.method == "participant":
        options = {
            k: trained_on[k] for k in ("group", "group_pattern") if k in trained_on
        } | options
    if trained_on.get("header") is False:
        options |= {"header": False, "widths": _widths(folder, trained_on)}

    X, groups = load_features(files, model.feature_names, **options)
    probabilities = model.predict_proba(X, groups)
    columns: dict[str, Any] = {"row": range(1, len(X) + 1)}
    if groups is not None:
        columns["participant"] = groups.tolist()
    columns["prediction"] = model.classes[probabilities.argmax(axis=1)].tolist()
    for name, own in zip(model.classes, probabilities.T, strict=True):
        columns[f"probability_{name}"] = own.round(7).tolist()
    text = csv_text([list(columns), *zip(*columns.values(), strict=True)])
    if model.synthetic:
        print("This model was trained on synthetic data.", file=sys.stderr)
    if out is None:
        sys.stdout.write(text)
    else:
        write_atomically(out, text)


def _widths(folder: Path, table: dict[str, Any]) -> set[int]:
    """The training table's number of columns, or one fewer if the label was its last."""
    features = read_json(folder / "result.json", "result", RESULT_VERSION)["feature_frequency"]
    others = [table["label"], table.get("group", table["label"]), *table.get("drop", ())]
    width = len({*features, *map(str, others)})
    return {width, width - 1} if str(table["label"]) == str(width - 1) else {width}
